-- A path tracer in plain Lua, with classes for vectors, shapes and materials. Nothing here knows of a GPU.
local folder = debug.getinfo(1, "S").source:match "^@(.-)[^/]*$"
local function part(name, ...) return assert(loadfile(folder .. "tracer/" .. name .. ".lua"))(...) end

local function class()
  local methods = {}
  methods.__index = methods
  return setmetatable(methods, { __call = function(_, fields) return setmetatable(fields, methods) end })
end

local vec = part("vector")
local Matte, Metal, Glass = part("materials", class, vec)
local Sphere, Plane = part("shapes", class)
local Scene = class()

function Scene:trace(ray, bounces)
  local nearest = false
  for _, shape in ipairs(self.shapes) do
    nearest = shape:hit(ray, nearest and nearest.distance or math.huge) or nearest
  end
  if not nearest then return self.horizon + (self.zenith - self.horizon) * math.abs(ray.direction.y) end
  local direction, tint = nearest.material:scatter(ray.direction, nearest)
  if not direction or bounces == 0 then return vec(0, 0, 0) end
  return tint * self:trace({ origin = nearest.point, direction = direction }, bounces - 1)
end

-- The red, green and blue of one pixel, from 0 to 255.
function Scene:pixel(row, column, view)
  local sum = vec(0, 0, 0)
  for _ = 1, view.samples do
    local x = (column - math.random() - view.width / 2) / view.height
    local y = (view.height / 2 - row + math.random()) / view.height
    sum = sum + self:trace({ origin = self.eye, direction = vec(x, y - 0.2, 1.2):unit() }, view.bounces)
  end
  local function byte(light) return math.floor(255 * math.sqrt(math.min(light / view.samples, 1))) end
  return byte(sum.x), byte(sum.y), byte(sum.z)
end

local tiles = Matte { colour = vec(0.8, 0.8, 0.8), checks = vec(0.3, 0.3, 0.35) }
local shapes = {
  Plane { normal = vec(0, 1, 0), height = 0, material = tiles },
  Sphere { centre = vec(-2.1, 1, 0.5), radius = 1, material = Matte { colour = vec(0.8, 0.2, 0.15) } },
  Sphere { centre = vec(0, 1, 0), radius = 1, material = Glass { colour = vec(1, 1, 1), index = 1.5 } },
  Sphere { centre = vec(2.1, 1, 0.5), radius = 1, material = Metal { colour = vec(0.9, 0.75, 0.4), blur = 0.05 } },
}
for i = 1, 8 do
  local centre, colour = vec(0.7 * i - 3.15, 0.25, -1.5 - i % 3 * 0.3), vec(i / 9, 0.6, 1 - i / 9)
  local material = i % 2 == 0 and Metal { colour = colour, blur = 0.3 } or Matte { colour = colour }
  shapes[#shapes + 1] = Sphere { centre = centre, radius = 0.25, material = material }
end

return Scene { shapes = shapes, eye = vec(0, 2, -6), horizon = vec(1, 1, 1), zenith = vec(0.4, 0.6, 1) }
