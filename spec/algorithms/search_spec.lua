local gpu = require "gpu"
local check = require "spec.support.check"
local sorting = require "spec.support.sorting"

local sequence, identical = check.sequence, check.identical

describe("search", function()
  it("finds the first element that is not less, at every length", function()
    local draw = sorting.generator(1)
    for _, n in ipairs { 1, 2, 3, 7, 8, 9, 100, 1025 } do
      local list = sorting.sorted(sequence(n, function() return draw() % 40 end))
      local values = sequence(44, function(i) return i - 3 end)
      identical(sequence(#values, function(v)
        local i = 1
        while i <= n and list[i] < values[v] do i = i + 1 end
        return i
      end), gpu.search(list, values):totable())
    end
  end)

  it("takes nothing, one value, views, and values of any shape", function()
    local sorted = gpu.array({ 0, 1, 3, 3, 7 }):slice(2)
    identical({ { 1, 1 }, {} }, { sorted:slice(1, 0):search({ 5, 6 }):totable(), sorted:search({}):totable() })
    identical({ 2, 5 }, { sorted:search(3), sorted:search(7.5) })
    identical({ { 1, 2 }, { 4, 5 } }, sorted:search({ { 1, 2 }, { 7, 8 } }):totable())
  end)

  it("has the order of sort for NaN and the zeros", function()
    local sorted = { -math.huge, 0.0, -0.0, 1.0, math.huge, 0 / 0, 0 / 0 }
    identical({ 2, 2, 5, 6 }, gpu.search(sorted, { -0.0, 0.0, math.huge, 0 / 0 }):totable())
  end)

  it("compares integers with floats exactly", function()
    identical({ 1, 2 }, gpu.search({ 0x1p53, 0x1p60 }, { 1 << 53, (1 << 53) + 1 }):totable())
    local singles = gpu.array({ 0x1p24, 0x1p24 + 4, 0x1p63 }, "f32")
    identical({ 1, 2, 2, 3 }, singles:search({ 1 << 24, (1 << 24) + 1, (1 << 24) + 3, math.maxinteger }):totable())
    identical({ 2, 3, 4 }, gpu.search({ (1 << 24) - 1, (1 << 24) + 3, math.maxinteger }, singles):totable())
    local mixed = gpu.array({ (1 << 24) + 1, 0x1p24, math.maxinteger }, "any")
    identical({ 2, 1, 3 }, singles:search(mixed):totable())
    identical({ 3, 3, 2 }, singles:gather { 3, 2, 1 }:search(mixed, { descending = true }):totable())
    identical(2, singles:search((1 << 24) + 1, { key = math.abs }))
  end)

  it("takes strings, and the options that the array was sorted with", function()
    identical({ 1, 2, 4 }, gpu.search({ "fig", "pear", "plum" }, { "a", "pear", "z" }):totable())
    identical({ 2, 4 }, gpu.search({ 7, 3, 3, 1 }, { 3, 2 }, { descending = true }):totable())
    identical({ 2 }, gpu.search({ 7, 3, 3, 1 }, { 3 }, function(a, b) return a > b end):totable())
    local people = { { age = 20 }, { age = 30 }, { age = 40 } }
    identical({ 2, 4 }, gpu.search(people, { 21, 41 }, { key = function(p) return p.age end }):totable())
  end)

  it("refuses what it cannot search", function()
    check.raises(function() gpu.search { 1, 2 } end, "search_spec.lua:", "search: expected an array", "got nil")
    check.raises(function() gpu.search({ { 1 }, { 2 } }, { 1 }) end, "one dimension")
    check.raises(function() gpu.search({ 1, 2 }, { "a" }):totable() end, "attempt to compare")
  end)
end)
