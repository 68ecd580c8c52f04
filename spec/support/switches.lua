-- The module's test switches. LUAGPU_SPEC_SCHEDULE (gpu, nvidia or lockstep) and LUAGPU_SPEC_FUSION=off set them.
local gpu = require "gpu"
local switches = {}

local defaults = {
  gpu_schedule = os.getenv("LUAGPU_SPEC_SCHEDULE") == "gpu",
  lockstep = os.getenv("LUAGPU_SPEC_SCHEDULE") == "lockstep", -- on a CPU, even where it does not pay
  warp_size = os.getenv("LUAGPU_SPEC_SCHEDULE") == "nvidia" and 32 or 1, -- of the lua device
  fusion = os.getenv("LUAGPU_SPEC_FUSION") ~= "off",
  defers_printing = false, -- which leaves a function that prints pending, so that its source can be seen
}

-- Sets the switches named in `changes`, and gives the others this run's values.
function switches.set(changes)
  local settings = {}
  for name, default in pairs(defaults) do settings[name] = default end
  for name, value in pairs(changes) do settings[name] = value end
  getmetatable(gpu).core.testing(settings)
end

function switches.reset() switches.set {} end

-- The results of fn, run with some switches changed.
function switches.with(changes, fn)
  local _ <close> = setmetatable({}, { __close = switches.reset })
  switches.set(changes)
  return fn()
end

return switches
