-- Where a ray meets a surface.
local class = ...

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

return Sphere, Plane
