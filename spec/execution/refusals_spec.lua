local gpu = require "gpu"
local check = require "spec.support.check"

-- The body is on line 3, and what it uses on line 1.
local TEMPLATE = [[local t, count, file = { 1, 2 }, 0, io.stdout %s
return function(x)
%s
end]]

describe("the call refuses, by name and line, #compiled", function()
  for _, case in ipairs {
    { "table.insert into a captured table", "table.insert(t, x) return x", "'t'" },
    { "a to-be-closed variable", "local p <close> = setmetatable({}, { __close = type }) return x", "closed" },
    { "a write to an upvalue", "count = count + 1 return x", "count" },
    { "a write to a global", "total = (total or 0) + x return x", "total" },
    { "a write to a captured table", "t[1] = t[1] + x return x", "t[1]" },
    { "pcall", "return pcall(math.abs, x)", "pcall" },
    { "load", "return load('return 1')()", "load" },
    { "coroutines", "coroutine.yield(x) return x", "yield" },
    { "input and output", "io.write(x) return x", "write" },
    { "other C functions", "return os.time() + x", "time" },
    { "strings built at run time", "return #tostring(x)", "built at run time" },
    { "userdata other than arrays", "file:write(x) return x", "userdata" },
    { "what lies on a path that no element takes", "if x > 100 then io.write(x) end return x", "write" },
    { "a key built at run time", "return find({}, x)", "built at run time",
      helper = "local function find(set, x) return set[x .. ','] or 0 end" },
  } do
    it(case[1], function()
      local f = check.load(TEMPLATE:format(case.helper or "", case[2]))
      for _ = 1, 2 do
        check.raises(function() gpu.map({ 1, 2 }, f) end, case.helper and "user:1: " or "user:3: ", case[3])
      end
    end)
  end
end)

describe("a refusal #compiled", function()
  it("ends when the reason for it does", function()
    local tracing
    local function f(x)
      if tracing then io.write(x) end
      return x
    end
    for _ = 1, 2 do
      tracing = true
      check.raises(function() gpu.map({ 1 }, f) end, "refusals_spec.lua:", "write")
      tracing = false
      check.strictly_as_lua(f, { 1 })
    end
  end)

  it("builds and launches nothing", function()
    local a, f = gpu.array { 1, 2 }, check.load "return function(x) return os.time() + x end"
    for _, counter in ipairs { "builds", "launches" } do
      assert.equal(0, check.counted(counter, function() check.raises(function() a:map(f) end, "time") end))
    end
  end)
end)
