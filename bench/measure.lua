-- Times and checks workloads on the device that LUAGPU_DEVICE names, and prints records for report.lua.
--   lua5.4 bench/measure.lua [--once] ROW...
-- A row is a workload's name, "matmul in Lua", "fft in Lua", "memory", "soak", "500 lines", or one of streams.lua,
-- kernels.lua or costs.lua.
-- --once makes one unchecked call of each workload, for a profiler.
local folder = arg[0]:match("^(.*/)") or "./"
package.path = folder .. "?.lua;" .. folder .. "../examples/?.lua;" .. package.path
package.cpath = package.cpath .. ";" .. folder .. "../build/?.so"

local gpu = require "gpu"
local algorithms = require "algorithms"
local costs = require "costs"
local kernels = require "kernels"
local memory = require "memory"
local soak = require "soak"
local streams = require "streams"
local translation = require "translation"
local verify = require "verify"
local verify_algorithms = require "verify_algorithms"
local workloads = require "workloads"

local FEWEST_CALLS, MOST_CALLS, SECONDS_PER_ROW = 5, 101, 0.4

local device = gpu.device()
local who, scale = device.backend, 1
if device.kind == "cpu" then who, scale = "cpu", 16 end
local once = arg[1] == "--once" and table.remove(arg, 1)

local function record(row, field, value) print(who, row, field, value) end

local function time(call)
  local start = gpu.clock()
  call()
  gpu.sync()
  return gpu.clock() - start
end

local function sample(row, call)
  time(call)
  local samples, total = {}, 0
  while #samples < FEWEST_CALLS or (#samples < MOST_CALLS and total < SECONDS_PER_ROW) do
    local seconds = time(call)
    samples[#samples + 1], total = ("%.5f"):format(seconds * 1e3), total + seconds
  end
  record(row, "ms", table.concat(samples, " "))
end

local function measure(name, workload)
  local made = { workload.setup(gpu, scale) }
  local call, check = made[1], verify_algorithms[workload.name]
  gpu.sync()
  local translated = gpu.stats().seconds.translate
  time(call)
  record(name, "translate ms", (gpu.stats().seconds.translate - translated) * 1e3)
  if once then return end

  sample(name, call)
  if check then
    check({ call() }, table.unpack(made, 2))
  else
    verify(workload, scale, { call() })
  end
  record(name, "check", "ok")
end

local function without_libraries(name, workload)
  local _ <close> = setmetatable({}, { __close = function() gpu.configure { libraries = true } end })
  gpu.configure { libraries = false }
  measure(name, workload)
end

local rows = { memory = function() memory(scale, record) end, soak = function() soak(record) end }
rows["500 lines"] = function() translation(record) end
for _, group in ipairs { streams, kernels, costs } do
  for name, row in pairs(group) do
    rows[name] = function() row { scale = scale, record = record, sample = sample } end
  end
end
for _, workload in ipairs(table.move(algorithms, 1, #algorithms, #workloads + 1, { table.unpack(workloads) })) do
  local in_lua = workload.name .. " in Lua"
  rows[workload.name] = function() measure(workload.name, workload) end
  rows[in_lua] = function() without_libraries(in_lua, workload) end
end

record("machine", "name", device.name)
local all_ran = true
for _, name in ipairs(arg) do
  local ran, message = pcall(rows[name] or error("there is no row " .. name))
  if not ran then record(name, "check", "FAILED: " .. message:gsub("%s+", " ")) end
  all_ran = all_ran and ran
  collectgarbage()
end
os.exit(all_ran, true)
