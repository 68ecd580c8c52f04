-- Checks of the public functions' arguments. `name` is the function's, for the message.
local core = require "gpu.core"
local schema = require "gpu.composite.schema"

local arguments = {}

local DTYPE_ONLY = { "dtype" }
local FUNCTION_OPTIONS = { "precision", "fast", "checks", "seed", "steps", "depth", "capacity" }

--- Raises a formatted message at the user's line.
---@param name string
---@param format string
---@return any # never, but it can end an `or`
function arguments.refuse(name, format, ...)
  return core.raise(name .. ": " .. string.format(format, ...))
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

--- A table's copy, at the precision in the options; or false for an array.
---@param name string
---@param value any
---@param options table
---@return gpu.Array|false
function arguments.copy(name, value, options)
  if type(value) == "table" and options.precision ~= nil then
    return core.input(value, options)
  end
  return not core.is_array(value) and arguments.array(name, value)
end

--- Raises unless the value is a function.
---@param name string
---@param value any
function arguments.require_function(name, value)
  if type(value) ~= "function" then
    arguments.refuse(name, "expected a function, got %s", core.describe(value))
  end
end

--- Raises unless the two are on one device.
---@param name string
---@param a gpu.Array
---@param b gpu.Array
function arguments.same_device(name, a, b)
  if a.device ~= b.device then
    arguments.refuse(name, "arrays on %s and %s cannot be used together: move one with its method 'to'",
      a.device.id, b.device.id)
  end
end

--- Raises unless the two have one shape.
---@param name string
---@param a gpu.Array
---@param b gpu.Array
function arguments.same_shape(name, a, b)
  local a_shape, b_shape = table.concat(a.shape, "x"), table.concat(b.shape, "x")
  if a_shape ~= b_shape then
    arguments.refuse(name, "the shapes %s and %s do not match", a_shape, b_shape)
  end
end

--- The device of the first array among the values, to which the tables among them go.
---@return gpu.Device?
function arguments.device(value, ...)
  if core.is_array(value) then
    return value.device
  end
  return select("#", ...) > 0 and arguments.device(...) or nil
end

--- Whether the last argument is the options, where it could also be an optional argument before them.
---@param value any
---@return boolean
function arguments.is_options(value)
  return type(value) == "string" or type(value) == "table" and rawget(value, 1) == nil and not getmetatable(value)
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
    return arguments.refuse(name, "the %s must be an integer in 1..%d, got %s", what, last, core.describe(value))
  end
  return index
end

--- The options as a table, with their names and any dtype checked.
---@param given any
---@param names string[]
---@return table
function arguments.options(given, names)
  local options = core.options(given, names) or {}
  if options.dtype ~= nil then
    schema.describe_dtype(options.dtype)
  end
  return options
end

--- The dtype in options that may hold nothing else.
---@param options? gpu.Dtype|{ dtype: gpu.Dtype|table }
---@return gpu.Dtype|table|nil
function arguments.dtype(options)
  return options ~= nil and arguments.options(options, DTYPE_ONLY).dtype or nil
end

--- A copy of the options, with one changed.
---@param options table
---@param name string
---@param value any
---@return table
function arguments.changed(options, name, value)
  local changed = {}
  for key, option in next, options do
    changed[key] = option
  end
  changed[name] = value
  return changed
end

--- The names given, and those of the options that go with any function.
---@param ... string
---@return string[]
function arguments.with_function_options(...)
  return table.move(FUNCTION_OPTIONS, 1, #FUNCTION_OPTIONS, select("#", ...) + 1, { ... })
end

--- Those of an operation's options that are its function's, with the dtype of the function's result.
---@param options table
---@param dtype? gpu.Dtype|table
---@return table
function arguments.function_options(options, dtype)
  local chosen = { dtype = dtype }
  for _, name in ipairs(FUNCTION_OPTIONS) do
    chosen[name] = options[name]
  end
  return chosen
end

--- Makes the options of a script's function those of a loop that calls it: the loop shares one allowance of steps
--- among its calls, and takes one for each.
---@param options table from `function_options`
---@param calls integer the most that one element makes
---@return table options
function arguments.share_steps(options, calls)
  local steps = core.steps(options)
  options.steps = steps > 0 and (math.min(steps, math.maxinteger // calls - 1) + 1) * calls
  return core.own_options(options)
end

--- An option that is true, false or absent.
---@param name string
---@param options table
---@param option string
---@return boolean?
function arguments.flag(name, options, option)
  local value = options[option]
  if value ~= nil and type(value) ~= "boolean" then
    arguments.refuse(name, "the option '%s' must be true or false, got %s", option, core.describe(value))
  end
  return value
end

return arguments
