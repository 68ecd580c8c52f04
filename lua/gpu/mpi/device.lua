-- Gives each rank of a machine a device of its own, as far as they go round.
local core = require "gpu.core"
local binding = require "gpu.mpi.binding"

--- OpenCL lists unlike devices together, and one card once for each driver that it has.
local function is_peer(device, best)
  return device.backend == best.backend and (device.backend == "cuda" or device.name == best.name)
end

return function()
  local best = core.device()
  if binding.local_size == 1 or best.backend == "lua" or string.find(binding.named_device or "", ":%d+$") then
    return
  end
  local peers = {}
  for _, device in ipairs(core.devices()) do
    peers[#peers + 1] = is_peer(device, best) and device or nil
  end
  core.use(peers[binding.local_rank % #peers + 1])
end
