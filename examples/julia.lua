-- Draws a Julia set: lua5.4 examples/julia.lua
local gpu = require "gpu"
local image = require "gpu.image"

local function julia(row, column)
  local x, y, n = (column - 160.5) / 100, (row - 90.5) / 100, 0
  while n < 400 and x * x + y * y < 4 do
    x, y, n = x * x - y * y - 0.8, 2 * x * y + 0.156, n + 1
  end
  local t = n / 400
  return gpu.u8(255 * math.sqrt(t)), gpu.u8(240 * t), gpu.u8(50 + 120 * t * t)
end

local red, green, blue = gpu.generate({ 180, 320 }, julia, "u8")
image.save(gpu.stack({ red, green, blue }, { axis = 3 }), "julia.png")
