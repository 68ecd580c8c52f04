local check = require "spec.support.check"
local gpu = require "gpu"
local new_scratch = require "spec.files.scratch"
local npy = require "spec.files.npy"

local TYPES = {
  f64 = { "f8", "d", { -0.0, 0.1, math.huge } }, f32 = { "f4", "f", { -0.0, 0.5, 0 / 0 } },
  i64 = { "i8", "i8", { math.mininteger, 258, -1 } }, i32 = { "i4", "i4", { -(1 << 31), 258, -1 } },
  i16 = { "i2", "i2", { -32768, 258, -1 } }, i8 = { "i1", "i1", { -128, 127, -1 } },
  u32 = { "u4", "I4", { 0, 258, (1 << 32) - 2 } }, u16 = { "u2", "I2", { 0, 258, 65534 } },
  u8 = { "u1", "I1", { 0, 1, 255 } },
}

describe("a .npy file", function()
  local scratch
  before_each(function() scratch = new_scratch() end)
  after_each(function() scratch:remove() end)

  local function load(bytes) return gpu.load(scratch:write("in.npy", bytes)) end

  local function saved(array)
    gpu.save(array, scratch:path "out.npy")
    return scratch:read "out.npy"
  end

  -- As numpy.save pads it.
  local function padded(descr, shape, data, length)
    local text = ("{'descr': %s, 'fortran_order': False, 'shape': %s, }"):format(descr, shape)
    return npy.file(text .. (" "):rep((length or 128) - 11 - #text), data)
  end

  it("holds each plain type, in either byte order", function()
    for dtype, case in pairs(TYPES) do
      local code, format, values = table.unpack(case)
      for order in ("<>"):gmatch(".") do
        local array = load(npy.of(("'%s%s'"):format(order, code), "(3,)", npy.pack(order .. format, values)))
        assert.equal(dtype, array.dtype)
        check.identical(values, array:totable())
        local descr = ("'%s%s'"):format(code:find "1" and "|" or "<", code)
        assert.equal(padded(descr, "(3,)", npy.pack("<" .. format, values)), saved(array))
      end
    end
    assert.equal(padded("'|b1'", "(4,)", "\0\1\1\1"), saved(load(npy.of("'|b1'", "(4,)", "\0\1\2\255"))))
  end)

  it("has its header in any version, order and spacing", function()
    for _, text in ipairs {
      "{'descr': '|u1', 'fortran_order': False, 'shape': (1, 2), }" .. (" "):rep(300),
      '{"shape":(1,2),"descr":"u1","fortran_order":False}',
      " {\n\t'fortran_order' : False ,u'shape' : ( 1L , 2L , ) , 'descr' : u'=\\x751' } ",
    } do
      for version = 1, 3 do check.identical({ { 7, 8 } }, load(npy.file(text, "\7\8", version)):totable()) end
    end
  end)

  it("may be in Fortran's order", function()
    check.identical({ { 1, 3, 5 }, { 2, 4, 6 } }, load(npy.of("'|u1'", "(2, 3)", "\1\2\3\4\5\6", true)):totable())
    check.identical({ { { 1, 7 }, { 3, 9 }, { 5, 11 } }, { { 2, 8 }, { 4, 10 }, { 6, 12 } } },
      load(npy.of("'>i2'", "(2, 3, 2)", npy.pack(">i2", gpu.range(12):totable()), true)):totable())
  end)

  it("may have no dimensions, no elements, or more after them", function()
    check.identical({ 2.5 }, load(npy.of("'<f8'", "()", ("<d"):pack(2.5))):totable())
    for text, shape in pairs { ["(0,)"] = { 0 }, ["(0, 3)"] = { 0, 3 }, ["(2, 0, 3)"] = { 2, 0, 3 } } do
      assert.same(shape, load(npy.of("'<f4'", text, "", true)).shape)
      assert.equal(padded("'<f4'", text), saved(load(npy.of("'<f4'", text))))
    end
    check.identical({ 1 }, load(npy.of("'|u1'", "(1,)", "\1") .. npy.of("'|u1'", "(1,)", "\2")):totable())
  end)

  it("is saved from a table, a view, a pending array or a pinned one", function()
    local want = padded("'<i8'", "(2,)", npy.pack("<i8", { 3, 4 }))
    local pinned = gpu.pinned(2, "i64")
    pinned:assign { 3, 4 }
    for _, array in ipairs { { 3, 4 }, gpu.array { { 1, 2 }, { 3, 4 } }[2], gpu.range(3, 4), pinned } do
      assert.equal(want, saved(array))
    end
    gpu.array { 3, 4 }:save(scratch:path "no extension")
    assert.equal(want, scratch:read "no extension")
  end)

  it("passes through several chunks", function()
    local count = 150001
    local numbers = gpu.frombytes(("0123456789a"):rep(count * 8):sub(1, count * 8), "i64")
    local bytes = numbers:tobytes()
    assert.is_true(load(saved(numbers:slice(2))):tobytes() == bytes:sub(9))
    local records = load(saved(gpu.zip { a = gpu.frombytes(bytes:sub(1, count), "u8"), b = numbers }))
    assert.is_true(records:field "a":tobytes() == bytes:sub(1, count) and records:field "b":tobytes() == bytes)
  end)

  it("holds strings", function()
    check.identical({ "é😀", "", "a" },
      load(npy.of("'>U2'", "(3,)", npy.pack(">I4", { 233, 0x1F600, 0, 0, 97, 0 }))):totable())
    assert.equal(padded("'<U2'", "(2,)", npy.pack("<I4", { 233, 0x1F600, 97, 0 })),
      saved(gpu.array { "left out", "é😀", "a" }:slice(2)))
    local binary = padded("'|S3'", "(2,)", "\255\0ab\0\0")
    assert.equal(binary, saved { "\255\0a", "b" })
    check.identical({ "\255\0a", "b" }, load(binary):totable())
  end)

  it("holds records, with padding, titles, shapes and other records", function()
    local descr = "[(('title', 'z'), '|b1'), ('', '|V3'), ('v', '>i2', (2, 1)), ('caf\xE9', [('s', '|S2')])]"
    local records = load(npy.of(descr, "(2,)", "\2...\0\1\0\2hi\0...\0\3\0\4o\0"))
    check.identical({
      { z = true, v = { { 1 }, { 2 } }, ["café"] = { s = "hi" } },
      { z = false, v = { { 3 }, { 4 } }, ["café"] = { s = "o" } },
    }, records:totable())
    assert.equal(padded("[('caf\xE9', [('s', '<U2')]), ('v', '<i2', (2, 1)), ('z', '|b1')]", "(2,)",
      "h\0\0\0i\0\0\0\1\0\2\0\1o\0\0\0\0\0\0\0\3\0\4\0\0", 192), saved(records))
    for key, version in pairs { ["a'b\"\\\n\1"] = 1, [("x"):rep(70000)] = 2, ["温度"] = 3 } do
      local data = { { [key] = { "a", "long" } } }
      local bytes = saved(data)
      assert.equal(version, bytes:byte(7))
      check.identical(data, load(bytes):totable())
    end
  end)

  it("cannot hold some arrays, and says why", check.without_builds(function()
    for _, case in ipairs {
      { { 1, true }, "this array", "a mix of types" }, { { { 1 }, { 2, 3 } }, "jagged" }, { { "a\0" }, "zero byte" },
      { { { p = { x = 1 } }, { p = { y = 2 } } }, "the field 'p.x'", "nils" },
      { { { f = print, x = 1 } }, "'f'", "not data" },
      { { { v = { 1, true } } }, "'v'", "different types" }, { gpu.zip({ 1 }, { 2 }), "gpu.zip{x = a, y = b}" },
      { { setmetatable({ x = 1 }, {}), { x = 2 } }, "several classes" }, { "out.npy", "and then the path" },
      { 5, "expected an array" }, { gpu.zeros({ 2, 2 }):rows(), "save a itself" },
    } do
      check.raises(function() saved(case[1]) end, "npy_spec.lua:", "save: ", table.unpack(case, 2))
    end
    assert.equal("", scratch:names())
  end))

  it("is refused by name, before anything is allocated", function()
    local function of_type(descr) return npy.of(descr, "(1,)", ("\0"):rep(999)) end
    for _, case in ipairs {
      { of_type "'<f2'", "float16", "astype('float32')" }, { of_type "'<u8'", "uint64" },
      { of_type "'<c8'", "complex64" },
      { of_type "'|O'", "object", "pickle" }, { of_type "[('t', '<M8[ns]')]", "field 't'", "datetime64" },
      { of_type "'<f3'", "unknown type '<f3'" }, { of_type "[('v', '|u1', (129,))]", "128 columns" },
      { of_type "[('a', '|u1'), ('a', '|u1')]", "two fields named 'a'" }, { of_type "[]", "no fields" },
      { of_type(("[('a', "):rep(17) .. "'|u1'" .. (")]"):rep(17)), "over 16 deep" }, { of_type "5", "'descr'" },
      { of_type(("["):rep(9999)), "over 64 deep" }, { of_type "'|S0'", "no bytes" },
      { of_type "'<U99999999999999999999'", "2^48 bytes" },
      { npy.of("'<f8'", "(1000000, 1000)", "12"), "cut short", "8000000000 bytes, and 2 follow" },
      { npy.of("'<f8'", "(4294967296, 4294967296)"), "2^48" }, { npy.of("'<f8'", "(0, 99999999999999999999)"), "2^48" },
      { npy.of("'|u1'", "(" .. ("1,"):rep(33) .. ")", "1"), "33 dimensions" }, { npy.of("'|u1'", "(-1,)"), "'shape'" },
      { npy.of("'|u1'", "(1)", "1"), "'shape'" }, { npy.of("'|u1'", "(1.0,)", "1"), "damaged" },
      { npy.file "{'descr': '|u1', 'shape': (0,)}", "'fortran_order'" }, { npy.file "{'other': 1}", "a key other" },
      { npy.file "__import__('os')", "expected a value" }, { npy.file("{}", "", 4), "version 4.0" },
      { "\x93NUMPY\2\0\255\255\255\255{}", "cut short" }, { npy.file((" "):rep(1 << 20), "", 2), "1 MiB" },
      { "PK\3\4", ".npz" }, { "\x80\4\x95", "pickle" }, { "\x89PNG", "gpu.image" }, { "1,2\n", "not a .npy" },
      { "", "empty" },
    } do
      local reserved = gpu.stats().bytes_reserved
      check.raises(function() load(case[1]) end, "npy_spec.lua:", "load: cannot read ", "in.npy: ",
        table.unpack(case, 2))
      assert.is_true(gpu.stats().bytes_reserved <= reserved)
    end
    check.raises(function() load(npy.of("'<U1'", "(1,)", "\255\255\255\255")) end, "not Unicode")
  end)

  it("is refused if its line endings were changed", function()
    for version = 1, 3 do
      local bytes = npy.file("{'descr': '|u1', 'fortran_order': False, 'shape': (3,), }", "\1\n\2", version)
      check.identical({ 1, 10, 2 }, load(bytes):totable())
      check.raises(function() load((bytes:gsub("\n", "\r\n"))) end, "in.npy: ", "line endings")
    end
  end)

  it("is not loaded as another dtype", function()
    local path = scratch:write("in.npy", saved { 1 })
    for _, request in ipairs { "f32", { dtype = "f32" } } do
      check.raises(function() gpu.load(path, request) end, "npy_spec.lua:", "astype")
    end
    assert.equal(1, gpu.load(path:gsub("%.npy$", "%0"))[1]) -- gsub's count is no request
  end)

  it("is refused wherever it is cut", function()
    local bytes = saved { 1, 2 }
    for length = 1, #bytes - 1 do check.raises(function() load(bytes:sub(1, length)) end, "cut short") end
  end)

  it("is either refused or loaded, however it is damaged, and then saves as it loaded", check.without_builds(function()
    local rounds, loaded = tonumber(os.getenv "LUAGPU_SPEC_MUTANTS") or 1500, 0
    for seed = 1, rounds do
      math.randomseed(seed)
      local ok, result = pcall(load, npy.mutant())
      if ok then
        loaded = loaded + 1
        local again = load(saved(result))
        assert.same(result.shape, again.shape)
        if not table.concat(result.shape, " "):find "%d%d%d" then check.identical(result:totable(), again:totable()) end
        os.remove(scratch:path "out.npy")
      else
        assert(result:find "^[^:]*npy_spec.lua:%d+: load: cannot read ", ("seed %d: %s"):format(seed, result))
      end
    end
    assert.is_true(loaded > rounds / 10 and loaded < rounds / 2)
  end))
end)
