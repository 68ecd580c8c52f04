-- One pass of a radix sort on a CPU: each work-item goes through its stretch of the keys in order.
local device = require "gpu.kernel"
local digits = require "gpu.sort.radix.digits"
local load = require("gpu.sort.elements").load
local stretches = require "gpu.sort.radix.stretches"

local static = device.static

local MIN_STRETCH = 1 << 15

local function count(pass)
  local ordinal, place = digits.plan(pass)
  local digit_of, counts = digits.of_keys(pass, place), device.private("i64", static(digits.BINS))
  local before, last = stretches.bounds(pass, ordinal)
  digits.with_keys(pass, ordinal, function(keys)
    for i = before + 1, last do
      local bin = digit_of(keys[i]) + 1
      counts[bin] = counts[bin] + 1
    end
  end)
  for bin = 1, #counts do
    stretches.record(pass, bin, counts[bin])
  end
end

local function move(pass)
  local ordinal, place = digits.plan(pass)
  if ordinal < 1 then
    return
  end
  local digit_of, filled, total = digits.of_keys(pass, place), device.private("i64", static(digits.BINS)), 0
  for bin = 1, #filled do
    local earlier, all = stretches.totals(pass, bin)
    filled[bin], total = total + earlier, total + all
  end
  local before, last = stretches.bounds(pass, ordinal)
  digits.with_keys(pass, ordinal, function(keys)
    for i = before + 1, last do
      local key = load(keys, i)
      local bin = digit_of(key) + 1
      local at = filled[bin] + 1
      filled[bin] = at
      stretches.put(pass, ordinal, key, i, at)
    end
  end)
end

return stretches.schedule(1, MIN_STRETCH, count, move)
