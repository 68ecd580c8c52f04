local gpu = require "gpu"
local check = require "spec.support.check"

local POSITIONS = { 0, 1, 2, 9, 21, 22, 23, 24, -1, -3, -22, -23, -24, -40, math.mininteger, math.maxinteger }
local TEXT = "hello, \0wor\255ld and more"
local BYTES = check.sequence(256, function(i) return i - 1 end)

local function noise(length, seed)
  return table.concat(check.sequence(length, function(i) return string.char((i * i * seed + i // 7) % 256) end))
end

-- Functions for a chunk to use. They make any string into a number.
local PRELUDE = [[
local function digest(s)
  if type(s) ~= "string" then return s == nil and -1 or s end
  local h = #s
  for i = 1, #s do h = h * 257 + s:byte(i) end
  return h
end
]]

local function load(source, ...) return check.load(PRELUDE .. source, ...) end

describe("a string's bytes", function()
  for name, text in pairs { captured = "text", ["a short literal"] = ("(%q)"):format(TEXT),
    ["a long literal"] = ("(%q)"):format(noise(5000, 3)), empty = "empty" } do
    it("are read at any positions: " .. name, function()
      check.strictly_as_lua(load(([[
        local text, empty = ..., ""
        return function(i, j)
          local a, b, c = S:byte(i, j)
          local d, e = string.byte(S, i, i + 1)
          return a or -1, b or -1, c or -1, d or -1, e or -1, S:byte(i) or -1, S:byte() or -1, #S, S:len(),
            select("#", S:byte(i, i + 3)), select("#", S:byte(i)), select("#", S:byte(-2, -1)),
            digest(S:sub(i, j)), digest(S:sub(i, i)), digest(S:sub(i):sub(j, -2)), digest(S:sub(i, i):sub(j))
        end]]):gsub("S", function() return text end), TEXT), check.pairs_of(POSITIONS, POSITIONS))
    end)
  end

  it("are all given for a constant", function()
    check.strictly_as_lua(load [[
      local key = "secret"
      return function(i)
        local bytes = { key:byte(1, -1) }
        return bytes[i] + #bytes, math.max(key:byte(1, #key)), key:byte(i) or 0, select("#", key:byte(i, -1))
      end]], { 1, 3, 6 })
  end)

  it("are given at most 32 at a time where the count is not known #compiled", function()
    local f = load("local s = ... return function(i) return select('#', s:byte(1, i)) end", noise(40, 1))
    check.strictly_as_lua(f, { 0, 1, 32 })
    check.raises(function() gpu.map({ 33 }, f):totable() end, "slice too long", "32")
  end)

  it("are unpacked", function()
    check.strictly_as_lua(load([[
      local s = ...
      return function(i)
        local a, b, c, d, e, after = string.unpack("<I4 >i3 b x B =h", s, i)
        return a, b, c, d, e, after, (">j"):unpack(s, -i - 8), (">f"):unpack(s, i), ("<d"):unpack(s, i),
          #string.unpack("z", "ab\0")
      end]], noise(300, 5)), check.sequence(280, math.tointeger))
  end)
end)

describe("a captured text", function()
  local hashes, set_text = load [[
    local text
    local function hashes(seed)
      local crc, fnv, a, b = 0xffffffff ~ seed, 0xcbf29ce484222325, 1, 0
      for i = 1, #text do
        crc = crc ~ text:byte(i)
        for _ = 1, 8 do crc = crc >> 1 ~ 0xedb88320 & -(crc & 1) end
        fnv = (fnv ~ string.byte(text, i)) * 0x100000001b3
      end
      for i = 1, #text - 3, 4 do
        local w, x, y, z = text:byte(i, i + 3)
        a = (a + (w << 24 | x << 16 | y << 8 | z)) % 65521
        b = (b + a) % 65521
      end
      return crc, fnv, b << 16 | a, text == "abc"
    end
    return hashes, function(new) text = new end]]

  it("is data, of any length", function()
    set_text(noise(200000, 7))
    check.strictly_as_lua(hashes, { 0, 1 })
    assert.equal(0, check.counted("builds", function()
      for _, text in ipairs { "abc", "", "abd", noise(5000, 9) } do
        set_text(text)
        check.strictly_as_lua(hashes, { 0, 1 })
      end
    end))
  end)

  it("is sent once while it lives on the device #compiled", function()
    local seeds = gpu.array { 1 }
    set_text(noise(10000, 11))
    collectgarbage("stop")
    finally(function() collectgarbage("restart") end)
    seeds:map(hashes):eval()
    assert.equal(0, check.counted("bytes_up", function() seeds:map(hashes):eval() end))
  end)

  it("is read at the call", function()
    set_text("before")
    local want, pending = hashes(1), gpu.map({ 1 }, hashes)
    set_text("after")
    collectgarbage()
    assert.equal(want, pending[1])
  end)

  it("is watched where its text is also taken as a constant", function()
    local f, set = load [[
      local s
      return function(i) return s:byte(i) or 0, digest(s:upper() .. s), s:find("b") or 0 end, function(t) s = t end]]
    for _, text in ipairs { "abc", "bca", "xyz" } do
      set(text)
      check.strictly_as_lua(f, { 1, 3 })
    end
  end)

  it("may give way to another type", function()
    set_text("abc")
    gpu.map({ 1 }, hashes):totable()
    set_text(5)
    check.raises(function() gpu.map({ 1 }, hashes):totable() end, "length of a number")
  end)
end)

describe("strings compare", function()
  it("by their bytes, wherever they are", function()
    local cuts = check.sequence(14, math.tointeger)
    check.strictly_as_lua(load(([[
      local s, t, long = "abababab\0ab\255ab", "ababababab", ...
      return function(i, j)
        local a, b, c = s:sub(i, j), t:sub(j), s:sub(i, i)
        local maybe = i > 3 and a
        return a == b, a < b, a <= b, a == s:sub(i + 2, j + 2), a == "abababab\0", a < "abababab\0", "ab" <= a, a > "",
          c == "a", c == "", c == "ab", c < "ab", c <= a, c == a, c < s:sub(j, j), maybe == "ab", maybe ~= b, a == 1,
          long:sub(i) == %q, (i > j and "a" or "b") < "ab", type(a) == "string"
      end]]):format(noise(2000, 3):sub(3)), noise(2000, 3)), check.pairs_of(cuts, cuts))
  end)
end)

describe("the strings of arrays", function()
  it("are measured, read and compared, within a dictionary and across two", function()
    local words = { "apple", "", "b\0c", "b", "b\0", "apple pie, with cream", "apple pie", "Zed", "\255x" }
    check.strictly_as_lua(load [[
      return function(s, t)
        return #s, s:byte(-1) or -1, digest(s:sub(2, -2)), s == t, s < t, s <= t, s == "apple pie", s < "b\0", "b" <= t,
          s:find(t, 1, true) or 0, s:sub(1, 1):upper() == "A"
      end]], check.pairs_of(words, { table.unpack(words, 3) }))
  end)
end)

describe("the string library", function()
  it("gives Lua's results for constants", function()
    check.strictly_as_lua(load [[
      local name, n = "Vec3", 3
      return function(x)
        local fields = { k1 = 10, k2 = 20, k3 = 30, vec = 5 }
        for i = 1, 3 do x = x + fields["k" .. i] end
        return x + fields[name:lower():sub(1, -2)], digest(name:upper():reverse():rep(n, "-")), name:find("%d"),
          digest(name:match("^(%a+)")), digest((name:gsub("e", "%0%0"))),
          digest(("%5.2f|%3d|%q"):format(1.5, 2, "a\n")),
          digest(1.0 .. "|" .. -0.0 .. "|" .. 2 ^ 63 .. tostring(nil) .. tostring(x > 0)),
          tonumber("ff", 16), tonumber(" 0x1p4 "), tonumber("z") or 0, "10" + x, "1.5" * x, -"2", x // "2",
          string.len(1234), math.floor("2.5") + math.tointeger("7") + (math.tointeger("x") or name:byte("2")),
          math.abs("-3"), digest(string.char(72, 0, 255)),
          digest(string.pack(">I2", 258)), digest(table.concat({ 1, "b", 2.5 }, ", ")),
          digest(("%." .. n .. "f"):format(0.5)), digest((x > 0 and "a" or "b") .. (x > 1 and "c" or "d"))
      end]], { -70, 1, 2 })
  end)

  it("gives Lua's results for a string of one byte", function()
    check.strictly_as_lua(load [[
      local ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
      return function(b)
        local c = string.char(b)
        local none = c:sub(2)
        return tonumber(c) or -1, tonumber(c, 16) or -1, digest(c:upper()), digest(c:lower()), digest(c:match("[%w_]")),
          ALPHABET:find(c, 1, true) or 0, c:find("%s") or 0, c:match("%d") and c + 1 or 0, digest(none:upper()),
          digest((c:gsub("[<>]", "&x;"))), #c, c:byte() + 0
      end]], BYTES)
  end)

  it("finds plain text, and goes through characters", function()
    check.strictly_as_lua(load([[
      local text = ...
      return function(i, j)
        local first, last = text:find(text:sub(j, j + 1), i, true)
        local sum = 0
        for c in text:sub(i):gmatch(".") do sum = sum * 3 + c:byte() end
        return first or -1, last or -1, text:find("", i) or -1, text:sub(i, j):find("ld a") or -1, sum,
          ("hello"):find("l", i) or -1, text:sub(i, i):find(text:sub(j, j), 1, true) or -1
      end]], TEXT), check.pairs_of(POSITIONS, POSITIONS))
  end)

  it("goes through the matches in a constant", function()
    check.strictly_as_lua(load [[return function(i)
      local sum = 0
      for name, value in ("x=1, yy=22, z=333"):gmatch("(%a+)=(%d+)") do sum = sum * i + #name * tonumber(value) end
      for word in ("ab  c"):gmatch("%a*") do sum = sum * 3 + #word end
      for at in ("^a^b^c"):gmatch("^()", -4) do sum = sum * 7 + at end
      return sum
    end]], { 1, 5 })
  end)

  it("follows the captured numbers that go into a constant", function()
    local f, set = load [[
      local value, digits
      return function(x) return x * tonumber(("%." .. digits .. "f"):format(value)) end,
        function(...) value, digits = ... end]]
    for _, case in ipairs { { math.pi, 2 }, { math.pi, 3 }, { 1 / 3, 3 } } do
      set(table.unpack(case))
      check.strictly_as_lua(f, { 2 })
    end
  end)

  for _, case in ipairs {
    { "#('n' .. x)", "built at run time" },
    { "tostring(x) == '1'", "built at run time" },
    { "#('ab'):rep(x)", "string.rep of values that are known only at run time" },
    { "('abc'):sub(x):find('b+')", "string.find of values" },
    { "tonumber(tostring(x))", "tonumber of values" },
    { "#string.char(x):rep(2)", "string.rep of values" },
    { "('abc'):sub(x):gmatch('%a')()", "string.gmatch of values" },
    { "('abc'):gmatch('%')()", "malformed pattern" },
    { "('a)'):gmatch('a)')()", "invalid pattern capture" },
    { "#('abc'):gsub('.', function() end)", "string.gsub with a function: loop" },
    { "#string.pack('f', x)", "gpu.float_bits" },
    { "#('ab'):rep(1 << 40)", "more than 1 MiB" },
    { "#('ab'):rep(1 << 20)", "more than 1 MiB" },
    { "io.write(x)", "'print' works" },
    { "io.stderr:write(x)", "'print' works" },
  } do
    it("refuses " .. case[1] .. " #compiled", function()
      local f = check.load("return function(x) return " .. case[1] .. " end")
      check.raises(function() gpu.map({ 1 }, f) end, "user:1: cannot compile", case[2])
    end)
  end
end)
