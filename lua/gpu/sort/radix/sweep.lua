-- One pass of a radix sort on NVIDIA's devices, which reads and writes each key once.
--
-- A group claims a tile, counts its digits, and publishes the counts. It puts the tile in order in shared memory, finds
-- where each bin goes by adding up what earlier tiles have published, and writes the bins out.
local core = require "gpu.core"
local device = require "gpu.kernel"
local digits = require "gpu.sort.radix.digits"
local elements = require "gpu.sort.elements"

local load, narrow = elements.load, elements.narrow
local static, atomic, barrier, warp = device.static, device.atomic, device.barrier, device.warp
local u32, resident = core.intrinsics.u32, core.intrinsics.resident
local popcount, min, max = core.mathematics.popcount, math.min, math.max

local BINS <const> = 256
local LANES <const> = 32

--- By the bytes of a key and its index. Each fits 48 KiB of shared memory, and has a thread for each bin.
--- `window` is how many earlier tiles are looked at together.
local SMALL = { threads = 384, keys = 20, groups = 3, window = 4 }
local MEDIUM = { threads = 256, keys = 18, groups = 3, window = 4 }
local LARGE = { threads = 256, keys = 12, groups = 3, window = 4 }
local HUGE = { threads = 256, keys = 9, groups = 3, window = 4 }
local SHAPES = { SMALL, MEDIUM, LARGE, HUGE }

local function shape_for(dtype, index_dtype)
  return SHAPES[elements.words(dtype, index_dtype)]
end

-- A word of the ledger holds a count, times 4; then a bit that alternates from pass to pass, so that the ledger is
-- cleared only once; and a bit that says whether the count includes every key that goes before the tile's.
local IS_COMPLETE <const> = 1

local function publish(ledger, tile, bin, count, tag)
  atomic.store(ledger, tile * BINS + bin + 1, narrow(ledger.dtype, count << 2 | tag))
end

--- How many keys go before those of this tile and bin.
local function look_back(ledger, tile, bin, tag, window)
  local total, unread, is_complete = 0, tile, false
  repeat
    local words, is_ready = {}, true
    for k = 1, window do
      words[k] = atomic.load(ledger, max(unread - k, 0) * BINS + bin + 1)
    end
    for k = 1, window do
      is_ready = is_ready and not is_complete and words[k] & 2 == tag
      if is_ready then
        total, unread = narrow(ledger.dtype, total + (words[k] >> 2)), unread - 1 & 0x7fffffff
        is_complete = words[k] & IS_COMPLETE ~= 0
      end
    end
  until is_complete
  return total
end

--- The sum of the values of the threads before this one, of the first BINS. Every thread must call it.
local function sum_before(value, dtype, me)
  local totals = device.shared(dtype, BINS // LANES)
  local sum = warp.scan(value, function(a, b) return narrow(dtype, a + b) end)
  if me % LANES == LANES - 1 and me < BINS then
    totals[me // LANES + 1] = sum
  end
  barrier()
  for earlier = 1, #totals - 1 do
    sum = narrow(dtype, sum + (earlier <= me // LANES and totals[earlier] or 0))
  end
  return narrow(dtype, sum - value)
end

---@param pass gpu.RadixPass
local function kernel(pass, shape)
  resident(static(shape.groups))
  local threads, each, me = device.local_size(), static(shape.keys), device.local_id() - 1
  local size, warps, lane, row = threads * each, threads // LANES, me % LANES, me // LANES * BINS
  local ledger, indices_to, dtype = pass.ledger, pass.indices_to, pass.to.dtype
  local counters, offsets = device.shared("u32", warps * BINS), device.shared(ledger.dtype, BINS)
  local staged, staged_indices = device.shared(dtype, size), indices_to and device.shared(indices_to.dtype, size)

  -- Tiles are claimed in order, so every tile that a group waits for has begun.
  if me == 0 then
    offsets[1] = atomic.add(pass.control, static(digits.BEFORE_TICKETS) + pass.number, 1)
  end
  local ordinal, place = digits.plan(pass)
  if ordinal < 1 then
    return
  end
  for k = 0, BINS // LANES - 1 do
    counters[row + k * LANES + lane + 1] = 0
  end
  barrier()
  local tile, digit_of, tag = offsets[1] & 0x7fffffff, digits.of_keys(pass, place), (ordinal & 1) << 1
  local count = min(pass.count - tile * size, size) & 0xffff

  -- A warp has neighbouring keys. The last tile is filled up with keys that go after all others.
  local first = me // LANES * LANES * each + lane
  local keys = digits.with_keys(pass, ordinal, function(from)
    local loaded, filler = {}, digits.last_key(dtype, pass.direction)
    for k = 1, each do
      local key = filler
      if (k - 1) * LANES < count - first then
        key = load(from, tile * size + first + (k - 1) * LANES + 1)
      end
      loaded[k] = key
    end
    return loaded
  end)
  for k = 1, each do
    atomic.add(counters, row + digit_of(keys[k]) + 1, 1)
  end
  barrier()

  local in_bin = 0
  if me < BINS then
    for w = 0, warps - 1 do
      in_bin = u32(in_bin + counters[w * BINS + me + 1])
    end
    if tile > 0 then
      publish(ledger, tile, me, in_bin, tag)
    end
  end
  local bin_start, before = sum_before(in_bin, "u32", me), 0
  if tile == 0 then
    local in_all = me < BINS and load(pass.control, static(digits.BEFORE_HISTOGRAMS) + place * BINS + me + 1) or 0
    before = sum_before(in_all, ledger.dtype, me)
  end
  if me < BINS then
    local start = bin_start
    for w = 0, warps - 1 do
      local counted = counters[w * BINS + me + 1]
      counters[w * BINS + me + 1] = start
      start = u32(start + counted)
    end
  end
  local indices = {}
  for k = 1, indices_to and each or 0 do
    local i = tile * size + first + (k - 1) * LANES + 1
    local index = narrow(indices_to.dtype, i)
    if ordinal > 1 and (k - 1) * LANES < count - first then
      index = load(pass.indices_from, i)
    end
    indices[k] = index
  end
  barrier()

  local up_to_mine = (2 << lane) - 1
  for k = 1, each do
    local digit = digit_of(keys[k])
    local peers = warp.match(digit, 8)
    local at = u32(counters[row + digit + 1] + popcount(peers & up_to_mine))
    warp.sync()
    if peers <= up_to_mine then
      counters[row + digit + 1] = at
    end
    warp.sync()
    staged[at] = keys[k]
    if indices_to then
      staged_indices[at] = indices[k]
    end
  end

  if me < BINS then
    if tile > 0 then
      before = look_back(ledger, tile, me, tag, static(shape.window))
    end
    publish(ledger, tile, me, before + in_bin, tag | IS_COMPLETE)
    offsets[me + 1] = narrow(ledger.dtype, before - bin_start)
  end
  barrier()

  local function write_out(at)
    local key = load(staged, at + 1)
    local destination = narrow(ledger.dtype, offsets[digit_of(key) + 1] + at) + 1
    if not indices_to or pass.keeps_keys ~= 0 then
      pass.to[destination] = key
    end
    if indices_to then
      indices_to[destination] = load(staged_indices, at + 1)
    end
  end
  if count == size then
    for k = 0, each - 1 do
      write_out(k * threads + me)
    end
  else
    while me < count do
      write_out(me)
      me = me + threads
    end
  end
end

return {
  looks_back = true,
  shapes = SHAPES,
  lay_out = function(keys, index_dtype)
    local shape = shape_for(keys.dtype, index_dtype)
    local size = shape.threads * shape.keys
    return (#keys + size - 1) // size, size
  end,
  run = function(pass, groups)
    local shape = shape_for(pass.to.dtype, pass.indices_to and pass.indices_to.dtype)
    core.launch(pass.to, groups, shape.threads, kernel, pass, shape)
  end,
}
