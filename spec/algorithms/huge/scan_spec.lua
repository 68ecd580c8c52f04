local gpu = require "gpu"

local N = (1 << 31) + 12345

local device = gpu.device()
local test = device.kind == "gpu" and device.memory >= 40 << 30 and device.max_allocation > 8 * N and it or pending

describe("past 2^31 elements #large", function()
  local function is_right(array, rule)
    local _ <close> = array
    local wrong <close> = array:map(function(x, i) return x ~= rule(i) end, { index = true })
    return not wrong:any()
  end

  test("cumsum and diff", function()
    local steps <close> = gpu.generate(N, function(i) return i % 2 * 3 end, "u8"):eval()
    local sums = steps:cumsum "u32"
    assert.is_true(is_right(sums:diff(), function(i) return (i + 1) % 2 * 3 end))
    assert.is_true(is_right(sums, function(i) return (i + 1) // 2 * 3 end))
  end)

  test("filter, partition, unique and find", function()
    local places <close> = gpu.generate(N, function(i) return i end, "u32"):eval()
    local kept, rest = places:partition(function(i) return i % (1 << 20) ~= 0 end)
    assert.same({ N - 2048, 2048 }, { #kept, #rest })
    assert.is_true(is_right(kept, function(k) return k + (k - 1) // ((1 << 20) - 1) end))
    assert.is_true(is_right(rest, function(k) return k << 20 end))
    local thirds = (places // 3):unique()
    assert.equal(N // 3 + 1, #thirds)
    assert.is_true(is_right(thirds, function(k) return k - 1 end))
    assert.equal(N - 1, places:find(function(i) return i >= N - 1 end))
  end)
end)
