-- What a surface does to light.
local class, vec = ...

local function random_in_sphere()
  while true do
    local p = vec(2 * math.random() - 1, 2 * math.random() - 1, 2 * math.random() - 1)
    if p:dot(p) < 1 then return p end
  end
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

return Matte, Metal, Glass
