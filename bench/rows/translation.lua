-- The row that times the translation of one function that uses six of the specs' libraries,
-- which have over 500 lines. The time runs from the call to the text of its kernel.
local gpu = require "gpu"

local LIBRARIES = { "colour", "easing", "hypercomplex", "noise", "special", "vector" }
local RUNS = 9

local root = (debug.getinfo(1, "S").source:match("^@(.*/)") or "./") .. "../../"

local SHADER = [[
local Colour, easing, hypercomplex, noises, special, Vector = ...
local noise, heat = noises.new(7), Colour.gradient { { 0, Colour.new "#000020" }, { 1, Colour.new(1, 0.8, 0) } }
local curves, modes = { "in_out_quad", "out_bounce", "in_out_back" }, { "darken", "multiply", "screen", "overlay" }
return function(x, n)
  local position, velocity = Vector(x, 1, 0), Vector(1, 0, x)
  for _ = 1, n do
    velocity = (velocity - Vector.up * 0.2):limit(5)
    position = position + 0.02 * velocity
    if position.y < 0 then position.y, velocity = 0, velocity:reflect(Vector.up) end
  end
  local u, v = (hypercomplex.Quaternion.rotation(x, 1, 2, n) ^ 2):rotate(position:unpack())
  local z = u + v * hypercomplex.Complex.i
  for _ = 1, n do z = z - (z ^ 3 - 1) / (3 * z * z) end
  local height = noise:fractal(z:parts()) + noise:cellular(u, v) + special.erf(x) + special.gamma(x)
  height = height + special.integrate(function(t) return special.legendre(n, t) end, 0, x)
  local colour = heat(easing.ease(curves[n %% 3 + 1], height, 0, 1)):rotate(x * 360)
  return colour:blend(heat(x), modes[n %% 4 + 1]):packed() + %d
end]]

local function translation(bench)
  local libraries = {}
  for i, name in ipairs(LIBRARIES) do libraries[i] = dofile(root .. "spec/libraries/" .. name .. ".lua") end
  local x, n = gpu.array { 0.5 }, gpu.array { 3 }
  for run = 1, RUNS do
    -- Each has code of its own, so that none is found in a cache.
    local f = assert(load(SHADER:format(run)))(table.unpack(libraries))
    local start = os.clock()
    gpu.map(x, n, f):source("cuda")
    bench.record("500 lines", "translate ms", (os.clock() - start) * 1e3)
  end
  bench.record("500 lines", "check", "ok")
end

return { ["500 lines"] = translation }
