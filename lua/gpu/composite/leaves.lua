-- The nodes for the values at a place that have no parts: numbers, booleans, nils, strings and constants.
local core = require "gpu.core"
local dictionary = require "gpu.composite.dictionary"
local places = require "gpu.composite.places"
local schema = require "gpu.composite.schema"

local next, refuse, to_cell = next, places.refuse, core.to_cell

local function add_column(place, values, dtype)
  local job = place.job
  job.columns = job.columns + 1
  if job.columns > schema.MAX_COLUMNS then
    refuse(place, next(place.owners or values) or 1,
      "is past the %d columns that an array can have: keep long sequences apart from named fields, "
      .. "or leave out what the device does not need", schema.MAX_COLUMNS)
  end
  local column, culprit = core.column(values, place.count, dtype, job.device)
  if not column then
    refuse(place, culprit, "is %s, which %s cannot hold", core.describe(values[culprit]), dtype)
  end
  return column
end

local function plain_node(place, values, dtype)
  return { kind = schema.PLAIN, add_column(place, values, dtype) }
end

local function any_node(place, values, has_nil)
  local tags, bits, kinds, floats = {}, {}, has_nil and 1 or 0, place.job.floats
  for i = 1, place.count do
    local value = values[i]
    local tag, cell = to_cell(value, floats == "f32")
    if not tag then
      refuse(place, i, "is %s, which %s cannot hold", core.describe(value), floats)
    end
    tags[i], bits[i], kinds = tag, cell, tag > 0 and kinds | 1 << tag or kinds
  end
  local node = { kind = schema.ANY, floats = floats, add_column(place, tags, "u8"), add_column(place, bits, "i64") }
  core.kinds(node[1], kinds)
  return node
end

local function string_node(place, values)
  local strings, codes, code = dictionary.new(), {}, dictionary.code
  for i = 1, place.count do
    local text = values[i]
    codes[i] = text and code(strings, text) or 0
  end
  return { kind = schema.STRING, part = strings, add_column(place, codes, "i32") }
end

local function joined(...)
  local all
  for k = 1, select("#", ...) do
    for i, value in next, select(k, ...) or {} do
      all = all or {}
      all[i] = value
    end
  end
  return all
end

local function holds_all(dtype, integers)
  for _, integer in next, integers do
    if not core.element(integer, dtype) then
      return false
    end
  end
  return true
end

--- Whether the place is a whole list of numbers, each of which a float holds.
local function becomes_floats(place, groups)
  for kind in next, groups do
    if kind ~= "integer" and kind ~= "float" then
      return false
    end
  end
  return place.is_element and holds_all(place.job.floats, groups.integer)
end

--- Calls `add` with each node that the numbers, booleans and nils need, and the indices that it holds.
local function add_scalars(place, groups, add)
  local wanted, floats = place.wanted, place.job.floats
  local nils, booleans, integers, reals = groups["nil"], groups.boolean, groups.integer, groups.float
  local numbers = integers and reals and joined(integers, reals) or integers or reals
  local dtype = schema.is_plain(wanted) and wanted ~= "bool" and wanted or reals and floats or "i64"
  local classes = (nils and 1 or 0) + (booleans and 1 or 0) + (numbers and 1 or 0)
  local is_exact = integers and reals and not becomes_floats(place, groups)
  if numbers and dtype == wanted then
    is_exact, classes = false, 1
  elseif wanted == "any" then
    is_exact = numbers or booleans or nils and not place.is_inherited
  end
  if is_exact or classes > 1 then
    add(any_node(place, joined(booleans, numbers) or {}, nils ~= nil), joined(nils, booleans, numbers))
    return
  end
  if nils then
    add({ kind = schema.NIL }, nils)
  end
  if booleans then
    add(plain_node(place, booleans, "bool"), booleans)
  end
  if numbers then
    add(plain_node(place, numbers, dtype), numbers)
  end
end

local function add_constants(place, values, add)
  local indices, order = {}, {}
  for i = 1, place.count do
    local value = values[i]
    if value ~= nil and place.is_element then
      refuse(place, i, core.is_array(value) and "is an array: use gpu.stack to join arrays"
        or "is %s, which an array cannot hold", core.describe(value))
    elseif value ~= nil then
      if not indices[value] then
        indices[value], order[#order + 1] = {}, value
        if #order > schema.MAX_ALTERNATIVES then
          refuse(place, i, "is one of more than %d different %ss there: share them between elements, as the "
            .. "methods of a class are", schema.MAX_ALTERNATIVES, type(value))
        end
      end
      indices[value][i] = true
    end
  end
  for _, value in ipairs(order) do
    add({ kind = schema.CONSTANT, part = value }, indices[value])
  end
end

return {
  add_column = add_column, plain = plain_node, any = any_node, string = string_node, joined = joined,
  add_scalars = add_scalars, add_constants = add_constants,
}
