-- Computes the Mandelbrot set with one Lua function, first on the device and then in plain Lua.
--   lua5.4 mandelbrot.lua [size]
local gpu = require "gpu"

local size, limit = tonumber(arg[1]) or 768, 256

-- How many steps the point at row i, column j takes to escape.
local function escape(i, j)
  local cr, ci = -2 + 3 * (j - 1) / size, -1.5 + 3 * (i - 1) / size
  local zr, zi, n = 0, 0, 0
  while n < limit and zr * zr + zi * zi <= 4 do
    zr, zi, n = zr * zr - zi * zi + cr, 2 * zr * zi + ci, n + 1
  end
  return n
end

local function on_device()
  local counts = gpu.generate({ size, size }, escape):eval()
  gpu.sync()
  return counts
end

local function in_plain_lua()
  local rows = {}
  for i = 1, size do
    local row = {}
    for j = 1, size do row[j] = escape(i, j) end
    rows[i] = row
  end
  return rows
end

local function timed(work)
  local start = gpu.clock()
  local result = work()
  return gpu.clock() - start, result
end

print(("device:    %s (%s)"):format(gpu.device().name, gpu.device().id))
local first_seconds = timed(on_device)
local device_seconds, counts = timed(on_device)
local lua_seconds, expected = timed(in_plain_lua)

local inside = 0
for i, row in ipairs(counts:totable()) do
  for j, n in ipairs(row) do
    assert(n == expected[i][j], "the device and plain Lua disagree")
    if n == limit then inside = inside + 1 end
  end
end

print(("result:    %d of %d points are in the set; every count matches plain Lua"):format(inside, size * size))
print(("time:      %.2f ms (%.0f ms the first time, with compilation); plain Lua takes %.0f ms"):format(
  device_seconds * 1e3, first_seconds * 1e3, lua_seconds * 1e3))
print(("speed-up:  %.1fx"):format(lua_seconds / device_seconds))
