-- gpu.reduce. A pass turns each tile into one partial result, and passes repeat until one is left, so the
-- tree depends only on the length, the element type and the device.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local construct = require "gpu.construct"
local dtypes = require "gpu.dtypes"
local trial = require "gpu.reduce.trial"

local SCHEDULES = { [true] = require "gpu.reduce.gpu", [false] = require "gpu.reduce.cpu" }

local FUNCTION_OPTIONS = { "precision", "fast", "checks", "seed", "steps", "depth", "capacity" }
local OPTIONS = { "init", "axis", "lazy", "associative", "dtype", table.unpack(FUNCTION_OPTIONS) }
local ZERO = { integer = 0, float = 0.0, boolean = false }

---@class gpu.ReduceOptions: gpu.ReductionOptions
---@field init? number|boolean combined once, first
---@field associative? boolean skips the trial

---@param dtype gpu.Dtype
---@return "integer"|"float"|"boolean"
local function kind_of(dtype)
  return dtype == "bool" and "boolean" or dtypes.is_float[dtype] and "float" or "integer"
end

--- Every integer type fits i64, so that needs no conversion.
local function as_accumulator(array, dtype)
  local fits = array.dtype == dtype or dtype == "i64" and kind_of(array.dtype) == "integer"
  return not fits and dtypes.convert("reduce", array, dtype)
end

--- Takes a bound operator on `dtype`, and returns a one-element array without waiting.
---@return gpu.Array
local function run_passes(array, operator, dtype)
  local schedule, zero = SCHEDULES[core.on_gpu(array)], ZERO[kind_of(dtype)]
  local converted <close> = as_accumulator(array, dtype)
  local input = converted or array
  repeat
    local source <close>, lanes = core.bind_array(input)
    local tile = schedule.tile(lanes)
    local groups = (core.count(input) + tile - 1) // tile
    local partials = core.empty(groups, dtype, array)
    core.launch(array, groups, schedule.threads, schedule.kernel, source, operator, zero, partials)
    if input ~= array then
      core.free(input)
    end
    input = partials
  until groups == 1
  return input
end

--- Reduces an array that is not empty with an operator of the module's own.
---@param array gpu.Array
---@param f function
---@param dtype gpu.Dtype the accumulator's
---@return gpu.Array
local function fold(array, f, dtype)
  local operator <close> = core.bind_function(array, f, dtype, 2, dtypes.options[dtype])
  return run_passes(array, operator, dtype)
end

local function function_options(options, dtype)
  local chosen = { dtype = dtype }
  for _, name in ipairs(FUNCTION_OPTIONS) do
    chosen[name] = options[name]
  end
  return chosen
end

--- Binds f on a type that holds both the elements and what f makes of them.
---@return userdata operator
---@return integer? behaviour
---@return gpu.Dtype dtype
local function bind_operator(array, f, options)
  local dtype = options.dtype and core.dtype(options.dtype) or array.dtype
  local operator, behaviour, result, extra = core.bind_function(array, f, dtype, 2, function_options(options, options.dtype))
  if result ~= dtype or extra then
    local _ <close> = operator
    dtype = not extra and dtypes.promote(dtype, result)
    if not dtype then
      arguments.refuse("reduce", "the function must return one value, of the kind that it takes: %s", kind_of(array.dtype))
    end
    operator, behaviour = core.bind_function(array, f, dtype, 2, function_options(options, dtype))
  end
  return operator, behaviour, dtype
end

local function least(a, b) return (b < a or a ~= a) and b or a end
local function greatest(a, b) return (b > a or a ~= a) and b or a end

local function require_associative(array, f, operator, behaviour, dtype)
  local found = trial.run(f, operator, behaviour, kind_of(dtype), function()
    local low <close>, high = fold(array, least, dtype), fold(array, greatest, dtype)
    local _ <close> = high
    return low[1], high[1]
  end)
  if found then
    local a, b, c = table.unpack(found)
    arguments.refuse("reduce", "the function is not associative: f(f(%s, %s), %s) differs from f(%s, f(%s, %s)). "
      .. "Write a fold such as `s + x * x` as a map of `x * x`, then a reduce with `a + b`; "
      .. "or pass associative = true if it is so on this data", a, b, c, a, b, c)
  end
end

local function check_options(options)
  if options.axis ~= nil then
    arguments.refuse("reduce", "the option 'axis' is not supported yet")
  end
  for _, name in ipairs { "lazy", "associative" } do
    if options[name] ~= nil and type(options[name]) ~= "boolean" then
      arguments.refuse("reduce", "the option '%s' must be true or false, got %s", name, core.describe(options[name]))
    end
  end
  if options.init ~= nil and type(options.init) ~= "number" and type(options.init) ~= "boolean" then
    arguments.refuse("reduce", "the option 'init' must be a number or a boolean, got %s", core.describe(options.init))
  end
end

local function of_nothing(array, options)
  if options.init == nil then
    arguments.refuse("reduce", "the array is empty, and there is no 'init'")
  end
  if not options.lazy then
    return options.init
  end
  return core.array({ options.init }, options.dtype, array)
end

local function with_init(total, f, options)
  local _ <close> = total
  return core.map(options.init, total, f, function_options(options, options.dtype))
end

local NO_OPTIONS = {}

--- Combines all the elements, in order, with an associative function.
---@param data gpu.Array|table
---@param f fun(a: any, b: any): any
---@param options? gpu.Dtype|gpu.ReduceOptions and those of any function
---@return number|boolean|gpu.Array
local function reduce(data, f, options)
  if type(f) ~= "function" then
    arguments.refuse("reduce", "expected a function, got %s", core.describe(f))
  end
  local given = core.options(options, OPTIONS) or NO_OPTIONS
  check_options(given)
  local copy <close> = type(data) == "table" and core.map(data, dtypes.identity, { precision = given.precision })
  local array = copy or arguments.array("reduce", data)
  if core.count(array) == 0 then
    return of_nothing(array, given)
  end
  local operator <close>, behaviour, dtype = bind_operator(array, f, given)
  if not given.associative then
    require_associative(array, f, operator, behaviour, dtype)
  end
  local total = run_passes(array, operator, dtype)
  if given.init ~= nil then
    total = with_init(total, f, given)
  end
  if given.lazy then
    return total
  end
  local waited <close> = total
  return waited[1]
end

return { reduce = reduce, fold = fold }
