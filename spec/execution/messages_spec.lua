local gpu = require "gpu"
local check = require "spec.support.check"

local HELPERS = [[local text, mixed, fmt, level = "some \"text\"\n\0001", { 1, 2.5, true }, string.format, 2
local Vec = {} Vec.__tostring = function(v) return ("(%g, %g)"):format(v.x, v.y) end
local function vec(x, y) return setmetatable({ x = x, y = y }, Vec) end
local function try(n, x) if n > 0 then return nil, "no " .. n .. " for " .. x end return n end
local function blame(m, l) error(m, l) end
local function pass_on(m) return blame(m, 2) end
local function list(n) local t = {} for i = 1, n do t[i] = i * i end return t end
]]

-- Each raises for n = 3 and x = 2.5.
local CASES = {
  [[error("n = " .. n .. ", x = " .. x .. ", whole = " .. x * 2 .. ", big = " .. x * 1e100 .. ", " .. -n)]],
  [[error(n .. "")]],
  [[error("zero \0 and \1\2 " .. n)]],
  [[error(("%d|%5d|%-5d|%05d|%+i|%x|%#X|%o|%c|%%|%3c"):format(n, n, n, -n, n, -n, n * 99, n * 9, n + 62, n + 62))]],
  [[error(fmt("%f|%.2f|%10.3e|%G|%g|%a|%.14g|%d|%5.1f|%99.99f", x, x, x, x * 1e20, n, x, x / 3, x * 2, n, x * 1e300))]],
  [[error(fmt("%s|%10s|%-6s|%.2s|%s|%5s|%s", n, x, n > 0, x .. "abc", nil, mixed[n - 1], vec(n, x)))]],
  [[error(fmt("%q %q %q %q %q %q %q", n, x, x / 0, n > 0, text:sub(n), n + math.maxinteger - 2, "a" .. n))]],
  [[error(tostring(mixed[n]) .. tostring(mixed[n + 1]) .. mixed[n - 2] .. mixed[n - 1] .. type(mixed[n]))]],
  [[error(x / 0 .. " " .. -x / 0 .. " " .. -0.0 * x .. " " .. x * 4e14 .. " " .. (n > 0 and 1 or 1.5))]],
  [[error("at " .. text:sub(n, n) .. " in " .. text:sub(n, -n) .. text:sub(n + 99, n + 99) .. " of " .. text)]],
  [[error(text:sub(n))]],
  [[error(string.char(n + 62, n + 63))]],
  [[error("bad " .. tostring(vec(x, n)))]],
  [[error(table.concat({ n, "and", x, mixed[n - 1] }, ", ") .. table.concat(mixed, "", 1, 2))]],
  [[error(table.concat(list(n * 20), " "))]],
  [[local s = "" for i = 1, n * 30 do s = s .. (i % 2 == 0 and "#" or ".") end error(s)]],
  [[local m = "first " .. n if x > 1 then m = m .. " then " .. x end error(m)]],
  [[local m = "" .. n ]] .. ("m = m .. mixed[n - 2] "):rep(100) .. [[error(m)]],
  [[blame("up " .. n, 2)]],
  [[blame("captured level", level)]],
  [[pass_on("past a tail call")]],
  [[local _ = "a" .. mixed[n] ]],
  [[local _ = ("%d"):format(x)]],
  [[local _ = fmt("%d %d", n)]],
  [[local _ = string.format("%f", "word")]],
  [[local _ = string.format("%y", n)]],
  [[local _ = string.format("%100d", n)]],
  [[local _ = string.format("%q", {})]],
  [[local _ = table.concat({ 1, n > 0 })]],
  [[local _ = text:byte(x)]],
  [[local _ = text:sub()]],
  [[local _ = text:rep()]],
  [[local _ = string.len(n > 0)]],
  [[local _ = string.char(n * 100)]],
  [[local _ = string.unpack("<I4", text, n * 5)]],
  [[local _ = text:find("[a")]],
  [[local _ = ("abc"):find(string.char(n + 34))]],
  [[local _ = "word" + n]],
  [[local _ = "3" | n]],
  [[local _ = math.floor("word")]],
  [[local _ = tostring(setmetatable({}, { __tostring = function() return n > 0 end }))]],
}

-- Lua gives these no position.
local PLACELESS = {
  [[assert(n < 0, "n is " .. n .. " and x is " .. x)]],
  [[assert(try(n, x))]],
  [[assert(n < 0, text:byte(n + 99))]],
  [[error(x)]],
  [[error(vec(n, x))]],
}

local function program(cases)
  local lines = check.sequence(#cases, function(i) return ("if case == %d then %s end"):format(i, cases[i]) end)
  return check.load(HELPERS .. "return function(case, n, x)\n" .. table.concat(lines, "\n") .. "\nreturn n end")
end

local function raised_by(f, case)
  local ok, message = pcall(function() gpu.map({ 0, case }, { 0, 3 }, { 0.0, 2.5 }, f):totable() end)
  assert.is_false(ok)
  return message
end

describe("a message", function()
  local f = program(CASES)
  for i, case in ipairs(CASES) do
    it("is Lua's: " .. case:sub(1, 80), function()
      assert.equal(select(2, pcall(f, i, 3, 2.5)) .. " (element 2)", raised_by(f, i))
    end)
  end

  local g = program(PLACELESS)
  for i, case in ipairs(PLACELESS) do
    -- The lua device raises a value that is no string as it is.
    local tag = (case == "error(x)" or case == "error(vec(n, x))") and " #compiled" or ""
    it("is Lua's, with a position: " .. case .. tag, function()
      local want = tostring(select(2, pcall(g, i, 3, 2.5))):gsub("^user:%d+: ", "")
      assert.equal(("user:%d: %s (element 2)"):format(8 + i, want), raised_by(g, i))
    end)
  end

  it("says what it can of the rest #compiled", function()
    local h = program {
      [[error("bare " .. n, 0)]],
      [[error({ code = n })]],
      [[error()]],
      [[error(tostring(setmetatable({}, { __name = "Thing" })) .. " " .. tostring(vec))]],
      [[local s = "" for i = 1, n * 1000 do s = s .. i .. "," end error(s)]],
      ([[error((%q):sub(n))]]):format(("x"):rep(5000)),
    }
    assert.equal("bare 3 (element 2)", raised_by(h, 1))
    assert.equal("user:10: (error object is a table value) {code = 3} (element 2)", raised_by(h, 2))
    assert.equal("user:11: (error object is a nil value) (element 2)", raised_by(h, 3))
    assert.matches("^user:12: Thing: 0x%x+ function: 0x%x+ ", raised_by(h, 4))
    assert.matches("^user:13: %[%.%.%.%][%d,]+,2999,3000, %(element 2%)$", raised_by(h, 5))
    assert.equal("user:14: " .. ("x"):rep(4096) .. "[...] (element 2)", raised_by(h, 6))
  end)

  it("is cut where it takes something that is refused, and the rest compiles #compiled", function()
    local h = program {
      [[error("bad value " .. tostring(x):gsub("%.", ",") .. "!")]],
      [[return error(fmt("at %s", n > 0 and os.date() or "no time"), 2)]],
      [[error(debug.traceback("lost"))]],
      [[error("n = " .. n .. setmetatable({}, { __concat = function() return io.read() end }))]],
      [[local info = debug.getinfo(1, "n") local name = info and info.name or "?" error("in " .. name)]],
      [[io.write("giving up") for _ = 1, n do x = x + 1 end error(x)]],
    }
    local cut = "[...] (the device cannot build this message in full) (element 2)"
    for i, start in ipairs { "bad value ", "at %s", "", "n = ", "in ", "" } do
      assert.equal(("user:%d: %s%s"):format(8 + i, start, cut), raised_by(h, i))
    end
    check.identical({ 4, 5 }, gpu.map({ 0, 9 }, { 4, 5 }, { 0.5, 0.5 }, h):totable())
  end)

  it("does not excuse what is refused on a path that may not raise #compiled", function()
    for _, case in ipairs {
      [[local raise = error if os.time() == n then raise("late") end]],
      [[do local _ = error n = os.time() end list(n)]],
      [[assert(n > 0, os.date())]],
      [[if os.time() == n then error("late") end]],
      [[while os.time() > n do if x > 1 then return 0 end end error("late")]],
      [[n = os.time() load("return 1", "", "t", { error = error })]],
      [[(n > 0 and error or type)(os.date())]],
    } do
      assert.matches("cannot compile a call of 'os%.", raised_by(program { case }, 1))
    end
  end)

  it("is cut in each only if that skips no statement, which might write #compiled", function()
    local out = gpu.zeros(2)
    gpu.each(2, function(i) out[i] = i < 2 and i or error("at " .. os.date()) end)
    check.raises(function() out:totable() end, "at [...]")
    check.raises(function()
      gpu.each(2, function(i)
        out[i] = os.time()
        error("late")
      end)
    end, "cannot compile a call of 'os.time'")
  end)

  it("may be kept in a table", function()
    local h = check.load [[return function(n)
      local t = {}
      for i = 1, 100 do t[i] = "item " .. i end
      error(t[n])
    end]]
    check.raises(function() gpu.map({ 2 }, h):totable() end, "user:4: item 2 (element 1)")
  end)

  it("holds the strings of an array", function()
    local h = check.load [[return function(s) assert(#s < 3, ("%q %-9s|"):format(s, s) .. s) return 1 end]]
    check.raises(function() gpu.map({ "", "ab", "a\tword" }, h):totable() end,
      '"a\\9word" a\tword   |a\tword (element 3)')
  end)

  it("may mention an array #compiled", function()
    local h = check.load([[local a = ... return function(i) assert(#a[i] > 2, "short " .. tostring(a[i]))
      return i end]], gpu.zeros { 2, 2 })
    check.raises(function() gpu.map({ 1 }, h):totable() end, "short userdata: 0x")
  end)

  it("is raised by every read, after any number of other launches #compiled", function()
    local long = check.load [[return function(n) assert(n > 0, table.concat({ n, n - 1, n - 2, n - 3 }, " "))
      return n end]]
    local results = check.sequence(50, function(i) return gpu.map({ -i }, long):eval() end)
    for _ = 1, 2 do
      for i, result in ipairs(results) do
        check.raises(function() return result:sum() end, ("user:1: %d %d %d %d"):format(-i, -i - 1, -i - 2, -i - 3))
      end
    end
  end)

  it("comes out of a reduction and of gpu.each", function()
    local add = check.load [[return function(a, b)
      assert(b ~= 777, ("%d %d %s %d"):format(b, b + 1, ("text"):sub(b - 775), b + 2))
      return math.max(a, b)
    end]]
    check.raises(function() return gpu.reduce({ 1, 777 }, add) end, "user:2: 777 778 ext 779")
    check.raises(function() return gpu.range(1000):map(function(x) return add(0, x) end):sum() end, "777 778 ext 779")
    check.raises(function() gpu.each(1000, function(i) add(0, i) end) gpu.sync() end, "777 778 ext 779 (element 777)")
  end)

  it("comes out of a helper that is compiled apart, and of recursion", function()
    local source = [[
      local function large(h, n) %s if n > 0 then return nil, "large " .. n end return h end
      local function down(n)
        assert(n ~= 2, ("%%d %%d %%d %%d"):format(n, n, n, n))
        return n < 1 and 0 or 1 + down(n - 1)
      end
      return function(n) return assert(large(large(1, 0), 0)) + assert(large(2, n - 5)) + down(n) end]]
    local h = check.load(source:format(("h = h * 3 + h // 7 "):rep(100)))
    check.strictly_as_lua(h, { 0, 1 })
    check.raises(function() gpu.map({ 7 }, h):totable() end, "large 2")
    check.raises(function() gpu.map({ 4 }, h):totable() end, "2 2 2 2")
  end)

  it("takes no memory or loop in an assert that passes", function()
    local h = check.load(HELPERS .. [[return function(n)
      assert(n > 0, ("%s of %s: "):format(vec(n, n), mixed[n]) .. table.concat({ n, n / 2, n, n }, ", "))
      return n
    end]])
    check.strictly_as_lua(h, { 1, 2, 3, 4 })
    assert.is_nil(gpu.map({ 1 }, h):source("opencl"):find("Notes"))
  end)
end)
