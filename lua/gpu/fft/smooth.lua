-- The transform along an axis whose length has only small prime factors, by Cooley and Tukey's algorithm.
local core = require "gpu.core"
local plan = require "gpu.fft.plan"
local signal = require "gpu.fft.signal"

local SCHEDULES = { [true] = require "gpu.fft.gpu", [false] = require "gpu.fft.cpu" }

--- Replaces the parts of `data` with new ones, of one dimension.
---@param data gpu.Signal
---@param length integer of the axis: more than 1, and with plan.factors
---@param stride integer between neighbours along it
---@param scale number multiplies the results
return function(data, length, stride, scale)
  local schedule, count = SCHEDULES[core.on_gpu(data.re)], core.count(data.re)
  for _, pass in ipairs(plan.passes(count, length, stride, scale, schedule.butterflies)) do
    local output <close> = signal.empty(count, data.re)
    schedule.run(pass, data, output)
    signal.move(data, output)
  end
end
