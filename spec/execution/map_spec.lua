local gpu = require "gpu"
local check = require "spec.support.check"
local identical, raises, sequence = check.identical, check.raises, check.sequence

local function pair(a, b) return a * 100 + b end

describe("map", function()
  it("is right at every size", function()
    for _, n in ipairs(check.sizes) do
      check.strictly_as_lua(pair, sequence(n, function(i) return i end), sequence(n, function(i) return i / 4 end))
    end
  end)

  it("reads views at any offset, of different widths", function()
    local values = sequence(200, function(i) return i end)
    local bytes, singles = gpu.array(values, "u8"), gpu.array(values, "f32")
    for _, first in ipairs { 1, 2, 4, 5, 17 } do
      local result = gpu.map(bytes:slice(first, first + 100), singles:slice(first + 4, first + 104), pair)
      identical(sequence(101, function(i) return pair(first + i - 1, first + i + 3.0) end), result:totable())
    end
  end)

  it("keeps the shape, and may be empty", function()
    identical({ { 101, 202 }, { 303, 404 } }, gpu.map({ { 1, 2 }, { 3, 4 } }, { { 1, 2 }, { 3, 4 } }, pair):totable())
    assert.same({ 0 }, gpu.map({}, {}, pair).shape)
    assert.same({ 3, 0 }, gpu.zeros({ 3, 0 }):map(math.abs):eval().shape)
  end)

  for name, case in pairs {
    ["a row over a matrix"] = { { { 1, 2 }, { 3, 4 } }, { 5, 6 }, { { 105, 206 }, { 305, 406 } } },
    ["a column against a row"] = { { { 1 }, { 2 } }, { 3, 4, 5 }, { { 103, 104, 105 }, { 203, 204, 205 } } },
    ["one element over many"] = { { 7 }, { 1, 2, 3 }, { 701, 702, 703 } },
    ["a middle axis"] = {
      { { { 1, 2 } }, { { 3, 4 } } }, { { 5 }, { 6 } },
      { { { 105, 205 }, { 106, 206 } }, { { 305, 405 }, { 306, 406 } } },
    },
    ["an integer"] = { { 1, 2 }, 7, { 107, 207 } },
    ["a float, given first"] = { 0.5, { 1, 2 }, { 51.0, 52.0 } },
  } do
    it("broadcasts " .. name, function() identical(case[3], gpu.map(case[1], case[2], pair):totable()) end)
  end

  it("broadcasts a pending array", function()
    local result = gpu.map(gpu.range(70):reshape { 70, 1 } * 2, gpu.range(33) + 1, pair)
    identical(sequence(70, function(i) return sequence(33, function(j) return pair(2 * i, j + 1) end) end),
      result:totable())
  end)

  it("takes a new constant input with no new build, and keeps f32 single beside it", function()
    local a = gpu.array({ 1, 2 }, "f32")
    assert.equal("f32", gpu.map(a, 0.25, pair):eval().dtype)
    assert.equal(0, check.counted("builds", function() identical({ 100.5, 200.5 }, a:map(0.5, pair):totable()) end))
  end)

  it("appends the indices on request", function()
    identical({ 501, 602 }, gpu.map({ 5, 6 }, pair, { index = true }):totable())
    local grid = gpu.map({ { 1 }, { 2 } }, { 0, 0, 0 }, function(a, b, i, j) return a + b + pair(i, j) end,
      { index = true })
    identical({ { 102, 103, 104 }, { 203, 204, 205 } }, grid:totable())
  end)

  it("passes nil for a missing input, and ignores an extra one", function()
    check.strictly_as_lua(function(a, b) return a + (b or 10) end, { 1, 2 })
    check.strictly_as_lua(pair, { 1, 2 }, { 3, 4 }, { 5, 6 })
  end)

  it("gives several results from one pass", function()
    local a = gpu.array { 7, 8 }
    assert.equal(1, check.counted("launches", function()
      local half, odd, constant = a:map(function(n) return n / 2, n % 2 == 1, 3 end)
      identical({ { 3, 3 }, { 3.5, 4.0 }, { true, false } }, { constant:totable(), half:totable(), odd:totable() })
    end))
  end)

  it("gives one result after the others have been dropped", function()
    local first, second = gpu.map({ 7, 8 }, function(n) return n + 1, n - 1 end)
    first:free()
    identical({ 6, 7 }, second:totable())
  end)

  it("refuses bad arguments, at the caller's line", function()
    raises(function() gpu.map({ 1, 2 }, { 1, 2, 3 }, pair) end, "map_spec.lua:", "2", "3")
    raises(function() gpu.map({ 1, 2 }) end, "map_spec.lua:", "function")
    raises(function() gpu.map({ 1 }, math.abs, { indxe = true }) end, "map_spec.lua:", "indxe")
    raises(function() gpu.map({ 1 }, math.abs, { dtype = "f16" }) end, "map_spec.lua:", "f16")
    raises(function() gpu.map({ 1 }, math.abs, { precision = "half" }) end, "map_spec.lua:", "precision")
  end)
end)

describe("generate", function()
  it("counts from 1, at every size", function()
    local function square(i) return i * i end
    for _, n in ipairs(check.sizes) do identical(sequence(n, square), gpu.generate(n, square):totable()) end
    assert.same({ 1000 }, gpu.generate(1e3, square).shape)
    assert.same({}, gpu.generate(0, square):totable())
  end)

  it("passes a row and a column, for any proportions", function()
    for _, shape in ipairs { { 1, 1 }, { 1, 300 }, { 300, 1 }, { 33, 65 }, { 70001, 3 }, { 3, 70001 } } do
      identical(sequence(shape[1], function(i) return sequence(shape[2], function(j) return pair(i, j) end) end),
        gpu.generate(shape, pair):totable())
    end
  end)

  it("passes an index for each of four dimensions", function()
    local a = gpu.generate({ 2, 3, 5, 7 }, function(i, j, k, l) return (((i - 1) * 3 + j - 1) * 5 + k - 1) * 7 + l end)
    assert.same({ 2, 3, 5, 7 }, a.shape)
    identical(sequence(210, function(i) return i end), a:reshape(210):totable())
  end)

  it("keeps its own indices when it is reshaped or sliced while pending", function()
    identical({ 101, 102, 103, 201, 202, 203 }, (gpu.generate({ 2, 3 }, pair):reshape(6) + 0):totable())
    identical({ 201, 202, 203 }, (gpu.generate({ 2, 3 }, pair)[2] + 0):totable())
  end)

  it("refuses a shape that is not made of counts", function()
    for _, shape in ipairs { -1, 2.5, { 2, -3 } } do
      raises(function() gpu.generate(shape, pair) end, "map_spec.lua:")
    end
  end)
end)
