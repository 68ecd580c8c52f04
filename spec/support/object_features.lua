-- What object_program.lua writes programs from. Each program has `core` and some of `optional`.
--
-- In a form, $class is an expression of that class and @class is a variable of it. A feature may have:
--   prelude     definitions outside the function
--   variables   the locals that a function starts with, as { class, names }
--   leaves      forms by class that hold nothing but integers, for where an expression must end
--   forms       other forms by class
--   statements  one line each; `linking` ones can grow a chain of tables, so half the programs keep them out of loops
--   compounds   lines and blocks; a block lists the variables that it gains, and whether it is a loop or a closure
--   summaries   by class, an integer that shows what the variable ? holds when the function ends
local features = {}

features.core = {
  prelude = {
    [[local function digest(v)
  if math.type(v or 0) == "float" then return (math.tointeger(v * 64 // 1) or 7) * 8 + 2 end
  if type(v) == "number" then return (v | 0) * 8 + 1 end
  return type(v) == "table" and 5 or v and 4 or v == false and 3 or 0
end]],
    "local function new(n, v) return { n = n, v = v } end",
    "local function bump(t, by) t.n = t.n * 3 + by return t end",
    "local function larger(p, q) if p.n > q.n then return p elseif p.n == q.n then return new(1) end return q end",
    "local function when_odd(t, n) if n & 1 == 1 then return t end return false end",
    "local function twice(n) local t = new(n) if n & 2 == 0 then return t, t end return t, new(n) end",
    "local function find(p, q, n) for i = 1, n & 3 do if p.n & 3 == i then return p end p, q = q, new(i) end end",
  },
  variables = { { "node", "a b c" }, { "maybe", "found" }, { "any", "v" } },
  leaves = {
    integer = { "0", "1", "2", "3", "7", "(-5)" },
    any = { "nil", "true", "false", "0.5", "(-2.0)", "$integer" },
    test = { "($integer & 1 == 0)", "($integer & 2 == 0)", "($integer % 3 == 1)", "($integer < $integer)" },
    node = { "({ n = $integer })", "new($integer, 0.5)", "({ v = true, n = $integer })" },
    maybe = { "false", "nil", "new($integer)" },
  },
  forms = {
    integer = {
      "$node.n", "$node.n", "($integer + $integer)", "($integer ~ $integer)", "($integer >> 1)", "digest($any)",
      "($maybe or $node).n", "($test and $integer or $integer)",
    },
    any = { "$node.v", "$node.v", "$test", "($integer / 4)", "($any or $any)", "$node.extra" },
    test = {
      "($node == $node)", "($node ~= $maybe)", "(not $maybe)", "(not $any)", "($node.n & 1 == 0)",
      "($test and $test)", "($test or $test)", "rawequal($node, $node)",
    },
    node = {
      "($test and $node or $node)", "($test and @node or new($integer))", "({ n = $integer, v = $any })",
      "($maybe or $node)", "bump($node, $integer)", "larger($node, $node)",
    },
    maybe = { "$node", "($test and $node)", "when_odd($node, $integer)", "(find($node, $node, $integer))" },
  },
  statements = {
    "@node = $node", "@node = $node", "@node = @node", "@node = new($integer)", "@node, @node = @node, @node",
    "a, b = b, a", "a, b, c = b, c, $node", "@node, @node = twice($integer)", "@maybe = $maybe", "@any = $any",
    "if $test then @node = @node else @node = new($integer) end", "if $test then a, b = b, a end",
    "if $test then a = new($integer) b = a end", "@node.n = $integer", "@node.n = @node.n * 5 + 1",
    "bump($node, $integer)", "$node.v = $any", "@node.v = $any", "@node.extra = $any", "@integer = $integer",
    "@node.n, @node.n = $integer, $integer", "$node[$test and 'v' or 'extra'] = $any",
    "if found then found.n = found.n + $integer end", "trace = trace * 31 + $integer",
    "trace = trace * 2 + ($test and 1 or 0)",
  },
  compounds = {
    { "if $test then", {}, "end" },
    { "if $test then", {}, "else", {}, "end" },
    { "if $test then", {}, "elseif $test then", {}, "else", {}, "end" },
    { "do local d = $node", { node = "d" }, "end" },
    { "do local hit = $maybe if hit then", { node = "hit" }, "end end" },
    { "for i = 1, $integer & 3 do", { loop = true, integer = "i" }, "end" },
    { "for i = 1, 3 do", { loop = true, integer = "i" }, "end" },
    { "for _ = 0, $integer % 5 do do", { loop = true, exit = "goto continue" }, "end ::continue:: end" },
    { "do local fuel = 4 while fuel > 0 and $test do fuel = fuel - 1", { loop = true }, "end end" },
    { "do local fuel = 3 repeat fuel = fuel - 1", { loop = true }, "until fuel == 0 or $test end" },
  },
  summaries = {
    node = "?.n + 3 * digest(?.v) + 5 * digest(?.extra) + (? == @node and 64 or 0)",
    maybe = "(? and ?.n + (? == @node and 64 or 0) or digest(?))",
    any = "digest(?)",
  },
}

local links = {
  prelude = { "local function ring(n) local t = new(n) t.link = t return t end" },
  forms = {
    node = { "($node.link or $node)", "ring($integer)" },
    maybe = { "$node.link", "(@node.link or @node).link" },
    test = { "(@node.link == @node)" },
  },
  statements = { "a.link = a", "@node.link = nil", "@node = @node.link or @node", "bump(@node.link or @node, 1)" },
  linking = {
    "@node.link = $node", "@node.link = $maybe", "a.link, b.link = b, a", "@node = { n = $integer, link = @node }",
    "if $test then @node.link = @node else @node.link = new($integer) end",
  },
  summaries = { node = "(?.link and ?.link.n + (?.link == @node and 64 or 0) or 0)" },
}

local boxes = {
  prelude = { "local function both(t) return { left = t, right = t } end" },
  variables = { { "box", "p q" } },
  leaves = { box = { "both(new($integer))", "({ left = new($integer), right = new($integer) })" } },
  forms = {
    box = { "({ left = $node, right = $node })", "both($node)", "($test and $box or $box)" },
    node = { "$box.left", "$box.right", "$box[$test and 'left' or 'right']" },
    test = { "($box == $box)" },
  },
  statements = {
    "@box = $box", "p, q = q, p", "@box.left = $node", "$box.right = $node", "p.left, q.right = q.right, p.left",
    "bump(@box.left, $integer)",
  },
  summaries = { box = "?.left.n + 3 * ?.right.n + (?.left == ?.right and 64 or 0) + (?.left == @node and 9 or 0)" },
}

local slots = {
  variables = { { "row", "row" }, { "triple", "triple" } },
  leaves = { row = { "({ new($integer), new(2), new(3) })" }, triple = { "({ $integer, 0.5, $integer })" } },
  forms = {
    row = { "({ $node, $node, $node })", "($test and $row or $row)" },
    triple = { "({ $any, $any, $integer })", "($test and $triple or $triple)" },
    node = { "$row[$integer % 3 + 1]", "$row[2]" },
    maybe = { "$row[$integer & 7]" },
    any = { "$triple[$integer & 3]", "$triple[1]" },
    integer = { "#$row" },
  },
  statements = {
    "@row = $row", "@row[$integer % 3 + 1] = $node", "row[1], row[3] = row[3], row[1]", "@triple = $triple",
    "@triple[$integer % 3 + 1] = $any", "@node, @node = table.unpack($row)",
  },
  compounds = { { "for i, e in ipairs($row) do", { loop = true, integer = "i", node = "e" }, "end" } },
  summaries = {
    row = "?[1].n + 3 * ?[2].n + 5 * ?[3].n + (?[1] == @node and 64 or 0)",
    triple = "digest(?[1]) + 3 * digest(?[2]) + 5 * digest(?[3])",
  },
}

local classes = {
  prelude = {
    [[local Vec = setmetatable({}, { __call = function(class, ...) return class.new(...) end })
Vec.__index = Vec
function Vec.new(x, y) return setmetatable({ x = x, y = y or 0 }, Vec) end
function Vec:size() return self.x + 2 * self.y end
function Vec:shift(by) self.x = self.x + by return self end]],
    "function Vec.__add(l, r) return Vec(l.x + r.x, l.y + r.y) end",
    [[function Vec.__mul(l, r)
  if type(l) == "number" then l, r = r, l end
  return r == 1 and l or Vec(l.x * r, l.y * r)
end]],
    "function Vec.__unm(l) return Vec(l.y, -l.x) end",
    "function Vec.__eq(l, r) return l.x & 1 == r.x & 1 end",
    "function Vec.__lt(l, r) return l:size() < r:size() end",
    "function Vec.__le(l, r) return l.y - r.y <= 0 and 1 or nil end",
    "function Vec.__len(l) return l.y end",
    "function Vec.__concat(l, r) return l.x > r.x and l or r end",
    "function Vec.__call(l, by) l.y = l.y + by return l.x end",
    [[local Heavy = {}
for key, value in pairs(Vec) do Heavy[key] = key:find("^__") and value or nil end
Heavy.__index = setmetatable(Heavy, { __index = Vec })
function Heavy:size() return Vec.size(self) * (self.mass or 3) end]],
    "local unit = Vec(1, 2)",
  },
  variables = { { "vec", "u w" } },
  leaves = { vec = { "Vec($integer, $integer)", "Vec($integer)", "setmetatable({ x = $integer, y = 1 }, Heavy)" } },
  forms = {
    vec = {
      "($vec + $vec)", "($vec * $integer)", "(($integer & 3) * $vec)", "(- $vec)", "($vec .. $vec)", "($vec + unit)",
      "$vec:shift($integer)", "($test and $vec or $vec)", "(($test and unit or $vec) + $vec)",
    },
    integer = { "$vec:size()", "$vec.x", "#$vec", "$vec($integer)" },
    test = {
      "($vec == $vec)", "($vec < $vec)", "($vec >= $vec)", "rawequal($vec, $vec)", "(getmetatable($vec) == Vec)",
    },
  },
  statements = {
    "@vec = $vec", "@vec = @vec + $vec", "u, w = w, u", "@vec:shift($integer)", "@vec.mass = $integer",
    "setmetatable(@vec, $test and Vec or Heavy)",
  },
  summaries = { vec = "?:size() + (rawequal(?, @vec) and 64 or 0)" },
}

local fallbacks = {
  prelude = {
    "local Defaults = { __index = setmetatable({ v = 11 }, { __index = { extra = 0.25 } }) }",
    "local Computed = { __index = function(t, key) if key == 'v' then return t.n + 1 end end }",
    "local Counting = { __newindex = function(t, key, value) t.n = t.n + 1 rawset(t, key, value) end }",
  },
  forms = {
    node = { "setmetatable($node, Defaults)", "setmetatable(new($integer), Computed)" },
    any = { "rawget($node, 'v')" },
    test = { "(getmetatable($node) == Defaults)", "(not getmetatable($node))" },
  },
  statements = {
    "setmetatable(@node, Counting)", "setmetatable(@node, $test and Computed or nil)", "@node.v = nil",
    "setmetatable(@node, getmetatable(@node))", "rawset(@node, 'v', $any)",
    "setmetatable(@node, { __index = { extra = $any } })",
  },
}

local closures = {
  prelude = {
    "local function counter(count) return function(by) count = count * 2 + by return count end end",
    [[local function sharing(count)
  return function(by) count = count + by return count end, function(by) count = count * 3 return count - by end
end]],
    "local function watcher(t) return function(by) t.n = t.n + by return t.n end end",
    "local function negate(by) return -by end",
  },
  variables = { { "closure", "f g" } },
  leaves = { closure = { "counter($integer)", "counter($integer)", "negate" } },
  forms = {
    closure = { "watcher($node)", "($test and $closure or $closure)", "(function(by) n = n + by return n end)" },
    integer = { "$closure($integer)", "@closure(1)" },
    test = { "($closure == $closure)" },
  },
  statements = {
    "@closure = $closure", "f, g = g, f", "@closure, @closure = sharing($integer)", "@closure($integer)",
    "do local k = $integer @closure = function(by) k = k + by return k end k = k * 2 @closure(k) end",
  },
  compounds = {
    { "@closure = function(by)", { closure = true, integer = "by" }, "return by + a.n end" },
    { "do local kept = $node @closure = function(by)", { closure = true, node = "kept" }, "return kept.n end end" },
    { "for i = 1, $integer & 3 do @closure = function(by) i = i + by return i end", { loop = true }, "end" },
  },
  summaries = { closure = "?(1)" },
}

local varargs = {
  prelude = {
    [[local function total(...)
  local sum = 0
  for i = 1, select("#", ...) do sum = sum * 3 + digest((select(i, ...))) end
  return sum
end]],
    "local function bump_all(...) for i, t in ipairs { ... } do bump(t, i) end return ... end",
    "local function rotate(first, ...) local all = table.pack(...) return all[all.n], first, ... end",
    "local function some(n, ...) if n & 1 == 0 then return ... end return n end",
  },
  forms = {
    integer = { "total($any, $any, $integer)", "total()", "select('#', some($integer, $any, nil))" },
    any = { "(select(-1, $any, $any))", "({ some($integer, $any, $any) })[2]" },
    node = { "(select($integer % 3 + 1, $node, $node, $node))", "(bump_all($node, $node))" },
  },
  statements = {
    "@node, @node, @node = rotate($node, $node, $node)", "@node, @node = bump_all($node, $node)",
    "@any, @maybe = some($integer, $any, $node)", "trace = trace * 31 + total(some($integer, $any, $any))",
  },
}

local iterators = {
  prelude = {
    "local function upto(last) local i = 0 return function() i = i + 1 if i <= last then return i end end end",
    "local function fresh_below(last, i) if i < last then return i + 1, new(i) end end",
    [[local function alternating(l, r, left)
  return function() l, r, left = r, l, left - 1 if left >= 0 then return l end end
end]],
    [[local function sum_fields(t)
  local sum = 0
  for key, value in pairs(t) do sum = sum + digest(value) * (key == "v" and 3 or 1) end
  return sum
end]],
  },
  forms = { integer = { "sum_fields($node)" }, test = { "(next({ only = $any }) == nil)" } },
  compounds = {
    { "for i in upto($integer & 3) do", { loop = true, integer = "i" }, "end" },
    { "for i, e in fresh_below, $integer & 3, 0 do", { loop = true, integer = "i", node = "e" }, "end" },
    { "for e in alternating($node, $node, $integer & 3) do", { loop = true, node = "e" }, "end" },
    { "for _, e in ipairs { $node, $node } do", { loop = true, node = "e" }, "end" },
  },
}

local sequences = {
  prelude = {
    "local function push(list, value) if #list < 9 then list[#list + 1] = value end return list end",
    "local function range(last) local list = {} for i = 1, last do list[i] = i * i % 7 end return list end",
    "local function copy(list) local to = {} for i, value in ipairs(list) do to[i] = value end return to end",
    "local function fold(list) local sum = #list for i = 1, #list do sum = sum * 7 + list[i] end return sum end",
  },
  variables = { { "list", "s t" } },
  leaves = { list = { "({})", "({ $integer, $integer })", "range($integer & 7)" } },
  forms = {
    list = { "push($list, $integer)", "copy($list)", "($test and $list or $list)" },
    integer = { "#$list", "fold($list)", "($list[$integer & 7] or 0)", "rawlen($list)" },
    any = { "table.remove($list)", "$list[1]", "s[#s]" },
    test = { "($list == $list)" },
  },
  statements = {
    "@list = $list", "s, t = t, s", "push(@list, $integer)", "for i = 1, $integer & 3 do push(@list, i) end",
    "if #s < 9 then table.insert(s, n % (#s + 1) + 1, @node.n) end", "if #t < 9 then table.insert(t, @node.n) end",
    "if #t > 0 then @integer = table.remove(t, 1) end", "if #s > 0 then s[#s] = nil end", "table.sort(@list)",
    "table.sort(@list, function(l, r) return l & 3 > r & 3 end)", "if #s > 1 then s[1], s[#s] = s[#s], s[1] end",
  },
  compounds = { { "for _, i in ipairs($list) do", { loop = true, integer = "i" }, "end" } },
  summaries = { list = "fold(?) + (? == @list and 64 or 0)" },
}

local recursion = {
  prelude = {
    [[local function descend(levels, l, r)
  if levels == 0 then return l end
  if l.n & 1 == 0 then return descend(levels - 1, r, new(levels)) end
  return bump(descend(levels - 1, r, l), levels)
end]],
    "local function tree(d, n) if d == 0 then return new(n) end return { tree(d - 1, n), tree(d - 1, n + d) } end",
    "local function leaf(t, path) if t.n then return t end return leaf(t[(path & 1) + 1], path >> 1) end",
  },
  forms = { node = { "descend(2, $node, $node)", "descend(3, @node, @node)", "leaf(tree(2, $integer), $integer)" } },
}

local deep_recursion = {
  prelude = {
    "local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end",
    "local function gcd(l, r) if r == 0 then return l end return gcd(r, l % r) end",
  },
  forms = { integer = { "fibonacci($integer & 7)", "gcd($integer & 255, $integer & 63)" } },
}

local object_recursion = {
  prelude = {
    [[local function fold_down(levels, l, r)
  if levels <= 0 then return l, r.n end
  if levels & 1 == 0 then return fold_down(levels - 1, r, new(l.n + 1)) end
  local t, n = fold_down(levels - 1, l.n & 1 == 0 and l or r, l)
  return n & 1 == 0 and bump(t, n) or new(n, t.v), n + levels
end]],
    "local function weigh(t, n) return n <= 0 and t.n or weigh(new(t.n + n), n - 1) * 3 + weigh(t, n - 2) end",
    [[local function insert(t, n)
  if not t then return new(n) end
  if n < t.n then t.less = insert(t.less, n) elseif n > t.n then t.more = insert(t.more, n) end
  return t
end
local function height(t) return t and 1 + math.max(height(t.less), 2 * height(t.more)) or 0 end
local function grow(n) local t for i = 0, n & 7 do t = insert(t, (n * i) % 11) end return t end]],
    [[local ping, pong
function ping(t, n) if n <= 0 then return t end return n & 1 == 0 and ping(bump(t, 1), n - 1) or pong(t, n - 1) end
function pong(t, n) return n <= 0 and new(t.n) or bump(n & 2 == 0 and pong(t, n - 1) or ping(t, n), 2) end]],
    [[local function visits(t, n)
  local count = 0
  local function visit(k) count = count + t.n if k > 0 then visit(k - 1) t.n = t.n + 1 visit(k - 2) end end
  visit(n)
  return count
end]],
  },
  forms = {
    node = { "(fold_down($integer & 7, $node, $node))", "ping($node, $integer & 6)", "grow($integer)" },
    integer = { "weigh($node, $integer & 3)", "height(grow($integer))", "visits($node, $integer & 3)" },
  },
}

local collections = {
  prelude = {
    "local function add(bag, t) if #bag < 6 then bag[#bag + 1] = t else bag[t.n % 6 + 1] = t end return bag end",
    "local function several(n) local bag = {} for i = 0, n & 3 do bag[i + 1] = new(i * n) end return bag end",
    [[local function contents(map)
  local sum = 0
  for key, value in pairs(map) do
    sum = sum + (type(key) == "table" and key.n or key == "name" and 9 or digest(key)) * digest(value)
  end
  return sum
end]],
    "local function litter(n) local t for i = 1, 60 do t = { n, i, t and t[1] } t[i % 4 + 1] = i end return #t end",
  },
  variables = { { "bag", "bag other" }, { "map", "map" } },
  leaves = {
    bag = { "({ new($integer) })", "several($integer)" },
    map = { "({})", "({ name = 1, [-1] = 2, [0.5] = true, 7 })" },
    key = { "($integer & 7)", "($integer % 3 * 5000 - 5000)", "(($integer & 3) / 2)", "'name'", "($integer & 1 == 0)" },
  },
  forms = {
    bag = { "add($bag, $node)", "($test and $bag or $bag)" },
    map = { "({ [$key] = $any })", "($test and $map or $map)" },
    key = { "@node", "($test and $key or $key)" },
    node = { "bag[$integer % #bag + 1]", "$bag[1]" },
    maybe = { "$bag[$integer & 7]" },
    any = { "$map[$key]", "$map.name" },
    integer = { "#$bag", "contents($map)", "litter($integer & 3)" },
    test = { "($bag == $bag)", "(next($map) == nil)" },
  },
  statements = {
    "@bag = $bag", "bag, other = other, bag", "add(@bag, $node)", "if #bag > 1 then @node = table.remove(bag, 1) end",
    "table.sort(@bag, function(l, r) return l.n < r.n end)", "@map[$key] = $any", "@map[$key] = $any", "@map = $map",
    "for key, value in pairs(map) do map[key] = value ~= true and digest(value) or nil end",
  },
  compounds = { { "for i, e in ipairs($bag) do", { loop = true, integer = "i", node = "e" }, "end" } },
  summaries = { bag = "#? + ?[1].n * 3 + ?[#?].n + (?[1] == @node and 64 or 0)", map = "contents(?)" },
}

local captured = {
  prelude = {
    "local catalog = { { n = 4, v = 0.5 }, { n = 9 }, { n = -1, v = true } }",
    "local actions = { bump, function(_, n) return new(n) end, function(t) return t end }",
    "local keys = { 'n', 'v', 'absent' }",
  },
  forms = {
    integer = { "($test and catalog[$integer % 3 + 1] or $node).n", "#keys[$integer % 3 + 1]" },
    any = { "$node[keys[$integer % 3 + 1]]", "catalog[$integer % 3 + 1].v" },
    node = { "actions[$integer % 3 + 1]($node, $integer)" },
  },
}

local faults = {
  statements = { "assert($test or $test, 'stopped at ' .. tostring($any))", "if $test then @integer = found.n end" },
}

-- Each with the percentage of programs that have it.
features.optional = {
  { links, 45 }, { boxes, 30 }, { slots, 20 }, { classes, 25 }, { fallbacks, 20 }, { closures, 30 }, { varargs, 20 },
  { iterators, 20 }, { sequences, 25 }, { recursion, 15 }, { deep_recursion, 5 }, { object_recursion, 20 },
  { collections, 35 }, { captured, 15 }, { faults, 8 },
}

return features
