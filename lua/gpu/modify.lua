-- Changing an array's elements in place, or their type in a new array.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local construct = require "gpu.construct"
local dtypes = require "gpu.dtypes"

local modify = {}

--- A table will not do, since the write would go to its copy.
local function check_target(name, target)
  if not core.is_array(target) then
    arguments.refuse(name, "expected an array to write to, got %s", core.describe(target))
  end
end

---@param array gpu.Array|table
---@param dtype gpu.Dtype|{ dtype: gpu.Dtype }
---@return gpu.Array
function modify.astype(array, dtype)
  dtype = arguments.dtype(dtype) or arguments.refuse("astype", "expected a dtype")
  if type(array) == "table" then
    return core.fromtable(array, dtype)
  end
  return dtypes.convert("astype", arguments.array("astype", array), dtype)
end

---@param target gpu.Array
---@param source gpu.Array|table of the same shape
---@return gpu.Array target
function modify.assign(target, source)
  check_target("assign", target)
  if type(source) == "table" or arguments.array("assign", source).dtype == target.dtype then
    core.assign(target, source)
  else
    local converted <close> = dtypes.convert("assign", source, target.dtype)
    core.assign(target, converted)
  end
  return target
end

---@param target gpu.Array
---@param value number|boolean
---@return gpu.Array target
function modify.fill(target, value)
  check_target("fill", target)
  local filled <close> = construct.constant("fill", target.shape, value, target.dtype, target.device)
  core.assign(target, filled)
  return target
end

return modify
