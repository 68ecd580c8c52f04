-- One call of a hand-written kernel. Nothing is launched until every argument has passed.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local geometry = require "gpu.program.geometry"
local placeholders = require "gpu.program.placeholders"
local pointers = require "gpu.program.pointers"
local signatures = require "gpu.program.signatures"
local values = require "gpu.program.values"

local format = string.format

---@class gpu.EntryLimits
---@field max_threads integer in a group; some drivers state less than they take
---@field required_threads? integer[]
---@field shared_bytes integer that the kernel's own variables leave free

---@class gpu.EntryLaunch
---@field name string
---@field build gpu.Build
---@field parameters gpu.Signature
---@field values (gpu.Array|string|integer)[] for each: an array, its bytes, or a size of shared memory
---@field groups? integer[]
---@field threads? integer[]
---@field pointers gpu.Pointer[]
---@field outputs gpu.Array[]
---@field shared_bytes integer
---@field longest? integer

---@param launch gpu.EntryLaunch
local function parameter_text(launch, i)
  local parameter = launch.parameters[i]
  if not parameter.name then
    signatures.guess_names(launch.parameters, launch.build.source)
  end
  local name = parameter.name and " '" .. parameter.name .. "'" or ""
  return format("#%d%s (%s)", i, name, signatures.type_text(parameter))
end

local function refuse(launch, i, problem)
  arguments.refuse(launch.name, "bad argument %s: %s", parameter_text(launch, i), problem)
end

local function check_count(launch, count)
  local wanted = #launch.parameters
  if count ~= wanted then
    arguments.refuse(launch.name, "expected %d argument%s, got %d%s", wanted, wanted == 1 and "" or "s", count,
      count < wanted and format(": %s is missing", parameter_text(launch, count + 1)) or "")
  end
end

--- Places shared memory after the earlier ones, at a multiple of `alignment`. Gives its size.
local function add_shared(launch, shared, alignment)
  local bytes = shared.count * values.size(shared.dtype)
  if bytes == 0 then
    arguments.refuse(launch.name, "gpu.shared needs at least one element")
  end
  launch.shared_bytes = launch.shared_bytes + -launch.shared_bytes % alignment + bytes
  return bytes
end

local function shared_argument(launch, parameter, value)
  if not placeholders.is_shared(value) then
    return nil, "expected gpu.shared(dtype, count), got " .. core.describe(value)
  end
  local problem = pointers.mismatch(parameter, value.dtype)
    or select(2, pointers.length(parameter, value.dtype, value.count))
  return not problem and add_shared(launch, value, parameter.alignment), problem
end

--- One table is one array, so that the kernel sees its own writes through every parameter.
local function earlier_copy(launch, pointer)
  for _, earlier in ipairs(pointer.table and launch.pointers or {}) do
    if rawequal(earlier.table, pointer.table) and earlier.array.dtype == pointer.array.dtype
      and core.count(earlier.array) == core.count(pointer.array) then
      pointers.finish(pointer)
      return earlier
    end
  end
end

local function pointer_argument(launch, parameter, value)
  local made, problem = pointers.convert(parameter, value, launch.build.device)
  if not made then
    return nil, problem
  end
  local pointer = earlier_copy(launch, made) or made
  launch.pointers[#launch.pointers + 1] = pointer == made and made or nil
  if pointer.table and not parameter.is_const then
    pointer.before = pointer.before or core.copy(pointer.array)
  end
  launch.outputs[#launch.outputs + 1] = placeholders.is_out(value) and pointer.array or nil
  local length
  length, problem = pointers.length(parameter, pointer.array.dtype, core.count(pointer.array))
  launch.longest = math.max(launch.longest or 0, length or 0)
  return length and pointer.array, problem
end

local CONVERTERS = {
  global = pointer_argument,
  shared = shared_argument,
  value = function(_, parameter, value) return values.pack(parameter, value) end,
  unsupported = function() return nil, "no Lua value can be passed as this" end,
}

--- CUDA has no parameters for shared memory: a kernel finds all of it in one `extern __shared__` array.
local function take_out_shared(launch, given)
  local rest = { n = 0 }
  for i = 1, given.n do
    if placeholders.is_shared(given[i]) then
      add_shared(launch, given[i], values.size(given[i].dtype))
    else
      rest.n = rest.n + 1
      rest[rest.n] = given[i]
    end
  end
  return rest
end

local function convert_arguments(launch, given)
  local is_cuda = launch.build.device.backend == "cuda"
  local rest = is_cuda and take_out_shared(launch, given) or given
  if rest.n < given.n and given.n == #launch.parameters then
    arguments.refuse(launch.name, "in CUDA gpu.shared takes no parameter: declare an 'extern __shared__' array instead")
  end
  check_count(launch, rest.n)
  for i, parameter in ipairs(launch.parameters) do
    local value, problem = CONVERTERS[parameter.space](launch, parameter, rest[i])
    launch.values[i] = value or refuse(launch, i, problem)
  end
  launch.values[#launch.values + 1] = rest.n < given.n and launch.shared_bytes or nil
end

local function find_kernel(build, name)
  local signature = build.kernels[name]
  if not signature then
    arguments.refuse(name, "the source for %s has no such kernel", build.device.id)
  elseif signature.obstacle then
    arguments.refuse(name, "cannot be called, because %s", signature.obstacle)
  elseif not signature.entry then
    signature.entry, signature.limits = core.find_entry(build.handle, signature.symbol)
  end
  return signature
end

---@param build gpu.Build
---@param name string the kernel's
---@param ... any perhaps the geometry, then the kernel's arguments
---@return gpu.Array ... one for each gpu.out
return function(build, name, ...)
  local signature = find_kernel(build, name)
  local launch = {
    name = name, build = build, parameters = signature, values = {}, pointers = {}, outputs = {}, shared_bytes = 0,
  }
  local has_geometry = geometry.is((...))
  convert_arguments(launch, table.pack(select(has_geometry and 2 or 1, ...)))
  if launch.shared_bytes > signature.limits.shared_bytes then
    arguments.refuse(name, "gpu.shared asks for %d bytes, but this kernel can have at most %d", launch.shared_bytes,
      signature.limits.shared_bytes)
  end
  launch.groups, launch.threads =
    geometry.resolve(name, has_geometry and ... or {}, launch.longest, signature.limits, build.device)
  local culprit, problem = core.launch_entry(signature.entry, launch)
  if culprit then
    refuse(launch, culprit, problem)
  end
  for _, pointer in ipairs(launch.pointers) do
    pointers.finish(pointer)
  end
  return table.unpack(launch.outputs)
end
