-- The mathematics, vectors and images of the device library. Each works on the host and on a device.
local checks = require "gpu.mathematics.checks"
local colour = require "gpu.mathematics.colour"
local core = require "gpu.core"
local vector = require "gpu.mathematics.vector"

local array_dot, target = core.entry(require("gpu.reductions").dot, "dot"), core.intrinsics.target
local clamp, is_vector, number = core.mathematics.clamp, vector.is_vector, checks.number

---@type table<string, function>
local mathematics = {
  vec = vector.new,
  cross = vector.cross,
  length = vector.length,
  normalize = vector.normalize,
  sample = require "gpu.mathematics.sample",
  pack_rgba = colour.pack,
  unpack_rgba = colour.unpack,
}

--- Of numbers or of each component of vectors. The result is an integer only if all three are.
---@param x number|gpu.Vector
---@param low number|gpu.Vector
---@param high number|gpu.Vector
---@return number|gpu.Vector
function mathematics.clamp(x, low, high)
  if is_vector(x) then
    return vector.clamp(x --[[@as gpu.Vector]], low, high)
  end
  return clamp(number("clamp", 1, x), number("clamp", 2, low), number("clamp", 3, high))
end

local function blendable(position, value)
  return (type(value) == "table" or type(value) == "userdata") and value or number("mix", position, value)
end

--- `a + (b - a) * t`, of anything that has those operators.
---@generic T
---@param a T
---@param b T
---@param t number|T
---@return T
function mathematics.mix(a, b, t)
  a, b, t = blendable(1, a), blendable(2, b), blendable(3, t)
  return a + (b - a) * t
end

require("gpu.standard")["gpu.dot"] = function(a, b, options)
  if is_vector(a) then
    return vector.dot(a, b)
  elseif target() == "lua" then
    return array_dot(a, b, options)
  end
  return checks.fail("inside a device function gpu.dot takes only vectors: make them with gpu.vec, or write a loop")
end

for name, fn in pairs(core.mathematics) do
  mathematics[name] = mathematics[name] or fn
end

return mathematics
