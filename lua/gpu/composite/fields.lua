-- Records made of arrays, and arrays taken from records.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local jagged = require "gpu.composite.jagged"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local fields = {}

local function is_key(key)
  return type(key) == "string" or math.type(key) == "integer"
end

--- gpu.zip(a, b, ...) or gpu.zip{x = a, y = b}
---@param ... gpu.Array|table
---@return gpu.Array
function fields.zip(...)
  ---@type any, any[]
  local given, keys = ..., {}
  if select("#", ...) == 1 and type(given) == "table" and (given[1] == nil or core.is_array(given[1])) then
    for key in pairs(given) do
      keys[#keys + 1] = is_key(key) and key
        or arguments.refuse("zip", "a field is named by a string or an integer, not by %s", core.describe(key))
    end
    table.sort(keys, schema.precedes)
  else
    given = { ... }
    for i = 1, select("#", ...) do
      keys[i] = i
    end
  end
  if #keys == 0 then
    arguments.refuse("zip", "expected at least one array")
  end
  local like, columns, members = nil, 0, { { kind = schema.NIL } }
  for _, key in ipairs(keys) do
    like = like or core.is_array(given[key]) and given[key] or nil
  end
  for i, key in ipairs(keys) do
    local array = arguments.array("zip", given[key], like)
    local _ <close> = array ~= given[key] and array
    local member = tree.rebuild(tree.of(array), core.copy, tree.copy)
    local column = tree.first_column(member) --[[@as gpu.Array]]
    like = like or column
    arguments.same_shape("zip", like, column)
    arguments.same_device("zip", like, column)
    tree.walk(member, function(node) columns = columns + #node end)
    members[i + 1], member.is_jagged = member, nil
  end
  table.insert(keys, 1, schema.METATABLE)
  local root = { kind = schema.RECORD, keys = keys, members = members }
  if columns > schema.MAX_COLUMNS or tree.depth(root) > schema.MAX_DEPTH + 1 then
    arguments.refuse("zip", "an array has at most %d columns, nested at most %d deep", schema.MAX_COLUMNS,
      schema.MAX_DEPTH)
  end
  return tree.array(root)
end

--- Whether the node refers to a record that is more than `depth` levels out.
local function reaches_out(node, depth)
  for _, member in ipairs(node.members or {}) do
    if reaches_out(member, node.keys and depth + 1 or depth) then
      return true
    end
  end
  return node.kind == schema.ANCESTOR and node.size > depth
end

local function zero() return 0 end

local function view_of_member(array, member)
  local root = tree.rebuild(member, tree.view, tree.view)
  if not tree.first_column(root) then
    root = { kind = schema.UNION, members = { root }, (core.map(array, zero, "u8")) }
  end
  return tree.array(root)
end

local function refuse_name(record, name)
  local names = {}
  for m = 2, math.min(#record.keys, 21) do
    names[m - 1] = record.keys[m] == schema.SEQUENCE and "a sequence" or tostring(record.keys[m])
  end
  arguments.refuse("field", "the records have no field '%s' (they have %s)", name,
    #names > 0 and table.concat(names, ", ") or "none")
end

--- A view of one field. Where no columns hold just that field, as in rows, it is a new array.
---@param array gpu.Array|table
---@param name string|integer
---@return gpu.Array
function fields.field(array, name)
  array, name = arguments.array("field", array), type(name) == "number" and math.tointeger(name) or name
  if not is_key(name) then
    arguments.refuse("field", "expected the name of a field, got %s", core.describe(name))
  elseif array.dtype ~= "record" then
    arguments.refuse("field", "expected an array of records, got one of %s", array.dtype)
  end
  local root = tree.of(array)
  if root.is_jagged then
    local items <close>, before = jagged.items(root)
    return jagged.with_items(root, fields.field(items, name), before)
  end
  local record = root.kind == schema.UNION and root.members[#root.members] or root
  local member
  for m, key in ipairs(record.keys or {}) do
    member = key == name and record.members[m] or member
  end
  if record.keys and not member and (type(name) == "string" or record.keys[#record.keys] ~= schema.SEQUENCE) then
    refuse_name(record, name)
  elseif member and (record == root or #root.members == 1) and not reaches_out(member, 0) then
    return view_of_member(array, member)
  end
  return core.map(array, function(element)
    if type(element) == "table" then
      local value = rawget(element, name)
      if value ~= nil then
        return value
      end
    end
    return nil
  end)
end

return fields
