-- The steps that are measured. Each takes an array of f32, split or not, and gives an array or a number.
local steps = { COLUMNS = 8192 }

local function five_points(n) return 0.2 * (n(0, 0) + n(-1, 0) + n(1, 0) + n(0, -1) + n(0, 1)) end
local function polynomial(x) return (2 * x + 3) * x + 1 end
local function is_low(x) return x < 0.5 end

steps[1] = { name = "map", run = function(a) return a:map(polynomial) end }
steps[2] = { name = "stencil", is_grid = true, run = function(a) return a:stencil(five_points, { edge = "clamp" }) end }
steps[3] = { name = "sum", run = function(a) return a:sum() end }
steps[4] = { name = "cumsum", run = function(a) return a:cumsum() end }
steps[5] = { name = "filter", run = function(a) return a:filter(is_low) end }
steps[6] = { name = "histogram", run = function(a) return a:histogram(256, { min = 0, max = 1 }) end }

-- `maker` is gpu or gpu.mpi.
function steps.input(maker, step, count)
  local shape = step.is_grid and { count // steps.COLUMNS, steps.COLUMNS } or count
  return maker.random(shape, { seed = 1, dtype = "f32" }):eval()
end

-- Raises unless a split array gives what an ordinary one does, but for the rounding of sums.
function steps.check(step, count)
  local want = step.run(steps.input(require "gpu", step, count))
  local got = step.run(steps.input(require "gpu.mpi", step, count))
  local function is_near(a, b) return math.abs(a - b) <= 1e-4 * math.abs(a) end
  if type(want) == "number" then
    assert(is_near(want, got), step.name)
  else
    assert(want:map(got.collect and got:collect() or got, is_near):all(), step.name)
  end
end

return steps
