-- Perlin and cellular noise, and fractal sums of them.
local Noise = {}
Noise.__index = Noise

local floor = math.floor

local GRADIENTS = {}
for i = 0, 11 do
  local gradient = { i % 2 * 2 - 1, i // 2 % 2 * 2 - 1 }
  table.insert(gradient, i // 4 + 1, 0)
  GRADIENTS[i] = gradient
end

function Noise.new(seed)
  local order = {}
  for i = 0, 255 do order[i] = i end
  for i = 255, 1, -1 do
    seed = seed * 48271 % 2147483647
    local j = seed % (i + 1)
    order[i], order[j] = order[j], order[i]
  end
  return setmetatable({ order = order }, Noise)
end

function Noise:hash(...)
  local hash = 0
  for _, coordinate in ipairs { ... } do hash = self.order[(hash + coordinate) % 256] end
  return hash
end

local function fade(t) return t * t * t * (10 + t * (6 * t - 15)) end

local function lerp(a, b, t) return a + (b - a) * t end

function Noise:perlin(x, y, z)
  y, z = y or 0, z or 0
  local cx, cy, cz = floor(x), floor(y), floor(z)
  x, y, z = x - cx, y - cy, z - cz
  local function corner(i, j, k)
    local gx, gy, gz = table.unpack(GRADIENTS[self:hash(cx + i, cy + j, cz + k) % 12])
    return gx * (x - i) + gy * (y - j) + gz * (z - k)
  end
  local faces = {}
  for k = 0, 1 do
    local near = lerp(corner(0, 0, k), corner(1, 0, k), fade(x))
    local far = lerp(corner(0, 1, k), corner(1, 1, k), fade(x))
    faces[k + 1] = lerp(near, far, fade(y))
  end
  return lerp(faces[1], faces[2], fade(z))
end

-- The distances to the nearest two feature points.
function Noise:cellular(x, y)
  local distances = {}
  for i = floor(x) - 1, floor(x) + 1 do
    for j = floor(y) - 1, floor(y) + 1 do
      local point = { x = i + self:hash(i, j) / 256, y = j + self:hash(j, i, 7) / 256 }
      table.insert(distances, math.sqrt((point.x - x) ^ 2 + (point.y - y) ^ 2))
    end
  end
  table.sort(distances)
  return distances[1], distances[2]
end

local DEFAULTS = { __index = { octaves = 4, gain = 0.5, lacunarity = 2, basis = "perlin" } }

function Noise:fractal(x, y, options)
  options = setmetatable(options or {}, DEFAULTS)
  local sum, total, amplitude, frequency = 0, 0, 1, 1
  for _ = 1, options.octaves do
    local sample = self[options.basis](self, x * frequency, y * frequency)
    if options.shape then sample = options.shape(sample) end
    sum, total = sum + sample * amplitude, total + amplitude
    amplitude, frequency = amplitude * options.gain, frequency * options.lacunarity
  end
  return sum / total
end

return Noise
