-- Writing to an array of records, strings or mixed values. Its schema stays as it is, so a value must fit it;
-- only dictionaries grow. A write takes all its memory before it changes a column, so running out leaves no element
-- half written.
local core = require "gpu.core"
local columns = require "gpu.algorithm.columns"
local dictionary = require "gpu.composite.dictionary"
local dtypes = require "gpu.dtypes"
local from_table = require "gpu.composite.from_table"
local numbering = require "gpu.numbering"
local on_device = require "gpu.on_device"
local places = require "gpu.composite.places"
local read = require "gpu.composite.read"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local write = {}

--- What a write will store, gathered before anything is: for each column, its values by index.
---@class gpu.Writing
---@field columns table<gpu.Array, any[]>
---@field kinds table<gpu.Array, integer> for each column of tags
---@field path any[] the element's index, and the keys that lead to the value
---@field open table[] the records that lead to it

local function new_writing()
  return { columns = {}, kinds = {}, path = {}, open = {} }
end

local function put(writing, column, i, value)
  local values = writing.columns[column] or {}
  writing.columns[column], values[i] = values, value
end

local function refuse(writing, format, ...)
  local name = "element " .. writing.path[1]
  for k = 2, #writing.path do
    name = places.inner_name(name, places.key_name(writing.path[k]))
  end
  core.raise(name .. " " .. string.format(format, ...))
end

local plan

local function plan_inner(node, key, value, i, writing)
  local path = writing.path
  path[#path + 1] = key
  plan(node, value, i, writing)
  path[#path] = nil
end

local function plan_record(node, record, i, writing)
  local open, known = writing.open, {}
  open[#open + 1] = record
  plan_inner(node.members[1], false, core.metatable_of(record), i, writing)
  for m = 2, #node.keys do
    local value = rawget(record, node.keys[m])
    if node.keys[m] == schema.SEQUENCE then
      value = {}
      for k = 1, rawlen(record) do
        value[k], known[k] = rawget(record, k), true
      end
    end
    plan_inner(node.members[m], node.keys[m], value, i, writing)
    known[node.keys[m]] = node.keys[m] ~= schema.SEQUENCE
  end
  open[#open] = nil
  for key in next, record do
    if not known[key] then
      refuse(writing, "has the field '%s', which the array's records have not", tostring(key))
    end
  end
end

--- The item at storage index i of a column of any shape.
local function peek(column, i)
  local flat <close> = tree.flat(column)
  return flat[i]
end

local function plan_list(node, list, i, writing)
  local start, length, items = peek(node[1], i), node.size or peek(node[2], i), tree.of(node.part)
  local count = 0
  for _ in next, list do
    count = count + 1
  end
  if count ~= length or rawlen(list) ~= length or core.metatable_of(list) then
    refuse(writing, "must be a bare sequence of %d items: a list in an array keeps its length", length)
  end
  for k = 1, length do
    plan_inner(items, k, rawget(list, k), start + k, writing)
  end
end

function plan(node, value, i, writing)
  if node.kind == schema.UNION then
    for m, member in ipairs(node.members) do
      if tree.suits(member, value, writing.open) then
        put(writing, node[1], i, m - 1)
        return plan(member, value, i, writing)
      end
    end
  end
  local fits = node.kind ~= schema.UNION and tree.suits(node, value, writing.open)
  if node.kind == schema.PLAIN then
    if core.element(value, node[1].dtype) == nil then
      refuse(writing, "would be %s, which %s cannot hold", core.describe(value), node[1].dtype)
    end
    put(writing, node[1], i, value)
  elseif not fits then
    refuse(writing, "would be %s, unlike any that the array was made with", core.describe(value))
  elseif node.kind == schema.ANY then
    local tag, bits = core.to_cell(value, node.floats == "f32")
    if not tag then
      refuse(writing, "would be %s, which f32 cannot hold", core.describe(value))
    end
    put(writing, node[1], i, tag)
    put(writing, node[2], i, bits)
    writing.kinds[node[1]] = (writing.kinds[node[1]] or 0) | 1 << tag
  elseif node.kind == schema.STRING then
    put(writing, node[1], i, dictionary.code(node.part, value))
  elseif node.kind == schema.RECORD then
    plan_record(node, value, i, writing)
  elseif node.kind == schema.LIST then
    plan_list(node, value, i, writing)
  end
end

--- A message calls the first of the elements `named_first`.
local function plan_elements(array, values, first, count, named_first)
  local root, writing = tree.of(array), new_writing()
  for k = 1, count do
    writing.path[1] = named_first + k - 1
    plan(root, values[k], first + k - 1, writing)
  end
  return writing
end

--- Stores the values one by one, through the host's copies of the columns' pages.
local function poke(writing)
  for column in next, writing.columns do
    core.make_writable(column)
  end
  for column, values in next, writing.columns do
    local flat <close> = tree.flat(column)
    for i, value in next, values do
      flat[i] = value
    end
    core.kinds(column, writing.kinds[column])
  end
end

--- Each source is all of its storage, which a whole target then shares.
---@param targets gpu.Array[]
---@param sources gpu.Array[]
local function assign_each(targets, sources)
  -- The sources first: once stored they let go of the targets, which then need no copy.
  for c, target in ipairs(targets) do
    if not core.is_whole(target) then
      core.eval(sources[c])
    end
  end
  for _, target in ipairs(targets) do
    if not core.is_whole(target) then
      core.make_writable(target)
    end
  end
  for c, target in ipairs(targets) do
    core.assign(target, sources[c])
  end
end

--- Replaces each column of the array, which has no lists, with what `make` gives for its planned values.
local function replace_columns(array, writing, make)
  local targets, sources <close> = columns.of(array), columns.owner()
  for c, column in ipairs(targets) do
    local made <close> = make(column, writing.columns[column] or {})
    core.kinds(made, writing.kinds[column])
    sources[c] = core.reshape(made, column.shape)
  end
  assign_each(targets, sources)
end

--- Stores the value at index i of an array of one dimension.
---@param array gpu.Array
---@param i integer
---@param value any
function write.element(array, i, value)
  poke(plan_elements(array, { value }, i, 1, i))
end

local function write_values(target, values)
  local count = core.count(target)
  local skipped = numbering.skipped(target)
  local writing = plan_elements(target, values, 1, count, skipped and skipped * (count // #target) + 1 or 1)
  if tree.has(tree.of(target), schema.LIST) then
    return poke(writing)
  end
  replace_columns(target, writing, function(column, planned)
    return core.column(planned, count, column.dtype, column.device)
  end)
end

local function refuse_shapes(given, shape)
  core.raise(string.format("assign: the source has shape %s, but the target has shape %s", table.concat(given, "x"),
    table.concat(shape, "x")))
end

local function assign_table(target, source)
  local shape, values, count = target.shape, {}, 0
  local function name(i) return i and "element " .. i or "the table" end
  local function gather(row, axis)
    if type(row) ~= "table" then
      core.raise(string.format("assign: the source has %s where the target has a row", core.describe(row)))
    end
    local items, length = from_table.items(row, name, axis == #shape)
    -- Nils at the end of a table do not show.
    if length > shape[axis] or length < shape[axis] and not (axis == #shape and tree.of(target).kind == schema.ANY) then
      refuse_shapes(table.move({ length }, 1, 1, axis, table.move(shape, 1, axis, 1, {})), shape)
    end
    for i = 1, shape[axis] do
      if axis < #shape then
        gather(items[i], axis + 1)
      else
        values[count + 1], count = items[i], count + 1
      end
    end
  end
  gather(source, 1)
  write_values(target, values)
end

local function have_same_columns(a, b)
  return a.kind == schema.PLAIN and a[1].dtype == b[1].dtype
end

local function assign_columns(target_root, source_root)
  local targets, sources, recoded <close> = {}, {}, columns.owner()
  local function pair(target, source)
    for c, column in ipairs(target) do
      targets[#targets + 1] = column
      sources[#targets] = target.kind == schema.STRING and columns.own(recoded, dictionary.recode(target.part, source))
        or source[c]
    end
    for m, member in ipairs(target.members or {}) do
      pair(member, source.members[m])
    end
  end
  pair(target_root, source_root)
  assign_each(targets, sources)
end

--- One of the two is composite.
---@param target gpu.Array
---@param source gpu.Array|table
function write.assign(target, source)
  if type(source) == "table" then
    return assign_table(target, source)
  end
  local root, count = tree.of(target), core.count(target)
  if tree.of(source).is_jagged or root.is_jagged then
    return (core.state(target) and assign_table or core.assign)(target, read.values(source))
  elseif table.concat(source.shape, "x") ~= table.concat(target.shape, "x") then
    refuse_shapes(source.shape, target.shape)
  end
  -- A copy, since the source may be a view of the target.
  local copy <close> = tree.to(source, target.device)
  if tree.match(root, tree.of(copy), have_same_columns) then
    return assign_columns(root, tree.of(copy))
  end
  local from <close> = tree.reshape(copy, count)
  if tree.has(root, schema.LIST) or tree.has(tree.of(from), schema.LIST) then
    return write_values(target, read.values(from))
  end
  local converted <close> = tree.lift(target, function(column)
    return core.empty(count, column.dtype, column)
  end, tree.copy)
  core.each_part(numbering.skipped(from), count, function(i) converted[i] = from[i] end)
  local shaped <close> = tree.reshape(converted, target.shape)
  assign_columns(root, tree.of(shaped))
end

--- A pending array that holds `value`, or zeros for nil.
local function repeated(value, shape, dtype, device)
  local _ <close> = on_device(device)
  if value == nil then
    value = dtype ~= "bool" and 0
  end
  return core.generate(shape, function() return value end, dtypes.options[dtype])
end

---@param target gpu.Array composite
---@param value any
function write.fill(target, value)
  local root, count = tree.of(target), core.count(target)
  if tree.has(root, schema.LIST) then
    return write_values(target, setmetatable({}, { __index = function() return value end }))
  end
  replace_columns(target, plan_elements(target, { value }, 1, 1, 1), function(column, planned)
    return repeated(planned[1], count, column.dtype, column.device)
  end)
end

--- An array of copies of one value.
---@param shape gpu.Shape
---@param value any
---@param dtype? gpu.Dtype|table
---@return gpu.Array
function write.full(shape, value, dtype)
  local device = core.device()
  local one <close> = from_table.one("the value", value, dtype, device)
  if tree.has(tree.of(one), schema.LIST) then
    local sized <close> = core.generate(shape, function() return 0 end)
    local count = core.count(sized)
    local copies = {}
    for i = 1, count do
      copies[i] = read.element(one, 1)
    end
    local flat <close> = from_table.elements(copies, count, dtype, device)
    return tree.reshape(flat, sized.shape)
  end
  return tree.lift(one, function(column) return repeated(column[1], shape, column.dtype, device) end, tree.copy)
end

return write
