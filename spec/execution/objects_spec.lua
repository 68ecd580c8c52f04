local gpu = require "gpu"
local check = require "spec.support.check"
local as_lua, raises, run = check.strictly_as_lua, check.raises, check.mapping

local SMALL = { 0, 1, 2, 3, 7 }

describe("tables made in the function", function()
  it("cost no memory when their keys are constant", function()
    local source = gpu.array({ 1.5 }):map(function(x)
      local p = { x = x, y = 0 }
      for _ = 1, 100 do p = { x = p.x + p.y, y = p.x } end
      return p.x
    end):source("cuda")
    assert.is_nil(source:find("v%d+%[%d+%];"))
  end)

  it("keep aliases that trade places or differ by path", function()
    as_lua(function(n)
      local p, q = { l = { n = 7 } }, { r = { n = 0 } }
      p.r, q.l = p.l, q.r
      local b, c = { n = 1 }, { n = 0 }
      if n & 1 == 0 then c.link = c else b.link = { n = n } end
      for i = 1, n do
        p.l, q.r = q.r, p.l
        p.l.n = p.l.n + i
        if i % 3 == 1 then c = b.link or b end
      end
      return p.l.n, p.r.n, q.l.n, c.n, c == b
    end, SMALL)
  end)

  it("grow, shrink and sort as Lua's do, ties included", function()
    as_lua(function(n)
      local t = {}
      for i = 1, 5 * n do table.insert(t, (i * 37 + n) % 101) end
      table.insert(t, 1, 55)
      table.insert(t, 3)
      table.sort(t, function(a, b) return a // 10 < b // 10 end)
      local last, first, hash = table.remove(t), table.remove(t, 1), 0
      table.move(t, 1, #t, 2)
      for i, v in ipairs(t) do hash = hash * 31 + v * i end
      for k, v in pairs(t) do hash = hash + k * v end
      return hash, #t, last, first
    end, SMALL)
  end)
end)

describe("metamethods", function()
  local Probe = {}
  local function code(v) return type(v) == "table" and 1000 or math.type(v) == "float" and 500 + v // 1 | 0 or v end
  for i, event in ipairs { "add", "sub", "mul", "div", "idiv", "mod", "pow", "band", "shl", "shr", "concat" } do
    Probe["__" .. event] = function(a, b) return i * 10000000 + code(a) * 2000 + code(b) end
  end
  function Probe.__lt(a, b) return code(a) < code(b) and 0 end
  function Probe.__le(a, b) return code(a) - code(b) == 495 or nil end
  function Probe.__eq(a, b) return a.n == b.n end
  function Probe.__len(p) return p.n * 2 end
  function Probe.__unm(p) return -p.n end
  function Probe.__call(p, a, b) return p.n + a, b end
  function Probe.__index(_, key) return key == "answer" and 42 or nil end
  function Probe.__newindex(p, key, value) rawset(p, key, value + 1) end

  it("see the operands as they were written", function()
    as_lua(function(n)
      local p = setmetatable({ n = n }, Probe)
      return p + 1, 1 + p, p - 1, 1 - p, 2.0 * p, p * n, n / p, p // 3, 3 % p, p ^ 2, 6 & p, p << 2, 2 << p, p >> 2,
        n .. p, p < 5, 5 < p, p <= 5.0, p <= 5
    end, SMALL)
  end)

  it("serve lengths, calls, equality and missing keys", function()
    local captured = setmetatable({ n = 2 }, Probe)
    as_lua(function(n)
      local p = setmetatable({ n = n }, Probe)
      p.fresh = 1
      p.fresh = p.fresh * 10
      return #p, -p, p == captured, rawequal(p, captured), p.answer, p.fresh, captured(n, 1), p(2, 3)
    end, SMALL)
  end)
end)

describe("closures", function()
  it("share a variable, and get a new one in each iteration", function()
    as_lua(function(n)
      local total, last, before = 0, nil, nil
      local function add(v) total = total + v end
      for i = 1, n do
        local own = i * 10
        before, last = last, function() own = own + 1 add(own) return own end
        last()
      end
      return total, last and last() or -1, before and before() or -1, total
    end, SMALL)
  end)

  it("take varargs whose number varies", function()
    local function some(n) if n > 2 then return 1, nil, 3 elseif n > 0 then return 4 end end
    local function count(...) return select("#", ...), (select(-1, 0, ...)) or -1, table.pack(...).n end
    as_lua(function(n) return count(some(n)) end, SMALL)
  end)
end)

describe("messages", function()
  it("are built only when they are raised", function()
    local source = [[return function(x)
      assert(x < 3, "too big: " .. x .. (", %5.2f or %#x"):format(x / 2, x) .. " " .. tostring(x > 1))
      return x end]]
    assert.same({ 1, 2 }, run(source, { 1, 2 })())
    raises(run(source, { 1, 17 }), "user:2: too big: 17,  8.50 or 0x11 true (element 2)")
  end)
end)

describe("scratch state", function()
  it("is each element's own, through closures that share it", function()
    local held, buffer = 0, {}
    local function put(v) held = v end
    local function get() return held end
    as_lua(function(n)
      put(n * 2)
      buffer[1], buffer.point = get(), { x = n }
      for i = 1, n do put(get() + buffer[1] + i) end
      return get(), buffer.point.x
    end, SMALL)
  end)

  it("is refused when some path reads it first #compiled", function()
    local source = "local seen = 0 return function(x)\n if x > 1 then seen = x end return seen end"
    raises(run(source, { 1 }), "user:2:", "seen")
  end)

  it("is not stale when two tables become one", function()
    local written, read = {}, { v = 1 }
    local function f(x) written.v = x return read.v end
    assert.same({ 1 }, gpu.map({ 5 }, f):totable())
    assert.is_nil(written.v)
    written = read
    assert.same({ 5 }, gpu.map({ 5 }, f):totable())
  end)
end)

describe("math.random", function()
  local function draws(options)
    return gpu.generate(20000, function() return math.random(), math.random(6), math.random(-3, 3) end, options)
  end

  it("has a stream for each element, fixed by the seed", function()
    local real, die, signed = draws { seed = 1 }
    assert.near(0.5, real:mean(), 0.01)
    assert.near(1 / 12, real:var(), 0.005)
    assert.same({ 1, 6, -3, 3 }, { die:min(), die:max(), signed:min(), signed:max() })
    assert.equal(real[7], draws({ seed = 1 })[7])
    assert.not_equal(real[7], draws({ seed = 2 })[7])
  end)

  it("follows math.randomseed without one", function()
    math.randomseed(5)
    local first, second = draws()[1], draws()[1]
    math.randomseed(5)
    assert.not_equal(first, second)
    assert.equal(first, draws()[1])
  end)
end)
