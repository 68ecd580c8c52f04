local gpu = require "gpu"
local check = require "spec.support.check"
local identical, raises = check.identical, check.raises

describe("sum and prod", function()
  it("work in i64 on integers, and wrap", function()
    identical(510, gpu.array({ { 255 }, { 255 } }, "u8"):sum())
    identical(math.mininteger, gpu.sum { math.maxinteger, 1 })
    identical(math.maxinteger * 3, gpu.prod { math.maxinteger, 3 })
  end)

  it("count booleans", function()
    identical(2, gpu.sum { true, false, true })
  end)

  it("keep f32, unless given another accumulator", function()
    local a = gpu.array({ 1 << 24, 1 }, "f32")
    identical(0x1p24, a:sum())
    identical(0x1p24 + 1, a:sum "f64")
  end)
end)

describe("min, max, argmin and argmax", function()
  it("find the first of equals", function()
    local a = gpu.array { { 3.0, -1.0, 7.0 }, { 7.0, -1.0, 0.0 } }
    identical({ -1.0, 7.0, 2, 3 }, { a:min(), a:max(), a:argmin(), a:argmax() })
    for _, zeros in ipairs { { 0.0, -0.0 }, { -0.0, 0.0 } } do
      identical({ zeros[1], zeros[1], 1 }, { gpu.min(zeros), gpu.max(zeros), gpu.argmax(zeros) })
    end
  end)

  it("find the first NaN", function()
    local t = check.sequence(100003, function(i) return i + 0.5 end)
    t[70001], t[90000] = 0 / 0, 0 / 0
    local a = gpu.array(t)
    identical({ 0 / 0, 0 / 0, 70001, 70001 }, { a:min(), a:max(), a:argmin(), a:argmax() })
  end)

  it("find the last element, and the only one", function()
    identical({ 3, 1 }, { gpu.argmax { 1.0, 2.0, 3.0 }, gpu.argmax { 1.0 } })
  end)

  it("keep the dtype", function()
    assert.equal("u8", gpu.array({ 1, 2 }, "u8"):max({ lazy = true }).dtype)
    identical(false, gpu.min { true, false })
  end)
end)

describe("mean and var", function()
  it("work in f64 on integers, however large", function()
    identical({ 2.5, 1.25 }, { gpu.mean { 1, 2, 3, 4 }, gpu.var { 1, 2, 3, 4 } })
    identical(0x1p63, gpu.mean { math.maxinteger, math.maxinteger })
  end)

  it("lose nothing to a large offset", function()
    identical(1.25, gpu.var { 1e12 + 1, 1e12 + 2, 1e12 + 3, 1e12 + 4 })
  end)

  it("keep f32", function()
    local mean = gpu.array({ 1, 2 }, "f32"):mean { lazy = true }
    identical({ "f32", 1.5 }, { mean.dtype, mean[1] })
  end)
end)

describe("any, all and count", function()
  it("have Lua's truth", function()
    local mixed = gpu.array { true, false, true }
    identical({ true, false, 2 }, { mixed:any(), mixed:all(), mixed:count() })
    identical({ false, true }, { gpu.any { false }, gpu.all { true } })
    identical({ true, 2 }, { gpu.all { 0, 0 }, gpu.count { 0, 0 } })
  end)

  it("count by a predicate, whatever it returns", function()
    local function odd(x) if x % 2 == 1 then return 0 end end
    identical(2, gpu.count({ 1, 2, 3 }, odd))
    identical({ 2 }, gpu.count({ 1, 2, 3 }, odd, { lazy = true, checks = true }):totable())
    raises(function() gpu.count({ 1 }, 1) end, "count", "function")
  end)
end)

describe("dot", function()
  it("sums the products", function()
    identical(32, gpu.dot({ 1, 2, 3 }, { 4, 5, 6 }))
    local a = gpu.array({ 4097 }, "f32")
    identical(4097.0 * 4097, a:dot(a, "f64"))
  end)

  it("does not broadcast", function()
    raises(function() gpu.dot({ 1, 2 }, { 1 }) end, "dot", "2", "1")
  end)
end)

describe("every reduction", function()
  it("gives its identity for empty input, or an error", function()
    local none = gpu.array({}, "i32")
    identical({ 0, 1, 0, 0 }, { none:sum(), none:prod(), none:count(), none:dot(none) })
    identical({ false, true }, { none:any(), none:all() })
    identical({ 0.0 }, gpu.sum({}, { lazy = true }):totable())
    for _, name in ipairs { "min", "max", "argmin", "argmax", "mean", "var" } do
      raises(function() gpu[name](none) end, "reductions_spec.lua:", name .. ": ", "empty")
    end
  end)

  it("does not wait when lazy #compiled", function()
    local a = gpu.array { 1, 2, 3 }
    local before = gpu.stats().bytes_down
    local total = a:sum { lazy = true }
    assert.equal(before, gpu.stats().bytes_down)
    identical({ 6 }, total:totable())
  end)

  it("keeps no hold on its input", function()
    for _, name in ipairs { "sum", "argmin", "var", "count" } do
      collectgarbage()
      local before = gpu.stats().bytes_live
      local a = gpu.array(check.sequence(100000, function(i) return i + 0.5 end))
      a[name](a)
      a:free()
      assert.is_true(gpu.stats().bytes_live - before < 100000, name)
    end
  end)

  it("refuses bad arguments", function()
    raises(function() gpu.sum({ 1 }, { axis = 2 }) end, "axis", "1..1")
    raises(function() gpu.sum({ 1 }, { lasy = true }) end, "lasy")
    raises(function() gpu.sum({ 1 }, { lazy = 1 }) end, "lazy")
    raises(function() gpu.sum({ 1 }, "bool") end, "numeric")
    raises(function() gpu.mean({ 1 }, "i64") end, "f32 or f64")
    raises(function() gpu.max(1) end, "max", "array or a table")
  end)
end)
