-- The row that measures what a fused chain and loops that drop their arrays take. Needs a fresh process.
local gpu = require "gpu"

local function resident_bytes()
  local status <close> = assert(io.open("/proc/self/status"))
  return tonumber(status:read("a"):match("VmRSS:%s*(%d+)")) * 1024
end

local function ramp(n, slope) return gpu.generate(n, function(i) return i * slope end, { dtype = "f32" }):eval() end

-- With the collector stopped, anything stored on the way is still live, or at least reserved, at the end.
local function fused_chain(n, record)
  collectgarbage("stop")
  local x, y = ramp(n, 1e-7), ramp(n, 2e-7)
  local result = (((x * x + y * y):map(math.sqrt) - x) * 0.5 + y):eval()
  gpu.sync()
  record("fused chain", "inputs and output", 3 * 4 * n)
  record("fused chain", "bytes_live", gpu.stats().bytes_live)
  record("fused chain", "bytes_reserved", gpu.stats().bytes_reserved)
  for _, array in ipairs { x, y, result } do array:free() end
  collectgarbage("restart")
end

-- Records the peak of each measure in the first half of the loop, and in the second.
local function dropping_loop(name, n, iterations, record)
  local x <close> = ramp(n, 1e-7)
  for _ = 1, 2 do
    local peaks = { bytes_live = 0, bytes_reserved = 0, ["host RSS"] = 0 }
    for i = 1, iterations // 2 do
      (x * i + 1):eval()
      local now = gpu.stats()
      now["host RSS"] = i % (iterations // 20) == 0 and resident_bytes() or 0
      for measure, peak in pairs(peaks) do peaks[measure] = math.max(peak, now[measure]) end
    end
    gpu.sync()
    for measure, peak in pairs(peaks) do record(name, measure, peak) end
  end
  collectgarbage()
end

local function memory(bench)
  local scale, record = bench.scale, bench.record
  fused_chain((1 << 26) // scale, record)
  dropping_loop("loop of small arrays", 1024, 100000, record)
  dropping_loop("loop of large arrays", (1 << 26) // scale, 2000, record)
end

return { memory = memory }
