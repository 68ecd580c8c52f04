-- Times and checks workloads on the device that LUAGPU_DEVICE names, and prints records for report.lua.
--   lua5.4 bench/measure.lua [--once] ROW...
-- A row is a workload's name, "memory", "500 lines" or one of streams.lua.
-- --once makes one unchecked call of each workload, for a profiler.
local folder = arg[0]:match("^(.*/)") or "./"
package.path = folder .. "?.lua;" .. folder .. "../examples/?.lua;" .. package.path
package.cpath = package.cpath .. ";" .. folder .. "../build/?.so"

local gpu = require "gpu"
local kernels = require "kernels"
local memory = require "memory"
local streams = require "streams"
local translation = require "translation"
local verify = require "verify"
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

local function measure(workload)
  local call = workload.setup(gpu, scale)
  gpu.sync()
  local translated = gpu.stats().seconds.translate
  time(call)
  record(workload.name, "translate ms", (gpu.stats().seconds.translate - translated) * 1e3)
  if once then return end

  sample(workload.name, call)
  verify(workload, scale, { call() })
  record(workload.name, "check", "ok")
end

local rows = { memory = function() memory(scale, record) end }
rows["500 lines"] = function() translation(record) end
for _, group in ipairs { streams, kernels } do
  for name, row in pairs(group) do
    rows[name] = function() row { scale = scale, record = record, sample = sample } end
  end
end
for _, workload in ipairs(workloads) do
  rows[workload.name] = function() measure(workload) end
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
