-- An array of records, strings or mixed values is a tree of nodes, whose columns are plain arrays of its shape.
-- Each array has nodes and columns of its own; a view's columns are views.
local core = require "gpu.core"
local schema = require "gpu.composite.schema"

local tree = {}

local state_of = core.state

local FLOAT_KIND = 1 << 3

---@class gpu.Node
---@field kind string a letter of gpu.composite.schema
---@field size? integer the length of a list, if it is fixed; how many records out an ancestor is
---@field floats? "f32"|"f64" of any
---@field part? any a constant, a dictionary, or the array of a list's items
---@field members? gpu.Node[] of a union; or of a record, the first being its metatable
---@field keys? any[] of a record's members, from the second
---@field is_jagged? boolean the list is an axis of the array, not its element
---@field tables? table[] what its records were made from, if the array is only the input of one call
---@field [integer] gpu.Array its columns

--- Calls `visit` with each node, parents first. Items are arrays of their own, and are not entered.
---@param node gpu.Node
---@param visit fun(node: gpu.Node)
function tree.walk(node, visit)
  visit(node)
  for _, member in ipairs(node.members or {}) do
    tree.walk(member, visit)
  end
end

--- Whether a node of this kind is in the tree.
---@param root gpu.Node
---@param kind string
---@return boolean
function tree.has(root, kind)
  local found = false
  tree.walk(root, function(node) found = found or node.kind == kind end)
  return found
end

--- The dtype of the node's own floats, if it may hold any.
---@param node gpu.Node
---@return "f32"|"f64"|nil
function tree.floats(node)
  if node.kind == schema.ANY then
    return core.kinds(node[1]) & FLOAT_KIND ~= 0 and node.floats or nil
  end
  local dtype = node.kind == schema.PLAIN and node[1].dtype
  return dtype == "f32" and "f32" or dtype == "f64" and "f64" or nil
end

---@param root gpu.Node
---@return gpu.Array?
function tree.first_column(root)
  local first
  tree.walk(root, function(node) first = first or node[1] end)
  return first
end

--- The array that owns the tree, which must have a column: a plain one if that is all there is.
---@param root gpu.Node
---@return gpu.Array
function tree.array(root)
  if root.kind == schema.PLAIN then
    return root[1]
  end
  local text, parts = schema.encode(root)
  local first = tree.first_column(root) --[[@as gpu.Array]]
  local state = { root = root, first = first, is_jagged = root.is_jagged, text = text, dtype = parts[0] }
  return core.composite(first, state, text, parts)
end

--- The tree of any array, which stays the array's.
---@param array gpu.Array
---@return gpu.Node
function tree.of(array)
  local state = state_of(array)
  return state and state.root or { kind = schema.PLAIN, array }
end

--- A node like this one, with no columns, and an empty list for any members.
---@param node gpu.Node
---@return gpu.Node
function tree.bare(node)
  return { kind = node.kind, size = node.size, floats = node.floats, part = node.part, keys = node.keys,
    is_jagged = node.is_jagged, members = node.members and {} }
end

--- How many records and lists lie inside each other.
---@param node gpu.Node
---@return integer
function tree.depth(node)
  local deepest = node.kind == schema.LIST and tree.depth(tree.of(node.part)) or 0
  for _, member in ipairs(node.members or {}) do
    deepest = math.max(deepest, tree.depth(member))
  end
  return (node.keys or node.kind == schema.LIST) and deepest + 1 or deepest
end

--- A tree like `node`, with what the two functions make of its columns and of its lists' items.
---@param node gpu.Node
---@param on_column fun(column: gpu.Array): gpu.Array
---@param on_items fun(items: gpu.Array): gpu.Array
---@return gpu.Node
function tree.rebuild(node, on_column, on_items)
  local new = tree.bare(node)
  for i, column in ipairs(node) do
    new[i] = on_column(column)
  end
  if node.kind == schema.ANY then
    core.kinds(new[1], core.kinds(node[1]))
  elseif node.kind == schema.LIST then
    new.part = on_items(node.part)
  elseif node.members then
    for i, member in ipairs(node.members) do
      new.members[i] = tree.rebuild(member, on_column, on_items)
    end
  end
  return new
end

--- Applies an operation on plain arrays to each column of any array.
---@param array gpu.Array
---@param on_column fun(column: gpu.Array): gpu.Array
---@param on_items fun(items: gpu.Array): gpu.Array
---@return gpu.Array
function tree.lift(array, on_column, on_items)
  local state = state_of(array)
  return state and tree.array(tree.rebuild(state.root, on_column, on_items)) or on_column(array)
end

--- Calls `action` with each column and each array of items.
---@param root gpu.Node
---@param action fun(array: gpu.Array)
function tree.each_part(root, action)
  tree.walk(root, function(node)
    for _, column in ipairs(node) do
      action(column)
    end
    if node.kind == schema.LIST then
      action(node.part)
    end
  end)
end

-- These take plain and composite arrays alike.

--- Tells a view of the array which tables its records were made from, and returns it.
---@param array gpu.Array
---@param view gpu.Array
---@param skipped? integer how many elements lie before the view, unless it has them all
---@return gpu.Array
function tree.pass_tables(array, view, skipped)
  local lists, count = {}, 0
  tree.walk(tree.of(array), function(node)
    local tables = node.tables or false
    lists[#lists + 1] = tables and skipped and table.move(tables, skipped + 1, skipped + core.count(view), 1, {})
      or tables
  end)
  tree.walk(tree.of(view), function(node) node.tables, count = lists[count + 1] or nil, count + 1 end)
  return view
end

---@param array gpu.Array
---@param first integer
---@param last? integer
---@return gpu.Array
function tree.slice(array, first, last)
  return tree.lift(array, function(column) return core.slice(column, first, last) end, tree.view)
end

---@param array gpu.Array
---@return gpu.Array
function tree.view(array)
  return tree.slice(array, 1)
end

---@param array gpu.Array
---@param shape gpu.Shape
---@return gpu.Array
function tree.reshape(array, shape)
  return tree.lift(array, function(column) return core.reshape(column, shape) end, tree.view)
end

--- A view in one dimension.
---@param array gpu.Array
---@return gpu.Array
function tree.flat(array)
  return (state_of(array) and tree.reshape or core.reshape)(array, core.count(array))
end

---@param array gpu.Array
---@return gpu.Array
function tree.copy(array)
  return tree.lift(array, core.copy, tree.copy)
end

---@param array gpu.Array
---@param device gpu.Device|string
---@return gpu.Array
function tree.to(array, device)
  return tree.lift(array, function(column) return core.to(column, device) end, function(items)
    return tree.to(items, device)
  end)
end

--- Waits for the array, and raises its fault.
---@param array gpu.Array
function tree.settle(array)
  local state = state_of(array)
  if state then
    tree.each_part(state.root, tree.settle)
  else
    core.settle(array)
  end
end

---@param array gpu.Array
function tree.free(array)
  local is_composite, state = core.identify(array, true)
  if not is_composite then
    core.free(array)
  elseif state then
    tree.each_part(state.root, tree.free)
  end
end

--- Whether the value is of the node's kind, whatever is inside it.
---@param node gpu.Node not a union
---@param value any
---@param open table[] the records that lead to it
---@return boolean
function tree.suits(node, value, open)
  local kind, is = node.kind, type(value)
  if kind == schema.PLAIN then
    return is == (node[1].dtype == "bool" and "boolean" or "number")
  elseif kind == schema.ANY then
    return is == "number" or is == "boolean" or is == "nil"
  elseif kind == schema.ANCESTOR or kind == schema.CONSTANT or kind == schema.NIL then
    return rawequal(value, kind == schema.ANCESTOR and open[#open + 1 - node.size] or node.part)
  end
  return is == (kind == schema.STRING and "string" or "table")
end

--- Whether the two trees differ only in their columns, dictionaries and items.
---@param a gpu.Node
---@param b gpu.Node
---@param alike fun(a: gpu.Node, b: gpu.Node): boolean decides for plain columns and for lists
---@return boolean
function tree.match(a, b, alike)
  if a.kind ~= b.kind or a.size ~= b.size or a.floats ~= b.floats then
    return false
  elseif a.kind == schema.PLAIN or a.kind == schema.LIST then
    return alike(a, b)
  elseif not a.members then
    return a.kind ~= schema.CONSTANT or rawequal(a.part, b.part)
  end
  for i, member in ipairs(a.members) do
    if #a.members ~= #b.members or a.keys and a.keys[i] ~= b.keys[i] or not tree.match(member, b.members[i], alike) then
      return false
    end
  end
  return true
end

return tree
