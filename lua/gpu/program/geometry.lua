-- The groups and threads of a hand-written kernel. It has no guard of ours, so they cover a size exactly.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local is_vector = require("gpu.mathematics.vector").is_vector

local concat, min = table.concat, math.min

local geometry = {}

local OPTIONS = { "size", "groups", "threads" }
local USUAL_THREADS, WARP, MAX_COUNT = 256, 32, 1 << 48
-- NVIDIA's limits on the last two dimensions.
local MAX_THREADS_ALONG, MAX_OUTER_GROUPS = { math.maxinteger, math.maxinteger, 64 }, 65535

--- Whether a first argument is the geometry: a table of fields that is not a vector.
---@param value any
---@return boolean
function geometry.is(value)
  return type(value) == "table" and getmetatable(value) == nil and value[1] == nil and next(value) ~= nil
    and not is_vector(value)
end

local function read_counts(name, options, option, least)
  local given = options[option]
  local list, counts = type(given) == "table" and given or { given }, { 1, 1, 1 }
  if given == nil then
    return nil
  elseif #list < 1 or #list > 3 then
    arguments.refuse(name, "'%s' must have 1 to 3 dimensions, got %d", option, #list)
  end
  for axis = 1, #list do
    local count = type(list[axis]) == "number" and math.tointeger(list[axis]) or -1
    if count < least or count > MAX_COUNT then
      arguments.refuse(name, "'%s' must hold counts from %d to 2^48, got %s", option, least, core.describe(list[axis]))
    end
    counts[axis] = count
  end
  return counts
end

--- The greatest divisor of `extent` up to `limit` that is a multiple of `step`; or nil.
local function divisor(extent, limit, step)
  for count = min(limit, extent) // step * step, step, -step do
    if extent % count == 0 then
      return count
    end
  end
end

--- The fewest threads along an outer axis that keep its groups within the limit.
local function fewest_threads(extent, limit)
  for count = (extent + MAX_OUTER_GROUPS - 1) // MAX_OUTER_GROUPS, limit do
    if count > 0 and extent % count == 0 then
      return count
    end
  end
  return 1
end

local function fill_group(size, most)
  local threads = { 1, 1, fewest_threads(size[3], min(most, MAX_THREADS_ALONG[3])) }
  threads[2] = fewest_threads(size[2], most // threads[3])
  for axis = 1, 3 do
    local room = min(most * threads[axis] // (threads[1] * threads[2] * threads[3]), MAX_THREADS_ALONG[axis])
    threads[axis] = axis == 1 and divisor(size[1], room, WARP) or divisor(size[axis], room, 1) or 1
  end
  return threads, threads[1] * threads[2] * threads[3]
end

--- A larger group than usual is better than a small one.
local function choose_threads(size, max_threads)
  local threads, count = fill_group(size, min(USUAL_THREADS, max_threads))
  local larger_needed = count < WARP or math.max(size[2] // threads[2], size[3] // threads[3]) > MAX_OUTER_GROUPS
  return larger_needed and fill_group(size, max_threads) or threads
end

local function check_threads(name, threads, limits, device)
  local required = limits.required_threads
  if required and concat(required, "x") ~= concat(threads, "x") then
    arguments.refuse(name, "the kernel requires groups of %s threads, got %s", concat(required, "x"),
      concat(threads, "x"))
  end
  -- NVIDIA's OpenCL states 256 for every kernel.
  local most = device.backend == "cuda" and limits.max_threads or device.max_threads
  if threads[1] * 1.0 * threads[2] * threads[3] > most then
    arguments.refuse(name, "a group of %s threads is more than the %d that it can have", concat(threads, "x"), most)
  end
end

---@param name string the kernel's
---@param options table
---@param longest? integer the size if none is given
---@param limits gpu.EntryLimits
---@param device gpu.Device
---@return integer[] groups, integer[] threads # three of each
function geometry.resolve(name, options, longest, limits, device)
  core.options(options, OPTIONS)
  local size, groups = read_counts(name, options, "size", 0), read_counts(name, options, "groups", 0)
  local threads = read_counts(name, options, "threads", 1) or limits.required_threads
  if groups and (size or not threads) or not (groups or size or longest) then
    arguments.refuse(name, "expected {size = n} or {groups = g, threads = t} as the first argument")
  end
  size = size or { longest, 1, 1 }
  threads = threads or choose_threads(size, limits.max_threads)
  check_threads(name, threads, limits, device)
  if groups then
    return groups, threads
  end
  groups = {}
  for axis = 1, 3 do
    if size[axis] % threads[axis] ~= 0 then
      arguments.refuse(name,
        "a size of %d is not a multiple of %d threads: give 'groups', and check the index in the kernel",
        size[axis], threads[axis])
    end
    groups[axis] = size[axis] // threads[axis]
  end
  return groups, threads
end

return geometry
