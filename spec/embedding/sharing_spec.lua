local gpu = require "gpu"
local host = require "spec.embedding.host"
local process = require "spec.support.process"

local CASES = "spec/embedding/sharing_cases.lua"

local function run_cases(only, prefix)
  local device = gpu.device()
  local program = host.build("spec/embedding/sharing.c",
    "spec/embedding/probe*.c spec/embedding/platform_*.c -l:libOpenCL.so.1")
  local words = { prefix or "", program, device.backend, process.quote(device.name), CASES, process.quote(only) }
  return process.run(table.concat(words, " "))
end

describe("the C API", function()
  local succeeded, output
  setup(function() succeeded, output = run_cases "" end)

  for _, case in ipairs(dofile(CASES)) do
    if case[gpu.device().backend] then
      it(case.name, function()
        local _, last = output:find(case.name .. ": ", 1, true)
        assert.equal("passed", last and output:match("[^\n]*", last + 1))
      end)
    end
  end

  it("releases each wrapping exactly once, by the time that the state has closed", function()
    assert.is_true(succeeded, output)
  end)

  if gpu.device().name:find "^pthread" then
    it("builds programs in a context of several devices", function()
      assert.same({ true, "passes wrapped memory to hand-written kernels: passed\n" },
        { run_cases("hand-written", "POCL_DEVICES='pthread pthread' LUAGPU_CACHE=off") })
    end)
  end
end)
