-- A scatter by atomics, for the functions that give the same in any order: on integers a sum, an extreme or a bitwise
-- operation of the old element and anything else; on floats, adding one number.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local dtypes = require "gpu.dtypes"
local indices = require "gpu.algorithm.indices"
local reduce = require "gpu.reduce"
local replace = require "gpu.scatter.replace"
local tree = require "gpu.composite.tree"

local device = core.intrinsics
local as_element, copy_element, f32 = device.as_element, device.copy_element, device.f32
local abs, min = math.abs, math.min

local OWN = core.own_options { checks = false, steps = false }
local FAR <const> = 1 << 33 -- past all that 32 bits can gain or lose

local LEAST = { i64 = math.mininteger, i32 = -(1 << 31), u32 = 0 }
local GREATEST = { i64 = math.maxinteger, i32 = (1 << 31) - 1, u32 = (1 << 32) - 1 }

--- For each operation and dtype, the old element of which the function gives just its other operand. An i32 has none
--- for `&` and `|`, whose operand need not fit it.
local NEUTRAL = {
  add = { i64 = 0, i32 = 0, u32 = 0, f64 = -0.0, f32 = -0.0 },
  min = GREATEST,
  max = LEAST,
  band = { i64 = -1, u32 = GREATEST.u32 },
  bor = { i64 = 0, u32 = 0 },
  bxor = { i64 = 0, i32 = 0, u32 = 0 },
}

--- Asks the compiler, about a map over no elements.
local function operation_of(job, step, options)
  local target = job.target
  local olds <close> = core.empty(0, target.dtype, target)
  local values <close> = job.values and tree.slice(job.values, 1, 0)
  local mapped <close> = core.map(olds, values or false, step,
    arguments.function_options(options, LEAST[target.dtype] and "i64" or target.dtype))
  return core.update_of(mapped)
end

local function add_within_reach(a, b) return min(a + b, FAR) end
local function both(a, b) return a and b end

--- Whether no element can leave its 32 bits, even if all the amounts were to meet in it.
local function has_room(target, amounts, place_of)
  local least, greatest = LEAST[target.dtype], GREATEST[target.dtype]
  local sizes <close> = core.map(amounts, function(amount) return amount > -FAR and min(abs(amount), FAR) or FAR end)
  local reach <close> = reduce.fold(sizes, add_within_reach, "i64")
  local fits <close> = core.map(amounts, function(amount, number)
    local old = target[place_of(number)]
    return amount == 0 or amount > 0 and old + reach[1] <= greatest or amount < 0 and old - reach[1] >= least
  end, core.own_options { index = true, checks = false, dtype = "bool" })
  return reduce.deliver(reduce.fold(fits, both, "bool"))
end

--- Does the scatter, if atomics can.
---@param job gpu.Scattering with a plain target
---@param step function of the old element, and of the value if there is an array of them
---@param options table those of any function
---@return boolean
local function try(job, step, options)
  local target, values, at, width = job.target, job.values, job.at, job.width
  local dtype, split = target.dtype, indices.splitter(width)
  local operation = NEUTRAL.add[dtype] and operation_of(job, step, options)
  local neutral = operation and NEUTRAL[operation][dtype]
  if not neutral then
    return false
  end
  local function place_of(number)
    local i, k = split(number)
    return (at[i] - 1) * width + k
  end
  local locate, widen = replace.locator(values, width), dtype == "f32" and f32 or dtypes.identity
  local is_narrow_sum = operation == "add" and (dtype == "i32" or dtype == "u32")
  local amounts <close> = core.generate(#at * width, function(number)
    local i, k = split(number)
    return as_element(i, step, widen(neutral), values and copy_element(values, locate(i, k)))
  end, arguments.function_options(options, is_narrow_sum and "i64" or dtype))
  core.settle(amounts)
  if is_narrow_sum and not has_room(target, amounts, place_of) then
    return false
  end
  local update = device["atomic." .. operation]
  core.each(#amounts, function(number) update(target, place_of(number), amounts[number]) end, OWN)
  return true
end

return { try = try }
