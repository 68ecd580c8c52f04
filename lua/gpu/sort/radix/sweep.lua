-- One pass of a radix sort on NVIDIA's devices, which reads and writes each key once.
--
-- A group claims a tile, counts its digits, and publishes the counts. It puts the tile in order in shared memory, finds
-- where each bin goes by adding up what earlier tiles have published, and writes the bins out. Any indices then go
-- through shared memory in the same way.
local core = require "gpu.core"
local device = require "gpu.kernel"
local digits = require "gpu.sort.radix.digits"
local elements = require "gpu.sort.elements"

local load, narrow, BYTES = elements.load, elements.narrow, require("gpu.dtypes").size
local static, atomic, barrier, warp = device.static, device.atomic, device.barrier, device.warp
local private, unroll, resident = device.private, core.intrinsics.unroll, core.intrinsics.resident
local u32, mathematics = core.intrinsics.u32, core.mathematics
local popcount, float_bits, bits_float = mathematics.popcount, mathematics.float_bits, mathematics.bits_float
local min, max = math.min, math.max

-- A group has a thread for each bin.
local BINS <const> = 256
local LANES <const> = 32
local WARPS <const> = BINS // LANES

-- Long tiles write long runs, which is worth more than many groups at once. This much fills the shared memory.
local THREAD_BYTES, RESIDENT = 144, 2
-- What a thread's registers hold, without indices and with them.
local MAX_KEYS, MAX_PAIRS = 36, 28
-- How many earlier tiles are looked at together.
local WINDOW = 4

--- Whether indices can pass through the shared memory of the keys.
local function fits_in_key(dtype, index_dtype)
  return static(BYTES[index_dtype]) <= static(BYTES[dtype])
end

local function keys_per_thread(dtype, index_dtype)
  local bytes = BYTES[dtype] + (index_dtype and not fits_in_key(dtype, index_dtype) and BYTES[index_dtype] or 0)
  return min(static(THREAD_BYTES) // static(bytes), index_dtype and static(MAX_PAIRS) or static(MAX_KEYS))
end

-- A word of the ledger holds a count, times 4; then a bit that alternates from pass to pass, so that the ledger is
-- cleared only once; and a bit that says whether the count includes every key that goes before the tile's.
local IS_COMPLETE <const> = 1

local function publish(ledger, tile, bin, count, tag)
  atomic.store(ledger, tile * BINS + bin + 1, narrow(ledger.dtype, count << 2 | tag))
end

--- How many keys go before those of this tile and bin.
local function look_back(ledger, tile, bin, tag)
  local words, total, unread, is_complete = private(ledger.dtype, static(WINDOW)), 0, tile, false
  repeat
    local is_ready = true
    for k = 1, #words do
      unroll()
      words[k] = atomic.load(ledger, max(unread - k, 0) * BINS + bin + 1)
    end
    for k = 1, #words do
      unroll()
      is_ready = is_ready and not is_complete and words[k] & 2 == tag
      if is_ready then
        total, unread = narrow(ledger.dtype, total + (words[k] >> 2)), narrow("i32", unread - 1)
        is_complete = words[k] & IS_COMPLETE ~= 0
      end
    end
  until is_complete
  return total
end

--- The sum of the values of the threads before this one.
local function sum_before(value, dtype, me)
  local totals = device.shared(dtype, WARPS)
  local sum = warp.scan(value, function(a, b) return narrow(dtype, a + b) end)
  if me % LANES == LANES - 1 then
    totals[me // LANES + 1] = sum
  end
  barrier()
  for earlier = 1, WARPS - 1 do
    sum = narrow(dtype, sum + (earlier <= me // LANES and totals[earlier] or 0))
  end
  return narrow(dtype, sum - value)
end

--- A thread's share of a tile. A warp has neighbouring elements, and its lanes take them in turn.
---@class gpu.RadixShare
---@field before integer the elements of the array that come before its first
---@field left integer those from its first to the end of the tile

local function load_share(loaded, array, share, filler)
  for k = 1, #loaded do
    unroll()
    local element = filler
    if (k - 1) * LANES < share.left then
      element = load(array, share.before + (k - 1) * LANES + 1)
    end
    loaded[k] = element
  end
end

local function load_indices(indices, pass, share, ordinal)
  if ordinal > 1 then
    return load_share(indices, pass.indices_from, share, 0)
  end
  for k = 1, #indices do
    unroll()
    indices[k] = narrow(indices.dtype, share.before + (k - 1) * LANES + 1)
  end
end

--- Turns each warp's count of the thread's bin into the place in the tile where those keys start.
local function deal_places(counters, bin, start)
  for w = 0, WARPS - 1 do
    local counted = counters[w * BINS + bin + 1]
    counters[w * BINS + bin + 1] = start
    start = u32(start + counted)
  end
end

--- The next place for this digit, from 1. Lanes with the same digit take theirs in order.
local function take_place(counters, row, digit, lane)
  local peers, up_to_mine = warp.match(digit, 8), (2 << lane) - 1
  local place = u32(counters[row + digit + 1] + popcount(peers & up_to_mine))
  warp.sync()
  if peers <= up_to_mine then
    counters[row + digit + 1] = place
  end
  warp.sync()
  return place
end

--- Writes out the first `count` staged keys, and returns where the thread's went, from 0.
local function move_keys(pass, staged, offsets, digit_of, count)
  local destinations, me = private(offsets.dtype, #staged // BINS), device.local_id()
  local are_wanted = not pass.indices_to or pass.keeps_keys ~= 0
  for k = 1, #destinations do
    unroll()
    local at = (k - 1) * BINS + me
    local key = load(staged, at)
    destinations[k] = narrow(offsets.dtype, offsets[digit_of(key) + 1] + at - 1)
    if are_wanted and at <= count then
      pass.to[destinations[k] + 1] = key
    end
  end
  return destinations
end

local function move_indices(to, indices, places, destinations, staged, count)
  local dtype, me = staged.dtype, device.local_id()
  local is_float = dtype == "f32" or dtype == "f64"
  barrier()
  for k = 1, #places do
    unroll()
    staged[places[k]] = is_float and bits_float(indices[k], dtype) or indices[k]
  end
  barrier()
  for k = 1, #places do
    unroll()
    local index = load(staged, (k - 1) * BINS + me)
    if (k - 1) * BINS + me <= count then
      to[destinations[k] + 1] = narrow(to.dtype, is_float and float_bits(index, dtype) or index)
    end
  end
end

---@param pass gpu.RadixPass
local function kernel(pass)
  resident(static(RESIDENT))
  local ledger, dtype, index_dtype = pass.ledger, pass.to.dtype, pass.indices_to and pass.indices_to.dtype
  local each, me = keys_per_thread(dtype, index_dtype), device.local_id() - 1
  local size, lane, row = BINS * each, me % LANES, me // LANES * BINS
  local counters, offsets = device.shared("u32", WARPS * BINS), device.shared(ledger.dtype, BINS)
  local staged = device.shared(dtype, size)
  local staged_indices = index_dtype and not fits_in_key(dtype, index_dtype) and device.shared(index_dtype, size)

  -- Tiles are claimed in order, so every tile that a group waits for has begun.
  if me == 0 then
    offsets[1] = atomic.add(pass.control, static(digits.BEFORE_TICKETS) + pass.number, 1)
  end
  local ordinal, digit_place = digits.plan(pass)
  if ordinal < 1 then
    return
  end
  for k = 0, BINS // LANES - 1 do
    counters[row + k * LANES + lane + 1] = 0
  end
  barrier()
  local tile, digit_of, tag = narrow("i32", offsets[1]), digits.of_keys(pass, digit_place), (ordinal & 1) << 1
  local count, first = min(pass.count - tile * size, size) & 0xffff, me // LANES * LANES * each + lane
  local start = tile * size & (ledger.dtype == "u32" and static(digits.MAX_NARROW_COUNT) - 1 or -1)
  local share = { before = start + first, left = count - first }

  -- The last tile is filled up with keys that go after all others.
  local keys, filler = private(dtype, each), digits.last_key(dtype, pass.direction)
  digits.with_keys(pass, ordinal, function(from) load_share(keys, from, share, filler) end)
  for k = 1, each do
    unroll()
    atomic.add(counters, row + digit_of(keys[k]) + 1, 1)
  end
  barrier()

  local in_bin, before = 0, 0
  for w = 0, WARPS - 1 do
    in_bin = u32(in_bin + counters[w * BINS + me + 1])
  end
  if tile > 0 then
    publish(ledger, tile, me, in_bin, tag)
  else
    local in_all = load(pass.control, static(digits.BEFORE_HISTOGRAMS) + digit_place * BINS + me + 1)
    before = sum_before(in_all, ledger.dtype, me)
  end
  local bin_start, places = sum_before(in_bin, "u32", me), private("u32", each)
  deal_places(counters, me, bin_start)
  barrier()
  for k = 1, each do
    unroll()
    places[k] = take_place(counters, row, digit_of(keys[k]), lane)
    staged[places[k]] = keys[k]
  end
  local indices = index_dtype and private(index_dtype, each)
  if indices then
    load_indices(indices, pass, share, ordinal)
  end

  if tile > 0 then
    before = look_back(ledger, tile, me, tag)
  end
  publish(ledger, tile, me, before + in_bin, tag | IS_COMPLETE)
  offsets[me + 1] = narrow(ledger.dtype, before - bin_start)
  barrier()

  local function write_out(written)
    local destinations = move_keys(pass, staged, offsets, digit_of, written)
    if index_dtype then
      move_indices(pass.indices_to, indices, places, destinations, staged_indices or staged, written)
    end
  end
  -- A constant spares each store its test.
  if count == size then
    write_out(size)
  else
    write_out(count)
  end
end

return {
  looks_back = true,
  lay_out = function(keys, index_dtype)
    local size = BINS * keys_per_thread(keys.dtype, index_dtype)
    return (#keys + size - 1) // size, size
  end,
  run = function(pass, groups)
    core.launch(pass.to, groups, BINS, kernel, pass)
  end,
}
