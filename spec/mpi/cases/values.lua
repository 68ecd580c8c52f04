local gpu = require "gpu"
local check = require "spec.support.check"

local Matrix = {}
Matrix.__index = Matrix

local function matrix(a, b, c, d) return setmetatable({ a = a, b = b, c = c, d = d }, Matrix) end

function Matrix.__mul(x, y)
  return matrix(x.a * y.a + x.b * y.c, x.a * y.b + x.b * y.d, x.c * y.a + x.d * y.c, x.c * y.b + x.d * y.d)
end

function Matrix:trace() return self.a + self.d end

local function multiply(x, y) return x * y end
local function step(i) return matrix(i % 3, 1, 1, 0) end

local WORDS = { "pear", "fig", "", "apple", "fig", "plum\0", "apple" }
local STEEL, WOOD = { density = 8 }, { density = 1 }

return {
  { "records keep their class and their order", oclgrind = true, run = function(make, see)
    local steps = make.generate(2, step)
    see(steps, steps:reduce(multiply))
  end },

  { "reductions and scans of records", run = function(make, see)
    for _, count in ipairs { 1, 8 } do
      local steps = make.spread(check.sequence(count, step))
      see(steps:prod(), steps:reduce(multiply, { init = matrix(2, 0, 1, 1), lazy = true }), steps:map(Matrix.trace))
      see(steps:scan(multiply), steps:scan(multiply, { init = matrix(1, 0, 0, 1), exclusive = true }), steps:field "a")
      see(steps:filter(function(m) return m.a == 2 end))
      see(steps:stencil(function(n) return n(-1) * n(2) end, { edge = "wrap" }))
      see(steps:stencil(function(n) return n(1) end, { edge = matrix(1, 0, 0, 1) }))
    end
    local grid = make.generate({ 4, 2 }, function(i, j) return step(i + j) end)
    see(grid:prod { axis = 1 }, grid:reduce(multiply, { axis = 2 }))
  end },

  { "vectors", run = function(make, see)
    local points = make.spread(check.sequence(4, function(i) return gpu.vec(i / 2, 2.0 * i) end), "f32")
    see(points:sum(), points:mean(), points:cumsum():field "x", points * 2)
    see(make.generate(5, function(i) return { at = gpu.vec(i + 0.0, 1.0), id = i } end):field "at":sum())
  end },

  { "strings", run = function(make, see)
    local words = make.spread(WORDS)
    see(words, words:min(), words:argmax(), words:count(function(w) return w == "fig" end))
    see(words:filter(function(w) return #w > 3 end), words:map(function(w) return w < "g" and "low" or w end))
    see(words:scan(function(a, b) return #b > #a and b or a end))
    see(words:stencil(function(n) return n(-1) < n(3), n(2) end, { edge = "mirror" }))
  end },

  { "mixed values, missing fields and lists", run = function(make, see)
    see(make.spread({ 1, 2.5, true, "x", 5 }, "any"), make.spread({ 1, 2.5, 3, 4 }, "any"):cumsum())
    local things = make.spread {
      { name = "a", tags = { 1, 2, 3 } }, { tags = {} }, { name = "c", tags = { 4 }, extra = { x = 1 } },
      { name = "d", tags = { 5, 6 } },
    }
    see(things, things:map(function(t) return #t.tags end), things:filter(function(t) return t.name end))
    see(things:stencil(function(n) return n(1).tags[1] or 0 end, { edge = "wrap" }))
    see(make.spread(gpu.array { { 1 }, { 2, 3 }, {}, { 4, 5, 6 } }:rows()))
    see(make.generate(5, function(i)
      local list = {}
      for k = 1, i do list[k] = k * i end
      return list
    end))
  end },

  { "a stencil keeps integers among floats", run = function(make, see)
    local function both_sides(n) return n(-1), n(2) end
    local far = 3
    for _, values in ipairs { { 1, 2.5 }, { 1, 2, 2.5, 4, 5.0 }, { { 1, 2.5 }, { 3.0, 4 }, { 5, 6 } } } do
      local mixed = make.spread(values, "any")
      for _, edge in ipairs { "clamp", "wrap", "mirror", false, { result = 1 } } do
        see(mixed:stencil(function(n) return n(far) end, { edge = edge }))
        see(mixed:stencil(both_sides, { edge = edge }))
      end
    end
    see(make.spread({ { x = 1 }, { x = 2.5 }, { x = 3 } }):stencil(both_sides, { edge = "wrap" }))
  end },

  { "a scan starts from a value of another kind", run = function(make, see)
    local function latest(a, b) return b or a end
    see(make.spread(WORDS):scan(latest, { init = false, exclusive = true }))
    see(make.spread({ 1, 2.5, 3, 4, 5.0, 6 }, "any"):scan(latest, { init = "none", exclusive = true }))
  end },

  { "a scan's floats keep their width from rank to rank", run = function(make, see)
    local function add(a, b) return { x = a.x + b.x, name = b.name } end
    local function named(x) return check.sequence(6, function(i) return { x = x, name = WORDS[i] } end) end
    local SINGLE, fine = { precision = "f32" }, 1 + 2 ^ -30
    see(make.spread(named(1.5), { dtype = { x = "f32" } }):scan(add):field "x")
    see(make.spread(named(fine)):scan(add, SINGLE), make.spread({ fine, 2, fine, 1, 2, 1 }, "any"):cumsum(SINGLE))
  end },

  { "a table's records equal themselves", run = function(make, see)
    local list = check.sequence(5, function(i) return { at = { x = i } } end)
    see(make.generate(5, math.abs):map(list, function(i, item) return item == list[i], item.at == list[3].at end))
  end },

  { "a scan carries nil from rank to rank", run = function(make, see)
    local function both(a, b) return a and b end
    local gap = make.generate(9, function(i) return i ~= 2 and i or nil end)
    see(gap:scan(both), gap:scan(both, { init = 0 }), gap:scan(both, { init = 0, exclusive = true }), gap:reduce(both))
  end },

  { "shared tables and functions stay themselves", run = function(make, see)
    local parts = make.spread(check.sequence(6, function(i)
      return { material = i % 2 == 0 and STEEL or WOOD, shape = i < 3 and math.abs or step }
    end))
    see(parts:count(function(p) return p.material == STEEL end), parts:map(function(p) return p.material.density end))
    see(parts:map(function(p) return p.shape == step end))
  end },

  { "functions that only the interpreter takes", run = function(make, see)
    if gpu.device().id ~= "lua" then return see(true) end
    local function digits(i) return #(tostring(i):rep(2)) > 2 and select(2, pcall(error, true)) end
    local flags = make.generate(2, function(i) return digits(9 * i) end)
    see(flags, flags:any())
    local function refused(values) return function(i) return select(2, pcall(error, values[i])) end end
    local mixed = make.generate(6, refused { math.maxinteger, math.maxinteger, 1, 2, 0.5, 1.5 }, "any")
    see(mixed:sum(), mixed:prod(), mixed:max(), mixed:min(), mixed:map(function(x) return x * 2 end))
    see(make.generate(1, refused {}))
    see(make.generate(7, step):stencil(function(n) return select(2, pcall(n, -2)).a end, { edge = "clamp" }))
  end },
}
