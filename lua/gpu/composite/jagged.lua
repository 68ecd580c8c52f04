-- Rows as elements, and jagged arrays: lists whose items lie one row after another, and are the elements.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local on_device = require "gpu.on_device"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local jagged = {}

---@param array any
---@return boolean
function jagged.is(array)
  local state = core.state(array)
  return state ~= nil and state.is_jagged == true
end

--- Refuses a jagged array, for an operation that needs rows of one length.
---@param name string
---@param array gpu.Array
function jagged.refuse(name, array)
  if jagged.is(array) then
    arguments.refuse(name, "the rows of a jagged array differ in length: use its 'rows' to take them as elements")
  end
end

--- A view of the items that the rows have, and how many items come before them.
---@param node gpu.Node
---@return gpu.Array, integer
function jagged.items(node)
  local count = #node[1]
  local before = count > 0 and node[1][1] or 0
  return tree.slice(node.part, before + 1, count > 0 and node[1][count] + node[2][count] or 0), before
end

--- A view of all the elements, in one dimension.
---@param array gpu.Array
---@return gpu.Array
function jagged.flat(array)
  if not jagged.is(array) then
    return tree.flat(array)
  end
  local items <close> = jagged.items(tree.of(array))
  return jagged.flat(items)
end

--- A view of row i.
---@param node gpu.Node
---@param i integer
---@return gpu.Array
function jagged.row(node, i)
  local start = node[1][i]
  return tree.slice(node.part, start + 1, start + node[2][i])
end

local function add(a, b) return a + b end

---@param starts gpu.Array
---@param distance integer
---@return gpu.Array
function jagged.shift(starts, distance)
  return distance == 0 and core.copy(starts) or core.map(starts, distance, add)
end

--- An array with the rows of `node`, and these items in them.
---@param node gpu.Node
---@param items gpu.Array which it takes over
---@param before integer as `jagged.items` gives it
---@return gpu.Array
function jagged.with_items(node, items, before)
  return tree.array {
    kind = schema.LIST, is_jagged = true, part = items, jagged.shift(node[1], -before), core.copy(node[2]),
  }
end

local function differ(a, b) return a ~= b end

local function have_same_rows(a, b)
  if #a[2] ~= #b[2] then
    return false
  end
  local differences <close> = a ~= b and core.map(a[2], b[2], differ)
  return not (differences and differences:any())
end

--- Whether the arrays are jagged alike: they have rows of the same lengths at every level.
---@param a gpu.Array
---@param b gpu.Array
---@return boolean
function jagged.match(a, b)
  if not (jagged.is(a) and jagged.is(b)) then
    return jagged.is(a) == jagged.is(b)
  end
  local a_items <close> = jagged.items(tree.of(a))
  local b_items <close> = jagged.items(tree.of(b))
  return have_same_rows(tree.of(a), tree.of(b)) and jagged.match(a_items, b_items)
end

--- gpu.map, where an input is jagged.
---@return gpu.Array ...
function jagged.map(...)
  local inputs, model, before, k = table.pack(...), nil, 0, 1
  while type(inputs[k]) ~= "function" do
    if jagged.is(inputs[k]) then
      local node = tree.of(inputs[k])
      model = model or node
      if not have_same_rows(model, node) then
        arguments.refuse("map", "the rows of two jagged arrays do not match")
      end
      local items, skipped = jagged.items(node)
      inputs[k], before = items, node == model and skipped or before
    elseif core.is_array(inputs[k]) and core.count(inputs[k]) ~= 1 then
      arguments.refuse("map", "a jagged array goes only with others that have the same rows, and with single values")
    end
    k = k + 1
  end
  if type(inputs[k + 1]) == "table" and inputs[k + 1].index then
    arguments.refuse("map", "the option 'index' does not go with a jagged array: map over its 'rows'")
  end
  local results = { core.map(table.unpack(inputs, 1, inputs.n)) }
  for r, items in ipairs(results) do
    results[r] = jagged.with_items(model --[[@as gpu.Node]], items, before)
  end
  return table.unpack(results)
end

--- A view of one dimension, whose elements are the rows as sequences.
---@param array gpu.Array|table
---@return gpu.Array
function jagged.rows(array)
  array = arguments.array("rows", array)
  local shape, count = array.shape, core.count(array)
  if #shape == 1 then
    local root = tree.of(array)
    if root.kind ~= schema.LIST then
      arguments.refuse("rows", "the array has one dimension, and so no rows")
    end
    root = tree.rebuild(root, tree.view, tree.view)
    root.is_jagged = nil
    return tree.array(root)
  end
  local rows, width = table.remove(shape, 1), shape[1]
  shape[1] = rows * width
  local merged = tree.reshape(array, shape)
  local _ <close> = #shape > 1 and merged
  local _ <close> = on_device(array.device)
  local node = { kind = schema.LIST, part = #shape > 1 and jagged.rows(merged) or merged,
    (core.generate(rows, function(i) return (i - 1) * width end)) }
  if count <= schema.SHORT * rows and width <= schema.SHORT then
    node.size = width
  else
    node[2] = core.generate(rows, function() return width end)
  end
  return tree.array(node)
end

return jagged
