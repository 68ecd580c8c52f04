local gpu = require "gpu"
local process = require "spec.support.process"

describe("examples/mandelbrot.lua", function()
  it("prints its device, its result and its speed-up", function()
    local ran, output = process.run("cd examples && " .. process.lua() .. " mandelbrot.lua 48")
    assert.is_true(ran, output)
    assert.truthy(output:find(gpu.device().name, 1, true))
    assert.matches("[1-9]%d* of 2304 points", output)
    assert.matches("speed%-up: +%d+%.%dx", output)
  end)
end)
