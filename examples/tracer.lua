-- A path tracer in plain Lua, with classes for vectors, shapes and materials. Nothing here knows of a GPU.
local Vec = {}
Vec.__index = Vec

local function vec(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vec) end

function Vec.__add(a, b) return vec(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vec.__sub(a, b) return vec(a.x - b.x, a.y - b.y, a.z - b.z) end

function Vec.__mul(a, b)
  if type(b) == "number" then return vec(a.x * b, a.y * b, a.z * b) end
  return vec(a.x * b.x, a.y * b.y, a.z * b.z)
end

function Vec:dot(b) return self.x * b.x + self.y * b.y + self.z * b.z end
function Vec:unit() return self * (1 / math.sqrt(self:dot(self))) end
function Vec:reflect(normal) return self - normal * (2 * self:dot(normal)) end

local function random_in_sphere()
  while true do
    local p = vec(2 * math.random() - 1, 2 * math.random() - 1, 2 * math.random() - 1)
    if p:dot(p) < 1 then return p end
  end
end

local function class()
  local methods = {}
  methods.__index = methods
  return setmetatable(methods, { __call = function(_, fields) return setmetatable(fields, methods) end })
end

-- A material's `scatter` gives the direction in which a ray goes on and its tint, or nothing.
local Matte, Metal, Glass = class(), class(), class()

function Matte:scatter(_, hit)
  local is_dark = self.checks and (hit.point.x // 1 + hit.point.z // 1) % 2 == 0
  return (hit.normal + random_in_sphere():unit()):unit(), is_dark and self.checks or self.colour
end

function Metal:scatter(direction, hit)
  local onward = direction:reflect(hit.normal) + random_in_sphere() * self.blur
  if onward:dot(hit.normal) > 0 then return onward:unit(), self.colour end
end

function Glass:scatter(direction, hit)
  local ratio, cosine = hit.is_outside and 1 / self.index or self.index, -direction:dot(hit.normal)
  local head_on, grazing = ((1 - ratio) / (1 + ratio)) ^ 2, 1 - cosine
  local bend = 1 - ratio ^ 2 * (1 - cosine ^ 2)
  if bend < 0 or math.random() < head_on + (1 - head_on) * (grazing ^ 2) ^ 2 * grazing then
    return direction:reflect(hit.normal), self.colour
  end
  return direction * ratio + hit.normal * (ratio * cosine - math.sqrt(bend)), self.colour
end

-- A shape's `hit` gives what a ray meets nearer than `limit`, or false.
local Sphere, Plane = class(), class()

local function hit_at(shape, ray, distance)
  local point = ray.origin + ray.direction * distance
  local normal = shape:normal_at(point)
  local is_outside = normal:dot(ray.direction) < 0
  return {
    distance = distance, point = point, normal = is_outside and normal or normal * -1, is_outside = is_outside,
    material = shape.material,
  }
end

function Sphere:normal_at(point) return (point - self.centre) * (1 / self.radius) end

function Sphere:hit(ray, limit)
  local offset = self.centre - ray.origin
  local along = offset:dot(ray.direction)
  local gap = self.radius ^ 2 - offset:dot(offset) + along ^ 2
  if gap < 0 then return false end
  local distance = along - math.sqrt(gap)
  if distance < 1e-4 then distance = along + math.sqrt(gap) end
  return distance > 1e-4 and distance < limit and hit_at(self, ray, distance)
end

function Plane:normal_at() return self.normal end

function Plane:hit(ray, limit)
  local distance = (self.height - ray.origin:dot(self.normal)) / ray.direction:dot(self.normal)
  return distance > 1e-4 and distance < limit and hit_at(self, ray, distance)
end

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
