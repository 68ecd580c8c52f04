-- The first step of a radix sort: one reading of the keys, which finds the digits that vary. It computes pending keys,
-- so no other kernel of the sort depends on how they are made. For look-back it also counts every digit.
local core = require "gpu.core"
local device = require "gpu.kernel"
local digits = require "gpu.sort.radix.digits"

local static, atomic, unroll, min = device.static, device.atomic, core.intrinsics.unroll, math.min

local THREADS, PACKS, GROUPS_PER_UNIT = 256, 2, 8
local MIN_CPU_SHARE = 1 << 15

--- Calls `visit` with each key of the group's share, which is a whole number of rounds, and with its index.
local function each_key(source, dtype, share, visit)
  local lanes, threads, me = source.lanes, device.local_size(), device.local_id()
  local packs = threads > 1 and lanes > 1 and static(PACKS) or 1
  local done = (device.group_id() - 1) * share
  local last = min(done + share, #source)
  while threads > 1 and done + threads * packs * lanes <= last do
    local first, keys = done // lanes + me, device.private(dtype, packs * lanes)
    for pack = 0, packs - 1 do
      unroll()
      for lane = 1, lanes do
        keys[pack * lanes + lane] = source(first + pack * threads, lane)
      end
    end
    for k = 0, #keys - 1 do
      unroll()
      visit(keys[k + 1], (first + k // lanes * threads - 1) * lanes + k % lanes + 1)
    end
    done = done + threads * packs * lanes
  end
  for i = done + me, last, threads do
    visit(source(i), i)
  end
end

local function kernel(source, share, pass, stores, tallies)
  local dtype, direction, control = pass.to.dtype, core.intrinsics.i32(pass.direction), pass.control
  local me, threads, count = device.local_id(), device.local_size(), digits.count_of(dtype)
  local bins = static(digits.BINS)
  local histograms = tallies and device.shared("u32", count * bins)
  if tallies then
    for i = me, count * bins, threads do
      histograms[i] = 0
    end
    for i = device.global_id(), #pass.ledger, device.global_size() do
      pass.ledger[i] = 0
    end
    device.barrier()
  end

  local model, differences = digits.signature(digits.code(source(1), dtype, direction), dtype), 0
  each_key(source, dtype, share, function(key, i)
    local code = digits.code(key, dtype, direction)
    differences = differences | digits.signature(code, dtype) ~ model
    if stores then
      pass.from[i] = key
    end
    for place = 0, tallies and count - 1 or -1 do
      unroll()
      atomic.add(histograms, place * bins + digits.reader(dtype, direction, place)(code) + 1, 1)
    end
  end)
  local places = device.warp.reduce(digits.places_in(differences, dtype), function(a, b) return a | b end)
  if device.warp.lane() == 1 and places & ~atomic.load(control, static(digits.VARYING)) ~= 0 then
    atomic.bor(control, static(digits.VARYING), places)
  end

  if tallies then
    device.barrier()
    for i = me, count * bins, threads do
      if histograms[i] > 0 then
        atomic.add(control, static(digits.BEFORE_HISTOGRAMS) + i, histograms[i])
      end
    end
  end
end

---@param keys gpu.Array
---@param pass gpu.RadixPass the first
---@param stores boolean whether to put the keys where that reads them
---@param tallies boolean whether to fill the histograms, and clear the ledger
return function(keys, pass, stores, tallies)
  local source <close>, lanes = core.bind_array(keys)
  local threads = core.on_gpu(keys) and THREADS or 1
  local unit = threads > 1 and threads * PACKS * lanes or MIN_CPU_SHARE
  local most = keys.device.compute_units * GROUPS_PER_UNIT
  local share = (#keys + unit * most - 1) // (unit * most) * unit
  core.launch(keys, (#keys + share - 1) // share, threads, kernel, source, share, pass, stores, tallies)
end
