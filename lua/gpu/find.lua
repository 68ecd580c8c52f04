-- gpu.find. Windows of growing length are searched in turn, and within one a thread stops once an earlier element
-- is found.
--
-- A loop in Lua would never reach the elements after that one, so the search is quiet: it prints nothing, and takes
-- a fault for a find. The calls that would have been heard are then made again.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local device = require "gpu.kernel"

local static, atomic, min = device.static, device.atomic, math.min

local OPTIONS = arguments.with_function_options()

local FIRST_WINDOW, GROWTH = 1 << 16, 256
local MAX_WINDOW <const> = 1 << 30 -- so that a claim fits 32 bits

-- What a test gives; after a fault it is 0.
local FOUND <const> = 1
local PASSED <const> = 2

-- A thread on a GPU tests BATCH elements between two looks at what the others have found.
local THREADS, BATCH, ROUNDS = 256, 8, 4
local CPU_TILE = 1024

--- The greatest claim is the first element's. Its lowest bit is the outcome.
local function claim_of(k, outcome)
  return (MAX_WINDOW + 1 - k) * 2 + outcome & 0xFFFFFFFF
end

-- The kernels search the window of `count` elements that follows `before`.

local function search_on_gpu(test, before, count, best)
  local threads, batch, rounds = device.local_size(), static(BATCH), static(ROUNDS)
  for round = 0, rounds - 1 do
    local first = ((device.group_id() - 1) * rounds + round) * batch * threads + device.local_id()
    if first > count or atomic.load(best, 1) > claim_of(first, FOUND) then
      return
    end
    -- With no branch, the batch's loads are all in flight together.
    local claim = 0
    for b = batch - 1, 0, -1 do
      local k = min(first + b * threads, count)
      local outcome = test(before + k, before + k, true)
      claim = outcome == PASSED and claim or claim_of(k, outcome)
    end
    if claim > 0 then
      if claim > atomic.load(best, 1) then
        atomic.max(best, 1, claim)
      end
      return
    end
  end
end

local function search_on_cpu(test, before, count, best)
  local first = (device.group_id() - 1) * static(CPU_TILE) + 1
  for k = first, atomic.load(best, 1) > claim_of(first, FOUND) and 0 or min(first + static(CPU_TILE) - 1, count) do
    local outcome = test(before + k, before + k, true)
    if outcome ~= PASSED then
      atomic.max(best, 1, claim_of(k, outcome))
      return
    end
  end
end

local SCHEDULES = {
  [true] = { kernel = search_on_gpu, threads = THREADS, tile = THREADS * BATCH * ROUNDS },
  [false] = { kernel = search_on_cpu, threads = 1, tile = CPU_TILE },
}

local function repeat_aloud(test, first, last, outcomes)
  local i = first + device.global_id() - 1
  if i <= last and test(i, i) ~= PASSED then
    outcomes[1] = i
  end
end

--- The first element that does not pass, and its outcome.
---@return integer?, integer?
local function first_stop(like, test, schedule)
  local before, window = 0, FIRST_WINDOW
  while before < #like do
    local count = min(window, #like - before)
    local best <close> = core.zeroed(1, "u32", like.device)
    core.launch(like, (count - 1) // schedule.tile + 1, schedule.threads, schedule.kernel, test, before, count, best)
    local claim = best[1]
    if claim > 0 then
      return before + MAX_WINDOW + 1 - claim // 2, claim % 2
    end
    before, window = before + count, min(window * GROWTH, MAX_WINDOW)
  end
end

--- The index of the first element for which the function gives a true value.
---@param data gpu.Array|table
---@param predicate fun(x: any): any
---@param given? table those of any function
---@return integer?
local function find(data, predicate, given)
  arguments.require_function("find", predicate)
  local options = arguments.options(given, OPTIONS)
  local owned <close> = columns.owner()
  local array = columns.sequence("find", data, options, owned)
  local source <close> = columns.source_if_pending(array, options)
  local like, element = columns.of(array)[1], columns.reader(array, source)
  local test <close> = core.bind_function(like, function(i) return predicate(element(i)) and FOUND or PASSED end,
    "i64", 1, arguments.function_options(options, "u8"))
  -- The interpreter cannot be quiet, and need not be, since it takes the CPU's tiles in order.
  local is_compiled = like.device.backend ~= "lua"
  local schedule = SCHEDULES[is_compiled and core.on_gpu(like)]
  local index, outcome = first_stop(like, test, schedule)
  local prints = is_compiled and #like > 0 and core.effects(test)
  if prints or index and outcome ~= FOUND then
    local last, threads = index or #like, schedule.threads
    local first = prints and 1 or last
    local outcomes <close> = core.empty(1, "i64", like)
    core.launch(like, (last - first) // threads + 1, threads, repeat_aloud, test, first, last, outcomes)
    core.settle(outcomes)
  end
  return index
end

return { find = find }
