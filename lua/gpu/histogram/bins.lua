-- Which bin an element is in. As in NumPy the edges decide, rounded as its linspace rounds them: a bin holds what is
-- not below its own edge and is below the next. Scaling the element only says which edges to compare it with.
local core = require "gpu.core"
local dtypes = require "gpu.dtypes"

local f32, float_bits = core.intrinsics.f32, core.mathematics.float_bits
local abs, min, max, tointeger, ult = math.abs, math.min, math.max, math.tointeger, math.ult

local EXACT, GREATEST_F32 = 1 << 53, 0x1.fffffep127
local MAX_RATIONAL_BINS = 1 << 31 -- whose square is an integer

---@class gpu.HistogramRange
---@field low number
---@field high number
---@field is_given boolean neither bound is the data's
---@field is_point boolean the data ends at the one bound that is given, so a wider range would take in outliers

--- Bins as one type of element sees them.
---@class gpu.Bins
---@field count integer
---@field first number the least element in any
---@field last number the greatest
---@field edge fun(k: integer): number where bin k starts, counting from 0
---@field needs_doubles? boolean for that
---@field step number their width
---@field start number where `first` lies, in bins
---@field doubt number how far rounding can move an edge, in bins

-- For each type that the scaling is done in: its rounding error; the least and the greatest width and range at which
-- that bound holds; and the nearest integer, which the sum leaves in its last bits, to a number below `reach`.
local SCALING = {
  f32 = { error = 0x1p-24, least = 0x1p-100, most = 0x1p100, reach = 1 << 20, convert = f32,
    nearest = function(t) return (float_bits(t + 0x1.8p23, "f32") & 0x7FFFFF) - 0x400000 end },
  f64 = { error = 0x1p-53, least = 0x1p-1000, most = 0x1p1000, reach = 1 << 49, convert = dtypes.identity,
    nearest = function(t) return (float_bits(t + 0x1.8p52) & 0xFFFFFFFFFFFFF) - 0x8000000000000 end },
}

--- The device function. Most elements are far enough from an edge for its loop not to run.
---@param bins gpu.Bins
local function by_search(bins, scaling)
  local count, first, last, edge = bins.count, bins.first, bins.last, bins.edge
  local convert, nearest, top = scaling.convert, scaling.nearest, bins.count - 1
  local margin = bins.doubt + 16 * scaling.error * count
  local is_scaled = bins.step > scaling.least and bins.step * count < scaling.most and margin < count
    and (math.type(first) == "float" or last - first >= 0)
  -- Where there are more bins than the type can tell apart, it finds a block of them.
  local block = is_scaled and count // scaling.reach + 1 or count
  local is_one_bin, scale, below, above = block == 1, 0.0, 0.0, 0.0
  if is_scaled then
    scale = 1 / (bins.step * block)
    below, above = (bins.start - margin) / block - 0.5, (bins.start + margin) / block - 0.5
  end
  return function(x)
    if not (x >= first and x <= last) then
      return count
    end
    local t = is_scaled and convert(x - first) * scale or convert(0.0)
    local low, high = nearest(t + below), nearest(t + above)
    if low == high and is_one_bin then
      return low
    end
    low, high = min(max(low * block, 0), top), min((high + 1) * block - 1, top)
    while low < high do
      local middle = (low + high + 1) >> 1
      if edge(middle) <= x then
        low = middle
      else
        high = middle - 1
      end
    end
    return low
  end
end

--- Bins whose edges are computed in doubles.
---@return gpu.Bins
local function spaced(count, low, high)
  low, high = low + 0.0, high + 0.0
  local factor = high - low < math.huge and 1.0 or 2.0
  local start, step = low / factor, (high / factor - low / factor) / count
  return { count = count, first = low, last = high, step = step * factor, start = 0.0, needs_doubles = true,
    doubt = 0x1p-50 * (count + max(abs(low), abs(high)) / step),
    edge = function(k) return (k * step + start) * factor end }
end

--- NumPy computes the edges in the type of the bounds, and then rounds them to that of the data.
local function of_singles(count, low, high, is_given)
  local first, last = f32(max(low, -GREATEST_F32)), f32(min(high, GREATEST_F32))
  local bins = spaced(count, is_given and low or first, is_given and high or last)
  local in_doubles, step = bins.edge, f32(f32(last - first) / f32(count))
  if is_given or step == math.huge or step == 0 then
    bins.edge = function(k) return f32(in_doubles(k)) end
  else
    bins.edge, bins.needs_doubles = function(k) return f32(f32(f32(k) * step) + first) end, false
  end
  bins.start = (first - bins.first) / bins.step
  bins.first, bins.last = first, last
  bins.doubt = 0x1p-21 * (count + max(abs(low + 0.0), abs(high + 0.0)) / bins.step)
  return bins
end

--- The integer nearest to a float that may be past them all.
local function saturated(whole)
  return tointeger(whole) or whole > 0 and math.maxinteger or math.mininteger
end

--- Bins whose edges are exact fractions, rounded up. The distance between the bounds is read as unsigned.
---@return gpu.Bins, integer? width if all have that
local function rational(count, low, high)
  local span = high - low
  local width = (span >> 1) // count << 1
  width = ult(span - width * count, count) and width or width + 1
  local rest = span - width * count
  local edge = rest == 0 and function(k) return low + k * width end
    or function(k) return low + k * width + (k * rest + count - 1) // count end
  return { count = count, first = low, last = high, edge = edge, start = 0.0, doubt = 0.0,
    step = (span >= 0 and span or span + 0x1p64) / count }, rest == 0 and width or nil
end

--- Doubles cannot tell the integers past 2^53 apart, so there the edges are exact. So are NumPy's if they are whole.
local function of_integers(count, low, high)
  local first, last = tointeger(low), tointeger(high)
  if first and last then
    local is_past_doubles = first < -EXACT or last > EXACT
    local bins, width = rational(count, first, last)
    if width and (is_past_doubles or last - first <= EXACT) or is_past_doubles and count <= MAX_RATIONAL_BINS then
      return bins, width
    end
  end
  local bins = spaced(count, low, high)
  bins.first, bins.last = saturated(math.ceil(low)), saturated(math.floor(high))
  if low >= 0x1p63 or high < -0x1p63 then
    bins.first, bins.last = 1, 0
  end
  bins.start, bins.doubt = (bins.first + 0.0 - low) / bins.step, 2 * bins.doubt
  return bins
end

local function by_shift(bins, width)
  local count, first, last, shift = bins.count, bins.first, bins.last, core.mathematics.ctz(width)
  return function(x)
    if x < first or x > last then
      return count
    end
    return x == last and count - 1 or (x - first) >> (shift & 63)
  end
end

--- For a device without doubles: the least element of each bin, computed on the host.
---@return gpu.Array
local function tabulate(bins, dtype, like)
  local edges = {}
  for k = 1, bins.count do
    local edge = bins.edge(k - 1)
    edges[k] = dtype == "f32" and edge or saturated(math.ceil(edge))
  end
  local least = core.array(edges, dtype == "f32" and dtype or "i64", like)
  bins.edge = function(k) return least[k + 1] end
  return least
end

---@param dtype gpu.Dtype of the elements
---@param count integer of the bins
---@param range gpu.HistogramRange
---@param like gpu.Array gives the device
---@return fun(x: number): integer bin_of from 0, or `count` for an element that is in none
---@return gpu.Array? edges that it reads, for the caller to free
return function(dtype, count, range, like)
  local low, high, is_single = range.low, range.high, dtype == "f32"
  -- Past that size no float is half a unit away.
  if range.is_point or low == high and abs(low + 0.0) >= (is_single and 0x1p23 or 0x1p52) then
    local point = is_single and f32(low) or low
    return function(x) return x == point and count // 2 or count end
  elseif low == high then
    low, high = low - 0.5, high + 0.5
  end
  local bins, width
  if is_single then
    bins = of_singles(count, low, high, range.is_given)
  elseif dtype == "f64" then
    bins = spaced(count, low, high)
  else
    bins, width = of_integers(count, low, high)
  end
  if width and width & width - 1 == 0 then
    return by_shift(bins, width)
  end
  local edges = bins.needs_doubles and dtype ~= "f64" and not like.device.fp64 and tabulate(bins, dtype, like) or nil
  return by_search(bins, SCALING[dtype == "f64" and dtype or "f32"]), edges
end
