-- What an exclusive scan starts with when it has no `init`: a value that the operator leaves others unchanged by.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local dtypes = require "gpu.dtypes"

local identity = {}

local LIMIT = 20000 -- in instructions
local SAMPLES = { 0, 1, 2, 3, 6, 101, 127, 4099, 1 << 40, -1, -2, -20, -128, -30000, -(1 << 40) }

local function extremes(dtype)
  if dtypes.is_float[dtype] then
    return -math.huge, math.huge
  end
  local bits = 8 * dtypes.size[dtype]
  if string.sub(dtype, 1, 1) == "u" then
    return 0, (1 << bits) - 1
  end
  return -(1 << bits - 1), (1 << bits - 1) - 1
end

local function samples_of(dtype)
  if dtype == "bool" then
    return { false, true }
  end
  ---@type (number|boolean)[]
  local samples = { extremes(dtype) }
  for _, sample in ipairs(SAMPLES) do
    samples[#samples + 1] = core.element(dtypes.is_float[dtype] and sample / 4 or sample, dtype)
  end
  return samples
end

local function leaves(f, candidate, samples)
  local tried = 0
  for _, sample in ipairs(samples) do
    -- A function may raise outside its own domain.
    local result = core.try(f, candidate, sample, LIMIT)
    if result ~= nil and (result ~= sample or math.type(result) ~= math.type(sample)) then
      return false
    end
    tried = tried + (result ~= nil and sample ~= candidate and 1 or 0)
  end
  return tried >= math.min(#samples - 1, 3)
end

--- The first of the usual identities that is one of f's.
---@param f function
---@param dtype gpu.Dtype
---@return number|boolean|nil
function identity.find(f, dtype)
  local samples = samples_of(dtype)
  for _, candidate in ipairs(dtype == "bool" and samples or { 0, 1, samples[1], samples[2], -1 }) do
    local element = core.element(candidate, dtype)
    if element ~= nil and leaves(f, element, samples) then
      return element
    end
  end
end

---@param name string
function identity.refuse(name)
  arguments.refuse(name, "an exclusive scan needs a first element, and no identity of the function is known: "
    .. "give it as the option 'init'")
end

return identity
