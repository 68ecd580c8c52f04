-- A scan on a GPU. A group copies its tile to shared memory, where each thread folds a contiguous run. Once it knows
-- what comes before that run, it writes the prefixes in their place, and the tile is copied out.
--
-- With warps one launch does all, by look-back. Without, one finds the tiles' totals, and another is given their scan.
local core = require "gpu.core"
local device = require "gpu.kernel"
local dtypes = require "gpu.dtypes"
local look_back = require "gpu.algorithm.look_back"
local prefixes = require "gpu.scan.prefixes"
local tuple = require "gpu.algorithm.tuple"
local unrolled = require "gpu.algorithm.unrolled"
local warps = require "gpu.algorithm.warps"

local static, warp, min, clamp = device.static, device.warp, math.min, core.mathematics.clamp

local THREADS, TILE_BYTES, MAX_RUN, RESIDENT = 256, 45056, 44, 5
local THREADS_WITHOUT_WARPS = 64
local PACK_BYTES, MAX_LANES, SPARE_VALUES = 16, 4, 32

-- Threads copy in teams: a warp, which then need not wait for the others, or else the whole group.

--- The size of a team, the thread's number in its own, and the count of the tile's elements before its stretch.
local function place_in_team(plan)
  local width, before = warp.size() > 1 and warp.size() or device.local_size(), device.local_id() - 1
  return width, before % width + 1, before // width * width * static(plan.run)
end

local function wait_for_team()
  if warp.size() > 1 then
    warp.sync()
  else
    device.barrier()
  end
end

-- These two take the tile that has `count` elements from after `before`.

local function copy_in(source, stage, plan, before, count)
  local run, width, me, offset = static(plan.run), place_in_team(plan)
  -- A pack that widens much in the stage would be stored with many conflicts.
  local lanes = source.lanes <= 2 * static(plan.lanes) and source.lanes or 1
  if count < offset + width * run then
    for k = offset + me, count, width do
      tuple.store(stage, k, tuple.of(source(before + k)))
    end
    return
  end
  local function copy_pack(round)
    local pack, values = offset // lanes + round * width + me, {}
    unrolled(1, lanes, function(l)
      if lanes == source.lanes then
        values[l] = tuple.of(source(before // lanes + pack, l))
      else
        values[l] = tuple.of(source(before + pack))
      end
    end)
    tuple.store_pack(stage, pack, values)
  end
  for round = 0, run // lanes - 1 do
    copy_pack(round)
  end
  if run % lanes > 0 and me <= run % lanes * width // lanes then
    copy_pack(run // lanes)
  end
end

local function copy_out(outputs, stage, plan, before, count)
  local run, lanes, width, me, offset = static(plan.run), static(plan.lanes), place_in_team(plan)
  if count < offset + width * run then
    for k = offset + me, count, width do
      tuple.store(outputs, before + k, tuple.load(stage, k))
    end
    return
  end
  for round = 0, run // lanes - 1 do
    local pack = offset // lanes + round * width + me
    tuple.store_pack(outputs, before // lanes + pack, tuple.load_pack(stage, pack, lanes))
  end
end

--- Folds `packs` packs of the stage from after pack `skipped`. The first element has the number `first`.
local function fold(stage, skipped, packs, lanes, first, combine)
  local values = tuple.load_pack(stage, skipped + 1, lanes)
  local total = values[1]
  unrolled(2, lanes, function(l)
    total = combine(total, values[l], first + l - 1)
  end)
  for p = 1, packs - 1 do
    values = tuple.load_pack(stage, skipped + p + 1, lanes)
    unrolled(1, lanes, function(l)
      total = combine(total, values[l], first + p * lanes + l - 1)
    end)
  end
  return total
end

--- Puts the prefixes in place of a whole run, whose first element has the number `first`. Says whether all fit.
local function rewrite(stage, plan, offset, first, advance)
  local lanes, misfit = static(plan.lanes), 0
  for p = 0, static(plan.run) // lanes - 1 do
    local values = tuple.load_pack(stage, offset // lanes + p + 1, lanes)
    unrolled(1, lanes, function(l)
      local prefix = advance(values[l], first + p * lanes + l - 1)
      values[l], misfit = prefixes.wrap(prefix, plan.results, misfit)
    end)
    tuple.store_pack(stage, offset // lanes + p + 1, values)
  end
  return misfit == 0
end

---@param plan gpu.ScanPlan
---@param pass gpu.ScanPass
local function kernel(source, operator, finish, start, plan, outputs, links, pass)
  local size, run, lanes, width = static(plan.tile), static(plan.run), static(plan.lanes), warp.size()
  local has_warps, tiles = warp.size() > 1, (#source + size - 1) // size
  local stage, totals = tuple.shared(plan.staged, size), tuple.shared(plan.accumulators, device.local_size() // width)
  local function combine(a, b, i)
    return tuple.combine(operator, a, b, has_warps and i or i * pass.span)
  end

  if plan.resident then
    core.intrinsics.resident(static(plan.resident))
  end
  local tile = has_warps and look_back.claim(links, tiles) or min(device.group_id(), tiles) - 1
  local before, warps_before, lane = tile * size, warps.before(), warp.lane()
  local count = clamp(#source - before, 0, size)
  copy_in(source, stage, plan, before, count)
  wait_for_team()

  local offset = (device.local_id() - 1) * run
  local mine, first, total = clamp(count - offset, 0, run), before + offset + 1, tuple.of(start())
  if mine == run then
    total = fold(stage, offset // lanes, run // lanes, lanes, first, combine)
  elseif mine > 0 then
    total = fold(stage, offset, mine, 1, first, combine)
  end
  local busy = clamp((count + run - 1) // run - warps_before * width, 0, width)
  total = warps.scan(total, function(a, b) return combine(a, b, first + mine - 1) end, busy)
  if lane == busy then
    tuple.store(totals, warps_before + 1, total)
  end
  local carry, has_carry = warp.shuffle(total, lane - 1), lane > 1
  local function prepend(earlier)
    if has_carry and mine > 0 then
      earlier = combine(earlier, carry, first - 1)
    end
    carry, has_carry = earlier, true
  end
  device.barrier()

  -- The first warp combines all the warps, and each other one those before it.
  total = tuple.load(totals, 1)
  local used = (count + width * run - 1) // (width * run)
  for t = 2, warps_before == 0 and used or min(warps_before, used) do
    total = combine(total, tuple.load(totals, t), before + min(t * width * run, count))
  end
  if warps_before > 0 then
    prepend(tuple.copy(total))
  end
  local writes = has_warps or pass.only_totals == 0
  if has_warps then
    look_back.join(links, plan.accumulators, tiles, tile, total, function(a, b, reached)
      return combine(a, b, min(reached * size, #source))
    end, prepend)
  elseif not writes and warps_before == 0 then
    tuple.store(links, tile + 1, total)
  elseif writes and tile > 0 then
    prepend(tuple.load(links, tile))
  end
  if pass.has_start == 1 then
    prepend(tuple.of(start()))
  end

  local is_done = not writes or mine == run and has_carry
    and rewrite(stage, plan, offset, first, prefixes.along(combine, carry, true, plan))
  local advance = prefixes.along(combine, carry, has_carry, plan)
  local checked = prefixes.checker(finish, plan, carry, first)
  for i = first, is_done and 0 or first + mine - 1 do
    tuple.store(stage, i - before, checked((advance(tuple.of(source(i)), i)), i))
  end
  wait_for_team()
  if writes then
    copy_out(outputs, stage, plan, before, count)
  end
end

return {
  kernel = kernel,
  ---@param plan gpu.ScanPlan
  ---@param inputs gpu.Array[]
  lay_out = function(plan, inputs)
    local bytes, widest = 0, 1
    plan.staged = {}
    for c, input in ipairs(inputs) do
      local dtype = dtypes.promote(input.dtype, plan.results[c])
      plan.staged[c], bytes, widest = dtype, bytes + dtypes.size[dtype], math.max(widest, dtypes.size[dtype])
    end
    local width = core.warp_size(inputs[1])
    local threads = width > 1 and THREADS or THREADS_WITHOUT_WARPS
    -- Each warp's total is in shared memory too, and so is what the look-back finds.
    local free = inputs[1].device.shared_memory - (threads // width + SPARE_VALUES) * #inputs * dtypes.size.i64
    local room = min(width > 1 and TILE_BYTES or TILE_BYTES // 4, free) // (threads * bytes)
    plan.lanes = min(PACK_BYTES // widest, MAX_LANES)
    while plan.lanes > 1 and plan.lanes > room do
      plan.lanes = plan.lanes // 2
    end
    -- An odd count of packs in a run keeps neighbouring threads in different banks.
    plan.run = (math.max(min(room, MAX_RUN) // plan.lanes - 1, 0) | 1) * plan.lanes
    -- One column can spare the registers to keep as many groups resident as shared memory allows.
    plan.resident = width > 1 and #inputs == 1 and RESIDENT
    plan.threads, plan.tile = threads, threads * plan.run
  end,
}
