-- Random lists of records, with nested tables, classes, lists, shared values and missing fields.
local records = require "spec.support.records"
local sequence = require("spec.support.check").sequence

local classes = { { __index = {} }, { __metatable = "locked" }, records.Vec }
local shared = { { tag = "shared" }, print, function() end, io.stdout }
local scalars = { 0, 1, math.mininteger, 0.5, -0.0, 0 / 0, 1.0, true, false, "", "a", "b\0c" }
local keys = { "x", "y", "a b", "", 0, 1, 2, -5 }

-- A maker of values that are alike, as the elements of real arrays are.
local function random_maker(depth, random)
  local kind = random(depth > 0 and 9 or 4)
  if kind <= 3 then
    local first, spread = random(#scalars), random(0, 3) ^ 2 // 1 | 0
    return function() return scalars[(first + random(0, spread)) % #scalars + 1] end
  elseif kind == 4 then
    return function() return shared[random(#shared)] end
  elseif kind == 5 then
    local a, b = random_maker(depth - 1, random), random_maker(depth - 1, random)
    return function() return (random(2) == 1 and a or b)() end
  elseif kind == 6 then
    local item, least, most = random_maker(depth - 1, random), random(0, 2), random(2, 3)
    return function() return sequence(random(least, most), item) end
  end
  local fields, class = {}, random(6)
  for _ = 1, random(0, 3) do
    fields[#fields + 1] = { keys[random(#keys)], random_maker(depth - 1, random), random(4) == 1 }
  end
  return function()
    local record = {}
    for _, field in ipairs(fields) do
      if not field[3] or random(2) == 1 then record[field[1]] = field[2]() end
    end
    for i = 1, class == 6 and random(0, 1) * 20 or 0 do record[i] = i end
    record.me = class == 5 and record or nil
    return setmetatable(record, classes[class == 4 and random(4) or class])
  end
end

return function(seed)
  assert(next(shared[1], next(shared[1])) == nil and shared[1].tag == "shared", "a shared table was written")
  math.randomseed(seed)
  local make = random_maker(3, math.random)
  return sequence(math.random(1, 40), function() return { value = make() } end)
end
