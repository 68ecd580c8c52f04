-- workloads.lua as plain loops. Each takes the scale and the share of its work to do, and returns the function to time,
-- which returns the length of its results and then each of them.
local data = require "peers.lua.data"
local formulas = require "formulas"

local sqrt, side, size, array, uniform = math.sqrt, formulas.side, data.size, data.array, data.uniform

local loops = {}

function loops.saxpy(scale)
  local n = size(28, scale)
  local x, y, out = uniform(n, 1), uniform(n, 2), array(n)
  return function()
    for i = 1, n do out[i] = 2.5 * x[i] + y[i] end
    return n, out
  end
end

function loops.sum(scale)
  local n = size(28, scale)
  local x = uniform(n, 1)
  return function()
    local sum = 0
    for i = 1, n do sum = sum + x[i] end
    return 1, { sum }
  end
end

function loops.fused(scale)
  local n = size(28, scale)
  local x, y = uniform(n, 1), uniform(n, 2)
  return function()
    local sum = 0
    for i = 1, n do
      local a, b = x[i], y[i]
      sum = sum + sqrt(a * a + b * b)
    end
    return 1, { sum }
  end
end

loops["black-scholes"] = function(scale)
  local n, option_prices = size(26, scale), formulas.option_prices
  local spot, strike, years = uniform(n, 1, 5, 30), uniform(n, 2, 1, 100), uniform(n, 3, 0.25, 10)
  local call, put = array(n), array(n)
  return function()
    for i = 1, n do call[i], put[i] = option_prices(spot[i], strike[i], years[i]) end
    return n, call, put
  end
end

function loops.mandelbrot(scale)
  local n = side(4096, scale)
  local counts, escape = array(n * n, "int32_t"), formulas.escape_in(n)
  return function()
    for i = 1, n do
      for j = 1, n do counts[(i - 1) * n + j] = escape(i, j) end
    end
    return n * n, counts
  end
end

function loops.nbody(scale, share)
  local n = side(65536, scale)
  local x, y, z, mass = uniform(n, 1), uniform(n, 2), uniform(n, 3), uniform(n, 4)
  local ax, ay, az, pull = array(n), array(n), array(n), formulas.pull_of(x, y, z, mass, n)
  return function()
    for i = 1, n * share do ax[i], ay[i], az[i] = pull(x[i], y[i], z[i]) end
    return n, ax, ay, az
  end
end

loops["nbody of objects"] = function(scale, share)
  local n, bodies = side(65536, scale), {}
  local x, y, z, mass = uniform(n, 1), uniform(n, 2), uniform(n, 3), uniform(n, 4)
  for i = 1, n do bodies[i] = formulas.Body.new(x[i], y[i], z[i], mass[i]) end
  local pull = formulas.pull_of_bodies(bodies)
  return function()
    local forces = {}
    for i = 1, n * share do forces[i] = pull(bodies[i]) end
    return n, data.field(forces, "x"), data.field(forces, "y"), data.field(forces, "z")
  end
end

loops["1000 launches"] = function()
  local start, out = uniform(1024, 1), array(1024)
  return function()
    local v = start
    for _ = 1, 1000 do
      for i = 1, 1024 do out[i] = v[i] * 0.5 + 1 end
      v = out
    end
    return 1024, v
  end
end

loops["list round trip"] = function(scale)
  local values = {}
  for i = 1, 10000000 / scale do values[i] = i * 1e-7 end
  return function()
    local doubled = {}
    for i = 1, #values do doubled[i] = values[i] * 2 end
    return #doubled, doubled
  end
end

return loops
