-- A profile's timeline in Chrome's trace format: a process for each device, and a thread for each stream.

---@class gpu.Timeline
---@field start number by gpu.clock
---@field seconds number
---@field spans { row: gpu.ProfileRow, stream: integer, bytes: integer, start: number, seconds: number }[]
---@field count integer of all the commands, of which `spans` has the first

local WELL_FORMED = {
  "^[\xC2-\xDF][\x80-\xBF]",
  "^\xE0[\xA0-\xBF][\x80-\xBF]",
  "^[\xE1-\xEC\xEE\xEF][\x80-\xBF][\x80-\xBF]",
  "^\xED[\x80-\x9F][\x80-\xBF]",
  "^\xF0[\x90-\xBF][\x80-\xBF][\x80-\xBF]",
  "^[\xF1-\xF3][\x80-\xBF][\x80-\xBF][\x80-\xBF]",
  "^\xF4[\x80-\x8F][\x80-\xBF][\x80-\xBF]",
}

--- JSON is UTF-8, and a file's name need not be. `run` is a high byte and the continuation bytes after it.
local function repair(run)
  for _, pattern in ipairs(WELL_FORMED) do
    local character = string.match(run, pattern)
    if character then
      return character .. string.rep("\\ufffd", #run - #character)
    end
  end
  return string.rep("\\ufffd", #run)
end

local function quote(text)
  text = string.gsub(text, '[\0-\31"\\]', function(character)
    return string.format("\\u%04x", string.byte(character))
  end)
  return '"' .. string.gsub(text, "[\x80-\xFF][\x80-\xBF]*", repair) .. '"'
end

--- By integers, since a float's point would follow the locale.
local function microseconds(seconds)
  local nanoseconds = math.max(0, math.floor(seconds * 1e9))
  return string.format("%d.%03d", nanoseconds // 1000, nanoseconds % 1000)
end

local function name_event(what, process, thread, name)
  return string.format('{"name":"%s_name","ph":"M","pid":%d,"tid":%d,"args":{"name":%s}}', what, process, thread,
    quote(name))
end

---@param timeline gpu.Timeline
---@return string
return function(timeline)
  local events = {
    name_event("process", 0, 0, "Lua"),
    string.format('{"name":"gpu.profile","cat":"host","ph":"X","pid":0,"tid":0,"ts":0,"dur":%s,"args":{"commands":%d}}',
      microseconds(timeline.seconds), timeline.count),
  }
  local processes, process_count, texts = {}, 0, {}
  for _, span in ipairs(timeline.spans) do
    local row = span.row
    local process = processes[row.device]
    if not process then
      process_count = process_count + 1
      process = { number = process_count, streams = {} }
      processes[row.device] = process
      events[#events + 1] = name_event("process", process.number, 0, row.device.id .. " " .. row.device.name)
    end
    if not process.streams[span.stream] then
      process.streams[span.stream] = true
      local name = span.stream == 0 and "main stream" or "stream " .. span.stream
      events[#events + 1] = name_event("thread", process.number, span.stream, name)
    end
    texts[row] = texts[row] or { quote(row.name .. " " .. row.position), quote(row.caller) }
    events[#events + 1] = string.format(
      '{"name":%s,"cat":"%s","ph":"X","pid":%d,"tid":%d,"ts":%s,"dur":%s,"args":{"caller":%s,"bytes":%d}}',
      texts[row][1], row.kind, process.number, span.stream, microseconds(span.start - timeline.start),
      microseconds(span.seconds), texts[row][2], span.bytes)
  end
  return '{"displayTimeUnit":"ms","traceEvents":[\n' .. table.concat(events, ",\n") .. "\n]}\n"
end
