local gpu = require "gpu"
local check = require "spec.support.check"
local switches = require "spec.support.switches"
local sequence = check.sequence

local function rows_of(shape, f)
  return sequence(shape[1], function(i) return sequence(shape[2], function(j) return f(i, j) end) end)
end

for name, is_gpu in pairs { CPU = false, GPU = true } do
  describe("on a " .. name .. "'s schedule, a function of its coordinates", function()
    before_each(function() switches.set { gpu_schedule = is_gpu } end)
    after_each(switches.reset)

    it("reads around them, wherever its range checks turn", function()
      local t, a, shift = check.sequence(40, function(i) return i * i end), nil, 0
      local function around(i, j) return (a[j + shift] or -1) + 3 * (a[i - j] or -2) + 5 * (a[j - i + 2] or -3) + i end
      local array = gpu.array(t)
      for _, shape in ipairs { { 1, 1 }, { 17, 1 }, { 1, 50 }, { 8, 3 }, { 45, 47 } } do
        for _, distance in ipairs { 0, -7, 39, math.maxinteger, math.mininteger } do
          a, shift = t, distance
          local want = rows_of(shape, around)
          a = array
          check.identical(want, gpu.generate(shape, around):totable())
        end
      end
    end)

    it("reads around them in planes of any height", function()
      local a
      local function around(i, j, k) return (a[i - 1] or -1) + 100 * (a[j + 1] or -2) + 10000 * (a[k - j] or -3) end
      local t = sequence(9, function(i) return i * i end)
      for _, shape in ipairs { { 3, 1, 2 }, { 5, 3, 7 }, { 3, 4, 33 }, { 3, 11, 5 }, { 3, 7, 256 } } do
        a = t
        local want = sequence(shape[1], function(i)
          return rows_of({ shape[2], shape[3] }, function(j, k) return around(i, j, k) end)
        end)
        a = gpu.array(t)
        check.identical(want, gpu.generate(shape, around):totable())
      end
    end)

    it("keeps them where another operation computes it at other places", function()
      local squares = gpu.array(sequence(9, function(i) return i * i end))
      local function pending(shape)
        return gpu.generate(shape, function(i, j) return 100 * squares[i] + squares[j] end):reshape(12)
      end
      check.identical({ 3, 5, 7, 285, 3, 5, 7, 485, 3, 5, 7 }, pending { 3, 4 }:diff():totable())
      check.identical({ 0, 3, 0, 5, 0, 292, 0, 3, 0, 5, 0 }, pending { 2, 3, 2 }:diff():totable())
    end)

    it("names the one element that reads out of range", function()
      local f = check.load("local m = ... return function(i, j) return m[i][j] + m[i][j + i // 21] end",
        gpu.array(rows_of({ 21, 35 }, math.max)))
      check.raises(function() gpu.generate({ 21, 35 }, f):totable() end, "user:1: ", "(element 21, 35)")
    end)
  end)
end
