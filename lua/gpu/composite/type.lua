-- How an array of records, strings or mixed values behaves as a Lua value, and what the C files ask of it.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local jagged = require "gpu.composite.jagged"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"
local on_first_use = require "gpu.on_first_use"

local dictionary = on_first_use "gpu.composite.dictionary" ---@module "gpu.composite.dictionary"
local from_table = on_first_use "gpu.composite.from_table" ---@module "gpu.composite.from_table"
local gather = on_first_use "gpu.gather" ---@module "gpu.gather"
local read = on_first_use "gpu.composite.read" ---@module "gpu.composite.read"
local repeats = on_first_use "gpu.composite.repeats" ---@module "gpu.composite.repeats"
local text = on_first_use "gpu.composite.text" ---@module "gpu.composite.text"
local write = on_first_use "gpu.composite.write" ---@module "gpu.composite.write"

local state_of = core.state

core.set_hooks {
  from_table = from_table.array,
  check_repeats = repeats.check_numbers,
  describe_dtype = schema.describe_dtype,
  ask_dictionary = dictionary.ask,
  map_jagged = jagged.map,
  free = tree.free,
  addresses = function(array, number)
    local tables
    tree.walk(tree.of(array), function(node)
      number = node.keys and number - 1 or number
      tables = node.keys and number == 0 and node.tables or tables
    end)
    return tables and core.column(tables, core.count(array), "i64", array.device, true)
  end,
  assemble = function(schemas, may_repeat_lists, parts, item_columns, ...)
    local roots = schema.decode(schemas, parts, { ... }, item_columns, function(list, built_items)
      list.part = built_items and tree.array(built_items) or tree.copy(list.part)
      if may_repeat_lists and not built_items then
        gather.separate_if_shared(list)
      end
    end)
    local arrays = {}
    for r, root in ipairs(roots) do
      arrays[r] = tree.array(root)
    end
    return table.unpack(arrays)
  end,
}

-- The operations that the C files have for plain arrays, for any array.

---@type table<string, function>
local operations = { free = tree.free }

local function eval(array)
  if state_of(array) then
    tree.each_part(tree.of(array), eval)
    return array
  end
  return core.eval(array)
end

local function as_it_is(data)
  return core.fromtable(data)
end

--- `convert` copies a table.
local function define(name, convert, of_composite)
  local of_plain = core[name]
  operations[name] = function(array, ...)
    local copy = type(array) == "table" and convert(array) --[[@as gpu.Array]]
    local _ <close> = name ~= "eval" and copy
    array = copy or array
    return (state_of(array) and of_composite or of_plain)(array, ...)
  end
end

define("eval", core.array, eval)
define("slice", core.array, tree.slice)
define("copy", as_it_is, tree.copy)
define("to", as_it_is, tree.to)
define("totable", as_it_is, read.all)
define("reshape", core.array, function(array, shape)
  jagged.refuse("reshape", array)
  return tree.reshape(array, shape)
end)
define("tobytes", as_it_is, function(array)
  arguments.refuse("tobytes", "%s has no layout in bytes: take a field, or convert it with astype",
    jagged.is(array) and "a jagged array" or "an array of " .. array.dtype)
end)

function operations.source(array, target)
  local state = state_of(array)
  if not state then
    return core.source(array, target)
  elseif state.is_jagged then
    return operations.source(state.root.part, target)
  end
  -- A column that a function returned unchanged may be stored already.
  local pending
  tree.each_part(tree.of(array), function(part) pending = pending or core.is_pending(part) and part end)
  return core.source(pending or state.first, target)
end

-- The metamethods

---@type table<string, function> what `array:name()` finds
local methods = {}

local metatable = core.composite_metatable
metatable.__name, metatable.__close = "gpu.array", tree.free
metatable.__tostring = text.of
metatable.__lt, metatable.__le = core.metatable.__lt, core.metatable.__le

local function item(array, state, i)
  if state.is_jagged then
    return jagged.row(state.root, i)
  end
  state.rank = state.rank or #state.first.shape
  if state.rank == 1 then
    return read.element(array, i)
  end
  return tree.lift(array, function(column) return column[i] end, tree.view)
end

function metatable.__index(array, key)
  if type(key) == "string" then
    if key == "shape" or key == "device" then
      return state_of(array).first[key]
    end
    return key == "dtype" and state_of(array).dtype or methods[key]
  end
  local state, i = state_of(array), type(key) == "number" and math.tointeger(key)
  if i and i >= 1 and i <= #state.first then
    return item(array, state, i)
  end
end

function metatable.__newindex(array, key, value)
  local state, i = state_of(array), type(key) == "number" and math.tointeger(key)
  if not i then
    return core.raise("the index of a write to an array must be an integer, got " .. core.describe(key))
  elseif i < 1 or i > #state.first then
    core.raise(string.format("index %d is out of range 1..%d", i, #state.first))
  end
  if not state.is_jagged and #state.first.shape == 1 then
    return write.element(array, i, value)
  elseif type(value) ~= "table" and not core.is_array(value) then
    core.raise(string.format("row %d must be given a table or an array, got %s", i, core.describe(value)))
  end
  local row <close> = item(array, state, i)
  row:assign(value)
end

function metatable.__len(array)
  return #state_of(array).first
end

local function next_item(array, previous)
  local i = (previous or 0) + 1
  if i <= #array then
    return i, array[i]
  end
end

function metatable.__pairs(array)
  return next_item, array, nil
end

return { operations = operations, methods = methods }
