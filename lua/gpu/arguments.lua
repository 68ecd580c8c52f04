-- Checks of the public functions' arguments. `name` is the function's, for the message.
local core = require "gpu.core"

local arguments = {}

local DTYPE_ONLY = { "dtype" }

--- Raises a formatted message at the user's line.
---@param name string
---@param format string
function arguments.refuse(name, format, ...)
  core.raise(name .. ": " .. string.format(format, ...))
end

--- An array as it is, or a table's copy.
---@param name string
---@param value any
---@param like? gpu.Array gives the copy its device
---@return gpu.Array
function arguments.array(name, value, like)
  if core.is_array(value) then
    return value
  end
  if type(value) ~= "table" then
    arguments.refuse(name, "expected an array or a table, got %s", core.describe(value))
  end
  return core.array(value, nil, like)
end

--- An integer from 1 to `last`.
---@param name string
---@param what string
---@param value any
---@param last integer
---@return integer
function arguments.index(name, what, value, last)
  local index = type(value) == "number" and math.tointeger(value)
  if not index or index < 1 or index > last then
    arguments.refuse(name, "the %s must be an integer in 1..%d, got %s", what, last, core.describe(value))
  end
  return index
end

--- The dtype in options that may hold nothing else.
---@param options? gpu.Dtype|{ dtype: gpu.Dtype }
---@return gpu.Dtype?
function arguments.dtype(options)
  options = core.options(options, DTYPE_ONLY)
  if options and options.dtype ~= nil then
    return core.dtype(options.dtype)
  end
end

return arguments
