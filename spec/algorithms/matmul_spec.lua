local gpu = require "gpu"
local check = require "spec.support.check"
local child = require "spec.runtime.child"
local switches = require "spec.support.switches"

local sequence, device = check.sequence, gpu.device()
local is_gpu = device.kind == "gpu" and device.name ~= "Oclgrind Simulator"

-- Small whole numbers, so that every sum is exact in any order.
local function matrix(rows, columns)
  return sequence(rows, function() return sequence(columns, function() return math.random(-4, 4) end) end)
end

local function product(a, b, zero)
  return sequence(#a, function(i)
    return sequence(#b[1], function(j)
      local sum = zero or 0
      for k = 1, #b do sum = sum + a[i][k] * b[k][j] end
      return sum
    end)
  end)
end

-- A view that starts `offset` elements into its storage, among values that would spoil any sum.
local function view(rows, dtype, offset)
  local spoiler = dtype:find "f" and 0 / 0 or 100
  local flat = sequence(offset, function() return spoiler end)
  for _, row in ipairs(rows) do table.move(row, 1, #row, #flat + 1, flat) end
  flat[#flat + 1] = spoiler
  return gpu.array(flat, dtype):slice(offset + 1, #flat - 1):reshape { #rows, #rows[1] }
end

local function check_sizes(dtype, offset, sizes)
  for _, size in ipairs(sizes) do
    local a, b = matrix(size[1], size[2]), matrix(size[2], size[3])
    local result = gpu.matmul(view(a, dtype, offset), view(b, dtype, offset))
    assert.equal(dtype:find "f" and dtype or "i64", result.dtype)
    check.identical(product(a, b, dtype:find "f" and 0.0), result:totable())
  end
end

local function pattern(shape, dtype)
  return gpu.generate(shape, function(i, j) return (i * 7 + j * 13 + i * j % 11) % 9 - 4 end, dtype):eval()
end

-- Compares on the device, with a plain loop for each element.
local function check_large(rows, inner, columns, dtype)
  local a <close>, b = pattern({ rows, inner }, dtype), pattern({ inner, columns }, dtype)
  local result <close> = gpu.matmul(a, b)
  assert.same({ rows, columns }, result.shape)
  assert.equal(0, result:map(function(got, i, j)
    local sum = 0
    for k = 1, #b do sum = sum + a[i][k] * b[k][j] end
    return got ~= sum
  end, { index = true }):count())
end

local function names_in_profile(fn)
  return tostring(gpu.profile(fn))
end

describe("gpu.matmul", function()
  before_each(function()
    math.randomseed(5)
    gpu.configure { libraries = false }
  end)
  teardown(function() gpu.configure { libraries = true } end)

  it("takes matrices and vectors as NumPy does", function()
    local m = { { 1, 2, 3 }, { 4, 5, 6 } }
    check.identical({ { 4 }, { 10 } }, gpu.matmul(m, { { 1 }, { 0 }, { 1 } }):totable())
    check.identical({ 4, 10 }, gpu.array(m):matmul { 1, 0, 1 }:totable())
    check.identical({ 9, 12, 15 }, gpu.matmul({ 1, 2 }, m):totable())
    check.identical(32, gpu.matmul({ 1, 2, 3 }, { 4, 5, 6 }))
    check.identical({ { 32 } }, gpu.matmul({ { 1, 2, 3 } }, { { 4 }, { 5 }, { 6 } }):totable())
    check.identical({ 6 }, gpu.matmul({ { 2 } }, { 3 }):totable())
  end)

  it("gives zeros where there is nothing to add, and nothing where there are no rows or columns", function()
    local function empty(...) return gpu.zeros({ ... }, "f32") end
    check.identical({ { 0.0, 0.0 } }, gpu.matmul(empty(1, 0), empty(0, 2)):totable())
    check.identical(0.0, gpu.matmul(empty(0), empty(0)))
    assert.same({ 0, 2 }, gpu.matmul(empty(0, 3), empty(3, 2)).shape)
    assert.same({ 2, 0 }, gpu.matmul(empty(2, 3), empty(3, 0)).shape)
    assert.same({ 0, 2, 4 }, gpu.matmul(empty(0, 2, 3), empty(1, 3, 4)).shape)
    assert.equal("f32", gpu.matmul(empty(0, 3), empty(3)).dtype)
  end)

  it("agrees with Lua around the edges of tiles, on views at odd offsets", function()
    check_sizes("f32", 1, { { 9, 1, 9 }, { 9, 2, 9 }, { 11, 17, 15 }, { 13, 15, 17 }, { 65, 3, 63 } })
  end)

  it("agrees with Lua on thin matrices", function()
    check_sizes("f32", 1, { { 5, 3, 3 }, { 130, 3, 3 }, { 7, 33, 1 }, { 13, 63, 1 }, { 2, 17, 33 }, { 2, 19, 131 } })
  end)

  it("agrees with Lua at sizes around each block, and where the inner dimension is cut #compiled #large", function()
    for _, size in ipairs { { 191, 255, 129 }, { 193, 257, 127 }, { 128, 64, 256 }, { 12, 9000, 20 }, { 300, 20, 16 },
      { 16, 20, 300 }, { 3, 70001, 1 }, { 1031, 1031, 1 }, { 2, 5000, 1537 } } do
      check_large(size[1], size[2], size[3], "f32")
    end
    check_large(131, 131, 131, "f64")
  end)

  it("agrees with Lua at random sizes of every kind, on a GPU", function()
    if not is_gpu then return pending "it builds many kernels" end
    for _, dtype in ipairs { "f32", "f64", "i16" } do
      check_large(1700, 100, 1900, dtype)
      check_large(1701, 99, 1899, dtype)
      for _ = 1, 5 do
        local function extent() return math.random(1 << math.random(0, 11)) << math.random(0, 1) * 2 end
        check_large(extent(), extent(), extent(), dtype)
      end
    end
  end)

  it("wraps integers as Lua does", function()
    local function wild(rows, columns)
      return sequence(rows, function() return sequence(columns, function() return math.random(0) end) end)
    end
    for _, columns in ipairs { 1, 10 } do
      local a, b = wild(9, 3), wild(3, columns)
      check.identical(product(a, b), gpu.matmul(a, b):totable())
    end
  end)

  it("widens narrow integers, counts booleans, and lets floats decide the precision", function()
    local function of(left, right, options)
      local result = gpu.matmul(gpu.array({ { 200, 100 }, { 1, 2 } }, left), gpu.array({ 100, 3 }, right), options)
      assert.same({ 20300, 106 }, result:totable())
      return result.dtype
    end
    assert.equal("i64", of("u8", "i8"))
    assert.equal("f32", of("i64", "f32"))
    assert.equal("f64", of("f32", "f64"))
    assert.equal("f32", of("f64", "i64", "f32"))
    assert.equal("i16", of("u8", "i8", { dtype = "i16" }))
    check.raises(function() of("u8", "i8", "u8") end, "u8")
    check.identical(2, gpu.matmul({ true, true, false }, { true, true, true }))
    check.identical(0x1p62, gpu.matmul({ (1 << 62) + 1 }, { 1.0 }))
    assert.equal("f32", gpu.matmul({ { 0.5, 1 }, { 1, 1 } }, { 0.5, 1 }, { precision = "f32" }).dtype)
  end)

  it("keeps NaN and infinities to the elements that they belong to", function()
    local a, b = matrix(11, 17), matrix(17, 15)
    a[11][17], b[1][15], b[17][2] = math.huge, 0 / 0, -math.huge
    check.identical(product(a, b, 0.0), gpu.matmul(view(a, "f32", 1), view(b, "f32", 1)):totable())
  end)

  it("pairs stacks of matrices, and broadcasts them", function()
    for _, size in ipairs { { 2, 3, 1 }, { 9, 3, 10 }, { 2, 3, 10 } } do
      local as = sequence(2, function() return matrix(size[1], size[2]) end)
      local bs = sequence(3, function() return matrix(size[2], size[3]) end)
      local all = sequence(2, function(i) return sequence(3, function(j) return product(as[i], bs[j]) end) end)
      check.identical(all, gpu.matmul({ { as[1] }, { as[2] } }, bs):totable())
      check.identical(all[1], gpu.matmul(as[1], bs):totable())
    end
    check.identical({ { 4, 10 }, { 2, 0 } },
      gpu.matmul({ { { 1, 2, 3 }, { 4, 5, 6 } }, { { 1, 1, 1 }, { 0, 0, 0 } } }, { 1, 0, 1 }):totable())
  end)

  it("multiplies records by their own operators, and mixed values as Lua would", function()
    switches.set { gpu_schedule = false } -- which PoCL builds far sooner
    finally(switches.reset)
    local Complex = {}
    local function complex(re, im) return setmetatable({ re = re, im = im }, Complex) end
    function Complex.__add(a, b) return complex(a.re + b.re, a.im + b.im) end
    function Complex.__mul(a, b) return complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re) end
    local a = { { complex(1, 2), complex(3, 4) } }
    local b = { { complex(0, 1), complex(2, 0) }, { complex(1, 1), complex(5, 6) } }
    check.identical(product(a, b, complex(0, 0)), gpu.matmul(a, b):totable())
    check.identical(7.0, gpu.matmul(gpu.array({ 1, 2.5 }, "any"), { 2, 2 }))
    check.identical({ { 3 }, { 7.5 } }, gpu.matmul(gpu.array({ { 1 }, { 2.5 } }, "any"), { { 3 } }, "any"):totable())
  end)

  it("may overwrite a factor, and leaves no scratch", function()
    local rows = matrix(11, 11)
    local a = view(rows, "f32", 1)
    a:assign(a:matmul(a))
    check.identical(product(rows, rows, 0.0), a:totable())
    local left, right = view(matrix(9, 259), "f32", 1), view(matrix(259, 9), "f32", 1)
    collectgarbage()
    collectgarbage "stop"
    finally(function() collectgarbage "restart" end)
    assert.equal(9 * 9 * 4, check.counted("bytes_live", function() gpu.matmul(left, right) end))
  end)

  it("computes a pending matrix inside its product with a vector #compiled", function()
    local rows, vector = matrix(7, 33), matrix(33, 1)
    local a, x = view(rows, "f32", 1), view(vector, "f32", 1)
    local result
    local launches = check.counted("launches", function() result = gpu.matmul(-a, x):eval() end)
    assert.equal(os.getenv "LUAGPU_SPEC_FUSION" == "off" and 2 or 1, launches)
    assert.same(product(rows, product(vector, { { -1 } })), result:totable())
  end)

  it("raises the fault of a factor", function()
    local faulty = check.load "return function(x)\n return 1 // x end"
    check.raises(function() gpu.map({ { 1, 1 }, { 0, 1 } }, faulty):matmul { 1, 1 }:totable() end, "user:2:", "by zero")
  end)

  it("says what is wrong with its arguments, at the caller's line", function()
    local m = gpu.zeros { 2, 3 }
    check.raises(function() gpu.matmul(m, m) end, "matmul_spec.lua:",
      "matmul: the shapes 2x3 and 2x3 do not match: the first has 3 columns, and the second 2 rows")
    check.raises(function() gpu.matmul({ 1, 2 }, { 1 }) end, "the first has 2 elements, and the second 1 element")
    check.raises(function() gpu.matmul(gpu.zeros { 2, 1, 1 }, gpu.zeros { 3, 1, 1 }) end, "stacks of 2 and of 3")
    check.raises(function() gpu.matmul(m, 2) end, "matmul: expected an array or a table, got 2")
    check.raises(function() gpu.matmul(m) end, "got nil")
    check.raises(function() gpu.matmul({ { 1 }, { 1, 2 } }, { 1 }) end, "must be of one length")
    check.raises(function() gpu.matmul({ "a" }, { 1 }) end, "expected numbers")
    check.raises(function() gpu.matmul({ 1 }, { 1 }, "bool") end, "must be numeric")
    check.raises(function() gpu.matmul({ 1 }, { 1 }, { precision = "half" }) end, "precision")
    check.raises(function() gpu.matmul({ 1 }, { 1 }, { transposed = true }) end, "transposed")
    check.raises(function() gpu.matmul(gpu.zeros { 1 << 30, 0 }, gpu.zeros { 0, 1 << 30 }) end, "elements")
    check.raises(function() gpu.configure { libraries = "sometimes" } end, "'libraries' must be true, false or")
  end)

  it("works on the device of its arrays #compiled", function()
    local there = gpu.array { { 1, 2 }, { 3, 4 } }:to "lua"
    local result = gpu.matmul({ 1, 1 }, there)
    assert.equal("lua", result.device.id)
    assert.same({ 4, 6 }, result:totable())
    check.raises(function() gpu.matmul(there, gpu.zeros(2)) end, "cannot be used together")
  end)

  describe("with the vendor's library #compiled #large", function()
    local name = device.backend == "cuda" and "cuBLAS" or "CLBlast"
    local function it_with_library(title, test)
      it(title, function()
        gpu.configure { libraries = "always" }
        if not getmetatable(gpu).core.has_library(gpu.zeros(1), name) then
          return pending(name .. " is not installed")
        end
        test()
      end)
    end

    it_with_library("agrees with Lua, on views at odd offsets", function()
      for _, dtype in ipairs(is_gpu and { "f32", "f64" } or { "f32" }) do
        check_sizes(dtype, 1, { { 1, 5, 7 }, { 7, 5, 1 }, { 2, 1, 2 }, { 33, 65, 31 } })
        check_large(257, 300, 129, dtype)
      end
      check_sizes("i64", 0, { { 9, 3, 10 } })
    end)

    it_with_library("keeps every bit of an f32, and ignores what was in the result's memory", function()
      local identity = gpu.generate({ 256, 256 }, function(i, j) return i == j and 1 or 0 end, "f32"):eval()
      local fine = gpu.full({ 256, 256 }, 1 + 0x1p-23, "f32"):eval()
      gpu.full({ 256, 256 }, 0 / 0, "f32"):eval():free()
      assert.equal(("f"):pack(1 + 0x1p-23):rep(256 * 256), gpu.matmul(fine, identity):tobytes())
    end)

    it_with_library("is counted and timed as one command, unless it is switched off", function()
      local a = view(matrix(11, 11), "f32", 1)
      assert.equal(1, check.counted("launches", function() gpu.matmul(a, a) end))
      local before = gpu.stats().seconds.kernel
      assert.matches("matmul (" .. name .. ")", names_in_profile(function() gpu.matmul(a, a) end), 1, true)
      assert.is_true(gpu.stats().seconds.kernel > before)
      gpu.configure { libraries = false }
      assert.is_nil(names_in_profile(function() gpu.matmul(a, a) end):find(name))
    end)

    it_with_library("stays in order between streams", function()
      local rows, first, second = matrix(33, 33), gpu.stream(), gpu.stream()
      local a, square, cube = view(rows, "f32", 1), nil, nil
      first:run(function() square = a:matmul(a) end)
      second:run(function() cube = square:matmul(a) end)
      a:assign(gpu.array(matrix(33, 33), "f32"))
      check.identical(product(product(rows, rows, 0.0), rows), cube:totable())
    end)

    it_with_library("passes on the fault of a factor", function()
      local faulty = gpu.map({ { 1, 1 }, { 0, 1 } }, check.load "return function(x)\n return 1 // x end", "f32")
      check.raises(function() gpu.matmul(faulty, faulty):totable() end, "user:2:", "by zero")
    end)

    it("is described by gpu.info, and kept from loading by LUAGPU_LIBRARIES=off", function()
      local code = ([[
        local line = gpu.info():match "%s: [^\n]*"
        print(line, io.open "/proc/self/maps":read "a":find "lib%s" ~= nil)]]):format(name, name:lower())
      assert.equal(name .. ": not used, since libraries are switched off\tfalse",
        child.run(code, { LUAGPU_LIBRARIES = "off" }))
      local line, is_loaded = child.run(code, { LUAGPU_LIBRARIES = false }):match "^(.*)\t(%a+)$"
      assert.equal(is_loaded == "false", line:find "uses Lua kernels" ~= nil)
    end)
  end)
end)
