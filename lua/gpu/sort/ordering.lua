-- The order that `less`, `key` and `descending` describe, for sort, argsort and search.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local ordering = {}

local type, number_type = type, math.type

---@class gpu.Ordering
---@field less? function
---@field key? function
---@field descending? boolean
---@field options gpu.SortOptions

---@type gpu.Ordering
ordering.NATURAL = { options = { steps = false } }

--- Checks the arguments that follow the data, of which `less` may be left out.
---@param name string the public function's
---@param less any
---@param options any
---@param names string[] of the options
---@return gpu.Ordering
function ordering.read(name, less, options, names)
  if arguments.is_options(less) and options == nil then
    less, options = nil, less
  elseif less ~= nil and type(less) ~= "function" then
    arguments.refuse(name, "expected a function that compares two elements, or options, got %s", core.describe(less))
  end
  options = arguments.options(options, names)
  if options.key ~= nil and type(options.key) ~= "function" then
    arguments.refuse(name, "the option 'key' must be a function of one element, got %s", core.describe(options.key))
  end
  return { less = less, key = options.key, descending = arguments.flag(name, options, "descending"), options = options }
end

--- The key of each element, if there is a function for that.
---@param array gpu.Array
---@param order gpu.Ordering
---@return gpu.Array?
function ordering.keys(array, order)
  local key = order.key
  -- Integers and floats that the elements keep apart stay so.
  local options = key and arguments.function_options(order.options, array.dtype == "any" and "any" or nil)
  return key and core.map(array, function(element) return (key(element)) end, options)
end

--- Refuses tables that nothing says how to compare.
---@param name string
---@param keys gpu.Array
---@param order gpu.Ordering
function ordering.require_comparable(name, keys, order)
  local root = tree.of(keys)
  if not order.less and (root.kind == schema.LIST or root.keys and root.members[1].kind == schema.NIL) then
    arguments.refuse(name, "attempt to compare two table values: pass a function that compares them%s",
      order.key and ", or let 'key' return a number or a string" or ", or the option 'key', or give them an __lt")
  end
end

-- What follows runs on the device.

local function is_nan(value)
  return number_type(value) == "float" and value ~= value
end

local function is_less(a, b)
  if type(a) == "boolean" and type(b) == "boolean" then
    return b and not a
  end
  return schema.is_less(a, b)
end

local function ascending(a, b)
  if type(a) == "number" and type(b) == "number" then
    return a == a and not (a >= b) -- luacheck: ignore 581
  end
  return is_less(a, b)
end

local function descending(a, b)
  if type(a) == "number" and type(b) == "number" then
    return a == a and not (a <= b) -- luacheck: ignore 581
  end
  return is_less(b, a)
end

--- A function that says whether one key must come before another. NaN comes last, unless `less` puts it first.
---@param order gpu.Ordering
---@return fun(a: any, b: any): boolean
function ordering.precedes(order)
  local given = order.less
  if not given then
    return order.descending and descending or ascending
  end
  local less = order.descending and function(a, b) return given(b, a) end or given
  return function(a, b)
    if less(a, b) then
      return true
    end
    return is_nan(b) and not is_nan(a) and not less(b, a)
  end
end

return ordering
