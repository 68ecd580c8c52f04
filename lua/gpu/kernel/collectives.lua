-- Reductions and scans over the threads of a warp or a group. Only neighbours are combined, so the function
-- need not be commutative, and it is never given a value that no thread holds.
local device = require("gpu.core").intrinsics
local fail = require("gpu.mathematics.checks").fail

local exchange, local_id, local_size = device.exchange, device.local_id, device.local_size
local shuffle, warp_size, lane_id = device["warp.shuffle"], device["warp.size"], device["warp.lane"]
local min, tointeger = math.min, math.tointeger

--- The thread's number in its group, and the group's size.
---@return integer, integer
local function place_in_group()
  local width, height = local_size(1), local_size(2)
  return local_id(1) + width * (local_id(2) - 1 + height * (local_id(3) - 1)), width * height * local_size(3)
end

--- The warp's number in its group, its count of lanes, and the count of warps.
---@return integer, integer, integer
local function place_of_warp()
  local me, size = place_in_group()
  local width = warp_size()
  local before = (me - 1) // width
  return before + 1, size % width == 0 and width or min(width, size - before * width), (size + width - 1) // width
end

--- How often 1 must be doubled to reach a constant.
local function doublings(count)
  return count > 1 and 1 + doublings((count + 1) // 2) or 0
end

--- As a shuffle, across the group.
local function fetch(value, id)
  local me, size = place_in_group()
  return exchange(value, me, id >= 1 and id <= size and id or me, size)
end

--- Combines the values of the first `count` of `most` threads, into the first one's.
local function reduce_with(get, value, combine, me, count, most)
  for step = 0, doublings(most) - 1 do
    local distance = 1 << step
    local later = get(value, me + distance)
    if (me - 1) & (2 * distance - 1) == 0 and me + distance <= count then
      value = combine(value, later)
    end
  end
  return value
end

--- Combines each of those values with all before it.
local function scan_with(get, value, combine, me, count, most)
  for step = 0, doublings(most) - 1 do
    local distance = 1 << step
    local earlier = get(value, me - distance)
    if me > distance and me <= count then
      value = combine(earlier, value)
    end
  end
  return value
end

---@type table<string, function>
local collectives = {}

collectives["warp.reduce"] = function(value, combine)
  local _, lanes = place_of_warp()
  return shuffle(reduce_with(shuffle, value, combine, lane_id(), lanes, warp_size()), 1)
end

collectives["warp.scan"] = function(value, combine)
  local _, lanes = place_of_warp()
  return scan_with(shuffle, value, combine, lane_id(), lanes, warp_size())
end

collectives["group.reduce"] = function(value, combine)
  local me, size = place_in_group()
  if warp_size() == 1 then
    value = reduce_with(fetch, value, combine, me, size, size)
  else
    local lane, warp, lanes, warps = lane_id(), place_of_warp()
    value = reduce_with(shuffle, value, combine, lane, lanes, warp_size())
    value = exchange(value, lane == 1 and warp or 0, min(me, warps), warps)
    value = reduce_with(shuffle, value, combine, me, warps, warps)
  end
  return exchange(value, me, 1, 1)
end

collectives["group.scan"] = function(value, combine)
  local me, size = place_in_group()
  if warp_size() == 1 then
    return scan_with(fetch, value, combine, me, size, size)
  end
  local lane, warp, lanes, warps = lane_id(), place_of_warp()
  value = scan_with(shuffle, value, combine, lane, lanes, warp_size())
  local total = exchange(value, lane == lanes and warp or 0, min(me, warps), warps)
  total = scan_with(shuffle, total, combine, me, warps - 1, warps)
  local before = exchange(total, me, warp > 1 and warp - 1 or 1, warps)
  if warp > 1 then
    return (combine(before, value))
  end
  return value
end

collectives["group.broadcast"] = function(value, id)
  local me, size = place_in_group()
  id = type(id) == "number" and tointeger(id)
  if not id or id < 1 or id > size then
    fail "bad argument #2 to 'broadcast' (no thread of the group has this id)"
  end
  return exchange(value, me, id, size)
end

return collectives
