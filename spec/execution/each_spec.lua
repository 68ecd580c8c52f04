local gpu = require "gpu"
local check = require "spec.support.check"
local identical, raises, sequence = check.identical, check.raises, check.sequence

describe("each, with captured arrays,", function()
  it("makes exactly one call for each position", function()
    for _, n in ipairs { 0, table.unpack(check.sizes) } do
      local calls = gpu.zeros(n + 300, "i32")
      gpu.each(n, function(i) calls[i] = calls[i] + 1 end)
      identical(sequence(n + 300, function(i) return i <= n and 1 or 0 end), calls:totable())
    end
  end)

  it("writes rows and columns, and leaves them on the device #compiled", function()
    local source, target = gpu.array { { 1, 2, 3 }, { 4, 5, 6 } }, gpu.zeros { 3, 2 }
    gpu.each({ 2, 3 }, function(i, j) target[j][i] = source[i][j] end)
    identical({ { 1.0, 4.0 }, { 2.0, 5.0 }, { 3.0, 6.0 } }, target:totable())
    local large = gpu.zeros(100000)
    assert.is_true(check.counted("bytes_down", function() gpu.each(#large, function(i) large[i] = i end) end) < 100000)
  end)

  it("reads back what it has written, through another name for the same storage too", function()
    local a, seen = gpu.zeros(4, "i64"), gpu.zeros(3, "i64")
    local tail = a:slice(2, 4)
    gpu.each(3, function(i)
      local before = a[i + 1]
      tail[i] = i * 10
      seen[i] = a[i + 1] - before
    end)
    identical({ { 0, 10, 20, 30 }, { 10, 20, 30 } }, { a:totable(), seen:totable() })
  end)

  it("writes from a helper, into an array that was pending and has been read on the host", function()
    local a = gpu.range(4) * 2
    local function put(array, i, v) array[i] = v end
    assert.equal(4, a[2])
    gpu.each(2, function(i) put(a, 2 * i, -i) end)
    assert.equal(-1, a[2])
    identical({ 2, -1, 6, -2 }, a:totable())
  end)

  it("does not change a result that was pending on them", function()
    local a = gpu.array { 1, 2, 3 }
    local doubled, reversed = a * 2, gpu.generate(3, function(i) return a[4 - i] end)
    gpu.each(3, function(i) a[i] = 0 end)
    identical({ { 2, 4, 6 }, { 3, 2, 1 }, { 0, 0, 0 } }, { doubled:totable(), reversed:totable(), a:totable() })
  end)

  for name, case in pairs {
    ["a write out of range"] = { "a[i * 40] = 1", "80" },
    ["a value that the array cannot hold"] = { "a[i] = i * 150", "300" },
    ["a fraction"] = { "a[i] = 3 / i", "1.5" },
    ["storing a nil that was read out of range #compiled"] = { "a[i] = a[i * 40]", "80" },
  } do
    it("raises on " .. name, function()
      local a = gpu.zeros(50, "u8")
      local f = check.load("local a = ... return function(i)\n" .. case[1] .. " end", a)
      raises(function()
        gpu.each(2, f)
        a:totable()
      end, "user:2: ", case[2], "(element 2)")
    end)
  end
end)

describe("each, with captured sequences,", function()
  -- `build` returns the function and the tables that it writes; the loop is run on one set, and each on another.
  local function writes_as_lua(n, build)
    local loop, expected = build()
    for i = 1, n do loop(i) end
    local f, tables = build()
    gpu.each(n, f)
    identical(expected, tables)
  end

  it("copies back what was written, and leaves the rest", function()
    writes_as_lua(300, function()
      local t = sequence(1000, function(i) return -i end)
      t.name = "kept"
      return function(i) t[3 * i] = t[3 * i] * i end, t
    end)
  end)

  it("keeps integers and floats apart", function()
    writes_as_lua(3, function()
      local integers, floats, mixed = { 0, 0, 0, math.maxinteger }, { 0.5, 0.5, 0.5, 2.0 }, { 1, 2.0, 3, 4.0 }
      return function(i)
        integers[i], floats[i], mixed[i] = i / 2, (1 << 53) + i, i == 1 and 1.0 or mixed[i] * 2
      end, { integers, floats, mixed }
    end)
  end)

  it("writes booleans, nested rows and index 0", function()
    writes_as_lua(2, function()
      local flags, rows, zero_based = { false, true }, { { 1, 2 }, { 3, 4, 5 } }, { [0] = 0, 0 }
      return function(i)
        flags[i], rows[i][#rows[i]], zero_based[i - 1] = not flags[i], -i, i
      end, { flags, rows, zero_based }
    end)
  end)

  it("treats two names for one table as one table", function()
    writes_as_lua(2, function()
      local t = { 1, 2, 3, 4 }
      local holder = { same = t }
      return function(i)
        t[i] = 10 * i
        holder.same[i + 2] = holder.same[i] + 1
      end, t
    end)
  end)

  it("sees the previous call's writes", function()
    local t = { 1, 2 }
    local function double(i) t[i] = t[i] * 2 end
    for _ = 1, 3 do gpu.each(2, double) end
    identical({ 8, 16 }, t)
  end)
end)
