-- A row for each workload, and for those that are also timed with `fast` or without the vendor's library.
local gpu = require "gpu"
local catalogue = require "catalogue"
local probes = require "verify.probes"
local timing = require "timing"

local function measure(bench, row, workload, options)
  local call, checked_call = workload.prepare(bench.scale, options)
  gpu.sync()
  local translated = gpu.stats().seconds.translate
  timing.seconds(call)
  bench.record(row, "translate ms", (gpu.stats().seconds.translate - translated) * 1e3)
  if bench.once then return end

  bench.sample(row, call)
  bench.record(row, "probes", probes(checked_call()))
  bench.record(row, "check", "ok")
end

local rows = {}

for _, workload in ipairs(catalogue) do
  rows[workload.name] = function(bench) measure(bench, workload.name, workload) end
end

for _, name in ipairs { "black-scholes", "nbody" } do
  rows["fast " .. name] = function(bench) measure(bench, "fast " .. name, catalogue[name], { fast = true }) end
end

for _, name in ipairs { "matmul", "fft" } do
  rows[name .. " in Lua"] = function(bench)
    local _ <close> = setmetatable({}, { __close = function() gpu.configure { libraries = true } end })
    gpu.configure { libraries = false }
    measure(bench, name .. " in Lua", catalogue[name])
  end
end

return rows
