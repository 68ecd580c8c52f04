-- A histogram on a GPU: as many groups as the device holds count in shared memory, and add to the result at the end.
--
-- With few bins each lane of a warp has its own copy of them, in its own bank, so no two lanes ever collide, whatever
-- the data. With more bins than fit, shared memory holds those that came first, as the frequent ones do.
local core = require "gpu.core"
local device = require "gpu.kernel"

local atomic, static, u32 = device.atomic, device.static, core.intrinsics.u32
local min, max = math.min, math.max

local THREADS, PACKS, GROUPS_PER_UNIT = 512, 2, 4
local WORDS, MAX_COPIES = 8192, 32
local MAX_IN_GROUP = 1 << 31 -- elements, so that a word holds any count

--- Loads all its packs before it tallies any, so that the loads are in flight together.
local function tally_packs(source, tally, first, packs)
  local elements, lanes = {}, source.lanes
  for k = 0, packs * lanes - 1 do
    elements[k + 1] = source(first + k // lanes * device.local_size(), k % lanes + 1)
  end
  for k = 1, packs * lanes do
    tally(elements[k])
  end
end

--- Calls `tally` with each element of the thread's share.
local function tally_share(source, tally)
  local packs, threads = static(PACKS), device.local_size()
  local tile = threads * packs * source.lanes
  local whole, group = #source // tile, device.group_id()
  for number = group, whole, device.group_count() do
    tally_packs(source, tally, (number - 1) * threads * packs + device.local_id(), packs)
  end
  for i = whole * tile + device.global_id(), #source, device.global_size() do
    tally(source(i))
  end
end

local function clear(words, count)
  for i = device.local_id(), count, device.local_size() do
    words[i] = 0
  end
  device.barrier()
end

local function in_copies(source, bin_of, counts, size, copies)
  local words, bins = device.shared("u32", static(size + MAX_COPIES)), #counts
  local mask = (copies - 1) & 31
  local mine = ((device.local_id() - 1) & mask) + 1
  clear(words, (bins + 1) * copies)
  -- What is in no bin is counted too, which costs less than a branch.
  tally_share(source, function(x) atomic.add(words, (bin_of(x) & 0xFFFF) * (mask + 1) + mine, 1) end)
  device.barrier()
  for bin = device.local_id(), bins, device.local_size() do
    local total = 0
    for copy = 0, mask do
      -- Neighbouring threads start at different banks.
      total = total + words[(bin - 1) * copies + ((copy + bin) & mask) + 1]
    end
    if total > 0 then
      atomic.add(counts, bin, total)
    end
  end
end

--- A bin's low bits choose its slot, and the slot's tag has the rest of them, plus one.
local function in_cache(source, bin_of, counts, size)
  local slots, bins = static(size) // 2, #counts
  local words = device.shared("u32", 2 * slots)
  clear(words, 2 * slots)
  tally_share(source, function(x)
    local bin = bin_of(x)
    if bin < bins then
      local tag = u32(bin // slots + 1)
      local slot = (bin + tag * 0x9E5) % slots + 1
      local held = atomic.load(words, slot)
      if held == 0 then
        held = atomic.cas(words, slot, 0, tag)
      end
      if held == tag or held == 0 then
        atomic.add(words, slots + slot, 1)
      else
        atomic.add(counts, bin + 1, 1)
      end
    end
  end)
  device.barrier()
  for slot = device.local_id(), slots, device.local_size() do
    local tag = words[slot]
    if tag > 0 then
      atomic.add(counts, (tag - 1) * slots + (slot - 1 - tag * 0x9E5) % slots + 1, words[slots + slot])
    end
  end
end

---@param array gpu.Array
---@param bins integer
---@param bin_of gpu.Bound
---@return gpu.Array
return function(array, bins, bin_of)
  local on, length = array.device, core.count(array)
  local threads, size = min(THREADS, on.max_threads), WORDS
  while (size + MAX_COPIES) * 4 > on.shared_memory do
    size = size // 2
  end
  local source <close>, lanes = core.bind_array(array)
  local tiles = (length - 1) // (threads * PACKS * lanes) + 1
  local groups = max(min(tiles, on.compute_units * GROUPS_PER_UNIT), length // MAX_IN_GROUP + 1)
  local copies = MAX_COPIES
  while copies > 1 and copies * bins > min(size, length) do
    copies = copies // 2
  end
  local counts <close> = core.zeroed(bins, "i64", on)
  core.launch(array, groups, threads, bins <= size and in_copies or in_cache, source, bin_of, counts, size, copies)
  return core.copy(counts)
end
