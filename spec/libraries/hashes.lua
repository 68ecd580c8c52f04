-- Checksums and SHA-256, over strings or sequences of bytes.
local hashes = {}

local MASK = 0xFFFFFFFF

local function bytes_of(data)
  local i = 0
  return function()
    i = i + 1
    if i > #data then return nil end
    return type(data) == "string" and data:byte(i) or data[i]
  end
end

function hashes.fnv1a(data, hash)
  hash = hash or 0x811C9DC5
  for byte in bytes_of(data) do hash = (hash ~ byte) * 0x01000193 & MASK end
  return hash
end

function hashes.adler32(data)
  local low, high = 1, 0
  for byte in bytes_of(data) do
    low = (low + byte) % 65521
    high = (high + low) % 65521
  end
  return high << 16 | low
end

-- The bytes of a whole number, lowest first.
function hashes.bytes(n)
  local bytes = {}
  repeat
    bytes[#bytes + 1], n = n & 255, n >> 8
  until n == 0
  return bytes
end

local ROUND_CONSTANTS, INITIAL_STATE = {}, {}
do
  local function fraction_bits(x) return math.floor(x % 1 * 2 ^ 32) end
  local candidate = 2
  while #ROUND_CONSTANTS < 64 do
    local divisor = 2
    while candidate % divisor ~= 0 do divisor = divisor + 1 end
    if divisor == candidate then
      table.insert(ROUND_CONSTANTS, fraction_bits(candidate ^ (1 / 3)))
      if #INITIAL_STATE < 8 then table.insert(INITIAL_STATE, fraction_bits(math.sqrt(candidate))) end
    end
    candidate = candidate + 1
  end
end

local function rotate(x, by) return (x >> by | x << 32 - by) & MASK end

local function compress(state, block)
  local w = {}
  for i = 1, 16 do
    local at = 4 * i - 3
    w[i] = block[at] << 24 | block[at + 1] << 16 | block[at + 2] << 8 | block[at + 3]
  end
  for i = 17, 64 do
    local x, y = w[i - 15], w[i - 2]
    local mixed = (rotate(x, 7) ~ rotate(x, 18) ~ x >> 3) + (rotate(y, 17) ~ rotate(y, 19) ~ y >> 10)
    w[i] = w[i - 16] + w[i - 7] + mixed & MASK
  end
  local a, b, c, d, e, f, g, h = table.unpack(state)
  for i, constant in ipairs(ROUND_CONSTANTS) do
    local first = h + (rotate(e, 6) ~ rotate(e, 11) ~ rotate(e, 25)) + (e & f ~ ~e & g) + constant + w[i]
    local second = (rotate(a, 2) ~ rotate(a, 13) ~ rotate(a, 22)) + (a & b ~ a & c ~ b & c)
    a, b, c, d, e, f, g, h = first + second & MASK, a, b, c, d + first & MASK, e, f, g
  end
  for i, word in ipairs { a, b, c, d, e, f, g, h } do state[i] = state[i] + word & MASK end
end

local Sha256 = {}
Sha256.__index = Sha256

function hashes.sha256()
  return setmetatable({ state = { table.unpack(INITIAL_STATE) }, block = {}, length = 0 }, Sha256)
end

function Sha256:push(byte)
  table.insert(self.block, byte)
  if #self.block == 64 then
    compress(self.state, self.block)
    self.block = {}
  end
end

function Sha256:update(data)
  for byte in bytes_of(data) do self:push(byte) end
  self.length = self.length + #data
  return self
end

-- The digest, as eight words.
function Sha256:finish()
  self:push(0x80)
  while #self.block ~= 56 do self:push(0) end
  for shift = 56, 0, -8 do self:push(self.length * 8 >> shift & 255) end
  return table.unpack(self.state)
end

return hashes
