-- The MT19937 Mersenne Twister, and distributions drawn from it.
local Twister = {}
Twister.__index = Twister

local WORDS, OFFSET = 624, 397

function Twister.new(seed)
  local self = setmetatable({ state = {} }, Twister)
  self:seed(seed or 5489)
  return self
end

function Twister:seed(seed)
  assert(math.type(seed) == "integer", "the seed must be an integer, got " .. tostring(seed))
  local state = self.state
  state[0] = seed & 0xFFFFFFFF
  for i = 1, WORDS - 1 do
    state[i] = (1812433253 * (state[i - 1] ~ state[i - 1] >> 30) + i) & 0xFFFFFFFF
  end
  self.index, self.spare = WORDS, nil
end

function Twister:refill()
  local state = self.state
  for i = 0, WORDS - 1 do
    local joined = state[i] & 0x80000000 | state[(i + 1) % WORDS] & 0x7FFFFFFF
    state[i] = state[(i + OFFSET) % WORDS] ~ joined >> 1 ~ (joined & 1) * 0x9908B0DF
  end
  self.index = 0
end

function Twister:word()
  if self.index >= WORDS then self:refill() end
  local y = self.state[self.index]
  self.index = self.index + 1
  y = y ~ y >> 11
  y = y ~ y << 7 & 0x9D2C5680
  y = y ~ y << 15 & 0xEFC60000
  return y ~ y >> 18
end

-- Takes the arguments that math.random takes.
function Twister:random(low, high)
  local fraction = self:word() / 4294967296
  if not low then return fraction end
  if not high then low, high = 1, low end
  return low + math.floor(fraction * (high - low + 1))
end

Twister.__call = Twister.random

-- The polar method makes two at a time, so one is kept for the next call.
function Twister:normal()
  local spare = self.spare
  if spare then
    self.spare = nil
    return spare
  end
  local u, v, square
  repeat
    u, v = 2 * self() - 1, 2 * self() - 1
    square = u * u + v * v
  until square > 0 and square < 1
  local scale = math.sqrt(-2 * math.log(square) / square)
  self.spare = v * scale
  return u * scale
end

function Twister:shuffle(list)
  for i = #list, 2, -1 do
    local j = self(i)
    list[i], list[j] = list[j], list[i]
  end
  return list
end

return Twister
