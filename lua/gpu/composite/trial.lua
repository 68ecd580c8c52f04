-- The trial of associativity for records, strings and mixed values. It takes elements of the array itself: made-up
-- records might break a rule of their class.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local nans = require "gpu.composite.nans"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local trial = {}

local copy_element, static = core.intrinsics.copy_element, core.intrinsics.static
local abs, max, try = math.abs, math.max, core.try

local SAMPLES, TRIAL_LIMIT = 5, 10000000
local TOLERANCE, CANCELLATION = 1e-5, 1e-10

--- The size of the largest finite number in a value, or 0.
local function magnitude(value, seen)
  if type(value) ~= "table" or seen[value] then
    return type(value) == "number" and abs(value + 0.0) < math.huge and abs(value + 0.0) or 0
  end
  seen[value] = true
  local largest = 0
  for _, field in next, value do
    largest = max(largest, magnitude(field, seen))
  end
  return largest
end

trial.magnitude = magnitude

local function agree(a, b, noise, seen)
  if type(a) == "number" and type(b) == "number" and (math.type(a) == "float" or math.type(b) == "float") then
    -- Infinities and NaN say nothing about grouping, and make this false.
    local differs = abs(a - b) > TOLERANCE * max(abs(a), abs(b)) + noise
    return not differs
  elseif type(a) ~= "table" or type(b) ~= "table" or rawequal(a, b) or seen[a] then
    return rawequal(a, b) or seen[a] or type(a) == "function" and type(b) == "function"
  end
  seen[a] = true
  for key, field in next, a do
    if not agree(field, rawget(b, key), noise, seen) then
      return false
    end
  end
  for key in next, b do
    if rawget(a, key) == nil then
      return false
    end
  end
  return true
end

--- Each of a, b and c gives a fresh copy of its value, since f may change what it is given.
---@return boolean? nil if f raises on them
local function groups_alike(f, a, b, c)
  local ab = try(f, a(), b(), TRIAL_LIMIT)
  local scale = magnitude({ a(), b(), c(), ab }, {})
  local left = ab ~= nil and try(f, ab, c(), TRIAL_LIMIT)
  if not left then
    return nil
  end
  local bc = try(f, b(), c(), TRIAL_LIMIT)
  local right = bc ~= nil and try(f, a(), bc, TRIAL_LIMIT)
  -- A fold takes a different type on each side, and raises when it is given two elements. A nil that is passed on
  -- looks like that, and shows nothing.
  if not right then
    return b() == nil or type(ab) == type(b())
  end
  return agree(left, right, CANCELLATION * max(scale, magnitude({ left, right }, {})), {})
end

local passed = setmetatable({}, { __mode = "k" })

--- What a trial's outcome depends on, but for the data: f may call other helpers, or read other values, by now.
---@return string? # nil if that cannot be told
local function key_of(array, f, init)
  local state = core.state(array)
  local compiles, behaviour = pcall(core.behaviour, state.first, function()
    return (f(copy_element(array, 1, false), copy_element(array, #array, false)))
  end)
  return compiles and behaviour and state.text .. (init and "init" or "") .. behaviour or nil
end

--- Refuses f if its grouping matters on a few of the elements.
---@param name string the public function's
---@param array gpu.Array composite, of one dimension, and not empty
---@param source gpu.Bound|false gives its columns
---@param f function
---@param init? gpu.Array|false of one element
---@return function # f; or, if its grouping matters among NaNs, the same with a fault on them
function trial.require_associative(name, array, source, f, init)
  local known = passed[f]
  if known and known.key == key_of(array, f, init) then
    return nans.guard(f, known.minded)
  end
  local samples, count = {}, #array
  local picked <close> = source and core.generate(SAMPLES, function(s)
    return copy_element(array, (count - 1) * (s - 1) // (static(SAMPLES) - 1) + 1, source)
  end, tree.of(array).kind == schema.ANY and "any" or nil)
  for s = 0, SAMPLES - 1 do
    samples[s] = function()
      if picked then
        return picked[s + 1]
      end
      return array[(count - 1) * s // (SAMPLES - 1) + 1]
    end
  end
  for s = 0, SAMPLES - 1 do
    local a, b, c = samples[s], samples[(s + 1) % SAMPLES], samples[(s + 3) % SAMPLES]
    if groups_alike(f, a, b, c) == false or groups_alike(f, c, b, a) == false
      or init and groups_alike(f, function() return init[1] end, a, b) == false then
      arguments.refuse(name, "the function is not associative: f(f(a, b), c) differs from f(a, f(b, c)) on "
        .. "elements of the array. Write a fold such as `s + p.x * p.x` as a map of `p.x * p.x`, then a %s "
        .. "with `a + b`; or pass associative = true if it is so on this data", name)
    end
  end
  local model = samples[0]
  for s = 1, tree.of(array).kind == schema.UNION and SAMPLES - 1 or 0 do
    model = type(model()) == "table" and model or samples[s]
  end
  local minded = nans.minded(tree.of(array), model, magnitude(model(), {}), function(a, b, c)
    return groups_alike(f, a, b, c) == false or groups_alike(f, c, b, a) == false
  end)
  -- Samples that are all alike show little, so other data is tried again.
  local key = not agree(samples[0](), samples[SAMPLES - 1](), 0, {}) and key_of(array, f, init)
  passed[f] = key and { key = key, minded = minded } or nil
  return nans.guard(f, minded)
end

return trial
