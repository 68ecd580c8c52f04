local child = require "spec.runtime.child"
local new_fakes = require "spec.drivers.fakes"
local process = require "spec.support.process"

local GERMAN = 'assert(os.setlocale "de_DE" and tostring(0.5) == "0,5") '

local WORK = [[
  local gain = 0.1
  local function f(x) return x * 1.25 + gain + 1e-3 + tonumber "0.5" end
  local numbers = gpu.array { 1.5, -2.75 }
  print(numbers:map(f):source "opencl", numbers:map(f):source "cuda")
  local report, results = gpu.profile(gpu.map, numbers, f)
  print(results, string.unpack("i8", results:tobytes()), gpu.array { { x = 0.5 } })
  print(tostring(report):find "%d,%d", report:trace():find "%d,%d", (gpu.info():find "%d,%d+ .iB"))
  print(pcall(gpu.array, { 1.5 }, "i32"))
  gpu.configure { memory_limit = 1536 }
  print(pcall(gpu.frombytes, ("x"):rep(2560), "u8"))
  gpu.configure { memory_limit = 0 }
  gpu.use "lua"
  local words = gpu.array { "a", "B", "c", "Z" }
  print(words:sort(), words:min(), words:argmax(), words:sort():search "a")
]]

describe("a locale with a decimal comma", function()
  local folder

  setup(function()
    folder = child.shell("mktemp -d")
    if not process.run("localedef -i de_DE -f ISO-8859-1 " .. process.quote(folder .. "/de_DE")) then
      child.shell("rm -r " .. process.quote(folder))
      folder = nil
    end
  end)

  teardown(function() return folder and child.shell("rm -r " .. process.quote(folder)) end)

  local function it_if_made(name, test)
    it(name, function() return (folder and test or pending)("the package `locales` is not installed") end)
  end

  it_if_made("changes no result, generated text, message or order", function()
    local german = child.run(GERMAN .. WORK .. 'assert(os.setlocale() == "de_DE")',
      { LOCPATH = folder, LUAGPU_CACHE = "off" })
    assert.equal(child.run(WORK), german)
    assert.matches("2.5 KiB", german, 1, true)
  end)

  it_if_made("shows in what a device function prints, as it does in Lua", function()
    local code = 'local function f(x) print(x, ("%.2f"):format(x)) return x end f(1.5) gpu.map({ 1.5 }, f):totable()'
    assert.equal("1,5\t1,50\n1,5\t1,50", child.run(GERMAN .. code, { LOCPATH = folder }))
  end)

  it_if_made("is put back after an NVRTC that changes it", function()
    local fakes = new_fakes():cuda():nvrtc(".11.2", 11, 8)
    finally(function() fakes:remove() end)
    assert.equal("-arch=sm_90\n0,5", fakes:run(GERMAN .. "gpu.range(2):eval() print(0.5)",
      { LOCPATH = folder, LUAGPU_DEVICE = "cuda", FAKE_CUDA_VERSION = "11080" }))
  end)
end)
