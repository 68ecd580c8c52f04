-- gpu.reduce. A pass turns each tile into one partial result, and passes repeat until one is left, so the
-- tree depends only on the length, the element type and the device.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local jagged = require "gpu.composite.jagged"
local numbering = require "gpu.numbering"
local schema = require "gpu.composite.schema"
local dtypes = require "gpu.dtypes"
local trial = require "gpu.reduce.trial"
local on_first_use = require "gpu.on_first_use"

local composite = on_first_use "gpu.composite.reduce" ---@module "gpu.composite.reduce"

local SCHEDULES = { [true] = require "gpu.reduce.gpu", [false] = require "gpu.reduce.cpu" }

local function_options = arguments.function_options

local OPTIONS = arguments.with_function_options("init", "axis", "lazy", "associative", "dtype")
local NO_INIT = ", and there is no 'init'"
local ZERO = { integer = 0, float = 0.0, boolean = false }

---@param dtype gpu.Dtype
---@return "integer"|"float"|"boolean"
local function kind_of(dtype)
  return dtype == "bool" and "boolean" or dtypes.is_float[dtype] and "float" or "integer"
end

--- A new array of that dtype, or false if the elements fit it as they are. Every integer type fits i64.
local function as_accumulator(name, array, dtype)
  local fits = array.dtype == dtype or dtype == "i64" and kind_of(array.dtype) == "integer"
  return not fits and dtypes.convert(name, array, dtype)
end

--- Takes a bound operator on `dtype`, and returns a one-element array without waiting.
---@return gpu.Array
local function combine(array, operator, dtype)
  local schedule, zero = SCHEDULES[core.on_gpu(array)], ZERO[kind_of(dtype)]
  local converted <close> = as_accumulator("reduce", array, dtype)
  local input = converted or array
  repeat
    local source <close>, lanes = columns.bind_operands(operator, input)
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

--- The same, checked if `verify` is on.
---@return gpu.Array
local function run_passes(array, operator, dtype)
  local total, task = combine(array, operator, dtype), core.task_of(operator)
  if task and task.device.backend ~= "lua" then
    require("gpu.interpreter.verify").reduction(task, array, total, function(stretch)
      return combine(stretch, operator, dtype)
    end)
  end
  return total
end

---@param lines gpu.Lines
---@return gpu.Array
local function combine_lines(array, lines, operation)
  local converted <close> = as_accumulator("reduce", array, operation.options.dtype)
  return lines:combine(converted or array, operation)
end

--- The array's lines along the axis in the options, if there is one.
---@param name string
---@param array gpu.Array
---@param options? gpu.ReductionOptions
---@return gpu.Lines?
local function lines_of(name, array, options)
  return options and options.axis ~= nil and require "gpu.reduce.axis"(name, array, options.axis) or nil
end

--- Reduces an array that is not empty with an operator of the module's own.
---@param array gpu.Array
---@param f function
---@param dtype gpu.Dtype the accumulator's
---@param lines? gpu.Lines to reduce each of these
---@return gpu.Array
local function fold(array, f, dtype, lines)
  local operator <close> = core.bind_function(array, f, dtype, 2, dtypes.options[dtype])
  if lines then
    return combine_lines(array, lines, { f = f, options = dtypes.options[dtype], operator = operator })
  end
  return run_passes(array, operator, dtype)
end

--- Checks the options of a reduction, and returns those that all share.
---@param name string
---@param options? gpu.Dtype|gpu.ReductionOptions
---@param names string[]
---@return gpu.Dtype? dtype
---@return boolean? lazy or along an axis: the result is an array
---@return table? options as a table
local function read_options(name, options, names)
  local given = options ~= nil and core.options(options, names)
  if not given then
    return nil, nil, nil
  end
  if given.dtype ~= nil then
    (name == "reduce" and schema.describe_dtype or core.dtype)(given.dtype)
  end
  return given.dtype, arguments.flag(name, given, "lazy") or given.axis ~= nil, given
end

--- The one-element `result` itself, or its value.
local function deliver(result, lazy)
  if lazy then
    return result
  end
  local waited <close> = result
  return waited[1]
end

--- Binds f on a type that holds both the elements and what f makes of them.
---@return gpu.Bound operator
---@return integer? behaviour
---@return gpu.Dtype dtype
local function bind_operator(name, array, f, options)
  local dtype = options.dtype or array.dtype
  local operator, behaviour, result, extra =
    core.bind_function(array, f, dtype, 2, function_options(options, options.dtype))
  if result ~= dtype or extra then
    local _ <close> = operator
    dtype = not extra and dtypes.promote(dtype, result)
      or arguments.refuse(name, "the function must return one value, of the kind that it takes: %s", kind_of(dtype))
    operator, behaviour = core.bind_function(array, f, dtype, 2, function_options(options, dtype))
  end
  return operator, behaviour, dtype
end

-- Both pass over NaN.
local function least(a, b) return (b < a or a ~= a) and b or a end
local function greatest(a, b) return (b > a or a ~= a) and b or a end

--- Refuses f if its grouping matters. If it does only among NaNs, gives a new array to combine, which faults on them.
---@return gpu.Array|false
local function require_associative(name, array, f, operator, behaviour, dtype)
  local found = trial.run(f, operator, behaviour, kind_of(dtype), core.count(array), function()
    local low <close>, high = fold(array, least, dtype), fold(array, greatest, dtype)
    local _ <close> = high
    return low[1], high[1]
  end)
  if found then
    local a, b, c = table.unpack(found)
    arguments.refuse(name, "the function is not associative: f(f(%s, %s), %s) differs from f(%s, f(%s, %s)). "
      .. "Write a fold such as `s + x * x` as a map of `x * x`, then a %s with `a + b`; "
      .. "or pass associative = true if it is so on this data", a, b, c, a, b, c, name)
  end
  return dtypes.is_float[array.dtype] and trial.minds_nan(f, behaviour) and numbering.map(array, trial.not_nan)
end

local function of_nothing(array, init, dtype, lazy)
  if init == nil then
    arguments.refuse("reduce", "the array is empty, and there is no 'init'")
  end
  if dtype and core.element(init, dtype) == nil then
    arguments.refuse("reduce", "%s cannot hold %s", dtype, core.describe(init))
  end
  if lazy then
    return core.array({ init }, dtype, array)
  end
  return dtype and core.element(init, dtype) or init
end

--- Integers as floats, where a float `init` makes Lua's own fold one of floats: a product from 1.0 never wraps.
local function as_init_makes_them(array, f, options)
  local floats = math.type(options.init) == "float" and not options.dtype and kind_of(array.dtype) == "integer"
    and trial.spreads_floats(f)
  return floats and core.map(array, dtypes.to_float, { precision = options.precision })
end

local function with_init(total, f, options)
  local _ <close> = total
  -- An array has one type, so the device would give max(-math.huge, 5) as a float.
  local mixes = math.type(options.init) == "float" and kind_of(total.dtype) == "integer"
  if mixes and not (options.lazy or options.dtype) then
    local value = trial.call(f, options.init, total[1])
    if math.type(value) == "integer" then
      return value
    end
  end
  return deliver(core.map(options.init, total, f, function_options(options, options.dtype)), options.lazy)
end

--- The same for each line, and as an array.
---@param lines gpu.Lines
local function finish_lines(totals, lines, f, options)
  if options.init == nil then
    return lines:or_else(totals, nil, NO_INIT)
  end
  local _ <close> = totals
  return lines:with_init(options.init, totals, f, function_options(options, options.dtype))
end

local NO_OPTIONS = {}

--- Combines all the elements, in order, with an associative function.
---@param data gpu.Array|table
---@param f fun(a: any, b: any): any
---@param options? gpu.Dtype|gpu.ReduceOptions and those of any function
---@return any
local function reduce(data, f, options)
  arguments.require_function("reduce", f)
  local asked_dtype, lazy, given = read_options("reduce", options, OPTIONS)
  given = given or NO_OPTIONS
  local init, is_trusted = given.init, arguments.flag("reduce", given, "associative")
  local copy <close> = arguments.copy("reduce", data, given)
  local array = copy or data
  local lines = lines_of("reduce", array, given)
  local flat <close> = core.state(array) and jagged.flat(array)
  array = flat or array
  if lines and core.count(array) == 0 then
    return lines:of_nothing(array, init, asked_dtype, NO_INIT)
  elseif core.count(array) == 0 and not lazy and not asked_dtype and init ~= nil then
    return init
  elseif core.state(array) or asked_dtype and not schema.is_plain(asked_dtype) then
    local elements <close> = core.state(array) and jagged.flat(array) or array:reshape(core.count(array)):astype "any"
    return deliver(composite.reduce(elements, f, given, lines), lazy)
  elseif init ~= nil and type(init) ~= "number" and type(init) ~= "boolean" then
    arguments.refuse("reduce", "the option 'init' must be a number or a boolean, as the elements are, got %s",
      core.describe(init))
  elseif core.count(array) == 0 then
    return of_nothing(array, init, asked_dtype, lazy)
  end
  local floats <close> = as_init_makes_them(array, f, given)
  array = floats or array
  local operator <close>, behaviour, dtype = bind_operator("reduce", array, f, given)
  local checked <close> = not is_trusted and require_associative("reduce", array, f, operator, behaviour, dtype)
  array = checked or array
  if lines then
    local operation = { f = f, options = function_options(given, dtype), operator = operator }
    return finish_lines(combine_lines(array, lines, operation), lines, f, given)
  end
  local total = run_passes(array, operator, dtype)
  if init ~= nil then
    return with_init(total, f, given)
  end
  return deliver(total, lazy)
end

return {
  reduce = reduce, fold = fold, read_options = read_options, lines_of = lines_of, deliver = deliver,
  kind_of = kind_of, bind_operator = bind_operator, require_associative = require_associative,
  as_accumulator = as_accumulator, as_init_makes_them = as_init_makes_them, least = least, greatest = greatest,
}
