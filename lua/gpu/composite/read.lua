-- From a tree of columns to Lua values.
local core = require "gpu.core"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local read = {}

local from_cell, new_table, set_metatable = core.from_cell, core.new_table, core.set_metatable
local next, rawget, rawset, type = next, rawget, rawset, type

-- Items are downloaded whole unless there are this many for each list that is read, as in a short slice.
local MAX_ITEMS_PER_LIST = 256

---@class gpu.Reading
---@field count? integer of the elements that will be read; without it, columns are read a page at a time
---@field spare? table<table, boolean> the tables that may be refilled

--- Gives element i. `old` is what was in its place, and `open` lists the records that are being filled.
---@alias gpu.Reader fun(i: integer, old: any, open: table[]): any

local function fetch(column, reading)
  if #column.shape == 1 and not reading.count then
    return column
  end
  local flat = tree.flat(column)
  local _ <close> = reading.count and flat
  return reading.count and core.totable(flat) or flat
end

local function claim(reading, old)
  if reading.spare and reading.spare[old] then
    reading.spare[old] = false
    return old
  end
end

local function clear_except(t, is_kept)
  for key in next, t do
    if not is_kept(key) then
      rawset(t, key, nil)
    end
  end
end

---@type table<string, fun(node: gpu.Node, reading: gpu.Reading, depth: integer): gpu.Reader>
local READERS = {}

local function reader(node, reading, depth)
  return READERS[node.kind](node, reading, depth)
end

READERS[schema.NIL] = function()
  return function() return nil end
end

READERS[schema.CONSTANT] = function(node)
  local value = node.part
  return function() return value end
end

READERS[schema.ANCESTOR] = function(node, _, depth)
  return function(_, _, open) return open[depth + 1 - node.size] end
end

READERS[schema.PLAIN] = function(node, reading)
  local values = fetch(node[1], reading)
  return function(i) return values[i] end
end

READERS[schema.ANY] = function(node, reading)
  local tags, bits, is_single = fetch(node[1], reading), fetch(node[2], reading), node.floats == "f32"
  return function(i) return from_cell(tags[i], bits[i], is_single) end
end

READERS[schema.STRING] = function(node, reading)
  local codes, strings = fetch(node[1], reading), node.part.strings
  return function(i) return strings[codes[i] + 1] end
end

local function member_readers(node, reading, depth)
  local readers = {}
  for m, member in ipairs(node.members) do
    readers[m] = reader(member, reading, depth)
  end
  return readers
end

READERS[schema.UNION] = function(node, reading, depth)
  local tags, readers = fetch(node[1], reading), member_readers(node, reading, depth)
  return function(i, old, open) return readers[tags[i] + 1](i, old, open) end
end

READERS[schema.RECORD] = function(node, reading, depth)
  local keys, readers, is_key = node.keys or {}, member_readers(node, reading, depth + 1), {}
  local positions = 0
  for m = 2, #keys do
    is_key[keys[m]], positions = true, keys[m] == positions + 1 and positions + 1 or positions
  end
  local function is_kept(key) return is_key[key] end
  local sequence = keys[#keys] == schema.SEQUENCE and readers[#keys]
  local last_field = sequence and #keys - 1 or #keys
  return function(i, old, open)
    local record = old and claim(reading, old)
    if record then
      clear_except(record, is_kept)
      set_metatable(record, nil)
    end
    record = record or new_table(positions, #keys - 1 - positions)
    open[depth + 1] = record
    for m = 2, last_field do
      local key = keys[m]
      record[key] = readers[m](i, old and record[key], open)
    end
    if sequence then
      local items = sequence(i, nil, open)
      table.move(items, 1, #items, 1, record)
    end
    local metatable = readers[1](i, nil, open)
    if metatable then
      set_metatable(record, metatable)
    end
    return record
  end
end

READERS[schema.LIST] = function(node, reading)
  local starts, lengths, count = fetch(node[1], reading), node[2] and fetch(node[2], reading), #node.part
  local is_whole = reading.count and count <= MAX_ITEMS_PER_LIST * reading.count
  local item = reader(tree.of(node.part), { count = is_whole and count or nil, spare = reading.spare }, 0)
  return function(i, old)
    local start, length = starts[i], node.size or lengths[i]
    local list, open = old and claim(reading, old), {}
    if list then
      clear_except(list, function(key) return math.type(key) == "integer" and key >= 1 and key <= length end)
      set_metatable(list, nil)
    end
    list = list or new_table(length, 0)
    for k = 1, length do
      list[k] = item(start + k, old and list[k], open)
    end
    return list
  end
end

--- A copy of element i, counted in storage order.
---@param array gpu.Array composite
---@param i integer
---@return any
function read.element(array, i)
  local state = core.state(array)
  state.reader = state.reader or reader(state.root, {}, 0)
  return state.reader(i, nil, {})
end

--- Finds the tables under `old` that the node would fill. One that is found twice is shared, and is left as it
--- is; but an element may be refilled once.
local function find_spare(node, old, spare, is_element)
  if type(old) ~= "table" or node.kind == schema.ANCESTOR then
    return
  elseif node.kind == schema.UNION then
    return find_spare(node.members[#node.members], old, spare, is_element)
  elseif spare[old] ~= nil or node.kind ~= schema.RECORD and node.kind ~= schema.LIST then
    spare[old] = is_element and spare[old] or false
    return
  end
  spare[old] = true
  local items = node.kind == schema.LIST and tree.of(node.part)
  for m = items and 1 or 2, items and rawlen(old) or #node.keys do
    find_spare(items or node.members[m], rawget(old, items and m or node.keys[m]), spare, node.is_jagged)
  end
end

local function find_spare_rows(root, old, rank, spare)
  if rank == 0 then
    find_spare(root, old, spare, true)
  elseif type(old) == "table" and spare[old] == nil then
    spare[old] = true
    for i = 1, rawlen(old) do
      find_spare_rows(root, rawget(old, i), rank - 1, spare)
    end
  end
end

--- The elements as nested tables.
---@param array gpu.Array composite
---@param into? table
---@return table
function read.all(array, into)
  if into ~= nil and type(into) ~= "table" then
    core.raise("totable: expected a table to refill, got " .. core.describe(into))
  end
  local root, shape = tree.of(array), array.shape
  local reading = { count = core.count(array), spare = into and {} }
  -- Everything is downloaded first, so that a fault leaves the table untouched.
  local element, open, taken = reader(root, reading, 0), {}, 0
  if into then
    find_spare_rows(root, into, #shape, reading.spare)
    tree.walk(root, function(node)
      if node.kind == schema.CONSTANT then
        reading.spare[node.part] = false
      end
    end)
    reading.spare[into] = true
  end
  local function fill(old, axis)
    local reused = claim(reading, old)
    local row, length = reused or new_table(shape[axis], 0), shape[axis]
    for i = 1, length do
      if axis < #shape then
        row[i] = fill(reused and row[i], axis + 1)
      else
        taken = taken + 1
        row[i] = element(taken, reused and row[i], open)
      end
    end
    if reused then
      clear_except(row, function(key) return math.type(key) ~= "integer" or key <= length end)
    end
    return row
  end
  return fill(into, 1)
end

--- The same for any array.
---@param array gpu.Array
---@return table
function read.values(array)
  return core.state(array) and read.all(array) or core.totable(array)
end

return read
