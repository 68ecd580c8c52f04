-- LUAGPU_SPEC_SWEEP=all fails every call in turn, and not just one from each place.
local gpu = require "gpu"
local host = require "spec.embedding.host"
local injecting = require "spec.reliability.injecting"

local STEPS = {
  "opening", "marshalling", "fusion", "faults", "reductions", "kernels", "records", "streams", "bursts", "programs",
  "algorithms", "api", "building",
}

local function sweep(calls, depth)
  if os.getenv "LUAGPU_SPEC_SWEEP" == "all" then depth = 0 end
  local output = host.run(injecting "spec/reliability/sweep.c", { calls, depth, table.unpack(STEPS) })
  assert.equal(#STEPS, select(2, output:gsub("failed %d+ of", "")))
end

describe("a failure is an error that leaks nothing, after which the same call works #compiled", function()
  it("for Lua's allocations", function() sweep("lua", 1) end)
  it("for the library's own allocations", function() sweep("c", 1) end)
  it("for calls of the driver on " .. gpu.device().backend, function() sweep("driver", 2) end)
end)
