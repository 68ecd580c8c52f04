-- The named reductions. Each is a fold, over a map that fuses into it where one is needed.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local construct = require "gpu.construct"
local dtypes = require "gpu.dtypes"
local numbering = require "gpu.numbering"
local reduce = require "gpu.reduce"
local on_first_use = require "gpu.on_first_use"
local tree = require "gpu.composite.tree"

local composite = on_first_use "gpu.composite.reduce" ---@module "gpu.composite.reduce"

local fold, read_options, deliver = reduce.fold, reduce.read_options, reduce.deliver
local lines_of, as_floats = reduce.lines_of, dtypes.as_floats
local map, count_of, is_float, one_if_true = core.map, core.count, dtypes.is_float, dtypes.one_if_true

local reductions = {}

local OPTIONS = { "axis", "dtype", "lazy" }
local COUNT_OPTIONS = arguments.with_function_options(table.unpack(OPTIONS))
local WITH_INDEX = { index = true }

-- What runs on the device

local function add(a, b) return a + b end
local function multiply(a, b) return a * b end
local function divide(a, b) return a / b end
local function either(a, b) return a or b end
local function both(a, b) return a and b end
local function truth(x) return x and true or false end

-- Both keep the first of two equals, and the first NaN.
local function lesser(a, b) return (a <= b or a ~= a) and a or b end
local function greater(a, b) return (a >= b or a ~= a) and a or b end

local function squared_distance(x, mean)
  local distance = x - mean
  return distance * distance
end

--- If there is a NaN then `best` is one, and equals nothing.
local function index_if_best(x, best, otherwise, index)
  return (x == best or x ~= x) and index or otherwise
end

-- What the reductions share

---@param name string
---@param compute fun(name: string, array: gpu.Array, dtype?: gpu.Dtype, lines?: gpu.Lines): gpu.Array
local function define(name, compute)
  ---@param array gpu.Array|table
  ---@param options? gpu.Dtype|gpu.ReductionOptions
  ---@return number|boolean|gpu.Array
  reductions[name] = function(array, options)
    local dtype, lazy, given = read_options(name, options, OPTIONS)
    local copy <close> = not core.is_array(array) and arguments.array(name, array)
    array = copy or array
    local lines = lines_of(name, array, given)
    if core.state(array) then
      return deliver(composite.named(name, array, dtype, compute, lines), lazy)
    end
    return deliver(compute(name, array, dtype, lines), lazy)
  end
end

--- Folds the array, or each line; of an empty one the result is `identity`, or an error if there is none.
local function fold_or(name, array, f, dtype, lines, identity)
  if lines then
    return count_of(array) > 0 and lines:or_else(fold(array, f, dtype, lines), identity)
      or lines:of_nothing(array, identity, dtype)
  elseif count_of(array) > 0 then
    return fold(array, f, dtype)
  end
  if identity == nil then
    arguments.refuse(name, "the array is empty")
  end
  return construct.constant(name, 1, identity, dtype, array.device)
end

--- Booleans count as 0 and 1. Integers are added as i64, and floats as they are.
local function accumulate(name, array, dtype, lines, f, identity)
  local from = array.dtype
  if dtype == "bool" then
    arguments.refuse(name, "the dtype must be numeric, got bool")
  end
  local numbers <close> = from == "bool" and map(array, one_if_true, lines and "u8")
  return fold_or(name, numbers or array, f, dtype or is_float[from] and from or "i64", lines, identity)
end

local function sum(name, array, dtype, lines)
  return accumulate(name, array, dtype, lines, add, 0)
end

define("sum", sum)
define("prod", function(name, array, dtype, lines)
  return accumulate(name, array, dtype, lines, multiply, 1)
end)

-- Extremes. Among booleans, false is the lesser.

local EXTREMES = { min = { numbers = lesser, booleans = both }, max = { numbers = greater, booleans = either } }

local function require_convertible(name, from, dtype)
  if dtype and not dtypes.promote(from, dtype) then
    arguments.refuse(name, "%s cannot be converted to %s", from, dtype)
  end
end

--- The place of each line's best, in one pass.
---@param lines gpu.Lines
local function rank(lines, array, dtype, is_better)
  require_convertible(lines.name, array.dtype, dtype)
  if count_of(array) == 0 then
    return lines:of_nothing(array, nil, "i64")
  end
  local seen <close> = array.dtype == "bool" and map(array, one_if_true, "u8")
    or dtypes.convert(lines.name, array, dtype or array.dtype)
  return lines:or_else(lines:rank(seen, is_better))
end

for name, rule in pairs(EXTREMES) do
  local function extreme(caller, array, dtype, lines)
    local from = array.dtype
    require_convertible(caller, from, dtype)
    return fold_or(caller, array, from == "bool" and rule.booleans or rule.numbers, dtype or from, lines)
  end

  define(name, extreme)
  define("arg" .. name, function(caller, array, dtype, lines)
    if lines then
      return rank(lines, array, dtype, composite.comparison(name))
    end
    local flat <close> = tree.flat(array)
    local best <close> = extreme(caller, flat, dtype)
    -- The elements are compared with the best as the accumulator saw them.
    local seen <close> = dtypes.convert(caller, flat, best.dtype)
    local indices <close> = map(seen, best, #flat, index_if_best, WITH_INDEX)
    return fold(indices, lesser, "i64")
  end)
end

-- Moments

local function average(name, floats, lines)
  local total <close> = fold_or(name, floats, add, floats.dtype, lines)
  return map(total, lines and lines.extent or count_of(floats), divide)
end

define("mean", function(name, array, dtype, lines)
  local floats <close> = as_floats(name, array, dtype)
  return average(name, floats, lines)
end)

define("var", function(name, array, dtype, lines)
  -- Converted twice, since a pending array that is used twice gets stored.
  local floats <close> = as_floats(name, array, dtype)
  local mean <close> = average(name, floats, lines)
  local again <close> = as_floats(name, array, dtype)
  local squares <close> = lines and lines:map(again, mean, squared_distance) or map(again, mean, squared_distance)
  return average(name, squares, lines)
end)

-- Truth

for name, rule in pairs { any = { combine = either, identity = false }, all = { combine = both, identity = true } } do
  define(name, function(_, array, dtype, lines)
    if dtype and dtype ~= "bool" then
      arguments.refuse(name, "the dtype must be bool, got %s", dtype)
    end
    local truths <close> = array.dtype ~= "bool" and map(array, truth)
    return fold_or(name, truths or array, rule.combine, "bool", lines, rule.identity)
  end)
end

--- How many elements are true, or make `predicate` true.
---@param array gpu.Array|table
---@param predicate? fun(x: any): any
---@param options? gpu.Dtype|gpu.ReductionOptions and those of any function
---@return integer|gpu.Array
function reductions.count(array, predicate, options)
  if options == nil and (type(predicate) == "table" or type(predicate) == "string") then
    predicate, options = nil, predicate
  end
  if predicate ~= nil then
    arguments.require_function("count", predicate)
  end
  local dtype, lazy, given = read_options("count", options, COUNT_OPTIONS)
  local function_options = given and arguments.function_options(given, given.axis and "u8")
  local indicator = predicate and function(x) return predicate(x) and 1 or 0 end or one_if_true
  -- A table is left to map, which copies it at the precision asked for.
  local input = type(array) == "table" and array or arguments.array("count", array)
  local ones <close> = map(input, indicator, function_options)
  local lines = lines_of("count", ones, given)
  return deliver(core.state(ones) and composite.named("count", ones, dtype, sum, lines)
    or sum("count", ones, dtype, lines), lazy)
end

-- Products

--- A new array of the numbers to multiply. They take a float accumulator's type first, so that the
--- products have its precision.
local function factors(array, dtype)
  if array.dtype == "bool" then
    return map(array, one_if_true)
  end
  return dtypes.convert("dot", array, is_float[dtype] and dtype or array.dtype)
end

--- The sum of the products of two arrays of one shape.
---@param a gpu.Array|table
---@param b gpu.Array|table
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return number|gpu.Array
function reductions.dot(a, b, options)
  local dtype, lazy, given = read_options("dot", options, OPTIONS)
  local a_copy <close> = not core.is_array(a) and arguments.array("dot", a, core.is_array(b) and b or nil)
  local b_copy <close> = not core.is_array(b) and arguments.array("dot", b, a_copy or a)
  a, b = a_copy or a, b_copy or b
  arguments.same_shape("dot", a, b)
  if core.state(a) or core.state(b) then
    local products <close> = numbering.map(a, b, multiply)
    return reductions.sum(products, options)
  end
  local left <close> = factors(a, dtype)
  local right <close> = factors(b, dtype)
  local products <close> = map(left, right, multiply)
  return deliver(sum("dot", products, dtype, lines_of("dot", products, given)), lazy)
end

return reductions
