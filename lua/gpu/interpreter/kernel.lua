-- Kernels on the `lua` device. Groups run one after another, and so do their threads, each until it ends or comes to
-- a barrier.
--
-- A group's first thread runs on the caller's stack, and at a barrier runs the others up to it, as coroutines. So
-- a kernel without barriers needs none.
local core = require "gpu.core"
local collectives = require "gpu.kernel.collectives"
local references = require "gpu.interpreter.references"
local results = require "gpu.interpreter.results"
local placeholders = require "gpu.program.placeholders"
local run = require "gpu.interpreter.run"

local coroutine, debug, unpack = run.coroutine, run.debug, table.unpack

---@type table<string, function>
local kernel = {}

local DIVERGENT = "only some threads of a group reach a barrier or a group operation: all must, or none"
local ARRIVED = {}

---@class gpu.Worker
---@field number integer in its group
---@field local_id integer[]
---@field global_id integer[]
---@field element integer
---@field thread? thread
---@field meeting? table the one that it is gathering the others for
---@field declared? table<integer, integer> how often each path has come to gpu.shared

--- The list of three indices that comes at this place, with the first varying fastest.
local function indices_at(number, extents)
  local rest = number - 1
  return { rest % extents[1] + 1, rest // extents[1] % extents[2] + 1, rest // (extents[1] * extents[2]) + 1 }
end

local function product(extents)
  return extents[1] * extents[2] * extents[3]
end

--- Those of the current group, less any past the launch's size.
---@return gpu.Worker[]
local function workers_of(current)
  local workers, group, threads, size = {}, current.group_id, current.local_size, current.global_size
  for number, id in ipairs(current.local_ids) do
    local x, y, z = (group[1] - 1) * threads[1] + id[1], (group[2] - 1) * threads[2] + id[2],
      (group[3] - 1) * threads[3] + id[3]
    if x <= size[1] and y <= size[2] and z <= size[3] then
      workers[#workers + 1] =
        { number = number, local_id = id, global_id = { x, y, z }, element = x + size[1] * (y - 1 + size[2] * (z - 1)) }
    end
  end
  return workers
end

local function switch_to(current, worker)
  current.worker, current.element = worker, worker.element
end

local function work(current)
  current.task.f(unpack(current.arguments, 1, current.arguments.n))
end

--- The coroutine's frames, and then those of the launch. The first thread's lie between, and would mislead.
local function traceback_of(thread)
  local level, frame = 2, debug.getinfo(2, "f")
  while frame and frame.func ~= work do
    level, frame = level + 1, debug.getinfo(level + 1, "f")
  end
  return debug.traceback(thread) .. string.match(debug.traceback("", frame and level + 1 or 2), "traceback:(.*)")
end

--- Runs a thread other than the first until it ends or waits, and says whether it waits.
local function resume(current, worker)
  if not worker.thread then
    worker.thread = core.new_thread(work)
    run.of_thread[worker.thread] = current
  end
  switch_to(current, worker)
  local ran, outcome = coroutine.resume(worker.thread, current)
  if not ran then
    current.traceback = traceback_of(worker.thread)
    error(outcome, 0)
  elseif outcome ~= ARRIVED and coroutine.status(worker.thread) ~= "dead" then
    core.raise("attempt to yield from a kernel")
  end
  return outcome == ARRIVED
end

local function run_group(current)
  local workers = workers_of(current)
  current.workers, current.shared = workers, {}
  for _, worker in ipairs(workers) do
    if worker.thread then
      resume(current, worker)
    else
      switch_to(current, worker)
      work(current)
    end
    if current.loans and not workers[#workers].thread then
      references.settle(current)
    end
  end
  references.settle(current)
  for _, array in next, current.shared do
    core.free(array)
  end
end

local function run_grid(current, arguments, groups, threads)
  local shape = current.task.shape
  current.arguments, current.writes, current.local_ids = arguments, true, {}
  current.group_count, current.local_size, current.global_size = groups, threads, {}
  for d = 1, 3 do
    current.global_size[d] = shape[d] or groups[d] * threads[d]
  end
  for number = 1, product(threads) do
    current.local_ids[number] = indices_at(number, threads)
  end
  for number = 1, product(groups) do
    current.group_id = indices_at(number, groups)
    run_group(current)
  end
end

---@param task gpu.Task
---@param groups integer[]
---@param threads integer[]
function kernel.kernel(task, groups, threads)
  local current <close> = run.open(task)
  function current.where()
    return current.worker and "thread " .. table.concat(current.worker.global_id, ", ", 1, #task.shape)
  end
  run_grid(current, task.inputs, groups, threads)
end

--- One of the module's own, whose arguments may be bound functions.
---@param task gpu.Task
---@param groups integer[]
---@param threads integer[]
function kernel.launch(task, groups, threads)
  local arguments, bound = task.inputs, {}
  for k = 1, arguments.n do
    bound[#bound + 1] = core.task_of(arguments[k])
  end
  local current <close> = run.open(task, nil, bound)
  for k = 1, arguments.n do
    local own = core.task_of(arguments[k])
    arguments[k] = own and results.converting(current, own) or arguments[k]
  end
  function current.where() return current.named_element and "element " .. current.named_element end
  run_grid(current, arguments, groups, threads)
end

local function elements_at(i, array, ...)
  if ... then
    return array[i], elements_at(i, ...)
  end
  return array[i]
end

--- As core.bind_array. It has one lane, so a pack is an element.
---@param ... gpu.Array
---@return table, integer
function kernel.bind_array(...)
  local columns, count = { ... }, core.count((...))
  for c, array in ipairs(columns) do
    local copy <close> = core.copy(array)
    columns[c] = core.reshape(copy, count)
  end
  return setmetatable({ lanes = 1 }, {
    __call = function(_, i) return elements_at(i, unpack(columns)) end,
    __len = function() return count end,
    __close = function()
      for _, column in ipairs(columns) do
        core.free(column)
      end
    end,
  }), 1
end

-- The device library

local function inside(name)
  local current = run.current()
  return current and current.worker and current or core.raise("gpu." .. name .. " works only inside a kernel")
end

local function in_group(name)
  local current = inside(name)
  return not current.task.is_sized and current
    or core.raise("gpu." .. name .. " in a kernel that is launched with 'size': give 'groups' and 'threads'")
end

for name, is_own in pairs {
  global_id = true, local_id = true, group_id = false, global_size = false, local_size = false, group_count = false,
} do
  kernel[name] = function(dimension)
    local current = inside(name)
    return (is_own and current.worker or current)[name][dimension or 1]
      or core.raise("bad argument #1 to '" .. name .. "' (the dimension must be 1, 2 or 3)")
  end
end

--- Threads get the same array if they come by the same calls, for the same time.
--- Outside any device function it is an argument for a hand-written kernel.
function kernel.shared(dtype, shape)
  if not run.current() then
    return placeholders.shared(dtype, shape)
  end
  local current, path = in_group "shared", core.call_path(work)
  local declared = current.worker.declared or {}
  current.worker.declared, declared[path] = declared, (declared[path] or 0) + 1
  local key = path + declared[path]
  if not current.shared[key] then
    current.shared[key] = results.empty(shape, dtype, current.task.device)
  end
  return current.shared[key]
end

--- Waits for the workers from `first` to `last`, the first of which runs the others. Returns what they have each
--- put at a place of their choice.
local function meet_among(current, first, last, place, value)
  local path, worker, workers = core.call_path(work), current.worker, current.workers
  local leader = workers[first]
  if worker == leader then
    leader.meeting = { path = path }
  elseif not leader.meeting or leader.meeting.path ~= path then
    core.raise(DIVERGENT)
  end
  local meeting = leader.meeting
  meeting[place or 0] = value
  if worker ~= leader then
    coroutine.yield(ARRIVED)
    return meeting
  end
  for number = first + 1, last do
    if not resume(current, workers[number]) then
      core.raise(DIVERGENT)
    end
  end
  leader.meeting = nil
  switch_to(current, worker)
  return meeting
end

local function meet(name, place, value)
  local current = in_group(name)
  return meet_among(current, 1, #current.workers, place, value)
end

function kernel.barrier()
  meet "barrier"
end

function kernel.exchange(value, place, source)
  return (results.copy_value(meet("group", place, results.copy_value(value))[source]))
end

kernel["group.any"] = function(value)
  return meet("group.any", value and 1, true)[1] == true
end

kernel["group.all"] = function(value)
  return not meet("group.all", not value and 1, true)[1]
end

-- A warp is one thread, unless a test switch says otherwise.

local function lane_of(current)
  return (current.worker.number - 1) % core.warp_size() + 1
end

--- Each lane's value, by lane.
local function meet_warp(name, value)
  local current, width = in_group(name), core.warp_size()
  if width == 1 then
    return { value }
  end
  local first = current.worker.number - lane_of(current) + 1
  return meet_among(current, first, math.min(first + width - 1, #current.workers), lane_of(current), value)
end

kernel["warp.lane"] = function()
  return lane_of(inside "warp.lane")
end

kernel["warp.sync"] = function()
  meet_warp "warp.sync"
end

kernel["warp.ballot"] = function(value)
  local bits = 0
  for lane, holds in ipairs(meet_warp("warp.ballot", value and 1 or 0)) do
    bits = bits | holds << lane - 1
  end
  return bits
end

kernel["warp.match"] = function(integer, bits)
  if math.type(bits) ~= "integer" or bits < 1 or bits > 32 then
    core.raise("gpu.warp.match of a count of bits that is not a constant from 1 to 32")
  end
  local lanes, mine = 0, integer & (1 << bits) - 1
  for lane, other in ipairs(meet_warp("warp.match", mine)) do
    lanes = other == mine and lanes | 1 << lane - 1 or lanes
  end
  return lanes
end

kernel["warp.shuffle"] = function(value, lane)
  local other = meet_warp("warp.shuffle", { results.copy_value(value) })[lane]
  if not other then
    return value
  end
  return (results.copy_value(other[1]))
end

for name, collective in pairs(collectives) do
  kernel[name] = function(value, operand)
    in_group(name)
    return collective(value, operand)
  end
end

return kernel
