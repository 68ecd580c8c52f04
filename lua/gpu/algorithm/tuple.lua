-- Device functions for an element that lies in one column or in several. Its value is the column's own, or a
-- sequence with an item for each. Lists of columns have a constant length, so no table or loop is left of these.
local core = require "gpu.core"
local device = require "gpu.kernel"
local unrolled = require "gpu.algorithm.unrolled"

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

--- The items of a value from number `c`, and then the other arguments.
local function spread(value, c, ...)
  if c > #value then
    return ...
  end
  return value[c], spread(value, c + 1, ...)
end

--- A bound function of one value, called for an element.
function tuple.apply(bound, value, element)
  if type(value) ~= "table" then
    return (bound(value, element))
  end
  return { bound(spread(value, 1, element)) }
end

--- The same for a function of two.
function tuple.combine(bound, a, b, element)
  if type(a) ~= "table" then
    return (bound(a, b, element))
  end
  return { bound(spread(a, 1, spread(b, 1, element))) }
end

--- Columns of `count` elements, for the group.
---@param dtypes gpu.Dtype[]
function tuple.shared(dtypes, count)
  local columns = {}
  unrolled(1, static(#dtypes), function(c) columns[c] = device.shared(dtypes[c], count) end)
  return columns
end

function tuple.load(columns, i)
  if static(#columns) == 1 then
    return (copy_element(columns[1], i))
  end
  local items = {}
  unrolled(1, static(#columns), function(c) items[c] = copy_element(columns[c], i) end)
  return items
end

function tuple.store(columns, i, value)
  if type(value) ~= "table" then
    columns[1][i] = value
  else
    unrolled(1, #value, function(c) columns[c][i] = value[c] end)
  end
end

--- The values of pack number `pack`, of `lanes` elements.
function tuple.load_pack(columns, pack, lanes)
  if static(#columns) == 1 then
    return { wide.load(columns[1], pack, lanes) }
  end
  local values = {}
  unrolled(1, static(#columns), function(c)
    local items = { wide.load(columns[c], pack, lanes) }
    unrolled(1, lanes, function(lane)
      values[lane] = values[lane] or {}
      values[lane][c] = items[lane]
    end)
  end)
  return values
end

function tuple.store_pack(columns, pack, values)
  if type(values[1]) ~= "table" then
    wide.store(columns[1], pack, unpack(values))
    return
  end
  unrolled(1, static(#columns), function(c)
    local items = {}
    unrolled(1, #values, function(lane) items[lane] = values[lane][c] end)
    wide.store(columns[c], pack, unpack(items))
  end)
end

return tuple
