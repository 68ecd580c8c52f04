local gpu = require "gpu"
local check = require "spec.support.check"

local core = getmetatable(gpu).core
-- Globals are slow under busted.
local math, sequence = math, check.sequence

-- Of the error in one result, over the results' root mean square.
local TOLERANCE = { f32 = 2.5e-6, f64 = 6e-15 }
local MOST_BINS = 24

local function noise(n) return sequence(n, function() return math.random(-1 << 20, 1 << 20) / (1 << 20) end) end

local function flat(array) return array:reshape(array.shape[1] * (array.shape[2] or 1)):totable() end

-- Bin `k` by the definition, counted from 0 in storage order. The sums are compensated.
local function bin(re, im, rows, k, sign)
  local n, columns = #re, #re // rows
  local row_step, column_step = k // columns * columns, k % columns * rows
  local x, y, lost_x, lost_y = 0.0, 0.0, 0.0, 0.0
  for j = 0, n - 1 do
    local turn = (j // columns * row_step + j % columns * column_step) % n
    local angle = sign * 2 * math.pi * (2 * turn > n and turn - n or turn) / n
    local cos, sin, a, b = math.cos(angle), math.sin(angle), re[j + 1], im and im[j + 1] or 0
    local dx, dy = a * cos - b * sin - lost_x, a * sin + b * cos - lost_y
    lost_x, lost_y, x, y = x + dx - x - dx, y + dy - y - dy, x + dx, y + dy
  end
  return x, y
end

local function root_mean_square(re, im)
  local sum = 0.0
  for i = 1, #re do sum = sum + re[i] ^ 2 + (im and im[i] or 0) ^ 2 end
  return math.sqrt(sum / #re)
end

local function near(what, want, got, tolerance)
  local is_near = math.abs(want - got) <= tolerance
  if not is_near then error(("%s: expected %.17g, got %.17g"):format(what, want, got), 2) end
end

-- The arrays are the transform of the flat tables: at every bin, or at a sample of many.
local function is_transform(re, im, got_re, got_im, is_inverse)
  local n, rows, x, y = #re, #got_re, flat(got_re), flat(got_im)
  local scale, bins = is_inverse and 1 / n or 1, n <= 128 and n or n > 10000 and 4 or MOST_BINS
  local tolerance = TOLERANCE[got_re.dtype] * root_mean_square(re, im) * math.sqrt(n) * scale
  assert.same({ n, n }, { #x, #y })
  for i = 1, bins do
    local k = bins == n and i or i == 1 and n or math.random(n)
    local want_re, want_im = bin(re, im, rows, k - 1, is_inverse and 1 or -1)
    local what = ("bin %d of %s in %s"):format(k, table.concat(got_re.shape, " x "), got_re.dtype)
    near(what, want_re * scale, x[k], tolerance)
    near(what, want_im * scale, y[k], tolerance)
  end
end

-- Noise of this shape gives its transform, which gives it back.
local function there_and_back(shape, dtype)
  local n = shape[1] * (shape[2] or 1)
  local re, im = noise(n), noise(n)
  local x, y = gpu.fft(gpu.array(re, dtype):reshape(shape), gpu.array(im, dtype):reshape(shape))
  assert.same({ shape, shape, dtype, dtype }, { x.shape, y.shape, x.dtype, y.dtype })
  is_transform(re, im, x, y)
  local back_re, back_im = gpu.ifft(x, y)
  back_re, back_im = flat(back_re), flat(back_im)
  local worst = 0
  for i = 1, n do
    local distance = math.abs(back_re[i] - re[i]) + math.abs(back_im[i] - im[i])
    worst = distance <= worst and worst or distance == distance and distance or math.huge
  end
  near("the worst error in a round trip of " .. table.concat(shape, " x "), 0, worst, 2 * TOLERANCE[dtype])
end

local function in_both_types(shapes)
  for _, shape in ipairs(shapes) do
    for _, dtype in ipairs { "f32", "f64" } do there_and_back(type(shape) == "table" and shape or { shape }, dtype) end
  end
end

local function describe_transforms()
  it("has NumPy's signs and scaling", function()
    local re, im = gpu.fft { 1, 2, 3, 4 }
    assert.same({ { 10, -2, -2, -2 }, { 0, 2, 0, -2 } }, { re:totable(), im:totable() })
    assert.same({ 1, 2, 3, 4 }, re:ifft(im):totable())
    assert.same({ { 10, -2 }, { -4, 0 } }, gpu.fft({ { 1, 2 }, { 3, 4 } }):totable())
  end)

  it("takes each radix, two passes, a prime, and two dimensions", function()
    there_and_back({ 210 }, "f64")
    there_and_back({ 288 }, "f32")
    there_and_back({ 11 }, "f32")
    there_and_back({ 3, 8 }, "f64")
  end)

  it("takes every short length #large", function()
    in_both_types(sequence(33, function(n) return n end))
  end)

  it("takes lengths round the ends of tiles and passes #large", function()
    in_both_types { 97, 128, 243, 245, 250, 255, 256, 257, 343, 512, 1000, 4096 }
  end)

  it("takes two dimensions, either of any length #large", function()
    in_both_types { { 1, 12 }, { 12, 1 }, { 13, 11 }, { 2, 300 }, { 300, 3 }, { 35, 17 }, { 19, 40 }, { 64, 64 } }
  end)

  it("keeps its accuracy at great lengths #large #compiled", function()
    in_both_types { 65536, 1 << 17, 3 * 5 * 7 * 729, 40009, { 270, 260 } }
  end)

  it("takes random shapes #large #compiled", function()
    for _ = 1, 4 do in_both_types { math.random(5000), { math.random(90), math.random(90) } } end
  end)

  it("takes real input, and views at odd offsets, and changes neither", function()
    for _, n in ipairs { 12, 13 } do
      local t = noise(2 * n + 4)
      local whole, re, im = gpu.array(t, "f32"), { table.unpack(t, 2, n + 1) }, { table.unpack(t, n + 4, 2 * n + 3) }
      is_transform(re, nil, whole:slice(2, n + 1):fft())
      local x, y = gpu.ifft(whole:slice(2, n + 1), whole:slice(n + 4, 2 * n + 3))
      is_transform(re, im, x, y, true)
      assert.same(t, whole:totable())
    end
  end)

  it("computes pending parts in its first kernel, and raises their faults #compiled", function()
    local parts = check.load("local f32 = ...\nreturn function(x) return f32(8 // x), f32(x) end", gpu.f32)
    local function transformed(t) return gpu.fft(gpu.map(t, parts)) end
    local t, re = { 1, 2, 3, 4, -5, 6 }, { 8, 4, 2, 2, -2, 1 }
    is_transform(re, t, transformed(t))
    local stored = gpu.array(re, "f32")
    local launches = check.counted("launches", function() gpu.fft(stored, stored) end)
    if os.getenv "LUAGPU_SPEC_FUSION" ~= "off" then
      assert.equal(launches, check.counted("launches", function() transformed(t) end))
    end
    for _, part in ipairs { transformed { 1, 2, 3, 0, 5, 6 } } do
      check.raises(function() return part[1] end, "user:2: attempt to divide by zero (element 4)")
    end
  end)

  it("gives NaN in every bin for one NaN", function()
    local re, im = gpu.fft { 1, 2, 0 / 0, 4, 5, 6 }
    for k = 1, 6 do assert.is_true(re[k] ~= re[k] or im[k] ~= im[k]) end
  end)

  it("keeps f64 whole when the configured precision is f32 #large", function()
    finally(function() gpu.configure { precision = "f64" } end)
    gpu.configure { precision = "f32" }
    in_both_types { 105, 23 }
    assert.equal("f32", gpu.fft({ 1, 2 }).dtype)
  end)

  it("stays in order on streams, and gives the same bits each time #large", function()
    local re, im = gpu.array(noise(1500), "f32"), gpu.array(noise(1500), "f32")
    local want = gpu.ifft(gpu.fft(re, im)):tobytes()
    local first, second, x, y, z = gpu.stream(), gpu.stream(), nil, nil, nil
    first:run(function() x, y = gpu.fft(re, im) end)
    second:run(function() z = gpu.ifft(x, y) end)
    assert.equal(want, z:tobytes())
  end)

  it("frees its scratch, also when memory runs out #large", function()
    local a = gpu.array(noise(1009))
    collectgarbage()
    collectgarbage()
    collectgarbage "stop"
    finally(function()
      gpu.configure { memory_limit = 0 }
      collectgarbage "restart"
    end)
    local live = gpu.stats().bytes_live
    for _, part in ipairs { gpu.fft(a) } do part:free() end
    assert.equal(live, gpu.stats().bytes_live)
    gpu.configure { memory_limit = live + 20000 }
    check.raises(function() gpu.fft(a) end, "memory")
    assert.equal(live, gpu.stats().bytes_live)
  end)
end

describe("fft", function()
  local allows_libraries = os.getenv "LUAGPU_LIBRARIES" ~= "off"
  before_each(function() math.randomseed(11) end)

  describe("in Lua kernels", function()
    setup(function() gpu.configure { libraries = false } end)
    teardown(function() gpu.configure { libraries = allows_libraries } end)
    describe_transforms()

    it("needs no doubles for f32 #large #compiled", function()
      local launch, texts = core.launch, {}
      finally(function() core.launch = launch end)
      function core.launch(_, groups, threads, kernel, ...)
        texts[#texts + 1] = gpu.kernel(kernel):source("cuda", { groups = groups, threads = threads }, ...)
      end
      gpu.ifft(noise(11), noise(11), "f32")
      gpu.fft(gpu.array(noise(11), "f32") * 2)
      assert.is_true(#texts > 1)
      assert.is_nil(table.concat(texts):find "double")
    end)

    it("builds nothing for a new length, direction or shape #large #compiled", function()
      gpu.fft(noise(11))
      local function programs() return gpu.stats().builds + gpu.stats().disk_hits end
      local before = programs()
      gpu.ifft(noise(5000), noise(5000))
      gpu.fft { { 1, 2, 3 }, { 4, 5, 6 } }
      gpu.fft(gpu.array(noise(1010)):slice(2))
      assert.equal(before, programs())
    end)
  end)

  if allows_libraries and core.has_library(gpu.array {}, "cuFFT") then
    describe("in cuFFT", describe_transforms)
  else
    pending "in cuFFT, which this device lacks"
  end

  it("gives no element or one back", function()
    for _, shape in ipairs { { 0 }, { 0, 3 }, { 3, 0 } } do
      local re, im = gpu.fft(gpu.array({}, "f32"):reshape(shape))
      assert.same({ shape, shape, "f32" }, { re.shape, im.shape, im.dtype })
    end
    assert.equal(0, #gpu.ifft({}, {}))
    local one = gpu.array { math.huge }
    local re, im = gpu.fft(one)
    check.identical({ math.huge, 0.0 }, { re[1], im[1] })
    re[1] = 2
    assert.equal(math.huge, one[1])
    re, im = gpu.ifft({ { 3 } }, { { -4 } })
    check.identical({ 3.0, -4.0 }, { re[1][1], im[1][1] })
  end)

  it("chooses its dtype from both parts, or takes the option", function()
    local single, bytes = gpu.array({ 1 }, "f32"), gpu.array({ 1 }, "u8")
    local function dtype_of(re, im) return re.dtype == im.dtype and re.dtype end
    assert.equal("f32", dtype_of(gpu.fft(single, single)))
    assert.equal("f64", dtype_of(gpu.fft(bytes)))
    assert.equal("f64", dtype_of(gpu.fft(single, { 1 })))
    assert.equal("f64", dtype_of(gpu.ifft(bytes, single)))
    assert.equal("f64", dtype_of(gpu.fft(single, { dtype = "f64" })))
    assert.equal("f32", dtype_of(gpu.fft({ 0.5 }, nil, "f32")))
    assert.equal("f32", dtype_of(gpu.ifft(bytes, { 1 }, { precision = "f32" })))
    check.identical(3.0, gpu.fft(gpu.array({ 3 }, "any"))[1])
    assert.equal(0x1p63, gpu.fft({ math.maxinteger })[1])
  end)

  it("transforms an image of bytes #large", function()
    local t = sequence(60, function() return math.random(0, 255) end)
    is_transform(t, nil, gpu.array(t, "u8"):reshape { 6, 10 }:fft())
  end)

  it("refuses what it cannot transform, at the caller's line", function()
    for source, wording in pairs {
      ["gpu.fft(5)"] = "fft: expected an array or a table, got 5",
      ["gpu.fft({ 1, 2 }, { 1 })"] = "the real parts have the shape 2, and the imaginary parts 1",
      ["gpu.ifft({ 1, 2 }, {})"] = "ifft: the real parts have the shape 2, and the imaginary parts 0",
      ["gpu.ifft({ 1, 2 })"] = "ifft: expected the imaginary parts",
      ["gpu.ifft({ 1, 2 }, { dtype = 'f32' })"] = "ifft: expected the imaginary parts",
      ["gpu.fft { { { 1 } } }"] = "expected one or two dimensions, got 3",
      ["gpu.fft { true }"] = "got booleans",
      ["gpu.fft { 'a' }"] = "got strings",
      ["gpu.fft { { re = 1, im = 2 } }"] = "got records",
      ["gpu.fft { { 1 }, { 1, 2 } }"] = "got rows of different lengths",
      ["gpu.fft({ 1 }, 'i32')"] = "'dtype' must be \"f32\" or \"f64\"",
      ["gpu.fft({ 1 }, { norm = 'ortho' })"] = "norm",
    } do
      check.raises(function() check.load("local gpu = ...\n" .. source, gpu) end, "user:2: ", wording)
    end
  end)
end)
