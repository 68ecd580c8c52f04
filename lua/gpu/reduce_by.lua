-- gpu.reduce_by. A stable sort brings each key's values together, in order, and those segments are reduced.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local construct = require "gpu.construct"
local dtypes = require "gpu.dtypes"
local filter = require("gpu.filter").filter
local from_table = require "gpu.composite.from_table"
local indices = require "gpu.algorithm.indices"
local jagged = require "gpu.composite.jagged"
local on_device = require "gpu.on_device"
local on_first_use = require "gpu.on_first_use"
local ordering = require "gpu.sort.ordering"
local pick = require("gpu.gather").pick
local reduce = require "gpu.reduce"
local reduce_segments = require "gpu.reduce_by.segments"
local schema = require "gpu.composite.schema"
local sort = require "gpu.sort"
local tree = require "gpu.composite.tree"

local trial = on_first_use "gpu.composite.trial" ---@module "gpu.composite.trial"

local copy_element, own, precedes = core.intrinsics.copy_element, columns.own, ordering.precedes(ordering.NATURAL)

local NAME = "reduce_by"
local OPTIONS = arguments.with_function_options("init", "associative", "dtype")

local function as_array(owned, data, options)
  local array = type(data) == "table" and own(owned, core.input(data, options))
    or arguments.array(NAME, data)
  jagged.refuse(NAME, array)
  return array
end

local function as_values(owned, given, keys, options)
  local kind = math.type(given) or type(given)
  if kind == "integer" or kind == "float" or kind == "boolean" or kind == "string" then
    return own(owned, construct.full(keys.shape, given, kind == "float" and core.precision(options) or nil))
  end
  return as_array(owned, given, options)
end

--- The shape of one key's value.
local function row_shape(keys, values)
  local key_shape, shape = keys.shape, values.shape
  if #shape < #key_shape or table.concat(shape, "x", 1, #key_shape) ~= table.concat(key_shape, "x") then
    arguments.refuse(NAME, "the keys have the shape %s, but the values %s: each key needs a value, or a row of them",
      table.concat(key_shape, "x"), table.concat(shape, "x"))
  end
  arguments.same_device(NAME, keys, values)
  local root = tree.of(keys)
  if root.kind == schema.LIST or root.keys and root.members[1].kind == schema.NIL then
    arguments.refuse(NAME, "the keys are tables with no order: map them to numbers or strings, or give them an __lt")
  end
  return table.move(shape, #key_shape + 1, #shape, 2, { 0 })
end

--- Tries f as reduce does.
---@return gpu.Array values as f is to see them
---@return function operator that stands for f
---@return gpu.Dtype|table|nil dtype of the partial results
---@return any init a number, a boolean, an array of one element, or nil
local function prepare(owned, values, f, options)
  local dtype, init, is_tried = options.dtype, options.init, not options.associative and #values > 1
  if core.state(values) or dtype and not schema.is_plain(dtype) then
    values = core.state(values) and values or own(owned, values:astype "any")
    if init ~= nil then
      init = own(owned, from_table.one("the option 'init'", init, dtype, values.device, options.precision))
    end
    f = is_tried and trial.require_associative(NAME, values, false, f, init) or f
    return values, f, dtype or tree.of(values).kind == schema.ANY and "any" or nil, init
  elseif init ~= nil and type(init) ~= "number" and type(init) ~= "boolean" then
    -- An empty table gives numbers, whatever it was meant to hold.
    return #values == 0 and values or arguments.refuse(NAME,
      "the option 'init' must be a number or a boolean, as the values are, got %s", core.describe(init)), f
  end
  local floats = reduce.as_init_makes_them(values, f, options)
  values = floats and own(owned, floats) or values
  local operator <close>, behaviour, accumulator = reduce.bind_operator(NAME, values, f, options)
  local checked = is_tried and reduce.require_associative(NAME, values, f, operator, behaviour, accumulator)
  values = checked and own(owned, checked) or values
  local converted = reduce.as_accumulator(NAME, values, accumulator)
  return converted and own(owned, converted) or values, f, accumulator, init
end

--- The distinct keys, and the segments of the sorted ones.
---@return gpu.Array, gpu.Segments
local function group(owned, keys)
  local count, dtype = #keys, indices.dtype(#keys)
  local order = own(owned, sort.argsort(keys, nil, dtype))
  local sorted <close> = pick(keys, order)
  local places <close> = core.generate(count, function(i) return i - 1 end, dtypes.unchecked[dtype])
  local starts = own(owned, filter(places, function(before)
    return before == 0 or precedes(copy_element(sorted, before), copy_element(sorted, before + 1))
  end))
  local stops = own(owned, core.generate(#starts, function(i) return starts[i + 1] or count end, dtype))
  local firsts <close> = starts + 1
  return own(owned, pick(sorted, firsts)), { starts = starts, stops = stops, count = count, names = order }
end

--- The distinct keys in order, and for each the reduction of its values.
---@param given_keys gpu.Array|table
---@param given_values any an array or a table; or one number, boolean or string
---@param f fun(a: any, b: any): any
---@param given? gpu.Dtype|gpu.ReduceOptions and those of any function
---@return gpu.Array keys
---@return gpu.Array values
local function reduce_by(given_keys, given_values, f, given)
  if type(f) ~= "function" then
    arguments.refuse(NAME, "expected a function after the keys and the values, got %s", core.describe(f))
  end
  local options = core.options(given, OPTIONS) or {}
  arguments.flag(NAME, options, "associative")
  arguments.dtype { dtype = options.dtype }
  local _ <close> = on_device(arguments.device(given_keys, given_values))
  local owned <close> = columns.owner()
  local keys = as_array(owned, given_keys, {})
  local values = as_values(owned, given_values, keys, options)
  local shape, count = row_shape(keys, values), core.count(keys)
  local operator, dtype, init
  keys = own(owned, tree.reshape(keys, count))
  values, operator, dtype, init = prepare(owned, own(owned, tree.flat(values)), f, options)
  if count == 0 then
    return tree.copy(keys), tree.reshape(dtype and own(owned, values:astype(dtype)) or values, shape)
  end
  local distinct, segments = group(owned, keys)
  segments.width, segments.f = #values // count, operator
  segments.options = arguments.function_options(options, dtype --[[@as any]])
  local rows = segments.width == 1 and values or own(owned, tree.reshape(values, { count, segments.width }))
  local lined_up = own(owned, tree.reshape(own(owned, pick(rows, segments.names)), #values))
  local totals = own(owned, reduce_segments(segments, lined_up))
  if init ~= nil then
    totals = own(owned, core.map(init, totals, function(a, b) return (f(a, b)) end,
      arguments.function_options(options, dtype == "any" and dtype or options.dtype)))
  end
  shape[1] = #distinct
  -- Until they are stored they hold the scratch.
  return tree.copy(distinct:eval()), tree.reshape(totals:eval(), shape)
end

return { reduce_by = reduce_by }
