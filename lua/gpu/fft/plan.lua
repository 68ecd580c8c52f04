-- How a length is split: into passes over memory, and each pass into stages of butterflies within a tile.
--
-- A pass sees its input as blocks of `radix` rows and `columns` columns. It transforms each column, multiplies by the
-- roots that join it to the passes that follow, and stores it transposed as in Stockham's algorithm, so the last
-- pass leaves natural order. All of that is in arguments, so one kernel serves every length.
local complex = require "gpu.fft.complex"

local clz = require("gpu.mathematics").clz

local plan = {}

plan.MAX_RADIX, plan.STAGE_BITS = 256, 5

local PRIMES = { 7, 5, 3, 2 }
local SMALL = 1 << 30

---@class gpu.FftPass
---@field radix integer the length of a column
---@field stages integer the radices whose product that is, STAGE_BITS each, the first lowest
---@field columns integer in a block
---@field all_columns integer in all blocks
---@field stride integer between a column's results
---@field period integer the length that is left to transform, this pass included
---@field unit number complex.unit of the period
---@field radix_unit number and of the radix
---@field scale number multiplies the results
---@field is_small boolean 32 bits hold every index
---@field share? integer the columns for each group, which the schedule chooses

--- The prime factors, greatest first; nil if one has no butterfly.
---@param length integer
---@return integer[]?
function plan.factors(length)
  local factors = {}
  for _, prime in ipairs(PRIMES) do
    while length % prime == 0 do
      factors[#factors + 1], length = prime, length // prime
    end
  end
  return length == 1 and factors or nil
end

--- The least length from `least` on that has such factors.
---@param least integer
---@return integer
function plan.next_smooth(least)
  local function search(product, index)
    if product >= least then
      return product
    elseif PRIMES[index] == 2 then
      return product << 64 - clz((least - 1) // product)
    end
    return math.min(search(product * PRIMES[index], index), search(product, index + 1))
  end
  return search(1, 1)
end

--- As few radices as hold the factors, and as even as may be.
local function radices_of(factors, count)
  local radices = {}
  for i = 1, count do
    radices[i] = 1
  end
  for _, factor in ipairs(factors) do
    local least = 1
    for i = 2, count do
      least = radices[i] < radices[least] and i or least
    end
    radices[least] = radices[least] * factor
    if radices[least] > plan.MAX_RADIX then
      return radices_of(factors, count + 1)
    end
  end
  return radices
end

local function stages_of(radix, butterflies)
  local stages, shift = 0, 0
  for _, butterfly in ipairs(butterflies) do
    while radix % butterfly == 0 do
      stages, shift, radix = stages | butterfly << shift, shift + plan.STAGE_BITS, radix // butterfly
    end
  end
  return stages
end

--- The passes that transform an axis.
---@param count integer of all the elements
---@param length integer of the axis: more than 1, and with plan.factors
---@param stride integer between neighbours along it
---@param scale number multiplies the results
---@param butterflies integer[] the radices that the schedule has, greatest first
---@return gpu.FftPass[]
function plan.passes(count, length, stride, scale, butterflies)
  local passes, period = {}, length
  for i, radix in ipairs(radices_of(plan.factors(length), 1)) do
    passes[i] = {
      radix = radix,
      stages = stages_of(radix, butterflies),
      columns = period // radix * stride,
      all_columns = count // radix,
      stride = stride,
      period = period,
      unit = complex.unit(period),
      radix_unit = complex.unit(radix),
      scale = period == radix and scale or 1.0,
      is_small = count < SMALL,
    }
    period, stride = period // radix, stride * radix
  end
  return passes
end

return plan
