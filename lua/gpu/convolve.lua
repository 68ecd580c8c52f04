-- gpu.convolve: a stencil whose function is the weighted sum.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local dtypes = require "gpu.dtypes"
local jagged = require "gpu.composite.jagged"
local on_device = require "gpu.on_device"
local stencil = require "gpu.stencil"
local tree = require "gpu.composite.tree"

local device = core.intrinsics
local copy_element, static, select = device.copy_element, device.static, select

local OPTIONS = { "edge", "dtype", "precision", "fast" }

-- So many weights get code of their own, with a build for each shape, which a small array is spared.
local MAX_UNROLLED, MIN_COUNT = 49, 1 << 12

local function reversed(first, ...)
  if select("#", ...) == 0 then
    return first
  end
  local values = { reversed(...) }
  values[#values + 1] = first
  return table.unpack(values)
end

--- Adds the terms of the weights that follow `before` and span the axes after those of the offsets.
local function add_terms(total, n, terms, before, ...)
  local axis, shape = select("#", ...) + 1, terms.weights.shape
  if axis > #shape then
    local term = n(reversed(...)) * copy_element(terms.flat, before + 1)
    return total and total + term or term
  end
  local extent = terms.is_unrolled and static(shape[axis]) or shape[axis]
  for k = 0, extent - 1 do
    total = add_terms(total, n, terms, before * extent + k, (extent - 1) // 2 - k, ...)
  end
  return total
end

--- A copy of the weights. A table's floats are plain ones, and so are single beside an array of f32.
local function weights_for(array, given, options)
  local weights = core.is_array(given) and tree.copy(given) or arguments.array("convolve", given, array)
  local is_single = options.precision == "f32" or array.dtype == "f32"
  if type(given) == "table" and weights.dtype == "f64" and is_single then
    weights:free()
    return core.array(given, "f32", array)
  end
  return weights
end

local function require_numbers(array, weights)
  jagged.refuse("convolve", weights)
  if array.dtype == "string" then
    arguments.refuse("convolve", "expected numbers, got an array of string")
  elseif weights.dtype == "bool" or core.state(weights) then
    arguments.refuse("convolve", "the weights must be numbers, got an array of %s", weights.dtype)
  elseif core.count(weights) == 0 then
    arguments.refuse("convolve", "there are no weights")
  elseif #weights.shape > #array.shape then
    arguments.refuse("convolve", "the weights have %d dimensions, but the array has only %d", #weights.shape,
      #array.shape)
  end
end

--- The convolution along the leading axes, cut to the array's size about its centre.
---@param data gpu.Array|table
---@param given gpu.Array|table the weights
---@param options? gpu.Dtype|gpu.StencilOptions
---@return gpu.Array
local function convolve(data, given, options)
  local chosen = core.options(options, OPTIONS) or {}
  local _ <close> = on_device(arguments.device(data, given))
  local copy <close> = arguments.copy("convolve", data, chosen)
  local numbers <close> = (copy or data).dtype == "bool" and core.map(copy or data, dtypes.one_if_true, "u8")
  local array = numbers or copy or data
  local weights <close> = weights_for(array, given, chosen)
  require_numbers(array, weights)
  local flat <close> = tree.flat(weights)
  local terms = { weights = weights, flat = flat,
    is_unrolled = #flat <= MAX_UNROLLED and core.count(array) >= MIN_COUNT }
  -- Objects have no zero to start from.
  local zero = array.dtype ~= "record" and ((dtypes.is_float[array.dtype] or dtypes.is_float[flat.dtype]) and 0.0 or 0)
  return (stencil.apply("convolve", array, function(n) return (add_terms(zero, n, terms, 0)) end,
    { edge = chosen.edge, dtype = chosen.dtype, precision = chosen.precision, fast = chosen.fast, steps = false },
    (#flat + 1) * #weights.shape))
end

return { convolve = convolve }
