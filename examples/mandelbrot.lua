-- Computes the Mandelbrot set with one Lua function, on the device and then in plain Lua. It needs no other file.
--   lua5.4 examples/mandelbrot.lua [SIZE [PICTURE.png]]
local gpu = require "gpu"

local size, path, limit = math.tointeger(tonumber(arg[1] or 768)), arg[2] or "mandelbrot.png", 256
if not size or size < 1 or #arg > 2 then
  io.stderr:write(("usage: lua5.4 %s [SIZE>=1 [PICTURE.png]]\n"):format(arg[0]))
  os.exit(2)
end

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
  local start = gpu.clock()
  local counts = gpu.generate({ size, size }, escape):eval()
  gpu.sync()
  return gpu.clock() - start, counts
end

print(("device:    %s (%s)"):format(gpu.device().name, gpu.device().id))
local first_seconds = on_device()
local seconds, counts = on_device()

local lua_seconds, inside = 0, 0
for i = 1, size do
  local expected, start = {}, gpu.clock()
  for j = 1, size do expected[j] = escape(i, j) end
  lua_seconds = lua_seconds + gpu.clock() - start
  for j, n in ipairs(counts[i]:totable()) do
    assert(n == expected[j], "the device and plain Lua disagree")
    if n == limit then inside = inside + 1 end
  end
  if lua_seconds > 2 and i % 32 == 0 then io.stderr:write(("plain Lua: row %d of %d\r"):format(i, size)) end
end

print(("result:    %d of %d points are in the set; every count matches plain Lua"):format(inside, size * size))
print(("time:      %.2f ms (%.0f ms the first time, with compilation); plain Lua takes %.0f ms"):format(
  seconds * 1e3, first_seconds * 1e3, lua_seconds * 1e3))
print(("speed-up:  %.1fx"):format(lua_seconds / seconds))

local function colour(n)
  local t = n < limit and n / (n + 14) or 0
  return gpu.u8(math.min(5 + 420 * t * t * t, 255)), gpu.u8(8 + 240 * t), gpu.u8(20 + 650 * t * (1 - t))
end

local picture = gpu.stack({ counts:map(colour, "u8") }, { axis = 3 })
local is_saved, reason = pcall(function() require("gpu.image").save(picture, path) end)
print(("picture:   %s"):format(is_saved and path or "none: " .. reason))
if arg[2] and not is_saved then os.exit(1) end
