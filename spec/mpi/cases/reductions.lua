local gpu = require "gpu"

local NAMED = { "sum", "prod", "min", "max", "argmin", "argmax", "mean", "var", "any", "all", "count" }

local function scattered(i, j) return (i * 7 + (j or 0) * 3) % 5 + 1 end
local function add(a, b) return a + b end

-- Associative and not commutative: joins two numbers' binary digits after their leading ones.
local function join(a, b)
  local width = 63 - gpu.clz(b)
  return a << width | b ~ 1 << width
end

local function each_named(see, array, options)
  for _, name in ipairs(NAMED) do see(name, gpu[name](array, options)) end
end

return {
  { "a sum of random numbers", pocl = true, run = function(make, see)
    see(make.generate(1001, function() return math.random(100) end, { seed = 1 }):sum())
  end },

  { "the named reductions", tolerance = 1e-12, run = function(make, see)
    for _, shape in ipairs { 1, 2, 7, { 2, 3 }, { 5, 2, 2 } } do
      local a = make.generate(shape, scattered)
      each_named(see, a)
      each_named(see, a / 3, { lazy = true })
      see(a:dot(a), a:count(function(x) return x > 2 end), a:count "i32")
    end
    each_named(see, make.spread { false, true, true, false })
    each_named(see, make.spread({ 1, 2.5, 2, 1 }, "any"))
  end },

  { "a sum, a place and a variance", oclgrind = true, tolerance = 1e-12, run = function(make, see)
    local a = make.random(1000, { seed = 2 })
    see(a:sum(), a:argmax(), a:var())
  end },

  { "accumulators", tolerance = 1e-6, run = function(make, see)
    local bytes = make.generate(9, function(i) return 20 * i end, "u8")
    local singles = make.random(9, { seed = 1, dtype = "f32" })
    each_named(see, bytes, { lazy = true })
    each_named(see, singles, { lazy = true })
    see(bytes:sum "f32", bytes:mean "f32", singles:sum { dtype = "f64", lazy = true }, bytes:dot(singles, "f64"))
    see(make.spread({ math.maxinteger, 1, 1 }):sum(), make.spread({ (1 << 60) + 1, 1 << 60, (1 << 60) + 2 }):argmax())
  end },

  { "a product's fault", run = function(make, _, fails)
    local a, b = make.spread({ 2, 2.0, 0.5, 2, 1 }, "any"), make.spread({ 2.0, 1, 2.0, 3, 1 << 53 | 1 }, "any")
    fails(function() return a:dot(b) end)
  end },

  { "a NaN that the operator minds", run = function(make, _, fails)
    local a = make.spread { 1.5, 0.5, 2.5, 0 / 0, 4.5 }
    fails(function() return a:reduce(math.max) end)
    fails(function() return a:scan(math.max) end)
  end },

  { "along each axis", tolerance = 1e-12, run = function(make, see)
    for _, shape in ipairs { { 2 }, { 1, 3 }, { 5, 3 }, { 2, 2, 3 } } do
      local a = make.generate(shape, scattered)
      for axis = 1, #shape do
        each_named(see, a, { axis = axis })
        see(a:dot(a, { axis = axis }), a:reduce(join, { axis = axis, init = 5, associative = true }))
        see(a:count(function(x) return x > 2 end, { axis = axis }), a:astype "u8":reduce(add, { axis = axis }))
      end
    end
  end },

  { "the first of equals wins, and NaN propagates", run = function(make, see)
    for _, values in ipairs { { 2, 1, 1, 2, 1, 2 }, { 0.0, -0.0, 0.0 }, { -0.0, 0.0, 0.0 },
      { 1, 2, 0 / 0, 0, 0 / 0, 3 } } do
      local a = make.spread(values)
      see(a:min(), a:max(), a:argmin(), a:argmax(), a:argmax { axis = 1 }, a:sum())
    end
  end },

  { "reduce keeps the order, and takes init once", run = function(make, see)
    for _, count in ipairs { 1, 2, 9 } do
      local a = make.generate(count, scattered)
      see(a:reduce(join, { associative = true }), a:reduce(join, { init = 6, associative = true }))
      see(a:reduce(add, { init = 100 }), a:reduce(add, { init = 0.5, lazy = true }), a:reduce(add, "f32"))
      see(a:reduce(math.max, { init = -math.huge }))
    end
    see(make.generate(12, function() return 1 << 20 end):reduce(function(a, b) return a * b end, { init = 1.0 }))
  end },

  { "empty arrays", run = function(make, see, fails)
    for _, shape in ipairs { 0, { 2, 0 }, { 0, 2 } } do
      local none = make.generate(shape, scattered)
      see(none:sum(), none:prod(), none:any(), none:all(), none:count(), none:reduce(add, { init = 3 }), none:dot(none))
      see(none:sum { axis = 1 }, none:sum { axis = #none.shape })
      fails(function() return none:min() end)
      fails(function() return none:mean() end)
      fails(function() return none:argmax() end)
      fails(function() return none:reduce(add) end)
    end
    see(make.generate({ 2, 0 }, scattered):max { axis = 1 })
  end },

  { "bad arguments", run = function(make, _, fails)
    local a = make.generate(2, scattered)
    fails(function() return a:reduce(function(s, x) return s + x * x end) end)
    fails(function() return a:reduce() end)
    fails(function() return a:sum { axis = 2 } end)
    fails(function() return a:sum { lasy = true } end)
    fails(function() return a:mean "i32" end)
    fails(function() return a:count(3) end)
  end },

  { "histograms take the range of the whole", run = function(make, see, fails)
    for _, values in ipairs { { 5 }, { 1, 1, 1, 9, 4, 4, 20 }, { 0 / 0, 0 / 0, 1.5, 2.5, 0 / 0, -3 }, { 0 / 0 }, {},
      { true, true, true, false } } do
      local a = make.spread(values)
      see(a:histogram(4), a:histogram(3, { min = 1 }), a:histogram(3, { max = 4 }))
      see(a:histogram(2, { min = 0, max = 8 }))
    end
    see(make.spread({ 3, 3, 200, 7 }, "u8"):histogram(5), make.spread({ 1, 2.5, 4 }, "any"):histogram(3))
    see(make.random({ 50, 2 }, { seed = 1, dtype = "f32" }):histogram(1000))
    fails(function() return make.spread({ 1, 2, math.huge }):histogram(3) end)
    fails(function() return make.spread({ 1 }):histogram(0) end)
  end },
}
