local gpu = require "gpu"

local N = (1 << 31) + 12345

local device = gpu.device()
local test = device.kind == "gpu" and device.memory >= 40 << 30 and device.max_allocation > 8 * N and it or pending

local function add(a, b) return a + b end
local function third(i) return i % 3 + 1 end

-- How many of 1..N give each third.
local THIRDS = { N // 3, (N + 2) // 3, (N + 1) // 3 }

describe("past 2^31 elements #large", function()
  test("random", function()
    local numbers <close> = gpu.random(N, { seed = 1, dtype = "f32" }):eval()
    assert.near(0.5, numbers:mean(), 1e-4)
    assert.is_true(numbers:max() < 1 and numbers[(1 << 31) + 1] ~= numbers[1])
  end)

  test("gather", function()
    local array <close> = gpu.generate(N, third, "u8"):eval()
    local backwards <close> = gpu.range(N, 1, -1)
    local reversed <close> = array:gather(backwards):eval()
    assert.is_true(reversed:map(function(x, i) return x == third(N + 1 - i) end, { index = true }):all())
  end)

  test("histogram", function()
    local bytes <close> = gpu.zeros(2 * N, "u8"):eval()
    assert.same({ 2 * N, 0 }, bytes:histogram(2, { min = 0, max = 1 }):totable())
    assert.same(THIRDS, gpu.generate(N, third):histogram(3, { min = 1, max = 4 }):totable())
    local counts <close> = gpu.array({ N - 1, N - 1, 0 }):histogram(N, { min = 0, max = N })
    assert.same({ 1, 2, 3 }, { counts[1], counts[N], counts:sum() })
  end)

  test("scatter into them", function()
    local array <close> = gpu.zeros(N, "u8")
    array:scatter({ N, 1, N }, { 1, 2, 3 }):scatter({ N, N }, { 4, 5 }, add)
    assert.same({ 2, 12, 14 }, { array[1], array[N], array:sum() })
  end)

  test("scatter them", function()
    local indices <close> = gpu.generate(N, function(i) return i % 100003 + 1 end, "i32")
    local values <close> = gpu.generate(N, function(i) return i end, "u32")
    local lasts <close> = gpu.zeros(100003, "u32"):scatter(indices, values)
    assert.same({ N - 100002, N }, { lasts:min(), lasts:max() })
  end)

  test("reduce_by", function()
    local keys <close> = gpu.generate(N, third, "u8")
    local ones <close> = gpu.full(N, 1, "u8")
    local distinct, counts = gpu.reduce_by(keys, ones, add)
    assert.same({ { 1, 2, 3 }, THIRDS }, { distinct:totable(), counts:totable() })
  end)
end)
