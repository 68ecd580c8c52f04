-- Device functions for an element that lies in one column or in several. Its value is the column's own, or a
-- sequence with an item for each. Lists of columns have a constant length, so no table or loop is left of these.
local core = require "gpu.core"
local device = require "gpu.kernel"

local static, wide, unpack = device.static, device.wide, table.unpack
local copy_element, copy_value = core.intrinsics.copy_element, core.intrinsics.copy_value

local tuple = {}

--- The value with these items.
function tuple.of(first, second, ...)
  if second == nil then
    return first
  end
  return { first, second, ... }
end

--- The value with the items of a sequence.
function tuple.from(items)
  return tuple.of(unpack(items))
end

--- A table that two variables may share would need memory, so a value that is kept twice is copied.
function tuple.copy(value)
  if type(value) == "table" then
    return (copy_value(value))
  end
  return value
end

function tuple.item(value, c)
  if type(value) == "table" then
    return value[c]
  end
  return value
end

local function add_items(list, value)
  for c = 1, type(value) == "table" and #value or 1 do
    list[#list + 1] = tuple.item(value, static(c))
  end
  return list
end

--- A bound function of one value, called for an element.
function tuple.apply(bound, value, element)
  if type(value) ~= "table" then
    return (bound(value, element))
  end
  return { bound(unpack(add_items(add_items({}, value), element))) }
end

--- The same for a function of two.
function tuple.combine(bound, a, b, element)
  if type(a) ~= "table" then
    return (bound(a, b, element))
  end
  return { bound(unpack(add_items(add_items(add_items({}, a), b), element))) }
end

--- Columns of `count` elements, for the group.
---@param dtypes gpu.Dtype[]
function tuple.shared(dtypes, count)
  local columns = {}
  for c = 1, static(#dtypes) do
    columns[c] = device.shared(dtypes[static(c)], count)
  end
  return columns
end

function tuple.load(columns, i)
  local items = {}
  for c = 1, static(#columns) do
    items[c] = copy_element(columns[static(c)], i)
  end
  return tuple.from(items)
end

function tuple.store(columns, i, value)
  for c = 1, static(#columns) do
    columns[static(c)][i] = tuple.item(value, c)
  end
end

--- The values of pack number `pack`, of `lanes` elements.
function tuple.load_pack(columns, pack, lanes)
  local loaded, values = {}, {}
  for c = 1, static(#columns) do
    loaded[c] = { wide.load(columns[static(c)], pack, lanes) }
  end
  for lane = 1, lanes do
    local items = {}
    for c = 1, #loaded do
      items[c] = loaded[static(c)][static(lane)]
    end
    values[lane] = tuple.from(items)
  end
  return values
end

function tuple.store_pack(columns, pack, values)
  for c = 1, static(#columns) do
    local items = {}
    for lane = 1, #values do
      items[lane] = tuple.item(values[static(lane)], c)
    end
    wide.store(columns[static(c)], pack, unpack(items))
  end
end

return tuple
