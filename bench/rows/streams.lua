-- The rows for streams, pinned memory and events.
local gpu = require "gpu"
local expect = require("verify.compare").expect

local ELEMENTS, CHUNKS, CLOCK_SAMPLES = 1 << 26, 16, 7
-- A profile leaves out the gaps between kernels.
local LEAST_RATIO = { events = 0.97, ["profiled kernels"] = 0.9 }

local function pinned_ramp(count)
  local ramp <close> = gpu.generate(count, function(i) return i % 1021 end, { dtype = "f32" })
  return gpu.pinned(count, "f32"):assign(ramp)
end

-- On a GPU this takes about as long as its elements take to arrive.
local function decay(scale)
  local steps = scale == 1 and 1024 or 16
  return function(x)
    for _ = 1, steps do x = x * 0.999 + 0.25 end
    return x
  end
end

local function pinned_upload(bench)
  local count = ELEMENTS // bench.scale
  local host <close> = pinned_ramp(count)
  local device <close> = gpu.zeros(count, "f32"):eval()
  bench.sample("pinned upload", function() device:assign(host) end)
  expect("the last element", count % 1021, device[count], 0)
  bench.record("pinned upload", "check", "ok")
end

-- Each chunk goes up, through a kernel and down again, and the streams take the chunks in turn.
local function pipeline(bench)
  local count, f = ELEMENTS // bench.scale, decay(bench.scale)
  local size = count // CHUNKS
  local input <close> = pinned_ramp(count)
  local output <close> = gpu.pinned(count, "f32")
  local function process(chunk, staged)
    local first, last = (chunk - 1) * size + 1, chunk * size
    local source <close>, target = input:slice(first, last), output:slice(first, last)
    local result <close> = staged:assign(source):map(f)
    target:assign(result):free()
  end
  for stream_count, row in ipairs { "pipeline on one stream", "pipeline on two streams" } do
    local streams, staged = {}, {}
    for s = 1, stream_count do streams[s], staged[s] = gpu.stream(), gpu.zeros(size, "f32"):eval() end
    output:fill(0)
    bench.sample(row, function()
      for chunk = 1, CHUNKS do
        local s = chunk % stream_count + 1
        streams[s]:run(process, chunk, staged[s])
      end
    end)
    for i = count, 1, -(size // 3) do expect("element " .. i, f(i % 1021), output[i], 0.1) end
    bench.record(row, "check", "ok")
  end
end

-- The same kernels by three clocks. The host's also counts its own waking, so it may be a little longer.
local function events(bench)
  local stream, f = gpu.stream(), decay(bench.scale)
  local x <close> = gpu.zeros(ELEMENTS // bench.scale, "f32"):eval()
  local function work()
    for _ = 1, 8 do x:map(f):eval():free() end
  end
  stream:run(work)
  stream:record():wait()
  local ratios = { events = {}, ["profiled kernels"] = {} }
  for sample = 1, CLOCK_SAMPLES do
    local began, start = gpu.clock(), stream:record()
    stream:run(work)
    local seconds = { events = stream:record():since(start) }
    local wall = gpu.clock() - began
    local report = gpu.profile(work)
    seconds["profiled kernels"] = report.stats.seconds.kernel
    ratios.events[sample] = seconds.events / wall
    ratios["profiled kernels"][sample] = report.stats.seconds.kernel / report.seconds
    bench.record("wall clock", "ms", wall * 1e3)
    for row, value in pairs(seconds) do bench.record(row, "ms", value * 1e3) end
  end
  for row, list in pairs(ratios) do
    table.sort(list)
    local ratio = list[(CLOCK_SAMPLES + 1) // 2]
    assert(ratio >= LEAST_RATIO[row] and ratio <= 1.01, ("%s are %.3f of the wall clock"):format(row, ratio))
    bench.record(row, "check", "ok")
  end
end

return { ["pinned upload"] = pinned_upload, pipeline = pipeline, events = events }
