local gpu = require "gpu"
local host = require "spec.embedding.host"
local injecting = require "spec.reliability.injecting"

local function check(case, variables)
  assert.equal("passed", host.run(host.build "spec/reliability/process.c", { case }, variables))
end

describe("the host's process #compiled", function()
  it("holds nothing more after closing a hundred states with work pending", function()
    assert.matches("^the heap went from", host.run(injecting "spec/reliability/closing.c"))
  end)

  -- These end without freeing what the driver holds.
  local LEAKING = { LSAN_OPTIONS = "detect_leaks=0" }

  it("ends cleanly at os.exit with work pending, a hundred times", function() check("exits", LEAKING) end)

  it("may fork: first, for a child that works; or later, for one that gets errors", function()
    check("forks", LEAKING)
  end)

  it("keeps its signal handlers, mask and stack, and its own changes to them", function()
    check("signals", { LUAGPU_CACHE = "off", POCL_KERNEL_CACHE = "0" })
  end)

  if gpu.device().name:find "NVIDIA" then
    it("keeps its current CUDA context, or its lack of one", function() check "context" end)
  end
end)
