-- Tables that hold each other many times over can stand for far more items than the program holds. They are refused
-- in a time that depends on how many different ones there are.
local core = require "gpu.core"
local schema = require "gpu.composite.schema"

local repeats = {}

local MANY_ITEMS, MAX_REPEATS, MAX_RANK = 1 << 24, 64, schema.MAX_RANK
-- So few are copied without a look at what they lead to.
local FEW_ITEMS, FEW_REPEATS = 1 << 12, 16
-- The lists of records are followed only level by level, so there the repeats may not multiply so often or so far.
local MAX_MULTIPLYINGS, MANY_MULTIPLIED = 2, 1 << 17

local function refuse(name, total)
  core.raise(string.format("%s and those beside it repeat a few lists into %.0f items: store indices instead", name,
    total))
end

function repeats.refuse_depth()
  core.raise("the table is nested more than 32 deep at element [1][1]..., or contains itself")
end

--- How many items the lists have, and how many times over they are those of the different lists; 1 for a few times.
local function measure(lists, count)
  local total, distinct, seen = 0.0, 0, {}
  for i = 1, count do
    total = total + (lists[i] and rawlen(lists[i]) or 0)
  end
  for i = 1, total > 0 and count or 0 do
    if lists[i] and not seen[lists[i]] then
      seen[lists[i]], distinct = true, distinct + rawlen(lists[i])
      if FEW_REPEATS * distinct > total then
        break
      end
    end
  end
  return total, FEW_REPEATS * distinct > total and 1 or total / math.max(distinct, 1)
end

--- How often each row occurs among the items of these, which occur so often; nil unless all the items are rows.
local function rows_within(times)
  local inner = {}
  for row, occurrences in next, times do
    for i = 1, rawlen(row) do
      local item = rawget(row, i)
      if not inner[item] and (type(item) ~= "table" or core.is_record(item, true)) then
        return nil
      end
      inner[item] = (inner[item] or 0.0) + occurrences
    end
  end
  return next(inner) and inner
end

--- Of the innermost rows that these lead to: their items, and those of the different ones.
local function expand(rows, count, rank)
  local times = {}
  for i = 1, count do
    times[rows[i]] = (times[rows[i]] or 0.0) + 1
  end
  repeat
    if rank == MAX_RANK then
      repeats.refuse_depth()
    end
    local inner = rows_within(times)
    times, rank = inner or times, rank + 1
  until not inner
  local total, distinct = 0.0, 0
  for row, occurrences in next, times do
    total, distinct = total + occurrences * math.max(rawlen(row), 1), distinct + math.max(rawlen(row), 1)
  end
  return total, distinct
end

--- Before the rows of a table that has `rank` axes so far are opened. Returns whether it has seen all the way down.
---@param rows table[]
---@param count integer
---@param rank integer
---@param name string of the first
---@return boolean
function repeats.check_rows(rows, count, rank, name)
  local items, times = measure(rows, count)
  if items <= FEW_ITEMS or times == 1 then
    return false
  end
  local total, distinct = expand(rows, count, rank)
  if total > MANY_ITEMS and total > MAX_REPEATS * distinct then
    refuse(name, total)
  end
  return true
end

--- The same for numbers, which cost so little that a volume may be made of one row and one plane.
---@param source table
---@param count number of its elements, by its first rows
function repeats.check_numbers(source, count)
  local times, distinct = { [source] = 1 }, 0
  for _ = 1, MAX_RANK do
    for row in next, times do
      distinct = distinct + (core.metatable_of(row) and count or rawlen(row))
    end
    if distinct ^ 3 >= count then
      return
    end
    times = rows_within(times) or {}
  end
  refuse("element 1", count)
end

--- Before the lists at a place in some records are joined.
---@param place gpu.Place
---@param lists table[]
---@param name string of the first
function repeats.check_lists(place, lists, name)
  local total, times = measure(lists, place.count)
  local outer = place.outer
  while outer and not outer.times do
    outer = outer.outer
  end
  place.times = times
  place.multiplyings = (outer and outer.multiplyings or 0) + (times >= 2 * (outer and outer.times or 1) and 1 or 0)
  if times > MAX_REPEATS and total > (place.multiplyings > MAX_MULTIPLYINGS and MANY_MULTIPLIED or MANY_ITEMS) then
    refuse(name, total)
  end
end

return repeats
