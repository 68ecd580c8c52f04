-- Indices that users give: whole numbers of either kind, as a table's keys are.
local core = require "gpu.core"
local arguments = require "gpu.arguments"

local indices = {}

local tointeger, math_type = math.tointeger, math.type

--- The indices as an array. Whether each is in range is known only on the device.
---@param name string the public function's
---@param value any
---@param like? gpu.Array gives a table's copy its device
---@return gpu.Array
function indices.array(name, value, like)
  if type(value) == "number" then
    arguments.refuse(name, "expected an array or a table of indices, got a number: write {%s}", value)
  end
  local array = arguments.array(name, value, like)
  local dtype = array.dtype
  if dtype == "f32" and array ~= value then
    -- The configured precision must not round them.
    local _ <close> = array
    return core.array(value, "i64", like)
  elseif dtype == "bool" or dtype == "string" or dtype == "record" then
    local _ <close> = array ~= value and array
    arguments.refuse(name, "the indices must be numbers, got an array of %s%s", dtype,
      dtype == "bool" and ": use filter to choose elements by a test" or "")
  end
  return array
end

--- On the device: the index as an integer from 1 to `count`, or a fault that names it.
---@param name string
---@param index any
---@param count integer
---@return integer
function indices.checked(name, index, count)
  local whole = math_type(index) and tointeger(index)
  if type(index) == "string" then
    error(name .. ': index "' .. index .. '" is a string, not an integer')
  elseif not whole then
    error(name .. ": index " .. tostring(index) .. " is not an integer")
  elseif whole < 1 or whole > count then
    error(name .. ": index " .. whole .. " is out of range 1.." .. count)
  end
  return whole
end

--- On the device: the index of the last of the ascending `starts` that is not past `position`, or 1.
---@param starts gpu.Array
---@param position integer
---@return integer
function indices.last_not_past(starts, position)
  local low, high = 1, #starts
  while low < high do
    local middle = (low + high + 1) // 2
    if starts[middle] <= position then
      low = middle
    else
      high = middle - 1
    end
  end
  return low
end

--- A device function that gives the row and the column of an element, in rows of this width.
---@param width integer
---@return fun(number: integer): integer, integer
function indices.splitter(width)
  if width == 1 then
    return function(number) return number, 1 end
  end
  return function(number) return (number - 1) // width + 1, (number - 1) % width + 1 end
end

--- The narrowest dtype that holds any index up to `count`.
---@param count integer
---@return gpu.Dtype
function indices.dtype(count)
  return count < 1 << 31 and "i32" or "i64"
end

return indices
