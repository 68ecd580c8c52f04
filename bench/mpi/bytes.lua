-- Counts what a rank with two neighbours sends in each step, and how often the ranks vote.
local cluster = require "gpu.mpi"
local steps = require "mpi.steps"

local function say(format, ...)
  if cluster.rank == 1 then print(format:format(...)) end
end

say("\nRanks: %d\n\n| step | bytes sent | votes |\n|---|---|---|", cluster.size)
for _, step in ipairs(steps) do
  local input <close> = steps.input(cluster, step, cluster.size * (step.is_grid and steps.COLUMNS or 16))
  cluster.reset_stats()
  step.run(input)
  say("| %s | %d | %d |", step.name, cluster.stats().bytes_sent, cluster.stats().votes)
  if not step.is_grid then steps.check(step, #input) end
end
