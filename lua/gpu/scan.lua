-- gpu.scan, cumsum and diff.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local dtypes = require "gpu.dtypes"
local identity = require "gpu.scan.identity"
local numbering = require "gpu.numbering"
local on_device = require "gpu.on_device"
local passes = require "gpu.scan.passes"
local reduce = require "gpu.reduce"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"
local trial = require "gpu.reduce.trial"

local kind_of, is_float, tointeger, with = reduce.kind_of, dtypes.is_float, math.tointeger, arguments.changed

local SCAN_OPTIONS = arguments.with_function_options("init", "exclusive", "associative", "dtype")
local CUMSUM_OPTIONS = arguments.with_function_options("init", "exclusive", "dtype")
local DIFF_OPTIONS = arguments.with_function_options("dtype")

local function read_options(name, given, names)
  local options = arguments.options(given, names)
  arguments.flag(name, options, "exclusive")
  arguments.flag(name, options, "associative")
  return options
end

--- Whether f(init, a[1]) is that integer. Since f is associative, `init` then changes no prefix.
local function leaves_first(array, f, init)
  local first = array[1]
  local value = first and trial.call(f, init, first)
  return not first or math.type(value) == "integer" and value == first
end

--- The elements as the operator must get them for `init`, and `init` itself unless it changes nothing.
local function suit_init(array, f, options, owned)
  local init = options.init
  if math.type(init) ~= "float" or kind_of(array.dtype) ~= "integer" or is_float[options.dtype] then
    return array, init
  end
  local floats = reduce.as_init_makes_them(array, f, options)
  if not floats and not options.exclusive and leaves_first(array, f, init) then
    -- So a maximum from -math.huge gives integers, as it does in Lua.
    return array, nil
  elseif not options.dtype then
    array = columns.own(owned, floats or dtypes.convert("scan", array, core.precision(options)))
  end
  return array, init
end

--- The elements in the accumulator's dtype. A fault names the result's, which is the one that was asked for.
local function as_accumulators(name, array, accumulator, result)
  if not is_float[array.dtype] or accumulator ~= "i64" then
    return dtypes.convert(name, array, accumulator)
  end
  local complaint = result .. " cannot hold "
  return numbering.map(array, function(x) return tointeger(x) or error(complaint .. x) end, dtypes.options.i64)
end

--- Refuses an integer `init` that the accumulator rounds, unless Lua's own arithmetic would round it too.
local function require_exact_init(name, array, f, options, accumulator)
  local init = options.init
  local may_round = accumulator == "f64" or accumulator == "f32" and not is_float[array.dtype]
  if not may_round or math.type(init) ~= "integer" or core.element(init, accumulator) then
    return
  end
  local first = array[1]
  local exact, rounded = trial.call(f, init, first), trial.call(f, passes.start(name, init, accumulator), first)
  if options.exclusive or exact == exact and exact ~= rounded then
    arguments.refuse(name, "%s cannot hold the option 'init', %s", accumulator, init)
  end
end

local function of_plain(name, array, f, options, owned)
  local init = options.init
  if init ~= nil and type(init) ~= (array.dtype == "bool" and "boolean" or "number") then
    arguments.refuse(name, "the option 'init' must be a %s, as the elements are, got %s",
      array.dtype == "bool" and "boolean" or "number", core.describe(init))
  end
  array, init = suit_init(array, f, options, owned)
  local result = options.dtype
  local operator <close>, behaviour, accumulator =
    reduce.bind_operator(name, array, f, result and with(options, "dtype", passes.accumulator(result)) or options)
  result, accumulator = result or passes.accumulator(accumulator), passes.accumulator(accumulator)
  if #array == 0 then
    return core.empty(0, result, array)
  end
  require_exact_init(name, array, f, options, accumulator)
  if passes.accumulator(array.dtype) ~= accumulator then
    array = columns.own(owned, as_accumulators(name, array, accumulator, result))
  end
  local checked <close> = not options.associative
    and reduce.require_associative(name, array, f, operator, behaviour, accumulator)
  array = checked or array
  if init == nil and options.exclusive then
    init = identity.find(f, result)
    if init == nil then
      identity.refuse(name)
    end
  end
  local outputs <close> = columns.owner()
  local source <close> = columns.bind_operands(operator, array)
  local plan = { accumulators = { accumulator }, results = { result }, is_exclusive = options.exclusive == true }
  local first = init ~= nil and { passes.start(name, init, accumulator) } or nil
  passes.run(outputs, { array }, source, operator, plan, first)
  local task = core.task_of(operator)
  if task and task.device.backend ~= "lua" then
    require("gpu.interpreter.verify").scan(task, array, outputs[1], plan.is_exclusive)
  end
  return table.remove(outputs)
end

local function of_any(name, array, f, options, owned)
  local dtype = options.dtype
  if core.state(array) or dtype ~= nil and not schema.is_plain(dtype) then
    return require "gpu.scan.composite"(name, array, f, options, owned)
  end
  return of_plain(name, array, f, options, owned)
end

--- Each element combined, in order, with all those before it.
---@param data gpu.Array|table
---@param f fun(a: any, b: any): any associative
---@param given? gpu.Dtype|gpu.ScanOptions and those of any function
---@return gpu.Array
local function scan(data, f, given)
  arguments.require_function("scan", f)
  local options = read_options("scan", given, SCAN_OPTIONS)
  local owned <close> = columns.owner()
  return (of_any("scan", columns.sequence("scan", data, options, owned), f, options, owned))
end

local function add(a, b) return a + b end
local function subtract(a, b) return a - b end

--- As in a sum, booleans count as 0 and 1.
local function summands(name, data, options, owned)
  local array = columns.sequence(name, data, options, owned)
  if options.dtype == "bool" then
    arguments.refuse(name, "the dtype must be numeric, got bool")
  elseif array.dtype == "string" then
    arguments.refuse(name, "expected numbers, got an array of string: map it to the numbers that are meant")
  elseif array.dtype == "bool" then
    array = columns.own(owned, core.map(array, dtypes.one_if_true, "u8"))
  end
  return array
end

--- The running sums.
---@param data gpu.Array|table
---@param given? gpu.Dtype|gpu.ScanOptions
---@return gpu.Array
local function cumsum(data, given)
  local options = with(read_options("cumsum", given, CUMSUM_OPTIONS), "associative", true)
  local owned <close> = columns.owner()
  return (of_any("cumsum", summands("cumsum", data, options, owned), add, options, owned))
end

--- Each element after the first, less the one before it. The result is pending.
---@param data gpu.Array|table
---@param given? gpu.Dtype|{ dtype: gpu.Dtype|table } and those of any function
---@return gpu.Array
local function diff(data, given)
  local options = read_options("diff", given, DIFF_OPTIONS)
  local owned <close> = columns.owner()
  local array = summands("diff", data, options, owned)
  if is_float[options.dtype] and is_float[array.dtype] and options.dtype ~= array.dtype then
    array = columns.own(owned, dtypes.convert("diff", array, options.dtype))
  end
  local count = math.max(#array - 1, 0)
  options = arguments.function_options(options, options.dtype or array.dtype == "any" and "any" or nil)
  local source <close> = columns.source_if_light(array, options)
  if source then
    local _ <close> = on_device(array.device)
    local element = columns.reader(array, source)
    return (core.generate(count, function(i) return element(i + 1) - element(i) end, options))
  end
  local later <close> = tree.slice(array, #array - count + 1, #array)
  local earlier <close> = tree.slice(array, 1, count)
  return (core.map(later, earlier, subtract, options))
end

return { scan = scan, cumsum = cumsum, diff = diff }
