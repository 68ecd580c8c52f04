-- A trial of associativity, in the interpreter. It is there to catch folds such as `s + x * x`, which a
-- parallel reduction would get wrong without a sign.
--
-- An operator that fails on small positive numbers is refused. One that fails only on others may be sound
-- on its own domain, as gcd is on positive numbers, so it is tried again within the range of the data and
-- of its partial results.
local core = require "gpu.core"

local trial = {}

local try, abs, max = core.try, math.abs, math.max

local TOLERANCE = 1e-5 -- far above rounding, even in f32
local DOUBLE_ROUNDING, NAN = 1e-13, 0 / 0
-- In instructions. A function may never end on numbers that it was not written for.
local BRIEF, PATIENT = 20000, 10000000
local MAX_THRESHOLDS, MAX_REMEMBERED = 8, 1024

local TAME = { integer = { 1, 2, 3, 5, 7 }, float = { 0.25, 0.5, 0.75 }, boolean = { false, true } }
local WILD = { 0, -1, 2, -3, 6, 13, -20, 101, -255, 1000, 4099, -30000, 100003 }

---@alias gpu.Counterexample { [1]: any, [2]: any, [3]: any }

local function agree(left, right, a, b, c)
  if math.type(left) ~= "float" and math.type(right) ~= "float" or type(left) ~= type(right) then
    return left == right
  end
  -- Infinities and NaN say nothing about grouping, and make this false.
  local differs = abs(left - right) > TOLERANCE * max(abs(left), abs(right), abs(a), abs(b), abs(c))
  return not differs
end

--- Whether the last value moves `start` in one grouping and hardly in the other. In `s + x * dt` both moves
--- are within the tolerance.
local function loses_last(start, left, right)
  if math.type(left) ~= "float" or type(start) ~= "number" or type(right) ~= "number" then
    return false
  end
  local move = abs(left - start)
  return move > DOUBLE_ROUNDING * max(abs(start), 1) and abs(right - start) < TOLERANCE * move
end

---@param limit integer of instructions
---@param is_tame? boolean the values are too few digits long for rounding to pass for a move
---@return gpu.Counterexample?
local function fails_on(f, a, b, c, limit, is_tame)
  local ab, bc = try(f, a, b, limit), try(f, b, c, limit)
  if ab == nil or bc == nil then
    return nil
  end
  local left, right = try(f, ab, c, limit), try(f, a, bc, limit)
  if left == nil or right == nil then
    return nil
  end
  return (not agree(left, right, a, b, c) or is_tame and loses_last(ab, left, right)) and { a, b, c } or nil
end

--- Tries each value in each place, between a few pairs of the others.
---@return gpu.Counterexample?
local function search(f, values, is_tame)
  for i, x in ipairs(values) do
    for gap = 0, 2 do
      local y, z = values[(i + gap) % #values + 1], values[(i + 3 * gap) % #values + 1]
      local found = fails_on(f, x, y, z, BRIEF, is_tame)
        or fails_on(f, y, x, z, BRIEF, is_tame)
        or fails_on(f, y, z, x, BRIEF, is_tame)
      if found then
        return found
      end
    end
  end
end

--- Numbers far and wide, and on both sides of those that the operator compares with.
local function wild_values(operator, kind)
  local values = table.move(WILD, 1, #WILD, 1, {})
  for i, threshold in ipairs(core.thresholds(operator)) do
    if i <= MAX_THRESHOLDS and abs(threshold) < 1 << 53 then
      table.move({ threshold - 1, threshold, threshold + 1 }, 1, 3, #values + 1, values)
    end
  end
  for i, value in ipairs(values) do
    values[i] = kind == "float" and value + 0.0 or math.floor(value)
  end
  return values
end

--- The data's extremes, those of the partial results of `count` such elements, and the values between them.
local function within_reach(f, values, count, low, high)
  local kept = { low, high }
  while count >= 4 do
    local a, b = low, high
    for _, pair in ipairs { { a, a }, { a, b }, { b, a }, { b, b } } do
      local partial = try(f, pair[1], pair[2], BRIEF)
      if type(partial) == "number" and abs(partial) < math.huge then
        low, high = partial < low and partial or low, partial > high and partial or high
      end
    end
    count = count // 2
  end
  table.move({ low, high }, 1, 2, 3, kept)
  for _, value in ipairs(values) do
    kept[#kept + 1] = value > low and value < high and value or nil
  end
  return kept
end

--- For an operator that is slow, or that raises outside its own domain.
local function search_patiently(f, low, high)
  return fails_on(f, low, high, high, PATIENT) or fails_on(f, high, low, low, PATIENT)
end

--- f(a, b) in the interpreter; nil if it raises or does not end.
function trial.call(f, a, b)
  return try(f, a, b, PATIENT)
end

--- Whether a float and an integer give a float whichever is the greater, as with `+` and unlike `math.max`.
---@param f function
---@return boolean
function trial.spreads_floats(f)
  return math.type(trial.call(f, 2.0, 1)) == "float" and math.type(trial.call(f, 2.0, 3)) == "float"
end

--- What is known of operators, by behaviour. All is forgotten when it grows large.
local function new_memory()
  local known, count = {}, 0
  return function(behaviour, fact)
    if behaviour and fact ~= nil then
      if count == MAX_REMEMBERED then
        known, count = {}, 0
      end
      known[behaviour], count = fact, count + 1
    end
    return known[behaviour]
  end
end

local passed, minds_nan = new_memory(), new_memory()

--- Whether grouping matters round a NaN, as it does for `math.max` and any other choice by `<`.
---@param f function
---@param behaviour? integer its key
---@return boolean
function trial.minds_nan(f, behaviour)
  local minds = minds_nan(behaviour)
  if minds == nil then
    local low, high = TAME.float[1], TAME.float[3]
    minds = (fails_on(f, low, NAN, high, BRIEF) or fails_on(f, high, NAN, low, BRIEF)) ~= nil
    minds_nan(behaviour, minds)
  end
  return minds
end

--- A device function, for the values of such an operator.
function trial.not_nan(x)
  if x ~= x then
    error("the function is not associative among NaNs, and it meets one: filter them out first, use max() or min(), "
      .. "or have the function test for them")
  end
  return x
end

--- Looks for three values whose grouping matters.
---@param f function
---@param operator gpu.Bound f, bound
---@param behaviour? integer its key
---@param kind "integer"|"float"|"boolean" of the elements
---@param count integer of the elements
---@param data_range fun(): any, any the least and the greatest element
---@return gpu.Counterexample?
function trial.run(f, operator, behaviour, kind, count, data_range)
  if passed(behaviour) then
    return nil
  end
  local found = search(f, TAME[kind], true)
  if found then
    return found
  end
  if kind ~= "boolean" then
    if try(f, TAME[kind][3], TAME[kind][2], BRIEF) == nil then
      return search_patiently(f, data_range())
    end
    local values = wild_values(operator, kind)
    if search(f, values) then
      return search(f, within_reach(f, values, count, data_range()))
    end
  end
  passed(behaviour, true)
end

return trial
