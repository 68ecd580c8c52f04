-- Device functions over the warps of a group of one dimension. On most devices a warp is one thread.
local core = require "gpu.core"
local device = require "gpu.kernel"

local warp, clz = device.warp, core.mathematics.clz

local warps = {}

--- How many warps of its group come before the thread's.
---@return integer
function warps.before()
  return (device.local_id() - 1) // warp.size()
end

--- Combines the value of each of the first `count` lanes with all before it. The other lanes combine nothing.
function warps.scan(value, combine, count)
  local lane = warp.lane()
  for step = 0, device.static(63 - clz(warp.size())) - 1 do
    local distance = 1 << step
    local earlier = warp.shuffle(value, lane - distance)
    if lane > distance and lane <= count then
      value = combine(earlier, value)
    end
  end
  return value
end

return warps
