-- Soft discs that bounce off each other and the walls of a box. Sorting them by the cells of a grid puts each one's
-- neighbours in three short stretches of the array.
--   lua5.4 examples/particles.lua [PARTICLES [STEPS]]
local gpu = require "gpu"
local cli = dofile(debug.getinfo(1, "S").source:match "^@(.-)[^/]*$" .. "cli.lua")

local count, steps = cli.arguments(arg, { "PARTICLES", 1e5 }, { "STEPS", 100, least = 0 })
local STIFFNESS, DT = 50, 0.01
local side = math.ceil(math.sqrt(count)) -- of the box, in cells; a cell is as wide as a disc

local particles = gpu.map(gpu.random(count, { seed = 1 }), gpu.random(count, { seed = 2 }), function(x, y)
  return { position = gpu.vec(x, y) * side, velocity = gpu.vec(0.0, 0.0) }
end)

local function line_of(coordinate) return gpu.clamp(math.floor(coordinate) + 1, 1, side) end
local function cell_at(row, column) return (row - 1) * side + column end
local function cell_of(p) return cell_at(line_of(p.position.y), line_of(p.position.x)) end

local function push(offset)
  local distance = offset:length()
  return offset * (distance > 0 and distance < 1 and STIFFNESS * (1 - distance) / distance or 0.0)
end

for _ in cli.progress("step", steps) do
  local sorted = particles:sort { key = cell_of }
  local firsts = sorted:map(cell_of):search(gpu.range(side * side + 1)) -- where each cell's particles start
  particles = sorted:map(function(p)
    local row, column = line_of(p.position.y), line_of(p.position.x)
    local left, right = math.max(column - 1, 1), math.min(column + 1, side)
    local force = (gpu.clamp(p.position, 0, side) - p.position) * STIFFNESS -- of the walls
    for r = math.max(row - 1, 1), math.min(row + 1, side) do
      for j = firsts[cell_at(r, left)], firsts[cell_at(r, right) + 1] - 1 do
        force = force + push(p.position - sorted[j].position)
      end
    end
    p.velocity = p.velocity + force * DT
    p.position = p.position + p.velocity * DT
    return p
  end)
end

local centre = particles:field("position"):mean()
print(("energy: %.9f"):format(particles:map(function(p) return p.velocity:dot(p.velocity) / 2 end):mean()))
print(("centre: %.9f %.9f"):format(centre.x, centre.y))
