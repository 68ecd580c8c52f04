-- Linear interpolation between the elements of an array, along each of its axes.
local checks = require "gpu.mathematics.checks"
local vector = require "gpu.mathematics.vector"

local is_vector, max, min, select, type = vector.is_vector, math.max, math.min, select, type
local floor, number_type, tointeger = math.floor, math.type, math.tointeger

-- Past every array, and short of overflow.
local FAR = 0x1p62

local function rank_of(a)
  if type(a) == "userdata" or type(a) == "table" and a.shape then
    return #a.shape
  elseif type(a) == "table" and not is_vector(a) then
    -- With nil ruled out, the rank is known at compile time.
    local first = a[1]
    if first == nil then
      checks.bad_argument("sample", 1, "it is empty")
    end
    return 1 + rank_of(first)
  end
  return 0
end

-- The index that stands for `i`, or nil where the edge's own value does.
local function locate(i, count, edge)
  if edge == "clamp" then
    return min(max(i, 1), count)
  elseif edge == "wrap" then
    return (i - 1) % count + 1
  elseif edge == "mirror" then
    local period = max(2 * count - 2, 1)
    local phase = (i - 1) % period
    return min(phase, period - phase) + 1
  end
  return i >= 1 and i <= count and i or nil
end

-- The edge's value, in the form of the elements of `a`. The positions only count its axes.
local function outside(a, edge, ...)
  if select("#", ...) > 0 then
    return outside(a[1], edge, select(2, ...))
  end
  return is_vector(a) and vector.spread(a, edge) or edge
end

local interpolate

local function read(a, i, edge, ...)
  local index = locate(i, #a, edge)
  if index then
    return interpolate(a[index], edge, ...)
  end
  return outside(a[1], edge, ...)
end

local function along(a, edge, position, ...)
  if number_type(position) == "integer" then
    return read(a, position, edge, ...)
  end
  position = min(max(position, -FAR), FAR)
  local i = tointeger(floor(position)) or checks.fail("attempt to sample at a position that is NaN")
  local fraction = position - position // 1
  -- Taking off a zero gives integers and the edge the precision of the position.
  local zero = fraction * 0
  local low = read(a, i, edge, ...) - zero
  if fraction == 0 then
    return low
  end
  return low + (read(a, i + 1, edge, ...) - zero - low) * fraction
end

function interpolate(a, edge, ...)
  if select("#", ...) == 0 then
    return a
  elseif #a == 0 then
    checks.bad_argument("sample", 1, "it is empty")
  end
  return along(a, edge, ...)
end

-- The arguments from number `index` to `last`, each a number.
local function positions(index, last, position, ...)
  if index == last then
    return checks.number("sample", index, position)
  end
  return checks.number("sample", index, position), positions(index + 1, last, ...)
end

--- The value at a position that may lie between elements.
---@param a gpu.Array|table
---@param ... number|"clamp"|"wrap"|"mirror" a position for each axis, then the edge, which is 0 by default
---@return number|gpu.Vector
return function(a, ...)
  local rank = rank_of(a)
  if rank == 0 then
    checks.bad_argument("sample", 1, "array expected, got " .. type(a))
  end
  local edge, extra = select(rank + 1, ...)
  if extra ~= nil then
    checks.bad_argument("sample", rank + 3, "the array has " .. rank .. " axes, and only the edge may follow")
  elseif edge == nil then
    edge = 0
  elseif type(edge) ~= "number" and edge ~= "clamp" and edge ~= "wrap" and edge ~= "mirror" then
    checks.bad_argument("sample", rank + 2, 'a number, "clamp", "wrap" or "mirror" expected')
  end
  return interpolate(a, edge, positions(2, rank + 1, ...))
end
