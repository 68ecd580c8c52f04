-- One run of a task in the interpreter: which element it is at, what it watches for, and how its errors read.
--
-- Nothing here catches an error, so the program's own message handler, be it debug.traceback or a debugger, sees
-- the frames of the function that raised. The message is reworded afterwards, when the run is closed.
local core = require "gpu.core"
local standard = require "gpu.standard"

local debug, coroutine = require "debug", require "coroutine"

local run = { debug = debug, coroutine = coroutine }

local running, find, match, sub = coroutine.running, string.find, string.match, string.sub

-- A hook cannot tell when a loop repeats, so `steps` is counted in instructions, generously.
local INSTRUCTIONS_PER_STEP, SPARE_INSTRUCTIONS = 100, 1000000
local TRACEBACK, SNAPSHOT_SOURCE = "\nstack traceback:", "@[gpu]/interpreter/snapshot.lua"

---@class gpu.Run
---@field task gpu.Task
---@field outer? gpu.Run that was on the same thread
---@field element? integer from 1, in storage order
---@field where? fun(): string? names the place for a message, in place of the element
---@field originals? table|false a snapshot of the records that stand in for their copies during one call
---@field budget? integer of instructions, for all its elements
---@field steps? integer in place of the task's
---@field traceback? string if a coroutine raised, whose frames no handler sees
---@field [string] any

--- By thread, since one that dies of an error closes nothing. Only its caller's frame holds a run: a hook's error can
--- cut its opening or its closing short, and its arrays must not stay for that.
---@type table<thread, gpu.Run>
local runs = setmetatable({}, { __mode = "kv" })
run.of_thread = runs

---@return gpu.Run?
function run.current()
  return runs[running()]
end

--- "7", or "2, 3" with more dimensions.
---@param shape integer[]
---@param element integer
---@return string
function run.name_element(shape, element)
  local indices, rest = {}, element - 1
  for axis = #shape, 2, -1 do
    indices[axis], rest = rest % shape[axis] + 1, rest // shape[axis]
  end
  indices[1] = rest + 1
  return table.concat(indices, ", ")
end

--- The start of a message about what the task's function returned.
---@param task gpu.Task
---@return string
function run.position_of_function(task)
  local info = debug.getinfo(task.f, "S")
  return info.linedefined > 0 and info.short_src ~= "?" and not find(info.source, "^@%[gpu%]/")
    and string.format("%s:%d: ", info.short_src, info.linedefined) or task.caller
end

--- The host's words for a bad write to an array, and a device's.
local WRITES = {
  { "element %S+ would be nil, which (%w+) cannot hold$", "%1 cannot hold a nil value" },
  { "element %[%d+%]%.?(%S+) would be (.*), which (%w+) cannot hold$", "field '%1': %3 cannot hold %2" },
  { "element %d+ would be (.*), which (%w+) cannot hold$", "%2 cannot hold %1" },
  { "(:%d+: )(index %-?%d+ is out of range 1%.%.%d+)$", "%1attempt to write out of range: %2" },
}

--- As a compiled device words it, but for any traceback that a handler has added.
---@param self gpu.Run
---@param message string
---@return string
local function reword(self, message)
  local cut = find(message, TRACEBACK, 1, true) or #message + 1
  local text, trace = sub(message, 1, cut - 1), sub(message, cut)
  local unplaced = match(text, "^%[gpu%]/[%w_/]+%.lua:%d+: (.*)") or match(text, "^%?:%-?[%d?]+: (.*)")
    or match(text, "^%?: (.*)")
  if unplaced then
    text = self.task.caller .. string.gsub(unplaced, " %(%a+ '[%w_?]+'%)", "")
  elseif find(text, "^attempt to compare") then
    text = run.position_of_function(self.task) .. text
  end
  for _, words in ipairs(WRITES) do
    text = string.gsub(text, words[1], words[2])
  end
  local place = self.where and self.where()
    or not self.where and self.element and self.task.count > 0
    and "element " .. run.name_element(self.task.shape, self.task.skipped + self.element)
  if trace ~= "" and self.traceback then
    trace = "\n" .. self.traceback
  end
  return (place and string.format("%s (%s)", text, place) or text) .. trace
end

local Run = {}

function Run:__close(failure)
  runs[self.thread] = self.outer
  if self.is_watching then
    core.stop_watch(self.outer_watch)
  end
  if type(failure) ~= "string" or failure == run.NO_MEMORY then
    return
  end
  -- Raising anew would call the message handler a second time. The error in flight is the last value in the frame
  -- of the pcall that it is going to, so it is replaced there.
  local message, last = reword(self, failure), 0
  while debug.getinfo(2, "l") and debug.getlocal(2, last + 1) do
    last = last + 1
  end
  if last == 0 or select(2, debug.getlocal(2, last)) ~= failure then
    error(message, 0)
  end
  debug.setlocal(2, last, message)
end

--- Makes the task the running thread's until the result is closed.
---@param task gpu.Task
---@param budget? integer
---@param companions? gpu.Task[] of the bound functions that it calls
---@return gpu.Run
function run.open(task, budget, companions)
  local thread = running()
  local self = setmetatable({ task = task, thread = thread, outer = runs[thread], budget = budget }, Run)
  -- A debugger is left its hook unless the results depend on ours.
  local draws, counts, is_debugged = false, budget ~= nil, type(debug.gethook()) == "function"
  for _, part in ipairs(companions or { task }) do
    draws = draws or (part.builtins or { ["math.random"] = part.seed })["math.random"] ~= nil
    -- Some releases of Lua know the line of a division by zero only while they count instructions.
    counts = counts or part.steps > 0 or part.divides ~= false and not is_debugged
  end
  if draws or counts then
    self.outer_watch, self.is_watching = core.start_watch(draws, counts), true
  end
  runs[thread] = self
  return self
end

--- What is counted afresh for each element, or for each thread of a kernel.
---@param self gpu.Run
local function tally(self)
  local counted = self.worker or self
  if counted.tallied ~= self.element or not counted.draws then
    counted.tallied, counted.draws, counted.instructions = self.element, 0, 0
  end
  return counted
end

run.entries = { on_random = standard["math.random"] }

function run.entries.random_bits()
  local self = runs[running()]
  if not self then
    -- The watch has outlived a run that was cut short. Later draws are Lua's own again.
    core.stop_watch(nil)
    return 0, 0, 0
  end
  local counted = tally(self)
  counted.draws = counted.draws + 1
  return self.seed or self.task.seed or 0, self.task.skipped + (self.element or 1) - 1, counted.draws - 1
end

function run.entries.as_element(element, f, ...)
  local self = runs[running()]
  local own = self.element
  self.element, self.draws = element, nil
  local value = f(...)
  self.element = own
  return value
end

--- What a run raises when its budget is spent.
run.EXHAUSTED = {}
--- What Lua raises when an allocation fails.
run.NO_MEMORY = "not enough memory"

function run.entries.on_instructions(count)
  -- Putting the user's tables back must not be cut short.
  local self = debug.getinfo(2, "S").source ~= SNAPSHOT_SOURCE and runs[running()]
  if self and self.budget then
    self.budget = self.budget - count
    if self.budget < 0 then
      core.spend_watch()
      error(run.EXHAUSTED)
    end
  elseif self and not self.is_storing then
    local counted, steps = tally(self), self.steps or self.task.steps
    counted.instructions = counted.instructions + count
    if steps > 0 and (counted.instructions - SPARE_INSTRUCTIONS) // INSTRUCTIONS_PER_STEP > steps then
      core.spend_watch()
      core.raise("loop ran past the limit set by the option 'steps'")
    end
  end
end

return run
