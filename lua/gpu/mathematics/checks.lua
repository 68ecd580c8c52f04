-- Checks of arguments that work on the host and on a device, where a sound call leaves no code for them.
local core = require "gpu.core"

local raise, target = core.raise, core.intrinsics.target

local checks = {}

--- Raises at the user's line.
---@param message string
---@return any # never
function checks.fail(message)
  if target() == "lua" then
    return raise(message)
  end
  error(message)
end

--- Raises in the words of Lua's own functions.
---@param name string
---@param position integer
---@param why string
---@return any # never
function checks.bad_argument(name, position, why)
  return checks.fail("bad argument #" .. position .. " to '" .. name .. "' (" .. why .. ")")
end

---@param name string
---@param position integer
---@param value any
---@return number
function checks.number(name, position, value)
  if type(value) ~= "number" then
    return checks.bad_argument(name, position, "number expected, got " .. type(value))
  end
  return value
end

return checks
