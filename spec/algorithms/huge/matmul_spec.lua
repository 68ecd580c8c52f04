local gpu = require "gpu"

local function entry(i, j) return (i + (i >> 11) + 3 * j + (j >> 13)) % 3 - 1 end

-- Compares every `step`th element, from the last, with a plain loop on the device.
local function check_product(rows, inner, columns, step)
  local a <close> = gpu.generate({ rows, inner }, entry, "f32"):eval()
  local b <close> = gpu.generate({ inner, columns }, entry, "f32"):eval()
  local result <close> = gpu.matmul(a, b)
  local count = rows * columns
  assert.equal(0, gpu.generate((count + step - 1) // step, function(n)
    local at = count - 1 - (n - 1) * step
    local i, j, sum = at // columns + 1, at % columns + 1, 0
    for k = 1, inner do sum = sum + entry(i, k) * entry(k, j) end
    return result[i][j] ~= sum
  end):count())
end

describe("gpu.matmul past 2^31 elements", function()
  teardown(function() gpu.configure { libraries = true } end)

  for _, libraries in ipairs { false, "always" } do
    it(libraries and "is right with the vendor's library" or "is right as Lua kernels", function()
      if gpu.device().kind ~= "gpu" or gpu.device().max_allocation < 17 << 30 then
        return pending "it needs a large GPU"
      end
      gpu.configure { libraries = libraries }
      local side = 46352
      check_product(side, 12, side, 101)
      check_product(side, side, 1, 7)
      check_product(1, side, side, 7)
      check_product(side, side, 36, 1009)
      check_product(36, side, side, 1009)
      check_product(side, 1, side, 101)
      check_product((1 << 31) + 5, 2, 1, 101)
    end)
  end
end)
