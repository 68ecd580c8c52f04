local gpu = require "gpu"
local check = require "spec.support.check"
local switches = require "spec.support.switches"

local function draw(n, options) return gpu.random(n, options):totable() end

-- The mean of f over the elements of one or two sequences, in standard errors from `mean`.
local function deviation(f, mean, variance, a, b)
  local total = 0
  for i = 1, #a do total = total + f(a[i], b and b[i]) end
  return math.abs(total / #a - mean) / math.sqrt(variance / #a)
end

describe("random", function()
  it("gives the same numbers on every device, in any shape", function()
    local numbers = draw(6, { seed = 1 })
    check.identical({ 0x1.ff6789eee2478p-4, 0x1.dbbb02a197f34p-3 }, { numbers[1], numbers[6] })
    check.identical({ { table.unpack(numbers, 1, 2) }, { table.unpack(numbers, 3, 4) } }, draw({ 2, 2 }, { seed = 1 }))
    assert.same({}, draw(0))
  end)

  it("can start at any element", function()
    local function part(name)
      return name == "gpu.core" and getmetatable(gpu).core
        or loadfile("lua/" .. name:gsub("%.", "/") .. ".lua", "t", setmetatable({ require = part }, { __index = _G }))()
    end
    local whole = draw(6, { seed = 1 })
    check.identical({ whole[5], whole[6] }, part("gpu.random").after(4, 2, { seed = 1 }):totable())
  end)

  it("cuts the same numbers short for f32, and so never reaches 1", function()
    local singles = gpu.random(500, { seed = -3, dtype = "f32" })
    assert.same({ "f32", "f32", "f64" }, { singles.dtype, gpu.random(1, "f32").dtype, gpu.random(1).dtype })
    for i, x in ipairs(draw(500, { seed = -3 })) do
      assert.equal(math.floor(x * 0x1p24) / 0x1p24, singles[i])
    end
  end)

  it("draws a seed from the host's generator", function()
    math.randomseed(11)
    local first, second = draw(3), draw(3)
    math.randomseed(11)
    assert.same(first, draw(3))
    assert.are_not.same(first, second)
  end)

  it("is uniform, and independent along a stream and between neighbouring seeds #large", function()
    local n = 20000
    local a = draw(n + 1024, { seed = 0 })
    local function product(x, y) return (x - 0.5) * (y - 0.5) end
    for bit = 1, 53, 4 do
      assert.is_true(deviation(function(x) return x * 2 ^ bit // 1 % 2 end, 0.5, 0.25, a) < 4.5)
    end
    for _, lag in ipairs { 1, 2, 1024 } do
      assert.is_true(deviation(product, 0, 1 / 144, table.move(a, lag + 1, lag + n, 1, {}), a) < 4.5)
    end
    local seen = {}
    for _, x in ipairs(a) do seen[x] = true end
    for _, seed in ipairs { 1, -1, 1 << 32, 0x9E3779B97F4A7C15 } do
      local b = draw(n, { seed = seed })
      assert.is_true(deviation(product, 0, 1 / 144, b, a) < 4.5)
      assert.equal(0, deviation(function(x) return seen[x] and 1 or 0 end, 0, 1, b))
    end
  end)

  it("is normal on request #large", function()
    for _, dtype in ipairs { "f32", "f64" } do
      local a = draw(20000, { seed = 2, normal = true, dtype = dtype })
      assert.is_true(deviation(function(x) return x end, 0, 1, a) < 4.5)
      assert.is_true(deviation(function(x) return x * x end, 1, 2, a) < 4.5)
      assert.is_true(deviation(function(x) return x ^ 4 end, 3, 96, a) < 4.5)
    end
  end)

  it("fuses, and has no doubles in f32 #compiled", function()
    switches.with({ fusion = true }, function()
      local sums = gpu.random({ 3, 3 }, "f32") + gpu.random({ 3, 3 }, { dtype = "f32", normal = true })
      assert.is_nil(getmetatable(gpu).core.ir(sums):find "f64")
      assert.equal(1, check.counted("launches", function() sums:eval() end))
    end)
  end)

  it("refuses what has no meaning", function()
    check.raises(function() gpu.random(3, "i32") end, "random: the dtype must be f32 or f64")
    check.raises(function() gpu.random(3, { seed = 0.5 }) end, "'seed'")
    check.raises(function() gpu.random(3, { normal = 1 }) end, "'normal'")
    check.raises(function() gpu.random(3, { mean = 1 }) end, "'mean'")
    check.raises(function() gpu.random(-1) end, "shape")
  end)
end)
