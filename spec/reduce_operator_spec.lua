local gpu = require "gpu"
local check = require "spec.support.check"
local identical, raises = check.identical, check.raises

local function multiply(a, b) return a * b end

describe("reduce with a float init over integers", function()
  it("computes in floats where Lua's fold does", function()
    local product = 1.0
    for i = 1, 30 do product = product * i end
    check.close(product, gpu.range(30):reduce(multiply, { init = 1.0 }), 1e-14)
    identical(0x1p64, gpu.range(math.maxinteger, math.maxinteger):concat({ 2 }):reduce(multiply, { init = 1.0 }))
  end)

  it("keeps the integer that the function chooses", function()
    identical(math.maxinteger, gpu.reduce({ 1, math.maxinteger, 3 }, math.max, { init = -math.huge }))
    identical(7.5, gpu.reduce({ 1, 5, 3 }, math.max, { init = 7.5 }))
  end)
end)

describe("reduce of no elements", function()
  it("gives init as the dtype holds it", function()
    identical(1.0, gpu.reduce({}, multiply, { init = 1, dtype = "f64" }))
    identical(false, gpu.reduce({}, multiply, { init = false, dtype = "bool" }))
    raises(function() gpu.reduce({}, multiply, { init = 1.5, dtype = "i32" }) end, "i32 cannot hold 1.5")
  end)
end)

describe("the trial of associativity", function()
  local function refuses(data, source)
    raises(function() gpu.reduce(data, check.load(source)) end, "not associative")
  end

  it("refuses a fold whose terms are tiny", function()
    refuses({ 1.0, 2.0, 3.0 }, "local dt = 1e-6 return function(s, x) return s + x * dt end")
    refuses({ 0.1, 0.2, 0.3 }, "return function(s, x) return s + 1e-9 * x * x end")
  end)

  it("refuses a fold that only its partial results upset", function()
    local sevens = check.sequence(1000, function() return 7 end)
    refuses(sevens, "return function(s, x) return x < 1000 and s + x or s end")
    refuses(sevens, "return function(s, x) return s + x % 1000 end")
  end)

  it("refuses a fold with a large threshold", function()
    refuses({ 1 << 39, 1 << 39, 1 << 39, 1 << 39 }, "return function(s, x) return x < 1 << 40 and s + x or s end")
  end)

  it("refuses a fold that is slow, or that takes only its own data", function()
    refuses({ 1, 2, 3 }, "return function(s, x) for _ = 1, 30000 do s = s + x end return s end")
    refuses({ 100, 200, 300 }, "return function(s, x) assert(x >= 100) return s + x * x end")
  end)

  it("accepts a sum that saturates, where no element is negative", function()
    local data = check.sequence(1000, function(i) return i % 7 end)
    identical(255, gpu.reduce(data, function(a, b) return math.min(a + b, 255) end))
  end)
end)

describe("an operator that meets a NaN", function()
  local gappy = check.sequence(40, function(i) return i > 1 and i % 2 == 1 and 0 / 0 or i + 0.0 end)
  local USES = {
    function(f) return gpu.reduce(gappy, f) end,
    function(f) return gpu.reduce({ gappy }, f, { axis = 2 })[1] end,
    function(f) return gpu.scan(gappy, f)[#gappy] end,
    function(f) return select(2, gpu.reduce_by(gpu.zeros(#gappy), gappy, f))[1] end,
  }

  it("faults if its grouping then matters", function()
    for _, use in ipairs(USES) do
      raises(function() return use(math.max) end, "not associative among NaNs")
    end
    local function lesser(a, b) return a < b and a or b end
    raises(function() return gpu.reduce({ 1.5, 0 / 0, 2.5 }, lesser) end, "test for them (element 2)")
  end)

  it("faults among mixed values too, and in the field that a choice depends on", function()
    local mixed = gpu.array(gappy, "any")
    local points = gpu.zip { x = gappy, y = check.sequence(#gappy, function(i) return i + 0.5 end) }
    local function by_x(a, b) return b.x > a.x and b or a end
    for _, use in ipairs {
      function() return mixed:reduce(math.max) end,
      function() return mixed:scan(math.max)[1] end,
      function() return points:reduce(by_x) end,
      function()
        return points:map(function(p) return p.y > 2 and p end):reduce(function(a, b)
          return a and b and by_x(a, b) or a or b
        end)
      end,
      function() return points:scan(by_x)[1] end,
      function() return select(2, gpu.reduce_by(gpu.zeros(#gappy), points, by_x))[1] end,
    } do
      raises(use, "not associative among NaNs")
    end
    identical(40.5, points:reduce(function(a, b) return b.y > a.y and b or a end).y)
  end)

  it("gives Lua's answer otherwise", function()
    for _, use in ipairs(USES) do
      identical(40.0, use(function(a, b) return (a ~= a or b > a) and b or a end))
    end
    local product = gpu.reduce(gappy, multiply)
    assert.is_true(product ~= product)
  end)
end)
