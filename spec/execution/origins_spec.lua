local gpu = require "gpu"
local check = require "spec.support.check"
local strictly_as_lua = check.strictly_as_lua

local function loaded_in(environment, source) return assert(load(source, "=user", "t", environment))() end

describe("a function", function()
  it("may be stripped bytecode, with upvalues and globals", function()
    local chunk = load "local k, t = 3, { 5, 6 } return function(i) return math.max(t[i] * k, 16) end"
    strictly_as_lua(load(string.dump(chunk, true))(), { 1, 2 })
  end)

  it("faults without a line when it is stripped", function()
    local f = load(string.dump(load "return function(n) return 1 // n end", true))()
    check.raises(function() gpu.map({ 1, 0 }, f):totable() end, "divide by zero", "(element 2)")
  end)

  it("may have its own environment, which may inherit from another", function()
    local environment = setmetatable({ gain = 4 }, { __index = { math = math, offset = 0.5 } })
    strictly_as_lua(loaded_in(environment, "return function(x) return math.abs(x) * gain + offset end"), { -1, 2 })
  end)

  it("may be one of the library's own", function()
    strictly_as_lua(math.sqrt, { 0.0, 2.0, 9.0 })
    strictly_as_lua(math.max, { 1, 5 }, { 4, 2 })
  end)

  it("needs no debug library", function()
    local process = require "spec.support.process"
    local script = [[debug, package.loaded.debug = nil, nil
      local k = 2
      print(require("gpu").map({ 21 }, function(x) return x * k end)[1])]]
    assert.same({ true, "42\n" }, { process.run(process.lua() .. " -e " .. process.quote(script)) })
  end)

  it("may use names that mean something in C", function()
    strictly_as_lua(check.load [[
      local double, __global, luagpu_main = 2, { float = 3 }, function(void) return void + 1 end
      return function(kernel) local int, NULL, threadIdx = 1, 2, 3
        return luagpu_main(kernel * double + __global.float + int * NULL - threadIdx) end]], { 4 })
  end)

  it("may have more constants and lines than the short instructions reach", function()
    local steps = check.sequence(300, function(k) return ("x = x * 0.5 + %d.25"):format(k) end)
    local source = "return function(x, d)\n" .. table.concat(steps, "\n") .. ("\n"):rep(200)
    local f = check.load(source .. "return math.floor(x) // d end")
    strictly_as_lua(f, { 1.0, 1e100 }, { 1, 7 })
    check.faults_as_lua(f, { { 1.0 }, { 0 } }, 501, 1)
  end)
end)

describe("a library function", function()
  it("is known by what it is, not by its name", function()
    local sin, floor, mine = math.abs, math.ceil, { max = math.min }
    strictly_as_lua(function(x) return sin(x), floor(x), mine.max(x, 0.0) end, { -1.5, 2.5 })
  end)

  it("may be replaced by the user's own", function()
    local environment = { math = { sin = function(x) return x + 100 end }, type = function() return 7 end }
    strictly_as_lua(loaded_in(environment, "return function(x) return math.sin(x), type(x) end"), { 1, 2 })
  end)
end)

describe("code that cannot run", function()
  it("is dropped before anything in it is refused", function()
    local tracing, logger, settings = false, nil, { verbose = false }
    strictly_as_lua(function(x)
      if tracing then print("x is " .. x) end
      if logger then logger:write { x } end
      if settings.verbose or settings.missing then io.write(x) end
      if type(x) == "table" then return pcall(x.value) end
      if math.type(x) == "float" then os.exit() end
      while tracing do x = function() end end
      return tracing and os.time() or x
    end, { 1, 2 })
  end)

  it("is dropped behind gpu.target() #compiled", function()
    local function f(x)
      if gpu.target() == "lua" then return #tostring(x) end
      return gpu.target() == "cuda" and -1 or -2
    end
    assert.equal(3, f(100))
    assert.same({ gpu.device().backend == "cuda" and -1 or -2 }, gpu.map({ 100 }, f):totable())
  end)
end)
