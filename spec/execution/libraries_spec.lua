-- Whole libraries, written with no thought for a device, give what they give in the interpreter.
local gpu = require "gpu"
local check = require "spec.support.check"

local COUNTS = check.sequence(200, function(i) return i - 1 end)
local FRACTIONS = check.sequence(200, function(i) return (i - 1) / 199 end)
local POINTS = check.sequence(200, function(i) return (i * 71 % 200 - 100) / 17 end)

-- For results that pass through the device's mathematics library. The error is absolute near zero.
local function nearly_as_lua(f, ...)
  check.results({ check.map({ ... }, f) }, f, { ... }, function(want, got)
    return math.abs(got - want) <= 1e-11 * math.max(1, math.abs(want))
  end)
end

describe("the easing library", function()
  local easing = require "spec.libraries.easing"

  it("eases along a curve named at run time", function()
    local names = {}
    for name in pairs(easing.curves) do names[#names + 1] = name end
    table.sort(names)
    nearly_as_lua(function(n, t)
      return easing.ease(names[n % #names + 1], t, -3, 10), easing.ease("in_out_back", t, 0, 1, 2.5)
    end, COUNTS, FRACTIONS)
  end)

  it("tweens the fields of a table", function()
    check.as_lua(function(n, x)
      local sprite = { x = x, y = 0, size = 2 }
      local tween, frames = easing.tween(sprite, { x = 100, y = n }, 1.5, "out_bounce"), 0
      while frames < n % 20 and not tween:update(0.1) do frames = frames + 1 end
      return sprite.x, sprite.y, sprite.size, frames
    end, COUNTS, POINTS)
  end)
end)

describe("the noise library", function()
  local noise = require("spec.libraries.noise").new(2024)

  it("gives Perlin noise and sums its octaves", function()
    check.as_lua(function(n, x, y)
      local ridged = { octaves = n % 4 + 1, shape = function(sample) return 1 - math.abs(sample) end }
      return noise:perlin(x, y, n / 7), noise:fractal(x, y, ridged)
    end, COUNTS, POINTS, FRACTIONS)
  end)

  it("gives cellular noise", function()
    check.as_lua(function(x, y) return noise:cellular(x, y) end, POINTS, FRACTIONS)
  end)
end)

describe("the vector library", function()
  local Vector = require "spec.libraries.vector"

  it("bounces a ball", function()
    local gravity = Vector { 0, -9.8, 0 }
    check.as_lua(function(n, speed)
      local position, velocity = Vector(Vector.up), Vector(speed, 1, 0.5)
      for _ = 1, n do
        velocity = (velocity + gravity * 0.02):limit(5)
        position = position + 0.02 * velocity
        if position.y < 0 then position.y, velocity = 0, velocity:reflect(Vector.up) end
      end
      return velocity.length, position:unpack()
    end, COUNTS, POINTS)
  end)

  it("indexes, compares and maps", function()
    check.as_lua(function(n, x)
      local v = Vector(x, n % 3, 0)
      v[n % 3 + 1] = 2
      local longest = Vector.longest(v, -v:cross(Vector.up), Vector(2))
      return longest[n % 2 + 1], longest == v, v:map(function(part, i) return part * i + x end):unpack()
    end, COUNTS, POINTS)
  end)
end)

describe("the colour library", function()
  local Colour = require "spec.libraries.colour"

  it("converts and blends", function()
    local modes, tint = { "darken", "lighten", "multiply", "screen", "overlay" }, Colour.new(0.9, 0.4, 0.1, 0.75)
    check.as_lua(function(n, t)
      local colour = Colour.unpacked(n * 83621):rotate(t * 360)
      local blended = colour:blend(tint, modes[n % #modes + 1])
      return colour:packed(), blended.r, blended.g, blended.b, blended == colour
    end, COUNTS, FRACTIONS)
  end)

  it("follows a gradient", function()
    local heat = Colour.gradient {
      { 0.1, Colour.new "#000020" }, { 0.4, Colour.new "#c02000" }, { 0.7, Colour.new { 1, 0.8, 0 } },
      { 0.9, Colour.new(1, 1, 1) },
    }
    check.as_lua(function(t) return heat(t):packed(), heat(t):hsv().h end, FRACTIONS)
  end)
end)

describe("the hash library", function()
  local hashes = require "spec.libraries.hashes"

  it("sums strings and bytes", function()
    local words = { "", "a", "moon", "a longer piece of text" }
    check.strictly_as_lua(function(n)
      local bytes = hashes.bytes(n * n * 7919)
      return hashes.fnv1a(bytes, hashes.fnv1a(words[n % 4 + 1])), hashes.adler32(bytes)
    end, COUNTS)
  end)

  it("gives SHA-256", function()
    assert.equal(0xBA7816BF, (hashes.sha256():update("abc"):finish()))
    local salt = ("salt"):rep(13)
    check.strictly_as_lua(function(n)
      return hashes.sha256():update(salt):update(hashes.bytes(n * n * n * n)):finish()
    end, COUNTS)
  end)
end)

describe("the library of special functions", function()
  local special = require "spec.libraries.special"

  it("sums series", function()
    nearly_as_lua(function(x, t) return special.erf(x), special.beta(t + 0.1, 2) end, POINTS, FRACTIONS)
  end)

  it("finds roots of polynomials", function()
    check.as_lua(function(n, t)
      return special.bisect(function(x) return special.legendre(n % 9, x) - t end, 0, 1, { tolerance = 1e-6 }) or -1
    end, COUNTS, FRACTIONS)
  end)

  it("reflects the gamma function by recursion", function()
    nearly_as_lua(function(x) return special.gamma(x + 0.01) end, POINTS)
  end)

  it("counts by recursion", function()
    check.strictly_as_lua(function(n) return special.binomial(n // 8 + 10, n % 8) end, COUNTS)
  end)

  it("integrates by recursion", function()
    check.as_lua(function(to) return special.integrate(function(x) return 1 / (1 + x * x) end, 0, to) end, POINTS)
  end)

  it("raises its own messages", function()
    local expected = check.raises(function() special.log_gamma(-2.5) end)
    check.raises(function() check.map({ { 1.5, -2.5 } }, special.log_gamma):totable() end, expected)
  end)
end)

describe("the matrix library", function()
  local Matrix = require "spec.libraries.matrix"

  it("multiplies and raises to powers", function()
    check.as_lua(function(n, x)
      local m = Matrix.from { { 1, x, 0 }, { 0.5, 2, n } }
      local fibonacci = Matrix.from { { 1, 1 }, { 1, 0 } } ^ n
      return (m:transposed() * m + Matrix.identity(3) * x):trace(), fibonacci[1][2]
    end, COUNTS, POINTS)
  end)

  it("solves with pivoting", function()
    check.as_lua(function(n, x)
      local m = Matrix.new(4, 4, function(i, j) return (n * i + j * j * i + n // j) % 7 - 3 end)
      local solution, determinant = m:solve { 1, x, 0, 2 }
      if not solution then return 0, 0, 0 end
      return solution[1], solution[4], determinant
    end, COUNTS, POINTS)
  end)

  it("takes sizes that vary by element", function()
    check.as_lua(function(n)
      return Matrix.new(n % 5 + 1, n % 5 + 1, function(i, j) return 1 / (i + j) end):trace()
    end, COUNTS)
  end)
end)

describe("the Mersenne Twister", function()
  local Twister = require "spec.libraries.twister"

  it("draws words and shuffles", function()
    assert.equal(3499211612, Twister.new():word())
    check.strictly_as_lua(function(seed)
      local generator, sum = Twister.new(seed), 0
      for _ = 1, seed * 7 do sum = sum + generator:word() end
      return sum, generator(), generator(-5, 5), table.unpack(generator:shuffle { 1, 2, 3, 4, 5 }, 1, 5)
    end, COUNTS)
  end)

  it("draws normal deviates", function()
    nearly_as_lua(function(seed)
      local generator, squares = Twister.new(seed), 0
      for _ = 0, seed % 5 do squares = squares + generator:normal() ^ 2 end
      return squares
    end, COUNTS)
  end)
end)

describe("the hypercomplex library", function()
  local hypercomplex = require "spec.libraries.hypercomplex"
  local Complex, Quaternion = hypercomplex.Complex, hypercomplex.Quaternion

  it("finds cube roots by Newton's method", function()
    check.as_lua(function(x, y)
      local z, steps = x + (y + 0.1) * Complex.i, 0
      while steps < 30 and (z ^ 3 - 1):abs() > 1e-9 do z, steps = z - (z ^ 3 - 1) / (3 * z * z), steps + 1 end
      return steps, z:parts()
    end, POINTS, FRACTIONS)
  end)

  it("rotates by quaternions", function()
    nearly_as_lua(function(n, angle)
      return (Quaternion.rotation(angle, 1, 2, n) ^ (n % 5 - 2)):rotate(1, 0, 0.5)
    end, COUNTS, POINTS)
  end)
end)

describe("the ray tracer", function()
  local tracer = require "spec.libraries.ray_tracer"
  local vec, Matte, Sphere = tracer.vec, tracer.Matte, tracer.Sphere
  local scene = tracer.Scene.new({
    tracer.Plane.new(vec(0, 1, 0), -1, tracer.Checks.new(vec(1, 1, 1), vec(0.2, 0.2, 0.2))),
    Sphere.new(vec(-1, 0, 4), 1, Matte.new(vec(1, 0.2, 0.2), 0.5)),
    Sphere.new(vec(1.2, 0, 3.5), 0.9, Matte.new(vec(0.1, 0.1, 0.1), 0.9)),
    Sphere.new(vec(0, -0.6, 2.5), 0.4, Matte.new(vec(0, 1, 0))),
  }, { { position = vec(5, 5, 0), power = 0.7 }, { position = vec(-3, 4, 1), power = 0.3 } })

  local function camera_ray(pixel)
    return tracer.Ray.new(vec(0, 0, 0), vec(pixel % 20 / 20 - 0.5, 0.3 - pixel // 20 / 14, 1))
  end

  it("finds the nearest shape", function()
    check.as_lua(function(pixel)
      local hit = scene:nearest(camera_ray(pixel))
      return hit and hit.distance or -1, hit and hit.shape == scene.shapes[2]
    end, COUNTS)
  end)

  it("renders shadows and mirrors", function()
    check.as_lua(function(pixel)
      local colour = scene:trace(camera_ray(pixel), 2)
      return colour.x, colour.y, colour.z
    end, COUNTS)
  end)
end)

describe("the path tracer", function()
  local scene, view = require "examples.tracer", { width = 20, height = 10, samples = 3, bounces = 6 }

  it("gives each pixel what Lua gives with the same random numbers #compiled", function()
    local function pixel(n) return scene:pixel(n // 20 + 1, n % 20 + 1, view) end
    local random, draws, row, used = math.random, gpu.zeros { #COUNTS, 500 }, nil, 0
    gpu.each(#COUNTS, function(i)
      for k = 1, #draws[i] do draws[i][k] = random() end
    end, { seed = 5 })
    local results = { gpu.map(COUNTS, pixel, { seed = 5 }) }
    finally(function() rawset(math, "random", random) end)
    rawset(math, "random", function()
      used = used + 1
      return row[used]
    end)
    check.results(results, function(n)
      row, used = draws[n + 1], 0
      return pixel(n)
    end, { COUNTS }, check.is_identical)
  end)
end)
