-- Changing an array's elements in place, or their type in a new array.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local construct = require "gpu.construct"
local dtypes = require "gpu.dtypes"
local jagged = require "gpu.composite.jagged"
local on_first_use = require "gpu.on_first_use"

local write = on_first_use "gpu.composite.write" ---@module "gpu.composite.write"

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
  local is_by_field = type(dtype) == "table" and next(dtype) ~= nil and dtype.dtype == nil
  dtype = arguments.dtype(is_by_field and { dtype = dtype } or dtype) or arguments.refuse("astype", "expected a dtype")
  return construct.convert("astype", type(array) == "table" and array or arguments.array("astype", array), dtype)
end

---@param target gpu.Array
---@param source gpu.Array|table of the same shape
---@return gpu.Array target
function modify.assign(target, source)
  check_target("assign", target)
  if core.state(target) or core.state(source) then
    write.assign(target, type(source) == "table" and source or arguments.array("assign", source))
  elseif type(source) == "table" or arguments.array("assign", source).dtype == target.dtype then
    core.assign(target, source)
  else
    local converted <close> = dtypes.convert("assign", source, target.dtype)
    core.assign(target, converted)
  end
  return target
end

---@param target gpu.Array
---@param value any
---@return gpu.Array target
function modify.fill(target, value)
  check_target("fill", target)
  if jagged.is(target) then
    local elements <close> = jagged.flat(target)
    modify.fill(elements, value)
    return target
  elseif core.state(target) then
    write.fill(target, value)
    return target
  end
  local filled <close> = construct.constant("fill", target.shape, value, target.dtype, target.device)
  core.assign(target, filled)
  return target
end

return modify
