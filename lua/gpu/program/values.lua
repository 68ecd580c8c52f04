-- Arguments that a hand-written kernel takes by value, as bytes.
local core = require "gpu.core"
local is_vector = require("gpu.mathematics.vector").is_vector

local format, pack = string.format, string.pack

local values = {}

--- The format of string.pack for each scalar type.
local FORMATS = {
  i8 = "i1", u8 = "I1", i16 = "i2", u16 = "I2", i32 = "i4", u32 = "I4", i64 = "i8", u64 = "i8",
  f16 = "I2", f32 = "f", f64 = "d", bool = "I1",
}
local FIELDS = { "x", "y", "z", "w" }

---@param scalar string
---@return integer
function values.size(scalar)
  return string.packsize(FORMATS[scalar])
end

--- Where a vector, or a list that stands for one, keeps a component.
---@param value table
---@param lane integer
---@return string|integer
function values.key(value, lane)
  return value[1] == nil and is_vector(value) and FIELDS[lane] or lane
end

--- Why `value` is not a vector or a list of `lanes` components; nil if it is.
---@param value any
---@param lanes integer
---@return string?
function values.mismatch(value, lanes)
  if type(value) ~= "table" then
    return format("expected a vector or a list of %d numbers, got %s", lanes, core.describe(value))
  end
  local count = 0
  while value[values.key(value, count + 1)] ~= nil and count <= lanes do
    count = count + 1
  end
  if count ~= lanes then
    return format("expected %d components, got %s", lanes, count > lanes and "more" or count)
  end
end

--- Rounded to the nearest, ties to even. Nil if it overflows.
local function half_bits(x)
  local sign, magnitude = (x < 0 or 1 / x < 0) and 0x8000 or 0, math.abs(x * 1.0)
  if x ~= x or magnitude == math.huge then
    return sign | (x ~= x and 0x7E00 or 0x7C00)
  end
  local exponent = math.max((core.mathematics.float_bits(magnitude) >> 52) - 1023, -14)
  local steps = math.tointeger(magnitude * 2.0 ^ (10 - exponent) + 0x1p52 - 0x1p52)
  local bits = (exponent + 14 << 10) + steps
  return bits < 0x7C00 and sign | bits or nil
end

--- What string.pack takes for `value`; nil if the type cannot hold it.
local function packable(scalar, value)
  if scalar == "bool" or type(value) ~= "number" then
    return scalar == "bool" and type(value) == "boolean" and (value and 1 or 0) or nil
  elseif scalar == "f16" then
    return half_bits(value)
  elseif scalar == "f32" or scalar == "f64" then
    return core.element(value * 1.0, scalar) and (scalar == "f32" and core.intrinsics.f32(value) or value)
  elseif scalar == "u64" then
    -- As everywhere in Lua, a negative integer stands for one of 2^63 or more.
    local is_high = value >= 0x1p63 and value < 0x1p64
    return (is_high or value >= 0 or math.type(value) == "integer")
      and math.tointeger(is_high and value - 0x1p64 or value)
  end
  return core.element(value, scalar)
end

local function pack_scalar(scalar, value)
  local number = packable(scalar, value)
  if number then
    return pack(FORMATS[scalar], number --[[@as number]])
  elseif scalar == "bool" or type(value) ~= "number" then
    return nil, format("expected a %s, got %s", scalar == "bool" and "boolean" or "number", core.describe(value))
  end
  return nil, "it cannot hold " .. core.describe(value)
end

local function pack_struct(parameter, value)
  if type(value) ~= "string" then
    return nil, "expected its bytes as a string, such as string.pack makes, got " .. core.describe(value)
  elseif #value == 0 or parameter.bytes > 0 and #value ~= parameter.bytes then
    return nil, format("expected %d bytes, with the padding, got %d", parameter.bytes, #value)
  end
  return value
end

---@param parameter gpu.Parameter
---@param value any
---@return string? bytes
---@return string? problem
function values.pack(parameter, value)
  if parameter.scalar == "bytes" then
    return pack_struct(parameter, value)
  elseif parameter.lanes == 1 then
    return pack_scalar(parameter.scalar, value)
  end
  local bytes, problem = "", values.mismatch(value, parameter.lanes)
  if problem then
    return nil, problem
  end
  for lane = 1, parameter.lanes do
    local more, why = pack_scalar(parameter.scalar, value[values.key(value, lane)])
    if not more then
      return nil, format("component %d: %s", lane, why)
    end
    bytes = bytes .. more
  end
  return bytes .. string.rep("\0", parameter.bytes - #bytes)
end

return values
