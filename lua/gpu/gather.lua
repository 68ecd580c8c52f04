-- gpu.gather. Each column of the result is a pending map of the indices, so one that nobody reads costs nothing.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local dtypes = require "gpu.dtypes"
local indices = require "gpu.algorithm.indices"
local jagged = require "gpu.composite.jagged"
local on_device = require "gpu.on_device"
local on_first_use = require "gpu.on_first_use"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local scan = on_first_use "gpu.scan" ---@module "gpu.scan"

local checked, last_not_past = indices.checked, indices.last_not_past

local OPTIONS = { "checks" }

local UNCHECKED = dtypes.unchecked

local function check(index, count) return checked("gather", index, count) end
local function trust(index) return index end

---@param locate fun(index: any, count: integer): integer
local function of_column(column, at, locate)
  local shape, options = column.shape, UNCHECKED[column.dtype]
  if #shape == 1 then
    return core.map(at, function(index) return column[locate(index, #column)] end, options)
  end
  local width, count, result_shape = 1, core.count(at), at.shape
  for axis = 2, #shape do
    width, result_shape[#result_shape + 1] = width * shape[axis], shape[axis]
  end
  local elements <close>, length = core.reshape(column, core.count(column)), #column
  local flat <close> = tree.reshape(at, count)
  local rows <close> = core.generate_as(result_shape, { count, width }, function(i, k)
    return elements[(locate(flat[i], length) - 1) * width + k]
  end, options)
  return core.reshape(rows, result_shape)
end

--- Where each list starts when they lie one after another, and the old place of each of their items.
---@param list gpu.Node
---@return gpu.Array starts
---@return gpu.Array places
local function lay_out(list)
  local count, size = core.count(list[1]), list.size
  local old <close> = core.reshape(list[1], count)
  if size then
    return core.map(old, function(_, i) return (i - 1) * size end, { index = true }),
      core.generate(count * size, function(i) return old[(i - 1) // size + 1] + (i - 1) % size + 1 end, UNCHECKED.i64)
  end
  local lengths <close> = core.reshape(list[2], count)
  local starts = scan.cumsum(lengths, { exclusive = true })
  return starts, core.generate(count > 0 and starts[count] + lengths[count] or 0, function(i)
    local row = last_not_past(starts, i - 1)
    return old[row] + i - starts[row]
  end, UNCHECKED.i64)
end

local pick

--- Gives each list items of its own, in order: a jagged array needs that, and so does a write to one of two copies.
---@param node gpu.Node
local function separate_lists(node)
  if node.kind == schema.LIST then
    local starts <close>, places = lay_out(node)
    local _ <close> = places
    local old_starts <close> = node[1]
    local old_items <close> = node.part
    node[1], node.part = core.reshape(starts, old_starts.shape), pick(old_items, places)
  end
end

--- The same for a function's result, in which several elements may have taken one list. Lists that lie in order
--- share nothing, and stay where they are.
---@param list gpu.Node of variable length
local function separate_if_shared(list)
  if core.count(list[1]) < 2 then
    return
  end
  local _ <close> = on_device(list[1].device)
  local starts <close> = tree.flat(list[1])
  local lengths <close> = tree.flat(list[2])
  local is_in_order <close> = core.generate(#starts - 1, function(i) return starts[i] + lengths[i] <= starts[i + 1] end,
    UNCHECKED.bool)
  if not is_in_order:all() then
    separate_lists(list)
  end
end

local function of_array(array, at, locate)
  if not core.state(array) then
    return of_column(array, at, locate)
  end
  local root = tree.rebuild(tree.of(array), function(column) return of_column(column, at, locate) end, tree.view)
  if tree.has(root, schema.LIST) then
    local shared <close> = tree.array(root)
    root = tree.rebuild(tree.of(shared), core.copy, tree.view)
    tree.walk(root, separate_lists)
  end
  return tree.array(root)
end

--- As gather, for the module's own indices: a plain array of integers that are in range.
---@param array gpu.Array
---@param at gpu.Array
---@return gpu.Array
function pick(array, at)
  return of_array(array, at, trust)
end

--- Where the items of the lists at these indices lie, in the order that `pick` gives them.
---@param list gpu.Node
---@param at gpu.Array
---@param width integer how many lists each index stands for
---@return gpu.Array
local function places_of_items(list, at, width)
  local function picked(column)
    local rows <close> = core.reshape(column, { #column // width, width })
    return pick(rows, at)
  end
  local old_starts <close> = picked(list[1])
  local lengths <close> = list[2] and picked(list[2])
  local starts, places = lay_out { kind = list.kind, size = list.size, old_starts, lengths }
  core.free(starts)
  return places
end

local of_rows

--- Jagged indices give a jagged result, and so do more dimensions of them into a jagged array.
local function of_any_indices(array, at, locate)
  if jagged.is(at) then
    local node = tree.of(at)
    local items <close>, before = jagged.items(node)
    return jagged.with_items(node, of_rows(of_any_indices(array, items, locate)), before)
  elseif not jagged.is(array) or #at.shape == 1 then
    return of_array(array, at, locate)
  end
  local rows <close> = of_rows(tree.view(at))
  return of_any_indices(array, rows, locate)
end

--- The same elements in one dimension, as a jagged array whose rows happen to be of one length. Takes the array over.
function of_rows(array)
  local shape = array.shape
  if #shape == 1 then
    return array
  end
  local _ <close> = array
  local count, width = table.remove(shape, 1), shape[1]
  shape[1] = count * width
  local _ <close> = on_device(array.device)
  return tree.array { kind = schema.LIST, is_jagged = true, part = of_rows(tree.reshape(array, shape)),
    core.generate(count, function(i) return (i - 1) * width end), (core.generate(count, function() return width end)) }
end

--- The elements, or the rows, at these indices, in the shape of the indices.
---@param data gpu.Array|table
---@param given gpu.Array|table
---@param options? { checks: boolean }
---@return gpu.Array
local function gather(data, given, options)
  local checks = arguments.flag("gather", core.options(options, OPTIONS) or {}, "checks")
  local array = arguments.array("gather", data, core.is_array(given) and given or nil)
  local _ <close> = array ~= data and array
  local at = indices.array("gather", given, array)
  local _ <close> = at ~= given and at
  return of_any_indices(array, at, checks == false and not dtypes.is_float[at.dtype] and trust or check)
end

return { gather = gather, pick = pick, places_of_items = places_of_items, separate_if_shared = separate_if_shared }
