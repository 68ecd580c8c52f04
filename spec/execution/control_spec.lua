local gpu = require "gpu"
local check = require "spec.support.check"
local parts, strictly_as_lua = check.parts, check.strictly_as_lua

local MAX, MIN = math.maxinteger, math.mininteger
local COUNTS = check.sequence(24, function(i) return i - 3 end)

local function triples(firsts, lasts, steps)
  local inputs = { {}, {}, {} }
  for _, first in ipairs(firsts) do
    for _, last in ipairs(lasts) do
      for _, step in ipairs(steps) do
        for k, value in ipairs { first, last, step } do table.insert(inputs[k], value) end
      end
    end
  end
  return table.unpack(inputs)
end

describe("a numeric for", function()
  local function walk(first, last, step)
    local count, final = 0, nil
    for i = first, last, step do
      count, final = count + 1, i
      if count == 20 then break end
    end
    return count, parts(final)
  end
  local integer_steps, float_steps = { 1, -1, 3, -7, 1 << 32, MAX, MIN }, { 0.1, -0.5, 1.0, math.huge, 0 / 0 }

  for name, ranges in pairs {
    ["integers, without overflow"] = { check.integers, check.integers, integer_steps },
    ["integers up to a float limit, huge or NaN"] = { check.integers, check.floats, integer_steps },
    ["floats"] = { check.floats, check.floats, float_steps },
    ["floats when only the step is one"] = { check.integers, check.integers, float_steps },
    ["floats when only the start is one"] = { check.floats, check.integers, integer_steps },
  } do
    it("counts in " .. name, function() strictly_as_lua(walk, triples(table.unpack(ranges))) end)
  end

  it("chooses between integers and floats at run time", function()
    local function number(code) return code % 2 == 0 and code // 2 or code / 2 end
    local codes = { -5, -2, 1, 2, 4, 13, 14 }
    strictly_as_lua(function(a, b, c) return walk(number(a), number(b), number(c)) end, triples(codes, codes, codes))
  end)

  it("runs to the ends of the 32-bit and 64-bit ranges with a constant step", function()
    strictly_as_lua(function(edge)
      local up, down, wide = 0, 0, 0
      for i = edge - 3, edge do up = up * 31 + i end
      for i = edge + 3, edge, -1 do down = down * 31 + i end
      for i = edge - 10, edge, 4 do wide = wide * 31 + i end
      return up, down, wide
    end, { 0, (1 << 31) - 1, 1 << 31, -(1 << 31), (1 << 32) - 1, 1 << 32, MAX, MIN })
  end)

  it("keeps 64 bits in arithmetic on a small counter", function()
    strictly_as_lua(function(n)
      local s = 0
      for i = 1, 100 do s = s + i * 100000000 + (i << 40) + (n - i) // 7 + (n - i) % 7 + (-i >> 1) end
      return s
    end, COUNTS)
  end)

  it("reads its limits once, and ignores writes to its variable", function()
    strictly_as_lua(check.load [[return function(n)
      local s, step = 0, 2
      for i = 1, n, step do n, step, i = n - 1, step + 1, i * 0.5; s = s + math.floor(i) end
      return s, n, step
    end]], COUNTS)
  end)

  it("accumulates a float step's rounding", function()
    strictly_as_lua(function(n)
      local count, last = 0, 0.0
      for x = 0, n, 0.1 do count, last = count + 1, x end
      for x = 1.0, n do last = last + x end
      return count, last
    end, COUNTS)
  end)
end)

describe("control", function()
  it("runs while, repeat and break, nested", function()
    strictly_as_lua(function(n)
      local v, steps, digits, found = math.abs(n) + 1, 0, 0, 0
      while v ~= 1 do v, steps = v % 2 == 0 and v // 2 or 3 * v + 1, steps + 1 end
      v = n * n * n * n
      repeat
        local rest = v // 10
        v, digits = rest, digits + 1
      until rest == 0
      for i = 1, n do
        while true do
          found = found + i
          if found % 3 == 0 or found > 40 then break end
        end
        if found > 30 then break end
      end
      return steps, digits, found
    end, COUNTS)
  end)

  it("continues, leaves several loops and returns from inside them", function()
    strictly_as_lua(function(n)
      local s = 0
      for i = 1, n do
        for j = 1, n do
          if (i + j) % 3 == 0 then goto continue end
          if i * j == 35 then goto done end
          if s > 150 then return s, i end
          s = s + j
          ::continue::
        end
      end
      s = -s
      ::done::
      return s, 0
    end, COUNTS)
  end)

  it("enters a loop of gotos at either of two places", function()
    strictly_as_lua(function(n)
      local s = 0
      if n % 2 == 0 then goto second end
      ::first::
      s, n = s * 3 + 1, n - 1
      ::second::
      s, n = s + (n == 5 and 0.5 or 2), n - 2
      if n > 0 then goto first end
      return parts(s)
    end, COUNTS)
  end)

  it("runs a state machine in which every state leads to every other", function()
    strictly_as_lua(function(n)
      local trace, fuel = n, 12
      if n % 3 == 1 then goto b elseif n % 3 == 2 then goto c end
      ::a::
      trace, fuel = trace * 5 + 1, fuel - 1
      if trace % 4 == 0 then goto c end
      ::b::
      trace, fuel = trace * 7 + 2, fuel - 1
      if fuel > 0 and trace % 3 == 0 then goto a end
      ::c::
      trace, fuel = trace // 2 + 3, fuel - 1
      if fuel > 0 then
        if trace % 2 == 0 then goto a else goto b end
      end
      return trace, fuel
    end, COUNTS)
  end)

  it("assigns in parallel", function()
    strictly_as_lua(function(n)
      local a, b, x, y, previous = 0, 1, 1, 2, -1
      for _ = 1, n do previous, a, b, x, y = a, b, a + b, y, x end
      return previous, a, b, x, y
    end, COUNTS)
  end)

  it("ends an endless loop when given `steps`", function()
    local f = check.load "return function(n)\n while n ~= 0 do n = n - 2 end\n return n end"
    check.identical({ 0, 0 }, gpu.map({ 0, 100 }, f, { steps = 1000 }):totable())
    check.raises(function() gpu.map({ 2, 3 }, f, { steps = 1000 }):totable() end, "user:2:", "steps", "(element 2)")
  end)
end)
