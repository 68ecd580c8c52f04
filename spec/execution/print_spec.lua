local gpu = require "gpu"
local process = require "spec.support.process"

-- What a script writes. In it `map` is gpu.map, or with `in_lua` a loop in the interpreter.
local function output_of(script, in_lua)
  local header = in_lua and "local function map(t, f) for _, x in ipairs(t) do f(x) end end"
    or "local gpu = require 'gpu' local map = gpu.map"
  local ok, output = process.run(("%s -e %s"):format(process.lua(), process.quote(header .. " " .. script)))
  assert(ok, output)
  return output
end

describe("print", function()
  it("writes what Lua writes, in the order of the elements and among the host's lines", function()
    local script = [[
      local text, mixed, numbers = "a\0b c", { 1, 2.0, false }, {}
      local Point = { __tostring = function(p) return "<" .. p.x .. ">" end }
      for i = 1, 5000 do numbers[i] = i end
      io.write("before\n")
      map(numbers, function(n)
        print(n, n / 2, n * 1e15, 1 / n, n > 2, nil, mixed[n], "text", ("%5.1f|%-3s|"):format(n, n % 7))
        if n < 8 then
          print()
          print(text:sub(n), text:sub(n, n), setmetatable({ x = n }, Point), text:byte(n, n + 1))
          local row = ""
          for i = 1, n * 10 do row = row .. i .. text:sub(i, i + 1) end
          print(row, n)
        end
        return n
      end)
      print("after")
    ]]
    assert.equal(output_of(script, true), output_of(script))
  end)

  it("writes once, however the result is used, and also when an element faults #compiled", function()
    assert.equal("map\t2\nmap\t4\n8\t4\t6\neach\t1\t1\neach\t1\t2\n1\n2\nfalse\ntable: 0x000000000000\n", output_of [[
      local a = map(gpu.range(2) * 2, function(x) print("map", x) return x, x end)
      print((a + 1):sum(), a:max(), a:sum())
      gpu.each({ 1, 2 }, function(i, j) print("each", i, j) end)
      local faulted = map({ 1, 2 }, function(x) print(x) return 1 // (x - 2) end)
      map(faulted, function(x) print("garbage") return x end)
      print((pcall(faulted.totable, faulted)))
      gpu.each(1, function() print({}) end)
    ]])
  end)

  it("is not heard from the trial of an operator, which still catches a fold", function()
    local output = output_of [[
      local say = print
      print(gpu.reduce({ 100, 200 }, function(a, b) say("adding", a, b) return a + b end))
      print(pcall(gpu.reduce, { 100, 200 }, function(s, x) print("folding") return s + x * x end))
    ]]
    assert.matches("^adding\t100\t200\n300\nfalse\t[^\n]*associative", output)
    assert.is_nil(output:find("folding"))
  end)

  it("says how many lines it had no room for #compiled", function()
    local output = output_of [[
      gpu.configure { memory_limit = 100000 }
      gpu.each(50000, function(i) print(i) end)
    ]]
    local _, lines = output:gsub("%f[^\n%z]%d+\n", "")
    assert.is_true(lines > 1000)
    assert.equal(50000, lines + tonumber(output:match("gpu: (%d+) lines were dropped")))
  end)

  it("costs nothing where it cannot run", function()
    local tracing = false
    local source = gpu.map({ 1 }, function(x) if tracing then print(x) end return x end):source("opencl")
    assert.is_nil(source:find("ournal"))
  end)
end)
