local gpu = require "gpu"
local check = require "spec.support.check"
local process = require "spec.support.process"
local switches = require "spec.support.switches"

-- The text without comments and #line directives, which may quote the user's file.
local function code_of(text) return (text:gsub("//[^\n]*", ""):gsub("#line[^\n]*", "")) end

local PENDING = [[
  local settings, weights = { gain = 2, bias = 0.1, limit = 9 }, { 1, 2.5 }
  local function helper(x) return x * settings.gain + settings.bias end
  return require("gpu").map({ 1, 2 }, function(i) return math.min(helper(weights[i]), settings.limit) // 3 end)]]

for target, entry in pairs { opencl = "kernel%s+void", cuda = "__global__" } do
  describe("the " .. target .. " source", function()
    -- Without fusion nothing need stay pending.
    before_each(function() switches.set { fusion = true } end)
    after_each(switches.reset)

    it("holds a kernel, costs no build, and leaves the array usable", function()
      local a = check.load(PENDING)
      assert.equal(0, check.counted("builds", function() assert.matches(entry, a:source(target)) end))
      check.identical({ 0.0, 1.0 }, a:totable())
    end)

    it("is the same in another process", function()
      local script = ("io.write(load(%q, '=user')():source(%q))"):format(PENDING, target)
      local command = process.lua() .. " -e " .. process.quote(script)
      local first = { process.run(command) }
      assert.matches(entry, first[2])
      assert.same(first, { process.run(command) })
    end)

    it("does not depend on captured numbers or on sizes", function()
      local function text(k, n) return gpu.generate(n, function(i) return i * k end):source(target) end
      assert.equal(text(0.5, 1000), text(-7.25, 2000))
    end)

    it("holds none of the user's names or strings", function()
      local f = load([[local zebra_table = { zebra_field = 1 }
        local function zebra_helper(zebra_local) assert(zebra_local > 0, "zebra */ \n#error") return zebra_local end
        return function(x) return zebra_helper(x) + zebra_table.zebra_field end]], '=odd"\n#error zebra')()
      assert.not_matches("zebra", code_of(gpu.map({ 1 }, f):source(target)))
    end)

    it("holds no double for f32 work", function()
      local k, a = 0.25, gpu.array({ 1, 2 }, "f32")
      local pending = (a * 0.5 + 1):map(function(x)
        local from_float, from_integer = 0.0, 0
        for j = 1, #a do
          from_float, from_integer = from_float + a[j] * 0.1 + k, from_integer + math.sqrt(x) / j
        end
        return math.max(from_float, math.exp(x) % 2) + from_integer
      end)
      assert.not_matches("double", code_of(pending:source(target)))
      assert.not_matches("double", code_of(gpu.generate(2, function(i) return i / 3 + k end, { precision = "f32" })
        :source(target)))
      assert.matches("double", code_of(a:map(function(x) return gpu.f64(x) * 0.1 end):source(target)))
    end)
  end)
end

describe("source", function()
  it("refuses an unknown target", function()
    check.raises(function() check.load(PENDING):source("metal") end, "metal")
  end)
end)
