-- For each of varied.lua, check(results, inputs...) raises unless the results follow from the inputs.
local gpu = require "gpu"
local compare = require "verify.compare"

local expect, samples, at = compare.expect, compare.samples, compare.element

local checks = {}

function checks.lookup(results, inputs, f)
  for _, i in ipairs(samples(#inputs, 200)) do expect("element " .. i, f(at(inputs, i)), at(results[1], i)) end
end

checks.hash = checks.lookup

checks["sparse product"] = function(results, row_times_x)
  for _, i in ipairs(samples(#results[1], 200)) do expect("row " .. i, row_times_x(i), at(results[1], i), 1e-5) end
end

-- Each step multiplies a standing wave by one factor.
function checks.diffusion(results, first, steps)
  local factor = 1
  for axis, length in ipairs(first.shape) do factor = factor - 0.2 * (1 - math.cos(math.pi * axis / length)) end
  local fading = factor ^ steps
  local errors = gpu.map(first, results[1], function(before, after) return math.abs(after - before * fading) end)
  expect("the largest error", 0, errors:max(), 2e-5)
end

-- Ids are places in the input, so records that rise strictly by depth and then id are each there once.
checks["record sort"] = function(results, particles)
  local sorted = results[1]
  expect("the length", #particles, #sorted)
  expect("the count of wrong records", 0, gpu.generate(#sorted, function(i)
    local p = sorted[i]
    local source, before = particles[p.id], sorted[math.max(i - 1, 1)]
    local rises = i == 1 or before.depth < p.depth or before.depth == p.depth and before.id < p.id
    return not (rises and p.depth == source.depth and p.x == source.x and p.y == source.y)
  end):count())
end

return checks
