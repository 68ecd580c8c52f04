-- From what a function returns to arrays: of the types that a compiled device gives, or, where the compiler refused
-- the function, of those that the values need.
local core = require "gpu.core"
local dictionary = require "gpu.composite.dictionary"
local from_table = require "gpu.composite.from_table"
local places = require "gpu.composite.places"
local run = require "gpu.interpreter.run"
local schema = require "gpu.composite.schema"
local snapshots = require "gpu.interpreter.snapshot"
local tree = require "gpu.composite.tree"

local results = {}

local type, rawget, select, unpack = type, rawget, select, table.unpack
local element_of, f32 = core.element, core.intrinsics.f32

local TRIAL_LIMIT = 10000000

---@class gpu.Collector
---@field put fun(element: integer, ...: any)
---@field only? any[] takes a function's one result, by its place in the chunk, more quickly than `put`
---@field flush? fun(before: integer, count: integer) ends a chunk
---@field finish fun(): gpu.Array[]

local function refuse(current, name, holder, value)
  local what = type(value) == "number" and core.describe(value) or string.format("a %s value", type(value))
  local position = current.task.store_position or run.position_of_function(current.task)
  error(string.format("%s%s%s cannot hold %s", position,
    name and name ~= "" and "field '" .. string.gsub(name, "^%.", "") .. "': " or "", holder, what), 0)
end

---@param shape gpu.Shape
---@param dtype gpu.Dtype
---@param device gpu.Device
---@return gpu.Array
function results.empty(shape, dtype, device)
  local like <close> = core.column({}, 0, "u8", device)
  return core.empty(shape, dtype, like --[[@as gpu.Array]])
end

local function shaped(array, shape)
  local _ <close> = array
  return tree.reshape(array, shape)
end

---@param current gpu.Run
---@return gpu.Collector
local function plain(current)
  local task, arrays, chunks, stored = current.task, {}, {}, 0
  for r, dtype in ipairs(task.dtypes) do
    arrays[r], chunks[r] = results.empty(task.shape, dtype, task.device), {}
  end
  current.result_count = #arrays
  local collector = { only = #arrays == 1 and chunks[1] or nil }
  function collector.put(element, ...)
    for r = 1, #chunks do
      chunks[r][element - stored] = select(r, ...)
    end
  end
  function collector.flush(before, count)
    for r, array in ipairs(arrays) do
      local culprit = core.store(array, before, chunks[r], count)
      if culprit and array.dtype == "f32" and not task.wanted then
        -- Arithmetic in f32 would have overflowed to infinity, or rounded the integer.
        for k = culprit, count do
          chunks[r][k] = type(chunks[r][k]) == "number" and f32(chunks[r][k]) or chunks[r][k]
        end
        culprit = core.store(array, before, chunks[r], count)
      end
      if culprit then
        current.element = before + culprit
        refuse(current, nil, array.dtype, chunks[r][culprit])
      end
    end
    stored = before + count
  end
  function collector.finish() return arrays end
  return collector
end

-- Results that are not all plain go into a draft: a tree whose columns are tables.

local function draft_of(node, name, built)
  local draft = tree.bare(node) --[[@as table]]
  draft.name, draft.kinds = name, node.kind == schema.ANY and core.kinds(node[1])
  for c, column in ipairs(node) do
    draft[c] = { dtype = column.dtype }
  end
  for m, member in ipairs(node.members or {}) do
    draft.members[m] = draft_of(member, node.keys and name .. places.key_name(node.keys[m]) or name, built)
  end
  if node.kind == schema.LIST then
    draft.items, draft.count = draft_of(built[node] or tree.of(node.part), name .. "[1]", built), 0
  end
  return draft
end

--- A function may return an array where a table would do.
local function suits(node, value, open)
  return tree.suits(node, core.is_array(value) and node.kind ~= schema.CONSTANT and {} or value, open)
end

local HOLDERS = { [schema.STRING] = "string", [schema.ANY] = "any" }

local function put(current, node, value, i, open)
  if node.kind == schema.UNION then
    local chosen = #node.members
    for m = chosen - 1, 1, -1 do
      chosen = suits(node.members[m], value, open) and m or chosen
    end
    node[1][i], node = chosen - 1, node.members[chosen]
  end
  local kind = node.kind
  if not suits(node, value, open) or kind == schema.PLAIN and element_of(value, node[1].dtype) == nil then
    refuse(current, node.name, kind == schema.PLAIN and node[1].dtype or HOLDERS[kind] or "record", value)
  elseif kind == schema.PLAIN then
    node[1][i] = value
  elseif kind == schema.ANY then
    node[1][i], node[2][i] = core.to_cell(value, node.floats == "f32")
    node.kinds = node.kinds | 1 << (node[1][i] or refuse(current, node.name, "f32", value))
  elseif kind == schema.STRING then
    node[1][i] = dictionary.code(node.part, value)
  elseif kind == schema.RECORD then
    value = type(value) == "table" and value or value:totable()
    open[#open + 1] = value
    put(current, node.members[1], core.metatable_of(value), i, open)
    for m = 2, #node.keys do
      put(current, node.members[m], node.keys[m] == schema.SEQUENCE and value or rawget(value, node.keys[m]), i, open)
    end
    open[#open] = nil
  elseif kind == schema.LIST then
    value = type(value) == "table" and value or value:totable()
    local start, length = node.count, rawlen(value)
    node[1][i], node.count = start, start + length
    if node[2] then
      node[2][i] = length
    end
    for k = 1, length do
      put(current, node.items, rawget(value, k), start + k, {})
    end
  end
end

local function tree_of(draft, count, device)
  local node = tree.bare(draft)
  for c, values in ipairs(draft) do
    node[c] = core.column(values, count, values.dtype, device)
  end
  for m, member in ipairs(draft.members or {}) do
    node.members[m] = tree_of(member, count, device)
  end
  if draft.kinds then
    core.kinds(node[1], draft.kinds)
  elseif draft.items then
    node.part = tree.array(tree_of(draft.items, draft.count, device))
  end
  return node
end

---@param current gpu.Run
---@return gpu.Collector
local function composite(current)
  local task, columns, item_columns = current.task, {}, {}
  for c, dtype in ipairs(task.dtypes) do
    table.insert(c <= task.column_count and columns or item_columns, results.empty(0, dtype, task.device))
  end
  local parts = setmetatable({}, { __index = function(_, number) return task.reads[number + 1] end })
  local drafts, built = {}, {}
  local roots = schema.decode(task.schemas, parts, columns, item_columns, function(list, items) built[list] = items end)
  current.result_count = #roots
  for r, root in ipairs(roots) do
    drafts[r] = draft_of(root, "", built)
  end
  return {
    put = function(element, ...)
      for r, draft in ipairs(drafts) do
        put(current, draft, (select(r, ...)), element, {})
      end
    end,
    finish = function()
      for r, draft in ipairs(drafts) do
        drafts[r] = shaped(tree.array(tree_of(draft, task.count, task.device)), task.shape)
      end
      return drafts
    end,
  }
end

-- A refused function

--- The value with tables of its own, since the next element may reuse them. Classes stay themselves.
---@param value any
---@param copies table<table, table>
---@return any
function results.copy(value, copies)
  if type(value) ~= "table" or rawget(value, "__index") then
    return value
  elseif not copies[value] then
    local copy = {}
    copies[value] = copy
    for key, field in next, value do
      copy[key] = results.copy(field, copies)
    end
    core.set_metatable(copy, core.metatable_of(value))
  end
  return copies[value]
end

--- A metatable under which `copies` has each table that the task captures as its own copy.
local function keeping_captured(task)
  local kept = {}
  -- What the function assigns to is put back, and so cannot stay in a value.
  for k = 1, task.reads and not task.assigns and task.reads.n or 0 do
    local value = task.reads[k]
    if type(value) == "table" then
      kept[value] = value
    end
  end
  return { __index = kept }
end

--- A copy in which captured tables stay themselves, as they do on a compiled device.
---@param value any
---@return any
function results.copy_value(value)
  local current = type(value) == "table" and run.current()
  if current then
    current.keeping = current.keeping or keeping_captured(current.task)
  end
  return results.copy(value, current and setmetatable({}, current.keeping) or {})
end

--- Floats are single if the inputs' all are.
local function precision_of(task)
  local found = {}
  for k = 1, task.inputs.n do
    if core.is_array(task.inputs[k]) then
      tree.each_part(tree.of(task.inputs[k]), function(part) found[part.dtype] = true end)
    end
  end
  return (task.is_single or found.f32) and not found.f64 and "f32" or "f64"
end

---@param current gpu.Run
---@return gpu.Collector
local function inferred(current)
  local task, lists = current.task, {}
  local function keep(element, ...)
    for r = 1, select("#", ...) do
      local value = select(r, ...)
      lists[r] = lists[r] or {}
      lists[r][element] = type(value) == "table" and results.copy(value, {}) or value
    end
  end
  local postponed = {}
  current.postponed = postponed
  return {
    put = keep,
    finish = function()
      for element, otherwise in pairs(postponed) do
        keep(element, otherwise(math.max(#lists, 1)))
      end
      if #lists == 0 and task.count > 0 then
        core.raise("the function returns nothing: use gpu.each to run one for its effects")
      end
      local wanted = task.wanted --[[@as any]]
      local is_by_result = type(wanted) == "table" and #wanted > 0 and (#lists ~= 1 or type(lists[1][1]) ~= "table")
      if is_by_result and #wanted ~= #lists and task.count > 0 then
        core.raise(string.format("the function has %d results, but the option 'dtype' lists %d", #lists, #wanted))
      end
      for r = 1, is_by_result and #wanted or math.max(#lists, 1) do
        lists[r] = shaped(from_table.elements(lists[r] or {}, task.count, is_by_result and wanted[r] or wanted,
          task.device, { floats = precision_of(task) }), task.shape)
      end
      return lists
    end,
  }
end

-- Bound functions

--- The dtype that a refused operator gives, from a trial on an element.
---@param task gpu.Task
---@param like gpu.Array
---@param dtype gpu.Dtype of the operands
---@param wanted? gpu.Dtype
---@return gpu.Dtype
function results.guess_dtype(task, like, dtype, wanted)
  local flat <close> = tree.flat(like)
  local is_float = not wanted and math.type(flat[1]) == "integer"
    and math.type(core.try(task.f, flat[1], flat[1], TRIAL_LIMIT)) == "float"
  task.dtypes = { wanted or is_float and "f64" or math.type(flat[1]) == "integer" and "i64" or dtype }
  return task.dtypes[1]
end

--- A bound function as a kernel calls it: its results are converted, and each call has its own steps.
---@param current gpu.Run
---@param task gpu.Task
---@return function
function results.converting(current, task)
  local f, dtypes, arity, counts_steps = task.f, task.dtypes or {}, task.arity, task.steps > 0
  local function convert(r, value, ...)
    local dtype = dtypes[r]
    local element = dtype == "f32" and type(value) == "number" and f32(value) or element_of(value, dtype)
    if element == nil then
      refuse({ task = task }, nil, dtype, value)
    elseif r == #dtypes then
      return element
    end
    return element, convert(r + 1, ...)
  end
  return function(...)
    if counts_steps then
      current.worker.instructions = 0
    end
    current.steps, current.seed, current.named_element = task.steps, task.seed, select(arity + 1, ...)
    current.originals = task.compares_records and snapshots.new()
    local _ <close> = current.originals
    if not current.named_element then
      return convert(1, f(...))
    end
    current.element = current.named_element
    return convert(1, f(unpack({ ... }, 1, arity)))
  end
end

---@param current gpu.Run
---@return gpu.Collector
function results.collector(current)
  return (current.task.schemas and composite or current.task.dtypes and plain or inferred)(current)
end

return results
