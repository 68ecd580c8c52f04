local gpu = require "gpu"

local function scattered(i) return i * 7 % 5 + 1 end
local function add(a, b) return a + b end
local function latest_even(a, b) return b % 2 == 0 and b or a end

return {
  { "a scan of a filter", oclgrind = true, run = function(make, see)
    see(make.generate(1000, scattered):filter(function(x) return x > 2 end):cumsum())
  end },

  { "scans", run = function(make, see)
    for _, count in ipairs { 0, 1, 2, 3, 10 } do
      local a = make.generate(count, scattered)
      see(a:cumsum(), a:cumsum { exclusive = true }, a:cumsum { init = 100 }, a:cumsum { init = 7, exclusive = true })
      see(gpu.scan(a, latest_even, { associative = true }), a:scan(math.max, { exclusive = true }))
      see((a / 4):scan(add, "f32"))
      see(a:cumsum "u8", a:astype "u8":cumsum(), a:map(function(x) return x > 2 end):cumsum(), a:cumsum "f64")
      see(a:map(function(x) return x > 4 end):scan(function(x, y) return x or y end))
    end
  end },

  { "a float init among integers", run = function(make, see)
    local a = make.spread { 1, 5, 2, 7, 3, 9 }
    see(a:scan(math.max, { init = -math.huge }), a:scan(math.max, { init = 2.5 }), a:cumsum { init = 0.5 })
    see(a:scan(math.max, { init = -math.huge, exclusive = true }), a:cumsum { init = 1.0, dtype = "i32" })
    see(make.generate(12, function() return 1 << 20 end):scan(function(x, y) return x * y end, { init = 1.0 }))
  end },

  { "an exclusive sum starts from a positive zero", run = function(make, see)
    see(1 / make.spread({ -0.0, -0.0, -0.0 }):cumsum { exclusive = true })
  end },

  { "only a prefix must fit the dtype", run = function(make, see)
    see(make.spread({ 200, 50, -120, -120, 100, 100 }):cumsum "u8")
  end },

  -- Only one prefix faults in each, since of several a device may report any.
  { "a scan's faults name the element of the whole array", oclgrind = true, run = function(make, _, fails)
    fails(function() return make.spread({ 1, 2, 3, 4, 250, -250 }):cumsum "u8" end)
    fails(function() return make.spread({ 1, 2, 3, 4.5, 5, 6 }):cumsum "i32" end)
  end },

  { "so do those of its function, and of records", run = function(make, _, fails)
    local function bounded(a, b) return a + b <= 100 and a + b or error "too much" end
    for _, values in ipairs { { 1, 2, 3, 100, -50, 6 }, { 1, 2, 3, 4, 5, 100 }, { 30, 30, 30, 30, -50, 1 } } do
      fails(function() return make.spread(values):scan(bounded, { associative = true }) end)
    end
    local points = make.generate(6, function(i) return { x = i == 5 and 300 or i == 6 and -300 or 1 } end)
    fails(function() return points:scan(function(a, b) return { x = a.x + b.x } end, { dtype = { x = "u8" } }) end)
    fails(function() return make.spread({ 1, 2, 3, 4, 250, -250 }, "any"):cumsum "u8" end)
  end },

  { "filters leave uneven and empty parts", run = function(make, see)
    local a = make.generate(12, function(i) return i end)
    for _, range in ipairs { { 1, 2 }, { 11, 12 }, { 4, 9 }, { 5, 4 }, { 1, 12 } } do
      local kept, rest = a:partition(function(x) return x >= range[1] and x <= range[2] end)
      see(kept, rest, kept:sum(), kept:cumsum(), rest:cumsum { exclusive = true }, kept:histogram(2))
      see(#rest > 0 and rest:argmax(), rest:stencil(function(n) return n(-3) + n(2) end, { edge = "wrap" }))
    end
    see(gpu.filter(a, function(x) return x % 3 == 0 end, "u8"))
  end },

  { "bad arguments", run = function(make, _, fails)
    local a = make.generate(2, scattered)
    fails(function() return a:scan(function(s, x) return s + x * x end) end)
    fails(function() return a:scan(latest_even, { exclusive = true, associative = true }) end)
    fails(function() return a:cumsum { init = "x" } end)
    fails(function() return a:filter(5) end)
    fails(function() return a:filter(function(x) return 1 // (x - 5) end) end)
  end },

  { "a scan of single floats that become mixed", run = function(make, see)
    local a = make.generate(6, function(i) return { v = i + 0.5 } end, { precision = "f32" })
    local function latest(_, b) return { v = b.v ~= 1.5 and b.v } end
    local prefixes = a:scan(latest, { precision = "f32", associative = true })
    see(prefixes:map(function(p) return p.v and p.v / 3 end))
  end },

  { "a NaN that the operator minds, among mixed values", run = function(make, see)
    local a = make.spread({ 1, 0.5, 2.5, 0 / 0, 4 }, "any")
    see((pcall(a.reduce, a, math.max)), (pcall(function() return a:scan(math.max):max() end)))
  end },
}
