local child = require "spec.runtime.child"
local host = require "spec.embedding.host"
local process = require "spec.support.process"

local function run(libraries, code, device)
  return host.run(host.build("spec/embedding/script.c"), { libraries, code }, { LUAGPU_DEVICE = device })
end

-- What a script can reach without the module, before and after it has been used.
local SURVEY = [[
  local function survey()
    local names = {}
    for _, holder in ipairs { _G, package.loaded, package.preload } do
      for name in pairs(holder) do names[#names + 1] = name end
    end
    return #names .. " " .. tostring(getmetatable "")
  end
]]

describe("a host with none of Lua's libraries", function()
  it("runs compiled functions, and draws seeds", function()
    assert.equal("14\ntrue", run("", [[
      return gpu.map({ 1, 2, 3 }, function(x) return x * x end):sum(), gpu.random(1)[1] ~= gpu.random(1)[1]
    ]]))
  end)

  it("saves and loads files", function()
    local path = os.tmpname()
    finally(function() os.remove(path) end)
    assert.equal("é", run("", ('gpu.save({ { s = "é" } }, %q) return gpu.load(%q)[1].s'):format(path, path), "lua"))
  end)

  it("runs records, algorithms, kernels and profiles in the interpreter", function()
    assert.equal('3\nb\n2\n3\n7\ntrue\ngpu.array string[1] on lua: {"a"}', run("", [[
      local people = gpu.array { { name = "b", age = 3 }, { name = "a", age = 1 } }
      local out = gpu.zeros(2, "i64")
      gpu.kernel(function(o)
        gpu.barrier()
        o[gpu.global_id()] = gpu.group.reduce(gpu.local_id(), function(a, b) return a + b end)
      end)({ groups = 1, threads = 2 }, out)
      local report, total = gpu.profile(function() return gpu.array { 3, 4 }:sum() end)
      return people:map(function(p) return p.age end):sort()[2], people:field "name":max(),
        people:field "name":argmin(), out[1], total, #report:trace() > 0, gpu.array { "a" }
    ]], "lua"))
  end)
end)

describe("the module", function()
  it("gives a script nothing that its host left out", function()
    assert.equal("true\nnil\nfalse", run("_G package", SURVEY .. [[
      local before = survey()
      gpu.random(4):map(function(x) return { x = x } end):totable()
      return survey() == before and getmetatable "" == nil, getmetatable(gpu), (pcall(require, "debug"))
    ]], "lua"))
  end)

  it("words its errors when the host has emptied the libraries", function()
    assert.matches("^script:%d+: .*element %[2%]%.x", run("_G string math table", [[
      local pcall, select = pcall, select
      for _, library in ipairs { string, math, table } do
        for name in pairs(library) do library[name] = nil end
      end
      type, tostring, ipairs = nil
      gpu.random(1)
      return select(2, pcall(function() gpu.array({ { x = 1 }, { x = 0.5 } }, { dtype = { x = "i32" } }) end))
    ]], "lua"))
  end)

  it("calls no method of a string, since strings may have none", function()
    local methods = "byte|char|dump|find|format|gmatch|gsub|len|lower|match|pack|packsize|rep|reverse|sub|unpack|upper"
    local pattern = ":(" .. methods .. ") ?[(\"'{]"
    local command = "grep -rnE %s lua/gpu | grep -vE '^[^:]*:[0-9]+: *--' || true"
    assert.equal("", child.shell(command:format(process.quote(pattern))))
  end)
end)
