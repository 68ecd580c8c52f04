-- gpu.fft and gpu.ifft, with NumPy's signs and scaling.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local bluestein = require "gpu.fft.bluestein"
local cufft = require "gpu.fft.cufft"
local dtypes = require "gpu.dtypes"
local plan = require "gpu.fft.plan"
local signal = require "gpu.fft.signal"
local smooth = require "gpu.fft.smooth"

local OPTIONS = { "dtype", "precision" }
local NO_OPTIONS = {}
local NOT_NUMBERS = { record = "records", string = "strings", bool = "booleans" }

---@return gpu.FftOptions
local function read_options(name, given)
  local options = core.options(given, OPTIONS) or NO_OPTIONS
  for _, option in ipairs(OPTIONS) do
    if options[option] ~= nil and not dtypes.is_float[options[option]] then
      arguments.refuse(name, "the option '%s' must be \"f32\" or \"f64\", got %s", option,
        core.describe(options[option]))
    end
  end
  return options
end

--- A table as an array of floats if they hold it, which spares the build of a kernel that converts it.
local function upload(data, float, like)
  local fits, array = pcall(core.array, data, float or core.precision(NO_OPTIONS), like)
  return fits and array or core.array(data, nil, like)
end

local function require_numbers(name, array)
  if core.state(array) or array.dtype == "bool" then
    arguments.refuse(name, "expected numbers, got %s: pass the real and the imaginary parts as two plain arrays",
      NOT_NUMBERS[array.dtype] or "rows of different lengths")
  elseif #array.shape > 2 then
    arguments.refuse(name, "expected one or two dimensions, got %d: transform each a[i], or reshape it", #array.shape)
  end
end

--- A new array of floats: of `dtype`, or else its own, or else those of `precision`.
---@return gpu.Array
local function as_floats(name, array, dtype, precision)
  local was_stored = not core.is_pending(array)
  local floats = dtypes.is_float[array.dtype] and dtypes.convert(name, array, dtype or array.dtype)
    or core.map(array, dtypes.to_float, { precision = dtype or precision })
  -- A kernel that only converts builds far sooner than one that also transforms.
  return was_stored and core.eval(floats) or floats
end

---@return gpu.Array
local function read_part(name, given, options, like)
  local float = options.dtype or options.precision
  local copy <close> = type(given) == "table" and upload(given, float, like)
  local array = copy or arguments.array(name, given)
  local numbers <close> = array.dtype == "any" and array:astype(float or "f64") or nil
  require_numbers(name, numbers or array)
  return as_floats(name, numbers or array, options.dtype, options.precision)
end

local function widen(name, data, part)
  local narrow <close> = data[part]
  data[part] = nil
  data[part] = as_floats(name, narrow, "f64")
end

--- Gives `data` two parts of one dtype, shape and device, or only the first.
local function read_parts(name, data, re, im, options)
  data.re = read_part(name, re, options, core.is_array(im) and im or nil)
  if im == nil then
    return
  end
  data.im = read_part(name, im, options, data.re)
  arguments.same_device(name, data.re, data.im)
  local re_shape, im_shape = table.concat(data.re.shape, " x "), table.concat(data.im.shape, " x ")
  if re_shape ~= im_shape then
    arguments.refuse(name, "the real parts have the shape %s, and the imaginary parts %s", re_shape, im_shape)
  elseif data.re.dtype ~= data.im.dtype then
    widen(name, data, data.re.dtype == "f32" and "re" or "im")
  end
end

local function along_axes(data, shape, is_inverse)
  if cufft(data, shape, is_inverse and 1 / core.count(data.re) or 1.0) then
    return
  end
  local stride = 1
  for axis = #shape, 1, -1 do
    local length = shape[axis]
    if length > 1 then
      (plan.factors(length) and smooth or bluestein)(data, length, stride, is_inverse and 1 / length or 1.0)
    end
    stride = stride * length
  end
end

local function swap_parts(data)
  data.re, data.im = data.im, data.re
end

local function transform(name, re, im, options)
  local is_inverse = name == "ifft"
  local data <close> = signal.new()
  read_parts(name, data, re, im, read_options(name, options))
  local shape = data.re.shape
  if core.count(data.re) <= 1 then
    -- One element is its own transform.
    data.im = data.im or core.zeroed(shape, data.re.dtype, data.re.device)
  elseif is_inverse then
    -- Swapping the parts before and after turns the roots the other way.
    swap_parts(data)
    along_axes(data, shape, true)
    swap_parts(data)
  else
    along_axes(data, shape, false)
  end
  return core.reshape(data.re, shape), core.reshape(data.im, shape)
end

--- The discrete Fourier transform, along every axis.
---@param re gpu.Array|table
---@param im? gpu.Array|table zeros by default
---@param options? gpu.Dtype|gpu.FftOptions
---@return gpu.Array re
---@return gpu.Array im
---@overload fun(re: gpu.Array|table, options: gpu.Dtype|gpu.FftOptions): gpu.Array, gpu.Array
local function fft(re, im, options)
  if options == nil and arguments.is_options(im) then
    return transform("fft", re, nil, im)
  end
  return transform("fft", re, im, options)
end

--- Its inverse, which divides by the count of elements.
---@param re gpu.Array|table
---@param im gpu.Array|table
---@param options? gpu.Dtype|gpu.FftOptions
---@return gpu.Array re
---@return gpu.Array im
local function ifft(re, im, options)
  if im == nil or arguments.is_options(im) and (type(im) == "string" or next(im) ~= nil) then
    arguments.refuse("ifft", "expected the imaginary parts after the real ones: pass gpu.zeros if there are none")
  end
  return transform("ifft", re, im, options)
end

return { fft = fft, ifft = ifft }
