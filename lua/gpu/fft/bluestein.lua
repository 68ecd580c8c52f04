-- The transform along an axis of any length n, by Bluestein's algorithm. With the chirp c(j) = exp(-pi i j^2 / n),
-- result k is c(k) times the convolution of x(j) c(j) with the conjugate of c. That is found with transforms of a
-- smooth length of at least 2n - 1.
local core = require "gpu.core"
local complex = require "gpu.fft.complex"
local device = require "gpu.kernel"
local plan = require "gpu.fft.plan"
local signal = require "gpu.fft.signal"
local smooth = require "gpu.fft.smooth"

local min, times = math.min, complex.times

local GPU_THREADS, CPU_SHARE = 256, 4096

-- What the kernel does to each element. They share one kernel to save builds.
local MAKE_FILTER, CHIRP, APPLY_FILTER, LAST_CHIRP = 1, 2, 3, 4

--- The square is taken in two steps, so that it cannot overflow.
local function chirp(float, j, step)
  local period = 2 * step.length
  local square = j < 1 << 31 and j * j or (j * (j >> 16) % period << 16) + j * (j & 0xffff)
  return complex.root(float, square % period, period, step.unit)
end

--- The inverse transform of the convolution is the conjugate of the transform of its conjugate.
local function kernel(re, im, is_real, out_re, out_im, filter_re, filter_im, step)
  local float, first = complex.floats[out_re.dtype], (device.global_id() - 1) * step.share
  for place = first, min(first + step.share, #out_re) - 1 do
    local line = place // step.stride
    local block = line // step.out_length
    local j, x, y = line - block * step.out_length, float.from(0), float.from(0)
    if step.action == MAKE_FILTER then
      j, x = min(j, step.out_length - j), float.from(1)
    elseif j < step.in_length then
      x, y = signal.read(re, im, is_real, place + block * (step.in_length - step.out_length) * step.stride)
    end
    if step.action == APPLY_FILTER then
      x, y = times(x, -y, filter_re[j + 1], filter_im[j + 1])
    elseif j < step.length then
      x, y = times(x, step.action == LAST_CHIRP and -y or y, chirp(float, j, step))
    else
      x, y = 0.0, 0.0
    end
    out_re[place + 1], out_im[place + 1] = x, y
  end
end

--- Gives `target` the results of one action on `input`, with the axis cut or padded from `in_length` to `out_length`.
local function run(step, input, filter, target, count)
  local output <close> = signal.empty(count, input.re)
  local is_gpu = core.on_gpu(input.re)
  local threads = is_gpu and GPU_THREADS or 1
  step.share = is_gpu and 1 or CPU_SHARE
  local groups = (count + threads * step.share - 1) // (threads * step.share)
  signal.launch(input, groups, threads, kernel, output.re, output.im, filter.re, filter.im, step)
  signal.move(target, output)
end

--- As gpu.fft.smooth.
---@param data gpu.Signal
---@param length integer
---@param stride integer
---@param scale number
return function(data, length, stride, scale)
  local padded, lines = plan.next_smooth(2 * length - 1), core.count(data.re) // length
  local function step(action, in_length, out_length, own_stride)
    return {
      action = action,
      in_length = in_length,
      out_length = out_length,
      stride = own_stride or stride,
      length = length,
      unit = complex.unit(2 * length),
    }
  end
  -- It starts as a stand-in that no step reads.
  local filter <close> = signal.empty(1, data.re)
  run(step(CHIRP, length, padded), data, filter, data, lines * padded)
  smooth(data, padded, stride, 1.0)
  run(step(MAKE_FILTER, 0, padded, 1), filter, filter, filter, padded)
  smooth(filter, padded, 1, 1 / padded)
  run(step(APPLY_FILTER, padded, padded), data, filter, data, lines * padded)
  smooth(data, padded, stride, scale)
  run(step(LAST_CHIRP, padded, length), data, filter, data, lines * length)
end
