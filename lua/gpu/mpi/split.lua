-- The split array as a Lua value: this rank's part, and the layout of the whole.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local binding = require "gpu.mpi.binding"
local collective = require "gpu.mpi.collective"
local from_table = require "gpu.composite.from_table"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local split = {}

---@class gpu.mpi.State
---@field part gpu.Array
---@field layout gpu.mpi.Layout
---@field name string

---@type table<string, function> what `array:name()` finds
split.methods = {}

---@type table<string, any>
local metatable = { __name = "split array", __metatable = "split array" }
split.metatable = metatable

local state_of, box, name_array = binding.unbox, binding.box, collective.name_array

--- The state of a split array, or nil.
split.state = state_of

--- The same, for an argument that must be one.
---@param name string the public function's
---@param value any
---@return gpu.mpi.State
function split.expect(name, value)
  return state_of(value) or arguments.refuse(name, "expected a split array first, got %s", core.describe(value))
end

local function wrap(whole, part, ...)
  if select("#", ...) == 0 then
    return box({ part = part, layout = whole, name = name_array() }, metatable)
  end
  return wrap(whole, part), wrap(whole, ...)
end

local function dtypes_of(part, ...)
  if part then
    return part.dtype, dtypes_of(...)
  end
end

--- So that the ranks raise if their parts differ.
local function note_dtypes(dtypes)
  collective.note("with a result of " .. table.concat(dtypes, " and "))
end

--- Some dtypes depend on the elements, so a rank that has none takes them from one that has.
local function with_dtypes_of_others(whole, parts)
  local own = { dtypes_of(table.unpack(parts)) }
  local dtypes = own
  for _, theirs in ipairs(collective.gather(whole.rows > 0 and own)) do
    dtypes = theirs or dtypes
  end
  note_dtypes(whole.rows > 0 and own or dtypes)
  for i, dtype in ipairs(whole.rows == 0 and dtypes or {}) do
    if not parts[i] or parts[i].dtype ~= dtype then
      local none <close> = from_table.elements({}, 0, dtype, parts[1].device)
      parts[i] = tree.reshape(none, parts[1].shape)
    end
  end
  return table.unpack(parts)
end

--- A split array for each of this rank's parts, which it takes over.
---@param whole gpu.mpi.Layout
---@param ... gpu.Array
---@return gpu.mpi.Array ...
function split.new(whole, ...)
  if whole.has_empty_part then
    return wrap(whole, with_dtypes_of_others(whole, { ... }))
  elseif whole.skipped then
    note_dtypes { dtypes_of(...) }
  end
  return wrap(whole, ...)
end

--- Mixed values are summed and compared by the kinds that occur among them, which must be those of the whole: a rank
--- that has only integers would wrap where the others round.
---@param part gpu.Array
function split.share_kinds(part)
  if part.dtype == "any" then
    local root = tree.of(part)
    local tags = root.kind == schema.ANY and root[1]
    for _, kinds in ipairs(collective.gather(tags and core.kinds(tags) or 0)) do
      if tags then
        core.kinds(tags, kinds)
      end
    end
  end
end

--- Raises, for an operation that split arrays do not have.
---@param what string
function split.lack(what)
  core.raise(what .. " is not available for a split array: use 'collect' for the whole array, or 'part' for this "
    .. "rank's rows")
end

local PROPERTIES = {
  shape = function(state) return table.move(state.layout.shape, 1, #state.layout.shape, 1, {}) end,
  dtype = function(state) return state.part.dtype end,
  device = function(state) return state.part.device end,
  first = function(state) return state.layout.starts[binding.rank] + 1 end,
}

function metatable.__index(array, key)
  local found = split.methods[key]
  if found then
    return found
  elseif PROPERTIES[key] then
    return PROPERTIES[key](state_of(array))
  elseif type(key) == "number" then
    split.lack "reading by index"
  end
end

function metatable.__newindex()
  split.lack "writing by index"
end

function metatable.__pairs()
  split.lack "pairs"
end

function metatable.__len(array)
  return state_of(array).layout.shape[1]
end

--- Shows no elements, so that it neither waits nor raises.
function metatable.__tostring(array)
  local whole, part = state_of(array).layout, state_of(array).part
  if not pcall(core.is_array, part) then
    return "split array (freed)"
  end
  local before = whole.starts[binding.rank]
  return string.format("split array %s[%s]: rank %d of %d has %s on %s", part.dtype, table.concat(whole.shape, "x"),
    binding.rank, binding.size, whole.rows > 0 and string.format("rows %d..%d", before + 1, before + whole.rows)
    or "no rows", part.device.id)
end

--- Needs no other rank.
---@param array gpu.mpi.Array
function split.free(array)
  tree.free(split.expect("free", array).part)
end

metatable.__close, metatable.__lt, metatable.__le = split.free, core.metatable.__lt, core.metatable.__le

-- Each calls gpu.map, which hands the call back.
for event, operator in pairs(require "gpu.operators") do
  metatable[event] = operator
end

return split
