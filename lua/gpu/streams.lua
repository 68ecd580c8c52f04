-- Streams, their callbacks, and events.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local composite = require "gpu.composite.type"

local streams = {}

---@class gpu.StreamState
---@field handle userdata
---@field number integer
---@field callbacks table<integer, { checkpoint: integer, fn: function }> from `first` to `last`
---@field first integer
---@field last integer

---@type table<gpu.Stream, gpu.StreamState>
local states = setmetatable({}, { __mode = "k" })
---@type table<gpu.Event, userdata>
local handles = setmetatable({}, { __mode = "k" })
--- The streams that have callbacks, which keeps them for gpu.sync.
---@type table<gpu.StreamState, true>
local waiting = {}

local Stream, Event = {}, {}

local stream_metatable = { __name = "gpu.stream", __index = Stream }
local event_metatable = { __name = "gpu.event", __index = Event }

function stream_metatable.__tostring(stream)
  return string.format("gpu.stream %d on %s", states[stream].number, stream.device.id)
end

function event_metatable.__tostring(event)
  return "gpu.event on " .. event.device.id
end

local function describe(value)
  return states[value] and "a stream" or handles[value] and "an event" or core.describe(value)
end

---@return gpu.StreamState
local function state_of(name, stream)
  return states[stream]
    or arguments.refuse(name, "expected a stream, as in s:%s(...), got %s", name, describe(stream))
end

local function handle_of(name, event)
  return handles[event] or arguments.refuse(name, "expected an event from a stream's record, got %s", describe(event))
end

---@param name string
---@param fn any
function streams.check_function(name, fn)
  local metatable = getmetatable(fn)
  if type(fn) ~= "function" and not (type(metatable) == "table" and rawget(metatable, "__call")) then
    arguments.refuse(name, "expected a function, got %s", describe(fn))
  end
end

--- Starts computing those of the values that are pending arrays, and returns them all.
function streams.start(...)
  local values = table.pack(...)
  for i = 1, values.n do
    local is_not_freed, is_array = pcall(core.is_array, values[i])
    if is_not_freed and is_array then
      composite.operations.eval(values[i])
    end
  end
  return ...
end

--- Each is taken off before it is called, so that one that raises, or syncs, leaves the rest in order.
---@param state gpu.StreamState
---@param last integer
---@param must_poll? boolean
local function run_callbacks(state, last, must_poll)
  while state.first <= last do
    local callback = state.callbacks[state.first]
    if must_poll and not core.stream_poll(state.handle, callback.checkpoint) then
      return
    end
    state.callbacks[state.first], state.first = nil, state.first + 1
    waiting[state] = state.first <= state.last or nil
    callback.fn()
  end
end

--- Calls `fn(...)` with its work going to this stream, and returns its results.
---@param fn function
function Stream:run(fn, ...)
  local state = state_of("run", self)
  streams.check_function("run", fn)
  local _ <close> = core.stream_enter(state.handle)
  return streams.start(fn(...))
end

---@return gpu.Event
function Stream:record()
  local event = setmetatable({}, event_metatable)
  handles[event] = core.stream_record(state_of("record", self).handle)
  event.device = self.device
  return event
end

---@param event gpu.Event
---@return gpu.Stream
function Stream:wait(event)
  core.stream_await(state_of("wait", self).handle, handle_of("wait", event))
  return self
end

---@param fn function
---@return gpu.Stream
function Stream:after(fn)
  local state = state_of("after", self)
  streams.check_function("after", fn)
  local callback = { checkpoint = core.stream_checkpoint(state.handle), fn = fn }
  state.callbacks[state.last + 1], state.last = callback, state.last + 1
  waiting[state] = true
  return self
end

function Stream:sync()
  local state = state_of("sync", self)
  if waiting[state] then
    local last = state.last
    core.finish(state.handle)
    run_callbacks(state, last)
  end
  core.stream_sync(state.handle)
end

---@return boolean
function Stream:done()
  local state = state_of("done", self)
  local checkpoint = core.stream_checkpoint(state.handle)
  local is_done = core.stream_poll(state.handle, checkpoint)
  run_callbacks(state, state.last, not is_done)
  -- A callback may have started more.
  return is_done and not waiting[state] and core.stream_poll(state.handle, core.stream_checkpoint(state.handle))
end

function Event:wait()
  core.event_wait(handle_of("wait", self))
end

---@return boolean
function Event:done()
  return core.event_poll(handle_of("done", self))
end

---@param earlier gpu.Event
---@return number seconds
function Event:since(earlier)
  return core.event_seconds(handle_of("since", earlier), handle_of("since", self))
end

-- All but `run`, whose function may yield.
for _, methods in ipairs { Stream, Event } do
  for name, method in pairs(methods) do
    methods[name] = name == "run" and method or core.entry(method)
  end
end

---@param device? gpu.Device|string
---@return gpu.Stream
function streams.new(device)
  local handle, number, chosen = core.stream_new(device)
  local stream = setmetatable({ device = chosen }, stream_metatable)
  states[stream] = { handle = handle, number = number, callbacks = {}, first = 1, last = 0 }
  return stream
end

--- Waits for all work, runs every stream's callbacks, and raises the earliest fault.
function streams.sync()
  if next(waiting) then
    local due, lasts = {}, {}
    for state in pairs(waiting) do
      due[#due + 1], lasts[state] = state, state.last
    end
    table.sort(due, function(a, b) return a.number < b.number end)
    core.finish()
    for _, state in ipairs(due) do
      run_callbacks(state, lasts[state])
    end
  end
  core.sync()
end

return streams
