-- Rows about the algorithms' scratch memory, and how their time grows with the size.
local gpu = require "gpu"
local algorithms = require "algorithms"

local rows = {}

local HAS_SCRATCH_TARGET = { scan = true, filter = true, sort = true, histogram = true }

local function live_bytes()
  collectgarbage()
  return gpu.stats().bytes_live
end

local function fits(call, limit)
  gpu.configure { memory_limit = limit }
  local ran = pcall(call)
  gpu.configure { memory_limit = 0 }
  return ran
end

-- The least memory_limit under which a call succeeds, less its input and output, is its scratch.
local function scratch(workload, bench)
  local before = live_bytes()
  local call = workload.setup(gpu, bench.scale)
  local data = live_bytes() - before
  local result = call()
  local held = live_bytes()
  result:free()
  local low, high = 0, 4 * data
  while high - low > data // 2000 do
    local middle = (low + high) // 2
    if fits(call, held + middle) then high = middle else low = middle end
  end
  bench.record(workload.name, "scratch", high / data)
end

function rows.scratch(bench)
  for _, workload in ipairs(algorithms) do
    if HAS_SCRATCH_TARGET[workload.name] then scratch(workload, bench) end
  end
end

-- From half the workload's size, which no cache holds. An fft grows 16 times, to stay a power of two.
function rows.growth(bench)
  for _, workload in ipairs(algorithms) do
    for size, factor in pairs { smaller = 1, larger = workload.name == "fft" and 16 or 10 } do
      bench.sample(size .. " " .. workload.name, (workload.setup(gpu, 2 * bench.scale / factor)))
      collectgarbage()
    end
  end
end

return rows
