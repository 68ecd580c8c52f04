-- gpu.filter, partition and unique. Each makes a pending array of flags, which is computed where the elements move.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local compact = require "gpu.filter.compact"
local dtypes = require "gpu.dtypes"
local on_device = require "gpu.on_device"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local OPTIONS = arguments.with_function_options("dtype")

-- A kernel has each column as an input, and as an output for each side; the least device takes 62 arrays.
local MAX_ARRAYS = 40

--- Lists and very wide records are moved by their indices.
local function by_indices(array, flags, sides, results)
  local _ <close> = on_device(array.device)
  local all <close> = core.generate(#array, dtypes.identity, dtypes.options[#array < 1 << 32 and "u32" or "i64"])
  local kept <close>, rest = columns.owner(), columns.owner()
  local _ <close> = rest
  compact(flags, { all }, kept, sides == 2 and rest)
  for side, chosen in ipairs { kept[1], rest[1] } do
    results[side] = require("gpu.gather").pick(array, chosen)
    results[side]:eval()
  end
end

--- The elements whose flags are true; with two sides, also the others.
---@param sides 1|2
---@return gpu.Array, gpu.Array?
local function choose(array, flags, sides, dtype)
  local results <close> = columns.owner()
  local inputs = columns.of(array)
  if tree.has(tree.of(array), schema.LIST) or #inputs * (1 + sides) > MAX_ARRAYS then
    by_indices(array, flags, sides, results)
  else
    local kept <close>, rest = columns.owner(), columns.owner()
    local _ <close> = rest
    compact(flags, inputs, kept, sides == 2 and rest)
    for side = 1, sides do
      results[side] = columns.assemble(array, side == 1 and kept or rest)
    end
  end
  for side = 1, dtype ~= nil and sides or 0 do
    local converted = results[side]:astype(dtype)
    tree.free(results[side])
    results[side] = converted
  end
  return table.remove(results, 1), table.remove(results, 1)
end

---@param skipped? integer how many elements come before these, if they are part of a longer array
local function by_predicate(name, sides, data, predicate, given, skipped)
  arguments.require_function(name, predicate)
  local options = arguments.options(given, OPTIONS)
  local owned <close> = columns.owner()
  local array = columns.sequence(name, data, options, owned)
  local flags <close> = core.map_part(skipped, array, function(x) return not not predicate(x) end,
    arguments.function_options(options, "bool"))
  return choose(array, flags, sides, options.dtype)
end

--- The elements for which the function gives a true value, in order.
---@param data gpu.Array|table
---@param predicate fun(x: any): any
---@param options? gpu.Dtype|table those of any function
---@return gpu.Array
local function filter(data, predicate, options)
  return (by_predicate("filter", 1, data, predicate, options))
end

--- Those elements, and then the others.
---@param data gpu.Array|table
---@param predicate fun(x: any): any
---@param options? gpu.Dtype|table those of any function
---@return gpu.Array, gpu.Array?
local function partition(data, predicate, options)
  return by_predicate("partition", 2, data, predicate, options)
end

--- The flags of the elements that differ from the one before them, and those elements.
---@return gpu.Array flags
---@return gpu.Array elements
local function changes(array, options, owned)
  options.index = true
  if core.state(array) then
    local equal, element = require "gpu.filter.equality"(tree.of(array)), columns.reader(array, false)
    return core.map(array, function(x, i) return i == 1 or not equal(element(i - 1), x) end, options), array
  end
  local source <close> = columns.source_if_light(array, options)
  local element = columns.reader(array, source)
  -- With no branch, a thread's loads are all in flight together.
  local function differs(x, i) return x ~= element(math.max(i - 1, 1)) or i == 1 end
  if not source then
    return core.map(array, differs, options), array
  end
  local _ <close> = on_device(array.device)
  local flags, elements = core.generate(#array, function(i)
    local x = element(i)
    return differs(x, i), x
  end, { dtype = { "bool", array.dtype }, precision = dtypes.options[array.dtype].precision })
  return flags, columns.own(owned, elements)
end

--- The array without the elements that equal the one before them.
---@param data gpu.Array|table
---@param given? gpu.Dtype|table those of any function, for an `__eq`
---@return gpu.Array
local function unique(data, given)
  local options = arguments.options(given, OPTIONS)
  local owned <close> = columns.owner()
  local array = columns.sequence("unique", data, options, owned)
  local flags <close>, elements = changes(array, arguments.function_options(options, "bool"), owned)
  return (choose(elements, flags, 1, options.dtype))
end

return { filter = filter, partition = partition, unique = unique, by_predicate = by_predicate }
