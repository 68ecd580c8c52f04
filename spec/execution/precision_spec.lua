local gpu = require "gpu"
local check = require "spec.support.check"
local f32 = check.f32

local SINGLES = { 0.0, -0.0, 0.1, 1 / 3, -2.5, 7.0, 1 + 2 ^ -12, 2 ^ 24, 1e-20, 1e-40, 3e38, math.huge, 0 / 0 }
for i, x in ipairs(SINGLES) do SINGLES[i] = f32(x) end

-- f over f32 arrays gives what `rounded`, which spells out every rounding, gives in the interpreter.
local function rounds_as(f, rounded, ...)
  local inputs = { ... }
  local arrays = check.sequence(#inputs, function(k) return gpu.array(inputs[k], "f32") end)
  local results = { check.map(arrays, f) }
  local dtypes = check.sequence(#results, function(r) return results[r].dtype end)
  check.results(results, rounded, inputs, check.is_identical)
  return table.concat(dtypes, " ")
end

describe("f32", function()
  it("rounds every operation, and contracts none #compiled", function()
    assert.equal("f32 f32 f32 f32 f32 f32 f32 f32", rounds_as(
      function(a, b) return a + b, a - b, a * b, a / b, a * b - a, a ^ 2, math.sqrt(a), math.min(-a, math.abs(b)) end,
      function(a, b)
        return f32(a + b), f32(a - b), f32(a * b), f32(a / b), f32(f32(a * b) - a), f32(a * a), f32(math.sqrt(a)),
          math.min(-a, math.abs(b))
      end, check.pairs_of(SINGLES, SINGLES)))
  end)

  it("floors its quotients and remainders", function()
    rounds_as(function(a, b) return a // b, a % b, math.fmod(a, b) end,
      function(a, b) return f32(a / b) // 1, f32(a % b), math.fmod(a, b) end,
      check.pairs_of({ 0.0, -0.0, 7.5, -7.5, f32(0.1), 1e6 }, { 2.0, -2.0, f32(0.3), -0.25 }))
  end)

  it("rounds the integers and plain floats that it meets, in comparisons too #compiled", function()
    local k, n, t = 0.1, (1 << 24) + 1, { 0.7 }
    assert.equal("f32 f32 f32 bool bool bool", rounds_as(
      function(x) return x * 0.3 + k, x + n, x * t[1], x == 0.1, x > k, x == n end,
      function(x)
        return f32(f32(x * f32(0.3)) + f32(k)), f32(x + f32(n)), f32(x * f32(t[1])), x == f32(0.1), x > f32(k),
          x == f32(n)
      end, SINGLES))
  end)

  it("rounds a plain float where paths merge, and keeps a sum single #compiled", function()
    assert.equal("f32 f32 f32", rounds_as(function(x)
      local from_float, from_integer = 0.0, 0
      for _ = 1, 10 do from_float, from_integer = from_float + x, from_integer + x end
      return x > 1 and x or 0.1, from_float, from_integer
    end, function(x)
      local s = 0.0
      for _ = 1, 10 do s = f32(s + x) end
      return x > 1 and x or f32(0.1), s, s
    end, SINGLES))
  end)

  it("leaves alone the plain floats that it has not met", function()
    local k = 0.1
    assert.equal("f64 f32", rounds_as(function(x) return k * 3, x + k * 3 end,
      function(x) return k * 3, f32(x + f32(k * 3)) end, SINGLES))
  end)

  it("gives way to a value from an f64 array or gpu.f64", function()
    local doubles = gpu.array { 0.1 }
    assert.equal("f64 f64 bool", rounds_as(function(x) return x * doubles[1], gpu.f64(x) * 0.1, x == doubles[1] end,
      function(x) return x * 0.1, x * 0.1, x == 0.1 end, SINGLES))
  end)

  it("comes from captured arrays and gpu.f32 too", function()
    local singles, inputs = gpu.array({ 0.1 }, "f32"), { { 1, 3, 1000 } }
    local results = { check.map(inputs, function(n) return singles[1] * n, gpu.f32(n / 7) * 0.1 end) }
    check.results(results, function(n) return f32(f32(0.1) * n), f32(f32(n / 7) * f32(0.1)) end, inputs,
      check.is_identical)
    assert.same({ "f32", "f32" }, { results[1].dtype, results[2].dtype })
  end)

  it("is a float to math.type, and floors to an integer", function()
    local function f(x) return math.type(x) == "float", math.floor(x), math.ceil(x) end
    assert.equal("bool i64 i64", rounds_as(f, f, { -2.5, 0.0, 2.0 ^ 40 }))
  end)

  it("has library mathematics of its own precision", function()
    local inputs = { { 0.125, 0.75, 2.5, 11.0 } }
    local function f(x) return math.sin(x), math.cos(x), math.exp(x), math.log(x), math.atan(x, 2), x ^ 1.5 end
    local results = { gpu.array(inputs[1], "f32"):map(f) }
    for _, result in ipairs(results) do assert.equal("f32", result.dtype) end
    check.results(results, f, inputs, check.within(2 ^ -19))
  end)
end)

describe("the option", function()
  it("`precision` makes plain floats single #compiled", function()
    local k = 0.1
    local result = gpu.map({ 1, 2, 1000 }, function(n) return n / 7 + k end, { precision = "f32" })
    assert.equal("f32", result.dtype)
    check.results({ result }, function(n) return f32(f32(n / 7) + f32(k)) end, { { 1, 2, 1000 } }, check.is_identical)
  end)

  it("`fast` stays close to the exact result", function()
    local inputs = { check.sequence(100, function(i) return i / 16 end) }
    local function f(x) return x * x + 1 / x + math.sqrt(x) * math.exp(-x) end
    check.results({ gpu.map(inputs[1], f, { fast = true }) }, f, inputs, check.within(1e-9))
    check.results({ gpu.array(inputs[1], "f32"):map(f, { fast = true }) }, f, inputs, check.within(1e-4))
  end)

  it("`checks = false` changes nothing in range, and does not stick", function()
    local a = gpu.array { 10, 20, 30 }
    local function f(i) return a[i] + 1 end
    check.identical({ 31, 11 }, gpu.map({ 3, 1 }, f, { checks = false }):totable())
    check.raises(function() gpu.map({ 4, 1 }, f):totable() end, "(element 1)")
  end)

  it("`checks = false` leaves no guard on any read of one expression #compiled", function()
    local a, b = gpu.array { 1.0, 2, 3 }, gpu.array { 4.0, 5, 6 }
    local result = gpu.map({ 1, 2 }, function(i) return gpu.fma(a[i], b[i + 1], a[4 - i]) end, { checks = false })
    assert.is_nil(result:source "opencl":find "%? a%d+%[")
    check.identical({ 8.0, 14.0 }, result:totable())
  end)

  local function identity(x) return x end
  for dtype, range in pairs {
    i8 = { -128, 127 }, u8 = { 0, 255 }, i16 = { -32768, 32767 }, u16 = { 0, 65535 },
    i32 = { -(1 << 31), (1 << 31) - 1 }, u32 = { 0, (1 << 32) - 1 },
  } do
    it(("`dtype = %q` holds its whole range and nothing more"):format(dtype), function()
      local result = gpu.map(range, identity, { dtype = dtype })
      assert.equal(dtype, result.dtype)
      check.identical(range, result:totable())
      for _, outside in ipairs { range[1] - 1, range[2] + 1, 1 << 40 } do
        check.raises(function() gpu.map({ 0, outside }, identity, dtype):totable() end, tostring(outside), "element 2")
      end
    end)
  end

  it("`dtype` takes floats as integers only if they are whole", function()
    check.identical({ 3, 0, math.mininteger }, gpu.map({ 3.0, -0.0, -0x1p63 }, identity, "i64"):totable())
    for _, x in ipairs { 1.5, 0x1p63, math.huge, 0 / 0 } do
      check.raises(function() gpu.map({ 1.0, x }, identity, "i64"):totable() end, "(element 2)")
    end
  end)

  it("`dtype = \"f32\"` rounds floats, and raises for an integer that it cannot hold", function()
    check.identical({ f32(0.1) }, gpu.map({ 0.1 }, identity, "f32"):totable())
    check.identical({ 0x1p24 }, gpu.map({ 1 << 24 }, identity, "f32"):totable())
    check.raises(function() gpu.map({ (1 << 24) + 1 }, identity, "f32"):totable() end, "16777217")
  end)

  it("`dtype` is a list for several results", function()
    local small, single = gpu.map({ 1, 2 }, function(n) return n, n / 2 end, { dtype = { "u8", "f32" } })
    assert.same({ "u8", "f32" }, { small.dtype, single.dtype })
    check.identical({ { 1, 2 }, { 0.5, 1.0 } }, { small:totable(), single:totable() })
  end)
end)

describe("gpu.u8 and its kin", function()
  local function wrap(x) return gpu.u8(x), gpu.i8(x), gpu.u16(x), gpu.i16(x), gpu.u32(x), gpu.i32(x) end

  it("truncate and wrap, on the host as on the device", function()
    check.identical({ 255, -1, 65535, -1, 0xFFFFFFFF, -1 }, { wrap(-1.9) })
    check.strictly_as_lua(wrap, check.integers)
    check.strictly_as_lua(wrap, { -0.0, 0.9, -1.9, 255.5, 256.0, 70000.25, -0x1p31 - 1, 0x1p40 + 3 })
  end)

  it("raise on NaN", function()
    check.raises(function() gpu.map({ 1.0, 0 / 0 }, wrap):totable() end, "(element 2)")
  end)
end)
