local check = require "spec.support.check"
local parts, strictly_as_lua = check.parts, check.strictly_as_lua

local SMALL = { -9, -2, -1, 0, 1, 2, 3, 8, 21 }

-- The text of a helper's body that is too long to be worth inlining.
local function scrambling(rounds)
  return table.concat(check.sequence(rounds, function(k)
    return ("if h & %d == 0 then h = h * %d + 1 else h = h ~ (h >> %d) end"):format(1 << k % 5, 2 * k + 1, k % 29 + 1)
  end), "\n")
end

describe("a helper", function()
  local function three(x) return x, x + 1, x + 2 end
  local function none() end
  local function digits(a, b, c) return (a or 7) * 100 + (b or 8) * 10 + (c or 9) end

  it("has its results and its arguments adjusted", function()
    strictly_as_lua(function(x)
      local a, b, c, d = three(x)
      local e, f = none(), (three(x))
      return a + b + c, d == nil, e == nil, f, digits(), digits(x), digits(nil, x), digits(three(x)),
        digits(three(x), 1), digits(1, three(x)), digits(1, none()), math.max(three(x)), three(x)
    end, SMALL)
  end)

  it("may return a different number of results on each path", function()
    local function some(x)
      if x < 0 then return end
      if x < 3 then return x end
      return x, 2
    end
    strictly_as_lua(function(x)
      local a, b = some(x)
      return digits(a, b), digits(1, some(x))
    end, SMALL)
  end)

  it("is specialised for the types at each call", function()
    local function half(v) return v and v // 2 end
    strictly_as_lua(function(n) return half(n), half(n + 0.0), half(false), parts(half(n > 0 and n or nil)) end, SMALL)
  end)

  it("changes only its own copy of an argument", function()
    local function gcd(a, b)
      while b ~= 0 do a, b = b, a % b end
      return a
    end
    strictly_as_lua(function(a, b) return gcd(a, b), gcd(gcd(b, 12), a), a, b end, check.pairs_of(SMALL, SMALL))
  end)

  it("may be a field, an argument, a tail call or one of several closures of the same code", function()
    local function scaler(k) return function(x) return x * k end end
    local double, halve, library = scaler(2), scaler(0.5), { shapes = { area = function(r) return r * r end } }
    local function twice(f, x) return f(f(x)) end
    strictly_as_lua(function(x)
      return double(x), halve(x), library.shapes.area(x), twice(math.abs, x), twice(double, x)
    end, SMALL)
  end)

  it("may be large and called many times", function()
    strictly_as_lua(check.load(([[
      local function large(h, x) %s return h, x and x + h %% 3 end
      return function(h)
        local n, x, flag = 1, 0.5, false
        %s
        return h, n, x, flag
      end]]):format(scrambling(40), ("h, n = large(h, n) h, x = large(h, x) h, flag = large(h, flag)\n"):rep(10))),
      check.integers)
  end)

  it("may be nested eight deep, each level calling the next three times", function()
    local lines = { "local function level0(h) " .. scrambling(4) .. " return h end" }
    for k = 1, 8 do
      lines[k + 1] = ("local function level%d(h) return level@(level@(h) + %d) ~ level@(h >> 1) end")
        :format(k, k):gsub("@", k - 1)
    end
    strictly_as_lua(check.load(table.concat(lines, "\n") .. " return level8"), SMALL)
  end)

  it("reads captured data and faults at its own line, when it is large", function()
    local f = check.load(([[local weights, gain = { 3, 5, 7 }, 11
      local function large(h, d) h = h // d + weights[h %% 3 + 1] * gain
        %s return h end
      return function(d) return large(large(large(large(d, 1), 2), d), 3) end]]):format(scrambling(60)))
    strictly_as_lua(f, { 1, -5, 1 << 40 })
    check.faults_as_lua(f, { { 1, 2, 0 } }, 2, 3)
  end)
end)

describe("a large helper", function()
  it("may choose a record by a constant argument, at any number of call sites", function()
    local calls = check.sequence(9, function(i) return ("h = large(%d, h)"):format(i) end)
    check.strictly_as_lua(check.load(([[
      local layers = {}
      for i = 1, 9 do layers[i] = { bias = i * i } end
      local function bias(i) return layers[i].bias end
      local function large(i, h) %s return h + bias(i) end
      return function(h) %s return h end]]):format(("h = h * 3 ~ h >> 7 "):rep(80), table.concat(calls, " "))),
      { 1, 2, -3 })
  end)
end)
