-- gpu.histogram. histogram/bins.lua says which bin an element is in, and a schedule counts them.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local bins_of = require "gpu.histogram.bins"
local composite = require "gpu.composite.reduce"
local dtypes = require "gpu.dtypes"
local reduce = require "gpu.reduce"

local SCHEDULES = { [true] = require "gpu.histogram.gpu", [false] = require "gpu.histogram.cpu" }

local OPTIONS = { "min", "max" }
local MAX_BINS, BYTE_VALUES = 1 << 48, 256
local OWN = core.own_options { checks = false, steps = false, precision = "f64" }

--- The types with so few values that each is counted by itself, and the least of them.
local LEAST_BYTE = { u8 = 0, i8 = -128, bool = 0 }
local NUMBER_OF_BYTE = {
  u8 = function(x) return x end,
  i8 = function(x) return x + 128 end,
  bool = function(x) return x and 1 or 0 end,
}

local EXTREME = { min = reduce.least, max = reduce.greatest }

--- How many elements `bin_of` puts in each bin. It counts them from 0, and gives `bins` itself for none.
---@return gpu.Array
local function count(array, bins, bin_of)
  local bound <close> = core.bind_function(array, bin_of, array.dtype, 1, OWN)
  return SCHEDULES[core.on_gpu(array)](array, bins, bound)
end

--- The bounds that are given, and the data's for the others. Nil if nothing lies within them.
---@param dtype gpu.Dtype of the data
---@param extreme fun(which: "min"|"max"): number? of the data
---@return gpu.HistogramRange?
local function complete_range(options, dtype, extreme)
  local low = options.min or extreme "min"
  local high = low and (options.max or extreme "max")
  local round = dtype == "f32" and core.intrinsics.f32 or dtypes.identity
  if not high or round(high) < round(low) then
    return nil
  elseif low == -math.huge or high == math.huge then
    arguments.refuse("histogram", "the data's range, %s to %s, is not finite: give the options 'min' and 'max'",
      low, high)
  end
  local is_half_given = (options.min == nil) ~= (options.max == nil)
  return { low = low, high = high, is_given = options.min ~= nil and options.max ~= nil,
    is_point = is_half_given and round(low) == round(high) }
end

--- The least or the greatest element of a plain array, as a number; nil if it has none but NaN.
---@param array gpu.Array
---@param which "min"|"max"
---@return number?
local function extreme_of(array, which)
  local numbers <close> = array.dtype == "bool" and core.map(array, dtypes.one_if_true, "u8")
  array = numbers or array
  local value = core.count(array) > 0 and reduce.deliver(reduce.fold(array, EXTREME[which], array.dtype))
  return value == value and value or nil
end

local function of_numbers(array, bins, options, extreme)
  local range = complete_range(options, array.dtype, extreme or function(which) return extreme_of(array, which) end)
  if not range then
    return core.zeroed(bins, "i64", array.device)
  end
  local bin_of, edges <close> = bins_of(array.dtype, bins, range, array) -- luacheck: ignore edges
  return count(array, bins, bin_of)
end

local function of_bytes(array, bins, options, extreme)
  local least = LEAST_BYTE[array.dtype]
  local tallies <close> = count(array, BYTE_VALUES, NUMBER_OF_BYTE[array.dtype])
  local range = complete_range(options, array.dtype, extreme or function(which)
    local value, step = which == "min" and 1 or BYTE_VALUES, which == "min" and 1 or -1
    while tallies[value] == 0 do
      value = value + step
    end
    return least + value - 1
  end)
  local counts = core.zeroed(bins, "i64", array.device)
  if not range then
    return counts
  end
  local bin_of, edges <close> = bins_of("i64", bins, range, array) -- luacheck: ignore edges
  -- The values of a bin are neighbours, and the first of them adds them up.
  core.each(BYTE_VALUES, function(first)
    local bin, total, k = bin_of(least + first - 1), 0, first
    if bin < #counts and (first == 1 or bin_of(least + first - 2) ~= bin) then
      repeat
        total, k = total + tallies[k], k + 1
      until k > #tallies or bin_of(least + k - 1) ~= bin
      counts[bin + 1] = total
    end
  end, OWN)
  return counts
end

local function check_arguments(bins, options)
  if type(bins) == "table" or core.is_array(bins) then
    arguments.refuse("histogram", "expected the number of bins, which are of one width: for other edges, "
      .. "count what search finds")
  end
  for _, name in ipairs(OPTIONS) do
    local bound = options[name]
    if bound ~= nil and (type(bound) ~= "number" or bound - bound ~= 0) then
      arguments.refuse("histogram", "the option '%s' must be a finite number, got %s", name, core.describe(bound))
    end
  end
  if options.min and options.max and options.min > options.max then
    arguments.refuse("histogram", "the option 'min', %s, is greater than 'max', %s", options.min, options.max)
  end
  return arguments.index("histogram", "number of bins", bins, MAX_BINS)
end

--- gpu.histogram, where the data may be part of a longer array.
---@param widen? fun(own: table<string, number|false|nil>): table<string, number> from its extremes to the whole's
local function of_part(data, bins, options, widen)
  local given = core.options(options, OPTIONS) or {}
  bins = check_arguments(bins, given)
  local array = arguments.array("histogram", data)
  local _ <close> = array ~= data and array
  local numbers <close> = core.state(array) and composite.numbers("histogram", array)
  array = numbers or array
  local whole = widen and not (given.min and given.max)
    and widen { min = not given.min and extreme_of(array, "min"), max = not given.max and extreme_of(array, "max") }
  if core.count(array) == 0 then
    return core.zeroed(bins, "i64", array.device)
  end
  local extreme = whole and function(which) return whole[which] end
  return (LEAST_BYTE[array.dtype] and of_bytes or of_numbers)(array, bins, given, extreme)
end

--- How many elements lie in each of so many bins of one width.
---@param data gpu.Array|table
---@param bins integer
---@param options? { min: number, max: number }
---@return gpu.Array
local function histogram(data, bins, options)
  return of_part(data, bins, options)
end

return { histogram = histogram, of_part = of_part }
