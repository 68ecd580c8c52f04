-- Renders the scene of tracer.lua on the device.
--   lua5.4 examples/path_tracer.lua [PICTURE.png [WIDTH [SAMPLES]]]
local gpu = require "gpu"
local image = require "gpu.image"
local folder = debug.getinfo(1, "S").source:match "^@(.-)[^/]*$"
local cli, scene = dofile(folder .. "cli.lua"), dofile(folder .. "tracer.lua")

local path, width, samples =
  cli.arguments(arg, { "PICTURE.png", "path_tracer.png" }, { "WIDTH", 640, least = 2 }, { "SAMPLES", 32 })
local height = width * 9 // 16
local view = { width = width, height = height, samples = samples, bounces = 8 }

local function render(top, rows)
  local function pixel(row, column) return scene:pixel(top + row, column, view) end
  return gpu.stack({ gpu.generate({ rows, width }, pixel, { dtype = "u8", seed = top }) }, { axis = 3 })
end

print(("device:    %s (%s)"):format(gpu.device().name, gpu.device().id))
render(0, 1):tobytes() -- compiles, so that the time below is the drawing's

-- A band has enough rays to keep the device busy, and few enough to show progress.
local rows = math.max((gpu.device().kind == "gpu" and 1 << 25 or 1 << 17) // (width * samples), 1)
local picture, start = gpu.zeros({ height, width, 3 }, "u8"), gpu.clock()
for band in cli.progress("band", math.ceil(height / rows)) do
  local top, bottom = (band - 1) * rows, math.min(band * rows, height)
  picture:slice(top + 1, bottom):assign(render(top, bottom - top))
end
gpu.sync()
local seconds = gpu.clock() - start

image.save(picture, path)
print(("picture:   %s, %d x %d, %d rays a pixel"):format(path, width, height, samples))
print(("time:      %.1f ms"):format(seconds * 1e3))

-- Plain Lua would take long over the whole picture, so it sends a few rays through each pixel of the diagonal.
view.samples, start = 8, gpu.clock()
for column = 1, width do scene:pixel(column * height // width, column, view) end
print(("speed-up:  about %.0fx"):format((gpu.clock() - start) * height * samples / view.samples / seconds))
