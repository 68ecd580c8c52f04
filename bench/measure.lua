-- Times and checks rows on the device that LUAGPU_DEVICE names, and prints records for report.lua.
--   lua5.4 bench/measure.lua [--once] ROW...
-- A row is one of those that `bench/run --help` lists, with spaces for its hyphens.
-- --once makes one unchecked call of each workload, for a profiler.
local folder = arg[0]:match("^(.*/)") or "./"
package.path = folder .. "?.lua;" .. folder .. "../examples/?.lua;" .. package.path
package.cpath = package.cpath .. ";" .. folder .. "../build/?.so"

local gpu = require "gpu"
local timing = require "timing"

local GROUPS = { "workloads", "checks", "break_even", "costs", "kernels", "streams", "translation", "memory", "soak" }

local device = gpu.device()
local who = device.kind == "cpu" and "cpu" or device.backend

-- What each row is given.
local bench = { scale = device.kind == "cpu" and 16 or 1, once = arg[1] == "--once" and table.remove(arg, 1) }

function bench.record(row, quantity, value) print(who, row, quantity, value) end

function bench.sample(row, call) bench.record(row, "ms", timing.samples { call }) end

local rows = {}
for _, group in ipairs(GROUPS) do
  for name, row in pairs(require("rows." .. group)) do rows[name] = row end
end

bench.record("machine", "name", device.name)
local all_ran = true
for _, name in ipairs(arg) do
  local ran, message = pcall(rows[name] or error("there is no row " .. name), bench)
  if not ran then bench.record(name, "check", "FAILED: " .. message:gsub("%s+", " ")) end
  all_ran = all_ran and ran
  collectgarbage()
end
os.exit(all_ran, true)
