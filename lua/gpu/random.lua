-- gpu.random. An element is a hash of the seed and its place, so the array is a pending one like any other.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local dtypes = require "gpu.dtypes"

local f32, sqrt, log, cos = core.intrinsics.f32, math.sqrt, math.log, math.cos

local OPTIONS = { "seed", "dtype", "normal" }

local GOLDEN <const> = 0x9E3779B97F4A7C15 -- 2^64 over the golden ratio
local MULTIPLIER <const> = 0xBEA225F9EB34556D
local TURN <const> = 6.283185307179586

--- Three rounds of shifting and multiplying, with the constants of the mx3 mixer. The salt enters after the first, so
--- that two streams are different functions of the place, and not stretches of one sequence.
local function hash(place, start, salt)
  local bits = place * GOLDEN + start
  bits = (bits ~ bits >> 32) * MULTIPLIER + salt
  bits = (bits ~ bits >> 29) * MULTIPLIER
  bits = (bits ~ bits >> 32) * MULTIPLIER
  return bits ~ bits >> 29
end

--- The `start` and `salt` of one of a seed's streams, from the element that follows `skipped` others.
local function stream(seed, number, skipped)
  return hash(2 * number, seed, seed) + skipped * GOLDEN, hash(2 * number + 1, seed, seed)
end

-- Each takes as many of the high bits as its type holds, so nothing is rounded, and least of all up to 1.
local FRACTION = {
  f32 = function(bits) return f32(bits >> 40) * 0x1p-24 end,
  f64 = function(bits) return (bits >> 11) * 0x1p-53 end,
}

-- In (0, 1], and fine near 0, which makes the normal distribution's tails.
local POSITIVE_FRACTION = {
  f32 = function(bits) return f32((bits >> 11) + 1) * 0x1p-53 end,
  f64 = function(bits) return ((bits >> 11) + 1) * 0x1p-53 end,
}

local function uniform(seed, skipped, dtype)
  local fraction, start, salt = FRACTION[dtype], stream(seed, 0, skipped)
  return function(i) return fraction(hash(i, start, salt)) end
end

--- By the Box-Muller transform.
local function normal(seed, skipped, dtype)
  local positive_fraction, start, salt = POSITIVE_FRACTION[dtype], stream(seed, 1, skipped)
  local fraction, angle_start, angle_salt = FRACTION[dtype], stream(seed, 2, skipped)
  return function(i)
    local radius = sqrt(-2 * log(positive_fraction(hash(i, start, salt))))
    return radius * cos(TURN * fraction(hash(i, angle_start, angle_salt)))
  end
end

--- As gpu.random, but for the part of a longer array that follows its first `skipped` elements.
---@param skipped integer
---@param shape gpu.Shape
---@param options? gpu.Dtype|gpu.RandomOptions
---@return gpu.Array
local function after(skipped, shape, options)
  local extents, count = core.shape(shape)
  local given = core.options(options, OPTIONS) or {}
  local dtype = given.dtype == nil and "f64" or core.dtype(given.dtype)
  if not dtypes.is_float[dtype] then
    arguments.refuse("random", "the dtype must be f32 or f64, got %s: map the floats to it, "
      .. "or call math.random(low, high) in gpu.generate", dtype)
  end
  local distribution = arguments.flag("random", given, "normal") and normal or uniform
  local flat <close> = core.generate(count, distribution(core.seed(given.seed), skipped, dtype), dtypes.options[dtype])
  return core.reshape(flat, extents)
end

--- Uniform numbers in [0, 1), or normal ones.
---@param shape gpu.Shape
---@param options? gpu.Dtype|gpu.RandomOptions
---@return gpu.Array
local function random(shape, options)
  return after(0, shape, options)
end

return { random = random, after = after }
