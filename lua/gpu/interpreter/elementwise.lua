-- map, generate and each on the `lua` device: a loop over the elements in order, a chunk at a time.
local core = require "gpu.core"
local read = require "gpu.composite.read"
local references = require "gpu.interpreter.references"
local results = require "gpu.interpreter.results"
local run = require "gpu.interpreter.run"
local schema = require "gpu.composite.schema"
local snapshots = require "gpu.interpreter.snapshot"
local tree = require "gpu.composite.tree"

local elementwise = {}

local unpack = table.unpack

local CHUNK = 4096

--- Where an element of `shape` falls in an array that is broadcast to it.
local function position_in(own, shape, element)
  local rest, position, stride = element - 1, 1, 1
  for back = 0, #own - 1 do
    local extent = shape[#shape - back]
    position = position + (own[#own - back] > 1 and rest % extent * stride or 0)
    rest, stride = rest // extent, stride * own[#own - back]
  end
  return position
end

--- Whether a record argument must equal the table, or the element of a captured array, that it comes from.
local function keeps_identity(task)
  return task.compares_records ~= false
end

local function input_values(task, input, before, count)
  local values = {}
  if not core.is_array(input) then
    for k = 1, count do
      values[k] = input
    end
    return values
  end
  local is_whole, own = core.count(input) == task.count, input.shape
  local is_plain = not core.state(input)
  local flat <close> = is_plain and tree.flat(input) or nil
  if flat and is_whole then
    local part <close> = core.slice(flat, before + 1, before + count)
    return core.totable(part)
  end
  local originals = keeps_identity(task) and tree.of(input).tables
  for k = 1, count do
    local position = is_whole and before + k or position_in(own, task.shape, before + k)
    if flat then
      values[k] = flat[position]
    else
      values[k] = originals and originals[position] or read.element(input, position)
    end
  end
  return values
end

--- For each parameter of the task's function, its values at the `count` elements that follow `before`.
---@param task gpu.Task
---@param before integer
---@param count integer
---@return any[][]
function elementwise.arguments(task, before, count)
  local lists, stride = {}, task.count
  for k = 1, task.inputs.n do
    lists[k] = input_values(task, task.inputs[k], before, count)
  end
  for axis, extent in ipairs(task.is_indexed and task.shape or {}) do
    local indices, first = {}, axis == 1 and task.skipped_rows + 1 or 1
    stride = stride // extent
    for k = 1, count do
      indices[k] = (before + k - 1) // stride % extent + first
    end
    lists[#lists + 1] = indices
  end
  return lists
end

local function protect(snapshot, node, value)
  if type(value) ~= "table" or node.kind == schema.CONSTANT or node.kind == schema.ANCESTOR then
    return
  elseif node.kind == schema.UNION then
    return protect(snapshot, node.members[#node.members], value)
  end
  snapshot:add(value)
  for m = 2, node.keys and #node.keys or 0 do
    protect(snapshot, node.members[m], node.keys[m] == schema.SEQUENCE and value or rawget(value, node.keys[m]))
  end
  for k = 1, node.kind == schema.LIST and rawlen(value) or 0 do
    protect(snapshot, tree.of(node.part), rawget(value, k))
  end
end

--- Makes each record argument what its array gives at that index. One that is the user's own table must still act
--- as a copy, so this returns what puts it back.
local function share_identity(current, arguments)
  local task, snapshot = current.task, nil
  for a = 1, task.inputs.n do
    local input = task.inputs[a]
    local is_record = type(arguments[a]) == "table" and core.is_array(input)
    if is_record and tree.of(input).tables then
      snapshot = snapshot or snapshots.new()
      protect(snapshot, tree.of(input), arguments[a])
    elseif is_record and #input == task.count then
      references.lend(current, input, current.element, arguments[a])
    end
  end
  return snapshot
end

--- A copy of an element. In a function that compares records it is the table or the element itself, which the run's
--- `originals` put back after the call.
---@param array gpu.Array
---@param i integer
---@return any
function elementwise.copy_element(array, i)
  if not core.state(array) then
    return array[i]
  end
  local current, root = run.current(), tree.of(array)
  if not (current and current.originals) or #array.shape > 1 or root.is_jagged then
    return read.element(array, i)
  end
  local value = root.tables and root.tables[i] or array[i]
  protect(current.originals, root, value)
  return value
end

--- Calls the function for each of the `count` elements that follow `before`, and `put` with what it returns.
---@param current gpu.Run
---@param lists any[][]
---@param before integer
---@param count integer
---@param put fun(element: integer, ...: any)
function elementwise.call(current, lists, before, count, put)
  local task, arguments, width = current.task, {}, #lists
  local f, shares = task.f, keeps_identity(task)
  for k = 1, count do
    for a = 1, width do
      arguments[a] = lists[a][k]
    end
    current.element = before + k
    local _ <close> = shares and share_identity(current, arguments)
    do
      current.originals = task.compares_records and snapshots.new()
      local _ <close> = current.originals
      put(before + k, f(unpack(arguments, 1, width)))
    end
    if current.loans then
      references.settle(current)
    end
  end
end

--- The same for the commonest functions, in half the time.
local function call_quickly(current, lists, before, count, values)
  local f, a, b = current.task.f, lists[1], lists[2]
  for k = 1, count do
    current.element = before + k
    if b then
      values[k] = f(a[k], b[k])
    else
      values[k] = f(a[k])
    end
    current.loans = nil
  end
end

local function run_chunks(current, collector)
  local task = current.task
  for before = 0, task.count - 1, CHUNK do
    local count = math.min(CHUNK, task.count - before)
    current.element, current.is_storing = nil, true
    local lists = elementwise.arguments(task, before, count)
    current.is_storing = false
    if collector.only and #lists <= 2 and not keeps_identity(task) then
      call_quickly(current, lists, before, count, collector.only)
    else
      elementwise.call(current, lists, before, count, collector.put)
    end
    if collector.flush then
      collector.flush(before, count)
    end
  end
  current.element, current.is_storing = nil, true
end

---@param task gpu.Task
---@return gpu.Array ...
function elementwise.map(task)
  -- Scratch state is not copied back.
  local _ <close> = task.assigns and snapshots.of_task(task)
  local current <close> = run.open(task)
  local collector = results.collector(current)
  current.writes = not task.dtypes
  run_chunks(current, collector)
  return unpack(collector.finish())
end

local GAVE_UP = {}

function elementwise.give_up()
  error(GAVE_UP)
end

local function after_attempt(otherwise, ran, ...)
  if ran then
    return ...
  elseif ... ~= GAVE_UP then
    error(..., 0)
  end
  local current = run.current() --[[@as gpu.Run]]
  if current.postponed then
    -- The count of results is known only once an element has given them.
    current.postponed[current.element] = otherwise
    return
  end
  return otherwise(current.result_count or #current.task.results)
end

--- The results of f(...); or, if it gives up, of otherwise(how many the task's function has).
---@param otherwise fun(count: integer): ...
---@param f function
function elementwise.attempt(otherwise, f, ...)
  return after_attempt(otherwise, pcall(f, ...))
end

local DISCARD = { put = function() end }

---@param task gpu.Task
function elementwise.each(task)
  local current <close> = run.open(task)
  current.writes = true
  run_chunks(current, DISCARD)
end

return elementwise
