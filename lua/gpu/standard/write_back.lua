-- How gpu.each finds, at the end of an element, the tables in the thread's memory that it must copy back.

---@type table<string, function>
local write_back = {}

--- Gives the table a number, unless it has one, and puts it in the queue.
---@param numbers table<table, integer>
---@param queue table[]
---@param t table
---@param number integer? the one that it must have
---@param taken integer those up to this one are for others
---@return integer
function write_back.enlist(numbers, queue, t, number, taken)
  local known = numbers[t]
  if known then
    return known
  end
  local place = #queue + 1
  queue[place], numbers[t] = t, number or taken + place
  return number or taken + place
end

--- The queue grows as `record` meets tables.
---@param numbers table<table, integer>
---@param queue table[]
---@param record fun(number: integer, key: any, value: any?) with two arguments, takes the table itself
function write_back.record_all(numbers, queue, record)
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

return write_back
