-- Changing an array's elements in place, or their type in a new array.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local construct = require "gpu.construct"
local dtypes = require "gpu.dtypes"
local jagged = require "gpu.composite.jagged"
local on_device = require "gpu.on_device"
local on_first_use = require "gpu.on_first_use"

local write = on_first_use "gpu.composite.write" ---@module "gpu.composite.write"

local modify = {}

--- Changes a plain table through a copy that takes numbers of either kind, as the table does.
---@param name string
---@param change fun(target: gpu.Array, value: any)
local function change_table(name, change, target, value)
  if type(target) ~= "table" then
    arguments.refuse(name, "expected an array or a table to write to, got %s", core.describe(target))
  end
  local _ <close> = on_device(arguments.device(value))
  local copy <close> = construct.convert(name, target, "any")
  change(copy, value)
  return copy:totable(target)
end

---@param array gpu.Array|table
---@param dtype gpu.Dtype|{ dtype: gpu.Dtype }
---@return gpu.Array
function modify.astype(array, dtype)
  local is_by_field = type(dtype) == "table" and next(dtype) ~= nil and dtype.dtype == nil
  dtype = arguments.dtype(is_by_field and { dtype = dtype } or dtype) or arguments.refuse("astype", "expected a dtype")
  return construct.convert("astype", type(array) == "table" and array or arguments.array("astype", array), dtype)
end

---@param target gpu.Array|table
---@param source gpu.Array|table of the same shape
---@return gpu.Array|table target
function modify.assign(target, source)
  if not core.is_array(target) then
    return change_table("assign", modify.assign, target, source)
  elseif core.state(target) or core.state(source) then
    write.assign(target, type(source) == "table" and source or arguments.array("assign", source))
  elseif type(source) == "table" or arguments.array("assign", source).dtype == target.dtype then
    core.assign(target, source)
  else
    local converted <close> = dtypes.convert("assign", source, target.dtype)
    core.assign(target, converted)
  end
  return target
end

---@param target gpu.Array|table
---@param value any
---@return gpu.Array|table target
function modify.fill(target, value)
  if not core.is_array(target) then
    return change_table("fill", modify.fill, target, value)
  elseif jagged.is(target) then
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
