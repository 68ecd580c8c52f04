-- What the hosts beside this file give their states to do. They have put the module in the global `gpu`.
local gpu = _G.gpu
local work = {}

local LENGTH = 300
local TRIANGLE = LENGTH * (LENGTH + 1) // 2

-- Long enough, on CUDA, for the relay thread to take over.
local function burst(array, step)
  for _ = 1, 40 do array = (array + step):eval() end
  return array
end

-- Checks answers that depend on `seed`, so that no state can pass with another's.
function work.check(seed)
  local numbers = gpu.range(LENGTH):eval()
  assert(burst(numbers, seed):sum() == TRIANGLE + 40 * LENGTH * seed)
  local ran, message = pcall(function() return numbers:map(function(x) return seed // (x - 7) end)[1] end)
  assert(not ran and message:find("(element 7)", 1, true), message)
  local pinned <close> = gpu.pinned(LENGTH, "i64")
  gpu.stream():run(function() pinned:assign(numbers + seed) end)
  assert(pinned[LENGTH] == LENGTH + seed)
end

-- Returns a function for another thread to call: it finishes what this one has left in flight, and goes on.
function work.in_stages()
  return coroutine.wrap(function()
    local stream, array = gpu.stream(), gpu.range(LENGTH):eval()
    for stage = 1, math.huge do
      local pending = array + 1
      array = stream:run(function()
        local started = burst(pending, 1)
        coroutine.yield()
        return started + 1
      end)
      assert(array:sum() == TRIANGLE + 42 * LENGTH * stage)
      work.check(stage)
    end
  end)
end

-- Leaves every kind of thing alive, and the device at work.
function work.leave_pending()
  local large, stream = gpu.range(1 << 17):eval(), gpu.stream()
  local pinned = gpu.pinned(#large, "i64")
  stream:run(function() pinned:assign(large + 1) end)
  local task = coroutine.wrap(function() stream:run(function() coroutine.yield((large + 2):eval()) end) end)
  task()
  local quotients = select(2, pcall(function() return large:map(function(x) return 1 // (x - 7) end):eval() end))
  work.left = { pinned, task, quotients, stream:after(function() end):record(), large + 3, burst(large, 1) }
end

-- In a forked child: all that needs a driver raises, and letting go of things is harmless.
function work.expect_refusals()
  local calls = { function() return gpu.range(LENGTH):sum() end, function() return gpu.pinned(4) end, gpu.stream }
  if work.left then
    local pinned, _, _, event, pending, started = table.unpack(work.left)
    table.move({
      gpu.sync, function() return pinned[1] end, function() event:wait() end,
      function() return pending[1] end, function() return started:totable() end,
    }, 1, 5, #calls + 1, calls)
  end
  for index, call in ipairs(calls) do
    local ran, message = pcall(call)
    assert(not ran and message:find("forked", 1, true), index .. ": " .. tostring(message))
  end
  work.left = nil
  collectgarbage()
end

return work
