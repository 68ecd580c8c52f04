-- How many of a source's flags are true: exactly for a short one, and else from a sample.
local core = require "gpu.core"
local device = require "gpu.kernel"

local static = device.static

local THREADS, EACH = 256, 2
local SAMPLES, MAX_COUNTED = 1 << 17, 1 << 20
local DEVIATIONS = 4

local function add(a, b) return a + b end

--- A sample is one element of each stretch of `stride`. Its place there is hashed, so that no period misleads.
local function kernel(source, stride, hits)
  local found = 0
  for k = 0, static(EACH) - 1 do
    local stretch = ((device.group_id() - 1) * static(EACH) + k) * device.local_size() + device.local_id() - 1
    local hash = stretch * 0x9E3779B97F4A7C15
    hash = (hash ~ hash >> 31) * 0xBF58476D1CE4E5B9
    local i = stretch * stride + ((hash >> 32) * stride >> 32) + 1
    if i <= #source and source(i) then
      found = found + 1
    end
  end
  found = device.group.reduce(found & 0xFFFF, add)
  if device.local_id() == 1 then
    device.atomic.add(hits, 1, found)
  end
end

--- Bounds on the count, which very rarely fail to hold. They are equal only if that is the count.
---@param like gpu.Array as long as the source, and on its device
---@param source gpu.Bound whose first value is the flag
---@return integer least
---@return integer most
return function(like, source)
  local count = #like
  local stride = count <= MAX_COUNTED and 1 or (count + SAMPLES - 1) // SAMPLES
  local samples = (count + stride - 1) // stride
  local hits <close> = core.zeroed(1, "i64", like.device)
  core.launch(like, (samples + THREADS * EACH - 1) // (THREADS * EACH), THREADS, kernel, source, stride, hits)
  local found = hits[1]
  if stride == 1 then
    return found, found
  end
  local margin = DEVIATIONS * math.sqrt(found * (1 - found / samples)) + DEVIATIONS ^ 2
  return math.max(math.floor((found - margin) * stride), 0), math.min(math.ceil((found + margin) * stride), count)
end
