-- Vectors in three dimensions: Vector(), Vector(s), Vector(x, y, z), Vector{ x, y, z } or Vector(other).
local Vector = {}
local methods = {}

local AXES = { "x", "y", "z" }

local function new(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vector) end

local function is_vector(value) return getmetatable(value) == Vector end

setmetatable(Vector, {
  __call = function(_, ...)
    local count, first = select("#", ...), ...
    if count == 0 then return new(0, 0, 0) end
    if count == 3 then return new(...) end
    assert(count == 1, "Vector takes 0, 1 or 3 arguments, not " .. count)
    if type(first) == "number" then return new(first, first, first) end
    if is_vector(first) then return new(first:unpack()) end
    return new(table.unpack(first))
  end,
})

function Vector.__index(v, key)
  if type(key) == "number" then return rawget(v, AXES[key]) end
  if key == "length" then return math.sqrt(v:dot(v)) end
  return methods[key]
end

function Vector.__newindex(v, key, value)
  if not AXES[key] then error("a vector has no field " .. tostring(key), 2) end
  rawset(v, AXES[key], value)
end

function Vector.__add(a, b)
  assert(is_vector(a) and is_vector(b), "cannot add a " .. type(a) .. " and a " .. type(b))
  return Vector(a.x + b.x, a.y + b.y, a.z + b.z)
end

function Vector.__sub(a, b) return Vector(a.x - b.x, a.y - b.y, a.z - b.z) end

function Vector.__unm(a) return Vector(-a.x, -a.y, -a.z) end

function Vector.__mul(a, b)
  if not is_vector(a) then return b * a end
  if not is_vector(b) then b = Vector(b) end
  return Vector(a.x * b.x, a.y * b.y, a.z * b.z)
end

function Vector.__div(a, divisor) return a * (1 / divisor) end

function Vector.__eq(a, b) return a.x == b.x and a.y == b.y and a.z == b.z end

function Vector.__lt(a, b) return a.length < b.length end

function Vector.__len() return 3 end

function Vector.__tostring(v) return ("(%g, %g, %g)"):format(v:unpack()) end

function methods:unpack() return self.x, self.y, self.z end

function methods:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end

function methods:cross(b)
  return Vector(self.y * b.z - self.z * b.y, self.z * b.x - self.x * b.z, self.x * b.y - self.y * b.x)
end

function methods:normalized()
  local length = self.length
  return length > 0 and self / length or self
end

function methods:reflect(normal) return self - 2 * self:dot(normal) * normal end

function methods:limit(most)
  if self.length > most then self.x, self.y, self.z = (self:normalized() * most):unpack() end
  return self
end

function methods:map(f)
  local result = Vector()
  for i = 1, #self do result[i] = f(self[i], i) end
  return result
end

function Vector.longest(first, ...)
  for _, other in ipairs { ... } do
    if first < other then first = other end
  end
  return first
end

Vector.zero, Vector.up = Vector(), Vector(0, 1, 0)

return Vector
