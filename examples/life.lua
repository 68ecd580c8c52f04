-- Conway's Life on a grid that wraps round. Cells glow for a while after they die, so the picture shows their past.
--   lua5.4 examples/life.lua [SIDE [GENERATIONS [PICTURE.png]]]
local gpu = require "gpu"
local image = require "gpu.image"
local cli = dofile(debug.getinfo(1, "S").source:match "^@(.-)[^/]*$" .. "cli.lua")

local side, generations, path =
  cli.arguments(arg, { "SIDE", 512 }, { "GENERATIONS", 200, least = 0 }, { "PICTURE.png", "life.png" })
local ALIVE = 255

-- Noise, mirrored as in a kaleidoscope. The rule keeps the symmetry.
local noise = gpu.random({ side, side }, { seed = 1 })
local cells = gpu.generate({ side, side }, function(row, column)
  local y, x = math.abs(2 * row - side - 1) + 1, math.abs(2 * column - side - 1) + 1
  return noise[math.min(x, y)][math.max(x, y)] < 0.4 and ALIVE or 0
end, "u8")

local function rule(near)
  local crowd = 0 -- with the cell itself
  for down = -1, 1 do
    for right = -1, 1 do crowd = crowd + (near(down, right) == ALIVE and 1 or 0) end
  end
  if crowd == 3 or crowd == 4 and near(0, 0) == ALIVE then return ALIVE end
  return near(0, 0) * 63 // 64
end

for _ in cli.progress("generation", generations) do
  local old <close> = cells -- frees it now; the collector would, later
  cells = old:stencil(rule, { edge = "wrap", dtype = "u8" })
end

local function colour(cell)
  if cell == ALIVE then return 255, 250, 215 end
  local glow = cell / ALIVE
  return gpu.u8(10 + 70 * glow * glow), gpu.u8(12 + 190 * glow * glow), gpu.u8(35 + 185 * glow)
end

image.save(gpu.stack({ cells:map(colour, "u8") }, { axis = 3 }), path)
print(("alive:   %d"):format(cells:count(function(cell) return cell == ALIVE end)))
print(("picture: %s"):format(path))
