local gpu = require "gpu"
local check = require "spec.support.check"
local same_graph = require "spec.support.same_graph"
local parts, raises, sequence, strictly_as_lua = check.parts, check.raises, check.sequence, check.strictly_as_lua

local function upto(n) return sequence(n, function(i) return i end) end

local function class(parent)
  local new = setmetatable({}, parent)
  new.__index = new
  return new
end

local Vec = class()
local function vec(x, y) return setmetatable({ x = x, y = y }, Vec) end
function Vec.__add(a, b) return vec(a.x + b.x, a.y + b.y) end
function Vec:dot(other) return self.x * other.x + self.y * other.y end

local Shape = class()
local Circle, Square = class(Shape), class(Shape)
function Shape:cost(n) return self:area() * n + self.at:dot(self.at + self.at) end
function Circle:area() return 3.0 * self.r * self.r end
function Square:area() return self.side * self.side + 0.0 end

local function shape(i)
  local at = vec(i / 2, -i / 4)
  if i % 3 == 0 then return setmetatable({ side = i, at = at, log = io.stdout }, Square) end
  return setmetatable({ r = i / 8, at = at, task = coroutine.create(print) }, Circle)
end

describe("a captured list", function()
  it("holds any number of objects of several classes, and is built for once", function()
    local scene = sequence(500, shape)
    local function f(n)
      local total = 0.0
      for _, object in ipairs(scene) do total = total + object:cost(n) end
      return total, scene[n].at.x, getmetatable(scene[n]) == Circle
    end
    strictly_as_lua(f, upto(4))
    assert.equal(0, check.counted("builds", function()
      scene = sequence(7, function(i) return shape(i + 2) end)
      strictly_as_lua(f, upto(4))
      scene[2].r = 9.5
      strictly_as_lua(f, upto(4))
    end))
    scene[2].r, scene[3].area = 2, function() return -1.0 end
    strictly_as_lua(f, upto(4))
  end)

  it("holds objects that each have a metatable, or methods, of their own", function()
    local function ball(r)
      local self = { kind = r % 2 == 0 and "even" or "odd" }
      function self.volume(scale) return r * r * scale + #self.kind + math.abs(-1) end
      return self
    end
    local balls = sequence(100, ball)
    local circles = sequence(100, function(i) return setmetatable({ r = i }, { __index = Circle }) end)
    local heirs = sequence(100, function(i) return setmetatable({}, { __index = { level = i } }) end)
    strictly_as_lua(function(i) return balls[i].volume(2), circles[i]:area(), heirs[i].level end, upto(100))
  end)

  it("holds tuples whose places keep their types", function()
    local edges = sequence(70, function(i) return { i, i / 2, i % 2 == 0, { -i } } end)
    local function weigh(from, weight) return from * weight end
    strictly_as_lua(function(i)
      local edge = edges[i]
      return edge[1], edge[2], edge[3], edge[4][1], edge[5] or 7, weigh(table.unpack(edge))
    end, upto(70))
  end)

  it("holds strings, functions, arrays and other kinds together", function()
    local few, many = { "a", "bc", "a" }, sequence(200, function(i) return ("x"):rep(i % 7) .. i end)
    local steps = { math.abs, function(x) return x * 2 end, math.floor }
    local arrays, mixed = { gpu.array { 1, 2 }, gpu.array { 3, 4, 5 } }, { 1, "two", { 3 }, false, n = 4 }
    strictly_as_lua(function(i)
      local other = mixed[i % 5]
      return #few[i % 3 + 1], #many[i], many[i]:byte(-1) or 0, many[i] == "xx2", steps[i % 3 + 1](-i),
        #arrays[i % 2 + 1], type(other) == "table" and other[1] or #type(other) + mixed.n
    end, upto(200))
  end)

  it("holds prototypes of each other", function()
    local family = { { eyes = 2 } }
    for i = 2, 90 do family[i] = setmetatable({ eyes = i % 7 == 0 and i or nil }, { __index = family[i - 1] }) end
    strictly_as_lua(function(i) return family[i].eyes, family[i].wings or 0 end, upto(90))
  end)

  it("gives copies of its tables, and its strings, as results", function()
    local points = sequence(9, function(i) return vec(i, i / 2) end)
    local names = sequence(99, function(i) return "n" .. i end)
    local palette, black = { { 1, 2, 3 }, { 4, 5, 6 } }, { 0, 0, 0 }
    local function f(i) return { at = points[i], name = names[i * 11] }, palette[i] or black, names[i] end
    local records, colours, words = gpu.map(upto(9), f)
    for i = 1, 9 do same_graph({ f(i) }, { records[i], colours:totable()[i], words[i] }) end
  end)

  it("names the index that is out of range #compiled", function()
    local f = check.load "local t = { { v = 1 }, { v = 2 } } return function(i)\n return t[i].v end"
    raises(function() gpu.map({ 1, 3 }, f):totable() end, "user:2:", "index 3", "(element 2)")
  end)

  it("is refused past the number of different functions in one place #compiled", function()
    local steps = sequence(61, function(i) return load("return " .. i) end)
    raises(function() gpu.map({ 1 }, function(i) return steps[i]() end) end, "'steps[]'", "more than 60")
  end)
end)

describe("a captured structure", function()
  local function tree(low, high)
    if low > high then return nil end
    local middle = (low + high) // 2
    return { key = middle, left = tree(low, middle - 1), right = tree(middle + 1, high) }
  end

  it("may be a long list, or a ring", function()
    local list, ring = nil, sequence(50, function(i) return { id = i } end)
    for i = 1, 100000 do list = { value = i, next = list } end
    for i, node in ipairs(ring) do node.after, node.before = ring[i % 50 + 1], ring[(i - 2) % 50 + 1] end
    local start = ring[7]
    strictly_as_lua(function(n)
      local node, total, other, count = list, 0, start, 0
      while node do node, total = node.next, total + node.value % n end
      repeat other, count = other.after.after.before, count + 1 until other == ring[n]
      return total, count, other == start
    end, { 1, 7, 50 })
  end)

  it("may be a tree, searched by a loop or by recursion", function()
    local root = tree(1, 1000)
    local function total(node, limit)
      if not node or node.key > limit * 2 then return 0 end
      return total(node.left, limit) + node.key + total(node.right, limit)
    end
    local function f(key)
      local node, depth = root, 0
      while node and node.key ~= key do node, depth = key < node.key and node.left or node.right, depth + 1 end
      return depth, total(root, key)
    end
    strictly_as_lua(f, { 1, 250, 500, 777, 2000 })
    assert.equal(0, check.counted("builds", function()
      root = tree(-50, 300)
      strictly_as_lua(f, { 1, 250 })
    end))
  end)

  it("may be a tree that is searched with a stack, or closures that call each other", function()
    local root = tree(1, 200)
    local function number(k) return function() return k end end
    local function plus(a, b) return function(x) return a(x) + b(x) end end
    local function times(a, b) return function(x) return a(x) * b(x) end end
    local formulas = { function(x) return x end, number(2) }
    for i = 3, 12 do
      formulas[i] = (i % 3 == 0 and times or plus)(formulas[i - 1], i % 2 == 0 and number(i) or formulas[1])
    end
    strictly_as_lua(function(n)
      local stack, total = { root }, 0
      while #stack > 0 do
        local node = table.remove(stack)
        total = total * 3 + node.key
        if node.key > n then stack[#stack + 1] = node.left end
        if node.key < n * 9 then stack[#stack + 1] = node.right end
      end
      return total, formulas[n](n)
    end, upto(12))
  end)

  it("may be lists nested to any depth", function()
    local nested = { 1 }
    for i = 2, 40 do nested = { i, nested, { i * 2 } } end
    local function total(item)
      if type(item) == "number" then return item end
      local sum = 0
      for i = 1, #item do sum = sum + total(item[i]) end
      return sum
    end
    strictly_as_lua(function(n) return total(nested) * n end, { 1, 2 })
  end)

  it("may be a graph whose nodes are the keys of a set", function()
    local nodes = sequence(20, function(i) return i % 2 == 0 and { id = i } or setmetatable({ id = i }, Shape) end)
    for i, node in ipairs(nodes) do node.links = { nodes[i * 2 % 20 + 1], nodes[(i + 3) % 20 + 1] } end
    local blocked = nodes[9]
    strictly_as_lua(function(n)
      local seen, queue, order = { [blocked] = true }, { nodes[n] }, 0
      for _, node in ipairs(queue) do
        for _, link in ipairs(node.links) do
          if not seen[link] then seen[link], queue[#queue + 1], order = true, link, order * 3 + link.id end
        end
      end
      return order
    end, upto(20))
  end)

  it("keeps the identity of its tables", function()
    local red, blue = { shine = 1 }, { shine = 1 }
    local scene = sequence(9, function(i) return { paint = i % 2 == 0 and red or blue } end)
    local lights, sun = { scene[4], scene[2] }, scene[2]
    local function f(i)
      return scene[i] == sun, scene[i] == lights[i % 2 + 1], scene[i].paint == red, scene[i] == red
    end
    strictly_as_lua(f, upto(9))
    sun, red = scene[5], {}
    strictly_as_lua(f, upto(9))
  end)
end)

describe("a captured table", function()
  it("takes sparse integers, floats, strings and tables as keys", function()
    local things, words = sequence(40, function() return {} end), sequence(40, function(i) return "w" .. i end)
    local sparse = { [math.mininteger] = 1, [1 << 40] = 2.5, [3] = 3, [0.5] = 4, [-2.25] = 5, name = 6 }
    local ranks, digits, text = {}, { a = 10, b = 11, ["7"] = 7 }, "ab7?"
    for i = 1, 40, 3 do ranks[things[i]], ranks[words[i + 1] or true] = i, -i end
    strictly_as_lua(function(i)
      local at = i % 4 + 1
      return ranks[things[i]] or 0, ranks[words[i]] or 0, ranks[things[4]] or 0, ranks[i > 3] or 0, ranks[{}] or 0,
        digits[text:sub(at, at)] or -1, (sparse[i / 4 - 2.5] or 0) * 1.0,
        parts(sparse[1 << i] or sparse[i] or sparse[i << 63])
    end, upto(40))
  end)

  it("is traversed by pairs and next", function()
    local list, record = { 5, 6, 7 }, { gain = 2, bias = 0.5, on = true }
    local large, rows = { 1.5, [true] = 4, [0.5] = 8 }, { {}, { a = 1 }, { 2, b = 3 } }
    for i = 1, 100 do large["k" .. i] = i end
    strictly_as_lua(function(n)
      local digits, copy, total, size = 0, {}, 0.0, 0
      for i, v in pairs(list) do digits = digits * 100 + i * 10 + v end
      for name, v in pairs(record) do copy[name] = v end
      for key, v in pairs(large) do total = total + v * (type(key) == "string" and #key or n) end
      for _, v in pairs(rows[n]) do size = size + v end
      return digits, copy.gain, copy.bias, copy.on, total, size, next(rows[n]) == nil
    end, upto(3))
  end)

  it("runs its metamethods on the device for run-time keys", function()
    local base = { 10, 20 }
    local squares = setmetatable({ [2] = -1 }, { __index = function(_, i) return i * i end })
    local heir = setmetatable({ [2] = 5 }, { __index = base })
    local fresh = setmetatable({}, { __index = function(_, name) return { size = #name } end })
    local function size(t) return t.n * 2 end
    local sized = sequence(3, function(i) return setmetatable({ n = i }, { __len = size }) end)
    strictly_as_lua(function(i)
      return squares[i], rawget(squares, i) or 0, heir[i] or 0, fresh.four.size, #sized[i], rawlen(sized[i])
    end, upto(3))
  end)
end)

describe("scratch state in map", function()
  it("may be a buffer with run-time keys, rows of them, or objects", function()
    local buffer, grid, pool, fixed = {}, { {}, {}, {} }, sequence(3, shape), { 0, 0, 0, 0 }
    local tmp = vec(0, 0)
    function tmp:set(x, y) self.x, self.y = x, y return self end
    strictly_as_lua(function(n)
      local total, row, object = 0, grid[n % 3 + 1], pool[n % 3 + 1]
      for i = 1, n do buffer[i], row[i] = i * i, tmp:set(i, n):dot(tmp) end
      for i = n, 1, -1 do total = total * 3 + buffer[i] - row[i] end
      for i = 1, #fixed do fixed[i] = n + i end
      object.last = vec(n, total)
      return total, fixed[n % #fixed + 1], object.last.y
    end, { 0, 1, 5, 30 })
  end)

  it("may be two buffers that trade places", function()
    local previous, current, a, b = {}, {}, "kitten", "sitting"
    strictly_as_lua(function(n)
      local p, c = previous, current
      for j = 0, #b do p[j] = j end
      for i = 1, n do
        c[0] = i
        for j = 1, #b do c[j] = math.min(p[j] + 1, c[j - 1] + 1, p[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1)) end
        p, c = c, p
      end
      return p[#b]
    end, upto(6))
  end)

  it("may be a buffer that all elements fill alike and sort or traverse, or be returned #compiled", function()
    local window, full, point, size = {}, { 0, 0, 0 }, vec(0, 0), 5
    local function f(n)
      local total = 0
      for i = 1, size do window[i] = n * i % 7 end
      for i = 1, #full do full[i] = n + i end
      table.sort(window)
      for _, v in ipairs(full) do total = total * 10 + v end
      point.x, point.z = total, window[3]
      return point
    end
    local points = gpu.map(upto(9), f):totable()
    check.identical({ {}, vec(0, 0) }, { window, point })
    for n = 1, 9 do same_graph(f(n), points[n]) end
  end)

  for name, case in pairs {
    ["a key that the element has not written"] = { "t[x] = x return t[x - 1] or 0", "'t[]'", "carries" },
    ["a memo"] = { "t[x] = t[x] or x * x return t[x]", "'t[]'", "carries" },
    ["a length that the element changes"] = { "t[#t + 1] = x return t[#t]", "length of 't'", "carries" },
    ["a buffer whose length differs by element"] = { "for i = 1, 3 - x do t[i] = x end return #t", "'t[]'", "carries" },
    ["a field of a row that is read first"] = { "rows[x].n = rows[x].n + 1 return 1", "'rows[].n'", "carries" },
    ["a write that nothing reads"] = { "t[x] = x return x", "'t'", "gpu.each" },
  } do
    it("may not be " .. name .. " #compiled", function()
      local f = check.load("local t, rows = {}, { { n = 0 }, { n = 0 } } return function(x)\n" .. case[1] .. " end")
      raises(function() gpu.map({ 1, 2 }, f):totable() end, "user:2:", table.unpack(case, 2))
    end)
  end

  it("may be a global that metamethods keep", function()
    local kept = {}
    local environment = setmetatable({}, {
      __index = function(_, name) return kept[name] or debug and _G[name] end,
      __newindex = function(_, name, value) kept[name] = debug.traceback() and value end,
    })
    local f = load("return function(x) forgotten = math.abs(x) return forgotten + 1 end", "=user", "t", environment)()
    strictly_as_lua(f, { -1, 2 })
    gpu.each(7, f)
    assert.equal(7, kept.forgotten)
  end)

  it("is not made by a constructor that sets __index again", function()
    local Account = { balance = 0 }
    function Account:new(o) self.__index = self return setmetatable(o, self) end
    function Account:plus(n) return self.balance + n end
    local Savings = Account:new {}
    local accounts = { Savings:new { balance = 5 }, Account:new {} }
    strictly_as_lua(function(i)
      return accounts[i]:plus(1), Savings:new({}):plus(i), Account:new({}):plus(2)
    end, upto(2))
  end)

  it("is seen through every way to its table", function()
    local rows = { { v = 1 }, { v = 2 } }
    local first = { v = 0 }
    local function f(x)
      rows[1].v, rows[2].v = x * 10, x * 100
      first.v = x
      return rows[x].v, first.v
    end
    strictly_as_lua(f, { 1, 2 })
    first = rows[1]
    strictly_as_lua(f, { 1, 2 })
  end)
end)
