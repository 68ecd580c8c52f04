local child = require "spec.runtime.child"
local host = require "spec.embedding.host"
local new_fakes = require "spec.drivers.fakes"

local function says(text, ...)
  for _, words in ipairs { ... } do assert.matches(words, text, 1, true) end
end

-- Code that prints why the device cannot run a function, or "ran".
local function attempt(device)
  return ([[print(select(2, pcall(function()
    gpu.use %q
    gpu.generate(1, function(i) return i / 2 end):eval()
    return "ran"
  end)))]]):format(device)
end

describe("a machine", function()
  local fakes
  before_each(function() fakes = new_fakes() end)
  after_each(function() fakes:remove() end)

  it("without drivers is told what to install", function()
    fakes:missing("libcuda.so.1"):missing("libOpenCL.so.1")
    says(fakes:run(attempt "cuda"), "no device 'cuda'", "no driver", "install NVIDIA's driver")
    says(fakes:run(attempt "opencl"), "no device 'opencl'", "install your GPU vendor's OpenCL driver, or PoCL")
    says(fakes:run("print(gpu.device().id)", { LUAGPU_DEVICE = false }), "gpu.info() says why\nlua")
  end)

  describe("with NVIDIA's driver", function()
    -- A driver for 11.8 has no use for the NVRTC that this machine may really have.
    local function run(code, variables)
      variables = variables or {}
      variables.FAKE_CUDA_VERSION = variables.FAKE_CUDA_VERSION or "11080"
      return fakes:run(code, variables)
    end
    local INSTALL = "install the NVRTC of a CUDA toolkit from 11.2 to 11.x"

    before_each(function() fakes:cuda() end)

    it("and no NVRTC is told to install it, and takes another device by default", function()
      says(run(attempt "cuda"), "no device 'cuda'", INSTALL)
      says(run(attempt "cuda:0"), "it needs NVRTC", INSTALL)
      assert.not_matches("cuda:", run("print(gpu.device().id)", { LUAGPU_DEVICE = false }))
    end)

    it("is told that its NVRTC is too new for the driver, whatever the file is called", function()
      fakes:nvrtc(".12", 12, 4)
      says(run(attempt "cuda"), "NVRTC 12.4", "too new for the driver: update NVIDIA's driver", INSTALL)
      fakes:nvrtc(".11.2", 12, 9)
      says(run(attempt "cuda"), "NVRTC 12.9", "too new for the driver")
    end)

    it("is told that its NVRTC is too old", function()
      fakes:nvrtc(".11.0", 11, 0)
      says(run(attempt "cuda"), "NVRTC 11.0", "too old", INSTALL)
    end)

    it("is told that its NVRTC is too new for the card, until an older one is beside it", function()
      local old_card = { FAKE_CUDA_VERSION = "13000", FAKE_CUDA_CAPABILITY = "35" }
      fakes:nvrtc(".13", 13, 0, 75, 120):nvrtc(".12", 12, 9, 50, 120)
      says(run(attempt "cuda", old_card), "NVRTC 13.0", "too new for it: install that of an older CUDA toolkit")
      fakes:nvrtc(".11.2", 11, 8, 35, 90)
      assert.equal("-arch=sm_35\nran", run(attempt "cuda", old_card))
    end)

    it("has the driver finish the build if NVRTC is older than the card", function()
      fakes:nvrtc(".11.2", 11, 8, 35, 90)
      assert.equal("-arch=compute_90\nran", run(attempt "cuda", { FAKE_CUDA_CAPABILITY = "120" }))
    end)

    it("is told what to do about each other failure of its installation", function()
      fakes:nvrtc(".11.2", 11, 8)
      for failure, advice in pairs {
        ["cuDriverGetVersion 34"] = "`stubs` folder", ["cuInit 100"] = "CUDA_VISIBLE_DEVICES",
        ["cuInit 803"] = "restart the machine", ["cuDeviceGetAttribute 999"] = "a device did not answer",
        ["cuDevicePrimaryCtxRetain 46"] = "compute mode", ["cuModuleLoadData 222"] = "NVRTC is too new for this driver",
      } do
        says(run(attempt "cuda", { FAKE_CUDA_FAIL = failure }), advice)
      end
      says(run(attempt "cuda", { FAKE_NVRTC_RESULT = "7" }), "libnvrtc-builtins")
      says(run(attempt "cuda", { FAKE_CUDA_VERSION = "10020" }), "the driver is for CUDA 10; update")
    end)

    it("waits for an upload only if the driver would read the memory later", function()
      local upload = [[gpu.use "cuda:0" gpu.frombytes(("x"):rep(1 << 20), "u8") print "returned"]]
      local WAIT = "cuMemcpyHtoDAsync.*cuStreamSynchronize.*returned"
      assert.not_matches(WAIT, run(upload, { FAKE_CUDA_TRACE = "1" }))
      assert.matches(WAIT, run(upload, { FAKE_CUDA_TRACE = "1", FAKE_CUDA_PINNED = "1" }))
    end)

    it("counts the threads' own memory against a host's limit, past the default", function()
      fakes:nvrtc(".11.2", 11, 8)
      local output = host.run(host.build("spec/limits/limited.c"), { 1 << 30, 0, "", [[
        local function list(n) local t = {} for i = 1, n do t[i] = i end return t[n // 2] or 0 end
        print(#gpu.generate(1, list), pcall(gpu.generate, 1, list, { capacity = 16384 }))
      ]] }, fakes:variables { LUAGPU_DEVICE = "cuda", FAKE_CUDA_VERSION = "11080" })
      says(output, "1\tfalse", "past the host's limit on memory: lower the option 'capacity'")
    end)
  end)

  describe("with an OpenCL device", function()
    local real = child.run([[gpu.devices()
      for line in io.lines "/proc/self/maps" do
        if line:find("/libOpenCL.so", 1, true) then return print(line:match "/.*") end
      end]])
    local function run(flaw, code)
      return fakes:opencl(real):run(code, { FAKE_OPENCL = flaw, LUAGPU_DEVICE = "opencl:0" })
    end

    it("that has no doubles is told to use f32, which works", function()
      says(run("no doubles", attempt "opencl:0" .. [[
        print(gpu.device().fp64, gpu.info())
        gpu.configure { precision = "f32" }
        print("sum", gpu.map({ 1.5, 2.5 }, function(x) return x / 2 + 0.25 end):sum())
      ]]), 'this device has no doubles: use f32 arrays and the option precision = "f32"', "\nfalse\t",
        "it has no doubles: use f32", "sum\t2.5")
    end)

    it("that lacks what the module needs is told so, and does not get it by default", function()
      says(run("old", attempt "opencl:0"), "cannot open opencl:0: it is older than OpenCL 1.2: install a newer driver")
      says(run("big-endian", attempt "opencl"), "no device 'opencl'", "cannot be used: it is big-endian")
    end)

    it("has its name and its limits read as the specification says", function()
      assert.equal(("n"):rep(255), run("long name", "print(gpu.device().name)"))
      assert.equal("128", run("narrow", "print(gpu.device().max_threads)"))
    end)
  end)
end)
