local gpu = require "gpu"
local check = require "spec.support.check"
local parts, parts_as_lua, strictly_as_lua = check.parts, check.parts_as_lua, check.strictly_as_lua

local COUNTS = { 0, 1, 2, 3, 4, 5, 6, 7, 10 }

describe("a variable whose type changes", function()
  it("stays an integer if the loop that adds floats never runs", function()
    parts_as_lua(function(n, x)
      local s = 0
      for _ = 1, n do s = s + x end
      return -s
    end, check.pairs_of(COUNTS, { 0.0, -0.0, 0.25 }))
  end)

  it("wraps while it is an integer, and rounds once it is a float", function()
    parts_as_lua(function(n, turn)
      local s = math.maxinteger - 2
      for i = 1, n do s = s + (i == turn and 1.0 or 1) end
      return s
    end, check.pairs_of(COUNTS, COUNTS))
  end)

  it("goes through every type in turn", function()
    parts_as_lua(function(n)
      local v
      for i = 1, n do
        if v == nil then v = i
        elseif v == true then v = false
        elseif v == false then v = nil
        elseif math.type(v) == "integer" then v = v / 2
        else v = true end
      end
      return v
    end, COUNTS)
  end)

  it("takes several iterations to pass a type along", function()
    strictly_as_lua(function(n)
      local a, b, c, d = 1, 2.5, false, nil
      for _ = 1, n do a, b, c, d = b, c, d, a end
      return parts(b), parts(c), parts(d), parts(a)
    end, COUNTS)
  end)

  it("starts as nil and holds the best so far", function()
    parts_as_lua(function(n)
      local best
      for i = 1, n do
        local score = i % 3 == 0 and i * 1.5 or i
        if not best or score > best then best = score end
      end
      return best
    end, COUNTS)
  end)

  it("is reset by an outer loop and changed by an inner one", function()
    parts_as_lua(function(n, m)
      local total = 0
      for i = 1, n do
        local row = 0
        for j = i, m do row = row + 1 / j end
        total = total + row
      end
      return total
    end, check.pairs_of(COUNTS, COUNTS))
  end)

  it("counts zero and NaN as true", function()
    strictly_as_lua(function(i, x, flag)
      return i and 1 or 2, x and 1 or 2, flag and 1 or 2, not i, not flag, flag == (i == 0)
    end, { 0, 1, 0 }, { 0.0, 0 / 0, -0.0 }, { false, true, true })
  end)

  it("does not fault in an operand that `and` or `or` skips", function()
    parts_as_lua(function(n)
      local divisor = n % 3 ~= 0 and n or nil
      return (divisor and 60 // divisor) or (n == 0 or 7 % n)
    end, COUNTS)
  end)

  it("keeps a copy's type when the original changes", function()
    strictly_as_lua(function(n)
      local v = n > 3 and n or 0.5
      local copy = v
      if math.type(v) == "integer" then v = v + 0.5 else v = nil end
      return parts(v), parts(copy)
    end, COUNTS)
  end)
end)

describe("the type of a result", function()
  it("is i64, f64 or bool, and f64 for integers mixed with floats", function()
    local results = { gpu.map({ 1, 2 }, function(n) return n, n / 1, n > 1, n > 1 and 0.5 or n end) }
    assert.same({ "i64", "f64", "bool", "f64" }, check.sequence(4, function(r) return results[r].dtype end))
    check.identical({ 1.0, 0.5 }, results[4]:totable())
  end)

  it("raises for an integer that its floats cannot hold", function()
    local function mixed(n) return n == 0 and 0.5 or n end
    check.identical({ 0.5, 0x1p53, -0x1p63 }, gpu.map({ 0, 1 << 53, math.mininteger }, mixed):totable())
    for _, n in ipairs { (1 << 53) + 1, math.maxinteger } do
      check.raises(function() gpu.map({ 0, n }, mixed):totable() end, tostring(n), "(element 2)")
    end
  end)

  it("is i64 for math.floor and math.ceil, which then raise on an infinity", function()
    local function round(x) return math.floor(x), math.ceil(x) end
    strictly_as_lua(round, { -2.5, -0.0, 0.5, 0x1p62 })
    check.raises(function() gpu.map({ 1.5, math.huge }, round):totable() end, "(element 2)")
  end)

  it("is f64 for an input table that mixes integers and floats", function()
    assert.same({ true, true }, gpu.map({ 1, 2.5 }, function(x) return math.type(x) == "float" end):totable())
  end)

  for name, source in pairs {
    ["nil"] = "return function(n) if n > 0 then return n end return nil end",
    ["a boolean"] = "return function(n) return n > 0 and n end",
  } do
    it("is any, unless it is given, when numbers are mixed with " .. name, function()
      local f = check.load(source)
      assert.equal("any", gpu.map({ 1, 2 }, f).dtype)
      check.identical({ 1, 2 }, gpu.map({ 1, 2 }, f, "i32"):totable())
      check.raises(function() gpu.map({ 1, 0 }, f, "i32"):totable() end, "(element 2)")
    end)
  end
end)

describe("what is known of a variable's type", function()
  it("is not changed by a function that only some elements call", function()
    local squares, lua_assert = { 4, 9 }, check.load("return assert")
    local function sign(v) return v and 1.0 or -1.0 end
    strictly_as_lua(function(i)
      local v, w = squares[i], squares[i]
      local root = (i < 3 and math.sqrt or sign)(v)
      local checked = (i < 3 and lua_assert or sign)(w)
      return root + (v or 100), checked + (w or 100) + 0.0
    end, { 1, 2, 3, 4 })
  end)

  it("follows from a test of a result that was returned with it", function()
    check.load([[
      local strictly_as_lua = ...
      local function flagged(n) if n < 0 then return false end return true, n * 2 end
      local function explained(n)
        if n < 0 then return nil, "negative" elseif n > 5 then return n / 2, n + 1 end
        return n, n * 3
      end
      strictly_as_lua(function(n)
        local ok, doubled = flagged(n)
        local first, second = explained(n)
        local _, asserted = assert(explained(n * n))
        if not ok or first == nil then return 0, 0, asserted + 1 end
        return doubled, second + 1, asserted + 1
      end, { -2, 0, 3, 8 })]], strictly_as_lua)
  end)

  it("tells no result from nil", function()
    local f = check.load([[
      local function positive(n) if n > 0 then return n end end
      return function(n) return type(positive(n)) == "nil" end]])
    check.faults_as_lua(f, { { 1, -1 } }, 2, 2)
  end)
end)
