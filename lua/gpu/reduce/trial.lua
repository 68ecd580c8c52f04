-- A trial of associativity, in the interpreter. It is there to catch folds such as `s + x * x`, which a
-- parallel reduction would get wrong without a sign.
--
-- An operator that fails on small positive numbers is refused. One that fails only on others may be sound
-- on its own domain, as gcd is on positive numbers, so it is tried again within the range of the data.
local core = require "gpu.core"

local trial = {}

local try, abs, max = core.try, math.abs, math.max

local TOLERANCE = 1e-5 -- far above rounding, even in f32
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

---@return gpu.Counterexample?
local function fails_on(f, a, b, c)
  local ab, bc = try(f, a, b), try(f, b, c)
  if ab == nil or bc == nil then
    return nil
  end
  local left, right = try(f, ab, c), try(f, a, bc)
  return left ~= nil and right ~= nil and not agree(left, right, a, b, c) and { a, b, c } or nil
end

--- Tries each value in each place, between a few pairs of the others.
---@return gpu.Counterexample?
local function search(f, values)
  for i, x in ipairs(values) do
    for gap = 0, 2 do
      local y, z = values[(i + gap) % #values + 1], values[(i + 3 * gap) % #values + 1]
      local found = fails_on(f, x, y, z) or fails_on(f, y, x, z) or fails_on(f, y, z, x)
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
    if i <= MAX_THRESHOLDS and abs(threshold) < 1 << 31 then
      table.move({ threshold - 1, threshold, threshold + 1 }, 1, 3, #values + 1, values)
    end
  end
  for i, value in ipairs(values) do
    values[i] = kind == "float" and value + 0.0 or math.floor(value)
  end
  return values
end

local function within(values, low, high)
  local kept = { low, high }
  for _, value in ipairs(values) do
    kept[#kept + 1] = value > low and value < high and value or nil
  end
  return kept
end

local passed, passed_count = {}, 0

--- Looks for three values whose grouping matters.
---@param f function
---@param operator userdata f, bound
---@param behaviour? integer its key
---@param kind "integer"|"float"|"boolean" of the elements
---@param data_range fun(): number, number
---@return gpu.Counterexample?
function trial.run(f, operator, behaviour, kind, data_range)
  if behaviour and passed[behaviour] then
    return nil
  end
  local found = search(f, TAME[kind])
  if found then
    return found
  end
  local values = kind ~= "boolean" and wild_values(operator, kind)
  if values and search(f, values) then
    return search(f, within(values, data_range()))
  end
  if passed_count == MAX_REMEMBERED then
    passed, passed_count = {}, 0
  end
  if behaviour then
    passed[behaviour], passed_count = true, passed_count + 1
  end
end

return trial
