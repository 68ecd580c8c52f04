-- Loops in plain Lua, and data, for the specs of scans and filters.
local gpu = require "gpu"
local check = require "spec.support.check"
local process = require "spec.support.process"
local switches = require "spec.support.switches"
local sequences = {}

local device = gpu.device()
sequences.is_gpu = device.kind == "gpu" and device.name ~= "Oclgrind Simulator"
sequences.is_slow = device.id == "lua" or device.name == "Oclgrind Simulator"

function sequences.hash(i)
  local h = i * 0x9E3779B97F4A7C15
  h = (h ~ h >> 30) * 0xBF58476D1CE4E5B9
  return h ~ h >> 27
end

-- Lengths on both sides of each of the given ones.
function sequences.around(...)
  local sizes = {}
  for _, size in ipairs { ... } do table.move({ size - 1, size, size + 1 }, 1, 3, #sizes + 1, sizes) end
  return sizes
end

function sequences.slice(t, first, last) return table.move(t, first, last, 1, {}) end

local function copy(value)
  if type(value) ~= "table" then return value end
  local new = {}
  for key, field in pairs(value) do new[key] = copy(field) end
  return setmetatable(new, getmetatable(value))
end

function sequences.scan(t, f, init, is_exclusive)
  local prefixes, running = {}, init
  for i, x in ipairs(t) do
    local before = running
    if running == nil then running = x else running = f(copy(running), copy(x)) end
    if is_exclusive then prefixes[i] = before else prefixes[i] = running end
  end
  return prefixes
end

function sequences.partition(t, predicate)
  local kept, rest = {}, {}
  for _, x in ipairs(t) do table.insert(predicate(x) and kept or rest, x) end
  return kept, rest
end

-- The array holds just these values. Frees it.
function sequences.holds(want, array)
  local _ <close> = array
  local got = array:totable()
  assert(#got == #want, ("expected %d elements, got %d"):format(#want, #got))
  for i = 1, #want do
    if want[i] ~= got[i] or math.type(want[i]) ~= math.type(got[i]) or want[i] == 0 then
      local ok, message = pcall(check.identical, want[i], got[i])
      assert(ok, ("element %d of %d: %s"):format(i, #want, message))
    end
  end
end

-- The most bytes that are live while fn runs, beyond those before it, are within `bytes`.
function sequences.within_memory(bytes, fn)
  collectgarbage()
  local _ <close> = setmetatable({}, { __close = function() gpu.configure { memory_limit = 0 } end })
  gpu.configure { memory_limit = gpu.stats().bytes_live + math.floor(bytes) }
  return fn()
end

-- How many more bytes are live after fn, with no help from the collector.
function sequences.bytes_left_by(fn)
  collectgarbage()
  collectgarbage "stop"
  local _ <close> = setmetatable({}, { __close = function() collectgarbage "restart" end })
  return check.counted("bytes_live", fn)
end

-- The arguments of an `it` that runs fn under the schedules of NVIDIA's devices, if this one has or can imitate them.
function sequences.with_warps(name, fn)
  return name, (device.id == "lua" or sequences.is_gpu) and function()
    switches.with({ gpu_schedule = true, warp_size = 32 }, fn)
  end or nil
end

-- What a script writes.
function sequences.output_of(script)
  local ok, output = process.run(process.lua() .. " -e " .. process.quote("gpu = require 'gpu' " .. script))
  assert(ok, output)
  return output
end

return sequences
