local gpu = require "gpu"
local check = require "spec.support.check"

local sequence = check.sequence

local function add(a, b) return a + b end
local function in_turn(a, b) return a * 3 - b end

local function integers(n, limit) return sequence(n, function() return math.random(limit) end) end

-- `values` may be one value.
local function as_lua(t, dtype, indices, values, f)
  local array, want = gpu.array(t, dtype), table.move(t, 1, #t, 1, {})
  for i, j in ipairs(indices) do
    local value = values
    if type(values) == "table" then value = values[i] end
    if f then value = f(want[j], value) end
    want[j] = dtype == "f32" and check.f32(value) or value
  end
  assert.equal(array, array:scatter(indices, values, f))
  check.identical(want, array:totable())
end

-- The call raises, and the array is as it was.
local function loses_nothing(array, call, ...)
  local before = array:totable()
  check.raises(function() check.load("local a = ... a:scatter(" .. call .. ")", array) end, "user:1: ", ...)
  check.identical(before, array:totable())
  gpu.sync()
end

describe("scatter", function()
  before_each(function() math.randomseed(5) end)

  it("lets the last value win", function()
    for _, sizes in ipairs { { 1, 1 }, { 3, 0 }, { 7, 300 }, { 257, 257 }, { 1000, 31 } } do
      local length, n = table.unpack(sizes)
      local indices = integers(n, length)
      indices[n] = indices[1]
      as_lua(integers(length, 99), nil, indices, integers(n, 99))
    end
    as_lua({ 1, 2, 3 }, nil, { 3, 1, 3 }, 9)
  end)

  it("applies a function in order", function()
    for _, sizes in ipairs { { 1, 1 }, { 3, 100 }, { 65, 65 }, { 1000, 9 } } do
      local length, n = table.unpack(sizes)
      local indices = integers(n, length)
      indices[n] = indices[1]
      as_lua(integers(length, 99), nil, indices, integers(n, 99), in_turn)
    end
    as_lua({ 0.5, 1 }, "f32", integers(60, 2), sequence(60, function() return math.random() end), add)
  end)

  it("does both when most values meet #large #compiled", function()
    local indices = sequence(30011, function(i) return i % 10 == 0 and math.random(5000) or 77 end)
    for _, length in ipairs { 5000, 200000 } do
      as_lua(integers(length, 99), nil, indices, integers(#indices, 99))
      as_lua(integers(length, 99), nil, indices, integers(#indices, 99), in_turn)
    end
  end)

  it("gives the loop's result with the functions that atomics can stand for", function()
    local indices, values = integers(40, 5), sequence(40, function() return math.random(0) end)
    as_lua(integers(5, 99), nil, indices, values, add)
    as_lua(integers(5, 99), nil, indices, values, math.min)
    as_lua(integers(5, 99), "i32", indices, integers(40, 9), function(a, b) return a - 2 * b end)
    as_lua({ 0.0, -0.0, 1e16, 0.3, 5 }, nil, indices, 0.1, add)
  end)

  it("takes an operand of `|` that only fits the array once it is applied", check.without_builds(function()
    require("spec.support.switches").with({ gpu_schedule = true }, function()
      as_lua({ -1, 2 }, "i32", { 1 }, { 1 << 31 }, function(old, bit) return old | bit end)
    end)
  end))

  it("knows those functions, and no others #compiled", function()
    local function update(source, dtype)
      local none, f = gpu.zeros(0, dtype or "i64"), check.load("return function(a, b) return " .. source .. " end")
      return getmetatable(gpu).core.update_of(gpu.map(none, none, f, dtype or "i64")) or false
    end
    for source, name in pairs {
      ["b + a"] = "add", ["a - 12 // b"] = "add", ["a & b"] = "band", ["a | 1 << b"] = "bor", ["a ~ b"] = "bxor",
      ["math.min(a, b)"] = "min", ["math.max(b, a)"] = "max", ["a < b and a or b"] = "min",
      ["a >= b and a or b"] = "max", ["a < b and a or b + 1"] = false, ["a < b and 12 // b > 0 and a or b"] = false,
      ["b - a"] = false, ["a + a"] = false, ["b + 1"] = false, ["a + b + a"] = false, ["(a + b) % 7"] = false,
      ["a < b and a or 0"] = false, ["assert(a < 5) and a + b"] = false, ["a"] = false,
    } do
      assert.equal(name, update(source), source)
    end
    assert.equal("add", update("a + 1", "f64"))
    assert.is_false(update("a + b", "f64") or update("math.min(a, b)", "f64"))
  end)

  it("reads indices and values before it writes, though they are the array's own", function()
    local a = gpu.array { 2, 3, 1, 1 }
    local doubled = a * 2
    assert.same({ 8, 2, 3, 1 }, a:scatter(a, gpu.array { 2, 3, 1, 8 }):totable())
    assert.same({ 8, 8, 2, 3 }, a:scatter({ 2, 3, 4 }, a:slice(1, 3)):totable())
    a:slice(2):scatter(a:slice(3), a:slice(1, 2), in_turn)
    assert.same({ { 8, 8, -2, 1 }, { 4, 6, 2, 2 } }, { a:totable(), doubled:totable() })
  end)

  it("writes rows, and takes indices of any shape", function()
    local m = gpu.array { { 1, 2 }, { 3, 4 }, { 5, 6 } }
    assert.same({ { 9, 9 }, { 3, 4 }, { 0, 1 } }, m:scatter({ 3, 1, 3 }, { { 7, 7 }, { 9, 9 }, { 0, 1 } }):totable())
    assert.same({ { 7, 8 }, { 7, 8 }, { 0, 1 } }, m:scatter({ 1, 2 }, { 7, 8 }):totable())
    assert.same({ { 7, 8 }, { 57, 62 }, { 0, 1 } }, m:scatter({ 2, 2 }, { { 1, 2 }, { 3, 4 } }, in_turn):totable())
    assert.same({ 4, 2, 3 }, gpu.zeros(3, "i64"):scatter({ { 1, 2 }, { 3, 1 } }, { { 1, 2 }, { 3, 4 } }):totable())
  end)

  it("writes strings, mixed values, records and lists", function()
    as_lua({ "a", "b", "c" }, nil, { 3, 1, 3 }, { "x", "b", "y" })
    as_lua({ 1, 2, 3 }, "any", { 3, 1 }, { 2.5, false })
    local t = { { n = 1, name = "a" }, { n = 2, name = "b" } }
    as_lua(t, nil, { 2, 2 }, { { n = 3, name = "c" }, { n = 4, name = "d" } })
    as_lua(t, nil, { 2, 1, 2 }, { 5, 6, 7 }, function(p, v)
      return { n = p.n * 3 - v, name = v > 6 and "z" or p.name }
    end)
    assert.same({ t[2], t[2] }, gpu.array(t):scatter({ 1 }, t[2]):totable())
    as_lua({ { 1 }, { 2, 3 }, {} }, nil, { 2, 1, 2 }, { { 4, 5 }, { 6 }, { 7, 8 } })
    assert.same({ { 1 }, { 12, 13 } }, gpu.array({ { 1 }, { 2, 3 } }):scatter({ 2, 2 }, 5, add):totable())
    local m = gpu.array { { 1, 2 }, { 3, 4 } }
    m:rows():scatter({ 2 }, { { 5, 6 } })
    assert.same({ { 1, 2 }, { 5, 6 } }, m:totable())
  end)

  it("writes to a plain table, whose integers and floats stay apart", check.without_builds(function()
    local t = { 0, 0, 1 << 60 | 1, 0.5 }
    assert.equal(t, gpu.scatter(t, { 1, 2, 1, 3 }, { 1, 0.5, 2, 2 }, add))
    check.identical({ 3, 0.5, 1 << 60 | 3, 0.5 }, t)
    check.raises(function() gpu.scatter(t, { 1, 5 }, 0) end, "index 5 is out of range 1..4")
    assert.equal(3, t[1])
  end))

  it("gives the function one record, whatever the array holds", check.without_builds(function()
    local a = gpu.array { 1, 2 }:scatter({ 1, 1 }, { by = 3 }, function(old, step) return old + step.by end)
    assert.same({ 8, 4 }, a:scatter({ 1, 2 }, table.pack(1, 2), add):totable())
  end))

  it("names a fault's element, and leaves the array as it was", function()
    local a = gpu.array({ 1, 2, (1 << 31) - 2 }, "i32")
    loses_nothing(a, "{1, 4, 2}, 0", "scatter: index 4 is out of range 1..3 (element 2)")
    loses_nothing(a, "{1, 2}, {5, 1 << 40}", "i32 cannot hold")
    loses_nothing(a, "{3, 2, 1}, {1, 1, 0}, function(x, v) return x // v end", "divide by zero (element 3)")
    loses_nothing(a, "{1, 3, 3}, {1, 2, -2}, function(x, v) return x + v end", "i32 cannot hold 2147483648 (element 2)")
    loses_nothing(gpu.array { { 1 }, { 2, 3 } }, "{1, 2}, {{4}, {5}}", "keeps its length")
    loses_nothing(a, "{{1, 2}, {3}}, {{4}, {5, 6}}", "the rows of the values and of the indices differ in length")
  end)

  it("allows each call of the function its own steps #large", function()
    local function slowly(a, b)
      for _ = 1, b do a = a * 3 % 1000 end
      return a
    end
    local a, ones = gpu.full(3000, 1), sequence(40, function() return 1 end)
    assert.equal(401, a:scatter(ones, sequence(40, function() return 3 end), slowly, { steps = 4 })[1])
    check.raises(function() a:scatter({ 1, 1 }, { 1, 1 << 40 }, slowly, { steps = 4 }) end, "'steps' (element 2)")
  end)

  it("frees its scratch, also after a fault #compiled", function()
    local a = gpu.array(integers(300, 9))
    collectgarbage()
    collectgarbage "stop"
    finally(function() collectgarbage "restart" end)
    assert.equal(0, check.counted("bytes_live", function()
      a:scatter({ 1, 1 }, { 2, 3 }):scatter({ 1, 1 }, { 2, 3 }, in_turn):scatter({ 1, 1 }, { 2, 3 }, add)
      assert.is_false(pcall(a.scatter, a, { 0 }, { 1 }))
    end))
  end)

  it("refuses what has no meaning", function()
    local a = gpu.zeros(3)
    check.raises(function() gpu.scatter(1, { 1 }, 0) end, "scatter: expected an array or a table to write to")
    check.raises(function() a:scatter({ 1 }, 0, add, "f32") end, "keeps its dtype, f64")
    check.raises(function() a:scatter({ 1 }, 0, "f32") end, "keeps its dtype, f64")
    check.raises(function() a:scatter({ 1 }, 0, setmetatable({}, { __call = add })) end, "expected a function")
    check.raises(function() a:scatter { 1 } end, "expected the values")
    check.raises(function() a:scatter({ 1, 2, 3 }, { 1, 2 }) end, "the values have the shape 2: expected 3")
    check.raises(function() a:scatter({ 1, 2 }, { 1 }) end, "the values have the shape 1: expected 2")
    check.raises(function() a:scatter({ 1 }, 0, "add") end, "expected a function")
    check.raises(function() a:scatter({ 1 }, 0, { init = 1 }) end, "'init'")
  end)
end)
