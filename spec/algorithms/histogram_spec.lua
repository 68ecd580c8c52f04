local gpu = require "gpu"
local check = require "spec.support.check"

local sequence, f32 = check.sequence, check.f32

local function same(x) return x end

-- The edges of numpy.linspace(low, high, bins + 1), computed in the precision of `work` and stored in that of `store`.
local function linspace(bins, low, high, work, store)
  local step = work(work(high - low + 0.0) / bins)
  return sequence(bins + 1, function(k) return store(k > bins and high or work(work((k - 1) * step) + low)) end)
end

local function counted(values, edges)
  local counts = sequence(#edges - 1, function() return 0 end)
  for _, x in ipairs(values) do
    if x >= edges[1] and x <= edges[#edges] then
      local low, high = 1, #counts
      while low < high do
        local middle = (low + high + 1) // 2
        if edges[middle] <= x then low = middle else high = middle - 1 end
      end
      counts[low] = counts[low] + 1
    end
  end
  return counts
end

local function as_lua(values, dtype, bins, low, high)
  local edges = linspace(bins, low, high, same, dtype == "f32" and f32 or same)
  check.identical(counted(values, edges), gpu.array(values, dtype):histogram(bins, { min = low, max = high }):totable())
end

-- Each edge, and the values of that type on both sides of it.
local function around(edges, dtype)
  local values = {}
  for _, edge in ipairs(edges) do
    for nudge = -1, 1 do
      values[#values + 1] = dtype == "i64" and math.floor(edge) + nudge
        or gpu.bits_float(gpu.float_bits(edge, dtype) + nudge, dtype)
    end
  end
  return values
end

local function at_edges(dtype, rounds)
  for _ = 1, rounds do
    local scale = 10 ^ math.random(dtype == "i64" and 0 or -6, 12)
    local bins, low = math.random(50), (math.random() - 0.5) * scale * math.random(100)
    local high = low + scale * (0.1 + math.random())
    as_lua(around(linspace(bins, low, high, same, same), dtype), dtype, bins, low, high)
  end
end

describe("histogram", function()
  before_each(function() math.randomseed(5) end)

  local function bytes_at(sizes)
    for _, n in ipairs(sizes) do
      local values = sequence(n, function() return math.random(0, 255) end)
      as_lua(values, "u8", n % 2 == 0 and 256 or 7, 0, n % 2 == 0 and 256 or 200)
    end
  end

  it("counts bytes", function() bytes_at { 0, 1, 17, 600 } end)

  it("counts bytes around the ends of tiles and chunks #large #compiled", function()
    bytes_at { 16383, 16384, 16385, 65535, 65536, 300001 }
    local skewed = gpu.generate(1000004, function(i) return i % 100 == 0 and 9 or 3 end, "u8"):eval():slice(2)
    assert.same({ 990003, 0, 10000 }, skewed:histogram(3):totable())
  end)

  it("puts the values at each edge where NumPy does", function()
    for _, dtype in ipairs { "f64", "f32", "i64" } do at_edges(dtype, 3) end
    -- In NumPy's words: histogram([0.3, 0.6, 0.7], 10, (0, 1)). The edges are 3 * 0.1 and so on.
    assert.same({ 0, 0, 1, 0, 0, 1, 1, 0, 0, 0 }, gpu.histogram({ 0.3, 0.6, 0.7 }, 10, { min = 0, max = 1 }):totable())
  end)

  it("does so on many ranges, and on a device without doubles #large #compiled", function()
    local device, has_doubles = gpu.device(), gpu.device().fp64
    finally(function() device.fp64 = has_doubles end)
    for _, dtype in ipairs { "f64", "f32", "i64" } do at_edges(dtype, 100) end
    device.fp64 = false
    for _, dtype in ipairs { "f32", "i64" } do at_edges(dtype, 20) end
  end)

  it("takes the data's range, without its NaNs", function()
    local values = around(linspace(13, f32(0.1), f32(7.7), f32, f32), "f32")
    values[1], values[#values] = 0 / 0, 0 / 0
    local edges = linspace(13, f32(0.1), f32(7.7), f32, f32)
    check.identical(counted(values, edges), gpu.array(values, "f32"):histogram(13):totable())
    assert.same({ 0, 2, 0 }, gpu.histogram({ 4.0, 4.0 }, 3):totable())
    assert.same({ 0, 0, 2, 0 }, gpu.histogram({ 1e300, 1e300 }, 4):totable())
    assert.same({ 1, 2 }, gpu.histogram({ -9.0, 0, 3, 4 }, 2, { min = 0 }):totable())
    assert.same({ 0, 0 }, gpu.histogram({ 1.0, 2 }, 2, { min = 5 }):totable())
    assert.same({ { 0, 0 }, { 0, 0 } }, { gpu.histogram({ 0 / 0 }, 2):totable(), gpu.histogram({}, 2):totable() })
    assert.same({ 1, 2 }, gpu.histogram({ -1e308, 0, 1e308 }, 2):totable())
    assert.same({ 1 }, gpu.histogram({ -math.huge, 1, math.huge }, 1, { min = 0, max = 1 }):totable())
  end)

  it("counts just what equals the one bound given, if the data ends there", check.without_builds(function()
    assert.same({ 0, 1 }, gpu.histogram({ 4.75, 5 }, 2, { min = 5 }):totable())
    assert.same({ 0, 2 }, gpu.array({ 0.7, 0.7 }, "f32"):histogram(2, { min = 0.7 }):totable())
  end))

  it("is exact on integers past 2^53", function()
    local far, least, most = 1 << 62, math.mininteger, math.maxinteger
    local values = sequence(13, function(i) return far + i - 2 end)
    assert.same({ 4, 3, 4 }, gpu.histogram(values, 3, { min = far, max = far + 10 }):totable())
    assert.same({ 2, 2 }, gpu.histogram({ least, -1, 0, most }, 2, { min = least, max = most }):totable())
    assert.same({ 2, 2 }, gpu.histogram({ least, -1, 0, most }, 2, { min = -1e30, max = 1e30 }):totable())
    assert.same({ 0 }, gpu.histogram({ most }, 1, { min = 0x1p63, max = 1e30 }):totable())
  end)

  it("takes more bins than shared memory holds #large", function()
    local values = sequence(6000, function(i) return i % 3 == 0 and 4097 or math.random(-5, 20005) end)
    as_lua(values, "i64", 20000, 0, 20000)
  end)

  it("takes more bins than f32 tells apart #large #compiled", function()
    local bins = 20000003
    local counts = gpu.histogram({ 0, 3 * 16777217 - 1, 3 * 16777217, 3 * bins }, bins, { min = 0, max = 3 * bins })
    assert.same({ 1, 1, 1, 1, 4 }, { counts[1], counts[16777217], counts[16777218], counts[bins], counts:sum() })
  end)

  it("counts the elements of any shape or type of number", function()
    assert.same({ 1, 3 }, gpu.array({ { -128, 0 }, { 5, 127 } }, "i8"):histogram(2):totable())
    assert.same({ 1, 2 }, gpu.histogram({ true, false, true }, 2):totable())
    assert.same({ 2, 1 }, gpu.histogram({ { 1.0, 2 }, { 4 } }, 2):totable())
    assert.same({ 2, 1 }, gpu.array({ 1, 1.5, 4 }, "any"):histogram(2):totable())
  end)

  it("computes a pending input as it counts, and raises its fault #compiled", function()
    local ratios = check.load "return function(a) return a:map(function(x) return 12 // x end) end"
    local counts = ratios(gpu.array { 1, 0, 2 }):histogram(4, { min = 0, max = 16 })
    check.raises(function() counts:totable() end, "user:1: attempt to divide by zero (element 2)")
  end)

  it("frees its scratch", function()
    local a = gpu.array({ 1, 2, 3 }, "u8")
    collectgarbage()
    collectgarbage "stop"
    finally(function() collectgarbage "restart" end)
    assert.equal(0, check.counted("bytes_live", function() a:histogram(7):free() end))
  end)

  it("refuses what has no meaning", function()
    check.raises(function() gpu.histogram({ 1 }, 0) end, "histogram: the number of bins must be an integer")
    check.raises(function() gpu.histogram({ 1 }, { 0, 1 }) end, "search")
    check.raises(function() gpu.histogram({ 1 }, 2, { min = 2, max = 1 }) end, "greater than 'max'")
    check.raises(function() gpu.histogram({ 1 }, 2, { max = 0 / 0 }) end, "'max' must be a finite number")
    check.raises(function() gpu.histogram({ 1, math.huge }, 2) end, "not finite: give the options")
    check.raises(function() gpu.histogram({ 1 }, 2, { range = 1 }) end, "'range'")
    check.raises(function() gpu.histogram({ "a" }, 2) end, "expected numbers")
  end)
end)
