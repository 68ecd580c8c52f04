-- Colours with channels from 0 to 1: conversions, blend modes and gradients.
local Colour = {}
Colour.__index = Colour

local CHANNELS = { "r", "g", "b" }

local function clamp(x) return x < 0 and 0 or x > 1 and 1 or x end

function Colour.new(r, g, b, a)
  if type(r) == "table" then return Colour.new(r.r or r[1], r.g or r[2], r.b or r[3], r.a or r[4]) end
  if type(r) == "string" then return Colour.unpacked(tonumber(r:match("^#(%x+)$"), 16)) end
  return setmetatable({ r = clamp(r), g = clamp(g), b = clamp(b), a = a or 1 }, Colour)
end

function Colour.unpacked(bits)
  return Colour.new((bits >> 16 & 255) / 255, (bits >> 8 & 255) / 255, (bits & 255) / 255)
end

function Colour:packed()
  local bits = 0
  for _, channel in ipairs(CHANNELS) do bits = bits << 8 | math.floor(self[channel] * 255 + 0.5) end
  return bits
end

function Colour.from_hsv(hue, saturation, value)
  local sector, along = math.modf(hue % 360 / 60)
  local low = value * (1 - saturation)
  local falling, rising = value * (1 - saturation * along), value * (1 - saturation * (1 - along))
  local sectors = {
    { value, rising, low }, { falling, value, low }, { low, value, rising },
    { low, falling, value }, { rising, low, value }, { value, low, falling },
  }
  return Colour.new(sectors[sector + 1])
end

function Colour:hsv()
  local high, low = math.max(self.r, self.g, self.b), math.min(self.r, self.g, self.b)
  local spread, hue = high - low, 0
  if spread == 0 then return { h = hue, s = 0, v = high } end
  if high == self.r then
    hue = (self.g - self.b) / spread % 6
  elseif high == self.g then
    hue = (self.b - self.r) / spread + 2
  else
    hue = (self.r - self.g) / spread + 4
  end
  return { h = hue * 60, s = spread / high, v = high }
end

function Colour:rotate(degrees)
  local hsv = self:hsv()
  return Colour.from_hsv(hsv.h + degrees, hsv.s, hsv.v)
end

function Colour:combine(other, f)
  local result = { a = self.a }
  for _, channel in ipairs(CHANNELS) do result[channel] = f(self[channel], other[channel]) end
  return Colour.new(result)
end

function Colour:mix(other, t)
  return self:combine(other, function(a, b) return a + (b - a) * t end)
end

local MODES = {
  darken = math.min,
  lighten = math.max,
  multiply = function(a, b) return a * b end,
  screen = function(a, b) return a + b - a * b end,
  overlay = function(a, b) return a < 0.5 and 2 * a * b or 1 - 2 * (1 - a) * (1 - b) end,
}

function Colour:blend(other, mode)
  local f = MODES[mode] or error(("unknown blend mode '%s'"):format(mode))
  return self:mix(self:combine(other, f), other.a)
end

function Colour.__eq(a, b) return a:packed() == b:packed() end

-- A function from a position to a colour, given stops of { position, colour } in order.
function Colour.gradient(stops)
  return function(t)
    if t <= stops[1][1] then return stops[1][2] end
    for i = 2, #stops do
      local from, to = stops[i - 1], stops[i]
      if t <= to[1] then return from[2]:mix(to[2], (t - from[1]) / (to[1] - from[1])) end
    end
    return stops[#stops][2]
  end
end

return Colour
