-- gpu.profile: where the time of a function goes.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local advice = require "gpu.profile.advice"
local streams = require "gpu.streams"
local tabulate = require "gpu.profile.tabulate"
local trace = require "gpu.profile.trace"

local Profile = {}

local metatable = { __name = "gpu.profile", __index = Profile, __tostring = tabulate }

--- The rows count every command, but a trace holds only this many.
local MAX_TRACED = 100000
local COUNTERS = { "builds", "disk_hits", "launches", "bytes_up", "bytes_down" }

---@type table<gpu.Profile, gpu.Timeline>
local timelines = setmetatable({}, { __mode = "k" })

local function timeline_of(name, profile)
  return timelines[profile] or arguments.refuse(name, "expected a profile, got %s", core.describe(profile))
end

--- The text of a Chrome trace.
---@return string
function Profile:trace()
  return trace(timeline_of("trace", self))
end

--- Writes that text to a file.
---@param path string
function Profile:save(path)
  local timeline = timeline_of("save", self)
  local file <close> = core.create_file("save", path)
  core.write_text(file, trace(timeline))
  core.commit_file(file)
end

Profile.trace, Profile.save = core.entry(Profile.trace), core.entry(Profile.save)

--- Subjects that differ only in their program or step share a row.
local function row_for(subject, profile, rows_by_key, variants)
  local kind, name, position, caller, doubles, device, step = core.profile_subject(subject)
  local key = table.concat({ kind, name, position, caller, device.id }, "\0")
  local row = rows_by_key[key]
  if not row then
    row = { kind = kind, name = name, position = position, caller = caller, device = device }
    row.calls, row.seconds, row.bytes, row.variants = 0, 0.0, 0, 0
    rows_by_key[key] = row
    table.insert(kind == "kernel" and profile.kernels or profile.transfers, row)
  end
  local step_key = key .. "\0" .. step
  variants[step_key] = (variants[step_key] or 0) + 1
  row.doubles, row.variants = row.doubles or doubles, math.max(row.variants, variants[step_key])
  return row
end

local function gather(recording, profile, timeline)
  local rows_by_subject, rows_by_key, variants = {}, {}, {}
  for i = 1, math.maxinteger do
    local subject, stream, bytes, start, seconds = core.profile_span(recording, i)
    if not subject then
      break
    end
    local row = rows_by_subject[subject] or row_for(subject, profile, rows_by_key, variants)
    rows_by_subject[subject] = row
    row.calls, row.seconds, row.bytes = row.calls + 1, row.seconds + seconds, row.bytes + bytes
    if i <= MAX_TRACED then
      timeline.spans[i] = { row = row, stream = stream, bytes = bytes, start = start, seconds = seconds }
    end
    timeline.count = i
  end
  for _, row in pairs(rows_by_key) do
    row.bandwidth = row.seconds > 0 and row.bytes / row.seconds or 0.0
  end
end

--- gpu.reset_stats may have been called in between.
local function difference(before, after)
  local moved = { seconds = {} } ---@type table<string, any>
  for _, name in ipairs(COUNTERS) do
    moved[name] = math.max(0, after[name] - before[name])
  end
  for phase, seconds in pairs(after.seconds) do
    moved.seconds[phase] = math.max(0.0, seconds - before.seconds[phase])
  end
  return moved
end

local function is_dearer(a, b)
  return a.seconds > b.seconds
end

--- Calls `fn(...)` and waits for its work. Returns the report, then the function's results.
---@param fn function
---@return gpu.Profile, ...
local function run_profiled(fn, ...)
  streams.check_function("profile", fn)
  local recording <close> = core.profile_open()
  local before, start = core.stats(), core.clock()
  local results = table.pack(streams.start(fn(...)))
  streams.sync()
  local profile = setmetatable({ seconds = core.clock() - start, kernels = {}, transfers = {} }, metatable)
  profile.stats = difference(before, core.stats())
  timelines[profile] = { start = start, seconds = profile.seconds, spans = {}, count = 0 }
  gather(recording, profile, timelines[profile])
  table.sort(profile.kernels, is_dearer)
  table.sort(profile.transfers, is_dearer)
  profile.advice = advice(profile)
  return profile, table.unpack(results, 1, results.n)
end

return { profile = run_profiled }
