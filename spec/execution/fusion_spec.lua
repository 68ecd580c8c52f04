local gpu = require "gpu"
local check = require "spec.support.check"
local switches = require "spec.support.switches"
local identical, sequence = check.identical, check.sequence

local function launches(fn) return check.counted("launches", fn) end
local function increment(x) return x + 1 end

describe("with fusion,", function()
  local a
  before_each(function()
    switches.set { fusion = true }
    a = gpu.array(sequence(1000, function(i) return i end))
  end)
  after_each(switches.reset)

  it("nothing runs until it is needed, and then only once #compiled", function()
    local b
    assert.equal(0, launches(function()
      b = a:map(increment)
      assert.same({ 1000, "i64", { 1000 } }, { #b, b.dtype, b.shape })
    end))
    assert.equal(1, launches(function() assert.equal(b, b:eval()) end))
    assert.equal(0, launches(function() assert.equal(1001, b:eval():totable()[1000]) end))
  end)

  it("a tree of operators, maps and generators is one launch #compiled", function()
    local result
    assert.equal(1, launches(function()
      result = gpu.map(a * 2 + 1, gpu.generate(1000, increment), -a, math.max):map(increment):totable()
    end))
    identical(sequence(1000, function(i) return 2 * i + 2 end), result)
  end)

  it("a chain adds no launch to the reduction that ends it #compiled", function()
    local plain = launches(function() a:sum() end)
    assert.equal(plain, launches(function() assert.equal(1002000, (a * 2 + 1):sum()) end))
  end)

  it("a chain takes no memory between its ends #compiled", function()
    local large = gpu.range(1 << 20):eval()
    collectgarbage()
    collectgarbage("stop")
    finally(function() collectgarbage("restart") end)
    assert.is_true(check.counted("bytes_live", function() ((large * 2 + 1) * large - 3):eval() end) <= 1.1 * (8 << 20))
  end)

  it("a result that is used again and again is stored", function()
    local shared = a * 3
    for _ = 1, 3 do (shared + 1):eval() end
    assert.equal(0, launches(function() shared:eval() end))
  end)
end)

describe("without fusion,", function()
  it("every operation is a launch", function()
    local a = gpu.array { 1, 2, 3 }
    switches.with({ fusion = false }, function()
      assert.equal(3, launches(function() identical({ 4, 6, 8 }, (a * 2 + 1):map(increment):totable()) end))
    end)
  end)

  local values = sequence(1001, function(i) return i / 7 end)
  for name, compute in pairs {
    ["a product and a sum"] = function() return gpu.array(values) * 0.1 + 0.7 end,
    ["f32 arithmetic"] = function() return gpu.array(values, "f32") * 0.1 + 0.7 end,
    ["a double stored as f32"] = function() return gpu.map(values, increment, "f32") * 0.1 end,
    ["an integer stored as a float"] = function()
      return gpu.map(values, function(x) return x > 9 and x or 0 end):map(function(x) return 1 / -x end)
    end,
    ["a plain float that meets f32 after it is stored"] = function()
      return gpu.generate(1001, function(i) return i / 3 end) * gpu.array(values, "f32")
    end,
    ["two results of one function"] = function()
      local whole, above = gpu.map(values, function(x) return math.floor(x), x > 50 end)
      return gpu.map(whole, above, function(n, flag) return flag and n or -n end)
    end,
    ["a float reduction"] = function() return (gpu.array(values, "f32") * 0.1):sum { lazy = true } end,
  } do
    it("the bits are the same for " .. name, function()
      local function outcome()
        local result = compute()
        return { result.dtype, result:totable() }
      end
      identical(switches.with({ fusion = false }, outcome), switches.with({ fusion = true }, outcome))
    end)
  end
end)

describe("a pending result", function()
  it("keeps the range check of a store that fusion removes", function()
    check.raises(function() (gpu.map({ 1, 255 }, increment, "u8") - 100):totable() end, "256", "(element 2)")
  end)

  for name, disturb in pairs {
    ["an element is written"] = function(a) a[2] = 0 end,
    ["a view is written"] = function(a) a:slice(2, 3):fill(0) end,
    ["it is filled"] = function(a) a:fill(0) end,
    ["it is assigned"] = function(a) a:assign(a + 1) end,
    ["it is freed and its memory used again"] = function(a)
      a:free()
      gpu.array { 7, 7, 7 }
    end,
  } do
    it("keeps an array's old values when " .. name, function()
      local a = gpu.array { 1, 2, 3 }
      local as_input, as_capture = a:map(increment), gpu.generate(3, function(i) return a[i] end)
      disturb(a)
      identical({ { 2, 3, 4 }, { 1, 2, 3 } }, { as_input:totable(), as_capture:totable() })
    end)
  end

  it("keeps the tables and captured values of its call", function()
    local input, t, k = { 1, 2 }, { 10, 20 }, 1
    local function f(i) return t[i] * k end
    local first = gpu.map(input, f)
    input[1], t[2], k = 2, 30, 2
    local second = gpu.map(input, f)
    t, k = nil, nil
    collectgarbage()
    identical({ 70, 80 }, (first + second):totable())
  end)

  it("may end a long chain, which takes few builds", function()
    local a = gpu.array { 0, 1 }
    assert.is_true(check.counted("builds", function()
      for _ = 1, 5000 do a = a:map(increment) end
      identical({ 5000, 5001 }, a:totable())
    end) <= 10)
  end)

  it("stays exact when a fast function reads it #compiled", function()
    local function tenths() return gpu.map({ 3.0, 3.0, 3.0 }, function(x) return x * 0.1 end) end
    identical({ 0.0, 0.0 }, tenths():diff { fast = true }:totable())
    local residues = gpu.map({ 3.0, 7.0 }, { 3 * 0.1, 7 * 0.1 }, function(x, tenth) return x * 0.1 - tenth end)
    assert.is_nil(residues:find(function(x) return x ~= 0 end, { fast = true }))
  end)

  it("names a faulting element in its own shape, whatever shape it is read in", function()
    local function grid() return gpu.generate({ 3, 4 }, function(i, j) return 1 // (10 * i + j - 23) end) end
    check.raises(function() (grid():reshape { 2, 6 } + 1):totable() end, "divide by zero (element 2, 3)")
    local function line() return gpu.generate(7, function(i) return 1 // (i - 7) end) end
    check.raises(function() (line():diff():reshape { 2, 3 } + 1):totable() end, "divide by zero (element 7)")
  end)

  it("does not double its code with each diff #compiled", function()
    local a = gpu.array(sequence(16, function(i) return 1 << i end))
    for _ = 1, 14 do
      a = a:diff()
      assert.is_true(#a:source() < 50000)
    end
    identical({ 2, 4 }, a:totable())
  end)

  it("may use each step of a chain twice", function()
    local a = gpu.array { 1, 3 }
    for _ = 1, 60 do a = a + a end
    identical({ 1 << 60, 3 << 60 }, a:totable())
  end)

  it("holds bounded memory at the end of a chain that nobody reads", function()
    local total, ones = gpu.zeros(10000, "i64"), ("\1\0\0\0\0\0\0\0"):rep(10000)
    collectgarbage()
    local growth = check.counted("bytes_live", function()
      for _ = 1, 1000 do total = total + gpu.frombytes(ones, "i64") end
      collectgarbage()
    end)
    assert.is_true(growth < 100 * #ones)
    assert.equal(1000, total[10000])
  end)
end)
