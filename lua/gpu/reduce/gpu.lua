-- One pass of a reduction on a GPU: each group combines one tile, in order, into one partial result.
--
-- A thread reads a short run of 16-byte packs, its warp combines the runs by shuffles, and one thread
-- combines the warps. Only neighbours are ever combined, so the operator need not be commutative.
local device = require "gpu.kernel"
local tree = require "gpu.reduce.tree"

local static, shuffle, min = device.static, device.warp.shuffle, math.min

-- Longer runs are slower when the source branches: their loads then lie too far apart to share the L1 cache.
local THREADS, PACKS, ROUNDS = 128, 2, 2

--- The packs in a thread's run. A source that takes one element at a time is slow enough without more.
---@param lanes integer
---@return integer
local function packs_in_run(lanes)
  return lanes > 1 and static(PACKS) or 1
end

--- Combines the values of the warp's first `count` lanes, into the first lane's.
local function across_warp(combine, value, lane, count, distance)
  if distance >= device.warp.size() then
    return value
  end
  local next_value = shuffle(value, lane + distance)
  if (lane - 1) % (2 * distance) == 0 and lane + distance <= count then
    value = combine(value, next_value)
  end
  return across_warp(combine, value, lane, count, 2 * distance)
end

--- `zero` has the elements' type, and is never combined.
local function kernel(source, combine, zero, partials)
  local threads, rounds, width = static(THREADS), static(ROUNDS), device.warp.size()
  local packs, warps = packs_in_run(source.lanes), threads // width
  local run = packs * source.lanes
  local totals = device.shared(partials.dtype, warps)
  local warp, lane = (device.local_id() - 1) // width + 1, (device.local_id() - 1) % width + 1

  -- Runs are counted from 0.
  local runs = (#source + run - 1) // run
  local tile_start = (device.group_id() - 1) * threads * rounds
  local warp_start = tile_start + (warp - 1) * width * rounds
  local total = zero
  for round = 0, rounds - 1 do
    local start = warp_start + round * width
    if start >= runs then
      break
    end
    local mine, value = start + lane - 1, zero
    if (mine + 1) * run <= #source then
      value = tree.of_packs(source, combine, mine * packs + 1, packs)
    elseif mine < runs then
      value = tree.of_tail(source, combine, mine * run + 1, #source)
    end
    value = across_warp(combine, value, lane, min(runs - start, width), 1)
    if lane == 1 and round > 0 then
      value = combine(total, value)
    end
    total = value
  end
  if lane == 1 then
    totals[warp] = total
  end
  device.barrier()

  local used = min((runs - tile_start + width * rounds - 1) // (width * rounds), warps)
  if device.local_id() == 1 then
    partials[device.group_id()] = tree.of_memory(totals, combine, used)
  end
end

return {
  kernel = kernel,
  threads = THREADS,
  ---@param lanes integer
  ---@return integer
  tile = function(lanes)
    return THREADS * ROUNDS * packs_in_run(lanes) * lanes
  end,
}
