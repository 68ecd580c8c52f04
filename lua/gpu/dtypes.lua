-- How the element types relate to each other.
local core = require "gpu.core"
local numbering = require "gpu.numbering"

local dtypes = {}

dtypes.is_float = { f32 = true, f64 = true }

--- In bytes.
dtypes.size = { bool = 1, u8 = 1, i8 = 1, u16 = 2, i16 = 2, u32 = 4, i32 = 4, f32 = 4, i64 = 8, f64 = 8 }

--- For each dtype, the options under which a device function gives it whatever precision is configured,
--- and needs doubles only if the result does.
---@type table<gpu.Dtype, table>
dtypes.options = {}

--- The same for a function of the module's own, whose indices are in range and whose loops end.
---@type table<gpu.Dtype, table>
dtypes.unchecked = {}

--- Each numeric type, with the types that hold all its values, narrowest first. Nothing holds every i64,
--- so its conversion to f64 can raise.
local WIDER = {
  u8 = { "u8", "u16", "i16", "u32", "i32", "i64", "f32", "f64" },
  i8 = { "i8", "i16", "i32", "i64", "f32", "f64" },
  u16 = { "u16", "u32", "i32", "i64", "f32", "f64" },
  i16 = { "i16", "i32", "i64", "f32", "f64" },
  u32 = { "u32", "i64", "f64" },
  i32 = { "i32", "i64", "f64" },
  i64 = { "i64", "f64" },
  f32 = { "f32", "f64" },
  f64 = { "f64" },
  bool = { "bool" },
}

for dtype in pairs(WIDER) do
  local precision = dtype == "f32" and "f32" or "f64"
  dtypes.options[dtype] = { dtype = dtype, precision = precision }
  dtypes.unchecked[dtype] = core.own_options { dtype = dtype, precision = precision, checks = false, steps = false }
end

--- The narrowest type that holds both; nil unless both are numeric, or both bool.
---@param a gpu.Dtype
---@param b gpu.Dtype
---@return gpu.Dtype?
function dtypes.promote(a, b)
  for _, candidate in ipairs(WIDER[a] or {}) do
    for _, other in ipairs(WIDER[b] or {}) do
      if candidate == other then
        return candidate
      end
    end
  end
end

function dtypes.identity(x)
  return x
end

--- Unlike a conversion, this rounds a large integer.
function dtypes.to_float(x)
  return x * 1.0
end

--- Where numbers are needed, booleans count as these.
function dtypes.one_if_true(x)
  return x and 1 or 0
end

--- A new array of that type. A value that the type cannot hold is a fault.
---@param name string the public function's
---@param array gpu.Array
---@param dtype gpu.Dtype
---@return gpu.Array
function dtypes.convert(name, array, dtype)
  local from = array.dtype
  if from == dtype then
    return core.copy(array)
  end
  if from == "bool" or dtype == "bool" then
    core.raise(string.format("%s: %s cannot be converted to %s: use map to say what is meant", name, from, dtype))
  end
  return numbering.map(array, dtypes.identity, dtypes.options[dtype])
end

--- A new array of the elements as floats. Unlike a conversion, this rounds large integers.
---@param name string the public function's
---@param array gpu.Array
---@param dtype? gpu.Dtype by default f64, unless the array is f32
---@return gpu.Array
function dtypes.as_floats(name, array, dtype)
  local from = array.dtype
  dtype = dtype or from == "f32" and "f32" or "f64"
  if not dtypes.is_float[dtype] then
    core.raise(string.format("%s: the dtype must be f32 or f64, got %s", name, dtype))
  end
  if dtypes.is_float[from] then
    return dtypes.convert(name, array, dtype)
  end
  return core.map(array, from == "bool" and dtypes.one_if_true or dtypes.to_float, dtypes.options[dtype])
end

return dtypes
