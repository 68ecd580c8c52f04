local gpu = require "gpu"
local check = require "spec.support.check"
local raises = check.raises

describe("a fault has Lua's words, its line and its element:", function()
  -- Each statement faults when n is 0. The operators' faults are in expressions_spec.lua.
  local STATEMENTS = {
    "local unused = 1 // n",
    "if n == 0 then error('too low') end",
    "if n == 0 then error('100% \"odd\" \\\\ */ %s') end",
    "assert(n ~= 0)",
    "assert(n ~= 0 or nil, 'need a count')",
    "n = assert(n ~= 0 and n, 'no value') + 1",
    "for _ = 1, 3, n do end",
    "for _ = 1.0, 3, n do end",
    "for _ = n ~= 0 and 1 or nil, 3 do end",
    "for _ = 1, n ~= 0 and 3 do end",
    "for _ = 1, 3, n ~= 0 and 1 do end",
    "if n == 0 then n = undefined + 1 end",
    "if n == 0 then n = undefined.field end",
    "if n == 0 then n = undefined(n) end",
    "if n == 0 then n = n[1] end",
    "if n == 0 then n = #n end",
    "if n == 0 then n = n() end",
    "if n == 0 then n = math.floor() end",
    "for i = 3, n, -1 do n = n + 6 % i end",
  }
  local lines = {}
  for case, statement in ipairs(STATEMENTS) do lines[case] = ("if case == %d then %s end"):format(case, statement) end
  local f = check.load("return function(case, n)\n" .. table.concat(lines, "\n") .. "\nreturn n end")
  for case, statement in ipairs(STATEMENTS) do
    it(statement, function()
      check.faults_as_lua(f, { { case, case, case }, { 1, 0, 2 } }, case + 1, 2)
      check.as_lua(f, { case, case }, { 1, 2 })
    end)
  end
end)

describe("a fault", function()
  local reciprocal = check.load "return function(n)\n\n return 60 // n end"
  local function failing() return gpu.map({ 1, 0, 2 }, reciprocal) end
  local MESSAGE = "user:3: attempt to divide by zero (element 2)"

  it("names the file of the helper that it is in", function()
    local helper = load("return function(x)\n return x | 1 end", "@lib/bits.lua")()
    raises(function() gpu.map({ 0.5 }, function(x) return helper(x) + 1 end):totable() end, "lib/bits.lua:2: ")
  end)

  it("names its element in a long array", function()
    for _, position in ipairs { 1, 4, 257, 65536, 100003 } do
      local divisors = check.sequence(100003, function(i) return i == position and 0 or i end)
      raises(function() gpu.map(divisors, reciprocal):totable() end, ("(element %d)"):format(position))
    end
  end)

  it("is one of those that happened, whole, when there are many #compiled", function()
    local f = check.load "local t = { 1 } return function(i) return t[i + 500000] + 1 end"
    local message = raises(function() gpu.generate(100000, f):totable() end, "user:1: ")
    assert.truthy(message:find(tostring(message:match("%(element (%d+)%)") + 500000), 1, true))
  end)

  for name, case in pairs {
    ["using nil from a table"] = { "return t[i] + 1", { 5, 6, 7 } },
    ["returning nil from a table"] = { "return t[i]", { 5, 6, 7 } },
    ["using nil from an array"] = { "local v = t[i] return math.abs(v)", gpu.array { 5, 6, 7 } },
    ["returning nil from an array"] = { "return t[i]", gpu.array { 5, 6, 7 } },
    ["indexing a missing row"] = { "return t[i][1]", { { 5 }, { 6 }, { 7 } } },
    ["running off a row"] = { "return t[1][i] * 2", gpu.zeros { 40, 3 } },
  } do
    it("gives the index and the range on " .. name .. " #compiled", function()
      local f = check.load("local t = ... return function(i)\n" .. case[1] .. " end", case[2])
      local message = raises(function() gpu.map({ 1, 77 }, f):totable() end, "user:2: ", "77", "(element 2)")
      assert.matches("1%D+3", message)
    end)
  end

  it("is met by a loop that runs off an array at either end", function()
    local f = check.load([[local a = ... return function(first, last) local s = 0
      for j = first, last do s = s + a[j] end return s end]], gpu.array { 5, 6, 7 })
    check.strictly_as_lua(f, { 1, 2, 9 }, { 3, 2, 8 })
    for _, range in ipairs { { 0, 3 }, { 1, 4 }, { 1, math.maxinteger }, { (1 << 32) + 1, (1 << 32) + 2 } } do
      raises(function() gpu.map({ 1, range[1] }, { 3, range[2] }, f):totable() end, "user:2: ", "(element 2)")
    end
  end)

  it("is raised by every read, of any kind #compiled", function()
    local a = failing():eval()
    for _, read in ipairs {
      a.totable, a.totable, a.tobytes, a.sum,
      function() return a[1] end,
      function() return a:slice(3, 3):totable() end,
      function() return a:copy():totable() end,
    } do
      raises(function() read(a) end, MESSAGE)
    end
  end)

  it("is raised by every result of the same pass #compiled", function()
    local first, second = gpu.map({ 1, 0 }, function(n) return n, reciprocal(n) end)
    raises(function() second:totable() end, MESSAGE)
    raises(function() first:totable() end, MESSAGE)
  end)

  for name, derive in pairs {
    ["a fused dependant"] = function(a) return a + 1 end,
    ["a dependant of a stored result"] = function(a) return ((a:eval() + 1):eval() + 1):eval() end,
    ["a function that captures the result"] = function(a) return gpu.generate(3, function(i) return a[i] end) end,
    ["a lazy reduction"] = function(a) return a:sum { lazy = true } end,
    ["an array that is assigned the result"] = function(a)
      local target = gpu.zeros(3, "i64")
      target:assign(a)
      return target
    end,
  } do
    it("is inherited by " .. name .. " #compiled", function()
      local dependant = derive(failing())
      for _ = 1, 2 do raises(function() dependant:totable() end, MESSAGE) end
    end)
  end

  it("is raised once by gpu.sync if no read has raised it #compiled", function()
    local a = failing():eval()
    raises(gpu.sync, MESSAGE)
    assert.no_error(gpu.sync)
    raises(function() a:totable() end, MESSAGE)
  end)

  it("is raised by gpu.sync after its array has gone #compiled", function()
    failing():eval():free()
    collectgarbage()
    raises(gpu.sync, MESSAGE)
  end)

  it("is not raised by gpu.sync after a read", function()
    raises(function() failing():totable() end, MESSAGE)
    assert.no_error(gpu.sync)
  end)

  it("leaves other results alone, and outlasts many later launches #compiled", function()
    local bad, good = failing():eval(), nil
    for _ = 1, 5000 do good = gpu.map({ 1, 2, 3 }, reciprocal):eval() end
    assert.same({ 60, 30, 20 }, good:totable())
    raises(function() bad:totable() end, MESSAGE)
  end)

  it("in a reduction's function is raised by the reduction", function()
    local f = check.load "return function(a, b)\n assert(a ~= 123456789 and b ~= 123456789, 'marked') return a end"
    local a = gpu.array(check.sequence(5000, function(i) return i == 4000 and 123456789 or 1 end))
    raises(function() a:reduce(f, { associative = true }) end, "user:2: ", "marked")
    assert.equal(5000 - 1 + 123456789, a:sum())
  end)
end)
