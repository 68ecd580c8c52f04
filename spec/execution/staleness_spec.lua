local gpu = require "gpu"
local check = require "spec.support.check"
local strictly_as_lua = check.strictly_as_lua

describe("a function that has run before", function()
  it("sees a changed number, with no new build", function()
    local k, settings, t = 1, { bias = 0.5 }, { 1, 2 }
    local function f(i) return i * k, i + settings.bias, t[i] + #t end
    strictly_as_lua(f, { 1, 2 })
    assert.equal(0, check.counted("builds", function()
      for n, value in ipairs(check.integers) do
        k, settings.bias, t[1], t[#t + 1] = value, check.floats[n], value, n
        strictly_as_lua(f, { 1, 2 })
      end
    end))
  end)

  it("sees a changed type or flag", function()
    local k
    local function f(x) return k == true and -x or x * (k or 10) end
    for _, value in ipairs { { 2 }, { 2.0 }, { true }, { false }, {}, { 3 } } do
      k = value[1]
      strictly_as_lua(f, { 1, 2 })
    end
  end)

  it("sees a changed helper, however deep", function()
    local library = {}
    local function outer(x) return library.inner(x) + 1 end
    local function f(x) return outer(x) end
    for _, inner in ipairs { math.floor, math.ceil, function(x) return x * 2 end, function(x) return x * 3 end } do
      library.inner = inner
      strictly_as_lua(f, { 1.5, -2.5 })
    end
  end)

  it("sees a global appear, change and go", function()
    local environment = {}
    local f = load("return function(x) return x + (offset or 0) end", "=user", "t", environment)()
    for _, value in ipairs { {}, { 5 }, { 6 }, {} } do
      environment.offset = value[1]
      strictly_as_lua(f, { 1, 2 })
    end
  end)

  it("sees a sequence replaced, shortened, or given another type of element", function()
    local t = { 1, 2, 3 }
    local function f(i) return t[i] or -1 end
    for _, change in ipairs {
      function() t = { 4, 5, 6, 7 } end,
      function() t[4] = nil end,
      function() t[0] = 8 end,
      function() t[2] = 0.5 end,
      function() t = gpu.array({ 9, 8 }, "u8") end,
      function() t[1] = 200 end,
      function() t = gpu.array({ -9 }, "i16") end,
    } do
      check.parts_as_lua(f, { 0, 1, 2, 3, 4 })
      change()
    end
    check.parts_as_lua(f, { 0, 1, 2, 3, 4 })
  end)

  it("sees a changed string", function()
    local mode
    local function f(x) return mode == "double" and x * 2 or x end
    for _, value in ipairs { "double", "plain", "double" } do
      mode = value
      strictly_as_lua(f, { 1, 2 })
    end
  end)

  it("sees two tables or helpers that were one come apart", function()
    local function scaler(k) return function(x) return x * k end end
    local left, first = { gain = 2 }, scaler(3)
    local right, second = left, first
    local function f(x) return first(x) * left.gain + second(x) * right.gain, left == right end
    strictly_as_lua(f, { 1, 2 })
    right, second = { gain = 5 }, scaler(7)
    strictly_as_lua(f, { 1, 2 })
  end)

  it("sees changed inputs and options", function()
    local function third(x) return x / 3 end
    for _ = 1, 2 do
      check.identical({ 1 / 3 }, gpu.map({ 1 }, third):totable())
      check.identical({ 1 / 3 }, gpu.map({ 1.0 }, third):totable())
      check.identical({ check.f32(1 / 3) }, gpu.map({ 1 }, third, { precision = "f32" }):totable())
      check.identical({ 2 }, gpu.map({ 6 }, third, { dtype = "u8" }):totable())
    end
  end)

  it("is not confused with a new function at a collected one's address", function()
    for round = 1, 30 do
      strictly_as_lua(check.load(("return function(x) return x %s 5 end"):format(round % 3 == 0 and "+" or "*")), { 1 })
      collectgarbage()
    end
  end)

  it("faults at its new line after it has moved, with no new build", function()
    local function run(line)
      local f = check.load(("\n"):rep(line - 1) .. "return function(x) return x | 77 end")
      check.faults_as_lua(f, { { 0.5 } }, line, 1)
    end
    run(1)
    assert.equal(0, check.counted("builds", function() run(9) end))
  end)
end)
