local gpu = require "gpu"
local check = require "spec.support.check"

describe("a configured limit on steps", function()
  before_each(function() gpu.configure { steps = 1 } end)
  after_each(function() gpu.configure { steps = false } end)

  it("leaves the module's own loops alone", function()
    local cube = gpu.array { { { 1, 2 }, { 3, 4 } }, { { 5, 6 }, { 7, 8 } } }
    check.identical({ { { 1, 5 }, { 3, 7 } }, { { 2, 6 }, { 4, 8 } } }, cube:transpose():totable())
    check.identical(36, cube:sum())
  end)
end)
