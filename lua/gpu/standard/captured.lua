-- The loops that the compiler needs for captured tables.

---@type table<string, function>
local captured = {}

--- The length of a table whose element `length` is there.
---@param t table
---@param length integer
---@return integer
function captured.border(t, length)
  while rawget(t, length + 1) ~= nil do
    length = length + 1
  end
  return length
end

-- With the next three, gpu.each finds the tables in the thread's memory that it must copy back.

--- Gives the table a number, unless it has one, and puts it in the queue.
---@param numbers table<table, integer>
---@param queue table[]
---@param t table
---@param number integer? the one that it must have
---@param taken integer those up to this one are for others
---@return integer
function captured.enlist(numbers, queue, t, number, taken)
  local known = numbers[t]
  if known then
    return known
  end
  local place = #queue + 1
  queue[place], numbers[t] = t, number or taken + place
  return number or taken + place
end

--- A number for a table that is made only to be copied back.
---@param numbers table
---@param taken integer those up to this one are for others
---@return integer
function captured.next_number(numbers, taken)
  numbers.last = (numbers.last or taken) + 1
  return numbers.last
end

--- The queue grows as `record` meets tables.
---@param numbers table<table, integer>
---@param queue table[]
---@param record fun(number: integer, key: any, value: any?) with two arguments, takes the table itself
function captured.record_all(numbers, queue, record)
  local place = 1
  while queue[place] do
    local t = queue[place]
    local number = numbers[t]
    record(number, t)
    for key, value in next, t do
      record(number, key, value)
    end
    place = place + 1
  end
end

return captured
