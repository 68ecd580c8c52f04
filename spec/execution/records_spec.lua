-- Functions over arrays of records, strings and mixed values.
local gpu = require "gpu"
local check = require "spec.support.check"
local random_records = require "spec.support.random_records"
local records = require "spec.support.records"
local switches = require "spec.support.switches"
local raises, sequence = check.raises, check.sequence
local as_lua, identical, equal = records.as_lua, records.identical, records.equal
local vec, bodies = records.vec, records.bodies

describe("results", function()
  it("that mix types are of any", function()
    local mixed, optional, floored, numbers, nothing = as_lua(function(x)
      return x > 2 and x / 2 or x > 1 and x, x > 1 and x << 60 or nil, x > 1 and math.floor(x / 2) or nil,
        x > 1 and x or 0.5, nil
    end, { 3, 2, 0 })
    assert.same({ "any", "any", "f64", "any" }, { mixed.dtype, optional.dtype, numbers.dtype, nothing.dtype })
    identical({ 1.5, 2, false }, mixed:totable())
    identical({ 1, 1, 0 }, floored:map(function(x) return x or 0 end):totable())
    identical({ 2, 0.5 }, gpu.map({ 2, 0 }, function(x) return x > 1 and x or 0.5 end, "any"):totable())
  end)

  it("that are tables are records", function()
    local Hit, glass = {}, { index = 1.5 }
    local _, _, _, _, kept = as_lua(function(i)
      local own = { i = i, inner = { i, i / 2 } }
      own.inner.owner = own
      return vec(i, 0.5), i > 1 and setmetatable({ t = i * 0.5 }, Hit), i > 2 and { i } or i > 1 and { i, i } or nil,
        own, { material = glass, f = math.abs, g = vec }, setmetatable({}, { __index = Hit }), {},
        i > 1 and "big" or "small"
    end, { 1, 2, 3 })
    assert.equal(glass, kept[1].material)
  end)

  it("may be sequences that grow, with fields and a class or without #compiled", function()
    local Matrix = {}
    as_lua(function(n)
      local divisors, matrix, points = {}, setmetatable({ rows = n }, Matrix), {}
      for d = 1, n do
        if n % d == 0 then divisors[#divisors + 1] = d end
        matrix[d], points[d] = {}, d % 2 == 0 and vec(d, 0.5) or "odd"
        for column = 1, d do matrix[d][column] = d / column end
      end
      return n == 5 and { 7, 8 } or divisors, matrix, n > 0 and { points = points }
    end, { 0, 1, 5, 12 })
    local function counting(n)
      local list = {}
      for i = 1, 100 do list[i + n % 2 * 100] = n + i end
      return list
    end
    identical(counting(600), gpu.range(2, 600, 2):map(counting)[300])
    raises(function() gpu.map({ 1 }, counting) end, "1, 2, 3")
    raises(function() gpu.map({ 0 }, function(n) local t = {}; t[n] = 1; return t end) end, "1, 2, 3")
  end)

  it("may be captured tables and strings, chosen at run time or not #compiled", function()
    local all, palette = bodies(50), { { 255, 0, 0 }, { 0, 0, 255 } }
    local names, RED, BLUE = sequence(100, tostring), vec(1.0), vec(0.0, 0.0, 1.0)
    local rows = { { 1 }, sequence(40, math.abs) }
    as_lua(function(i)
      return all[i], { color = palette[i], name = names[50 * i] }, i > 1 and RED or BLUE, rows[i], ("ab"):sub(i, i)
    end, { 1, 2 })
    assert.equal(40, #gpu.range(3000):map(function(i) return rows[i % 2 + 1] end)[2999])
    local from_zero = { table.move(sequence(100, math.abs), 1, 100, 0) }
    raises(function() gpu.map({ 1 }, function(i) return from_zero[i] end):totable() end, "1, 2, 3")
  end)

  it("copy a captured table that is scratch state #compiled", function()
    local buffer, outer = { 0 }, { inner = {} }
    local a, b = gpu.map({ 1, 2 }, function(i)
      buffer[1], buffer.x, outer.inner.y = i, -i, i / 2
      return buffer, { outer = outer }
    end)
    identical({ { 1, x = -1 }, { 2, x = -2 } }, a:totable())
    assert.equal(0.5, b[1].outer.inner.y)
    raises(function()
      gpu.map({ 1 }, function(i) buffer[i] = 5; return { first = buffer[i], all = buffer } end)
    end, "buffer")
  end)

  it("take dtypes by field #compiled", function()
    local a, b = gpu.generate(2, function(i) return { pos = vec(i, 0.5), id = i, ok = true }, vec(i) end,
      { dtype = { { pos = "f32", id = "u8" }, "f32" } })
    assert.same({ "f32", "u8", "f32" }, { a:field("pos"):field("x").dtype, a:field("id").dtype, b:field("z").dtype })
    local function pair(i) return { i, i * 200 } end
    raises(function() gpu.generate(2, pair, { dtype = { "f32", "u8" } }):totable() end, "field '[2]'", "u8", "400")
    raises(function() gpu.generate(2, vec, { dtype = { w = "f32" } }) end, "field 'w'")
    raises(function() gpu.generate(2, math.abs, "record") end, "not a table")
  end)

  it("that no array holds are refused #compiled", function()
    raises(function() gpu.generate(2, function(i) return { f = function() return i end } end) end, "field 'f'")
    raises(function() gpu.generate(2, function() return { [true] = 1 } end) end, "key")
    raises(function() gpu.generate(2, function(i) return "n" .. i end) end, "string")
    raises(function()
      gpu.map({ 3 }, function(n)
        local list
        for i = 1, n do list = { value = i, next = list } end
        return list
      end):totable()
    end, "field 'next", "use indices")
    local short = gpu.range(1)
    raises(function() gpu.generate(2, function(i) return { x = short[i] } end):totable() end, "out of range")
  end)
end)

describe("a record argument", function()
  it("is a copy, free to change and return", function()
    local a = gpu.array(bodies(5))
    as_lua(function(body)
      body.pos, body.mass, body.speed = body.pos + body.vel * 0.5, nil, body.vel:dot(body.vel)
      body.name = body.name == "b1" and "first" or body.name
      return body, #body.name
    end, a)
    identical(bodies(5), a:totable())
  end)

  it("is equal to the table or the element that it was made from", function()
    local list, glass = bodies(3), {}
    list[2].material = glass
    for _, all in ipairs { list, gpu.array(list) } do
      local others = gpu.map(all, function(me)
        local sum = 0
        for j, other in ipairs(all) do sum = other ~= me and sum + j or sum end
        return sum
      end)
      assert.same({ 5, 4, 3 }, others:totable())
    end
    assert.same({ false, true, false }, gpu.map(list, function(me) return me.material == glass end):totable())
  end)

  it("shares the columns that it returns unchanged, and may be wide #compiled", function()
    local wide = {}
    for k = 1, 100 do wide["f" .. k] = k end
    local a = gpu.array { wide, wide }
    local b = a:map(function(p) p.f1 = p.f1 + 1; return p end)
    a:field("f2"):fill(0)
    b:field("f3")[1] = 0
    assert.same({ 2, 2, 3, 100 }, { b[1].f1, b[1].f2, a[1].f3, b[2].f100 })
    local negations = sequence(100, function(k) return ("p.f%d = -p.f%d"):format(k, k) end)
    local negate = check.load("return function(p) " .. table.concat(negations, " ") .. " return p end")
    assert.equal(-100, a:map(negate)[2].f100)
    local checked = gpu.map({ { x = 0, y = 1 } }, function(p) p.x = 1 // p.x; return p end)
    raises(function() return checked:field("y")[1] end, "divide by zero")
  end)

  it("comes back as it was, whatever it holds", function()
    for seed = 1, 9 do
      local data = random_records(seed)
      local a = gpu.array(data)
      equal(data, a:map(function(record) return record end):totable())
      equal(data, gpu.generate(#a, function(i) return a[i] end):totable())
      equal(data, gpu.generate(#a, function(i) return data[i] end):totable())
    end
  end)

  it("has the class and the fields of its own element", function()
    local Circle, Group = {}, {}
    Circle.__index, Group.__index = Circle, Group
    function Circle:area() return 3 * self.r * self.r end
    function Group:area() return self.scale(self.a:area() + (self.b and self.b:area() or 0)) end
    local function circle(r) return setmetatable({ r = r }, Circle) end
    local shapes = {
      circle(0.5), circle(2), false, setmetatable({ a = circle(1), scale = math.abs }, Group),
      setmetatable({ a = circle(3), b = circle(0.25), scale = function(x) return -x end }, Group),
    }
    as_lua(function(s) return s and s:area(), s and math.type(s.r) == "integer", s end, shapes)
  end)

  it("keeps a mixed field exact", function()
    local data = { { v = 0, w = 1 }, { v = 0.5, w = 2 }, { v = math.maxinteger, w = 3 } }
    identical(data, gpu.map(data, function(p) return { v = p.v, w = p.w } end):totable())
  end)

  it("may hold lists", function()
    local polygons = sequence(4, function(i)
      return { id = i, points = sequence(i, vec), marks = sequence(20, math.abs) }
    end)
    local measured = as_lua(function(polygon)
      local total = vec()
      for _, point in ipairs(polygon.points) do total = total + point end
      polygon.size = total.x + polygon.marks[polygon.id] + #polygon.points
      return polygon
    end, polygons)
    identical(polygons[3].points, measured[3].points)
  end)

  it("may be a long sequence with a class", function()
    local Series = { __index = { last = function(self) return self[#self] * self.scale end } }
    local all = gpu.array(sequence(3, function(i)
      return setmetatable(table.move(sequence(20 * i, math.abs), 1, 20 * i, 1, { scale = i / 2 }), Series)
    end))
    as_lua(function(series)
      local count = 0
      for _ in pairs(series) do count = count + 1 end
      return series:last(), count, series
    end, all)
    as_lua(function(series) series[#series + 1], series.scale = 0, 9.5; return series end, all)
    gpu.each(3, function(i) all[i][2] = -i end)
    assert.same({ -2, 40 }, { all[2][2], all[2]:last() })
  end)

  it("goes beside plain arrays and constants", function()
    local results = gpu.map(2, { 10, 20 }, { vec(1), vec(2) }, "s", { 0.5, 1.5 }, function(k, n, p, s, x)
      return k * n + p.x + #s + x
    end)
    identical({ 22.5, 44.5 }, results:totable())
  end)

  it("broadcasts, and an object is a constant input", function()
    local sums = gpu.array { { vec(1) }, { vec(2) } } + gpu.array { vec(0, 1), vec(0, 2) } + vec(0, 0, 1)
    identical({ { vec(1, 1, 1), vec(1, 2, 1) }, { vec(2, 1, 1), vec(2, 2, 1) } }, sums:totable())
  end)

  it("fuses, and its unread fields cost nothing #compiled", function()
    switches.with({ fusion = true }, function()
      local a = gpu.array(bodies(100))
      assert.equal(1, check.counted("launches", function()
        local moved = a:map(function(b) return { pos = b.pos + b.vel, mass = b.mass } end)
        assert.equal(2, moved:map(function(b) return b.pos.x + 0.5 end)[1])
      end))
      local parameters = a:map(function(b) return b.mass end):source("cuda"):match("luagpu_main(%b())")
      assert.equal(2, select(2, parameters:gsub("MEMORY", "")))
    end)
  end)
end)

describe("strings", function()
  it("compare by their bytes, and pass between dictionaries", function()
    local left, right = { "pear", "fig", "", "fig" }, { "fig", "fig", "a", "plum" }
    local less, same, least = gpu.map(left, right, function(a, b) return a < b, a == b, a < b and a or b end)
    assert.same({ { false, false, true, true }, { false, true, false, false }, { "fig", "fig", "", "fig" } },
      { less:totable(), same:totable(), least:totable() })
    local a = gpu.array(left)
    assert.same({ "", "pear", 3, 1 }, { a:min(), a:max(), a:argmin(), a:argmax() })
    assert.equal(2, a:count(function(s) return s == "fig" end))
    raises(function() a:sum() end, "sum", "string")
  end)

  it("pass from array to array in the call that first writes them", function()
    local a, b, c, d = gpu.array { "a" }, gpu.array { "b" }, gpu.array { "c" }, gpu.array { "d" }
    gpu.each(1, function(i)
      for _ = 1, #a + 3 do
        d[i] = c[i]
        c[i] = b[i]
        b[i] = a[i]
        a[i] = "new"
      end
    end)
    assert.same({ "new", "new", "new", "new" }, { a[1], b[1], c[1], d[1] })
  end)
end)

describe("rows", function()
  local function summary(row)
    local sum = 0
    for _, v in ipairs(row) do sum = sum + v end
    for k, v in pairs(row) do sum = sum + k * v end
    return sum, #row, row[2] or -1, row
  end

  it("are sequences, whether short, long or jagged", function()
    for _, width in ipairs { 3, 40, 0 } do
      as_lua(summary, gpu.rows(sequence(3, function(i) return sequence(width > 0 and width or i - 1, math.abs) end)))
    end
    as_lua(function(m) return m[1][2] * #m[2] end, gpu.range(12):reshape { 2, 2, 3 }:rows())
    raises(function() gpu.rows { 1 } end, "one dimension")
  end)

  it("are copies too", function()
    local grid, jagged = gpu.array { { 3, 1 }, { 2, 5 } }, gpu.array { { 3, 1, 2 }, { 9 } }
    as_lua(function(row) row[1] = row[2]; return row end, grid:rows())
    as_lua(function(row)
      local copies = {}
      for i = 1, #row do copies[i] = row end
      return copies
    end, jagged:rows())
    as_lua(function(row) table.sort(row); return row end, jagged:rows())
    assert.same({ 3, 3 }, { grid[1][1], jagged[1][1] })
  end)
end)

describe("a captured array", function()
  it("gives its records, strings and rows #compiled", function()
    local all, names, jagged = gpu.array(bodies(4)), gpu.array { "a", "bc" }, gpu.array { { 1 }, { 2, 3 } }
    local any = gpu.array { 1, true }
    as_lua(function(i)
      local nearest, fields = nil, 0
      for j, body in ipairs(all) do
        if j ~= i and (not nearest or body.pos.x < nearest.pos.x) then nearest = body end
      end
      for _ in pairs(all[i]) do fields = fields + 1 end
      return nearest, #all, all[i + 3] ~= nil, names[i] or "none", jagged[2][i] or 0, any[i] or false, fields, all.dtype
    end, { 1, 2, 3 })
    assert.same({ true, false }, gpu.generate(2, function(i) return all[i] == all[1] end):totable())
    raises(function() gpu.generate(5, function(i) return all[i].mass end):totable() end, "index 5", "1..4")
    raises(function() gpu.generate(1, function(i) all[i].mass = 1; return 1 end) end, "gpu.each")
  end)

  -- `step` does to the array what it does to the table.
  local function each_as_lua(count, step)
    local list = bodies(4)
    local array = gpu.array(list)
    gpu.each(count, function(i) step(array, i) end)
    for i = 1, count do step(list, i) end
    equal(list, array:totable())
  end

  it("is written by each, and every way to an element sees the writes", function()
    each_as_lua(4, function(all, i)
      local body, pos = all[i], all[i].pos
      all[i].pos.x = 5 + i
      body.mass, body.name = pos.x, pos.x > 7 and "far" or body.name
      pos.y = #all[i].name
    end)
  end)

  it("leaves a record that was replaced as it was #compiled", function()
    each_as_lua(2, function(all, i) all[i], all[5 - i] = all[5 - i], all[i] end)
    each_as_lua(4, function(all, i)
      local body = all[i]
      local old = body.pos
      body.pos = old + body.vel
      body.vel = body.pos - old * 2
    end)
    each_as_lua(4, function(all, i)
      local body = all[i]
      body.pos = body.pos + body.vel
      if body.pos.y < 0 then body.pos.y = 0 end
      all[i] = body
      body.mass = 1
    end)
    raises(function()
      each_as_lua(4, function(all, i)
        local old = all[i].pos
        all[i].pos = vec(1)
        all[i].pos.x = old.x
      end)
    end, "field 'pos'", "read it again")
  end)

  it("exchanges records and strings with captured tables", function()
    local list, all, names = bodies(40), gpu.array(bodies(2)), sequence(100, tostring)
    local out, lengths = {}, gpu.zeros(2, "i64")
    gpu.each(2, function(i)
      out[i], out[i + 2] = all[i], all[i].name
      all[i] = list[20 * i]
      all[i].name = names[50 * i]
      lengths[i] = #all[i].name
    end)
    identical({ list[1], list[2], "b1", "b2" }, out)
    assert.same({ 40.5, "100", 2, 3 }, { all[2].mass, all[2].name, lengths[1], lengths[2] })
  end)

  it("faults on a write that it cannot hold #compiled", function()
    local function writes(step, ...)
      local all = gpu.array { { n = 1, v = vec() } }
      raises(function() gpu.each(1, function(i) step(all, i) end); all:totable() end, ...)
    end
    writes(function(all, i) all[i].n = 0.5 end, "field 'n'", "i64", "0.5")
    writes(function(all, i) all[i].spin = 1 end, "field 'spin'")
    writes(function(all, i) all[i].v = { x = 1, y = 1, z = 1 } end, "metatable")
  end)

  it("takes any scalar if it is of any, and items in its rows", function()
    local any, jagged = gpu.array({ 1, 2 }, "any"), gpu.array { { 1 }, { 2, 3 } }
    gpu.each(2, function(i) any[i], jagged[i][i] = i > 1 and 0.5, 0 end)
    identical({ false, 0.5 }, any:map(function(x) return x end):totable())
    identical({ { 0 }, { 2, 0 } }, jagged:totable())
  end)

  it("gives the n-body loop no tag, double or check", function()
    local all = gpu.array(bodies(8), "f32")
    local function pull(me)
      local force = vec()
      for j = 1, #all do
        local d = all[j].pos - me.pos
        local r2 = d:dot(d) + 0.01
        force = force + d * (all[j].mass / (r2 * math.sqrt(r2)))
      end
      return force
    end
    local text = switches.with({ gpu_schedule = true }, function() return all:map(pull):source "cuda" end)
    assert.not_matches("double", text:match "luagpu_main.*")
    -- The steady turns are one stretch without a branch.
    local steady = text:match("(%(%(GLOBAL const f32x4 %*%).-)goto")
    assert.equal(8, select(2, steady:gsub("sqrt", "")))
    assert.equal(8, select(2, steady:gsub("f32x4 %*", "")))
    assert.not_matches("a%d+%[", steady)
  end)
end)

describe("reduce", function()
  local function compose(f, g) f.a, f.b = f.a * g.a, f.b * g.a + g.b; return f end

  it("combines records in order", function()
    for _, n in ipairs { 1, 16, 17, 4097 } do
      local maps, want = gpu.generate(n, function(i) return { a = 2 * i + 1, b = i } end), { a = 3, b = 5 }
      for _, f in ipairs(maps:totable()) do want = compose(want, f) end
      identical(want, maps:reduce(compose, { init = { a = 3, b = 5 } }))
    end
    identical(vec(1), gpu.reduce({}, compose, { init = vec(1) }))
    identical(vec(5050), gpu.generate(100, vec):reduce(records.Vec.__add, { steps = 1 }))
    raises(function() gpu.array({}, "record"):reduce(compose) end, "empty")
  end)

  it("does not store a long pending input", function()
    switches.with({ fusion = true }, function()
      local points = gpu.generate(100000, function(i) return vec(i, 0.5) end)
      identical(vec(5000050000, 50000.0), points:reduce(records.Vec.__add))
      assert.matches("luagpu_main", points:source())
    end)
  end)

  it("refuses a fold", function()
    local function squares(s, p) return vec(s.x + p.x * p.x) end
    raises(function() gpu.reduce({ vec(1), vec(2), vec(3) }, squares) end, "not associative")
    raises(function() gpu.reduce(bodies(3), function(s, b) return s + b.mass end, { init = 0 }) end, "not associative")
  end)

  it("refuses a function that has become a fold since its last use", function()
    local points, settings = gpu.array { vec(1), vec(2), vec(3) }, { weight = 1, term = math.abs }
    local function add(a, b) return vec(a.x + settings.weight * settings.term(b.x)) end
    equal(vec(6), points:reduce(add))
    settings.weight = 2
    raises(function() points:reduce(add) end, "not associative")
    settings.weight, settings.term = 1, function(x) return x * x end
    raises(function() points:reduce(add) end, "not associative")
  end)

  it("has names, which use the elements' own operators", function()
    local points, any = gpu.array { vec(3), vec(1), vec(2) }, gpu.array({ 2, 0.5, 3 }, "any")
    equal({ vec(6), vec(2), vec(1), 1 }, { points:sum(), points:mean(), points:min(), points:argmax() })
    identical({ 5.5, 3, 2, 3, true }, { any:sum(), any:max(), any:argmin(), any:count(), any:all() })
    raises(function() gpu.sum { 1, true } end, "boolean")
  end)
end)
