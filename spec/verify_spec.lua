local gpu = require "gpu"
local check = require "spec.support.check"
local child = require "spec.runtime.child"
local identical, raises = check.identical, check.raises

-- Reads past the end of a view, where Lua finds nil and an unchecked device the next element.
local OVERRUN = [[local gpu = require "gpu"
  local a = gpu.range(5000):eval():slice(1, 4999)
  return function() return gpu.generate(5000, function(i) return a[i] + 1 end, { checks = false }) end]]

describe("verify #compiled", function()
  before_each(function() gpu.configure { verify = true } end)
  after_each(function() gpu.configure { verify = os.getenv "LUAGPU_VERIFY" == "1" } end)

  it("raises at a difference, with the element, the inputs and both values", function()
    -- The device reads this table twice before the call, and the interpreter once for each element.
    local reads = 0
    local drifting = setmetatable({}, { __index = function()
      reads = reads + 1
      return debug.getinfo(2, "S").what == "C" and 1 or 2
    end })
    local function f(x, y) return x, { v = x > 1 and y * drifting.gain or y } end
    raises(function() gpu.map({ { 1, 1 }, { 2, 1 } }, 0.5, f) end, "verify_spec.lua:",
      "verify: at element 2, 1, with the inputs (2, 0.5), result 2.v is 0.5 on " .. gpu.device().id,
      "the interpreter gives 1.0")
  end)

  it("raises where only the interpreter does, at the end of a long array too", function()
    raises(check.load(OVERRUN), "user:3: verify: at element 5000", "is 5001", "interpreter raises", "nil value")
  end)

  it("passes on the interpreter's want of memory, which is no difference", function()
    local starved = setmetatable({}, { __index = function()
      return debug.getinfo(2, "S").what == "C" and 1 or error("not enough memory", 0)
    end })
    assert.same({ false, "not enough memory" }, { pcall(gpu.map, { 1, 2 }, function(x) return x * starved.gain end) })
  end)

  it("is set by LUAGPU_VERIFY, and off by default", function()
    local code = ("print((pcall(load(%q)())))"):format(OVERRUN)
    assert.equal("false", child.run(code, { LUAGPU_VERIFY = "1" }))
    assert.equal("true", child.run(code, { LUAGPU_VERIFY = false }))
    raises(function() gpu.configure { verify = 1 } end, "verify")
  end)

  it("finds what f32 loses to cancellation", function()
    raises(function() gpu.array({ 0.5, 0.25 }, "f32"):map(function(x) return x + 1e9 - 1e9 end) end,
      "at element 1", "is 0.0", "gives 0.5")
  end)

  it("finds a reduction whose function is not associative, in an array of any length", function()
    for _, n in ipairs { 1000, 100000 } do
      raises(function() gpu.range(n):reduce(function(a, b) return a - b end, { associative = true }) end,
        "verify: reducing", "associative")
    end
  end)

  it("allows for f32, library mathematics, `fast` and float reductions", function()
    local x = gpu.generate(3000, function(i) return i / 100 end, "f32")
    local waves = x:map(function(v) return math.sin(v) * math.exp(-v / 9) end, { fast = true })
    assert.is_true(math.abs(waves:sum() - 98.3) < 0.5)
    assert.equal(10, x:count(function(v) return v <= 0.1 end))
    assert.equal(3000, #x:astype("f64"):map(function(v) return math.tan(v) ^ 1.5 end))
    assert.equal(1, #gpu.array { 1.0 }:map(function(v) return v + 0.1 end, { precision = "f32" }))
  end)

  it("leaves the program's state as it found it", function()
    local buffer, rows, last = {}, { { 1, 2 }, { 3, 4 } }, "untouched"
    local f = check.load([[return function(x) forgotten = x * 2 return forgotten end]])
    local function draw(i)
      last, buffer[1], buffer.v = i, rows[i][1], math.random(10)
      return f(last) + buffer[1] + buffer.v * 0
    end
    local function state_after(verify)
      gpu.configure { verify = verify }
      math.randomseed(1)
      local sums = gpu.generate(2, draw)
      return { sums:totable(), math.random(0), last, next(buffer) or "empty", _G.forgotten }
    end
    identical(state_after(false), state_after(true))
    assert.same({ "lua", nil }, { gpu.target(), (debug.gethook()) })
  end)

  it("compares a function's branch for the device with its branch for Lua", function()
    local function double(x) return gpu.target() == "lua" and x * 2 or x << 1 end
    local function mistaken(x) return gpu.target() == "lua" and x * 2 or x << 2 end
    assert.same({ 2, 4 }, gpu.map({ 1, 2 }, double):totable())
    raises(function() gpu.map({ 0, 3 }, mistaken) end, "verify", "element 2", "12", "6")
  end)

  it("repeats no output and no effect", function()
    assert.equal("1\n2\n1", child.run([[
      local print, calls = print, gpu.zeros(1, "i32")
      gpu.map({ 1, 2 }, function(x) print(x) return x end):totable()
      gpu.each(1, function(i) calls[i] = calls[i] + 1 end)
      print(calls[1])]], { LUAGPU_VERIFY = "1" }))
  end)

  it("leaves a fault to be raised by a read, or by gpu.sync", function()
    local quotients = gpu.map({ 1, 0 }, function(n) return 1 // n end) + 1
    raises(gpu.sync, "divide by zero")
    raises(function() return quotients:sum() end, "divide by zero")
  end)

  it("gives up on elements that would take the interpreter too long", function()
    assert.equal(64, #gpu.generate(64, function(i)
      for _ = 1, 10000000 do i = i * 3 + 1 end
      return i
    end))
  end)
end)
