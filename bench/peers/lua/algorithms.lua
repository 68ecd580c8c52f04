-- algorithms.lua as plain loops, in the form of workloads.lua beside this file.
local data = require "peers.lua.data"
local side = require("formulas").side

local size, array, uniform = data.size, data.array, data.uniform

local loops = {}

function loops.stencil(scale)
  local n = side(8192, scale)
  local grid, out = data.matrix(n, 1), array(n * n)
  return function()
    for i = 1, n do
      for j = 1, n do
        local at = (i - 1) * n + j
        local above, below = i > 1 and grid[at - n] or 0, i < n and grid[at + n] or 0
        local left, right, here = j > 1 and grid[at - 1] or 0, j < n and grid[at + 1] or 0, grid[at]
        out[at] = here + 0.2 * (above + below + left + right - 4 * here)
      end
    end
    return n * n, out
  end
end

function loops.scan(scale)
  local n = size(28, scale)
  local terms, sums = data.integers(n, 4, "int32_t"), array(n, "int32_t")
  return function()
    local sum = 0
    for i = 1, n do
      sum = sum + terms[i]
      sums[i] = sum
    end
    return n, sums
  end
end

function loops.filter(scale)
  local n = size(28, scale)
  local x, kept = uniform(n, 1), array(n)
  return function()
    local count = 0
    for i = 1, n do
      local v = x[i]
      if v > 0.5 then
        count = count + 1
        kept[count] = v
      end
    end
    return count, kept
  end
end

function loops.sort(scale)
  local n = size(26, scale)
  local x, sorted = uniform(n, 1), {}
  return function()
    for i = 1, n do sorted[i] = x[i] end
    table.sort(sorted)
    return n, sorted
  end
end

function loops.histogram(scale)
  local n = size(28, scale)
  local pixels = data.integers(n, 256, "uint8_t")
  return function()
    local bins = array(256, "int32_t")
    for i = 1, n do
      local bin = pixels[i] + 1
      bins[bin] = bins[bin] + 1
    end
    return 256, bins
  end
end

function loops.matmul(scale, share)
  local n = side(4096, scale)
  local a, b, c, sums = data.matrix(n, 1), data.matrix(n, 2), array(n * n), array(n, "double")
  return function()
    for row = 0, n * n * share - 1, n do
      for k = 1, n do
        local factor, start = a[row + k], (k - 1) * n
        for j = 1, n do sums[j] = sums[j] + factor * b[start + j] end
      end
      for j = 1, n do c[row + j], sums[j] = sums[j], 0 end
    end
    return n * n, c
  end
end

-- Stockham's, in radix 2.
function loops.fft(scale)
  local n, half = size(24, scale), size(23, scale)
  local input, buffers = { uniform(n, 1), uniform(n, 2) }, { { array(n), array(n) }, { array(n), array(n) } }
  local cosines = data.filled(half, "float", function(i) return math.cos(math.pi * (i - 1) / half) end)
  local sines = data.filled(half, "float", function(i) return -math.sin(math.pi * (i - 1) / half) end)
  local function pass(run, re, im, next_re, next_im)
    for i = 1, half do
      local start = i - 1 - (i - 1) % run
      local c, s, to = cosines[start + 1], sines[start + 1], i + start
      local ar, ai, br, bi = re[i], im[i], re[i + half], im[i + half]
      local dr, di = ar - br, ai - bi
      next_re[to], next_im[to] = ar + br, ai + bi
      next_re[to + run], next_im[to + run] = dr * c - di * s, dr * s + di * c
    end
  end
  return function()
    local from, run, turn = input, 1, 1
    while run < n do
      pass(run, from[1], from[2], buffers[turn][1], buffers[turn][2])
      from, run, turn = buffers[turn], run * 2, 3 - turn
    end
    return n, from[1], from[2]
  end
end

return loops
