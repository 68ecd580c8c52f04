-- A filter on a GPU. Each warp packs what it keeps of its stretch into shared memory, with the rest from the other
-- end. Once the group knows how many the earlier tiles keep, the warps copy theirs out.
--
-- With warps one launch does all, by look-back. Without, one counts each tile, and another is given the running sums.
local core = require "gpu.core"
local device = require "gpu.kernel"
local look_back = require "gpu.algorithm.look_back"
local tuple = require "gpu.algorithm.tuple"
local unrolled = require "gpu.algorithm.unrolled"
local warps = require "gpu.algorithm.warps"

local static, warp, min, clamp = device.static, device.warp, math.min, core.mathematics.clamp
local i32, popcount = core.intrinsics.i32, core.mathematics.popcount

-- A thread reads BATCH runs of PACKS packs before it looks at any, so that their loads are in flight together.
local THREADS, TILE_BYTES, MAX_EACH, RESIDENT = 192, 36864, 48, 6
local PACKS, BATCH = 2, 2
local FEW_THREADS = 64 -- without warps, or for wide elements
local MAX_RUN, SPARE_BYTES = 16, 2048

local function add(a, b) return a + b end
local function add_narrow(a, b) return i32(a + b) end

local function split(flag, ...)
  return flag, tuple.of(...)
end

--- The flags, as bits, and the values of run number `run`, from 0, of `packs` whole packs.
local function read_run(source, run, packs)
  local bits, values = 0, {}
  unrolled(0, packs * source.lanes - 1, function(k)
    local flag, value = split(source(run * packs + k // source.lanes + 1, k % source.lanes + 1))
    bits, values[k + 1] = bits | (flag and 1 << k or 0), value
  end)
  return bits, values
end

--- Stages each lane's run. `seen` elements of the stretch come before the lane's, and the warp has kept `taken`
--- before this round. Returns that count after it. To stage the rest even if it is not wanted costs less than a branch.
local function stage_runs(stage, plan, offset, bits, values, is_there, seen, taken)
  -- A compiler that can see where the bits came from keeps each partial mask in a register.
  bits = warp.shuffle(bits, warp.lane())
  local through = warps.scan(popcount(bits), add_narrow, warp.size())
  local start = i32(offset + taken + through - popcount(bits))
  local far = i32(static(plan.each) * warp.size() + 1 - seen)
  unrolled(1, #values, function(k)
    local place = start + popcount(bits & (1 << k) - 1) + (bits >> k - 1 & 1 == 0 and far - k or 0)
    if is_there then
      tuple.store(stage, i32(place), values[k])
    end
  end)
  return add_narrow(taken, warp.shuffle(through, warp.size()))
end

--- Stages the `count` elements after `before`, and returns how many of them are kept.
local function stage_stretch(source, stage, plan, before, offset, count)
  local width, packs, batch, lane = warp.size(), static(plan.packs), static(plan.batch), warp.lane()
  local run, taken = packs * source.lanes, 0
  local batches = count // (batch * width * run)
  for b = 0, batches - 1 do
    local bits, values = {}, {}
    unrolled(1, batch, function(r)
      bits[r], values[r] = read_run(source, before // run + (b * batch + r - 1) * width + lane - 1, packs)
    end)
    unrolled(1, batch, function(r)
      local seen = ((b * batch + r - 1) * width + lane - 1) * run
      taken = stage_runs(stage, plan, offset, bits[r], values[r], true, seen, taken)
    end)
  end
  for start = batches * batch * width * run, count - 1, width do
    local is_there = start + lane <= count
    local flag, value = split(source(before + min(start + lane, count)))
    taken = stage_runs(stage, plan, offset, flag and is_there and 1 or 0, { value }, is_there, start + lane - 1, taken)
  end
  return taken
end

--- Copies `count` staged elements, `step` apart from next to `origin`, to after `filled` in outputs that may be too
--- short. After the first, each round of the warp's writes starts at a multiple of its size.
local function copy_out(outputs, filled, stage, origin, step, count)
  local width, lane = warp.size(), warp.lane()
  local last, head = clamp(#outputs[1] - filled, 0, count) & 0xFFFF, -filled & width - 1
  if lane <= min(head, last) then
    tuple.store(outputs, filled + lane, tuple.load(stage, origin + step * lane))
  end
  for k = head + lane, last, width do
    tuple.store(outputs, filled + k, tuple.load(stage, origin + step * k))
  end
end

--- `links` is the board, or else the tiles' counts. With warps `total` is given the count of all that are kept.
local function kernel(source, plan, kept, rest, links, total, only_counts)
  local size, stretch = static(plan.tile), static(plan.each) * warp.size()
  local has_warps, tiles, warp_count = warp.size() > 1, (#source + size - 1) // size, size // stretch
  local stage, counts = tuple.shared(plan.dtypes, size), device.shared("u16", warp_count)

  if plan.resident then
    core.intrinsics.resident(static(plan.resident))
  end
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
    local threads = core.warp_size(like) > 1 and THREADS or FEW_THREADS
    local free = min(TILE_BYTES, like.device.shared_memory - SPARE_BYTES)
    threads = threads * lanes * plan.bytes <= free and threads or FEW_THREADS
    local room = free // (threads * plan.bytes)
    -- A thread that is a warp to itself reads a contiguous stretch, which must be short to stay in the cache.
    room = clamp(room, lanes, core.warp_size(like) > 1 and MAX_EACH or MAX_RUN)
    -- A source that takes one element at a time is slow enough without more.
    local most = lanes > 1 and min(room, 2 * MAX_RUN) // lanes or 1
    plan.packs = clamp(min(PACKS, MAX_RUN // lanes), 1, most)
    plan.batch = clamp(BATCH, 1, most // plan.packs)
    plan.each = room - room % (plan.batch * plan.packs * lanes)
    -- A light kernel can spare the registers to keep as many groups resident as shared memory allows.
    plan.resident = threads == THREADS and #plan.dtypes == 1 and lanes > 1 and RESIDENT
    plan.threads, plan.tile, plan.totals = threads, threads * plan.each, { "i64" }
  end,
  ---@param like gpu.Array
  ---@return gpu.Array
  notes = function(_, like)
    return core.empty(0, "i64", like)
  end,
}
