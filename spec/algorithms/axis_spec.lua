local gpu = require "gpu"
local check = require "spec.support.check"
local grids = require "spec.support.grids"
local sequence, identical, raises = check.sequence, check.identical, check.raises
local product, scrambled, flat = grids.count, grids.scrambled, grids.flat

-- reference(line) for each line of the elements `t`, in storage order.
local function by_line(t, shape, axis, reference)
  local extent, columns = shape[axis], product(shape, axis + 1)
  return sequence(#t // extent, function(i)
    local before = (i - 1) // columns * extent * columns + (i - 1) % columns
    return reference(sequence(extent, function(row) return t[before + (row - 1) * columns + 1] end))
  end)
end

local function folding(f, init)
  return function(line)
    local value = init and f(init, line[1]) or line[1]
    for i = 2, #line do value = f(value, line[i]) end
    return value
  end
end

local function add(a, b) return a + b end

-- Composes maps x -> m * x + c, each packed in 30 bits: associative, and sensitive to any change of order.
local function compose(a, b)
  return ((a >> 15) * (b >> 15) & 0x7FFF) << 15 | (a & 0x7FFF) * (b >> 15) + (b & 0x7FFF) & 0x7FFF
end

local function affine_maps(count)
  return sequence(count, function(i) return (i * i * 40503 + i) % (1 << 30) | 1 << 15 end)
end

local function place_of_greatest(line)
  local best = 1
  for i, x in ipairs(line) do
    if line[best] == line[best] and (x ~= x or x > line[best]) then best = i end
  end
  return best
end

-- Each is reduced along its second axis. They lie around the sizes of the runs, tiles and packs of every schedule.
local SMALL = {
  { 1, 1 }, { 5, 1 }, { 7, 3 }, { 3, 16 }, { 9, 17 }, { 2, 65 }, { 1, 257 }, { 3, 5, 2 }, { 2, 33, 7 }, { 2, 9, 8 },
  { 1, 17, 64 }, { 2, 3, 65 }, { 1, 9, 68 }, { 1, 1, 67 },
}
local LARGE = {
  { 4099, 2 }, { 1400, 3 }, { 3, 4093 }, { 2, 4096 }, { 3, 4097 }, { 33, 255 }, { 1, 20011 }, { 1, 9001, 3 },
  { 2, 130, 63 }, { 1, 64, 72 }, { 2, 65, 66 }, { 1, 3, 4100 }, { 50, 20, 5 }, { 700, 12 }, { 2, 8200 },
}

-- A second pass over columns is a slow build there, and the lua device runs the same schedule.
local builds_slowly = gpu.device().kind == "cpu" and gpu.device().id ~= "lua"

describe("a reduction along an axis", function()
  for title, shapes in pairs { ["small shapes"] = SMALL, ["large shapes #large"] = LARGE } do
    it("keeps the order in " .. title, function()
      for _, shape in ipairs(shapes) do
        local t = affine_maps(product(shape))
        local got = gpu.array(t, "i32"):reshape(shape):reduce(compose, { axis = 2, dtype = "i32", associative = true })
        assert.same({ shape[1], shape[3] }, got.shape)
        identical(by_line(t, shape, 2, folding(compose)), flat(got))
      end
    end)

    it("finds the first of the greatest, or the first NaN, in " .. title, function()
      for _, shape in ipairs(shapes) do
        local t = scrambled(product(shape))
        for i, x in ipairs(t) do t[i] = x == 77 and i % 3 == 0 and 0 / 0 or x // 50 + 0.0 end
        if not (builds_slowly and shape[3] and shape[2] > 64) then
          local got = gpu.array(t, "f32"):reshape(shape):argmax { axis = 2 }
          identical(by_line(t, shape, 2, place_of_greatest), flat(got))
        end
      end
    end)
  end

  it("gives each named reduction #large", function()
    local shape, t, last = { 3, 4, 5 }, scrambled(60), { axis = 3 }
    local a = gpu.array(t):reshape(shape)
    local function expect(reference, got) check.close(by_line(t, shape, 3, reference), flat(got), 1e-13) end
    local function mean(line) return folding(add)(line) / #line end
    local function var(line) return mean(sequence(#line, function(i) return (line[i] - mean(line)) ^ 2 end)) end
    local function positive(x) return x > 0 end
    local positives = folding(function(n, x) return n + (x > 0 and 1 or 0) end, 0)
    expect(folding(add), a:sum(last))
    expect(folding(function(x, y) return x * y end), a:prod(last))
    expect(folding(math.min), a:min(last))
    expect(function(line) return place_of_greatest(sequence(#line, function(i) return -line[i] end)) end,
      a:argmin(last))
    expect(mean, a:mean(last))
    expect(var, a:var(last))
    expect(positives, a:count(positive, last))
    expect(function(line) return positives(line) > 0 end, a:map(positive):any(last))
    expect(folding(function(s, x) return s + x * x end, 0), a:dot(a, last))
    check.close(by_line(t, shape, 2, var), flat(a:var { axis = 2 }), 1e-13)
  end)

  it("takes tables, views at odd offsets, and one dimension", function()
    assert.same({ 5, 7, 9 }, gpu.sum({ { 1, 2, 3 }, { 4, 5, 6 } }, { axis = 1 }):totable())
    assert.same({ 6 }, gpu.sum({ 1, 2, 3 }, { axis = 1 }):totable())
    assert.same({ 9, 18 }, gpu.array({ 1, 2, 3, 4, 5, 6, 7 }):slice(2):reshape { 2, 3 }:sum { axis = 2 }:totable())
  end)

  it("keeps the dtype of what it chooses, and the first of two zeros", function()
    local least = gpu.array({ { 200, 7 }, { 3, 255 } }, "u8"):min { axis = 2 }
    assert.same({ "u8", { 7, 3 } }, { least.dtype, least:totable() })
    identical({ 0.0, -0.0 }, gpu.max({ { 0.0, -0.0 }, { -0.0, 0.0 } }, { axis = 2 }):totable())
  end)

  it("adds floats as accurately as pairwise summation, and to the same bits #large", function()
    local tenth, rows = check.f32(0.1), gpu.device().id == "lua" and 5000 or 1000003
    local a = gpu.full({ rows, 2 }, 0.1, "f32"):eval()
    local sums = a:sum({ axis = 1 }):totable()
    check.close({ tenth * rows, tenth * rows }, sums, 1e-6)
    identical(sums, a:sum({ axis = 1 }):totable())
  end)

  it("applies init once to each line, and catches a fold", function()
    assert.same({ 103, 107 }, gpu.reduce({ { 1, 2 }, { 3, 4 } }, add, { axis = 2, init = 100 }):totable())
    raises(function() gpu.reduce({ { 1, 2 } }, function(s, x) return s + x * x end, { axis = 2 }) end,
      "not associative")
  end)

  it("takes empty axes", function()
    local none = gpu.zeros({ 0, 3 }, "i64")
    assert.same({ 0, 0, 0 }, none:sum({ axis = 1 }):totable())
    assert.same({ 7, 7, 7 }, none:reduce(add, { axis = 1, init = 7 }):totable())
    assert.same({ true, true, true }, none:all({ axis = 1 }):totable())
    for name, dtype in pairs { sum = "i64", min = "i64", argmin = "i64", mean = "f64", var = "f64", any = "bool" } do
      local got = none[name](none, { axis = 2 })
      assert.same({ { 0 }, dtype }, { got.shape, got.dtype })
    end
    assert.equal("f32", gpu.zeros({ 0, 3 }, "f32"):reduce(add, { axis = 1, init = 0 }).dtype)
    assert.same({ 0 }, none:reduce(add, { axis = 2 }).shape)
    raises(function() none:max { axis = 1 } end, "max: the axis is empty")
    raises(function() none:reduce(add, { axis = 1 }) end, "reduce: the axis is empty, and there is no 'init'")
  end)

  it("fuses a pending input, frees its scratch, and raises faults #compiled", function()
    local a = gpu.range(6000):eval():reshape { 2, 3000 }
    local sums
    local function twice(x) return 2 * x end
    local grown = check.counted("bytes_live", function() sums = a:map(twice):sum { axis = 2 } end)
    assert.same({ 9003000, 27003000 }, sums:totable())
    assert.is_true(grown <= 1024)
    raises(function() a:map(check.load "return function(x) return 1 // (x - 3002) end"):sum { axis = 2 }:totable() end,
      "user:1: attempt to divide by zero", "(element 3002)")
  end)

  it("frees the copy of a table at once", check.without_builds(function()
    local rows = { sequence(300, function(i) return i end) }
    assert.is_true(0 >= check.counted("bytes_live", function()
      gpu.sum(rows, { axis = 2 }):free()
      gpu.dot(rows, rows, { axis = 2 }):free()
    end))
  end))

  it("names the element of a long pending array of records that faults #compiled #large", function()
    local to_record = check.load "return function(x) return { y = 1 // (x - 200) } end"
    local records = gpu.range(70000):map(to_record):reshape { 700, 100 }
    raises(function() records:reduce(function(_, b) return b end, { axis = 2, associative = true }):totable() end,
      "user:1: attempt to divide by zero", "(element 200)")
  end)

  it("reduces records and strings", function()
    local shape = { 2, 19, 2 }
    local t = sequence(product(shape), function(i) return { first = i, last = i, sum = i % 7 } end)
    local function span(a, b) return { first = a.first, last = b.last, sum = a.sum + b.sum } end
    local init = { first = 0, last = 0, sum = 100 }
    identical(by_line(t, shape, 2, folding(span, init)),
      flat(gpu.array(t):reshape(shape):reduce(span, { axis = 2, init = init })))
    local words = gpu.array { { "pear", "fig", "fig" }, { "apple", "plum", "kiwi" } }
    assert.same({ "pear", "plum", "kiwi" }, words:max({ axis = 1 }):totable())
    assert.same({ 2, 1 }, words:argmin({ axis = 2 }):totable())
  end)

  it("reduces the rows of a jagged array", function()
    local t = { scrambled(3), {}, scrambled(300), scrambled(1, 5), scrambled(17, 9) }
    local rows, full = gpu.array(t), gpu.array(t):slice(3)
    local function each(first, reference)
      return sequence(#t - first + 1, function(i) return reference(t[first + i - 1]) end)
    end
    local function sum(line) return #line > 0 and folding(add)(line) or 0 end
    identical(each(1, sum), rows:sum({ axis = 2 }):totable())
    identical(each(1, function(line) return sum(line) + 5 end), rows:reduce(add, { axis = 2, init = 5 }):totable())
    identical(each(3, place_of_greatest), full:argmax({ axis = 2 }):totable())
    assert.same({ 1, 0, 6 }, gpu.array({ { 9 }, { 1, 3 }, { 5 }, { 3, 6, 9 } }):slice(2):var({ axis = 2 }):totable())
    raises(function() rows:argmax({ axis = 2 }):totable() end, "argmax: the row is empty", "(element 2)")
    raises(function() rows:sum { axis = 1 } end, "only along axis 2")
  end)

  it("refuses an axis that the array lacks", function()
    for _, axis in ipairs { 0, 3, 1.5, "1", false } do
      raises(function() gpu.sum({ { 1 } }, { axis = axis }) end, "sum: the axis must be an integer in 1..2")
    end
  end)
end)
