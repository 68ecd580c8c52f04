-- A table as an array: which of its levels are axes, and which are the elements' own.
local core = require "gpu.core"
local pack = require "gpu.composite.pack"
local places = require "gpu.composite.places"
local repeats = require "gpu.composite.repeats"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local from_table = {}

local MAX_SPARSENESS = 1024 -- of a list with holes: how many of them there may be for each value

--- An array of the first `count` values, each of which is an element.
---@param values any[]
---@param count integer
---@param dtype? gpu.Dtype|table
---@param device gpu.Device
---@param details? { floats?: gpu.Dtype, source?: table, is_input?: boolean, is_lenient?: boolean,
--- name?: fun(i: integer): string }
---@return gpu.Array
function from_table.elements(values, count, dtype, device, details)
  details = details or {}
  return pack.array {
    job = { device = device, floats = details.floats or "f64", source = details.source,
      is_input = details.is_input, is_lenient = details.is_lenient, columns = 0, nodes = 0 },
    values = values, count = count, depth = 0, wanted = dtype, is_element = true,
    name = details.name or function(i) return "element " .. i end,
  }
end

--- An array of one element.
---@param name string the value's, for a message
---@param value any
---@param dtype? gpu.Dtype|table
---@param device gpu.Device
---@param floats? gpu.Dtype
---@return gpu.Array
function from_table.one(name, value, dtype, device, floats)
  return from_table.elements({ value }, 1, dtype, device, { floats = floats, name = function() return name end })
end

--- The items of a list, which may only stand for one, as a sequence of their own; and their count.
---@param list table
---@param name fun(key?: integer): string of the list, or of one of its items
---@param allows_holes? boolean
---@return any[], integer
function from_table.items(list, name, allows_holes)
  local metatable = core.metatable_of(list)
  local length, count, items = #list, 0, {}
  if math.type(length) ~= "integer" or length < 0 or length > 1 << 31 then
    core.raise(string.format("%s has the length %s", name(), core.describe(length)))
  end
  for key, value in next, metatable and rawget(metatable, "__len") and {} or list do
    if math.type(key) == "integer" and key >= 1 then
      length, count = math.max(length, key), count + 1
    elseif type(key) == "number" then
      core.raise(string.format("%s holds %s at index %s, but an array's indices are 1, 2, 3 ...", name(),
        core.describe(value), core.describe(key)))
    elseif #list == 0 and not allows_holes then
      core.raise(string.format("%s has only named fields, such as '%s', where a list of elements is expected", name(),
        type(key) == "string" and key or type(key)))
    end
  end
  if allows_holes and math.type(rawget(list, "n")) == "integer" then
    length = math.max(length, rawget(list, "n"))
  end
  allows_holes = allows_holes and length <= MAX_SPARSENESS * (count + 1)
  for i = 1, length do
    items[i] = list[i]
    if items[i] == nil and not allows_holes then
      core.raise(name(i) .. " is nil: an array cannot have a hole")
    end
  end
  return items, length
end

local function are_rows(values, count, allows_holes)
  for i = 1, count do
    if type(values[i]) ~= "table" or core.is_record(values[i], allows_holes) then
      return false
    end
  end
  return count > 0
end

--- Names value i of a level, from the lengths of the rows above it.
local function namer(levels)
  local depth = #levels
  return function(i)
    local suffix = ""
    for level = depth, 1, -1 do
      local row = 1
      while i > (levels[level][row] or i) do
        i, row = i - levels[level][row], row + 1
      end
      suffix, i = places.key_name(i) .. suffix, row
    end
    return depth == 0 and "element " .. i or "element " .. places.key_name(i) .. suffix
  end
end

--- All the items of the rows, their count, and each row's length.
local function open_rows(rows, count, name, allows_holes)
  local items, total, lengths, row = {}, 0, {}, 0
  local function row_name(key)
    return key and places.inner_name(name(row), places.key_name(key)) or name(row)
  end
  for i = 1, count do
    row = i
    local own, length = from_table.items(rows[i], row_name, allows_holes)
    table.move(own, 1, length, total + 1, items)
    lengths[i], total = length, total + length
  end
  return items, total, lengths
end

local function are_equal(lengths)
  for _, length in ipairs(lengths) do
    if length ~= lengths[1] then
      return false
    end
  end
  return true
end

local function with_shape(flat, shape)
  local _ <close> = flat
  return tree.pass_tables(flat, tree.reshape(flat, shape))
end

--- Cuts `items` into rows of these lengths.
local function as_jagged(items, lengths, device)
  local starts, total = {}, 0
  for i, length in ipairs(lengths) do
    starts[i], total = total, total + length
  end
  return tree.array { kind = schema.LIST, is_jagged = true, part = items,
    core.column(starts, #starts, "i64", device), (core.column(lengths, #lengths, "i64", device)) }
end

---@param source table
---@param dtype? gpu.Dtype|table
---@param device gpu.Device
---@param is_single? boolean floats are f32
---@param is_input? boolean of one call
---@return gpu.Array
function from_table.array(source, dtype, device, is_single, is_input)
  local values, count = from_table.items(source, function(i) return i and "element " .. i or "the table" end,
    dtype == "any")
  local shape, levels, is_jagged, is_bounded = { count }, {}, false, false
  local keeps_rows = dtype == "record" or type(dtype) == "table" and rawget(dtype, 1) ~= nil
  while not keeps_rows and are_rows(values, count, dtype == "any") do
    if #shape == schema.MAX_RANK then
      repeats.refuse_depth()
    end
    is_bounded = is_bounded or repeats.check_rows(values, count, #shape, namer(levels)(1))
    local lengths
    values, count, lengths = open_rows(values, count, namer(levels), dtype == "any")
    levels[#levels + 1], shape[#shape + 1], is_jagged = lengths, lengths[1], is_jagged or not are_equal(lengths)
  end
  for i = 1, count do
    if rawequal(values[i], source) then
      core.raise(namer(levels)(i) .. " is the table itself: an array cannot contain itself")
    end
  end
  local array = from_table.elements(values, count, dtype, device,
    { floats = is_single and "f32" or "f64", source = source, is_input = is_input, name = namer(levels) })
  if not is_jagged then
    return #shape > 1 and with_shape(array, shape) or array
  end
  for level = #levels, 1, -1 do
    array = as_jagged(array, levels[level], device)
  end
  return array
end

return from_table
