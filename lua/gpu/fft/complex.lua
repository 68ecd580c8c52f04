-- Device functions on complex numbers, each a pair of floats, shared by the kernels of a Fourier transform.
local core = require "gpu.core"
local device = require "gpu.kernel"
local mathematics = require "gpu.mathematics"

local static, fma, min = device.static, mathematics.fma, math.min

local complex = {}

--- For each dtype, its conversion, and the highest power that a series needs for angles up to pi / 4.
complex.floats = {
  f32 = { from = core.intrinsics.f32, last_power = 8 },
  f64 = { from = core.intrinsics.f64, last_power = 16 },
}

function complex.times(a_re, a_im, b_re, b_im)
  return fma(a_re, b_re, -(a_im * b_im)), fma(a_re, b_im, a_im * b_re)
end
local times = complex.times

--- The terms of a cosine's or a sine's series from x^power on, over x^power.
local function series(square, power, coefficient, last_power)
  if power >= last_power then
    return coefficient
  end
  local rest = series(square, power + 2, -coefficient / ((power + 1) * (power + 2)), last_power)
  return fma(square, rest, coefficient)
end

--- The angle that `root` takes for this period.
---@param period integer
---@return number
function complex.unit(period)
  return math.pi / (2 * period)
end

--- exp(-2 pi i k / period), for k from 0 to the period. The angle is folded into the first octant in integers, so
--- the error does not grow with the period, and quarter turns are exact. Unlike math.sin, it vectorises on a CPU.
function complex.root(float, k, period, unit)
  local halves = 2 * min(k, period - k)
  local quarters = 2 * min(halves, period - halves)
  local angle = float.from(min(quarters, period - quarters)) * float.from(unit)
  local square, last_power = angle * angle, static(float.last_power)
  local cos, sin = series(square, 0, 1.0, last_power), fma(angle * square, series(square, 3, -1 / 6, last_power), angle)
  if quarters > period - quarters then
    cos, sin = sin, cos
  end
  return halves > period - halves and -cos or cos, k > period - k and sin or -sin
end

--- The roots of unity that the butterflies multiply by, from the 0th.
local COSINES, SINES = {}, {}
for _, radix in ipairs { 3, 5, 7, 8 } do
  COSINES[radix], SINES[radix] = {}, {}
  for k = 0, radix - 1 do
    local angle = 2 * math.pi * (k <= radix / 2 and k or k - radix) / radix
    COSINES[radix][k], SINES[radix][k] = radix == 3 and k > 0 and -0.5 or math.cos(angle), -math.sin(angle)
  end
end

--- A key that might vary would make every launch pack the tables.
local function constant_root(k, radix)
  k = static(k % radix)
  return static(COSINES[radix][k]), static(SINES[radix][k])
end

local function of_power_of_two(re, im, radix, first, step)
  if radix == 1 then
    return { re[first] }, { im[first] }
  end
  local half, out_re, out_im = radix // 2, {}, {}
  local even_re, even_im = of_power_of_two(re, im, half, first, 2 * step)
  local odd_re, odd_im = of_power_of_two(re, im, half, first + step, 2 * step)
  for k = 1, half do
    local x, y = odd_re[k], odd_im[k]
    if 4 * (k - 1) == radix then
      x, y = y, -x
    elseif k > 1 then
      x, y = times(x, y, constant_root(k - 1, radix))
    end
    out_re[k], out_im[k] = even_re[k] + x, even_im[k] + y
    out_re[k + half], out_im[k + half] = even_re[k] - x, even_im[k] - y
  end
  return out_re, out_im
end

--- Inputs j and -j share their cosines, and so do outputs k and -k.
local function of_odd(re, im, radix)
  local half, out_re, out_im = radix // 2, { re[1] }, { im[1] }
  for k = 1, half do
    out_re[1], out_im[1] = out_re[1] + (re[1 + k] + re[1 + radix - k]), out_im[1] + (im[1 + k] + im[1 + radix - k])
    local even_re, even_im, odd_re, odd_im = re[1], im[1], 0.0, 0.0
    for j = 1, half do
      local a, b, cos, sin = 1 + j, 1 + radix - j, constant_root(j * k, radix)
      even_re, even_im = fma(re[a] + re[b], cos, even_re), fma(im[a] + im[b], cos, even_im)
      odd_re, odd_im = fma(im[b] - im[a], sin, odd_re), fma(re[a] - re[b], sin, odd_im)
    end
    out_re[1 + k], out_im[1 + k] = even_re + odd_re, even_im + odd_im
    out_re[1 + radix - k], out_im[1 + radix - k] = even_re - odd_re, even_im - odd_im
  end
  return out_re, out_im
end

--- The transform of a constant few numbers, as lists of their parts. The compiler keeps the lists in registers.
function complex.butterfly(re, im, radix)
  if radix % 2 == 1 then
    return of_odd(re, im, radix)
  end
  return of_power_of_two(re, im, radix, 1, 1)
end

return complex
