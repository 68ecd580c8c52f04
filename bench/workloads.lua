-- The benchmark workloads as a user would write them. Each entry's `setup(gpu, scale)` returns the
-- function to time; time it up to the end of gpu.sync(). `scale` divides the sizes: 1 on a GPU, 16 on a CPU.
local sqrt, exp, log, abs = math.sqrt, math.exp, math.log, math.abs
local uniform = require "uniform"

local function side(n, scale) return math.floor(n / sqrt(scale)) end

local function cdf(d)
  local q = 1 / (1 + 0.2316419 * abs(d))
  local p = 0.3989423 * exp(-0.5 * d * d) * q
    * (0.3193815 + q * (-0.3565638 + q * (1.781478 + q * (-1.821256 + q * 1.330274))))
  return d > 0 and 1 - p or p
end

local function option_prices(spot, strike, years)
  local v = 0.3 * sqrt(years)
  local d1 = (log(spot / strike) + 0.065 * years) / v
  local a, b, e = cdf(d1), cdf(d1 - v), strike * exp(-0.02 * years)
  return spot * a - e * b, e * (1 - b) - spot * (1 - a)
end

local Vec = {}
Vec.__index = Vec

function Vec.new(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vec) end
function Vec.__add(a, b) return Vec.new(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vec.__sub(a, b) return Vec.new(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vec.__mul(a, k) return Vec.new(a.x * k, a.y * k, a.z * k) end
function Vec:dot(b) return self.x * b.x + self.y * b.y + self.z * b.z end

local Body = {}
Body.__index = Body

function Body.new(x, y, z, mass) return setmetatable({ position = Vec.new(x, y, z), mass = mass }, Body) end

function Body:pull_on(other)
  local offset = self.position - other.position
  local r2 = offset:dot(offset) + 0.01
  return offset * (self.mass / (r2 * sqrt(r2)))
end

local N, M = 1 << 28, 1 << 26

return {
  { name = "saxpy", setup = function(gpu, scale)
    local x, y = uniform(gpu, N // scale, 1), uniform(gpu, N // scale, 2)
    return function() return (2.5 * x + y):eval() end
  end },
  { name = "sum", setup = function(gpu, scale)
    local x = uniform(gpu, N // scale, 1)
    return function() return x:sum() end
  end },
  { name = "fused", setup = function(gpu, scale)
    local x, y = uniform(gpu, N // scale, 1), uniform(gpu, N // scale, 2)
    return function()
      return (x * x + y * y):map(sqrt):reduce(function(a, b) return a + b end)
    end
  end },
  { name = "black-scholes", setup = function(gpu, scale)
    local spot = (5 + 25 * uniform(gpu, M // scale, 1)):eval()
    local strike = (1 + 99 * uniform(gpu, M // scale, 2)):eval()
    local years = (0.25 + 9.75 * uniform(gpu, M // scale, 3)):eval()
    return function()
      local call, put = gpu.map(spot, strike, years, option_prices)
      return call:eval(), put:eval()
    end
  end },
  { name = "mandelbrot", setup = function(gpu, scale)
    local size = side(4096, scale)
    local function escape(i, j)
      local cr, ci = -2 + 3 * (j - 1) / size, -1.5 + 3 * (i - 1) / size
      local zr, zi, n = 0, 0, 0
      while n < 1000 and zr * zr + zi * zi <= 4 do
        zr, zi, n = zr * zr - zi * zi + cr, 2 * zr * zi + ci, n + 1
      end
      return n
    end
    return function() return gpu.generate({ size, size }, escape, { dtype = "i32" }):eval() end
  end },
  { name = "nbody", setup = function(gpu, scale)
    local n = side(65536, scale)
    local x, y, z, mass = uniform(gpu, n, 1), uniform(gpu, n, 2), uniform(gpu, n, 3), uniform(gpu, n, 4)
    local function pull(px, py, pz)
      local fx, fy, fz = 0, 0, 0
      for j = 1, #x do
        local dx, dy, dz = x[j] - px, y[j] - py, z[j] - pz
        local r2 = dx * dx + dy * dy + dz * dz + 0.01
        local w = mass[j] / (r2 * sqrt(r2))
        fx, fy, fz = fx + dx * w, fy + dy * w, fz + dz * w
      end
      return fx, fy, fz
    end
    return function()
      local ax, ay, az = gpu.map(x, y, z, pull)
      return ax:eval(), ay:eval(), az:eval()
    end
  end },
  { name = "nbody of objects", setup = function(gpu, scale)
    local n = side(65536, scale)
    local x, y, z, mass = uniform(gpu, n, 1), uniform(gpu, n, 2), uniform(gpu, n, 3), uniform(gpu, n, 4)
    local bodies = gpu.map(x, y, z, mass, Body.new):eval()
    local function pull(body)
      local force = Vec.new(0, 0, 0)
      for j = 1, #bodies do force = force + bodies[j]:pull_on(body) end
      return force
    end
    return function() return bodies:map(pull):eval() end
  end },
  { name = "path tracer", setup = function(gpu, scale)
    local scene = require "tracer"
    local view = { width = side(1280, scale), height = side(720, scale), samples = 16, bounces = 8 }
    local function pixel(row, column) return scene:pixel(row, column, view) end
    return function()
      local red, green, blue = gpu.generate({ view.height, view.width }, pixel, { dtype = "u8", seed = 1 })
      return red:eval(), green:eval(), blue:eval()
    end
  end },
  { name = "1000 launches", setup = function(gpu)
    local start = uniform(gpu, 1024, 1)
    return function()
      local v = start
      for _ = 1, 1000 do v = v:map(function(a) return a * 0.5 + 1 end):eval() end
      return v
    end
  end },
  { name = "list round trip", setup = function(gpu, scale)
    local values = {}
    for i = 1, 10000000 // scale do values[i] = i * 1e-7 end
    return function() return gpu.map(values, function(v) return v * 2 end):totable() end
  end },
}
