local gpu = require "gpu"
local check = require "spec.support.check"

describe("a metamethod that frees an array in the midst of a call", function()
  local victim
  local function frees(value)
    return function()
      if victim then victim:free() end
      return value
    end
  end

  local function raises_freed(call)
    local array = gpu.array { 1, 2, 3 }
    victim = array
    check.raises(function() call(array) end, "reentry_spec.lua:", "array that was freed")
    victim = nil
  end

  it("raises for an input, whether the function is new or not", function()
    local settings = setmetatable({}, { __index = frees(2) })
    local function scale(array) return array:map(function(x) return x * settings.gain end) end
    raises_freed(scale)
    check.identical({ 2, 4 }, scale(gpu.array { 1, 2 }):totable())
    raises_freed(scale)
  end)

  it("raises for a captured array", function()
    local settings = setmetatable({}, { __index = frees(2) })
    raises_freed(function(array) gpu.generate(3, function(i) return array[i] * settings.gain end) end)
    raises_freed(function(array) gpu.each(3, function(i) array[i] = array[i] * settings.gain end) end)
  end)

  it("raises when it is an input table's", function()
    raises_freed(function(array) return array + setmetatable({}, { __index = frees(2), __len = frees(3) }) end)
  end)

  it("raises when it is a refilled table's", function()
    raises_freed(function(array)
      array:totable(setmetatable({}, { __newindex = frees() }))
      return array[1]
    end)
  end)
end)
