-- Vectors of two to four numbers. On a device their tables vanish, and they cost what their arithmetic costs.
local checks = require "gpu.mathematics.checks"

local clamp = require("gpu.core").mathematics.clamp
local number, setmetatable, sqrt, type = checks.number, setmetatable, math.sqrt, type

local vector = {}
---@type table<string, any>
local metatable = { __name = "gpu.vec" }

local function make(x, y, z, w)
  return setmetatable({ x = x, y = y, z = z, w = w }, metatable)
end

--- Any record with `x` and `y` will do.
---@param value any
---@return boolean
local function is_vector(value)
  return type(value) == "table" and value.x ~= nil and value.y ~= nil
end
vector.is_vector = is_vector

local function check(name, position, value)
  if not is_vector(value) then
    checks.bad_argument(name, position, "vector expected, got " .. type(value))
  end
end

local function size(v)
  return v.z == nil and 2 or v.w == nil and 3 or 4
end

local function check_sizes(a, b)
  if size(a) ~= size(b) then
    checks.fail("attempt to combine vectors of " .. size(a) .. " and " .. size(b) .. " components")
  end
end

---@param x number
---@param y number
---@param z? number
---@param w? number
---@return gpu.Vector
function vector.new(x, y, z, w, extra)
  x, y = number("vec", 1, x), number("vec", 2, y)
  if extra ~= nil then
    checks.bad_argument("vec", 5, "a vector has at most 4 components")
  elseif w ~= nil then
    return make(x, y, number("vec", 3, z), number("vec", 4, w))
  elseif z ~= nil then
    return make(x, y, number("vec", 3, z))
  end
  return make(x, y)
end

local function components(operand)
  if type(operand) == "number" then
    return operand, operand, operand, operand
  elseif not is_vector(operand) then
    checks.fail("attempt to combine a vector with a " .. type(operand) .. " value")
  end
  return operand.x, operand.y, operand.z, operand.w
end

--- `f` of each pair of components. One of the two may be a number, which stands for each.
---@param f fun(a: number, b: number): number
---@param a gpu.Vector|number
---@param b gpu.Vector|number
---@return gpu.Vector
local function combine(f, a, b)
  local ax, ay, az, aw = components(a)
  local bx, by, bz, bw = components(b)
  if type(a) == type(b) then
    check_sizes(a, b)
  end
  return make(f(ax, bx), f(ay, by), az and bz and f(az, bz), aw and bw and f(aw, bw))
end

local function second(_, b) return b end

--- `value` as a vector of the size of `like`.
---@param like gpu.Vector
---@param value gpu.Vector|number
---@return gpu.Vector
local function spread(like, value)
  return combine(second, like, value)
end
vector.spread = spread

---@param v gpu.Vector
---@param low gpu.Vector|number
---@param high gpu.Vector|number
---@return gpu.Vector
function vector.clamp(v, low, high)
  local l, h = spread(v, low), spread(v, high)
  return make(clamp(v.x, l.x, h.x), clamp(v.y, l.y, h.y), v.z and clamp(v.z, l.z, h.z), v.w and clamp(v.w, l.w, h.w))
end

---@param a gpu.Vector
---@param b gpu.Vector
---@return number
function vector.dot(a, b)
  check("dot", 1, a)
  check("dot", 2, b)
  check_sizes(a, b)
  local sum = a.x * b.x + a.y * b.y
  if a.z then
    sum = sum + a.z * b.z
  end
  if a.w then
    sum = sum + a.w * b.w
  end
  return sum
end

local function check_three(position, v)
  check("cross", position, v)
  if size(v) ~= 3 then
    checks.bad_argument("cross", position, "3 components expected, got " .. size(v))
  end
end

---@param a gpu.Vector
---@param b gpu.Vector
---@return gpu.Vector
function vector.cross(a, b)
  check_three(1, a)
  check_three(2, b)
  return make(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)
end

-- By `^`, so that the squares of integers do not wrap.
local function length(v)
  local sum = v.x ^ 2 + v.y ^ 2
  if v.z then
    sum = sum + v.z ^ 2
  end
  if v.w then
    sum = sum + v.w ^ 2
  end
  return sqrt(sum)
end

---@param v gpu.Vector
---@return number
function vector.length(v)
  check("length", 1, v)
  return length(v)
end

local function divide(a, b) return a / b end

--- A vector of no length stays as it is.
---@param v gpu.Vector
---@return gpu.Vector
function vector.normalize(v)
  check("normalize", 1, v)
  local divisor = length(v)
  return combine(divide, v, divisor == 0 and 1.0 or divisor)
end

local function unpack(v)
  if v.z == nil then
    return v.x, v.y
  elseif v.w == nil then
    return v.x, v.y, v.z
  end
  return v.x, v.y, v.z, v.w
end

for event, f in pairs {
  __add = function(a, b) return a + b end,
  __sub = function(a, b) return a - b end,
  __mul = function(a, b) return a * b end,
  __div = divide,
  __idiv = function(a, b) return a // b end,
  __mod = function(a, b) return a % b end,
  __pow = function(a, b) return a ^ b end,
} do
  metatable[event] = function(a, b) return combine(f, a, b) end
end

function metatable.__unm(v)
  return make(-v.x, -v.y, v.z and -v.z, v.w and -v.w)
end

function metatable.__eq(a, b)
  return a.x == b.x and a.y == b.y and a.z == b.z and a.w == b.w
end

function metatable.__tostring(v)
  return "vec(" .. v.x .. ", " .. v.y .. (v.z and ", " .. v.z or "") .. (v.w and ", " .. v.w or "") .. ")"
end

metatable.__index =
  { dot = vector.dot, cross = vector.cross, length = vector.length, normalize = vector.normalize, unpack = unpack }

return vector
