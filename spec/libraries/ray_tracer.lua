-- A ray tracer with shadows and mirrors. A shape's hit test returns a table or false.
local Vec = {}
Vec.__index = Vec

local function vec(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vec) end

function Vec.__add(a, b) return vec(a.x + b.x, a.y + b.y, a.z + b.z) end

function Vec.__sub(a, b) return vec(a.x - b.x, a.y - b.y, a.z - b.z) end

function Vec.__mul(a, s) return vec(a.x * s, a.y * s, a.z * s) end

function Vec:dot(b) return self.x * b.x + self.y * b.y + self.z * b.z end

function Vec:unit() return self * (1 / math.sqrt(self:dot(self))) end

local BLACK, SKY, NEAREST = vec(0, 0, 0), vec(0.5, 0.7, 1), 1e-6

local Ray = {}
Ray.__index = Ray

function Ray.new(origin, direction) return setmetatable({ origin = origin, direction = direction:unit() }, Ray) end

function Ray:at(distance) return self.origin + self.direction * distance end

local Matte = {}
Matte.__index = Matte

function Matte.new(colour, shine) return setmetatable({ colour = colour, shine = shine }, Matte) end

function Matte:colour_at() return self.colour end

local Checks = {}
Checks.__index = Checks

function Checks.new(even, odd) return setmetatable({ even = even, odd = odd }, Checks) end

function Checks:colour_at(point)
  return (math.floor(point.x) + math.floor(point.z)) % 2 == 0 and self.even or self.odd
end

local Sphere = {}
Sphere.__index = Sphere

function Sphere.new(centre, radius, material)
  return setmetatable({ centre = centre, radius = radius, material = material }, Sphere)
end

function Sphere:hit(ray)
  local offset = self.centre - ray.origin
  local along = offset:dot(ray.direction)
  local gap = self.radius ^ 2 - offset:dot(offset) + along ^ 2
  if gap < 0 then return false end
  local distance = along - math.sqrt(gap)
  if distance < NEAREST then return false end
  return { distance = distance, normal = (ray:at(distance) - self.centre):unit(), shape = self }
end

local Plane = {}
Plane.__index = Plane

function Plane.new(normal, height, material)
  return setmetatable({ normal = normal, height = height, material = material }, Plane)
end

function Plane:hit(ray)
  local slope = self.normal:dot(ray.direction)
  if slope >= 0 then return false end
  local distance = (self.height - self.normal:dot(ray.origin)) / slope
  return distance > NEAREST and { distance = distance, normal = self.normal, shape = self }
end

local Scene = {}
Scene.__index = Scene

function Scene.new(shapes, lights) return setmetatable({ shapes = shapes, lights = lights }, Scene) end

function Scene:nearest(ray)
  local best = false
  for _, shape in ipairs(self.shapes) do
    local hit = shape:hit(ray)
    if hit and (not best or hit.distance < best.distance) then best = hit end
  end
  return best
end

function Scene:brightness(point, normal)
  local sum = 0.1
  for _, light in ipairs(self.lights) do
    local ray = Ray.new(point, light.position - point)
    if not self:nearest(ray) then sum = sum + light.power * math.max(0, normal:dot(ray.direction)) end
  end
  return sum
end

function Scene:trace(ray, bounces)
  if bounces < 0 then return BLACK end
  local hit = self:nearest(ray)
  if not hit then return SKY end
  local point, material = ray:at(hit.distance), hit.shape.material
  local colour = material:colour_at(point) * self:brightness(point, hit.normal)
  if material.shine then
    local mirrored = ray.direction - hit.normal * (2 * ray.direction:dot(hit.normal))
    colour = colour + self:trace(Ray.new(point, mirrored), bounces - 1) * material.shine
  end
  return colour
end

return { vec = vec, Ray = Ray, Matte = Matte, Checks = Checks, Sphere = Sphere, Plane = Plane, Scene = Scene }
