-- verify(workload, scale, results) raises unless a workload's results are those of plain Lua.
local gpu = require "gpu"
local compare = require "verify.compare"
local reference = require "verify.reference"

local expect = compare.expect

-- Compares both ends of every result, and elements scattered between them, to an absolute tolerance.
local function sampled(samples, tolerance)
  return function(workload, scale, results)
    for r, expected in ipairs { workload.setup(reference, scale)() } do
      for _, i in ipairs(compare.samples(#expected, samples)) do
        expect(("element %d of result %d"):format(i, r), expected[i], compare.element(results[r], i), tolerance)
      end
    end
  end
end

-- Plain Lua cannot add 2^28 terms in good time. So a smaller run is compared in full, and the real one with the
-- mean of its terms' distribution, to five standard errors.
local function summed(mean, deviation)
  return function(workload, scale, results)
    local small_scale, count = math.max(scale, 1 << 11), (1 << 28) // scale
    local expected = workload.setup(reference, small_scale)()
    expect("a smaller sum", expected, workload.setup(gpu, small_scale)(), 1e-5 * expected)
    expect("the mean term", mean, results[1] / count, 5 * deviation / math.sqrt(count))
  end
end

local CHECKS

local function as_scalar_nbody(_, scale, results)
  local forces = results[1]
  for _, workload in ipairs(require "workloads") do
    if workload.name == "nbody" then
      CHECKS.nbody(workload, scale, { forces:field "x", forces:field "y", forces:field "z" })
    end
  end
end

CHECKS = {
  saxpy = sampled(200, 0),
  sum = summed(0.5, 0.289),
  fused = summed((math.sqrt(2) + math.log(1 + math.sqrt(2))) / 3, 0.285),
  -- Prices reach 100, where f32 steps by 8e-6.
  ["black-scholes"] = sampled(200, 1e-4),
  mandelbrot = sampled(200, 0),
  -- Forces reach 1e5, and are sums of up to 65,536 terms in f32.
  nbody = sampled(6, 2),
  ["nbody of objects"] = as_scalar_nbody,
  ["path tracer"] = sampled(100, 0),
  ["1000 launches"] = sampled(20, 0),
  ["list round trip"] = sampled(200, 0),
}

return function(workload, scale, results) CHECKS[workload.name](workload, scale, results) end
