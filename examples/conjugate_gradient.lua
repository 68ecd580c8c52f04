-- Solves A x = b for a sparse matrix by conjugate gradients: the temperature of a heated plate whose edge is kept at 0.
--   lua5.4 examples/conjugate_gradient.lua [SIDE [STEPS]]
local gpu = require "gpu"
local cli = dofile(debug.getinfo(1, "S").source:match "^@(.-)[^/]*$" .. "cli.lua")

local side, limit = cli.arguments(arg, { "SIDE", 300 }, { "STEPS", 2000 })
local size = side * side

-- Each row lists its entries that are not zero. Rows of different lengths make a jagged array.
local rows = {}
for i = 1, size do
  local row, x = { { column = i, value = 4.0 } }, (i - 1) % side + 1
  for _, j in ipairs { i - side, x > 1 and i - 1 or 0, x < side and i + 1 or 0, i + side } do
    if j >= 1 and j <= size then row[#row + 1] = { column = j, value = -1.0 } end
  end
  rows[i] = row
end
local A = gpu.array(rows)

local function times(matrix, vector)
  return matrix:rows():map(function(row)
    local sum = 0.0
    for _, entry in ipairs(row) do sum = sum + entry.value * vector[entry.column] end
    return sum
  end)
end

-- A lazy product stays on the device, as an array of one element.
local function dot(a, b) return a:dot(b, { lazy = true }) end

local b = gpu.full(size, 1 / size)
local x, residual, direction = gpu.zeros(size), b, b
local error2 = dot(residual, residual)
local goal, steps = 1e-20 * error2[1], 0
for step in cli.progress("step", limit) do
  local image = times(A, direction):eval()
  local length, previous = error2 / dot(direction, image), error2
  x, residual = (x + length * direction):eval(), (residual - length * image):eval()
  error2 = dot(residual, residual)
  direction = residual + error2 / previous * direction
  steps = step
  if error2[1] <= goal then break end
end

print(("steps:    %d"):format(steps))
print(("hottest:  %.9f"):format(x:max()))
print(("residual: %.3e"):format(math.sqrt(error2[1])))
