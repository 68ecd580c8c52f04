-- The benchmark workloads as a user would write them. Each entry's `setup(gpu, scale, options)` returns the
-- function to time; time it up to the end of gpu.sync(). `scale` divides the sizes: 1 on a GPU, 16 on a CPU.
-- `options` is nil but in the rows for `fast` and `checks`, and an entry that can take none says `fixed`.
local formulas = require "formulas"
local uniform = require "uniform"
local with = require "with"

local sqrt, side, option_prices = math.sqrt, formulas.side, formulas.option_prices

local N, M = 1 << 28, 1 << 26

return {
  { name = "saxpy", fixed = true, setup = function(gpu, scale)
    local x, y = uniform(gpu, N // scale, 1), uniform(gpu, N // scale, 2)
    return function() return (2.5 * x + y):eval() end
  end },
  { name = "sum", fixed = true, setup = function(gpu, scale)
    local x = uniform(gpu, N // scale, 1)
    return function() return x:sum() end
  end },
  { name = "fused", setup = function(gpu, scale, options)
    local x, y = uniform(gpu, N // scale, 1), uniform(gpu, N // scale, 2)
    return function()
      return (x * x + y * y):map(sqrt, options):reduce(function(a, b) return a + b end, options)
    end
  end },
  { name = "black-scholes", setup = function(gpu, scale, options)
    local spot = (5 + 25 * uniform(gpu, M // scale, 1)):eval()
    local strike = (1 + 99 * uniform(gpu, M // scale, 2)):eval()
    local years = (0.25 + 9.75 * uniform(gpu, M // scale, 3)):eval()
    return function()
      local call, put = gpu.map(spot, strike, years, option_prices, options)
      return call:eval(), put:eval()
    end
  end },
  { name = "mandelbrot", setup = function(gpu, scale, options)
    local size = side(4096, scale)
    local escape = formulas.escape_in(size)
    return function() return gpu.generate({ size, size }, escape, with(options, { dtype = "i32" })):eval() end
  end },
  { name = "nbody", setup = function(gpu, scale, options)
    local n = side(65536, scale)
    local x, y, z, mass = uniform(gpu, n, 1), uniform(gpu, n, 2), uniform(gpu, n, 3), uniform(gpu, n, 4)
    local pull = formulas.pull_of(x, y, z, mass)
    return function()
      local ax, ay, az = gpu.map(x, y, z, pull, options)
      return ax:eval(), ay:eval(), az:eval()
    end
  end },
  { name = "nbody of objects", setup = function(gpu, scale, options)
    local n = side(65536, scale)
    local x, y, z, mass = uniform(gpu, n, 1), uniform(gpu, n, 2), uniform(gpu, n, 3), uniform(gpu, n, 4)
    local bodies = gpu.map(x, y, z, mass, formulas.Body.new):eval()
    local pull = formulas.pull_of_bodies(bodies)
    return function() return bodies:map(pull, options):eval() end
  end },
  { name = "path tracer", setup = function(gpu, scale, options)
    local scene = require "tracer"
    local view = { width = side(1280, scale), height = side(720, scale), samples = 16, bounces = 8 }
    local function pixel(row, column) return scene:pixel(row, column, view) end
    options = with(options, { dtype = "u8", seed = 1 })
    return function()
      local red, green, blue = gpu.generate({ view.height, view.width }, pixel, options)
      return red:eval(), green:eval(), blue:eval()
    end
  end },
  { name = "1000 launches", setup = function(gpu, _, options)
    local start = uniform(gpu, 1024, 1)
    return function()
      local v = start
      for _ = 1, 1000 do v = v:map(function(a) return a * 0.5 + 1 end, options):eval() end
      return v
    end
  end },
  { name = "list round trip", setup = function(gpu, scale, options)
    local values = {}
    for i = 1, 10000000 // scale do values[i] = i * 1e-7 end
    return function() return gpu.map(values, function(v) return v * 2 end, options):totable() end
  end },
}
