-- gpu.search: a binary search for each value, as a pending map of the values.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local on_device = require "gpu.on_device"
local ordering = require "gpu.sort.ordering"

local copy_element, f32, i64 = core.intrinsics.copy_element, core.intrinsics.f32, core.intrinsics.i64

local OPTIONS = arguments.with_function_options("key", "descending", "dtype")
local MAX_PROBES = 64

--- Where an integer meets an f32 it is rounded. If that makes them equal, the float is whole.
local function exactly(precedes, is_descending)
  return function(a, b)
    if type(a) ~= "number" or type(b) ~= "number" then
      return precedes(a, b)
    elseif math.type(a) == "float" and math.type(b) == "integer" and a == f32(b) then
      return a >= 0x1p63 and is_descending or a < 0x1p63 and precedes(i64(a), b)
    elseif math.type(a) == "integer" and math.type(b) == "float" and b == f32(a) then
      return b >= 0x1p63 and not is_descending or b < 0x1p63 and precedes(a, i64(b))
    end
    return precedes(a, b)
  end
end

local function rounds(single, other)
  return single.dtype == "f32" and (other.dtype == "i64" or other.dtype == "i32" or other.dtype == "u32")
end

local function find_all(sorted, values, order)
  local precedes, key = ordering.precedes(order), order.key
  local may_mix = key or sorted.dtype == "any" or values.dtype == "any"
  if not order.less and (may_mix or rounds(sorted, values) or rounds(values, sorted)) then
    precedes = exactly(precedes, order.descending == true)
  end
  return core.map(values, function(value)
    local before, count = 0, #sorted
    while count > 0 do
      local half = count >> 1
      local element = copy_element(sorted, before + half + 1)
      if key then
        element = key(element)
      end
      if precedes(element, value) then
        before, count = before + half + 1, count - half - 1
      else
        count = half
      end
    end
    return before + 1
  end, arguments.share_steps(arguments.function_options(order.options, order.options.dtype or "i64"), MAX_PROBES))
end

--- For each value, the first index of a sorted array whose element does not come before it, or one past the last.
---@param data gpu.Array|table
---@param values any an array or a table of them; or one, which gives one index
---@param less? fun(a: any, b: any): any
---@param options? gpu.Dtype|gpu.SortOptions as the array was sorted with; the values are keys
---@return gpu.Array|integer
local function search(data, values, less, options)
  local order = ordering.read("search", less, options, OPTIONS)
  local _ <close> = on_device(arguments.device(data, values))
  local owned <close> = columns.owner()
  local sorted = columns.sequence("search", data, order.options, owned)
  local kind = type(values)
  local is_one = kind == "number" or kind == "string" or kind == "boolean"
    or kind == "table" and values[1] == nil and next(values) ~= nil
  local copy <close> = (is_one or kind == "table") and core.input(is_one and { values } or values, order.options)
  local wanted = copy or arguments.array("search", values)
  if #sorted > 0 and not order.key and core.count(wanted) > 0 then
    ordering.require_comparable("search", sorted, order)
  end
  local found = find_all(sorted, wanted, order)
  local _ <close> = is_one and found
  return is_one and found[1] or found
end

return { search = search }
