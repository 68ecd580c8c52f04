local gpu = require "gpu"
local check = require "spec.support.check"
local child = require "spec.runtime.child"
local process = require "spec.support.process"

local OCLGRIND = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
local CHOSEN = "print(select(2, pcall(function() return gpu.device().id end)))"

-- An environment with no CUDA device, and only the OpenCL drivers that `vendors` names.
local function only_opencl(vendors)
  return { LUAGPU_DEVICE = false, CUDA_VISIBLE_DEVICES = "-1", OCL_ICD_FILENAMES = false, OCL_ICD_VENDORS = vendors }
end

local function first_device(matches)
  for _, device in ipairs(gpu.devices()) do
    if matches(device) then return device end
  end
end

describe("devices", function()
  it("are numbered from 0 within each back end, and are all in gpu.info", function()
    local counts, info = {}, gpu.info()
    for _, device in ipairs(gpu.devices()) do
      local number = counts[device.backend] or 0
      counts[device.backend] = number + 1
      assert.equal(device.backend == "lua" and "lua" or device.backend .. ":" .. number, device.id)
      assert.truthy(info:find(device.id .. "  " .. device.name, 1, true))
    end
    assert.truthy(next(counts))
    assert.matches("CUDA: .*OpenCL: .*Lua: ", info)
  end)

  it("are not loaded by require", function()
    local mapped = child.run [[print(assert(io.open("/proc/self/maps")):read("a"))]]
    assert.matches("gpu.so", mapped, 1, true)
    assert.is_nil(mapped:match("libOpenCL") or mapped:match("libcuda"))
  end)

  it("are each named by LUAGPU_DEVICE", function()
    for _, device in ipairs(gpu.devices()) do
      assert.equal(device.id, child.run(CHOSEN, { LUAGPU_DEVICE = device.id }))
    end
  end)

  it("default to CUDA, then to a GPU", function()
    local best = first_device(function(device) return device.kind == "gpu" end) or gpu.devices()[1]
    assert.equal(best.id, child.run(CHOSEN, { LUAGPU_DEVICE = false }))
  end)

  it("are picked by kind", function()
    local cpu = first_device(function(device) return device.kind == "cpu" and device.backend == "opencl" end)
    if not cpu then return pending("there is no CPU device") end
    assert.equal(cpu.id, child.run(CHOSEN, { LUAGPU_DEVICE = "opencl:cpu" }))
  end)

  it("that do not exist are refused, and the current one stays", function()
    local current = gpu.device().id
    check.raises(function() gpu.use("opencl:99") end, "no device 'opencl:99'", "OpenCL: ")
    check.raises(function() gpu.use("cuda:x") end, "no device 'cuda:x'", "CUDA: ")
    check.raises(function() gpu.use("vulkan") end, "no device 'vulkan'", "'opencl:cpu'")
    assert.equal(current, gpu.device().id)
    assert.matches("no device 'gpu0' (from LUAGPU_DEVICE)", child.run(CHOSEN, { LUAGPU_DEVICE = "gpu0" }), 1, true)
  end)

  it("that are all missing are explained, and leave the lua device, with one line that says so", function()
    local output = child.run("print(gpu.device().id, gpu.range(4):sum(), (gpu.range(2) * 3)[2])\nprint(gpu.info())",
      only_opencl("/nonexistent"))
    assert.matches("^gpu: [^\n]*'lua' device[^\n]*\nlua\t10\t6\nCUDA: .*OpenCL: .*install", output)
  end)

  it("include Oclgrind, by default when it is alone", function()
    if not process.run("test -f " .. OCLGRIND) then return pending("Oclgrind is not installed") end
    local code = "print(gpu.device().name, gpu.device().kind, gpu.map({ 20 }, function(x) return x + 1 end)[1])"
    assert.equal("Oclgrind Simulator\tcpu\t21", child.run(code, only_opencl(OCLGRIND)))
  end)
end)

describe("the host process", function()
  local WORK = "local pending = gpu.generate(1 << 17, function(i) return i * 3 end):eval()\n"

  it("keeps its signal handlers", function()
    local output = child.run([[
      local function caught()
        -- The C library keeps the signals past 31 for itself.
        return tonumber(io.open("/proc/self/status"):read("a"):match("SigCgt:%s*(%x+)"), 16) & 0x7fffffff
      end
      local before = caught()
    ]] .. WORK .. "print(pending[2], caught() ~ before)", { LUAGPU_CACHE = "off", POCL_KERNEL_CACHE = "0" })
    assert.equal("6\t0", output)
  end)

  for how, ending in pairs { ["closes its state"] = "", ["calls os.exit"] = "os.exit(0)" } do
    it("ends cleanly if it " .. how .. " right after a first launch", function()
      assert.equal("", child.run(WORK .. ending, { LUAGPU_CACHE = "off", POCL_KERNEL_CACHE = "0" }))
    end)
  end
end)
