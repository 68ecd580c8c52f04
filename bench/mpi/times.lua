-- Times each step, or those named, on a split array and on an ordinary one as large as this rank's part.
local cluster = require "gpu.mpi"
local gpu = require "gpu"
local steps = require "mpi.steps"
local timing = require "timing"

-- For each rank. The small size shows what a step costs the host.
local LARGE, SMALL = gpu.device().kind == "gpu" and 1 << 28 or 1 << 24, 2 * steps.COLUMNS
local ROUNDS = { [LARGE] = 101, [SMALL] = 1001 } -- fixed, since the ranks must make the same calls

local function median(list)
  table.sort(list)
  return list[#list // 2 + 1]
end

local function least(list) return math.min(table.unpack(list)) end

-- The seconds of the ordinary step in each round, those of the split one, and their ratios. The two take turns,
-- forwards and then backwards.
local function compare(step, count)
  local split <close> = steps.input(cluster, step, count * cluster.size)
  local part <close> = split:part()
  local inputs, times, ratios = { part, split }, { {}, {} }, {}
  for round = 0, ROUNDS[count] do -- the first builds
    for turn = 1, 2 do
      local side = (round + turn) % 2 + 1
      times[side][round] = timing.seconds(function()
        local result = step.run(inputs[side])
        local _ <close> = type(result) == "userdata" and result:eval()
      end)
    end
    ratios[round] = times[2][round] / times[1][round]
  end
  return times[1], times[2], ratios
end

local function say(format, ...)
  if cluster.rank == 0 then print(format:format(...)) end
end

local is_named = {}
for _, name in ipairs(arg) do is_named[name] = true end

say("\nRanks: %d, with %d elements each, on %s\n", cluster.size, LARGE, gpu.device().name)
say "| step | ordinary ms | split ms | ratio | small: ordinary µs | small: split µs |\n|---|---|---|---|---|---|"
for _, step in ipairs(steps) do
  if #arg == 0 or is_named[step.name] then
    steps.check(step, SMALL * cluster.size)
    local ordinary, split, ratios = compare(step, LARGE)
    local small_ordinary, small_split = compare(step, SMALL)
    say("| %s | %.2f | %.2f | %.3f | %.0f | %.0f |", step.name, median(ordinary) * 1e3, median(split) * 1e3,
      median(ratios), least(small_ordinary) * 1e6, least(small_split) * 1e6)
  end
end
