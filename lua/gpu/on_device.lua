local core = require "gpu.core"

--- Makes `device` the current one until the result is closed.
---@param device? gpu.Device|string
---@return table?
return function(device)
  if not device or device == core.device() then
    return nil
  end
  local previous = core.device()
  core.use(device)
  return setmetatable({}, {
    __close = function()
      core.use(previous)
    end,
  })
end
