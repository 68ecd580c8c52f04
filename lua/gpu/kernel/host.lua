-- What the device library's functions for kernels do in plain Lua, by name. gpu.interpreter.kernel has the rest.
local core = require "gpu.core"

local f32, min, max = core.intrinsics.f32, math.min, math.max

---@type table<string, function>
local host = {}

local IS_WIDE = { i32 = true, u32 = true, i64 = true, f32 = true, f64 = true }

local MAX_RUN = 64

local function refuse(name, format, ...)
  core.raise("gpu." .. name .. ": " .. string.format(format, ...))
end

function host.fence() end

function host.resident() end
function host.unroll() end

host["warp.size"] = function()
  return core.warp_size()
end

--- The index before the run.
local function start_of_run(name, array, run, count)
  if type(array) ~= "table" and not core.is_array(array) then
    refuse(name, "expected an array, got %s", core.describe(array))
  elseif math.type(count) ~= "integer" or count < 1 or count > MAX_RUN or count & count - 1 ~= 0 then
    refuse(name, "the count of elements must be a power of two up to %d, got %s", MAX_RUN, core.describe(count))
  end
  run = type(run) == "number" and math.tointeger(run)
    or refuse(name, "the run's number must be an integer, got %s", core.describe(run))
  if run < 1 or run > #array // count then
    core.raise(string.format("a run ends out of range: index %d is out of range 1..%d", run * count, #array))
  end
  return (run - 1) * count
end

host["wide.load"] = function(array, run, count)
  local before = start_of_run("wide.load", array, run, count)
  return table.unpack(array, before + 1, before + count)
end

host["wide.store"] = function(array, run, ...)
  local count = select("#", ...)
  table.move({ ... }, 1, count, start_of_run("wide.store", array, run, count) + 1, array)
end

--- Like an array, it checks and rounds what is stored in it.
local function private_array(dtype, shape)
  local count, elements = shape[1], {}
  local inner = shape[2] and table.move(shape, 2, #shape, 1, {})
  local zero = dtype ~= "bool" and core.element(0, dtype)
  for i = 1, count do
    elements[i] = inner and private_array(dtype, inner) or zero
  end
  elements.dtype, elements.shape = dtype, shape
  return setmetatable({}, {
    __index = elements,
    __len = function()
      return count
    end,
    __newindex = function(_, index, value)
      if inner then
        core.raise("attempt to assign a whole row of an array: assign each element")
      elseif type(index) ~= "number" or elements[index] == nil then
        core.raise(string.format("attempt to write out of range: index %s is out of range 1..%d", index, count))
      end
      local element = core.element(value, dtype)
      if element == nil then
        core.raise(dtype .. " cannot hold " .. core.describe(value))
      end
      elements[index] = element
    end,
  })
end

function host.private(dtype, shape)
  local extents = {}
  for axis, extent in ipairs(type(shape) == "table" and shape or { shape }) do
    extents[axis] = type(extent) == "number" and extent >= 1 and math.tointeger(extent)
      or refuse("private", "a shape holds positive counts, got %s", core.describe(extent))
  end
  if #extents == 0 then
    refuse("private", "expected a count or a list of counts")
  end
  return private_array(core.dtype(dtype), extents)
end

--- Each gives the new element from the old one and the operands.
local updates = {
  add = function(old, value)
    return old + value
  end,
  sub = function(old, value)
    return old - value
  end,
  min = min,
  max = max,
  band = function(old, value)
    return old & value
  end,
  bor = function(old, value)
    return old | value
  end,
  bxor = function(old, value)
    return old ~ value
  end,
  exchange = function(_, value)
    return value
  end,
  store = function(_, value)
    return value
  end,
  cas = function(old, expected, value)
    return old == expected and value or old
  end,
}

local function operand(name, array, value)
  if type(value) ~= "number" then
    refuse(name, "expected a number, got %s", core.describe(value))
  end
  return array.dtype == "f32" and f32(value) or value
end

local function old_element(name, array, index)
  if type(array) ~= "table" and not core.is_array(array) then
    refuse(name, "expected an array or a table, got %s", core.describe(array))
  elseif array.dtype and not IS_WIDE[array.dtype] then
    refuse(name, "the array must be of i32, u32, i64, f32 or f64")
  end
  local old = array[index]
  if old == nil then
    core.raise(string.format("attempt to write out of range: index %s is out of range 1..%d", index, #array))
  elseif type(old) ~= "number" then
    refuse(name, "expected a number at index %s, got %s", index, core.describe(old))
  end
  return old
end

host["atomic.load"] = function(array, index)
  return old_element("atomic.load", array, index)
end

for kind, update in pairs(updates) do
  local name = "atomic." .. kind
  host[name] = function(array, index, value, replacement)
    local old = old_element(name, array, index)
    value = operand(name, array, value)
    array[index] = update(old, value, kind == "cas" and operand(name, array, replacement) or value)
    if kind ~= "store" then
      return old
    end
  end
end

return host
