local core = require "gpu.core"

--- Makes `device` the current one until the result is closed.
---@param device? gpu.Device
---@return table?
return function(device)
  local previous = device and core.device()
  if not device or device == previous then
    return nil
  end
  core.use(device)
  return setmetatable({}, {
    __close = function()
      core.use(previous)
    end,
  })
end
