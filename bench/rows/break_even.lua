-- The row that finds the size from which `gpu.map` beats a plain Lua loop: from table to table, and between arrays.
local gpu = require "gpu"
local compare = require "verify.compare"
local formulas = require "formulas"
local timing = require "timing"

local SECONDS_PER_SIZE = 0.03

local function light(x) return 2 * x + 1 end

local function heavy(x)
  for _ = 1, 200 do x = 2.8 * x * (1 - x) end
  return x
end

local function calling_loop(values, f)
  local results = {}
  for i = 1, #values do results[i] = f(values[i]) end
  return results
end

-- Nobody would call a function for this.
local function light_loop(values)
  local results = {}
  for i = 1, #values do results[i] = 2 * values[i] + 1 end
  return results
end

local FUNCTIONS = {
  { name = "light", f = light, loop = light_loop, largest = 1 << 20 },
  { name = "middling", f = formulas.cdf, loop = calling_loop, largest = 1 << 20 },
  { name = "heavy", f = heavy, loop = calling_loop, largest = 1 << 16 },
}

local function time_size(bench, case, size)
  local values, f, row = {}, case.f, case.name .. " " .. size
  for i = 1, size do values[i] = i / (size + 1) end
  local array <close> = gpu.array(values)
  local ways = {
    loop = function() return case.loop(values, f) end,
    tables = function() return gpu.map(values, f):totable() end,
    arrays = function() return array:map(f):eval() end,
  }
  for way, call in pairs(ways) do
    collectgarbage()
    bench.record(row, way, timing.samples({ call }, SECONDS_PER_SIZE))
    local results = call()
    for _, i in ipairs(compare.samples(size, 8)) do compare.expect(row, f(values[i]), results[i], 1e-12) end
  end
  bench.record(case.name, "sizes", size)
end

return {
  ["break even"] = function(bench)
    for _, case in ipairs(FUNCTIONS) do
      for bits = 0, math.log(case.largest, 2) do time_size(bench, case, 1 << bits) end
      bench.record("break even", "functions", case.name)
    end
  end,
}
