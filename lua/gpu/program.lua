-- gpu.program: kernels written in OpenCL C or CUDA C, called with Lua values.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local call = require "gpu.program.call"
local signatures = require "gpu.program.signatures"

local format = string.format

--- A program on one device.
---@class gpu.Build
---@field device gpu.Device
---@field source string
---@field handle userdata
---@field kernels table<string, gpu.Signature>

local LANGUAGES = { cuda = "CUDA C", opencl = "OpenCL C" }

local function clean(source)
  if type(source) ~= "string" then
    arguments.refuse("program", "expected source text, got %s", core.describe(source))
  elseif string.find(source, "\0", 1, true) then
    arguments.refuse("program", "the source holds a zero byte: it must be ASCII or UTF-8")
  end
  -- Some drivers take an empty text for a missing one.
  return string.gsub(source, "^\xEF\xBB\xBF", "") .. "\n"
end

local function read_sources(given)
  if type(given) ~= "table" then
    return { [core.device().backend] = clean(given) }
  end
  local sources = {}
  for backend, source in next, given do
    if not LANGUAGES[backend] then
      arguments.refuse("program", "expected the fields 'opencl' and 'cuda', got %s as a key", core.describe(backend))
    end
    sources[backend] = clean(source)
  end
  return sources
end

---@return gpu.Build
local function build(sources, device)
  local language, source = LANGUAGES[device.backend], sources[device.backend]
  if not language then
    arguments.refuse("program", "the lua device cannot run OpenCL C or CUDA C: use gpu.kernel, or another device")
  elseif not source then
    arguments.refuse("program", "%s needs %s: give it as the field '%s'", device.id, language, device.backend)
  end
  local handle, text = core.build_program(device, source)
  return { device = device, source = source, handle = handle, kernels = signatures.read(text) }
end

--- A kernel runs where its arrays are.
local function device_of(name, ...)
  local values, device = { ... }, nil
  for i = 1, select("#", ...) do
    local own = core.is_array(values[i]) and values[i].device
    if own and device and own ~= device then
      arguments.refuse(name, "the arrays are on both %s and %s: move one with 'to'", device.id, own.id)
    end
    device = device or own
  end
  return device or core.device()
end

local metatable = { __name = "gpu.program" }

function metatable.__tostring(program)
  local names = {}
  for name in next, program do
    names[#names + 1] = tostring(name)
  end
  table.sort(names)
  return format("gpu.program: %s", #names > 0 and table.concat(names, ", ") or "no kernels")
end

--- Builds it for the current device now, and for any other when it is first called there.
---@param given string|{ opencl?: string, cuda?: string }
---@return table<string, fun(...: any): gpu.Array, ...> kernels by name
local function new_program(given)
  core.require_programs()
  local sources, home = read_sources(given), core.device()
  local builds, program = { [home] = build(sources, home) }, setmetatable({}, metatable)
  for name in next, builds[home].kernels do
    program[name] = core.entry(function(...)
      if rawequal((...), program) then
        arguments.refuse(name, "call it with a dot, not a colon")
      end
      local device = device_of(name, ...)
      builds[device] = builds[device] or build(sources, device)
      return call(builds[device], name, ...)
    end)
  end
  return program
end

return { program = new_program }
