-- On a GPU, small loops along arrays are unrolled, and load the elements of several turns at once.
local gpu = require "gpu"
local check = require "spec.support.check"
local switches = require "spec.support.switches"
local sequence = check.sequence

local ORDERED = sequence(300, function(i) return 1 / i end) -- whose sums show the order of their terms
local BYTES = sequence(300, function(i) return i * 37 % 251 end)

-- `make` gives a function of i from some arrays, which are views that start `skipped` elements late.
local function as_lua(count, make, skipped, ...)
  local tables, arrays = {}, {}
  for k, column in ipairs { ... } do
    tables[k] = { table.unpack(column[1], skipped + 1) }
    arrays[k] = gpu.array(column[1], column[2]):slice(skipped + 1, #column[1])
  end
  local result = gpu.generate(count, make(table.unpack(arrays)), "f64")
  check.identical(sequence(count, function(i) return make(table.unpack(tables))(i) + 0.0 end), result:totable())
end

describe("a loop along arrays", function()
  before_each(function() switches.set { gpu_schedule = true } end)
  after_each(switches.reset)

  it("takes packs wherever it starts and ends, and however its arrays are aligned", function()
    local length, shift
    local function make(x, weights)
      return function(i)
        local sum = 0.0
        for k = i, length do sum = sum * 0.5 + x[k] * weights[k + shift] end
        return sum
      end
    end
    for _, case in ipairs { { 0, 0, 0 }, { 9, 0, 0 }, { 44, 0, 0 }, { 41, 8, 0 }, { 41, 3, 0 },
      { 44, 0, 1 }, { 284, 0, 16 } } do
      length, shift = case[1], case[2]
      as_lua(40, make, case[3], { ORDERED, "f64" }, { BYTES, "u8" })
    end
  end)

  it("takes runs whose lengths are data", function()
    local starts = sequence(24, function(i) return 1 + (i - 1) * (i - 2) // 2 end)
    local function make(first, columns, x)
      return function(i)
        local sum = 0
        for k = first[i], first[i + 1] - 1 do sum = sum + x[k] * x[columns[k] + 1] end
        return sum
      end
    end
    for skipped = 0, 1 do as_lua(22, make, skipped, { starts, "i32" }, { BYTES, "i32" }, { ORDERED, "f64" }) end
  end)

  it("takes so many such runs that its groups are larger", function()
    local count = gpu.device().compute_units * 2048 + 77
    local x, ends = gpu.array(BYTES, "i32"), gpu.generate(count, function(i) return i % 3 end):eval()
    local sums = gpu.generate(count, function(i)
      local sum = i
      for k = 1, ends[i] do sum = sum + x[k] end
      return sum
    end)
    check.identical(sequence(count, function(i) return i + ({ 0, 37, 111 })[i % 3 + 1] end), sums:totable())
  end)

  it("leaves at the turn that Lua does, with that turn's values", function()
    for _, is_ragged in ipairs { false, true } do
      as_lua(251, function(x)
        return function(i)
          local seen = 0
          for k = 1, is_ragged and x[i] or #x do
            if x[k] == i then return k * 1000 + seen end
            seen = x[k]
          end
          return -seen
        end
      end, 0, { BYTES, "i16" })
    end
  end)

  it("faults at the turn that Lua does #compiled", function()
    local f = check.load([=[
      local x, ends = ...
      return function(i)
        local sum = 0
        for k = 1, ends[i] do sum = sum + x[x[k]] end
        return sum
      end]=], gpu.array(sequence(40, function(k) return k < 22 and 1 or 100 + k end), "i32"), gpu.array { 21, 40 })
    check.raises(function() gpu.generate(2, f):totable() end, "user:4: ", "122", "(element 2)")
  end)

  it("is unrolled only where the later turns' elements are sure to be there #compiled", function()
    local x = gpu.array(BYTES, "i32")
    local function has_packs(stops, options)
      return gpu.generate(9, function(i)
        local sum = 0
        for k = 1, i * 100 do
          sum = sum + x[k] * 2
          if stops and sum > 99 then break end
        end
        return sum
      end, options):source("cuda"):find("(GLOBAL const i32x4 *)", 1, true) ~= nil
    end
    check.identical({ true, true, false },
      { has_packs(true), has_packs(false, { checks = false }), has_packs(true, { checks = false }) })
  end)
end)
