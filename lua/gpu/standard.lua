-- What runs on the device in place of these functions of Lua's standard library. They keep to the order
-- in which ltablib.c reads and writes, which metamethods can see.
local random_bits = require("gpu.core").intrinsics.random_bits

local ult, tointeger = math.ult, math.tointeger

---@type table<string, any>
local standard = {}

local function step(t, i)
  local value = t[i + 1]
  if value ~= nil then
    return i + 1, value
  end
  return nil
end

standard.ipairs_step = step

function standard.ipairs(t)
  assert(t ~= nil, "bad argument #1 to 'for iterator' (table expected, got nil)")
  return step, t, 0
end

function standard.pairs(t)
  local metatable = type(t) == "table" and getmetatable(t)
  local custom = metatable and rawget(metatable, "__pairs")
  if custom then
    local iterator, state, first = custom(t)
    return iterator, state, first
  end
  assert(type(t) == "table", "bad argument #1 to 'for iterator' (table expected)")
  return next, t, nil
end

standard["table.pack"] = function(...)
  return { n = select("#", ...), ... }
end

--- What math.max or math.min needs of table.unpack(t, first, last), which may be of any length.
---@param t table
---@param first integer
---@param last integer
---@param choose function
---@param ... number its earlier arguments
---@return number? ...
function standard.extreme_item(t, first, last, choose, ...)
  if first > last then
    return
  end
  local best = select("#", ...) > 0 and choose(...) or t[first]
  for i = first, last do
    best = choose(best, t[i])
  end
  return best
end

standard.lt_serves_for_le = pcall(function()
  local ordered = setmetatable({}, { __lt = rawequal })
  return ordered <= ordered
end)

local function integer(value)
  return assert(tointeger(value), "bad argument (number has no integer representation)")
end

standard["table.insert"] = function(t, ...)
  local count, after = select("#", ...), #t + 1
  if count == 1 then
    t[after] = ...
    return
  end
  assert(count == 2, "wrong number of arguments to 'insert'")
  local position, value = ...
  position = integer(position)
  assert(ult(position - 1, after), "bad argument #2 to 'insert' (position out of bounds)")
  for i = after, position + 1, -1 do
    t[i] = t[i - 1]
  end
  t[position] = value
end

standard["table.remove"] = function(t, given)
  local size = #t
  local position = given == nil and size or integer(given)
  if given ~= nil and position ~= size then
    assert(not ult(size, position - 1), "bad argument #2 to 'remove' (position out of bounds)")
  end
  local value = t[position]
  if given ~= nil then
    for i = position, size - 1 do
      t[i] = t[i + 1]
    end
    position = math.max(position, size)
  end
  t[position] = nil
  return value
end

standard["table.move"] = function(from, first, last, start, to)
  first, last, start = integer(first), integer(last), integer(start)
  if to == nil then
    to = from
  end
  if start > last or start <= first or from ~= to then
    for i = 0, last - first do
      to[start + i] = from[first + i]
    end
  else
    for i = last - first, 0, -1 do
      to[start + i] = from[first + i]
    end
  end
  return to
end

local function ascending(a, b)
  return a < b
end

local function order_pair(t, less, i, j)
  local swaps = less(t[j], t[i])
  if swaps then
    t[i], t[j] = t[j], t[i]
  end
  return swaps
end

--- Splits low..high, whose ends and middle are in order, round its middle element, and returns its place.
local function partition(t, less, low, middle, high)
  local pivot, i, j = t[middle], low, high - 1
  t[middle], t[j] = t[j], pivot
  while true do
    i = i + 1
    while less(t[i], pivot) do
      assert(i ~= high - 1, "invalid order function for sorting")
      i = i + 1
    end
    j = j - 1
    while less(pivot, t[j]) do
      assert(j >= i, "invalid order function for sorting")
      j = j - 1
    end
    if j < i then
      t[high - 1], t[i] = t[i], t[high - 1]
      return i
    end
    t[i], t[j] = t[j], t[i]
  end
end

-- The same quicksort as Lua's, so that equal elements end in the same order.
standard["table.sort"] = function(t, given)
  local less, waiting, top, low, high = given or ascending, {}, 0, 1, #t
  while true do
    local middle = (low + high) // 2
    if high > low then
      order_pair(t, less, low, high)
    end
    if high > low + 1 and not order_pair(t, less, low, middle) then
      order_pair(t, less, middle, high)
    end
    if high > low + 2 then
      local split = partition(t, less, low, middle, high)
      top = top + 2
      if split - low < high - split then
        waiting[top - 1], waiting[top], high = split + 1, high, split - 1
      else
        waiting[top - 1], waiting[top], low = low, split - 1, split + 1
      end
    elseif top == 0 then
      return
    else
      low, high, top = waiting[top - 1] + 0, waiting[top] + 0, top - 2
    end
  end
end

local function mix(bits)
  bits = (bits ~ bits >> 30) * 0xBF58476D1CE4E5B9
  bits = (bits ~ bits >> 27) * 0x94D049BB133111EB
  return bits ~ bits >> 31
end

--- SplitMix64, from a start that hashes the seed and the element.
local function draw()
  local seed, element, count = random_bits()
  return mix(mix(mix(seed) + element) + count * 0x9E3779B97F4A7C15)
end

standard["math.random"] = function(...)
  local count, low, high = select("#", ...), ...
  assert(count <= 2, "wrong number of arguments")
  if count == 0 then
    return (draw() >> 11) * 0x1p-53
  end
  if count == 1 then
    low, high = 1, integer(low)
    if high == 0 then
      return draw()
    end
  else
    low, high = integer(low), integer(high)
  end
  assert(low <= high, "bad argument to 'random' (interval is empty)")
  local span = high - low
  local mask = span | span >> 1
  mask = mask | mask >> 2
  mask = mask | mask >> 4
  mask = mask | mask >> 8
  mask = mask | mask >> 16
  mask = mask | mask >> 32
  local offset
  repeat
    offset = draw() & mask
  until not ult(span, offset)
  return low + offset
end

for _, part in ipairs { "strings", "captured", "lists", "chains" } do
  for name, stand_in in pairs(require("gpu.standard." .. part)) do
    standard[name] = stand_in
  end
end
for name, collective in pairs(require "gpu.kernel.collectives") do
  standard["gpu." .. name] = collective
end

return standard
