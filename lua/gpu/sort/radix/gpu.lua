-- One pass of a radix sort on a GPU that has no warps to rely on. A group takes a key for each thread at a time, and
-- each thread sets its own bit in its digit's row of marks: the bits before that one count the keys that go first.
local core = require "gpu.core"
local device = require "gpu.kernel"
local digits = require "gpu.sort.radix.digits"
local load = require("gpu.sort.elements").load
local stretches = require "gpu.sort.radix.stretches"

local static, atomic, barrier = device.static, device.atomic, device.barrier
local popcount = core.mathematics.popcount

-- A thread also looks after one bin.
local THREADS, MIN_STRETCH = digits.BINS, 8 * digits.BINS

local function key_at(pass, ordinal, i)
  return digits.with_keys(pass, ordinal, function(keys) return load(keys, i) end)
end

local function count(pass)
  local ordinal, place = digits.plan(pass)
  local digit_of, me, counts = digits.of_keys(pass, place), device.local_id(), device.shared("u32", static(THREADS))
  local before, last = stretches.bounds(pass, ordinal)
  counts[me] = 0
  barrier()
  for i = before + me, last, static(THREADS) do
    atomic.add(counts, digit_of(key_at(pass, ordinal, i)) + 1, 1)
  end
  barrier()
  stretches.record(pass, me, counts[me])
end

local function move(pass)
  local ordinal, place = digits.plan(pass)
  local digit_of, me, threads = digits.of_keys(pass, place), device.local_id(), static(THREADS)
  local words, my_word, my_bit = threads // 32, (me - 1) // 32, 1 << (me - 1) % 32
  local marks, filled = device.shared("u32", words * threads), device.shared("i64", threads)
  local earlier, all = stretches.totals(pass, me)
  filled[me] = all
  barrier()
  for bin = 1, me - 1 do
    earlier = earlier + filled[bin]
  end
  barrier()

  local done, last = stretches.bounds(pass, ordinal)
  repeat
    filled[me] = earlier
    for word = 0, words - 1 do
      marks[word * threads + me] = 0
    end
    barrier()
    local i, key = done + me, digits.last_key(pass.to.dtype, 1)
    if i <= last then
      key = key_at(pass, ordinal, i)
      atomic.bor(marks, my_word * threads + digit_of(key) + 1, my_bit)
    end
    barrier()
    local bin = digit_of(key) + 1
    local at = filled[bin] + 1
    for word = 0, words - 1 do
      at = at + popcount(marks[word * threads + bin] & (word < my_word and -1 or word == my_word and my_bit - 1 or 0))
      earlier = earlier + popcount(marks[word * threads + me])
    end
    if i <= last then
      stretches.put(pass, ordinal, key, i, at)
    end
    barrier()
    done = done + threads
  until done >= last
end

return stretches.schedule(THREADS, MIN_STRETCH, count, move)
