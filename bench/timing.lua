-- How our side is timed: by the wall clock, warm, until the device is idle.
local gpu = require "gpu"

local FEWEST_CALLS, MOST_CALLS, SECONDS_PER_CALLER = 5, 101, 0.4

local timing = {}

function timing.seconds(call)
  local start = gpu.clock()
  call()
  gpu.sync()
  return gpu.clock() - start
end

-- For each of `calls`, its times in ms as a record's value. They take turns, forwards and then backwards, so that
-- a drift favours none. With several, garbage is collected between calls: a collection on every nth would fall on one.
function timing.samples(calls, seconds_each)
  local lists, rounds, left = {}, 0, (seconds_each or SECONDS_PER_CALLER) * #calls
  for i, call in ipairs(calls) do
    lists[i] = {}
    timing.seconds(call)
  end
  while rounds < FEWEST_CALLS or (rounds < MOST_CALLS and left > 0) do
    rounds = rounds + 1
    for turn = 1, #calls do
      local i = rounds % 2 == 1 and turn or #calls + 1 - turn
      if #calls > 1 then collectgarbage() end
      local seconds = timing.seconds(calls[i])
      lists[i][rounds], left = ("%.6f"):format(seconds * 1e3), left - seconds
    end
  end
  for i, list in ipairs(lists) do lists[i] = table.concat(list, " ") end
  return table.unpack(lists)
end

return timing
