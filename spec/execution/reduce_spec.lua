local gpu = require "gpu"
local check = require "spec.support.check"
local switches = require "spec.support.switches"
local identical, raises, sequence = check.identical, check.raises, check.sequence

local function add(a, b) return a + b end

-- Composes two maps x -> m * x + c, each packed as m << 32 | c. Any element lost, repeated or moved shows.
local function compose(f, g)
  local m = g >> 32
  return ((f >> 32) * m << 32) | ((f * m + g) & 0xFFFFFFFF)
end

local function odd_map(i)
  local h = i * 0x9E3779B97F4A7C15
  return (h ~ (h >> 29)) | (1 << 32)
end

local function fold(f, t, first, last)
  local result = t[first or 1]
  for i = (first or 1) + 1, last or #t do result = f(result, t[i]) end
  return result
end

local SIZES = { 70000, 1000003 }
for power = 1, 16 do table.move({ (1 << power) - 1, 1 << power, (1 << power) + 1 }, 1, 3, #SIZES + 1, SIZES) end

for _, gpu_schedule in ipairs { false, true } do
  local schedule = gpu_schedule and "the GPU schedule #compiled" or "the device's own schedule,"
  describe("reduce, under " .. schedule, function()
    local maps, array
    lazy_setup(function()
      maps = sequence(1000003, odd_map)
      array = gpu.array(maps)
    end)
    before_each(function() switches.set { gpu_schedule = gpu_schedule } end)
    after_each(switches.reset)

    it("keeps order at every size", function()
      for _, n in ipairs(SIZES) do assert.equal(fold(compose, maps, 1, n), array:slice(1, n):reduce(compose), n) end
    end)

    it("applies init once, first", function()
      local init = odd_map(-1)
      for _, n in ipairs { 1, 2, 257, 70000 } do
        assert.equal(compose(init, fold(compose, maps, 1, n)), array:slice(1, n):reduce(compose, { init = init }), n)
      end
    end)

    it("reads views at odd offsets", function()
      local values = sequence(5000, function(i) return i * 37 % 251 end)
      local bytes = gpu.array(values, "u8")
      for _, first in ipairs { 2, 3, 4, 8, 18 } do
        for _, last in ipairs { first, first + 14, 4999 } do
          assert.equal(fold(compose, maps, first, last), array:slice(first, last):reduce(compose))
          assert.equal(fold(add, values, first, last), bytes:slice(first, last):reduce(add))
        end
      end
    end)

    it("takes a pending array of two dimensions", function()
      local grid = gpu.generate({ 301, 67 }, function(i, j) return odd_map((i - 1) * 67 + j) end)
      assert.equal(fold(compose, maps, 1, 301 * 67), grid:reduce(compose))
    end)

    for dtype, extreme in pairs {
      i8 = -128, u8 = 255, i16 = -32768, u16 = 65535, i32 = -(1 << 31), u32 = 0xFFFFFFFF, i64 = math.maxinteger,
      f32 = 0.25, f64 = 0x1p-30,
    } do
      it("adds " .. dtype .. " as Lua does", function()
        local values = sequence(4099, function(i) return i % 3 == 0 and i % 100 or extreme end)
        identical(fold(add, values), gpu.array(values, dtype):reduce(add))
      end)
    end

    it("combines booleans", function()
      local function differ(a, b) return a ~= b end
      for _, n in ipairs { 1, 3, 4099, 4101 } do
        local flags = sequence(n, function(i) return i % 3 == 0 end)
        identical(fold(differ, flags), gpu.reduce(flags, differ))
      end
    end)

    it("gives floats for integers when the function or init does", function()
      identical(10.5, gpu.reduce({ 1, 2, 3, 4 }, add, { init = 0.5 }))
      identical(24.0, gpu.reduce({ 1, 2, 3, 4 }, function(a, b) return a * 1.0 * b end))
    end)

    it("gives a one-element array when lazy", function()
      local result = array:slice(1, 70000):reduce(compose, { lazy = true })
      assert.same({ 1 }, result.shape)
      identical({ fold(compose, maps, 1, 70000) }, result:totable())
    end)

    it("gives the same bits on every run", function()
      local values = sequence(100003, function(i) return 1 / i end)
      local a = gpu.array(values)
      local first = a:reduce(add)
      check.close(fold(add, values), first, 1e-12)
      for _ = 1, 20 do identical(first, a:reduce(add)) end
    end)
  end)
end

describe("reduce", function()
  it("gives init for no elements, or raises", function()
    identical(7, gpu.reduce({}, add, { init = 7 }))
    raises(function() gpu.reduce({}, add) end, "reduce_spec.lua:", "empty")
  end)

  it("reads captured values at each call", function()
    local modulus
    local function modular(a, b) return (a + b) % modulus end
    for _, value in ipairs { 1009, 7919 } do
      modulus = value
      assert.equal(500500 % value, gpu.range(1000):reduce(modular))
    end
  end)

  it("refuses an unknown option", function()
    raises(function() gpu.reduce({ 1 }, add, { inti = 0 }) end, "inti")
  end)
end)

describe("the trial of associativity", function()
  local integers = sequence(100, function(i) return 6 * (i % 7 + 1) end)
  local floats = sequence(100, function(i) return 1 + i / 300 end)

  for _, case in ipairs {
    { "a + b * b", integers }, { "a + b * b", floats }, { "a + 1", integers }, { "a - b", integers },
    { "a * 31 + b", integers }, { "(a + b) / 2", floats }, { "a / b", floats }, { "a + math.sqrt(b)", floats },
  } do
    it(("refuses %s on %ss, every time, and says what to write"):format(case[1], math.type(case[2][1])), function()
      local f = check.load("return function(a, b) return " .. case[1] .. " end")
      for _ = 1, 2 do raises(function() gpu.reduce(case[2], f) end, "associative", "map") end
    end)
  end

  it("is skipped on request", function()
    assert.equal(5, gpu.reduce({ 8, 3 }, function(a, b) return a - b end, { associative = true }))
  end)

  local function gcd(a, b)
    while b ~= 0 do a, b = b, a % b end
    return a
  end
  local function logsumexp(a, b)
    local top = math.max(a, b)
    return top + math.log(math.exp(a - top) + math.exp(b - top))
  end
  for name, case in pairs {
    gcd = { gcd, integers },
    ["the last element"] = { function(_, b) return b end, integers },
    ["a library function"] = { math.max, integers },
    ["a product"] = { function(a, b) return a * b end, floats },
    hypot = { function(a, b) return math.sqrt(a * a + b * b) end, floats },
    logsumexp = { logsumexp, floats },
    ["resistors in parallel"] = { function(a, b) return a * b / (a + b) end, floats },
  } do
    it("accepts " .. name, function() check.close(fold(case[1], case[2]), gpu.reduce(case[2], case[1]), 1e-12) end)
  end

  it("accepts the rounding of f32", function()
    check.close(fold(logsumexp, floats), gpu.array(floats, "f32"):reduce(logsumexp), 1e-4)
  end)
end)
