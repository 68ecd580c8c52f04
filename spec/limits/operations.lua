-- Prints a result of each of the module's operations, given only functions that have no loops.
local gpu = require "gpu"

local function show(value)
  value = type(value) == "userdata" and value:totable() or value
  if math.type(value) == "float" then return ("%.3f"):format(value + 1e-7) end
  if type(value) ~= "table" then return tostring(value) end
  local parts = {}
  for key, item in pairs(value) do parts[#parts + 1] = key .. "=" .. show(item) end
  table.sort(parts)
  return "{" .. table.concat(parts, " ") .. "}"
end

local function add(a, b) return a + b end
local function add_records(a, b) return { x = a.x + b.x } end
local function is_odd(x) return x % 2 == 1 end
local function greater(a, b) return a > b end

local numbers = gpu.generate(100, function(i) return i * 37 % 23 end)
local keys = numbers % 3 + 1
local cube = gpu.range(120):reshape { 4, 5, 6 }
local records = numbers:map(function(x) return { x = x } end)
local jagged = gpu.array { gpu.range(90):totable(), { 1 }, { 2, 3 } }
local words = gpu.array { "pear", "peach", "apple", "pear" }

for _, case in ipairs {
  { "sum", numbers }, { "argmin", numbers }, { "var", numbers }, { "reduce", numbers, add },
  { "reduce", records, add_records }, { "max", words },
  { "transpose", cube }, { "take", cube, 2, 3 }, { "concat", numbers, numbers }, { "stack", { cube, cube } },
  { "gather", numbers, { 3, 1 } }, { "gather", jagged, { 3, 1 } },
  { "sort", numbers }, { "argsort", numbers, greater }, { "sort", words }, { "search", gpu.range(100), numbers },
  { "sum", cube, { axis = 2 } }, { "var", jagged, { axis = 2 } }, { "reduce", jagged, add, { axis = 2 } },
  { "matmul", cube[1], cube[2]:transpose() },
  { "argmax", jagged, { axis = 2 } }, { "matmul", cube[1]:astype "any", cube[2]:transpose() },
  { "histogram", numbers, 5 }, { "random", 8, { seed = 1, normal = true } },
  { "cumsum", numbers }, { "diff", numbers }, { "scan", numbers, add }, { "scan", records, add_records },
  { "filter", numbers, is_odd }, { "partition", records, function(p) return is_odd(p.x) end }, { "unique", numbers },
  { "find", numbers, is_odd }, { "reduce_by", keys, numbers, add }, { "reduce_by", keys, records, add_records },
  { "scatter", gpu.zeros(3), keys, numbers }, { "scatter", gpu.zeros(3, "i32"), keys, numbers, add },
  { "scatter", gpu.zeros(3, { dtype = { x = "i64" } }), keys, records, add_records },
  { "stencil", cube, function(n) return n(1, 0) + n(0, -1) end, { edge = "wrap" } },
  { "convolve", cube, gpu.range(15):reshape { 3, 5 } },
  { "fft", numbers:slice(1, 16) }, { "ifft", numbers:slice(1, 17), numbers:slice(1, 17) },
} do
  print(case[1], select(2, pcall(function()
    local first, second = gpu[case[1]](table.unpack(case, 2))
    return show(first or case[2]), show(second)
  end)))
end
