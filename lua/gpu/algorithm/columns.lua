-- An array of one dimension, and the plain columns that hold it.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local construct = require "gpu.construct"
local tree = require "gpu.composite.tree"

local columns = {}

local Owner = {
  __close = function(list)
    for _, array in ipairs(list) do
      tree.free(array)
    end
  end,
}

--- A list of arrays, which frees those that it still has when it is closed.
---@return gpu.Array[]
function columns.owner()
  return setmetatable({}, Owner)
end

--- Adds the array to such a list, and returns it.
---@param owned gpu.Array[]
---@param array gpu.Array
---@return gpu.Array
function columns.own(owned, array)
  owned[#owned + 1] = array
  return array
end

--- The data as an array of one dimension. A table's copy is added to `owned`; for a result of any, it keeps its
--- integers and floats apart.
---@param name string the public function's
---@param data any
---@param options table
---@param owned gpu.Array[]
---@return gpu.Array
function columns.sequence(name, data, options, owned)
  local array = type(data) ~= "table" and arguments.array(name, data)
    or options.dtype == "any" and construct.convert(name, data, "any") or core.input(data, options)
  owned[#owned + 1] = array ~= data and array or nil
  local state = core.state(array)
  if #array.shape > 1 or state and state.is_jagged then
    arguments.refuse(name, "expected one dimension, got %s: take its 'rows' as the elements%s",
      #array.shape > 1 and "the shape " .. table.concat(array.shape, "x") or "a jagged array",
      #array.shape > 1 and ", or 'reshape' it" or "")
  end
  return array
end

--- In the order of a source's values. They stay the array's.
---@param array gpu.Array
---@return gpu.Array[]
function columns.of(array)
  local list = {}
  tree.walk(tree.of(array), function(node) table.move(node, 1, #node, #list + 1, list) end)
  return list
end

---@param list gpu.Array[]
---@return gpu.Dtype[]
function columns.dtypes(list)
  local dtypes = {}
  for c, column in ipairs(list) do
    dtypes[c] = column.dtype
  end
  return dtypes
end

--- An array like `model`, which has no lists, with other columns. It takes them out of `list`.
---@param model gpu.Array
---@param list gpu.Array[]
---@return gpu.Array
function columns.assemble(model, list)
  return tree.lift(model, function() return table.remove(list, 1) end, tree.view)
end

--- A source that computes the array where it is read, if it is pending; else false.
---@param array gpu.Array
---@param options? table of the function that reads it, whose `fast` would change the source's arithmetic too
---@return gpu.Bound|false
function columns.source_if_pending(array, options)
  if options and options.fast then
    return false
  end
  local list = columns.of(array)
  for _, column in ipairs(list) do
    if core.is_pending(column) then
      return (core.bind_array(table.unpack(list)))
    end
  end
  return false
end

--- The same, for a function that reads it twice. Such functions of each other would double in size each time.
---@param array gpu.Array
---@param options table
---@return gpu.Bound|false
function columns.source_if_light(array, options)
  local source = columns.source_if_pending(array, options)
  local heavy <close> = source and core.is_heavy(source) and source
  return not heavy and source
end

--- As core.bind_array. A source gives zeros after a fault, on which an operator that loops might never end; so its
--- arrays are then stored first, and a launch that finds them faulted is skipped.
---@param operator gpu.Bound|function one of the module's own ends on any values
---@param ... gpu.Array
---@return gpu.Bound, integer
function columns.bind_operands(operator, ...)
  local source, lanes = core.bind_array(...)
  if not (select(2, core.effects(operator)) and select(3, core.effects(source))) then
    return source, lanes
  end
  local _ <close> = source
  for _, array in ipairs { ... } do
    core.eval(array)
  end
  return core.bind_array(...)
end

local copy_element = core.intrinsics.copy_element

--- A device function that gives a copy of element i.
---@param array gpu.Array
---@param source gpu.Bound|false as source_if_pending gives it
---@return fun(i: integer): any
function columns.reader(array, source)
  if source and not core.state(array) then
    return function(i) return (source(i)) end
  end
  return function(i) return copy_element(array, i, source) end
end

return columns
