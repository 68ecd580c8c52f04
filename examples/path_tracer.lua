-- Renders the scene of tracer.lua on the device, and writes it as a PPM picture.
--   lua5.4 path_tracer.lua [picture.ppm] [width] [samples]
package.path = (arg[0]:match("^.*/") or "") .. "?.lua;" .. package.path
local gpu = require "gpu"
local scene = require "tracer"

local path, width = arg[1] or "picture.ppm", tonumber(arg[2]) or 640
local view = { width = width, height = width * 9 // 16, samples = tonumber(arg[3]) or 32, bounces = 8 }

local function pixel(row, column) return scene:pixel(row, column, view) end

local function render()
  local start = gpu.clock()
  local channels = { gpu.generate({ view.height, view.width }, pixel, "u8") }
  return gpu.stack(channels, { axis = 3 }):tobytes(), gpu.clock() - start
end

print(("device:    %s (%s)"):format(gpu.device().name, gpu.device().id))
local _, first_seconds = render()
local bytes, seconds = render()

local file <close> = assert(io.open(path, "wb"))
assert(file:write(("P6 %d %d 255\n"):format(view.width, view.height), bytes))
print(("picture:   %s, %d x %d, %d rays a pixel"):format(path, view.width, view.height, view.samples))

-- Plain Lua would take long over the whole picture, so it draws the diagonal.
local start = gpu.clock()
for column = 1, view.width do pixel(column * view.height // view.width, column) end
local lua_seconds = (gpu.clock() - start) * view.height
print(("time:      %.1f ms (%.0f ms the first time, with compilation)"):format(seconds * 1e3, first_seconds * 1e3))
print(("speed-up:  about %.0fx"):format(lua_seconds / seconds))
