local gpu = require "gpu"
local check = require "spec.support.check"
local identical, raises = check.identical, check.raises

local function holds(dtype, want, array)
  assert.equal(dtype, array.dtype)
  identical(want, array:totable())
end

local function cube() return gpu.array(check.sequence(24, math.abs)):reshape { 2, 3, 4 } end

describe("zeros and full", function()
  it("have the type of the value, or the one asked for", function()
    holds("f64", { { 0.0, 0.0 } }, gpu.zeros { 1, 2 })
    holds("bool", { false }, gpu.zeros(1, "bool"))
    holds("i64", { math.mininteger }, gpu.full(1, math.mininteger))
    holds("f64", { -0.0 }, gpu.full(1.0, -0.0))
    holds("u8", { 2 }, gpu.full(1, 2.0, { dtype = "u8" }))
    holds("f32", { check.f32(0.1) }, gpu.full(1, 0.1, "f32"))
    holds("f64", {}, gpu.zeros(0))
  end)

  it("are exact whatever precision is configured", function()
    finally(function() gpu.configure { precision = "f64" } end)
    gpu.configure { precision = "f32" }
    holds("f64", { 0.1 }, gpu.full(1, 0.1))
    holds("f64", { 0.1 }, gpu.array { 0.1 })
  end)

  it("refuse bad arguments at the call", function()
    raises(function() gpu.full(0, 300, "u8") end, "array_operations_spec.lua:", "full", "300")
    raises(function() gpu.full(1, print) end, "full", "function")
    raises(function() gpu.full(1) end, "nil")
    raises(function() gpu.zeros(-1) end, "-1")
    raises(function() gpu.zeros { 1 << 30, 1 << 30 } end, "2^48")
  end)
end)

describe("range", function()
  it("gives the integers that a for loop does", function()
    local max, min = math.maxinteger, math.mininteger
    for _, case in ipairs {
      { 1, 5, 1 }, { 5, 1, 1 }, { 10, 1, -3 }, { 1, 3.5, 1 }, { 3, -1.5, -2 }, { max - 2, max, 1 },
      { min, max, max }, { max, min, min }, { min, max, 1 << 62 }, { max - 1, math.huge, 1 }, { min + 1, -1e30, -1 },
      { min + 2, min, -1 }, { 0, -math.huge, 1 },
    } do
      local want = {}
      for i = case[1], case[2], case[3] do want[#want + 1] = i end
      holds("i64", want, gpu.range(table.unpack(case)))
    end
    holds("i64", { 1, 2, 3 }, gpu.range(3.0))
    holds("i64", { 2, 3 }, gpu.range(2, 3))
  end)

  it("computes each float from its index", function()
    for _, case in ipairs { { 0, 1, 0.1 }, { 0, 0.3, 0.1 }, { 1.0, 0, -0.25 }, { 0.1, 4.4, 0.1 }, { 0.5, 0, 1 } } do
      local first, last, step = table.unpack(case)
      local want = {}
      while (last - (first + #want * step)) * step >= 0 do want[#want + 1] = first + #want * step end
      holds("f64", want, gpu.range(first, last, step))
    end
  end)

  it("refuses what has no end", function()
    raises(function() gpu.range(1, 2, 0) end, "step is zero")
    raises(function() gpu.range(math.mininteger, math.maxinteger) end, "2^48")
    raises(function() gpu.range(0.5, math.huge) end, "2^48")
    raises(function() gpu.range(0 / 0) end, "range", "nan")
    raises(function() gpu.range "3" end, "range", "string")
  end)
end)

describe("astype, assign and fill", function()
  it("convert with a check", function()
    holds("u8", { 1, 255 }, gpu.array({ 1, 255 }):astype "u8")
    holds("u8", { 1, 2 }, gpu.array(gpu.array { 1, 2 }, "u8"))
    holds("u8", { 7, 2 }, gpu.array({ 1, 1 }, "u8"):assign(gpu.array { 7, 2 }))
    raises(function() gpu.array({ 1, 256 }):astype("u8"):totable() end, "array_operations_spec.lua:", "256")
    raises(function() gpu.array({ true }):astype "u8" end, "astype", "bool")
    raises(function() gpu.array({ 1 }):astype() end, "dtype")
  end)

  it("write in place, unseen by pending results", function()
    local a = gpu.array { 1, 2, 3, 4 }
    local pending = a + 1
    a:slice(1, 2):fill(9)
    a:slice(2, 4):assign(a:slice(1, 3) + 1)
    holds("i64", { 9, 10, 10, 4 }, a)
    holds("i64", { 2, 3, 4, 5 }, pending)
    holds("i64", { 0, 0, 0, 0 }, a:fill(0))
    raises(function() a:fill(0.5) end, "fill", "0.5")
  end)

  it("pass a fault on to every copy, until all is overwritten #compiled", function()
    local faulty = gpu.array({ 1, 256 }):astype "u8"
    local part = gpu.array({ 1, 2, 3 }, "u8")
    part:slice(1, 2):assign(faulty)
    for _, a in ipairs { faulty, faulty, faulty:copy(), faulty:slice(1, 1):copy(), part, gpu.concat(part, part) } do
      raises(function() return a[1] end, "256")
      raises(function() return a:tobytes() end, "256")
    end
    holds("u8", { 5, 6, 7 }, part:assign { 5, 6, 7 })
  end)
end)

describe("views of a pending array", function()
  it("launch nothing", function()
    local a, view = gpu.range(6), nil
    assert.equal(0, check.counted("launches", function() view = a:reshape({ 3, 2 }):slice(2, 3)[2] end))
    holds("i64", { 5, 6 }, view)
  end)
end)

describe("rearranging", function()
  it("transposes any rank", function()
    holds("i64", { 1, 2 }, gpu.transpose { 1, 2 })
    holds("i64", { { 1, 4 }, { 2, 5 }, { 3, 6 } }, gpu.transpose { { 1, 2, 3 }, { 4, 5, 6 } })
    assert.same({ 0, 2 }, gpu.transpose({ {}, {} }).shape)
    local t, transposed = cube():totable(), cube():transpose()
    assert.same({ 4, 3, 2 }, transposed.shape)
    for i = 1, 2 do
      for j = 1, 3 do
        for k = 1, 4 do assert.equal(t[i][j][k], transposed[k][j][i]) end
      end
    end
  end)

  it("keeps every bit #compiled", function()
    local nan, zero = string.pack("I4", 0x7FA00001), string.pack("f", -0.0)
    local a = gpu.frombytes(nan .. nan .. zero .. zero, "f32", { 2, 2 })
    assert.equal(nan .. zero .. nan .. zero, a:transpose():tobytes())
  end)

  it("takes an index along any axis", function()
    holds("i64", cube()[2]:totable(), cube():take(2))
    holds("i64", { { 9, 10, 11, 12 }, { 21, 22, 23, 24 } }, cube():take(3, 2))
    holds("i64", { { 1, 5, 9 }, { 13, 17, 21 } }, cube():take(1, 3))
    holds("i64", { 8 }, gpu.take({ 7, 8 }, 2, 1))
    raises(function() cube():take(4, 2) end, "index", "1..3")
    raises(function() cube():take(1, 4) end, "axis", "1..3")
  end)

  it("concatenates, promoting types and ignoring empty inputs", function()
    holds("i64", { { 1, 2 }, { 3, 4 } }, gpu.concat({}, { { 1, 2 } }, {}, { { 3, 4 } }))
    holds("i16", { 255, -1 }, gpu.array({ 255 }, "u8"):concat(gpu.array({ -1 }, "i8")))
    holds("f64", { 1.0, 0.5 }, gpu.concat({ 1 }, { 0.5 }))
    holds("u8", {}, gpu.concat(gpu.array({}, "u8"), {}))
    raises(function() gpu.concat({ { 1 } }, { { 1, 2 } }) end, "1x1", "1x2")
    assert.equal("any", gpu.concat({ 1 }, { true }).dtype)
    holds("any", { 1, 2.5, "x" }, gpu.array({ 1, 2.5 }, "any"):concat { "x" })
    holds("any", { 1, 2.5, 3 }, gpu.array({ 1, 2.5, "x" }):slice(1, 2):concat { 3 })
    raises(function() gpu.concat({ 1 }, nil, { 2 }) end, "concat", "nil")
    raises(gpu.concat, "at least one")
  end)

  it("stacks along any axis", function()
    local a, b = gpu.array { { 1, 2 }, { 3, 4 } }, { { 5, 6 }, { 7, 8 } }
    holds("i64", { a:totable(), b }, gpu.stack { a, b })
    holds("i64", { { { 1, 2 }, { 5, 6 } }, { { 3, 4 }, { 7, 8 } } }, gpu.stack({ a, b }, { axis = 2 }))
    holds("i64", { { { 1, 5 }, { 2, 6 } }, { { 3, 7 }, { 4, 8 } } }, gpu.stack({ a, b }, { axis = 3 }))
    raises(function() gpu.stack({ a, b }, { axis = 4 }) end, "axis", "1..3")
    raises(function() gpu.stack { a, { 1, 2 } } end, "2x2")
  end)
end)

describe("operators", function()
  it("do what Lua does to each element", function()
    local xs, ys = { 7, -7, 12 }, { 2, 3, -5 }
    for _, operator in ipairs { "+", "-", "*", "/", "//", "%", "&", "|", "~", "<<", ">>" } do
      local f = check.load("return function(a, b) return a " .. operator .. " b end")
      check.results({ f(gpu.array(xs), ys) }, f, { xs, ys }, check.is_identical)
    end
    check.close({ 49.0, -343.0 }, (gpu.array { 7, -7 } ^ { 2, 3 }):totable(), 1e-14)
    holds("i64", { -7, 7, -12 }, -gpu.array(xs))
    holds("i64", { ~7, ~-7, ~12 }, ~gpu.array(xs))
  end)

  it("take a number or a table on the left", function()
    holds("i64", { 9, 8 }, 10 - gpu.array { 1, 2 })
    holds("i64", { 9, 18 }, { 10, 20 } - gpu.array { 1, 2 })
    raises(function() return gpu.array { 1 } + io.stdout end, "array_operations_spec.lua:", "userdata")
  end)

  it("are logical on booleans", function()
    local a, b = gpu.array { true, true, false, false }, { true, false, true, false }
    holds("bool", { true, false, false, false }, a & b)
    holds("bool", { true, true, true, false }, a | b)
    holds("bool", { false, true, true, false }, a ~ b)
    holds("bool", { false, false, true, true }, ~a)
  end)

  it("fault at the user's line", function()
    raises(function() check.load("local a = ...\nreturn a // 0", gpu.array { 1 }):totable() end, "user:2:")
  end)
end)
