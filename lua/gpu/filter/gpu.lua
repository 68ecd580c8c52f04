-- A filter on a GPU. Each warp packs what it keeps of its stretch into shared memory, with any rest from the other
-- end. Once the group knows how many the earlier tiles keep, the warps copy theirs out.
--
-- With warps one launch does all, by look-back. Without, one counts each tile, and another is given the running sums.
local core = require "gpu.core"
local device = require "gpu.kernel"
local look_back = require "gpu.algorithm.look_back"
local tuple = require "gpu.algorithm.tuple"
local warps = require "gpu.algorithm.warps"

local static, warp, min, clamp = device.static, device.warp, math.min, core.mathematics.clamp

-- A thread reads BATCH runs of PACKS packs before it looks at any, so that their loads are in flight together.
local THREADS, TILE_BYTES, MAX_EACH = 128, 32768, 64
local PACKS, BATCH = 2, 2
local MAX_RUN, SPARE_BYTES = 16, 2048

local function add(a, b) return a + b end

local function split(flag, ...)
  return flag, tuple.of(...)
end

--- The flags and the values of run number `run`, from 0, of `packs` whole packs.
local function read_run(source, run, packs)
  local flags, values = {}, {}
  for k = 0, packs * source.lanes - 1 do
    flags[k + 1], values[k + 1] = split(source(run * packs + k // source.lanes + 1, static(k % source.lanes + 1)))
  end
  return flags, values
end

--- Stages each lane's run. `seen` elements of the stretch come before the lane's, and the warp has kept `taken`
--- before this round. Returns that count after it.
local function stage_runs(stage, plan, offset, flags, values, is_there, seen, taken)
  local count = 0
  for k = 1, #flags do
    count = count + (flags[static(k)] and 1 or 0)
  end
  local through = warps.scan(count, add, warp.size()) & 0xFFFF
  local place = taken + through - count
  for k = 1, #flags do
    if flags[static(k)] then
      place = place + 1
      tuple.store(stage, offset + place, values[k])
    elseif plan.splits and is_there then
      tuple.store(stage, offset + static(plan.each) * warp.size() + 1 - (seen + k - place), values[k])
    end
  end
  return taken + warp.shuffle(through, warp.size()) & 0xFFFF
end

--- Stages the `count` elements after `before`, and returns how many of them are kept.
local function stage_stretch(source, stage, plan, before, offset, count)
  local width, packs, batch, lane = warp.size(), static(plan.packs), static(plan.batch), warp.lane()
  local run, taken = packs * source.lanes, 0
  local batches = count // (batch * width * run)
  for b = 0, batches - 1 do
    local flags, values = {}, {}
    for r = 1, batch do
      flags[static(r)], values[r] = read_run(source, before // run + (b * batch + r - 1) * width + lane - 1, packs)
    end
    for r = 1, batch do
      local seen = ((b * batch + r - 1) * width + lane - 1) * run
      taken = stage_runs(stage, plan, offset, flags[static(r)], values[r], true, seen, taken)
    end
  end
  for start = batches * batch * width * run, count - 1, width do
    local is_there = start + lane <= count
    local flag, value = split(source(before + min(start + lane, count)))
    taken = stage_runs(stage, plan, offset, { flag and is_there }, { value }, is_there, start + lane - 1, taken)
  end
  return taken
end

--- Copies `count` staged elements, `step` apart from next to `origin`, to after `filled` in outputs that may be too
--- short. Each round of the warp's writes starts at a multiple of its size.
local function copy_out(outputs, filled, stage, origin, step, count)
  local width, lane = warp.size(), warp.lane()
  for k = lane - (filled & width - 1), clamp(#outputs[1] - filled, 0, count), width do
    if k > 0 then
      tuple.store(outputs, filled + k, tuple.load(stage, origin + step * k))
    end
  end
end

--- `links` is the board, or else the tiles' counts. With warps `total` is given the count of all that are kept.
local function kernel(source, plan, kept, rest, links, total, only_counts)
  local size, stretch = static(plan.tile), static(plan.each) * warp.size()
  local has_warps, tiles, warp_count = warp.size() > 1, (#source + size - 1) // size, size // stretch
  local stage, counts = tuple.shared(plan.dtypes, size), device.shared("u16", warp_count)

  local tile = has_warps and look_back.claim(links, tiles) or min(device.group_id(), tiles) - 1
  local offset = warps.before() * stretch
  local before = tile * size + offset
  local count = clamp(#source - before, 0, stretch)
  local taken = stage_stretch(source, stage, plan, before, offset, count)
  if warp.lane() == 1 then
    counts[warps.before() + 1] = taken & 0xFFFF
  end
  device.barrier()

  local in_tile, filled = 0, 0
  for t = 1, warp_count do
    in_tile, filled = in_tile + counts[t], filled + (t <= warps.before() and counts[t] or 0)
  end
  if has_warps then
    look_back.join(links, plan.totals, tiles, tile, in_tile, add, function(earlier) filled = filled + earlier end)
    if tile == tiles - 1 and device.local_id() == 1 then
      total[1] = filled + in_tile
    end
  elseif only_counts == 1 then
    if device.local_id() == 1 then
      links[tile + 1] = in_tile
    end
    return
  elseif tile > 0 then
    filled = filled + links[tile]
  end
  copy_out(kept, filled, stage, offset, 1, taken)
  if plan.splits then
    copy_out(rest, before - filled, stage, offset + stretch + 1, -1, count - taken)
  end
end

return {
  kernel = kernel,
  ---@param plan gpu.FilterPlan
  ---@param like gpu.Array
  ---@param lanes integer of the source
  lay_out = function(plan, like, lanes)
    local room = min(TILE_BYTES, like.device.shared_memory - SPARE_BYTES) // (THREADS * plan.bytes)
    -- A thread that is a warp to itself reads a contiguous stretch, which must be short to stay in the cache.
    room = clamp(room, lanes, core.warp_size(like) > 1 and MAX_EACH or MAX_RUN)
    -- A source that takes one element at a time is slow enough without more.
    local most = lanes > 1 and min(room, 2 * MAX_RUN) // lanes or 1
    plan.packs = clamp(min(PACKS, MAX_RUN // lanes), 1, most)
    plan.batch = clamp(BATCH, 1, most // plan.packs)
    plan.each = room - room % (plan.batch * plan.packs * lanes)
    plan.threads, plan.tile, plan.totals = THREADS, THREADS * plan.each, { "i64" }
  end,
  ---@param like gpu.Array
  ---@return gpu.Array
  notes = function(_, like)
    return core.empty(0, "i64", like)
  end,
}
