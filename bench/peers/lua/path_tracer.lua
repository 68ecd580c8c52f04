-- Times the path tracer's workload in plain Lua on one core, and prints records for report.lua. The whole picture
-- would take many minutes, so it draws pixels scattered evenly over it, and scales the time.
local scene = dofile((arg[0]:match("^(.*/)") or "./") .. "../../../examples/tracer.lua")

local PIXELS = 2000
local view = { width = 1280, height = 720, samples = 16, bounces = 8 }
local count = view.width * view.height

local start = os.clock()
for k = 1, PIXELS do
  local at = math.floor(k * (math.sqrt(5) - 1) / 2 % 1 * count)
  scene:pixel(at // view.width + 1, at % view.width + 1, view)
end
local ms = (os.clock() - start) * 1e3 * count / PIXELS
print("lua", "path tracer", "ms", ms)
print("lua", "small path tracer", "ms", ms / 16)
print("lua", "small path tracer", "share", 16 * PIXELS / count)
