-- For each of algorithms.lua, check(results, inputs...) raises unless the results follow from the inputs. What plain
-- Lua would take too long over is checked on the device, with maps and sums alone.
local gpu = require "gpu"
local compare = require "verify.compare"

local expect, samples, at = compare.expect, compare.samples, compare.element

local checks = {}

local function scramble(x)
  local h = gpu.float_bits(x) * 0x9E3779B97F4A7C15
  return (h ~ h >> 29) * 0xBF58476D1CE4E5B9
end

local function count_wrong(n, is_right)
  return gpu.generate(n, function(i) return not is_right(i) end):count()
end

function checks.stencil(results, grid, f)
  for _, i in ipairs(samples(#grid, 10)) do
    local rows, got = {}, results[1][i]:totable()
    for d = -1, 1 do rows[d] = grid[i + d] and grid[i + d]:totable() or {} end
    for j = 1, #got do
      expect(("cell %d, %d"):format(i, j), f(function(di, dj) return rows[di][j + dj] or 0 end), got[j], 1e-6)
    end
  end
end

function checks.scan(results, terms)
  local sums = results[1]
  expect("the count of wrong sums", 0,
    count_wrong(#terms, function(i) return sums[i] == (sums[i - 1] or 0) + terms[i] end))
end

function checks.filter(results, x)
  local kept, ends = results[1], math.min(#x, 100000)
  expect("the length", x:count(function(v) return v > 0.5 end), #kept)
  local hash = x:map(function(v) return v > 0.5 and scramble(v) or 0 end):sum()
  expect("the difference of hashes", 0, hash - kept:map(scramble):sum())
  for _, first in ipairs { 1, #x - ends + 1 } do
    local want = {}
    for _, v in ipairs(x:slice(first, first + ends - 1):totable()) do want[#want + 1] = v > 0.5 and v or nil end
    local start = first == 1 and 1 or #kept - #want + 1
    for i, v in ipairs(kept:slice(start, start + #want - 1):totable()) do expect("an element", want[i], v) end
  end
end

function checks.sort(results, x)
  local sorted = results[1]
  expect("the count of descents", 0, count_wrong(#x - 1, function(i) return sorted[i] <= sorted[i + 1] end))
  expect("the difference of hashes", 0, x:map(scramble):sum() - sorted:map(scramble):sum())
end

function checks.histogram(results, pixels)
  for bin, count in ipairs(results[1]:totable()) do
    expect("bin " .. bin, pixels:count(function(v) return v == bin - 1 end), count)
  end
end

function checks.matmul(results, a, b)
  for _, j in ipairs(samples(b.shape[2], 8)) do
    local column, got = b:take(j, 2):totable(), results[1]:take(j, 2):totable()
    for _, i in ipairs(samples(#a, 8)) do
      local sum = 0
      for k, v in ipairs(a[i]:totable()) do sum = sum + v * column[k] end
      expect(("element %d, %d"):format(i, j), sum, got[i], 1e-5 * sum)
    end
  end
end

function checks.fft(results, re, im)
  local n = #re
  for _, k in ipairs(samples(n, 8)) do
    local real, imaginary = gpu.map(re, im, function(x, y, j)
      local angle = -2 * math.pi * ((j - 1) * (k - 1) % n) / n
      local c, s = math.cos(angle), math.sin(angle)
      return gpu.f64(x) * c - gpu.f64(y) * s, gpu.f64(x) * s + gpu.f64(y) * c
    end, { index = true })
    -- The first bin is about n / 2, and the others about the root of n.
    local tolerance = k == 1 and 1e-6 * n or 1e-4 * math.sqrt(n)
    expect("the real part of bin " .. k, real:sum(), at(results[1], k), tolerance)
    expect("the imaginary part of bin " .. k, imaginary:sum(), at(results[2], k), tolerance)
  end
end

return checks
