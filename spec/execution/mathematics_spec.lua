local gpu = require "gpu"
local check = require "spec.support.check"

local vec = gpu.vec

local function of_floats(x)
  return gpu.rsqrt(x), gpu.cbrt(x), gpu.erf(x), gpu.erfc(x), gpu.lgamma(x), gpu.expm1(x), gpu.log1p(x), gpu.sinh(x),
    gpu.cosh(x), gpu.tanh(x), gpu.hypot(x, 3)
end

local function of_integers(a, b)
  return gpu.popcount(a), gpu.clz(a), gpu.ctz(a), gpu.mulhi(a, b), gpu.clz(gpu.i32(a))
end

local function holds_no_double(array)
  assert.equal("f32", array.dtype)
  assert.is_nil(array:source("cuda"):find("double"))
end

-- The call raises the same words at the same line on the host and on the device.
local function fails_alike(call, words)
  local f = check.load("local gpu, row = ...\nreturn function(x)\nlocal r = " .. call .. " return r end", gpu, { 1, 2 })
  check.raises(function() f(1.5) end, "user:3: ", words)
  check.raises(function() gpu.map({ 1.5 }, f):totable() end, "user:3: ", words)
end

describe("the device library's mathematics", function()
  it("has its known values", function()
    check.close({ 2 ^ 0.5, 0.5 ^ (1 / 3), 0.5204998778130465, 0.4795001221869535, math.log(math.pi) / 2,
      math.exp(0.5) - 1, math.log(1.5), 0.5210953054937474, 1.1276259652063807, 0.46211715726000974, 9.25 ^ 0.5 },
      { of_floats(0.5) }, 1e-14)
    check.identical({ 2, 59, 3, -1, 59 }, { of_integers(24, -1) })
    check.identical({ 0, 64, 64, 0, 64 }, { of_integers(0, 5) })
    check.identical({ 1 << 62, -0x1p-104, 10.0 },
      { gpu.mulhi(math.mininteger, math.mininteger), gpu.fma(1 + 0x1p-52, 1 - 0x1p-52, -1), gpu.fma(2, 3, 4) })
    check.identical({ 0x3FF0 << 48, 0xBF800000, 1.0, -1.0 }, { gpu.float_bits(1), gpu.float_bits(-1, "f32"),
      gpu.bits_float(0x3FF0 << 48), gpu.bits_float(0xBF800000, "f32") })
    check.identical({ 0.0, 0.5, 1, 2.5 },
      { gpu.clamp(-1.5, 0, 1), gpu.clamp(0.5, 0, 1), gpu.clamp(7, 0, 1), gpu.mix(0, 10, 0.25) })
  end)
  it("agrees with the host on floats", function()
    check.nearly_as_lua(1e-13, of_floats, check.floats)
  end)
  it("agrees on constants and captured numbers", function()
    local k, n = 0.75, 40
    check.nearly_as_lua(1e-14, function()
      return gpu.erf(k) + gpu.rsqrt(2) + gpu.hypot(k, n), of_integers(n, -3)
    end, { 1 })
  end)
  it("gives whole roots of cubes", function()
    local roots = gpu.range(-3000, 3000)
    assert.is_true(roots:map(function(n) return gpu.cbrt(n * n * n) == n end):all())
    for n = 1, 3000 do assert.equal(n, gpu.cbrt(n * n * n)) end
  end)
  it("keeps f32 #compiled", function()
    local inputs = { 0.125, 0.5, 1.5, 3.25, 7.0 }
    local results = { gpu.array(inputs, "f32"):map(of_floats) }
    holds_no_double(results[1])
    check.results(results, of_floats, { inputs }, check.within(1e-5))
    holds_no_double(gpu.array(inputs, "f32"):map(function(x)
      return gpu.fma(x, 2, 0.1) + gpu.mix(1, 2.5, x) + gpu.clamp(x, 0, 1.5)
        + gpu.bits_float(gpu.float_bits(x, "f32"), "f32")
    end))
  end)
  it("rounds an f32 fma once, on constants too #compiled", function()
    local a, b, c = 1 + 0x1p-12, 1 + 0x1p-12, 0x1p-60
    local varying, constant = gpu.array({ a }, "f32"):map(function(x)
      return gpu.fma(x, b, c), gpu.fma(gpu.f32(a), b, c)
    end)
    check.identical({ 1 + 0x1p-11 + 0x1p-23, 1 + 0x1p-11 + 0x1p-23 }, { varying[1], constant[1] })
  end)
  it("is exact on integers and bits", function()
    check.strictly_as_lua(of_integers, check.pairs_of(check.integers, check.integers))
    check.as_lua(function(a, b)
      local bits = a == a and gpu.float_bits(a) or 0
      local narrow = a == a and gpu.float_bits(a, "f32") or 0
      return gpu.fma(a, b, 0.1), gpu.clamp(a, -1, b), gpu.mix(a, b, 0.25), bits, narrow, gpu.bits_float(bits ~ 1),
        gpu.bits_float(narrow + (5 << 32), "f32")
    end, check.pairs_of(check.floats, check.floats))
  end)
  it("clamps an index to an integer", function()
    local indices = gpu.map({ 2.5, 1e300, -math.huge }, function(x) return gpu.clamp(math.floor(x), 1, 9) end)
    check.identical({ 2, 9, 1 }, indices:totable())
  end)
  for call, words in pairs {
    ["gpu.fma(x, x)"] = "bad argument #3 to 'fma' (number expected, got no value)",
    ["gpu.erf(true)"] = "bad argument #1 to 'erf' (number expected, got boolean)",
    ["gpu.popcount(x)"] = "bad argument #1 to 'popcount' (number has no integer representation)",
    ["gpu.float_bits(x, 'f16')"] = [[bad argument #2 to 'float_bits' ("f32" or "f64" expected)]],
    ["gpu.clamp(x, 0)"] = "bad argument #3 to 'clamp' (number expected, got nil)",
    ["gpu.mix(x, false, 1)"] = "bad argument #2 to 'mix' (number expected, got boolean)",
    ["gpu.vec(x)"] = "bad argument #2 to 'vec' (number expected, got nil)",
    ["gpu.vec(x, x, nil, x)"] = "bad argument #3 to 'vec'",
    ["gpu.vec(x, x, x, x, x)"] = "at most 4 components",
    ["gpu.vec(x, x) + gpu.vec(x, x, x)"] = "attempt to combine vectors of 2 and 3 components",
    ["gpu.vec(x, x) * true"] = "attempt to combine a vector with a boolean value",
    ["gpu.dot(gpu.vec(x, x), x)"] = "bad argument #2 to 'dot' (vector expected, got number)",
    ["gpu.cross(gpu.vec(x, x), gpu.vec(x, x))"] = "3 components expected, got 2",
    ["gpu.sample(x, 1)"] = "array expected, got number",
    ["gpu.sample({}, x)"] = "it is empty",
    ["gpu.sample(row)"] = "bad argument #2 to 'sample' (number expected, got nil)",
    ["gpu.sample(row, x, 'repeat')"] = "bad argument #3 to 'sample'",
    ["gpu.sample(row, x, 1, 1)"] = "only the edge may follow",
    ["gpu.sample(row, (x - x) / 0)"] = "a position that is NaN",
    ["gpu.pack_rgba(x, x)"] = "bad argument #3 to 'pack_rgba' (number expected, got nil)",
    ["gpu.unpack_rgba(x)"] = "number has no integer representation",
  } do
    it("refuses " .. call, function() fails_alike(call, words) end)
  end
end)

describe("vectors", function()
  local function geometry(x, y)
    local a, b, flat, wide = vec(x, y, 2), vec(1, x, y), vec(x, y), vec(x, 1, y, 2.5)
    local c = -(a + b) * 2 - gpu.cross(a, b) / 3 + 1 / (b ^ 2 + 1) + a // 2 % 3
    local unit = gpu.mix(flat, vec(0, 0), 0.5):normalize()
    return c.x, c.y, c.z, gpu.dot(a, b), wide:dot(wide), gpu.length(wide), unit.x, unit.y, a == b,
      gpu.clamp(wide, 0.5, wide * 0.5).w
  end

  it("have their known values", function()
    assert.same({ 32, 5.0, "vec(-3, 6, -3)", "vec(0.6, 0.8)", "vec(0.0, 0.0)", "vec(1, 0, -1, -2)" }, {
      vec(1, 2, 3):dot(vec(4, 5, 6)), gpu.length { x = 3, y = 4 }, tostring(vec(1, 2, 3):cross(vec(4, 5, 6))),
      tostring(gpu.normalize(vec(3, 4))), tostring(vec(0, 0):normalize()), tostring(2 - vec(1, 2, 3, 4)) })
    assert.same({ 1, 2, 3 }, { vec(1, 2, 3):unpack() })
    assert.is_true(vec(1, 2) == vec(1.0, 2) and vec(1, 2) ~= vec(1, 2, 0))
    assert.equal(11, gpu.dot({ 1, 2 }, { 3, 4 }))
  end)
  it("are all that gpu.dot takes on a device #compiled", function()
    check.raises(function() gpu.map({ 1 }, function(x) return gpu.dot({ x }, { x }) end) end, "make them with gpu.vec")
  end)
  it("give the host's bits", function()
    check.as_lua(geometry, check.pairs_of({ 0.0, 1.0, -2.5, 1e200, 0.1 }, { 0.0, 2.0, 0.3, 1.0 }))
  end)
  it("keep f32 #compiled", function()
    holds_no_double(gpu.array({ 1 }, "f32"):map(function(x)
      local v = gpu.clamp(vec(x, 1, 2.5):cross(vec(x, x, x)) * 0.1, -1, 1):normalize()
      return v:dot(v) + gpu.length(vec(x, 2)) + gpu.pack_rgba(v)
    end))
  end)
  it("are captured, stored in arrays and reduced", function()
    local origin, points = vec(1.0, 2.0, 3.0), check.sequence(9, function(i) return vec(i + 0.5, i * 2.0, -1.0) end)
    local moved = gpu.map(points, function(p)
      for _ = 1, p.y do p = p + origin end
      return p
    end)
    assert.is_true(moved[2] == points[2] + 4 * origin)
    assert.equal(points[3]:length(), gpu.map(points, gpu.length)[3])
    assert.is_true(gpu.reduce(points, function(a, b) return a + b end) == vec(49.5, 90, -9))
  end)
end)

describe("gpu.sample", function()
  local row, grid = { 10, 20, 40 }, { { 1, 2, 4 }, { 8, 16, 32 } }
  local places = { -4.5, -1.0, 0.0, 0.25, 1.0, 1.5, 2.0, 2.75, 3.0, 3.5, 4.0, 9.125, 1e300, -math.huge }

  it("interpolates, with each edge", function()
    for edge, want in pairs { [0] = { 5, 20, 0 }, [2] = { 6, 21, 2 }, clamp = { 10, 40, 40 }, wrap = { 25, 25, 20 },
      mirror = { 15, 30, 10 } } do
      assert.same(want, { gpu.sample(row, 0.5, edge), gpu.sample(row, 3.5, edge), gpu.sample(row, 5, edge) })
    end
    assert.same({ 15, 40, 6.75, 7 },
      { gpu.sample(row, 1.5), gpu.sample(row, 3.0, 0 / 0), gpu.sample(grid, 1.5, 1.5),
        gpu.sample({ 7 }, 4.5, "mirror") })
  end)
  for name, source in pairs { tables = grid, arrays = gpu.array(grid, "u8") } do
    it("gives the host's bits from " .. name, function()
      check.as_lua(function(y, x)
        return gpu.sample(source, y, x), gpu.sample(source, y, x, -1.5), gpu.sample(source, y, x, "clamp"),
          gpu.sample(source, y, x, "wrap"), gpu.sample(source, y, x, "mirror"), gpu.sample(source[2], x)
      end, check.pairs_of(places, places))
    end)
  end
  it("takes a channel as a third position, and keeps f32 #compiled", function()
    local image = gpu.range(24):astype("f32"):reshape { 2, 4, 3 }
    local green = gpu.array({ 1.5, 4.5 }, "f32"):map(function(x) return gpu.sample(image, 1.5, x, 2) end)
    holds_no_double(green)
    assert.same({ 9.5, 8.5 }, green:totable())
  end)
  it("blends vectors", function()
    local path = gpu.array { vec(0.0, 2.0), vec(4.0, 6.0) }
    check.as_lua(function(t) return gpu.sample(path, t):unpack() end, places)
  end)
end)

describe("packed colours", function()
  it("have red in the lowest byte", function()
    assert.same({ 0xFF0080FF, 0x00FF0000, 0xFF0000FF },
      { gpu.pack_rgba(1, 0.5, 0), gpu.pack_rgba(-1, 0 / 0, 7, 0), gpu.pack_rgba(vec(1, 0, 0)) })
    check.identical({ 1.0, 0.2, 0.0, 1.0 }, { gpu.unpack_rgba(0xFF0033FF) })
  end)
  it("give the host's bits", function()
    check.strictly_as_lua(function(x)
      local packed = gpu.pack_rgba(x, x / 3, 1 - x, x * x)
      return packed, gpu.pack_rgba(gpu.unpack_rgba(packed)) == packed, gpu.unpack_rgba(packed)
    end, check.floats)
  end)
end)
