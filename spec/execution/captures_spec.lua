local gpu = require "gpu"
local check = require "spec.support.check"
local parts, parts_as_lua, strictly_as_lua = check.parts, check.parts_as_lua, check.strictly_as_lua

local INDICES = { math.mininteger, -(1 << 32) + 1, -1, 0, 1, 2, 3, 4, 5, 6, 1 << 31, (1 << 32) + 1, math.maxinteger }

describe("captured values", function()
  it("may be upvalues, globals and fields at any depth", function()
    local environment = { gain = 3, config = { on = true, inner = { bias = 0.5, [7] = 70, name = "fast" } } }
    strictly_as_lua(load([[local big, tiny, nothing = math.mininteger, -0.0, nil
      return function(x)
        local inner = config.inner
        return x * gain, x + inner.bias, inner[7], config.on, inner.name == "fast", inner.absent or 9,
          x + big, tiny, nothing == nil, undefined == nil
      end]], "=user", "t", setmetatable(environment, { __index = _G }))(), { 1, 2 })
  end)

  it("may be more than a kernel takes as arguments", function()
    local fields, terms = {}, {}
    for k = 1, 600 do fields["k" .. k], terms[k] = k * k, ("x = x * 3 + t.k%d"):format(k) end
    strictly_as_lua(check.load("local t = ... return function(x) " .. table.concat(terms, " ") .. " return x end",
      fields), { 1, 2 })
  end)

  it("may lie in a table that holds itself, and things that no device can", function()
    local settings = { gain = 2, output = io.stdout, task = coroutine.create(print) }
    settings.self = settings
    strictly_as_lua(function(x) return x * settings.self.self.gain end, { 1, 2 })
  end)
end)

describe("a captured sequence", function()
  for name, t in pairs {
    integers = { 5, math.mininteger, (1 << 53) + 1 },
    floats = { 0.5, -0.0, 0 / 0, 3.0 },
    booleans = { true, false, true },
    ["integers and floats"] = { 1, 1.0, math.maxinteger, -0.0, 0 },
    ["numbers and booleans"] = { 1, false, 2.5, true },
    ["values from index 0"] = { [0] = 9, 8, 7 },
    ["values with holes"] = { 1, nil, 3.5, nil, 5 },
    ["values beside named fields"] = { 4, 5, n = 2, name = "pair" },
    nothing = {},
  } do
    it("of " .. name .. " reads exactly, and nil out of range", function()
      strictly_as_lua(function(i) return #t, t[i] == nil, t[i] == false, parts(t[i] or -1) end, INDICES)
    end)
  end

  it("takes a float key with an integer value as that integer", function()
    local t = { [0] = 5, 10, 20, 30 }
    strictly_as_lua(function(x) return t[x] or -1, t[2.0], t[2.5] or -1 end, check.floats)
  end)

  it("takes a key of any type", function()
    local t = { 10, 20, 30 }
    local function key(n)
      if n < 3 then return n end
      if n < 5 then return n / 2 end
      return n == 5 or nil
    end
    strictly_as_lua(function(n) return t[key(n)] or -1 end, { 1, 2, 3, 4, 5, 6 })
  end)

  it("takes booleans as keys, and reads their entries at each call", function()
    local sign, partial = { [true] = 1, [false] = -0.5 }, { [false] = 7, 3 }
    local function f(n)
      -- Lua 5.4.4 itself miscompiles upvalue[n > 0].
      local is_positive, is_one = n > 0, n == 1
      return sign[is_positive] * 2 + (partial[is_one] or 100) + sign[true]
    end
    parts_as_lua(f, { -1, 0, 1, 2 })
    sign[true], partial[true] = 5, 9
    parts_as_lua(f, { -1, 0, 1, 2 })
  end)

  for name, rows in pairs {
    rectangular = { { 1.5, 2.5, 3.5 }, { 4.5, 5.5, 6.5 } },
    jagged = { { 1 }, {}, { 2, 3, 4, 5 }, { 6, 7 } },
    ["0-based and mixed"] = { [0] = { [0] = 1, 2.5 }, { [0] = 3, 4 } },
  } do
    it("may be " .. name .. " rows", function()
      parts_as_lua(function(i, j)
        local row = rows[i]
        if not row then return #rows end
        return (row[j] or -1) * 10 + #row
      end, check.pairs_of(INDICES, INDICES))
    end)
  end

  it("may be three deep, and walked by a helper", function()
    local cube = { { { 1, 2 }, { 3 } }, { { 4, 5, 6 } } }
    local function total(t)
      local s = 0
      for i = 1, #t do s = s + t[i] end
      return s
    end
    strictly_as_lua(function(i)
      local s = 0
      for j = 1, #cube[i] do s = s * 100 + total(cube[i][j]) end
      return s
    end, { 1, 2 })
  end)

  it("may be long, and searched", function()
    local squares = check.sequence(100003, function(i) return i * i end)
    strictly_as_lua(function(v)
      local low, high = 1, #squares + 1
      while low < high do
        local middle = (low + high) // 2
        if squares[middle] < v then low = middle + 1 else high = middle end
      end
      return low
    end, check.integers)
  end)
end)

describe("a captured array", function()
  it("gives Lua integers, whatever its own width", function()
    local u8, i8, u16 = gpu.array({ 255, 0 }, "u8"), gpu.array({ -128, 127 }, "i8"), gpu.array({ 65535, 1 }, "u16")
    local i16, u32 = gpu.array({ -32768, 2 }, "i16"), gpu.array({ 0xFFFFFFFF, 3 }, "u32")
    local i32, flags = gpu.array({ -(1 << 31), (1 << 31) - 1 }, "i32"), gpu.array { true, false }
    strictly_as_lua(function(i)
      return u8[i] + 1, ~u8[i], i8[i] >> 1, u16[i] * u16[i], i16[i] // 3, -u32[i], u32[i] * u32[i], i32[i] * 2, flags[i]
    end, { 1, 2 })
  end)

  it("reads nil out of range, even where a view's storage goes on", function()
    local view = gpu.range(10):slice(4, 7)
    strictly_as_lua(function(i) return view[i] or -1, view[i - 1] or 0, #view end, INDICES)
  end)

  it("has rows and a shape", function()
    local grid = gpu.array { { 1.5, 2.5, 3.5 }, { 4.5, 5.5, 6.5 } }
    strictly_as_lua(function(i, j)
      return grid[i] and grid[i][j] or -1.0, #grid, #grid[1], grid.shape[1], grid.shape[2], #grid.shape
    end, check.pairs_of(INDICES, INDICES))
  end)

  it("may be pending, empty, or the input itself", function()
    local squares, empty = gpu.generate(5, function(i) return i * i end), gpu.zeros(0, "i64")
    local result = squares:map(function(v, i) return v - (squares[i - 1] or empty[i] or #empty) end, { index = true })
    check.identical({ 1, 3, 5, 7, 9 }, result:totable())
  end)

  it("is checked only in the iterations that read it", function()
    local a = gpu.array { 3, 1, 4, 1, 5 }
    strictly_as_lua(function(n)
      local s = 0
      for j = 1, n do
        if j <= #a then s = s + a[j] end
      end
      for j = 1, n do
        if a[j] == 5 then break end
        s = s * 2 + a[j]
      end
      for j = 100, n - 100 do s = s + a[j] end
      return s
    end, { 0, 3, 5, 6, 50 })
  end)
end)
