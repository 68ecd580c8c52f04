-- A complex array as its two parts, which closing it frees; and how a kernel reads one.
local core = require "gpu.core"
local complex = require "gpu.fft.complex"

local signal = {}

---@class gpu.Signal
---@field re gpu.Array
---@field im? gpu.Array absent if it is real

local SIGNAL = {}

function SIGNAL:__close()
  for _, part in ipairs { "re", "im" } do
    if self[part] then
      core.free(self[part])
    end
    self[part] = nil
  end
end

--- One with no parts yet.
---@return gpu.Signal
function signal.new()
  return setmetatable({}, SIGNAL)
end

--- Frees the parts of `target`, and gives it those of `source`.
---@param target gpu.Signal
---@param source gpu.Signal
function signal.move(target, source)
  SIGNAL.__close(target)
  target.re, target.im, source.re, source.im = source.re, source.im, nil, nil
end

--- Of one dimension, and uninitialised.
---@param count integer
---@param like gpu.Array gives the dtype and the device
---@return gpu.Signal
function signal.empty(count, like)
  local making <close>, made = signal.new(), signal.new()
  making.re = core.empty(count, like.dtype, like)
  making.im = core.empty(count, like.dtype, like)
  signal.move(made, making)
  return made
end

--- As core.launch, with three more arguments in front, for signal.read. A pending input is computed in the kernel.
--- All stored ones look alike to it, so they share a build.
---@param input gpu.Signal
---@param groups integer
---@param threads integer
---@param kernel function
function signal.launch(input, groups, threads, kernel, ...)
  local re, im = input.re, input.im
  if core.is_pending(re) or im and core.is_pending(im) then
    local source <close> = im and core.bind_array(re, im) or core.bind_array(re)
    core.launch(re, groups, threads, kernel, source, false, false, ...)
    return
  end
  local flat_re <close> = core.reshape(re, core.count(re))
  local flat_im <close> = core.reshape(im or re, core.count(re))
  core.launch(re, groups, threads, kernel, flat_re, flat_im, im and 0 or 1, ...)
end

--- On the device: the element at a place from 0.
function signal.read(re, im, is_real, place)
  if not im then
    local x, y = re(place + 1)
    return x, y or 0.0
  end
  -- Using the elements here, and not where they are returned to, spares the test for a nil.
  local float = complex.floats[re.dtype].from
  local x, y = float(re[place + 1]), float(im[place + 1])
  return x, is_real == 1 and 0.0 or y
end

return signal
