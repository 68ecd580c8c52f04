-- Complex numbers and quaternions, on a small class system with inheritance.
local function class(parent)
  local new_class = {}
  for key, value in pairs(parent or {}) do
    if key:sub(1, 2) == "__" then new_class[key] = value end
  end
  new_class.__index, new_class.class, new_class.super = new_class, new_class, parent
  return setmetatable(new_class, {
    __index = parent,
    __call = function(self, ...)
      local instance = setmetatable({}, self)
      instance:init(...)
      return instance
    end,
  })
end

local Number = class()

function Number:is_a(wanted)
  local ancestor = self.class
  while ancestor and ancestor ~= wanted do ancestor = ancestor.super end
  return ancestor ~= nil
end

local function coerce(a, b)
  if type(a) == "number" then return b.class(a), b end
  if type(b) == "number" then return a, a.class(b) end
  assert(b:is_a(a.class), "the operands are of different classes")
  return a, b
end

function Number.__add(a, b)
  a, b = coerce(a, b)
  return a:plus(b)
end

function Number.__mul(a, b)
  a, b = coerce(a, b)
  return a:times(b)
end

function Number.__unm(a) return a * -1 end

function Number.__sub(a, b) return a + -b end

function Number.__div(a, b)
  a, b = coerce(a, b)
  return a * b:conjugate() * (1 / b:norm())
end

function Number.__pow(base, exponent)
  local result = base.class(1)
  for _ = 1, math.abs(exponent) do result = result * base end
  return exponent < 0 and 1 / result or result
end

function Number:norm()
  local sum = 0
  for _, part in ipairs { self:parts() } do sum = sum + part * part end
  return sum
end

function Number:abs() return math.sqrt(self:norm()) end

local Complex = class(Number)

function Complex:init(re, im) self.re, self.im = re or 0, im or 0 end

function Complex:parts() return self.re, self.im end

function Complex:conjugate() return Complex(self.re, -self.im) end

function Complex:plus(z) return Complex(self.re + z.re, self.im + z.im) end

function Complex:times(z) return Complex(self.re * z.re - self.im * z.im, self.re * z.im + self.im * z.re) end

Complex.i = Complex(0, 1)

-- A quaternion is a pair of complex numbers, a + b j.
local Quaternion = class(Number)

function Quaternion:init(w, x, y, z)
  if type(w) == "table" then
    self.a, self.b = w, x
  else
    self.a, self.b = Complex(w, x), Complex(y, z)
  end
end

function Quaternion.rotation(angle, x, y, z)
  local scale = math.sin(angle / 2) / math.sqrt(x * x + y * y + z * z)
  return Quaternion(math.cos(angle / 2), x * scale, y * scale, z * scale)
end

function Quaternion:parts() return self.a.re, self.a.im, self.b:parts() end

function Quaternion:conjugate() return Quaternion(self.a:conjugate(), -self.b) end

function Quaternion:plus(q) return Quaternion(self.a + q.a, self.b + q.b) end

function Quaternion:times(q)
  return Quaternion(self.a * q.a - self.b * q.b:conjugate(), self.a * q.b + self.b * q.a:conjugate())
end

function Quaternion:rotate(...) return select(2, (self * Quaternion(0, ...) / self):parts()) end

return { Complex = Complex, Quaternion = Quaternion }
