-- Reductions. Each rank reduces its part, and then every rank reduces those results, in the order of the ranks and
-- with the same operation. So all get one value, and it has the type that one device gives.
local core = require "gpu.core"
local align = require "gpu.mpi.align"
local arguments = require "gpu.arguments"
local collective = require "gpu.mpi.collective"
local columns = require "gpu.algorithm.columns"
local dtypes = require "gpu.dtypes"
local layout = require "gpu.mpi.layout"
local named = require "gpu.reductions"
local parcel = require "gpu.mpi.parcel"
local reduce = require "gpu.reduce"
local split = require "gpu.mpi.split"
local tree = require "gpu.composite.tree"

local with = arguments.changed
local composite = require "gpu.on_first_use" "gpu.composite.reduce"

local reductions = {}

local OPTIONS = { "axis", "dtype", "lazy" }
local COUNT_OPTIONS = arguments.with_function_options(table.unpack(OPTIONS))
local REDUCE_OPTIONS = arguments.with_function_options("init", "associative", table.unpack(OPTIONS))
local NO_OPTIONS = {}

local function read_options(name, given, names)
  return select(3, reduce.read_options(name, given, names)) or NO_OPTIONS
end

--- Whether the result takes elements from several ranks.
local function crosses_ranks(name, whole, options)
  local axis = options.axis ~= nil and arguments.index(name, "axis", options.axis, #whole.shape)
  if axis then
    collective.note("axis " .. axis)
  end
  return whole.skipped and whole.count > 0 and (not axis or axis == 1)
end

--- The result where it does not. `operation` takes arrays like the parts given, and then the options.
local function within_rank(whole, options, operation, a, b)
  if options.axis and options.axis > 1 then
    local part = operation(a, b, options)
    return split.new(layout.like(whole, part.shape), part)
  elseif whole.count == 0 then
    a, b = tree.reshape(a, whole.shape), b and tree.reshape(b, whole.shape)
  end
  return operation(a, b, options)
end

--- An array with a row for each rank that has elements: what it gives here, which this takes over.
---@param own gpu.Array|false|nil of one element, or else of a row's shape
local function stack(own, whole, options, like)
  local _ <close> = own
  local row_shape = table.move(whole.shape, 2, #whole.shape, 2, { 1 })
  local row <close> = own and options.axis and tree.reshape(own, row_shape) or nil
  local parcels = {}
  for _, theirs in ipairs(collective.gather(own and parcel.of(row or own))) do
    parcels[#parcels + 1] = theirs or nil
  end
  return parcel.join(parcels, like)
end

local function across_ranks(whole, options, operation, combine, a, b)
  local partials <close> = stack(whole.rows > 0 and operation(a, b, with(options, "lazy", true)), whole, options, a)
  return combine(partials, options)
end

local function reduction(name, whole, options, operation, combine, a, b)
  if crosses_ranks(name, whole, options) then
    return across_ranks(whole, options, operation, combine, a, b)
  end
  return within_rank(whole, options, operation, a, b)
end

local UNARY = {}
for name, operation in pairs(named) do
  UNARY[name] = function(array, _, options) return operation(array, options) end
end

for _, name in ipairs { "sum", "prod", "min", "max", "any", "all" } do
  reductions[name] = function(array, given)
    local state = split.expect(name, array)
    return reduction(name, state.layout, read_options(name, given, OPTIONS), UNARY[name], named[name], state.part)
  end
end

function reductions.dot(a, b, given)
  local options, inputs, owned <close> = read_options("dot", given, OPTIONS), table.pack(a, b), columns.owner()
  local whole = align.alike("dot", inputs, owned)
  return reduction("dot", whole, options, named.dot, named.sum, inputs[1], inputs[2])
end

function reductions.count(array, predicate, given)
  local state = split.expect("count", array)
  if not state.layout.skipped and given == nil and type(predicate) ~= "table" then
    return named.count(state.part, predicate)
  elseif given == nil and (type(predicate) == "table" or type(predicate) == "string") then
    predicate, given = nil, predicate
  elseif predicate ~= nil then
    arguments.require_function("count", predicate)
  end
  local options = read_options("count", given, COUNT_OPTIONS)
  local flags <close> = predicate and core.map_part(state.layout.skipped, state.part,
    function(x) return not not predicate(x) end, arguments.function_options(options, "bool"))
  return reduction("count", state.layout, { axis = options.axis, dtype = options.dtype, lazy = options.lazy },
    UNARY.count, named.sum, flags or state.part)
end

function reductions.reduce(array, f, given)
  arguments.require_function("reduce", f)
  local state, options = split.expect("reduce", array), read_options("reduce", given, REDUCE_OPTIONS)
  local whole, part = state.layout, state.part
  local function operation(elements, _, with_options) return reduce.reduce(elements, f, with_options) end
  if not crosses_ranks("reduce", whole, options) then
    return within_rank(whole, options, operation, part)
  end
  local floats <close> = not core.state(part) and reduce.as_init_makes_them(part, f, options) or nil
  return across_ranks(whole, with(options, "init", nil), operation,
    function(partials) return reduce.reduce(partials, f, options) end, floats or part)
end

--- The reductions that need more than a second one of their results. `compute` is for elements of several ranks.
local function define(name, compute)
  reductions[name] = function(array, given)
    local state, options = split.expect(name, array), read_options(name, given, OPTIONS)
    if not crosses_ranks(name, state.layout, options) then
      return within_rank(state.layout, options, UNARY[name], state.part)
    end
    return reduce.deliver(compute(state.part, state.layout, with(options, "lazy", true)), options.lazy or options.axis)
  end
end

-- Extremes

local function add(a, b) return a + b end

for _, extreme in ipairs { "min", "max" } do
  local locate = named["arg" .. extreme]
  -- Of equal bests the first rank's wins, and so the first of all.
  define("arg" .. extreme, function(part, whole, options)
    local own <close> = whole.rows > 0 and locate(part, options) or nil
    local best, skipped = nil, whole.skipped
    if own and options.axis then
      best = named[extreme](part, options)
    elseif own then
      local flat <close> = tree.flat(part)
      best, skipped = tree.slice(flat, own[1], own[1]), layout.elements(whole)
    end
    local bests <close> = stack(best, whole, options, part)
    local places <close> = stack(own and core.map(own, skipped, add), whole, options, part)
    local winners <close> = locate(bests, options)
    local lines = core.count(winners)
    local by_line <close>, table_of_places = core.reshape(winners, lines), core.reshape(places, { #places, lines })
    local _ <close> = table_of_places
    local chosen <close> = core.map(by_line, function(winner, line) return table_of_places[winner][line] end,
      { index = true })
    return core.reshape(chosen, winners.shape)
  end)
end

-- Moments

local function divide(a, b) return a / b end

local function squared_distance(x, mean)
  local distance = x - mean
  return distance * distance
end

local function as_floats(name, part, dtype)
  local flat <close> = core.state(part) and composite.numbers(name, part)
  local numbers <close> = flat and core.reshape(flat, part.shape)
  return dtypes.as_floats(name, numbers or part, dtype)
end

--- Takes over the terms.
local function average(terms, whole, options)
  local _ <close> = terms
  local total <close> = across_ranks(whole, options, UNARY.sum, named.sum, terms)
  local count = options.axis and whole.shape[1] or whole.count
  return core.map(total, count, divide, core.state(total) and options.dtype or nil)
end

define("mean", function(part, whole, options)
  return average(part.dtype == "record" and tree.copy(part) or as_floats("mean", part, options.dtype), whole, options)
end)

define("var", function(part, whole, options)
  local mean <close> = average(as_floats("var", part, options.dtype), whole, options)
  local floats <close> = as_floats("var", part, options.dtype)
  return average(core.map(floats, mean, squared_distance), whole, options)
end)

return reductions
