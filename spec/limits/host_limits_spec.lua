local host = require "spec.embedding.host"
local new_scratch = require "spec.files.scratch"
local npy = require "spec.files.npy"
local process = require "spec.support.process"

local MIB = 1 << 20
local OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"

local PRELUDE = [[
local function refused(text, f, ...)
  local ran, failure = pcall(function(...)
    local result = f(...)
    if type(result) == "userdata" then result:totable() end
    gpu.sync()
  end, ...)
  if ran or not failure:find(text, 1, true) then error(("expected '%s', got: %s"):format(text, failure), 2) end
end
local function endless(x) while x == x do x = x + 1 end return x end
]]

local INTERPRETED = { LUAGPU_DEVICE = "lua" }
-- Where no device is named, Oclgrind builds these many kernels in a fraction of PoCL's time.
local COMPILED = not os.getenv("LUAGPU_DEVICE") and io.open(OCLGRIND) and {
  OCL_ICD_VENDORS = OCLGRIND, OCLGRIND_BUILD_OPTIONS = "-cl-opt-disable",
  LUAGPU_DEVICE = "opencl", LUAGPU_CACHE = "off",
} or {}

-- Runs the code in a limited state, and returns what it prints. A limit that does not hold must not hang the suite.
local function limited(limits, code, variables)
  local program = "timeout 600 " .. host.build("spec/limits/limited.c")
  local arguments = { limits.memory or 0, limits.steps or 0, limits.forbidden or "", PRELUDE .. code }
  return (host.run(program, arguments, variables):gsub("%d+ warnings? generated%.\n?", ""))
end

local function passes(limits, code, variables) assert.equal("", limited(limits, code, variables)) end

describe("a host's limit on memory", function()
  it("is one allowance for every device and for pinned arrays", function()
    passes({ memory = 16 * MIB }, [[
      local function filled(mib) return gpu.frombytes(("x"):rep(mib << 20), "u8") end
      refused("the host's limit on memory is 16 MiB", filled, 17)
      refused("the host's limit on memory", gpu.pinned, 17 << 20, "u8")
      local first, pinned = filled(6), gpu.pinned(6 << 20, "u8")
      refused("the host's limit on memory", filled, 6)
      refused("the host's limit on memory", gpu.pinned, 6 << 20, "u8")
      gpu.use "lua"
      refused("the host's limit on memory", filled, 6)
      first:free()
      pinned:free()
      assert(#filled(16) == 16 << 20, "what another device's pool holds is given back")
      for _ = 1, 8 do gpu.pinned(12 << 20, "u8") end
    ]])
  end)

  it("counts what small arrays really take", function()
    passes({ memory = MIB }, [[
      local kept = {}
      refused("the host's limit on memory", function()
        for i = 1, 100000 do kept[i] = gpu.frombytes(("x"):rep(1 << i % 4 * 3), "u8") end
      end)
      assert(#kept > 2000 and gpu.stats().bytes_reserved <= 1 << 20)
    ]])
  end)

  it("can be lowered by a script, and changed by the host", function()
    passes({ memory = MIB }, [[
      refused("the host's limit is 1048576", gpu.configure, { memory_limit = 1 << 30 })
      gpu.configure { memory_limit = 1000 }
      refused("memory_limit", gpu.zeros, 1000)
      gpu.configure { memory_limit = 0 }
      refused("the host's limit on memory", gpu.zeros, 1 << 18)
      host.limit_memory(0)
      assert(#gpu.zeros(1 << 18):eval() == 1 << 18)
    ]], INTERPRETED)
  end)
end)

describe("a host's limit on steps", function()
  local ROUTES = [[
    local function ends(f, ...) refused("past the limit set by the option 'steps'", f, ...) end
    local data = gpu.array { 1, 2, 3 }
    local function endless_less(a, b) return endless(a) < b end
    ends(gpu.map, data, endless)
    ends(gpu.map, data, endless, { steps = false })
    gpu.configure { steps = false }
    ends(gpu.generate, 2, endless)
    ends(gpu.each, 2, function(i) data[i] = endless(i) end)
    ends(gpu.kernel(function(out) out[1] = endless(out[1]) end, { steps = false }), { size = 1 }, gpu.zeros(1))
    data = gpu.array { 1, 2, 3 }
    ends(gpu.reduce, data, function(a, b) return endless(a) + b end, { associative = true, steps = false })
    ends(gpu.sort, data, endless_less)
    ends(gpu.sort, data, { key = endless })
    ends(gpu.scan, data, function(a, b) return endless(a) + b end, { associative = true })
    ends(gpu.filter, data, endless)
    ends(gpu.search, data, data, endless_less)

    local Class = { __add = function(a) endless(a.x) return a end, __lt = function(a, b) return endless(a.x) < b.x end }
    local objects = gpu.array { setmetatable({ x = 1 }, Class), setmetatable({ x = 2 }, Class) }
    for _, name in ipairs { "sum", "min", "argmax", "sort" } do ends(gpu[name], objects) end

    local function tail(x) if x ~= x then return x end return tail(x + 1) end
    local function tree(n) return n < 2 and n or tree(n - 1) + tree(n - 2) end
    ends(gpu.map, { 1.5 }, tail)
    ends(gpu.map, { 80 }, tree)
    ends(gpu.map, data, function(x) for i = 1, math.maxinteger do x = x ~ x * i end return x end)
    ends(gpu.map, { 1.5 }, function(x) ::again:: x = x + 1 if x == x then goto again end return x end)
    local doubling = load("return function(x) " .. ("x = x + 0.5 "):rep(250) .. "return x end")()
    for _ = 1, 17 do
      local inner = doubling
      doubling = function(x) return inner(inner(x)) end
    end
    ends(gpu.map, { 0.5 }, doubling)
  ]]

  it("ends every kind of endless function on a compiled device", function()
    passes({ steps = 20 }, ROUTES, COMPILED)
  end)

  it("ends them on the lua device", function()
    passes({ steps = 20 }, ROUTES .. [[
      refused("pcall", gpu.map, data, function(x) while true do pcall(endless, x) end end)
      refused("cannot compile", gpu.map, data, coroutine.wrap(endless))
    ]], INTERPRETED)
  end)

  it("can be lowered by a script but not raised, and changed by the host", function()
    passes({ steps = 100 }, [[
      local function sum(n) local s = 0 for i = 1, n do s = s + i end return s end
      local too_many = { steps = 101 }
      local function add(a, b) return a + b end
      for _, route in ipairs {
        { gpu.configure, too_many }, { gpu.map, { 1 }, sum, too_many }, { gpu.each, 1, sum, too_many },
        { gpu.kernel, sum, too_many }, { gpu.kernel(sum), { size = 1, steps = 101 }, 1 },
        { gpu.reduce, { 1, 2 }, add, too_many }, { gpu.reduce, { { x = 1 }, { x = 2 } }, add, too_many },
        { gpu.search, { 1 }, 1, add, too_many }, { gpu.map, { 1 }, sum, setmetatable({}, { __index = too_many }) },
      } do
        refused("the option 'steps' is 101, and the host's limit is 100", table.unpack(route))
      end
      assert(gpu.map({ 100 }, sum)[1] == 5050)
      if gpu.device().id ~= "lua" then
        refused("'steps'", gpu.map, { 102 }, sum)
        refused("'steps'", gpu.map, { 100 }, sum, { steps = 50 })
      end
      host.limit_steps(1000)
      assert(gpu.map({ 1000 }, sum)[1] == 500500)
    ]], COMPILED)
  end)

  it("is not outlasted by a pcall where verify or a trial runs the function", function()
    passes({ steps = 100 }, [[
      local function stubborn(a, b)
        while gpu.target() == "lua" do pcall(endless, a) end
        return a + (b or 1)
      end
      if gpu.device().id ~= "lua" then
        assert(gpu.reduce({ 1, 2, 3 }, stubborn) == 6)
        gpu.configure { verify = true }
        assert(gpu.map({ 1 }, stubborn)[1] == 2)
      end
    ]], COMPILED)
  end)

  it("leaves the host's own hook on a coroutine that a function makes", function()
    passes({}, [[
      host.start_watchdog(2000)
      refused("stopped by the host's hook", gpu.map, { 1 }, function(x) return coroutine.wrap(endless)(x) end)
    ]], INTERPRETED)
  end)
end)

describe("what a host forbids", function()
  it("covers checks = false wherever it is an option", function()
    passes({ forbidden = "unchecked" }, [[
      local off = { checks = false }
      local function same(x) return x end
      for _, route in ipairs {
        { gpu.map, { 1 }, same, off }, { gpu.generate, 1, same, off }, { gpu.each, 1, same, off },
        { gpu.kernel, same, off }, { gpu.kernel(same), { size = 1, checks = false } },
        { gpu.reduce, { 1, 2 }, math.max, off }, { gpu.sort, { 1, 2 }, off }, { gpu.search, { 1 }, 1, off },
        { gpu.scatter, gpu.zeros(1), { 1 }, 1, off }, { gpu.scan, { 1 }, math.max, off },
        { gpu.filter, { 1 }, same, off }, { gpu.count, { 1 }, same, off }, { gpu.stencil, { 1 }, same, off },
        { gpu.gather, { 1 }, { 1 }, off }, { gpu.gather, { 1 }, { 1 }, setmetatable({}, { __index = off }) },
      } do
        refused("the host does not allow the option 'checks = false'", table.unpack(route))
      end
      local asked = 0
      local fickle = setmetatable({}, { __index = function(_, key)
        asked = asked + (key == "checks" and 1 or 0)
        if key == "checks" then return asked == 1 end
      end })
      refused("out of range", gpu.gather, { 1 }, { 5 }, fickle)
      host.forbid ""
      assert(gpu.map({ 1 }, same, off)[1] == 1)
    ]], INTERPRETED)
  end)

  it("covers hand-written programs", function()
    passes({ forbidden = "programs" }, [[
      refused("the host does not allow hand-written programs", gpu.program, { opencl = "", cuda = "" })
      assert(gpu.stats().builds == 0)
    ]])
  end)

  it("covers files", function()
    local _, folder = process.run("mktemp -d")
    folder = folder:gsub("\n$", "")
    finally(function() process.run("rm -r " .. process.quote(folder)) end)
    passes({ forbidden = "files" }, ("local folder, cpath = %q, %q\n"):format(folder, package.cpath) .. [[
      local report = gpu.profile(function() end)
      refused("the host does not allow access to files", report.save, report, folder .. "/trace.json")
      refused("the host does not allow access to files", gpu.configure, { cache_dir = folder .. "/cache" })
      refused("the host does not allow access to files", gpu.configure, { cache_limit = 1 << 40 })
      package.cpath = cpath -- another copy of the library
      for _, module in ipairs { gpu, (require "gpu.image") } do
        refused("the host does not allow access to files", module.save, { { 1 } }, folder .. "/array")
        refused("the host does not allow access to files", module.load, folder .. "/array")
      end
      assert(#report:trace() > 0)
      gpu.configure { cache_dir = false }
    ]], INTERPRETED)
    assert.same({ true, "" }, { process.run("ls -A " .. process.quote(folder)) })
  end)
end)

describe("a limited state", function()
  it("gives a script nothing that the unchecked kernels rely on", function()
    passes({ forbidden = "all" }, [[
      assert(getmetatable(gpu) == nil)
      assert(getmetatable(gpu.zeros(1)) == "gpu.array" and getmetatable(gpu.array { { x = 1 } }) == "gpu.array")
      gpu.device().max_threads = 1 << 40
      assert(gpu.zeros(1).device.max_threads == 1024)
      for _, family in ipairs { gpu.atomic, gpu.group, gpu.warp, gpu.wide } do
        for name in pairs(family) do family[name] = error end
      end
      assert(gpu.range(3000):sum() == 4501500 and gpu.sort { 3, 1, 2 }[1] == 1)
    ]], INTERPRETED)
  end)

  it("keeps its limits when the module is required again, even from another copy of the library", function()
    passes({ steps = 10 }, [[
      package.loaded.gpu = nil
      assert(rawequal(require "gpu", gpu))
    ]], { LUA_CPATH_5_4 = host.folder .. "/?.so" })
  end)

  it("loads and saves files, within the limit on memory", function()
    local scratch = new_scratch()
    finally(function() scratch:remove() end)
    local paths = ("local cube, large, cpath = %q, %q, %q\n"):format(
      scratch:write("cube", npy.of("'|u1'", "(2, 2, 2)", "12345678", true)),
      scratch:write("large", npy.of("'|u1'", "(5000000,)", ("x"):rep(5000000))), package.cpath)
    passes({ memory = 4 * MIB, steps = 1, forbidden = "programs unchecked" }, paths .. [[
      package.cpath = cpath
      local image = require "gpu.image"
      image.save(gpu.load(cube), cube)
      assert(image.load(cube):tobytes() == "15372648")
      refused("the host's limit on memory", gpu.load, large)
    ]], COMPILED)
  end)

  it("runs the module's own algorithms, whose loops are not the script's", function()
    local code = 'dofile "spec/limits/operations.lua"'
    local expected = limited({}, code, INTERPRETED)
    assert.not_matches("operations.lua", expected)
    assert.equal(expected, limited({ memory = 4 * MIB, steps = 1, forbidden = "all" }, code, COMPILED))
  end)
end)

describe("a state without the debug library", function()
  it("has no way to the private functions", function()
    local script = host.build("spec/embedding/script.c")
    assert.equal("nil", host.run(script, { "_G string", "return getmetatable(gpu)" }))
  end)
end)
