-- LUAGPU_SPEC_SWEEP=all fails every call in turn, and not just one from each place.
local gpu = require "gpu"
local host = require "spec.embedding.host"
local injecting = require "spec.reliability.injecting"
local scenario = require "spec.reliability.scenario"

local IS_EXHAUSTIVE = os.getenv "LUAGPU_SPEC_SWEEP" == "all"
local STEPS = {
  "opening", "marshalling", "fusion", "faults", "reductions", "kernels", "writes", "records", "streams", "bursts",
  "programs", "algorithms", "files", "api",
}
if IS_EXHAUSTIVE then table.move({ "objects", "assortment", "verifying" }, 1, 3, #STEPS + 1, STEPS) end
local SLOW_STEPS = { "loading", "building", "probing" }

local device = gpu.device()

local function sweep(calls, depth, steps, device_id, pocl_devices)
  local program = injecting("spec/reliability/sweep.c", "-Wl,--wrap=luaL_loadbufferx")
  local output = host.run(program, { calls, IS_EXHAUSTIVE and 0 or depth, table.unpack(steps) }, {
    LUAGPU_DEVICE = device_id or device.id, SPEC_DEVICE_FACTS = scenario.facts_of(device), POCL_DEVICES = pocl_devices,
  })
  assert.equal(#steps, select(2, output:gsub("failed %d+ of", "")))
end

describe("a failure is an error that leaks nothing, after which the same call works #compiled", function()
  it("for Lua's allocations", function() sweep("lua", 1, STEPS) end)
  it("for the library's own allocations", function() sweep("c", 2, STEPS) end)
  it("for the driver's calls", function() sweep("driver", 2, STEPS) end)
  it("for the interpreter's allocations", function()
    sweep("lua", -1, { "fusion", "faults", "kernels", "records", "assortment" }, "lua")
  end)
  it("for the calls that load a driver or build a program", function()
    sweep("driver", -1, SLOW_STEPS)
    if IS_EXHAUSTIVE then sweep("c", 0, SLOW_STEPS) end
  end)
  if device.id == "opencl:0" and device.name:find "^pthread" then
    it("for the calls that list one of several devices", function()
      sweep("driver", -1, { "loading" }, "opencl:1", "pthread pthread")
    end)
  end
end)
