-- One pass of a reduction on a CPU: each work-item combines one contiguous tile into one partial result.
local device = require "gpu.kernel"
local tree = require "gpu.reduce.tree"

local static, min = device.static, math.min

-- A tile is BLOCKS blocks of RUNS runs. Short sequences under a tree keep sums as accurate as pairwise ones.
local RUN, RUNS, BLOCKS = 16, 8, 64

---@param lanes integer
---@return integer
local function packs_in_run(lanes)
  return lanes > 1 and static(RUN) // lanes or 1
end

local function of_block(source, combine, block)
  local packs, runs = packs_in_run(source.lanes), static(RUNS)
  local run = packs * source.lanes
  if block * runs * run > #source then
    return tree.of_tail(source, combine, (block - 1) * runs * run + 1, #source)
  end
  local first = (block - 1) * runs * packs + 1
  local value = tree.of_packs(source, combine, first, packs)
  for i = 1, runs - 1 do
    value = combine(value, tree.of_packs(source, combine, first + i * packs, packs))
  end
  return value
end

local function kernel(source, combine, _, partials)
  local blocks, size = static(BLOCKS), static(RUNS) * packs_in_run(source.lanes) * source.lanes
  local totals = device.shared(partials.dtype, blocks)
  local before = (device.group_id() - 1) * blocks
  local used = min((#source + size - 1) // size - before, blocks)
  for i = 1, used do
    totals[i] = of_block(source, combine, before + i)
  end
  partials[device.group_id()] = tree.of_memory(totals, combine, used)
end

return {
  kernel = kernel,
  threads = 1,
  ---@param lanes integer
  ---@return integer
  tile = function(lanes)
    return BLOCKS * RUNS * packs_in_run(lanes) * lanes
  end,
}
