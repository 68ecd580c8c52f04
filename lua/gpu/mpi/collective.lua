-- What the ranks do together.
--
-- Each step starts with a vote on its topic, and each operation ends with one. A rank whose own work raises goes
-- straight to that last vote, and so meets the others at whichever is their next. All then raise the same error.
local core = require "gpu.core"
local binding = require "gpu.mpi.binding"
local wire = require "gpu.mpi.wire"

local collective = {}

local rank, size = binding.rank, binding.size

-- Longer values go from each rank to each, in place of one gather.
local TOO_LONG = string.rep(" ", binding.gather_room + 1)

local EXPLAINING = "why the ranks disagree"

--- Of the errors that every rank is raising.
local Shared = {}

local topic, step, arrays_named = "", "", 0
local chunk ---@type integer?
local votes, bytes_sent, bytes_received = 0, 0, 0

local function begin_step(name)
  step, votes = topic .. name, votes + 1
  return step
end

local function length_of(message)
  local length = 0
  for _, text in ipairs(message) do
    length = length + #text
  end
  return length
end

local disagree

--- Sends values to some ranks, and waits for one from each of the `sources`.
---@param messages table<integer, string[]> by rank
---@param sources integer[]
---@return table<integer, any> by rank
local function exchange(messages, sources)
  local received = {}
  for _, source in ipairs(sources) do
    received[source] = {}
  end
  if not binding.exchange(begin_step " (exchanging)", messages, received, chunk) then
    disagree()
  end
  for _, message in next, messages do
    bytes_sent = bytes_sent + length_of(message)
  end
  for source, message in next, received do
    bytes_received, received[source] = bytes_received + length_of(message), wire.decode(message)
  end
  return received
end

--- Every rank's value.
---@param value any plain data
---@return any[] # by rank + 1
function collective.gather(value)
  local message, values = wire.encode(value), {}
  local blocks, length = binding.gather(begin_step " (gathering)", #message == 1 and message[1] or TOO_LONG)
  if blocks == nil then
    disagree()
  elseif blocks then
    message[1] = blocks
    for r = 1, size do
      values[r] = wire.decode(message, (r - 1) * length + 1)
    end
    bytes_sent, bytes_received = bytes_sent + length * (size - 1), bytes_received + length * (size - 1)
    return values
  end
  local messages, others = {}, {}
  for other = 0, size - 1 do
    if other ~= rank then
      messages[other], others[#others + 1] = message, other
    end
  end
  local received = exchange(messages, others)
  for r = 1, size do
    values[r] = r - 1 == rank and (value or false) or received[r - 1]
  end
  return values
end

--- Sends values to some ranks, and waits for one from each of the `sources`.
---@param values table<integer, any> plain data, by rank
---@param sources integer[]
---@return table<integer, any> by rank
function collective.exchange(values, sources)
  local messages, encoded = {}, {}
  for target, value in next, values do
    encoded[value] = encoded[value] or wire.encode(value)
    messages[target] = encoded[value]
  end
  return exchange(messages, sources)
end

--- The greatest of the ranks' numbers.
---@param number integer
---@return integer
function collective.max(number)
  return binding.agree(begin_step " (measuring)", number) or disagree()
end

--- Adds to the topic something that the ranks must have alike.
---@param detail string
function collective.note(detail)
  topic = topic .. ", " .. detail
end

--- A name for a new array, which is the same on every rank.
---@return string
function collective.name_array()
  arrays_named = arrays_named + 1
  return " #" .. arrays_named
end

--- Follows a vote that did not agree, and raises the first rank's failure, if any has one.
---@param failure? string this rank's
function disagree(failure)
  local own = { step = step, failure = failure }
  topic = EXPLAINING
  local reports = collective.gather(own)
  for r, report in ipairs(reports) do
    if report.failure then
      error(setmetatable({ placed = string.format("%s (rank %d)", report.failure, r - 1) }, Shared))
    end
  end
  local other = 2
  while other < size and reports[other].step == reports[1].step do
    other = other + 1
  end
  error(setmetatable({ unplaced = string.format("gpu.mpi: every rank must make the same calls on the same arrays, "
    .. "but rank 0 is at '%s' and rank %d at '%s'", reports[1].step, other - 1, reports[other].step) }, Shared))
end

local function vote_on_end(ran, ...)
  if not binding.agree(begin_step "", 0, not ran) then
    local failure = ...
    disagree(not ran and (type(failure) == "string" and failure or "an error whose value is " .. core.describe(failure))
      or nil)
  end
end

local function begin(about, operation, ...)
  topic = about
  return operation(...)
end

local function finish(named_before, ran, ...)
  -- The `lua` device runs any function, and ranks would call it different numbers of times.
  if ran == nil then
    core.raise "a split array cannot be used inside an operation on one: use 'collect' or 'part' before it"
  end
  local is_sound, failure = false, ...
  if ran or getmetatable(failure) ~= Shared then
    is_sound, failure = pcall(vote_on_end, ran, ...)
  end
  if is_sound then
    return ...
  end
  arrays_named = named_before
  local shared = getmetatable(failure) == Shared and failure or { unplaced = failure }
  if shared.placed then
    error(shared.placed, 0)
  end
  core.raise(shared.unplaced)
end

--- The results of one operation; or an error on every rank, if it raises on any.
---@param about string its name and its arrays'
---@param operation function
---@return any ...
function collective.run(about, operation, ...)
  return finish(arrays_named, binding.call_alone(begin, about, operation, ...))
end

---@return gpu.mpi.Stats
function collective.stats()
  return { bytes_sent = bytes_sent, bytes_received = bytes_received, votes = votes }
end

function collective.reset_stats()
  votes, bytes_sent, bytes_received = 0, 0, 0
end

---@param bytes? integer the most that one call of MPI sends; nil for the default
function collective.set_chunk(bytes)
  chunk = bytes
end

return collective
