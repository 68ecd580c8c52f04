local gpu = require "gpu"

local N = (1 << 31) + 12345

local device = gpu.device()
local test = device.kind == "gpu" and device.memory >= 40 << 30 and device.max_allocation > 8 * N and it or pending

local function scrambled(i) return i * 0x9E3779B97F4A7C15 >> 33 end
local function digest(x) return x * x * 0xBF58476D1CE4E5B9 >> 20 end

local function is_sorted(array, sorted, in_order)
  local disorder <close> = gpu.generate(N - 1, function(i) return not in_order(sorted[i], sorted[i + 1]) end)
  local before <close>, after = array:map(digest), sorted:map(digest)
  local _ <close> = after
  return #sorted == N and not disorder:any() and before:sum() == after:sum()
end

describe("past 2^31 elements #large", function()
  test("sort by radix, and search", function()
    local array <close> = gpu.generate(N, scrambled, "i32")
    local sorted <close> = array:sort()
    assert.is_true(is_sorted(array, sorted, function(a, b) return a <= b end))
    local last = sorted:search(sorted[N])
    assert.same({ N + 1, sorted[N], true }, { sorted:search(1 << 31), sorted[last], sorted[last - 1] < sorted[N] })
  end)

  test("argsort", function()
    local array <close> = gpu.generate(N, function(i) return scrambled(i) & 255 end, "u8"):eval()
    local order <close> = array:argsort()
    local disorder <close> = gpu.generate(N - 1, function(i)
      local a, b = order[i], order[i + 1]
      return array[a] > array[b] or array[a] == array[b] and a >= b
    end)
    assert.is_false(disorder:any())
  end)

  test("sort by merging", function()
    local array <close> = gpu.generate(N, function(i) return scrambled(i) & 0xffff end, "u16")
    local sorted <close> = array:sort(function(a, b) return a > b end)
    assert.is_true(is_sorted(array, sorted, function(a, b) return a >= b end))
  end)
end)
