-- Heat spreads from a hot disc through a square plate whose edges are insulated. Each rank holds a band of rows, and
-- a step sends its neighbours one row each. The output is the same at any number of ranks.
--   mpirun -np 4 lua5.4 examples/mpi/heat.lua [SIDE [STEPS]]
local cluster = require "gpu.mpi"
local cli = dofile(debug.getinfo(1, "S").source:match "^@(.-)[^/]*$" .. "../cli.lua")

local side, steps = cli.arguments(arg, { "SIDE", 1024 }, { "STEPS", 200, least = 0 })

local plate = cluster.generate({ side, side }, function(row, column)
  local y, x = row / side - 0.4, column / side - 0.5
  return x * x + y * y < 0.01 and 100.0 or 0.0
end)

local function diffuse(n)
  return n(0, 0) + 0.2 * (n(-1, 0) + n(1, 0) + n(0, -1) + n(0, 1) - 4 * n(0, 0))
end

local function report(step)
  -- Every rank takes part in a reduction, and every rank gets its value.
  local mean, peak, warm = plate:mean(), plate:max(), plate:count(function(t) return t > 1 end)
  if cluster.rank == 0 then
    print(("step %d: mean %.6f, peak %.6f, %d cells above 1 degree"):format(step, mean, peak, warm))
  end
end

report(0)
for _ = 1, steps do
  local old <close> = plate
  plate = old:stencil(diffuse, { edge = "clamp" })
end
report(steps)
