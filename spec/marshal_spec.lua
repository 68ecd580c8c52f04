local gpu = require "gpu"
local check = require "spec.support.check"
local identical, sequence = check.identical, check.sequence

local function counting(n) return sequence(n, function(i) return i end) end

local function refuses(t, dtype, ...)
  check.raises(function() return gpu.array(t, dtype) end, "marshal_spec.lua:", ...)
end

local INTEGER_LIMITS = {
  i8 = { -128, 127 }, u8 = { 0, 255 }, i16 = { -32768, 32767 }, u16 = { 0, 65535 },
  i32 = { -(1 << 31), (1 << 31) - 1 }, u32 = { 0, (1 << 32) - 1 },
}

describe("gpu.array", function()
  it("takes the type from all elements", function()
    for dtype, t in pairs { i64 = { 1, 2 }, f64 = { 1, 2, 2.0 }, bool = { false, true } } do
      assert.equal(dtype, gpu.array(t).dtype)
    end
    assert.equal("f64", gpu.array({ { 1, 2 }, { 3, 4.5 } }).dtype)
    assert.equal("f64", gpu.array({}).dtype)
  end)

  it("starts again when a float follows several chunks of integers", function()
    local t = counting(300000)
    t[#t] = 0.5
    local a = gpu.array(t)
    identical({ 1.0, 131073.0, 0.5 }, { a[1], a[131073], a[300000] })
  end)

  it("keeps every value of every type", function()
    identical(check.integers, gpu.array(check.integers):totable())
    identical(check.floats, gpu.array(check.floats):totable())
    identical({ true, false }, gpu.array({ true, false }, { dtype = "bool" }):totable())
    for dtype, limits in pairs(INTEGER_LIMITS) do
      identical(limits, gpu.array(limits, dtype):totable())
    end
  end)

  it("converts what loses nothing, and rounds floats to f32", function()
    identical({ 2, 0 }, gpu.array({ 2.0, -0.0 }, "u8"):totable())
    identical({ 0x1p60, -0x1p63 }, gpu.array({ 1 << 60, math.mininteger }, "f32"):totable())
    identical({ check.f32(0.1), math.huge, 0 / 0, 0.0 }, gpu.array({ 0.1, math.huge, 0 / 0, 1e-300 }, "f32"):totable())
  end)

  it("refuses a value that the dtype cannot hold", function()
    for dtype, limits in pairs(INTEGER_LIMITS) do
      refuses({ 0, limits[1] - 1 }, dtype, "element 2", tostring(limits[1] - 1), dtype)
      refuses({ limits[2] + 1 }, dtype, "element 1", tostring(limits[2] + 1), dtype)
    end
    refuses({ { 1, 2 }, { 1.5, 2 } }, "i32", "element [2][1]", "1.5")
    refuses({ 1 + 2 ^ -52 }, "i64", "1.0000000000000002")
    refuses({ 0x1p63 }, "i64", "element 1")
    refuses({ 0 / 0 }, "i64", "nan")
    refuses({ (1 << 24) + 1 }, "f32", "16777217")
    refuses({ 1e39 }, "f32", "1e+39")
    refuses({ math.maxinteger }, "f64", "9223372036854775807")
    refuses({ (1 << 53) + 1, 0.5 }, "f64", "element 1", "9007199254740993")
    refuses({ true }, "u8", "true")
    refuses({ 1 }, "bool", "bool")
    refuses({ "1" }, "i64", 'the string "1"')
  end)

  it("refuses what no array holds", function()
    refuses({ print }, nil, "element 1", "function")
    refuses({ x = 1 }, nil, "'x'", "named fields")
    refuses({ gpu.array { 1 } }, nil, "element 1", "gpu.stack")
    refuses(5, nil, "expected a table")
    refuses({}, "f16", "f16")
    refuses({}, { dtpye = "f32" }, "dtpye")
  end)

  it("refuses holes and stray indices, however the table was built", function()
    refuses({ 1, 2, nil, 4 }, nil, "element 3", "hole")
    refuses({ [2] = 1 }, nil, "element 1", "hole")
    refuses({ [0] = 7, 1 }, nil, "index 0", "7")
    refuses({ { 1 }, { 1, [1.5] = 2 } }, nil, "element 2", "index 1.5")
    for _, n in ipairs { 3, 17, 18, 33, 64, 65, 66, 129, 1000, 1025 } do
      for _, stray in ipairs { 0, -1, n + 2, 127 * n, 255 * n, 1023 * n, 1 << 40 } do
        local after, before, backwards = counting(n), { [stray] = 1, a = 1, b = 1 }, { [stray] = 1 }
        after[stray] = 1
        for i = 1, n do before[i], backwards[n + 1 - i] = i, i end
        for _, t in ipairs { after, before, backwards } do
          refuses(t, nil, stray < 1 and "index " .. stray or "hole")
        end
      end
    end
  end)

  it("ignores named fields beside a sequence", function()
    identical({ 1, 2 }, gpu.array(table.pack(1, 2)):totable())
  end)

  it("goes to 32 dimensions, and refuses more and cycles", function()
    local deep, cycle = 7, {}
    for _ = 1, 32 do deep = { deep } end
    identical(deep, gpu.array(deep):totable())
    refuses({ deep }, nil, "more than 32 deep")
    cycle[1] = cycle
    refuses(cycle, nil, "contains itself")
  end)

  it("keeps the shape of empty rows", function()
    local a = gpu.array { {}, {} }
    assert.same({ 2, 0 }, a.shape)
    assert.same({ {}, {} }, a:totable())
  end)

  local function proxy(length, at)
    return setmetatable({}, { __len = function() return length end, __index = function(_, i) return at(i) end })
  end

  it("reads proxies as a loop would, even those that use the module", function()
    local grid = proxy(2, function(i) return proxy(2, function(j) return gpu.array({ 10 * i + j })[1] end) end)
    identical({ { 11, 12 }, { 21, 22 } }, gpu.array(grid):totable())
    refuses(proxy(1 << 49, math.abs), nil, "2^48")
    refuses(proxy(-1, math.abs), nil, "__len")
  end)

  it("leaks nothing when it fails late", function()
    local t = counting(300000)
    t[#t] = print
    collectgarbage()
    local before = gpu.stats().bytes_live
    refuses(t, nil, "element 300000")
    collectgarbage()
    assert.equal(before, gpu.stats().bytes_live)
  end)
end)

describe("totable", function()
  it("carries rows across chunks", function()
    local grid = sequence(301, function(i) return sequence(997, function(j) return i * 1000 + j end) end)
    gpu.reset_stats()
    identical(grid, gpu.array(grid):totable())
    local stats = gpu.stats()
    assert.same({ 301 * 997 * 8, 301 * 997 * 8 }, { stats.bytes_up, stats.bytes_down })
    assert.is_true(stats.seconds.marshal > 0)
  end)

  it("refills a table, reusing its rows and clearing its tail", function()
    local row = { 9, 9, 9 }
    local into = { row, 5, { 9 }, [10] = 9, name = "kept" }
    assert.equal(into, gpu.array({ { 1, 2 }, { 3, 4 } }):totable(into))
    assert.same({ { 1, 2 }, { 3, 4 }, name = "kept" }, into)
    assert.equal(row, into[1])
    assert.same(counting(40), gpu.array(counting(40)):totable(counting(41)))
  end)

  it("uses a row that appears twice only once", function()
    local row = {}
    assert.same({ { 1 }, { 2 } }, gpu.array({ { 1 }, { 2 } }):totable { row, row })
  end)

  it("refuses to refill anything but a table", function()
    check.raises(function() gpu.array({ 1 }):totable(1) end, "totable", "table")
  end)
end)

describe("bytes", function()
  it("have string.pack's layout", function()
    local bytes = string.pack("i2i2i2i2", 1, -2, 3, -4)
    local a = gpu.frombytes(bytes, "i16", { 2, 2 })
    identical({ { 1, -2 }, { 3, -4 } }, a:totable())
    assert.equal(bytes, a:tobytes())
    assert.equal(bytes:sub(5), a[2]:tobytes())
    assert.same({ false, true }, gpu.frombytes("\0\2", "bool"):totable())
    assert.equal("", gpu.frombytes("", "f32"):tobytes())
  end)

  it("must fill the shape exactly", function()
    check.raises(function() gpu.frombytes("abc", "i16") end, "3 bytes", "i16")
    check.raises(function() gpu.frombytes("abcd", "u8", { 2, 3 }) end, "2x3", "4")
    check.raises(function() gpu.frombytes(12, "u8") end, "string")
  end)
end)
