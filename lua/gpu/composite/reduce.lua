-- Reductions of records, strings and mixed values. A pass combines each run of 16 neighbours, and passes repeat
-- until one element is left. Each is a gpu.generate, so the function may return any kind of value.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local dtypes = require "gpu.dtypes"
local from_table = require "gpu.composite.from_table"
local jagged = require "gpu.composite.jagged"
local numbering = require "gpu.numbering"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"
local trial = require "gpu.composite.trial"

local reduce = {}

local device = core.intrinsics
local copy_element, copy_value, static = device.copy_element, device.copy_value, device.static
local min = math.min

local RUN = 16
local MAX_STORED = 1 << 16 -- a shorter input costs less to store than a kernel of its own does to build

local function combine_runs(input, source, f, options)
  local count = #input
  return core.generate((count + RUN - 1) // RUN, function(run)
    local before = (run - 1) * static(RUN)
    local value = copy_element(input, before + 1, source)
    for i = before + 2, min(before + static(RUN), count) do
      value = copy_value(f(value, copy_element(input, i, source)))
    end
    return value
  end, options)
end

--- Returns a one-element array, or an element for each line, without waiting.
---@param array gpu.Array of one dimension, and not empty
---@param f function
---@param options? table those of a function
---@param lines? gpu.Lines
---@param inspect? fun(source: gpu.Bound|false): function is called first, and gives what stands for f
---@return gpu.Array
local function fold(array, f, options, lines, inspect)
  local source <close> = #array > MAX_STORED and columns.source_if_pending(array, options)
  f = inspect and inspect(source) or f
  if lines then
    return lines:combine_values(array, source, f, options or {})
  end
  local partials = combine_runs(array, source, f, options)
  while #partials > 1 do
    local input <close> = partials
    partials = combine_runs(input, false, f, options)
  end
  return partials
end

--- gpu.reduce, as an array.
---@param array gpu.Array composite, of one dimension
---@param f function
---@param options gpu.ReduceOptions
---@param lines? gpu.Lines
---@return gpu.Array
function reduce.reduce(array, f, options, lines)
  local dtype = options.dtype or tree.of(array).kind == schema.ANY and "any" or nil
  local function_options = arguments.share_steps(arguments.function_options(options, dtype), RUN)
  if #array == 0 and options.init == nil then
    arguments.refuse("reduce", "the array is empty, and there is no 'init'")
  end
  local init <close> = options.init ~= nil
    and from_table.one("the option 'init'", options.init, options.dtype, array.device, options.precision)
  if #array == 0 then
    return tree.copy(init --[[@as gpu.Array]])
  end
  local total = fold(array, f, function_options, lines, not options.associative and function(source)
    return trial.require_associative("reduce", array, source, f, init)
  end or nil)
  local _ <close> = init and total
  if lines then
    return init and lines:with_init(init, total, f, function_options)
      or lines:or_else(total, nil, ", and there is no 'init'")
  end
  return init and core.map(init, total, function(a, b) return (f(a, b)) end, function_options) or total
end

-- The named reductions

local function add(a, b) return a + b end
local function multiply(a, b) return a * b end
local function divide(a, b) return a / b end

-- Among equals the first wins, and NaN propagates.
local IS_BETTER = {
  min = function(a, b) return a == a and (b ~= b or schema.is_less(b, a)) end,
  max = function(a, b) return a == a and (b ~= b or schema.is_less(a, b)) end,
}

local INTEGER_KIND, BOOLEAN_KIND = 1 << 2, 1 << 1

--- The plain dtype that holds the numbers, or the booleans, of an array of any.
local function plain_dtype(root)
  if root.kind ~= schema.ANY then
    local last = root.members and root.members[#root.members]
    return last and last.kind == schema.PLAIN and last[1].dtype or "f64"
  end
  local kinds = core.kinds(root[1])
  return tree.floats(root) or kinds & INTEGER_KIND ~= 0 and "i64"
    or kinds & BOOLEAN_KIND ~= 0 and "bool" or root.floats
end

local function as_number(x)
  return math.type(x) == "integer" and x + 0.0 or x
end

--- The elements as plain numbers, for a reduction that computes with them. Anything else is a fault.
---@param name string
---@param array gpu.Array
---@return gpu.Array
function reduce.numbers(name, array)
  local flat <close> = jagged.flat(array)
  if not core.state(flat) then
    return core.copy(flat)
  elseif flat.dtype ~= "any" then
    arguments.refuse(name, "expected numbers, got an array of %s: map it to the numbers that are meant", flat.dtype)
  end
  local dtype = plain_dtype(tree.of(flat))
  return numbering.map(flat, dtype == "f64" and as_number or function(x) return x end,
    { dtype = dtype, precision = "f64" })
end

---@param name "min"|"max"
---@return fun(a: any, b: any): boolean # whether b is better
function reduce.comparison(name)
  return IS_BETTER[name]
end

--- The index of the first element that no other is better than.
---@param array gpu.Array of one dimension, and not empty
---@param is_better fun(a: any, b: any): boolean whether b is
---@param value_dtype? gpu.Dtype
---@param lines? gpu.Lines
---@return gpu.Array
function reduce.place_of_best(array, is_better, value_dtype, lines)
  local dtype = value_dtype and { value = value_dtype }
  local ranked <close> = core.map(array, function(x, i) return { value = x, index = i } end,
    { index = true, dtype = dtype })
  local best <close> = fold(ranked, function(a, b) return is_better(a.value, b.value) and b or a end,
    arguments.share_steps({ dtype = dtype, steps = false }, RUN), lines)
  local indices = core.map(best, function(pair) return pair.index end)
  local _ <close> = lines and indices
  return lines and lines:places(indices) or indices
end

local function best_of(name, array, options, lines)
  local is_better = IS_BETTER[string.sub(name, -3)]
  if string.sub(name, 1, 3) == "arg" then
    -- Converted apart, so that a fault names no field of the pairs.
    local seen <close> = schema.is_plain(options.dtype) and numbering.map(array, dtypes.identity, options)
    return reduce.place_of_best(seen or array, is_better, options.dtype, lines)
  end
  return fold(array, function(a, b)
    if is_better(a, b) then
      return b
    end
    return a
  end, options, lines)
end

local OPERATORS = { sum = add, prod = multiply, mean = add }

--- A named reduction of a composite array, as an array.
---@param name string
---@param array gpu.Array
---@param dtype? gpu.Dtype
---@param of_plain fun(name: string, array: gpu.Array, dtype?: gpu.Dtype, lines?: gpu.Lines): gpu.Array the same
--- for a plain one
---@param lines? gpu.Lines
---@return gpu.Array
function reduce.named(name, array, dtype, of_plain, lines)
  local flat <close> = jagged.flat(array)
  if not core.state(flat) or name == "any" or name == "all" then
    return of_plain(name, flat, dtype, lines)
  end
  local is_ranking, is_any = IS_BETTER[string.sub(name, -3)], flat.dtype == "any"
  local root = tree.of(flat)
  local is_one_kind = root.kind == schema.ANY and core.kinds(root[1]) & core.kinds(root[1]) - 1 == 0
  if is_ranking and not is_one_kind or OPERATORS[name] and flat.dtype == "record" then
    if #flat == 0 then
      return lines and lines:of_nothing(flat, nil, string.sub(name, 1, 3) == "arg" and "i64" or nil)
        or arguments.refuse(name, "the array is empty")
    end
    local options = arguments.share_steps({ dtype = dtype or is_any and "any" or nil, steps = false }, RUN)
    local total = is_ranking and best_of(name, flat, options, lines) or fold(flat, OPERATORS[name], options, lines)
    total = lines and lines:or_else(total) or total
    local _ <close> = name == "mean" and total
    return name == "mean" and core.map(total, lines and lines.extent or #flat, divide, options) or total
  end
  local numbers <close> = reduce.numbers(name, flat)
  return of_plain(name, numbers, dtype, lines)
end

return reduce
