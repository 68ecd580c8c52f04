-- A colour in 32 bits, red in the lowest byte: stored as u32, its bytes are in the order R, G, B, A.
local checks = require "gpu.mathematics.checks"
local is_vector = require("gpu.mathematics.vector").is_vector

local floor, max, min, tointeger = math.floor, math.max, math.min, math.tointeger

local colour = {}

-- Only NaN is left without an integer.
local function byte(position, level)
  level = min(max(checks.number("pack_rgba", position, level) * 255.0, 0.0), 255.0)
  return tointeger(floor(level + 0.5)) or 0
end

--- Each channel is clamped to 0..1 and rounded to the nearest of 256 levels.
---@param r number|gpu.Vector or all the channels
---@param g? number
---@param b? number
---@param a? number 1 by default
---@return integer
function colour.pack(r, g, b, a)
  if is_vector(r) then
    local v = r --[[@as gpu.Vector]]
    r, g, b, a = v.x, v.y, v.z, v.w or g
  end
  return byte(1, r) | byte(2, g) << 8 | byte(3, b) << 16 | (a == nil and 255 or byte(4, a)) << 24
end

---@param packed integer only its low 32 bits count
---@return number r, number g, number b, number a # from 0 to 1
function colour.unpack(packed)
  packed = tointeger(checks.number("unpack_rgba", 1, packed))
    or checks.bad_argument("unpack_rgba", 1, "number has no integer representation")
  return (packed & 255) / 255, (packed >> 8 & 255) / 255, (packed >> 16 & 255) / 255, (packed >> 24 & 255) / 255
end

return colour
