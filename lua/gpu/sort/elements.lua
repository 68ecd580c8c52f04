-- Plain elements, as the kernels of both sorts handle them.
local device = require("gpu.core").intrinsics
local BYTES = require("gpu.dtypes").size

local copy_element, target = device.copy_element, device.target

local elements = {}

--- How many words of 32 bits a key and any index take: from 1 to 4.
---@param dtype gpu.Dtype
---@param index_dtype? gpu.Dtype|false
---@return integer
function elements.words(dtype, index_dtype)
  return (BYTES[dtype] + 3) // 4 + (index_dtype and BYTES[index_dtype] // 4 or 0)
end

--- On the device: element i, which exists. Unlike `array[i]`, it is known not to be nil.
---@param array gpu.Array
---@param i integer
---@return any
function elements.load(array, i)
  if target() == "lua" then
    return array[i]
  end
  return copy_element(array, i)
end

--- On the device: an index or a count that is known to fit the dtype. Saying so spares a store its range check, and
--- keeps arithmetic in 32 bits.
---@param dtype gpu.Dtype
---@param integer integer
---@return integer
function elements.narrow(dtype, integer)
  return dtype == "i32" and integer & 0x7fffffff or dtype == "u32" and integer & 0xffffffff or integer
end

return elements
