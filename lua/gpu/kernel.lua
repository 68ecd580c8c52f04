-- The public names for explicit kernels.
local core = require "gpu.core"

core.set_host_library(require "gpu.kernel.host")

local kernel = { kernel = core.kernel, atomic = {}, group = {}, warp = {}, wide = {} }

for _, name in ipairs {
  "global_id", "local_id", "group_id", "global_size", "local_size", "group_count",
  "shared", "private", "barrier", "fence", "static",
} do
  kernel[name] = core.intrinsics[name]
end
for name, intrinsic in pairs(core.intrinsics) do
  local family, member = string.match(name, "^(%a+)%.(%a+)$")
  if family then
    kernel[family][member] = intrinsic
  end
end

return kernel
