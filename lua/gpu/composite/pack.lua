-- From Lua values to a tree of columns. All the values at one place, such as field `pos.x` of every element,
-- are looked at together.
local core = require "gpu.core"
local leaves = require "gpu.composite.leaves"
local places = require "gpu.composite.places"
local repeats = require "gpu.composite.repeats"
local schema = require "gpu.composite.schema"
local sharing = require "gpu.composite.sharing"
local tree = require "gpu.composite.tree"

local pack = {}

local type, math_type, next, rawget, rawlen = type, math.type, next, rawget, rawlen
local add_column, metatable_of, refuse = leaves.add_column, core.metatable_of, places.refuse

local FEW_TABLES = 4 -- the longest sequence of tables that has columns for each
local MAX_FIELDS = 8 * schema.MAX_COLUMNS

local node_of, list_node

local function gather_fields(place, tables, has_sequence)
  local fields, keys, metatables = {}, {}, core.new_table(place.count, 0)
  for i = 1, place.count do
    local record = tables[i]
    if record then
      metatables[i] = metatable_of(record)
      for key, value in next, record do
        local field = fields[key]
        if has_sequence and math_type(key) == "integer" and key > 0 then
          field = nil
        elseif not field then
          if type(key) ~= "string" and math_type(key) ~= "integer" then
            refuse(place, i, "has %s as a key: the fields of a record are named by strings and integers",
              core.describe(key))
          elseif #keys == MAX_FIELDS then
            refuse(place, i, "is past the %d columns that an array can have", schema.MAX_COLUMNS)
          end
          field = i == 1 and core.new_table(place.count, 0) or {}
          fields[key], keys[#keys + 1] = field, key
        end
        if field then
          field[i] = value
        end
      end
    end
  end
  table.sort(keys, schema.precedes)
  table.insert(keys, 1, schema.METATABLE)
  fields[schema.METATABLE] = metatables
  return fields, keys
end

local function record_node(place, tables, has_sequence)
  local fields, keys = gather_fields(place, tables, has_sequence)
  local wanted, members = place.wanted, {}
  local by_field = type(wanted) == "table" and wanted or nil
  for key in next, by_field or {} do
    if not fields[key] and next(tables) and not place.job.is_lenient then
      refuse(place, next(tables), "has no field '%s', which the option 'dtype' names, nor has any other", key)
    end
  end
  local inherited = (wanted == "any" or schema.is_plain(wanted)) and wanted or nil
  for m, key in ipairs(keys) do
    local field = { values = fields[key], owners = tables, is_metatable = not key, is_inherited = not by_field }
    function field.name(i) return places.inner_name(place.name(i), places.key_name(key)) end
    members[m] = node_of(places.within(place, field, key and (by_field and rawget(by_field, key) or inherited) or nil))
  end
  if has_sequence then
    keys[#keys + 1], members[#keys + 1] = schema.SEQUENCE, list_node(place, tables, true)
  end
  return { kind = schema.RECORD, keys = keys, members = members, tables = place.job.is_input and tables or nil }
end

--- `is_part` if they are the sequences of records.
function list_node(place, lists, is_part)
  repeats.check_lists(place, lists, place.name(next(lists) or 1))
  local starts, lengths, items, total = {}, {}, {}, 0
  for i = 1, place.count do
    local length = lists[i] and rawlen(lists[i]) or 0
    if length > 0 then
      table.move(lists[i], 1, length, total + 1, items)
    end
    starts[i], lengths[i], total = total, length, total + length
  end
  local inner = { values = items, count = total, is_inherited = place.is_inherited or is_part }
  function inner.name(item)
    local i = place.count
    while i > 1 and starts[i] >= item do
      i = i - 1
    end
    return places.inner_name(place.name(i), places.key_name(item - (starts[i] or 0)))
  end
  local is_of_outer = place.wanted == "record" or is_part and type(place.wanted) == "table"
  places.within(place, inner, not is_of_outer and place.wanted or nil)
  return { kind = schema.LIST, part = pack.array(inner),
    add_column(place, starts, "i64"), add_column(place, lengths, "i64") }
end

--- Whether the table's positive keys are 1, 2, 3 ..., and whether it has nothing else.
local function survey(t)
  local length, positions, is_bare = rawlen(t), 0, not metatable_of(t)
  for key in next, t do
    if math_type(key) ~= "integer" or key < 1 then
      is_bare = false
    else
      positions = key <= length and positions + 1 or -math.huge
    end
  end
  return positions == length, is_bare
end

--- Sequences are lists if they are long; bare ones also if their lengths differ. The rest are records.
local function table_node(place, tables)
  if place.depth > schema.MAX_DEPTH then
    refuse(place, next(tables), "is nested more than %d deep", schema.MAX_DEPTH)
  end
  place.tables = tables
  local shortest, longest, most = math.huge, 0, schema.SHORT
  for _, t in next, tables do
    local length, first = rawlen(t), rawget(t, 1)
    shortest, longest = length < shortest and length or shortest, length > longest and length or longest
    most = type(first) == "table" and (rawlen(first) > FEW_TABLES or rawlen(first) == 0) and FEW_TABLES or most
  end
  local are_sequences, are_bare, surveyed = longest > most or shortest < longest, true, {}
  for _, t in next, are_sequences and tables or surveyed do
    if not surveyed[t] then
      local is_sequence, is_bare = survey(t)
      are_sequences, are_bare = are_sequences and is_sequence, are_bare and is_bare
      surveyed[t] = rawlen(t) > schema.SHORT or nil
    end
  end
  if are_sequences and are_bare then
    return list_node(place, tables)
  end
  return record_node(place, tables, are_sequences and longest > most)
end

--- The values by type, each in a table by index; references to enclosing records are under their distance.
local function split_by_type(place)
  local groups, values, owners = {}, place.values, place.owners
  local only = core.only_type(values, place.count)
  if only and (only ~= "table" or not sharing.refers_back(place)) then
    return { [only] = values }
  end
  for i = 1, place.count do
    if not owners or owners[i] then
      local value = values[i]
      local kind = math_type(value) or type(value)
      kind = kind == "table" and owners and sharing.levels_to(place, i, value) or kind
      local group = groups[kind]
      if not group then
        group = {}
        groups[kind] = group
      end
      if value == nil then
        group[i] = true
      else
        group[i] = value
      end
    end
  end
  return groups
end

local IS_HELD = {
  string = { string = true },
  bool = { boolean = true },
  number = { integer = true, float = true },
}

--- What is asked for by name is all that the place may hold.
local function require_wanted(place, groups)
  local wanted = place.wanted
  if not wanted or wanted == "any" or place.is_inherited or place.job.is_lenient then
    return
  elseif groups.table and wanted ~= "string" then
    return
  end
  local held = IS_HELD[wanted] or schema.is_plain(wanted) and IS_HELD.number or {}
  for kind, group in next, groups do
    if not held[kind] and kind ~= "nil" then
      local i = next(group)
      refuse(place, i, "is %s, which %s cannot hold", core.describe(place.values[i]),
        type(wanted) == "table" and "a record" or wanted)
    end
  end
end

local function empty_node(place)
  local wanted = place.wanted
  if wanted == "any" then
    return leaves.any(place, {}, false)
  elseif wanted == "string" then
    return leaves.string(place, {})
  elseif wanted and not schema.is_plain(wanted) then
    return table_node(place, {})
  end
  return place.owners and { kind = schema.NIL } or leaves.plain(place, {}, wanted or place.job.floats)
end

local function union_node(place, members, indices)
  local tags = {}
  for m, held in ipairs(indices) do
    for i in next, held do
      tags[i] = m - 1
    end
  end
  if #members > schema.MAX_ALTERNATIVES then
    refuse(place, next(indices[#members]), "is one of more than %d kinds of value there", schema.MAX_ALTERNATIVES)
  end
  return { kind = schema.UNION, members = members, add_column(place, tags, "u8") }
end

---@param place gpu.Place
---@return gpu.Node
function node_of(place)
  local groups, members, indices = split_by_type(place), {}, {}
  local function add(node, held)
    members[#members + 1], indices[#members + 1] = node, held
  end
  place.job.nodes = place.job.nodes + 1
  if place.job.nodes > 8 * MAX_FIELDS then
    refuse(place, 1, "is past the %d fields that an array can have in all", 8 * MAX_FIELDS)
  end
  require_wanted(place, groups)
  local tables = groups.table
  local is_whole, cyclic = sharing.are_kept_whole(place, tables)
  if cyclic then
    refuse(place, cyclic, "leads back to a table that holds it, or to another element: store an index instead")
  end
  local constants = leaves.joined(groups["function"], groups.userdata, groups.thread, is_whole and tables or nil)
  if groups.string then
    add(leaves.string(place, groups.string), groups.string)
  end
  if constants then
    leaves.add_constants(place, constants, add)
  end
  for up = 1, place.depth do
    if groups[up] then
      add({ kind = schema.ANCESTOR, size = up }, groups[up])
    end
  end
  leaves.add_scalars(place, groups, add)
  if tables and not is_whole then
    add(table_node(place, tables), tables)
  end
  return #members > 1 and union_node(place, members, indices) or members[1] or empty_node(place)
end

--- The one-dimensional array of a place's values.
---@param place gpu.Place
---@return gpu.Array
function pack.array(place)
  local job = place.job
  local outer_columns = job.columns
  job.columns = 0
  local root = node_of(place)
  if job.columns == 0 then
    root = union_node(place, { root }, {})
  end
  job.columns = outer_columns
  return tree.array(root)
end

return pack
