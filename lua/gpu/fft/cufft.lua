-- The transform by cuFFT, which takes the parts interleaved: one kernel joins them, and one splits and scales them.
local core = require "gpu.core"
local device = require "gpu.kernel"
local signal = require "gpu.fft.signal"

local static, wide, min = device.static, device.wide, math.min

-- A thread loads all its elements before it stores any, which keeps the memory busy.
local THREADS, ITEMS = 256, 4

local function move(count, get, put)
  local threads, items = static(THREADS), static(ITEMS)
  local first, x, y = (device.group_id() - 1) * threads * items + device.local_id(), {}, {}
  for i = 1, items do
    x[i], y[i] = get(min(first + (i - 1) * threads, count))
  end
  for i = 1, items do
    if first + (i - 1) * threads <= count then
      put(first + (i - 1) * threads, x[i], y[i])
    end
  end
end

local function join(re, im, is_real, joined)
  move(#joined // 2, function(k)
    return signal.read(re, im, is_real, k - 1)
  end, function(k, x, y)
    wide.store(joined, k, x, y)
  end)
end

local function split(joined, re, im, scale)
  move(#re, function(k)
    return wide.load(joined, k, 2)
  end, function(k, x, y)
    re[k], im[k] = x * scale, y * scale
  end)
end

--- Replaces the parts of `data` with new ones, of one dimension, unless cuFFT is not there or has no plan for them.
---@param data gpu.Signal of more than one element
---@param shape integer[]
---@param scale number multiplies the results
---@return boolean did
return function(data, shape, scale)
  local count = core.count(data.re)
  local rows = shape[1] < count and shape[1] or 1
  local work_bytes = core.fft_plan(data.re, rows, count // rows)
  if not work_bytes then
    return false
  end
  local groups = (count + THREADS * ITEMS - 1) // (THREADS * ITEMS)
  local joined <close> = core.empty(2 * count, data.re.dtype, data.re)
  signal.launch(data, groups, THREADS, join, joined)
  do
    local work_area <close> = core.empty(math.max(work_bytes, 1), "u8", joined)
    core.fft_in_place(joined, work_area, rows, count // rows)
  end
  local output <close> = signal.empty(count, joined)
  core.launch(joined, groups, THREADS, split, joined, output.re, output.im, scale)
  signal.move(data, output)
  return true
end
