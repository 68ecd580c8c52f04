-- The row that makes a million mixed operations, checks their answers, and raises if memory grows. Needs a fresh
-- process.
local gpu = require "gpu"

local OPERATIONS, STAGES, LENGTH = 1000000, 5, 256
local TRIANGLE = LENGTH * (LENGTH + 1) // 2
-- From the second stage, by which the pools are full, to the last: seven bytes an operation.
local MOST_GROWTH = 4 << 20
local FRESH_CODE = "local n = ... return function(x) return x - n end"

local function raises(words, call, ...)
  local ran, message = pcall(call, ...)
  assert(not ran and message:find(words, 1, true), message)
end

-- Each entry is how often it comes in a round, and a function of the operation's number.
local function make_mix()
  local numbers, pinned, stream = gpu.range(LENGTH):eval(), gpu.pinned(LENGTH, "i64"), gpu.stream()
  local latest, counts = numbers, gpu.zeros(LENGTH, "i64")
  local store = gpu.kernel(function(out, value) out[gpu.global_id()] = value end)
  local function shifted(n) return numbers:map(function(x) return x + n end) end
  local function divided(n) return numbers:map(function(x) return n // (x - 7) end) end
  return {
    { 350, function(n) latest = shifted(n):eval() end },
    { 150, function(n) latest = (numbers * n + latest):eval() end },
    { 150, function(n) return shifted(n) end },
    { 100, function(n) return numbers:slice(n % LENGTH + 1):copy() end },
    { 50, function(n) local _ <close> = gpu.full(n % 5000 + 1, n):eval() end },
    { 50, function(n) store({ size = LENGTH }, counts, n) end },
    { 40, function(n) raises("out of range", numbers.slice, numbers, 1, LENGTH + n) end },
    { 30, function(n) divided(n):eval() end },
    { 20, function(n) assert(shifted(n)[3] == n + 3) end },
    { 15, function(n) assert(shifted(n):sum() == TRIANGLE + n * LENGTH) end },
    { 10, function(n) raises("(element 7)", numbers.totable, divided(n)) end },
    { 10, function(n) assert(gpu.array({ n, 2, 3 }):totable()[1] == n) end },
    { 5, function(n) coroutine.wrap(stream.run)(stream, function() coroutine.yield(shifted(n):eval()) end) end },
    { 5, function(n)
      stream:run(function() pinned:assign(shifted(n)) end)
      assert(pinned[1] == n + 1)
    end },
    { 3, function() gpu.stream():wait(stream:record()) end },
    { 3, function(n) assert(gpu.map({ { x = n, tag = "a" } }, function(p) return { y = p.x } end)[1].y == n) end },
    { 2, function(n)
      local written = { 0, 0 }
      gpu.each(2, function(i) written[i] = n end)
      assert(written[2] == n)
    end },
    { 2, function(n) assert(shifted(n):scan(function(a, b) return a + b end)[2] == 2 * n + 3) end },
    { 2, function(n) raises("os.time", gpu.map, numbers, function(x) return os.time() + x + n end) end },
    { 1, function(n) assert(numbers:map(load(FRESH_CODE)(n))[1] == 1 - n) end },
    { 1, function(n) assert(numbers:filter(function(x) return x > n % LENGTH end)[1] == n % LENGTH + 1) end },
    { 1, function() return pcall(gpu.sync) end },
  }
end

local function shuffled_round()
  local round = {}
  for _, entry in ipairs(make_mix()) do
    for _ = 1, entry[1] do table.insert(round, math.random(#round + 1), entry[2]) end
  end
  return round
end

-- It counts what the library cannot: the driver's own memory for programs, streams and events. It counts other
-- processes' too, so it is shown but not judged.
local function bytes_on_cards()
  local smi <close> = assert(io.popen("nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits"))
  local total = 0
  for mebibytes in smi:lines "n" do total = total + (mebibytes << 20) end
  return total
end

local function measure()
  -- Each call raises the first fault of one stream.
  for _ = 1, 2 do pcall(gpu.sync) end
  collectgarbage()
  collectgarbage()
  local stats = gpu.stats()
  local status <close> = assert(io.open("/proc/self/status"))
  return {
    ["host RSS"] = tonumber(status:read("a"):match("VmRSS:%s*(%d+)")) * 1024,
    ["Lua's heap"] = collectgarbage("count") * 1024,
    ["nvidia-smi"] = gpu.device().name:find "NVIDIA" and bytes_on_cards() or nil,
    bytes_live = stats.bytes_live, bytes_reserved = stats.bytes_reserved, bytes_pinned = stats.bytes_pinned,
  }
end

local function soak(bench)
  local record = bench.record
  math.randomseed(1)
  local round, start = shuffled_round(), gpu.clock()
  local stages = {}
  for n = 1, OPERATIONS do
    round[n % #round + 1](n)
    if n % (OPERATIONS // STAGES) == 0 then
      stages[#stages + 1] = measure()
      for name, bytes in pairs(stages[#stages]) do record("soak", name, bytes) end
    end
  end
  record("soak", "ms", (gpu.clock() - start) * 1e3)
  for name, bytes in pairs(stages[STAGES]) do
    local growth = bytes - stages[2][name]
    if growth > MOST_GROWTH and name ~= "nvidia-smi" then error(("%s grew by %.0f bytes"):format(name, growth)) end
  end
  record("soak", "check", "ok")
end

return { soak = soak }
