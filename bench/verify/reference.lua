-- Stands in for the module, so that a workload's own code gives its expected results in plain Lua.
-- An array is a function from a flat position to an element, so sampling a large result is cheap.
-- It computes in double, and rounds to f32 wherever the device would store one.
local reference = {}

local Array = {}
local methods = {}

local function new_array(count, is_single, compute)
  local function rounded(i) return (string.unpack("f", string.pack("f", compute(i)))) end
  return setmetatable({ count = count, is_single = is_single, at = is_single and rounded or compute }, Array)
end

local MOST_DRAWS = 4000

-- Calls f with math.random giving what it gives on the device to that element.
local function with_draws(seed, element, f, ...)
  local gpu, random, used = require "gpu", math.random, 0
  local draws = gpu.zeros(MOST_DRAWS)
  gpu.each(element, function(i)
    for k = 1, i == element and MOST_DRAWS or 0 do draws[k] = random() end
  end, { seed = seed })
  rawset(math, "random", function()
    used = used + 1
    return draws[used]
  end)
  local results = table.pack(f(...))
  rawset(math, "random", random)
  return table.unpack(results, 1, results.n)
end

function reference.generate(shape, f, options)
  local is_single = options.dtype == "f32"
  if type(shape) == "number" then return new_array(shape, is_single, f) end
  local columns = shape[2]
  local function at(i) return f((i - 1) // columns + 1, (i - 1) % columns + 1) end
  local results = {}
  for r = 1, select("#", at(1)) do
    results[r] = new_array(shape[1] * columns, is_single, function(i)
      if options.seed then return (select(r, with_draws(options.seed, i, at, i))) end
      return (select(r, at(i)))
    end)
  end
  return table.unpack(results)
end

-- Not by __index: Lua allows metamethods to nest only 200 deep, and a chain may be longer.
local function element(input, i)
  if type(input) == "number" then return input end
  return input.at and input.at(i) or input[i]
end

function reference.map(...)
  local inputs = { ... }
  if type(inputs[#inputs]) == "table" then table.remove(inputs) end -- options
  local f = table.remove(inputs)
  local first = type(inputs[1]) == "table" and inputs[1] or inputs[2]
  local function call(i)
    local arguments = {}
    for k, input in ipairs(inputs) do arguments[k] = element(input, i) end
    return f(table.unpack(arguments))
  end
  local results = {}
  for r = 1, select("#", call(1)) do
    results[r] = new_array(#first, first.is_single, function(i) return (select(r, call(i))) end)
  end
  return table.unpack(results)
end

methods.map = reference.map

function methods:eval()
  local compute, known = self.at, {}
  function self.at(i)
    known[i] = known[i] or compute(i)
    return known[i]
  end
  return self
end

function methods:totable() return self end

function methods:reduce(f)
  local result = self.at(1)
  for i = 2, self.count do result = f(result, self.at(i)) end
  return result
end

local function add(a, b) return a + b end
local function multiply(a, b) return a * b end

function methods:sum() return self:reduce(add) end

function Array:__index(key) return methods[key] or math.type(key) and self.at(key) end
function Array:__len() return self.count end
function Array.__add(a, b) return reference.map(a, b, add) end
function Array.__mul(a, b) return reference.map(a, b, multiply) end

return reference
