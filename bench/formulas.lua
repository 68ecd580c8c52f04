-- The functions that the workloads share with the plain loops of peers/lua, so LuaJIT must be able to read this file.
local sqrt, exp, log, abs = math.sqrt, math.exp, math.log, math.abs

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

local function escape_in(size)
  return function(i, j)
    local cr, ci = -2 + 3 * (j - 1) / size, -1.5 + 3 * (i - 1) / size
    local zr, zi, n = 0, 0, 0
    while n < 1000 and zr * zr + zi * zi <= 4 do
      zr, zi, n = zr * zr - zi * zi + cr, 2 * zr * zi + ci, n + 1
    end
    return n
  end
end

-- LuaJIT's arrays do not know their length, so there it is given.
local function pull_of(x, y, z, mass, n)
  return function(px, py, pz)
    local fx, fy, fz = 0, 0, 0
    for j = 1, n or #x do
      local dx, dy, dz = x[j] - px, y[j] - py, z[j] - pz
      local r2 = dx * dx + dy * dy + dz * dz + 0.01
      local w = mass[j] / (r2 * sqrt(r2))
      fx, fy, fz = fx + dx * w, fy + dy * w, fz + dz * w
    end
    return fx, fy, fz
  end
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

local function pull_of_bodies(bodies)
  return function(body)
    local force = Vec.new(0, 0, 0)
    for j = 1, #bodies do force = force + bodies[j]:pull_on(body) end
    return force
  end
end

-- Of a matrix in compressed rows, and a vector.
local function row_product(starts, columns, values, x)
  return function(i)
    local sum = 0
    for k = starts[i], starts[i + 1] - 1 do sum = sum + values[k] * x[columns[k]] end
    return sum
  end
end

-- A tone curve for 8-bit pixels.
local gamma = {}
for level = 0, 255 do gamma[level + 1] = math.floor(255 * (level / 255) ^ (1 / 2.2) + 0.5) end

-- A temperature that diffusion between insulated walls only fades, so that its exact future is known.
local function standing_wave(i, j, k, shape)
  local function along(at, axis) return math.cos(math.pi * axis * (at - 0.5) / shape[axis]) end
  return along(i, 1) * along(j, 2) * along(k, 3)
end

local function side(n, scale) return math.floor(n / sqrt(scale)) end

return {
  cdf = cdf, option_prices = option_prices, escape_in = escape_in, pull_of = pull_of, Body = Body,
  pull_of_bodies = pull_of_bodies, row_product = row_product, gamma = gamma, standing_wave = standing_wave, side = side,
}
