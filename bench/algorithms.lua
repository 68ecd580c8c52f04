-- The algorithms' workloads, in the form of workloads.lua. Each `setup` also returns its inputs, for the check.
local side = require("formulas").side
local uniform = require "uniform"
local with = require "with"

local function integers(gpu, n, limit, dtype)
  return uniform(gpu, n, 1):map(function(u) return math.floor(u * limit) end, { dtype = dtype }):eval()
end

local function heat(n) return n(0, 0) + 0.2 * (n(-1, 0) + n(1, 0) + n(0, -1) + n(0, 1) - 4 * n(0, 0)) end

local N, M = 1 << 28, 1 << 26

return {
  { name = "stencil", setup = function(gpu, scale, options)
    local grid = uniform(gpu, { side(8192, scale), side(8192, scale) }, 1)
    return function() return grid:stencil(heat, options):eval() end, grid, heat
  end },
  { name = "scan", setup = function(gpu, scale, options)
    local k = integers(gpu, N // scale, 4, "i32")
    return function() return k:scan(function(a, b) return a + b end, with(options, { dtype = "i32" })):eval() end, k
  end },
  { name = "filter", setup = function(gpu, scale, options)
    local x = uniform(gpu, N // scale, 1)
    return function() return x:filter(function(v) return v > 0.5 end, options):eval() end, x
  end },
  { name = "sort", fixed = true, setup = function(gpu, scale)
    local x = uniform(gpu, M // scale, 1)
    return function() return x:sort():eval() end, x
  end },
  { name = "histogram", fixed = true, setup = function(gpu, scale)
    local pixels = integers(gpu, N // scale, 256, "u8")
    return function() return pixels:histogram(256, { min = 0, max = 256 }):eval() end, pixels
  end },
  { name = "matmul", fixed = true, setup = function(gpu, scale)
    local shape = { side(4096, scale), side(4096, scale) }
    local a, b = uniform(gpu, shape, 1), uniform(gpu, shape, 2)
    return function() return gpu.matmul(a, b):eval() end, a, b
  end },
  { name = "fft", fixed = true, setup = function(gpu, scale)
    local re, im = uniform(gpu, (1 << 24) // scale, 1), uniform(gpu, (1 << 24) // scale, 2)
    return function()
      local a, b = gpu.fft(re, im)
      return a:eval(), b:eval()
    end, re, im
  end },
}
