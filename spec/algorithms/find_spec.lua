local gpu = require "gpu"
local check = require "spec.support.check"
local sequences = require "spec.support.sequences"
local raises = check.raises

describe("find", function()
  local n = sequences.is_slow and 9000 or (1 << 24) + 70000
  local bounds = {}
  local reaches = check.load([[local bounds = ...
    return function(x)
      assert(x < bounds.sound)
      return x >= bounds.wanted and x % 7 == bounds.wanted % 7
    end]], bounds)

  it("gives the first index, or nil", function()
    local places = sequences.is_slow and { 1, 2, 1025, 8193, n }
      or sequences.around(2, 1024, 8192, 1 << 16, (1 << 24) + (1 << 16), n - 1)
    bounds.sound = math.maxinteger
    for _, place in ipairs(places) do
      bounds.wanted = place
      check.identical(place, gpu.range(n):find(reaches))
    end
    bounds.wanted = n + 1
    assert.is_nil(gpu.range(n):find(reaches))
    assert.is_nil(gpu.find({}, reaches))
  end)

  it("raises the first fault before that element, and none after it", function()
    bounds.wanted, bounds.sound = 3000, 3001
    assert.equal(3000, gpu.range(n):find(reaches))
    gpu.sync()
    bounds.sound = 2999
    raises(function() gpu.range(n):find(reaches) end, "user:3: assertion failed! (element 2999)")
    gpu.sync()
  end)

  it("treats the faults of a pending input alike #compiled", function()
    local divide = check.load "return function(x) return 100 // (x - 50) end"
    local limit = -100
    local function is_at_limit(x) return x == limit end
    assert.equal(49, gpu.range(99):map(divide):find(is_at_limit))
    limit = 100
    raises(function() gpu.range(99):map(divide):find(is_at_limit) end, "user:1: ", "(element 50)")
  end)

  it("stops early #compiled #large", function()
    bounds.wanted, bounds.sound = 5, math.maxinteger
    assert.equal(1, check.counted("launches", function() assert.equal(5, gpu.range(1 << 40):find(reaches)) end))
  end)

  it("prints what a loop would", function()
    assert.equal("4\n5\n6\n3\n", sequences.output_of [[
      print(gpu.find({ 4, 5, 6, 7 }, function(x) print(x) return x > 5 end))]])
  end)

  it("takes views, records, strings and rows", function()
    assert.equal(2, gpu.array({ 9, 0, 9 }, "u8"):slice(2):find(function(x) return x == 9 end))
    assert.equal(2, gpu.find({ { name = "a" }, { name = "b" } }, function(p) return p.name == "b" end))
    assert.equal(3, gpu.rows { { 1 }, {}, { 1, 2 } }:find(function(row) return row[2] end))
  end)

  it("refuses bad arguments", function()
    raises(function() gpu.find({ 1, 2 }, 2) end, "find_spec.lua:", "find: expected a function")
    raises(function() gpu.find({ { 1 } }, reaches) end, "one dimension")
  end)
end)
