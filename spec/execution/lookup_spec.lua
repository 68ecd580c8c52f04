-- A captured table whose key is evidently one of a few is also read through a window of a narrow type.
local gpu = require "gpu"
local check = require "spec.support.check"
local switches = require "spec.support.switches"
local sequence = check.sequence

local LEVELS = sequence(300, function(i) return i * 37 % 256 end)

local function keyed(first, last, f)
  local t = {}
  for key = first, last do t[key] = f(key) end
  return t
end

for name, is_gpu in pairs { CPU = false, GPU = true } do
  describe("on a " .. name .. "'s schedule, a lookup table", function()
    before_each(function() switches.set { gpu_schedule = is_gpu } end)
    after_each(switches.reset)

    it("takes new numbers, keys and lengths with no new build", function()
      local t, levels = nil, gpu.array(LEVELS, "u8")
      local function look_up(level) return (t[level + 1] or -1) + (t[level % 32] or -2) end
      local function compare()
        check.identical(sequence(#LEVELS, function(i) return look_up(LEVELS[i]) end), levels:map(look_up):totable())
      end
      t = keyed(0, 256, function(key) return key * 7 % 256 end)
      compare()
      check.identical(0, check.counted("builds", function()
        for _, case in ipairs { { 0, 256, 0 }, { 0, 256, 1 }, { 0, 256, -1 }, { 1, 256, 0 }, { 0, 255, 0 },
          { -5, 400, 0 }, { 0, 256, 1 << 40 }, { math.maxinteger - 1, math.maxinteger, 0 } } do
          t = keyed(case[1], case[2], function(key) return key % 256 + case[3] end)
          compare()
        end
      end))
    end)

    it("holds numbers of any width, booleans and objects", function()
      local signed = keyed(1, 64, function(key) return -key end)
      local words = keyed(1, 64, function(key) return key << 25 end)
      local floats, flags = keyed(0, 63, math.sqrt), keyed(0, 63, function(key) return key % 3 == 0 end)
      local objects = keyed(0, 63, function(key) return { weight = key * key } end)
      check.strictly_as_lua(function(x)
        return signed[x % 64 + 1], words[x % 64 + 1], floats[x & 63], flags[x & 63], objects[x & 31].weight
      end, sequence(200, function(i) return i * 5 - 500 end))
    end)

    it("faults as any table does once it is too short, or its numbers too large", function()
      local t, levels = sequence(256, function(key) return key - 1 end), gpu.array(LEVELS, "u8")
      local f = check.load("local t = ... return function(x) return t[x + 1] + 0 end", t)
      check.identical(LEVELS, levels:map(f, "u8"):totable())
      t[LEVELS[50] + 1] = 256
      check.raises(function() levels:map(f, "u8"):totable() end, "256", "(element 50)")
      t[LEVELS[50] + 1], t[256] = 0, nil
      check.raises(function() levels:map(f, "u8"):totable() end, "user:1: ", "nil value", "(element 83)")
    end)
  end)
end
