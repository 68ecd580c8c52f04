-- Arguments that a hand-written kernel takes by pointer, as arrays. Each function here gives nil and the
-- reason for a wrong one.
local core = require "gpu.core"
local dtypes = require "gpu.dtypes"
local on_device = require "gpu.on_device"
local placeholders = require "gpu.program.placeholders"
local values = require "gpu.program.values"

local format = string.format

--- An argument as the kernel will see it.
---@class gpu.Pointer
---@field array gpu.Array
---@field is_temporary? boolean
---@field table? table which takes what the kernel changes
---@field before? gpu.Array its elements at the call

local pointers = {}

--- No array has these types, so another holds their bits.
local STAND_INS = { u64 = "i64", f16 = "u16" }

local function dtype_for(parameter)
  return STAND_INS[parameter.scalar] or parameter.scalar
end

local function is_byte(parameter)
  return parameter.scalar == "u8" or parameter.scalar == "i8"
end

--- Why the parameter cannot point to elements of that dtype; nil if it can. OpenCL keeps booleans in bytes.
---@param parameter gpu.Parameter
---@param dtype gpu.Dtype
---@return string?
function pointers.mismatch(parameter, dtype)
  if dtype ~= dtype_for(parameter) and parameter.scalar ~= "bytes" and not (dtype == "bool" and is_byte(parameter)) then
    return format("expected %s elements, got %s", dtype_for(parameter), dtype)
  end
end

--- The result of a call, or nil and its error without the position.
local function attempt(fn, ...)
  local ok, result = pcall(fn, ...)
  if ok then
    return result
  end
  return nil, (string.gsub(tostring(result), "^[^\n]-:%d+: ", "", 1))
end

--- How many of the things that the parameter points to the elements make.
---@param parameter gpu.Parameter
---@param dtype gpu.Dtype
---@param count integer
---@return integer? length
---@return string? problem
function pointers.length(parameter, dtype, count)
  local bytes = count * values.size(dtype)
  if parameter.bytes == 0 then
    return count
  elseif bytes % parameter.bytes ~= 0 then
    return nil, format("%d elements of %s are not a multiple of %d bytes", count, dtype, parameter.bytes)
  end
  return bytes // parameter.bytes
end

local function convert(array, dtype)
  local converted = dtypes.convert("conversion", array, dtype)
  core.settle(converted)
  return converted
end

local function from_array(parameter, array)
  local dtype = array.dtype
  if core.state(array) then
    return nil, "expected a plain array, not records, strings, mixed values or jagged rows: pass each field by itself"
  end
  local shape, mismatch = parameter.lanes == 3 and array.shape, pointers.mismatch(parameter, dtype)
  if shape and #shape > 1 and shape[#shape] == 3 and parameter.bytes > 3 * values.size(parameter.scalar) then
    return nil, "each vector takes the room of 4 elements here, so the rows must have 4"
  elseif not mismatch then
    return { array = array }
  elseif dtype == "bool" or parameter.scalar == "bool" or parameter.scalar == "f16" then
    return nil, mismatch
  elseif not parameter.is_const then
    return nil, mismatch .. ": use astype, or declare it const if the kernel only reads it"
  end
  core.settle(array)
  local converted, problem = attempt(convert, array, dtype_for(parameter))
  return converted and { array = converted, is_temporary = true }, problem
end

--- Vectors, or lists that stand for them, as lists with the padding.
local function padded_rows(parameter, list)
  local rows, width = {}, parameter.bytes // values.size(parameter.scalar)
  for i = 1, #list do
    local problem = values.mismatch(list[i], parameter.lanes)
    if problem then
      return nil, format("element %d: %s", i, problem)
    end
    rows[i] = {}
    for lane = 1, width do
      rows[i][lane] = lane > parameter.lanes and 0 or list[i][values.key(list[i], lane)]
    end
  end
  return rows
end

local function upload(device, make, ...)
  local _ <close> = on_device(device)
  return (make(...))
end

local function from_table(parameter, list, device)
  if parameter.scalar == "bytes" or parameter.scalar == "f16" then
    return nil, "a table cannot be converted to this type: make an array, as gpu.frombytes does"
  elseif list[1] == nil and next(list) ~= nil then
    return nil, "expected an array or a sequence, got a table of fields"
  end
  local rows, problem = list, nil
  if parameter.lanes > 1 and type(list[1]) == "table" and type(list[1][1]) ~= "table" then
    rows, problem = padded_rows(parameter, list)
  end
  local dtype = is_byte(parameter) and type(list[1]) == "boolean" and "bool" or dtype_for(parameter)
  local array = nil
  if rows then
    array, problem = attempt(upload, device, core.fromtable, rows, dtype)
  end
  if array then
    problem = select(2, from_array(parameter, array))
  end
  if problem then
    return nil, problem
  end
  return { array = array, is_temporary = true, table = list }
end

local function from_string(parameter, bytes, device)
  if not parameter.is_const or parameter.scalar ~= "bytes" and not is_byte(parameter) then
    return nil, "a string serves only for a const pointer to bytes or structs"
  end
  return { array = upload(device, core.frombytes, bytes, "u8"), is_temporary = true }
end

local function from_out(parameter, out, device)
  local problem = parameter.is_const and "gpu.out is an output, but the kernel cannot write this"
    or pointers.mismatch(parameter, out.dtype)
  if problem then
    return nil, problem
  end
  return from_array(parameter, core.zeroed(out.shape, out.dtype, device))
end

---@param parameter gpu.Parameter
---@param value any
---@param device gpu.Device
---@return gpu.Pointer?
---@return string? problem
function pointers.convert(parameter, value, device)
  if core.is_array(value) then
    return from_array(parameter, value)
  elseif placeholders.is_out(value) then
    return from_out(parameter, value, device)
  elseif placeholders.is_shared(value) then
    return nil, "gpu.shared is for a local pointer"
  elseif type(value) == "table" then
    return from_table(parameter, value, device)
  elseif type(value) == "string" then
    return from_string(parameter, value, device)
  end
  return nil, "expected an array, a table or gpu.out, got " .. core.describe(value)
end

-- What the kernel left alone keeps the digits and the type that it had in Lua.
local function update(target, before, after)
  for i, value in ipairs(after) do
    local key = values.key(target, i)
    if type(value) == "table" then
      update(target[key], before[i], value)
    elseif target[key] ~= nil and (value ~= before[i] or value == 0 and 1 / value ~= 1 / before[i]) then
      target[key] = value
    end
  end
end

--- Copies back what the kernel changed in a table, and frees what was made for the call.
---@param pointer gpu.Pointer
function pointers.finish(pointer)
  local before <close> = pointer.before
  local array <close> = pointer.is_temporary and pointer.array or nil
  if before and array and core.tobytes(before) ~= core.tobytes(array) then
    update(pointer.table, core.totable(before), core.totable(array))
  end
end

return pointers
