-- A scan of records whose fields are all numbers and booleans, under an operator that gives such records again.
-- It is a scan of their columns, as fast as that of a plain array.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local dtypes = require "gpu.dtypes"
local passes = require "gpu.scan.passes"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"
local trial = require "gpu.composite.trial"

local static, unpack, is_float = core.intrinsics.static, table.unpack, dtypes.is_float

local MAX_COLUMNS = 12 -- a bound function takes twice as many values
local IS_FLAT = { [schema.RECORD] = true, [schema.PLAIN] = true, [schema.NIL] = true, [schema.CONSTANT] = true }

--- Two device functions for the node's values: `build(items, offset)` makes one from the items that follow
--- `offset`, and `take_apart(value, items)` adds its items to a list.
---@param node gpu.Node
---@param counted integer[] how many columns come before it
---@return function build
---@return function take_apart
local function converters(node, counted)
  if node.kind == schema.PLAIN then
    local c = counted[1] + 1
    counted[1] = c
    return function(items, offset) return items[static(offset + c)] end,
      function(value, items) items[static(c)] = value end
  elseif node.kind ~= schema.RECORD then
    local constant = node.part
    return function() return constant end, function() end
  end
  local keys, builders, takers, count = node.keys or {}, {}, {}, #node.members
  for m, member in ipairs(node.members) do
    builders[m], takers[m] = converters(member, counted)
  end
  return function(items, offset)
    local record = {}
    for m = 2, static(count) do
      record[static(keys[static(m)])] = builders[m](items, offset)
    end
    return setmetatable(record, builders[1](items, offset))
  end, function(record, items)
    for m = 2, static(count) do
      takers[static(m)](rawget(record, static(keys[m])), items)
    end
  end
end

local function any_columns() return true end

--- The dtypes of the array's columns, if its records are like the model's.
local function dtypes_if_alike(model, array)
  return tree.match(tree.of(model), tree.of(array), any_columns) and columns.dtypes(columns.of(array)) or nil
end

--- The dtypes that f gives for two of the model's records, if their columns had these. Nothing is run.
local function dtypes_given_by(f, model, of_dtypes, options)
  local empties <close> = columns.owner()
  for c, dtype in ipairs(of_dtypes) do
    empties[c] = core.empty(0, dtype, columns.of(model)[1])
  end
  local none <close> = columns.assemble(model, empties)
  local result <close> = core.map(none, none, function(a, b) return (f(a, b)) end, options)
  return dtypes_if_alike(model, result)
end

--- Makes floats of the columns that need to be. Returns whether any changed, or nil if they cannot agree.
local function widen(accumulators, others, floats)
  local has_changed = false
  for c, other in ipairs(others) do
    local own = accumulators[c]
    if (own == "bool") ~= (other == "bool") then
      return nil
    elseif is_float[other] and (own == "i64" or not floats and own == "f32" and other == "f64") then
      accumulators[c], has_changed = floats or other, true
    end
  end
  return has_changed
end

--- The dtypes in which the columns are combined, and those of the result; nothing if its records would differ.
local function settle_dtypes(array, f, options, init)
  local accumulators = {}
  for c, column in ipairs(columns.of(array)) do
    accumulators[c] = passes.accumulator(column.dtype)
  end
  local of_init = init and dtypes_if_alike(array, init)
  if init and (not of_init or widen(accumulators, of_init, core.precision(options)) == nil) then
    return nil
  end
  repeat
    local given = dtypes_given_by(f, array, accumulators, arguments.function_options(options))
    local has_changed = given and widen(accumulators, given)
    if has_changed == nil then
      return nil
    end
  until not has_changed
  local results = options.dtype == nil and accumulators
    or dtypes_given_by(dtypes.identity, array, accumulators, { dtype = options.dtype })
  for c, dtype in ipairs(results or {}) do
    if (dtype == "bool") ~= (accumulators[c] == "bool") then
      return nil
    end
    accumulators[c] = passes.accumulator(dtype)
  end
  return results and accumulators, results
end

local function is_flat(array)
  local holds = true
  tree.walk(tree.of(array), function(node) holds = holds and IS_FLAT[node.kind] end)
  return holds and #columns.of(array) <= MAX_COLUMNS
end

--- The scan, or nil if the records or the operator are not of this sort.
---@param name string
---@param array gpu.Array not empty
---@param f function
---@param options gpu.ScanOptions
---@param init gpu.Array|false the option, as an array
---@return gpu.Array?
return function(name, array, f, options, init)
  local accumulators, results
  if is_flat(array) then
    accumulators, results = settle_dtypes(array, f, options, init)
  end
  if not accumulators then
    return nil
  end
  local inputs, converted, both = columns.of(array), columns.owner(), {}
  local _ <close> = converted
  local count = #inputs
  for c, dtype in ipairs(accumulators) do
    if passes.accumulator(inputs[c].dtype) ~= dtype then
      inputs[c] = columns.own(converted, dtypes.convert(name, inputs[c], dtype))
    end
    both[c], both[count + c] = dtype, dtype
  end
  local build, take_apart = converters(tree.of(array), { 0 })
  local function bind(combine)
    return (core.bind_function(inputs[1], function(...)
      local given, items = { ... }, {}
      take_apart(combine(build(given, 0), build(given, count)), items)
      return unpack(items)
    end, both, 2 * count, arguments.function_options(options, accumulators)))
  end
  local operator <close> = bind(f)
  local source <close> = columns.bind_operands(operator, unpack(inputs))
  local is_fused = #converted == 0 and core.is_pending(inputs[count])
  local tried = options.associative and f or trial.require_associative(name, array, is_fused and source, f, init)
  local guarded <close> = tried ~= f and bind(tried)
  local first = init and {}
  if first then
    take_apart(options.init, first)
    for c, dtype in ipairs(accumulators) do
      if dtype == "f64" and not core.element(first[c], dtype) then
        return nil -- the column would round this integer before f saw it
      end
      first[c] = passes.start(name, first[c], dtype)
    end
  end
  local outputs <close> = columns.owner()
  local plan = { accumulators = accumulators, results = results, is_exclusive = options.exclusive == true }
  passes.run(outputs, inputs, source, guarded or operator, plan, first or nil)
  return (columns.assemble(array, outputs))
end
