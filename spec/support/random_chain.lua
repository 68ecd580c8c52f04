-- Random chains of operations: a source, up to three links that leave their results pending, and a consumer.
--
-- Numbers stay small and whole, or are binary fractions, so that no grouping of a sum can round.
local gpu = require "gpu"
local check = require "spec.support.check"

local random_chain = {}

local floor, type = math.floor, type

local function count_of(shape)
  local count = 1
  for _, extent in ipairs(shape) do count = count * extent end
  return count
end

-- Any element as a small integer, so that each function suits arrays of each kind.
local function number(x)
  if type(x) == "table" then return floor(x.a + 3 * x.b) % 101 end
  if type(x) == "string" then return #x end
  if type(x) == "number" then return floor(x) % 101 end
  return x and 1 or 0
end

local Pair = {}
local function pair(a, b) return setmetatable({ a = a, b = b }, Pair) end
function Pair.__add(p, q) return pair(p.a + q.a, p.b + q.b) end
function Pair.__sub(p, q) return pair(p.a - q.a, p.b - q.b) end
function Pair.__lt(p, q) return p.a < q.a end

local function add(x, y) return x + y end
local function later(_, y) return y end
local function mix(x, y) return (number(x) * 7 + (y and number(y) or 0)) % 101 end
local function at(x, i, j, k, l) return (number(x) + 3 * i + 5 * (j or 0) + 7 * (k or 0) + 11 * (l or 0)) % 101 end
local function is_odd(x) return number(x) % 2 == 1 end
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
local function gcd(x, y)
  while y ~= 0 do x, y = y, x % y end
  return x
end

local function last_of(row) return number(row[#row]) + #row end
local function is_jagged(a) return (getmetatable(gpu).core.state(a) or {}).is_jagged end

local WORDS = { "", "a", "bb", "ccc", "dddd" }
local SQUARES = check.sequence(101, function(i) return i * i % 97 end)
local SPARSE = { [3] = 30, [50] = 7, [1000] = 1, [-4] = 2 }
local THINGS = check.sequence(7, function(i) return { weight = i, parts = check.sequence(i, math.abs) } end)

-- What a chain's steps share: its choices, and whether it stores each array.
local Run = {}
Run.__index = Run

function Run:pick(n)
  self.state = self.state * 6364136223846793005 + 1442695040888963407
  return (self.state >> 33) % n + 1
end

function Run:choose(list) return list[self:pick(#list)] end

function Run:keep(array) return self.stores and array:eval() or array end

function Run:shape(count, rank)
  local shape = {}
  for axis = 2, rank or self:pick(4) do
    local divisors = {}
    for d = 1, count do divisors[#divisors + 1] = count % d == 0 and d or nil end
    shape[axis] = self:choose(divisors) or 1
    count = count // shape[axis]
  end
  shape[1] = count
  return shape
end

function Run:grid(shape) return self:keep(gpu.generate(shape, function(...) return at(0, ...) end)) end
function Run:map(...) return self:keep((gpu.map(...))) end
function Run:numbers(a) return a.dtype == "i64" and a or self:map(a, number) end

function Run:fold(a, rank)
  a = is_jagged(a) and self:map(a:rows(), last_of) or a
  return a:reshape(self:shape(count_of(a.shape), rank))
end

function Run:flat(a) return self:fold(a, 1) end
function Run:indices(a, limit) return self:map(a, function(x) return number(x) * 13 % limit + 1 end) end
function Run:axis(a) return is_jagged(a) and 2 or self:pick(#a.shape) end

local function stored(shape) return gpu.array(check.sequence(count_of(shape), function(i) return i * 37 % 101 end)) end

local sources = {
  generate = function(run, shape) return run:grid(shape) end,
  range = function(_, shape) return gpu.range(count_of(shape)):reshape(shape) end,
  stored = function(_, shape) return stored(shape):reshape(shape) end,
  random = function(run, shape)
    return run:keep(gpu.random(shape, { seed = 5 })):map(function(x) return floor(x * 100) end)
  end,
  reads_around = function(run, shape)
    local m = stored(shape):reshape(run:shape(count_of(shape), 2))
    local last = #m
    return gpu.generate(m.shape, function(i, j) return m[i][j] + (m[i][j + 1] or 0) + m[i % last + 1][j] end)
  end,
  jagged = function(_, shape)
    return gpu.array(check.sequence(shape[1] + 1, function(i)
      return check.sequence(i % 4 + 1, function(j) return i * j % 101 end)
    end))
  end,
}

local links = {}

for name, f in pairs {
  arithmetic = function(x) return number(x) * 3 + 1 end,
  halves = function(x) return number(x) / 2 end,
  booleans = is_odd,
  records = function(x) return pair(number(x), number(x) % 7) end,
  strings = function(x) return WORDS[number(x) % 5 + 1] end,
  mixed = function(x) return is_odd(x) and number(x) end,
  unchanged = function(x) return x end,
  draws = function(x) return number(x) + math.random(9) * math.random(9) end,
  loops = function(x) return gcd(number(x) + 1, 36) end,
  recurses = function(x) return fibonacci(number(x) % 6) end,
  lookup = function(x) return SQUARES[number(x) + 1] + (SPARSE[number(x)] or 0) end,
  objects = function(x)
    local thing, sum = THINGS[number(x) % 7 + 1], 0
    for _, part in ipairs(thing.parts) do sum = sum + part * thing.weight end
    return sum
  end,
  private = function(x)
    local counts = { 0, 0, 0, 0 }
    for k = 1, 3 do counts[(number(x) >> k) % 4 + 1] = counts[(number(x) >> k) % 4 + 1] + k end
    return counts[number(x) % 4 + 1]
  end,
  heap = function(x)
    local list
    for k = 0, number(x) % 3 do list = { next = list, k = k + math.random(3) } end
    return list.k + (list.next and list.next.k or 0)
  end,
} do
  links[name] = function(run, a) return a:map(f, { seed = 7, steps = run:choose { 200, false } or nil }) end
end

local scratch = {}
function links.scratch(_, a)
  return a:map(function(x)
    scratch.own, scratch[1] = number(x), 5
    if is_odd(x) then scratch[1] = 9 end
    return scratch.own + scratch[1]
  end)
end

-- What it captures changes while it is pending.
function links.outdated(run, a)
  local list, array, offset = { 4, 5, 6 }, gpu.array { 7, 8 }, 1
  local result = run:map(a, function(x) return list[number(x) % 3 + 1] * array[number(x) % 2 + 1] + offset end)
  list[2], array[1], offset = 0, 0, 0
  return result
end

-- It rounds differently under the `fast` of what reads it, if that reaches it.
function links.residue(run, a)
  local tenths = run:map(a, function(x) return number(x) * 0.1 end):eval()
  return gpu.map(a, tenths, function(x, tenth) return number(x) + (number(x) * 0.1 - tenth == 0 and 0 or 1) end)
end

function links.others(run, a)
  local all = run:keep(links.records(run, run:flat(a)))
  return all:map(function(me)
    local sum = 0
    for i = 1, math.min(#all, 3) do sum = sum + (all[i] ~= me and i or 0) end
    return sum + me.a
  end)
end

function links.index(_, a) return a:map(at, { index = true }) end
function links.twice(_, a) return gpu.map(a, a, mix) end
function links.diamond(run, a) return gpu.map(run:map(a, is_odd), a, mix) end
function links.reshape(run, a) return run:fold(a) end
function links.copy(_, a) return a:copy() end
function links.transpose(_, a) return a:transpose() end
function links.slice(run, a) return a:slice(math.min(run:pick(4), #a), #a) end
function links.row(run, a) return #a.shape > 1 and a[run:pick(#a)] or a end
function links.diff(run, a) return run:flat(a):diff { fast = run:pick(2) == 1 } end
function links.astype(run, a) return run:numbers(a):astype(run:choose { "i16", "i32", "f32", "f64", "any" }) end
function links.narrow(_, a) return a:map(number, "u8") end
function links.stack(run, a) return gpu.stack({ a, a }, { axis = run:axis(a) }) end
function links.concat(_, a) return gpu.concat(a, a) end
function links.gather_by(run, a) return gpu.gather(SQUARES, run:indices(a, #SQUARES)) end
function links.gather_from(run, a) return a:gather(run:indices(run:grid(is_jagged(a) and 15 or { 3, 5 }), #a)) end
function links.search(run, a) return gpu.search({ 3, 20, 50, 51, 90 }, run:numbers(a)) end
function links.zip(run, a) return gpu.zip { a = run:numbers(a), b = run:grid(a.shape) } end
function links.field(run, a) return run:keep(links.records(run, a)):field(run:choose { "a", "b" }) end

function links.other_grid(run, a)
  return gpu.map(a, run:grid(run:shape(count_of(a.shape))):reshape(a.shape), mix)
end

function links.other_stencil(run, a)
  local other = run:keep(links.stencil(run, run:fold(stored(a.shape))))
  return gpu.map(other:reshape(a.shape), a, mix)
end

function links.broadcast(run, a)
  a = run:fold(a)
  local shape = a.shape
  shape[run:axis(a)] = 1
  return gpu.map(a, run:grid(shape), mix)
end

function links.several(run, a)
  local x, y = a:map(function(v) return number(v) + 1, number(v) % 5 end)
  return run:choose { y, gpu.map(run:keep(x), y, mix) }
end

function links.take(run, a)
  a = run:fold(a)
  local axis = run:axis(a)
  return a:take(run:pick(a.shape[axis]), axis)
end

function links.rows(run, a) return (is_jagged(a) and a or run:fold(a, 2)):rows():map(last_of) end

function links.stencil(run, a)
  local edge = run:choose { 2, "clamp", "wrap", "mirror", { result = 9 } }
  return run:numbers(a):stencil(run:choose {
    function(n, ...) return at(n(-1) + 2 * n(1), ...) end,
    #a.shape > 1 and function(n) return n(-1, 0) + 2 * n(0, 1) + 3 * n(1, -1) end or nil,
  }, { edge = edge, index = true })
end

function links.convolve(run, a)
  return run:numbers(a):convolve(#a.shape > 1 and { { 1, 2 }, { 3, 4 } } or { 1, 2, 3 }, { edge = "wrap" })
end

function links.captured(run, a)
  local flat = run:flat(a)
  return gpu.generate(a.shape, function(i, j) return mix(flat[i], flat[j or 1]) end)
end

function links.outer(run, a)
  return gpu.matmul(run:numbers(a):reshape { count_of(a.shape), 1 }, run:grid { 1, 2 })
end

-- Its fault is at one element, which the consumer must meet; so it comes last.
local function with_fault(run, a)
  a = run:fold(a)
  local count = count_of(a.shape)
  local place = run:pick(count)
  local marks = run:keep(gpu.generate(count, function(i) return i == place and 0 or 1 end)):reshape(a.shape)
  run.fault_shape = a.shape
  return gpu.map(a, marks, run:choose {
    function(x, mark) return number(x) // mark end,
    function(x, mark) return mark == 0 and error("at " .. number(x)) or x end,
    function(x, mark) return pair(number(x), SQUARES[mark] + 1) end,
  })
end

local consumers = {}

for _, name in ipairs { "sum", "min", "max", "argmin", "argmax", "any", "all", "count" } do
  consumers[name] = function(run, a)
    return gpu[name](a, run:choose { {}, { lazy = true }, { axis = run:axis(a) }, { axis = run:axis(a) } })
  end
end

local function draw(x) return (number(x) + math.random(4)) % 3 == 0 end
local function recur(x) return fibonacci(number(x) % 7) == 5 end
local function allocate(x)
  local list = { k = 0 }
  for k = 1, number(x) % 4 do list = { next = list, k = k + list.k } end
  return list.k == 3
end

local function predicate(run)
  return run:choose { is_odd, draw, recur, allocate }, { seed = 3, fast = run:pick(2) == 1 }
end

local function operator(run, a) return run:choose { later, add, a.dtype == "i64" and math.max or nil } end

function consumers.read(_, a) return a end
function consumers.element(run, a) return a[run:pick(#a)] end
function consumers.bytes(run, a) return run:numbers(a):tobytes() end
function consumers.prod(run, a) return run:map(a, function(x) return number(x) | 1 end):prod() end
function consumers.mean(run, a) return run:numbers(a):mean { axis = run:choose { run:axis(a), false } or nil } end
function consumers.dot(run, a) return gpu.dot(a, run:choose { a, run:grid(a.shape) }) end
function consumers.count_if(run, a) return a:count(predicate(run)) end
function consumers.count_along(run, a) return a:count(draw, { axis = run:axis(a), seed = 3 }) end
function consumers.reduce(run, a) return a:reduce(operator(run, a), { lazy = run:pick(2) == 1 }) end
function consumers.reduce_along(run, a) return a:reduce(operator(run, a), { axis = run:axis(a) }) end
function consumers.reduce_loop(run, a) return run:map(a, number):reduce(gcd, { init = 360 }) end
function consumers.scan(run, a) return run:flat(a):scan(operator(run, a)) end
function consumers.cumsum(run, a) return run:flat(run:numbers(a)):cumsum { exclusive = run:pick(2) == 1, init = 4 } end
function consumers.diff(run, a) return run:keep(run:flat(a):diff()):diff() end
function consumers.filter(run, a) return run:flat(a):filter(predicate(run)) end
function consumers.partition(run, a) return { run:flat(a):partition(predicate(run)) } end
function consumers.unique(run, a) return run:flat(a):unique() end
function consumers.find(run, a) return run:flat(a):find(predicate(run)) end
function consumers.sort(run, a) return run:flat(a):sort { descending = run:pick(2) == 1 } end
function consumers.sort_by(run, a) return run:flat(a):sort(function(x, y) return number(x) > number(y) end) end
function consumers.argsort(run, a) return run:flat(a):argsort { key = run:choose { number, draw }, seed = 3 } end
function consumers.histogram(run, a) return run:numbers(a):histogram(8, run:choose { {}, { min = 0, max = 64 } }) end
function consumers.reduce_by(run, a) return { gpu.reduce_by(run:flat(run:indices(a, 5)), run:flat(a), later) } end
function consumers.assign(run, a) return run:map(a, function(x) return x end):eval():assign(a) end

function consumers.search(run, a)
  local sorted = run:keep(run:flat(run:map(a, number)):cumsum())
  return sorted:search(run:numbers(a))
end

function consumers.scatter(run, a)
  local flat = run:flat(run:numbers(a))
  return gpu.zeros(11, "i64"):scatter(run:indices(flat, 11), flat, run:choose { add, mix, false } or nil)
end

function consumers.scatter_into(run, a)
  local flat = run:flat(a)
  return flat:scatter({ #flat }, flat:slice(1, 1))
end

function consumers.assign_shifted(run, a)
  local flat = run:flat(a)
  local pending = run:map(flat, mix)
  flat:slice(2, #flat):assign(flat:slice(1, #flat - 1))
  return { flat, pending }
end

function consumers.matmul(run, a)
  local m = run:fold(run:map(a, number, run:choose { "i64", "f64" }), 2)
  local thin = run:choose { 1, 3, 9 }
  if run:pick(2) == 1 then return gpu.matmul(m, run:grid { m.shape[2], thin }) end
  return gpu.matmul(run:grid { thin, #m }, m)
end

-- These round, so they are compared to the nearest quarter, which is not a tie for an irrational number.
local function rounded(x) return floor(x * 4 + 0.123456) end
function consumers.var(run, a) return rounded(run:numbers(a):var()) end

function consumers.fft(run, a)
  local re = run:fold(run:numbers(a), run:pick(2))
  return gpu.fft(re, run:choose { re, run:grid(re.shape) }):map(rounded)
end

function consumers.each(run, a)
  local flat, out = run:flat(a), gpu.zeros(count_of(a.shape), "i64")
  gpu.each(#flat, function(i) out[#out + 1 - i] = number(flat[i]) end)
  return out
end

function consumers.kernel(run, a)
  local out = gpu.zeros(count_of(a.shape), "i64")
  gpu.kernel(function(from, to)
    local i = gpu.global_id()
    if i <= #to then to[i] = number(from[i]) end
  end)({ size = #out }, run:flat(a), out)
  return out
end

local function names_of(steps)
  local names = {}
  for name in pairs(steps) do names[#names + 1] = name end
  table.sort(names)
  return names
end

local SOURCES, LINKS, CONSUMERS = names_of(sources), names_of(links), names_of(consumers)

local MAY_SKIP = { find = true, any = true, all = true, count = true } -- and so never compute some elements

local function plain(value)
  if type(value) == "userdata" then return { dtype = value.dtype, shape = value.shape, plain(value:totable()) } end
  if type(value) ~= "table" then return value end
  local copy = { is_pair = getmetatable(value) == Pair or nil }
  for key, item in pairs(value) do copy[key] = plain(item) end
  return copy
end

-- A message with its element as a place in storage order, which is how an algorithm names one of a pending input.
local function in_storage_order(message, shape)
  return (message:gsub("%(element ([%d, ]+)%)$", function(text)
    local place, axis = 0, 0
    for index in text:gmatch("%d+") do
      axis = axis + 1
      place = place * (shape and shape[axis] or 0) + tonumber(index) - 1
    end
    return ("(element %d)"):format(place + 1)
  end))
end

-- What the chain gives, as { value = } or { message = }, and the names of its steps. With `stores`, no array is left
-- pending.
local function outcome_of(seed, counts, stores)
  local run = setmetatable({ state = seed * 0x9E3779B97F4A7C15, stores = stores }, Run)
  local shape, names = run:shape(run:choose(counts)), { run:choose(SOURCES) }
  for i = 2, run:pick(3) + 1 do names[i] = run:choose(LINKS) end
  local consumer = run:choose(CONSUMERS)
  local has_fault = run:pick(6) == 1 and not MAY_SKIP[consumer]
  local ok, result = pcall(function()
    local array = run:keep(sources[names[1]](run, shape))
    for i = 2, #names do array = run:keep(links[names[i]](run, array)) end
    has_fault = has_fault and count_of(array.shape) > 2 -- or a second difference reads nothing
    array = has_fault and run:fold(run:keep(with_fault(run, array))) or array
    local value = plain(consumers[consumer](run, array))
    gpu.sync() -- for a fault that the value does not depend on
    return value
  end)
  repeat until pcall(gpu.sync)
  local outcome = ok and { value = result } or { message = in_storage_order(result, run.fault_shape) }
  return outcome, ("%s %s%s, %s"):format(table.concat(shape, "x"),
    table.concat(names, ", "), has_fault and ", a fault" or "", consumer)
end

-- The interpreter words a fault in its own way, and meets it before a later call's refusal.
local function compare_messages(want, got)
  if want:match("^%S+") == got:match("^%S+") and not got:find("cannot compile") then
    check.identical(want:match("%(element %d+%)$"), got:match("%(element %d+%)$"))
  end
end

-- Raises unless the chain of this seed gives the same when it is pending, when it is stored, and on the lua device.
-- Its source has one of `counts` elements. Returns whether it gives a value.
function random_chain.check(seed, counts)
  local pending, steps = outcome_of(seed, counts, false)
  local stored_outcome, interpreted = outcome_of(seed, counts, true), nil
  check.without_builds(function() interpreted = outcome_of(seed, counts, true) end)()
  local ok, difference = pcall(function()
    check.identical({ stored = stored_outcome }, { stored = pending })
    if interpreted.message and pending.message then return compare_messages(interpreted.message, pending.message) end
    check.identical({ lua = interpreted }, { lua = pending })
  end)
  if not ok then error(("chain %d (%s): %s %s"):format(seed, steps, difference, pending.message or ""), 0) end
  return pending.value ~= nil
end

return random_chain
