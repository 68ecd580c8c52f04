local gpu = require "gpu"
local check = require "spec.support.check"
local grids = require "spec.support.grids"
local sequence, identical, raises, flat = check.sequence, check.identical, check.raises, grids.flat

local function floats(count)
  local t = grids.scrambled(count)
  return sequence(count, function(i) return t[i] / 7 end)
end

local function as_lua(t, shape, f, edge)
  identical(grids.stencil(t, shape, f, edge), flat(gpu.array(t):reshape(shape):stencil(f, { edge = edge })))
end

local function heat(n) return n(0, 0) + 0.2 * (n(-1, 0) + n(2, 0) + n(0, -2) + n(0, 1) - 4 * n(1, -1)) end

local EDGES = { number = 2.5, clamp = "clamp", wrap = "wrap", mirror = "mirror", result = { result = -1.0 } }

describe("stencil", function()
  for name, edge in pairs(EDGES) do
    it("gives Lua's bits in grids of any width, with the edge " .. name, function()
      for _, shape in ipairs { { 9, 9 }, { 10, 33 }, { 15, 12 } } do
        as_lua(floats(grids.count(shape)), shape, heat, edge)
      end
    end)

    it("takes offsets that are computed, and larger than the array, with the edge " .. name, function()
      local radius, step = 0, 0
      local function blur(n)
        local sum = 0.0
        for d = -radius, radius do sum = sum * 0.5 + n(d * step, -d) end
        return sum
      end
      for _, case in ipairs { { 1, 1, 1, 1 }, { 1, 5, 2, 1 }, { 2, 3, 3, 7 }, { 7, 9, 2, 1 }, { 5, 1, 0, 1 } } do
        radius, step = case[3], case[4]
        as_lua(floats(case[1] * case[2]), { case[1], case[2] }, blur, edge)
      end
    end)
  end

  it("gives Lua's bits across chunks and groups #large", function()
    as_lua(floats(131 * 259), { 131, 259 }, heat, 2.5)
    as_lua(floats(11 * 1028), { 11, 1028 }, heat, 2.5)
    as_lua(floats(20011), { 20011 }, function(n) return n(-3) - n() * n(1) end, "wrap")
  end)

  -- On a GPU, steps take their groups backwards and forwards by turns.
  it("gives Lua's bits at each of several steps #large", function()
    local shape = { 37, 131 }
    local t = floats(grids.count(shape))
    local grid = gpu.array(t):reshape(shape)
    for _ = 1, 3 do
      t, grid = grids.stencil(t, shape, heat, "wrap"), grid:stencil(heat, { edge = "wrap" }):eval()
      identical(t, flat(grid))
    end
  end)

  it("takes any rank, and unrolled loops", function()
    as_lua(grids.scrambled(2 * 3 * 4 * 5), { 2, 3, 4, 5 }, function(n)
      local sum = n(1)
      for d = -1, 1 do sum = 3 * sum + n(0, d, -d, 2 * d) end
      return sum
    end, "mirror")
  end)

  it("handles channels one by one, and names a fault by its own indices #large", function()
    local shape, t = { 40, 37, 3 }, grids.scrambled(40 * 37 * 3)
    as_lua(t, shape, function(n) return n(-1, 2) - 3 * n(0, -1) + 5 * n(0, 1, 1) end, "mirror")
    local f = check.load "return function(n, i, j, k) return n(0, 1) // (i * 10000 + j * 10 + k - 390352) end"
    raises(function() gpu.array(t):reshape(shape):stencil(f, { index = true }):totable() end,
      "user:1: attempt to divide by zero (element 39, 35, 2)")
  end)

  it("takes the extreme offsets", function()
    local offset = math.maxinteger
    local function far(n) return n(offset) end
    assert.same({ 2, 3, 1 }, gpu.stencil({ 1, 2, 3 }, far, { edge = "wrap" }):totable())
    offset = math.mininteger
    assert.same({ 2, 3, 1 }, gpu.stencil({ 1, 2, 3 }, far, { edge = "wrap" }):totable())
    assert.same({ 1, 1, 1 }, gpu.stencil({ 1, 2, 3 }, far, { edge = "clamp" }):totable())
  end)

  it("leaves the function at the first read outside, from any depth", function()
    local function to_zero(n, d) return n(d) == 0 and 0 or 1 + to_zero(n, d + 1) end
    local t = { 5, 4, 0, 3, 0, 2, 2 }
    as_lua(t, { #t }, function(n) return 12 // (1 + to_zero(n, 0)) end, { result = -1 })
    local steps, last = gpu.stencil(t, function(n)
      local d = 0
      while n(d) ~= 0 do d = d + 1 end
      return d, n(d - 1)
    end, { edge = { result = { -1, -2 } } })
    assert.same({ { 2, 1, 0, 1, 0, -1, -1 }, { 4, 4, 4, 3, 3, -2, -2 } }, { steps:totable(), last:totable() })
  end)

  it("reads and returns records", function()
    local t = sequence(12, function(i) return { u = i * 0.5, v = i * i } end)
    local function mix(n) return { u = n(0, 1).u - n(-1, 0).u, v = n().v + n(1, 1).v } end
    as_lua(t, { 3, 4 }, mix, { u = 9.0, v = 1 })
    as_lua(t, { 3, 4 }, mix, { result = { u = 0.0, v = 0 } })
  end)

  it("reads false outside booleans, and keeps f32 single", function()
    assert.same({ false, true, false }, gpu.stencil({ true, false, true }, function(n) return n(-1) end):totable())
    local halves = gpu.array({ 1, 2 }, "f32"):stencil(function(n) return 0.5 * n(1) end)
    assert.same({ "f32", { 1, 0 } }, { halves.dtype, halves:totable() })
  end)

  it("takes empty arrays and views, and may overwrite its input", function()
    local function next_one(n) return n(1) end
    assert.same({ 0 }, gpu.zeros(0, "i64"):stencil(next_one).shape)
    local a = gpu.array { 1, 2, 3, 4, 5 }
    local view = a:slice(2, 4)
    view:assign(view:stencil(next_one))
    assert.same({ 1, 3, 4, 0, 5 }, a:totable())
  end)

  it("is lazy, fuses with what follows, and holds one step at a time #compiled", function()
    local function next_one(n) return n(1) end
    local a, result = gpu.array { 1, 2, 3 }, nil
    assert.equal(0, check.counted("launches", function() result = a:stencil(next_one):map(math.abs) end))
    a:fill(0)
    assert.equal(1, check.counted("launches", function() assert.same({ 2, 3, 0 }, result:totable()) end))
    local grid = gpu.array(grids.scrambled(64))
    assert.is_true(check.counted("bytes_live", function()
      for _ = 1, 200 do
        local old <close> = grid
        grid = old:stencil(next_one)
      end
    end) <= 2 * 64 * 8)
    assert.same(sequence(64, function() return 0 end), grid:totable())
  end)

  it("explains bad offsets and options", function()
    local function run(source, options)
      return function() gpu.stencil({ 1, 2 }, check.load(source), options):totable() end
    end
    raises(run "return function(n) return n(0.5) + 1 end", "user:1: stencil: offset 1 must be an integer, got 0.5")
    raises(run "return function(n) return n(0, 1) + 1 end", "user:1: stencil: 2 offsets are too many")
    raises(run("return function(n) return n(1) end", { edge = "reflect" }), "stencil: the edge must be", "reflect")
    raises(run("return function(n) return n(1) end", { edge = { reslt = 1 } }), "stencil: the edge must be")
    raises(run("return function(n) return n(1) end", { edges = 1 }), "edges")
    raises(function() gpu.stencil({ { 1 }, { 1, 2 } }, math.abs) end, "jagged")
  end)
end)

describe("convolve", function()
  -- The middle of the full convolution.
  local function convolved(t, shape, weights, edge)
    return grids.stencil(t, shape, function(n)
      local sum = 0
      for i, row in ipairs(weights) do
        for j, weight in ipairs(type(row) == "table" and row or { row }) do
          sum = sum + n((#weights - 1) // 2 - i + 1, type(row) == "table" and (#row - 1) // 2 - j + 1 or 0) * weight
        end
      end
      return sum
    end, edge)
  end

  it("flips the weights, and centres them as NumPy does", function()
    assert.same({ 1, 2.5, 4 }, gpu.convolve({ 1.0, 2, 3 }, { 0, 1, 0.5 }):totable())
    assert.same({ 1, 12, 23, 34 }, gpu.convolve({ 1.0, 2, 3, 4 }, { 1.0, 10 }):totable())
  end)

  it("takes weights of two dimensions and any size", function()
    local shape, t = { 5, 6, 2 }, grids.scrambled(60)
    for _, size in ipairs { { 1, 1 }, { 3, 3 }, { 2, 5 }, { 8, 7 } } do
      local weights = sequence(size[1], function(i) return grids.scrambled(size[2], i) end)
      identical(convolved(t, shape, weights, "wrap"),
        flat(gpu.array(t):reshape(shape):convolve(weights, { edge = "wrap" })))
    end
  end)

  it("gives Lua's bits with a few weights on a large array #large", function()
    local shape, t, weights = { 70, 67 }, floats(70 * 67), { { 0.1, 0.2 }, { 0.3, 0.4 }, { 0.5, 0.6 } }
    identical(convolved(t, shape, weights, 0.0), flat(gpu.array(t):reshape(shape):convolve(weights)))
  end)

  it("keeps f32 single", function()
    assert.equal("f32", gpu.array({ 1, 2 }, "f32"):convolve { 0.5, 0.5 }.dtype)
  end)

  it("refuses weights that do not fit", function()
    raises(function() gpu.convolve({ 1, 2 }, {}) end, "convolve: there are no weights")
    raises(function() gpu.convolve({ 1, 2 }, { { 1 } }) end, "convolve: the weights have 2 dimensions")
    raises(function() gpu.convolve({ 1, 2 }, { "a" }) end, "convolve: the weights must be numbers")
    raises(function() gpu.convolve({ "a" }, { 1 }) end, "convolve: expected numbers")
    raises(function() gpu.convolve({ 1, 2 }, 3) end, "convolve: expected an array or a table")
  end)
end)
