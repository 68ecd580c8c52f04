-- Keys as digits of one byte, and the choice of a digit for each pass. All the functions run on the device.
local core = require "gpu.core"
local BYTES = require("gpu.dtypes").size

local device, mathematics = core.intrinsics, core.mathematics
local static, i32 = device.static, device.i32
local float_bits, bits_float, popcount, ctz =
  mathematics.float_bits, mathematics.bits_float, mathematics.popcount, mathematics.ctz

local digits = {}

digits.BINS = 256

--- Shorter arrays are counted in 32 bits, of which look-back needs two.
digits.MAX_NARROW_COUNT = 1 << 30

-- A sort's control array starts as zeros. It has a bit for each digit that keys differ in; a count of the tiles that
-- each pass has begun; and a histogram for each digit.
digits.VARYING, digits.BEFORE_TICKETS, digits.BEFORE_HISTOGRAMS = 1, 1, 32

---@param count integer of digits
---@return integer
function digits.control_size(count)
  return digits.BEFORE_HISTOGRAMS + count * digits.BINS
end

local IS_FLOAT = { f32 = true, f64 = true }
local IS_UNSIGNED = { bool = true, u8 = true, u16 = true, u32 = true }

---@param dtype gpu.Dtype
---@return integer
local function count_of(dtype)
  return static(BYTES[dtype])
end
digits.count_of = count_of

--- An integer of the key's size, in the order of the keys. That of a float is already turned to the direction, with
--- the two zeros alike and every NaN the greatest.
---@param key number|boolean
---@param dtype gpu.Dtype
---@param direction 1|-1
---@return integer
function digits.code(key, dtype, direction)
  if dtype == "bool" then
    return key and 1 or 0
  elseif not IS_FLOAT[dtype] then
    return key --[[@as integer]]
  end
  local greatest = dtype == "f32" and 0x7fffffff or 0x7fffffffffffffff
  local magnitude = float_bits(key, dtype) & greatest
  local code = key * direction < 0 and ~magnitude or magnitude
  return key ~= key and greatest or code
end

--- A key that no other follows, in any digit.
---@param dtype gpu.Dtype
---@param direction 1|-1
---@return number|boolean
function digits.last_key(dtype, direction)
  if dtype == "bool" then
    return direction > 0
  elseif IS_FLOAT[dtype] then
    return bits_float(-1, dtype)
  end
  local greatest = -1 >> 64 - 8 * count_of(dtype) + (IS_UNSIGNED[dtype] and 0 or 1)
  return direction > 0 and greatest or IS_UNSIGNED[dtype] and 0 or ~greatest
end

--- A function from a code to its digit number `place`, counted from 0.
---@param dtype gpu.Dtype
---@param direction 1|-1
---@param place integer
---@return fun(code: integer): integer
function digits.reader(dtype, direction, place)
  local count = count_of(dtype)
  local shift = 8 * place & 8 * count - 1
  local flip = (place == count - 1 and not IS_UNSIGNED[dtype] and 128 or 0)
    ~ (direction < 0 and not IS_FLOAT[dtype] and 255 or 0)
  return function(code)
    return ((count <= 4 and code & 0xffffffff or code) >> shift ~ flip) & 255
  end
end

--- The bits in which a code differs from others of its sign, and the sign. Digits that only follow the sign, as the
--- high ones of small integers do, need no pass: the top digit's does their work.
---@param code integer
---@param dtype gpu.Dtype
---@return integer
function digits.signature(code, dtype)
  return code < 0 and code ~ -1 >> 65 - 8 * count_of(dtype) or code
end

--- A bit for each digit of `bits` that is not zero.
---@param bits integer
---@param dtype gpu.Dtype
---@return integer
function digits.places_in(bits, dtype)
  local places = 0
  for place = 0, count_of(dtype) - 1 do
    places = places | (bits >> 8 * place & 255 ~= 0 and 1 << place or 0)
  end
  return places & 255
end

--- Which of the passes that are needed this one is, from 1; less if it is not needed. And its digit's place.
---@param pass gpu.RadixPass
---@return integer ordinal
---@return integer place
function digits.plan(pass)
  local count, places = count_of(pass.to.dtype), pass.control[static(digits.VARYING)] & 255
  -- A pass over a digit that does not vary does no harm.
  places = places == 0 and 1 or places
  if (count - popcount(places)) & pass.is_stored ~= 0 then
    places = (places | places + 1) & 255
  end
  local ordinal = i32(pass.number) - (count - popcount(places))
  for _ = 2, ordinal do
    places = places & places - 1
  end
  return ordinal, ctz(places) & 7
end

--- A function from a key to the digit that the pass sorts by.
---@param pass gpu.RadixPass
---@param place integer
---@return fun(key: number|boolean): integer
function digits.of_keys(pass, place)
  local dtype, direction = pass.to.dtype, i32(pass.direction)
  local read = digits.reader(dtype, direction, place)
  return function(key) return read(digits.code(key, dtype, direction)) end
end

--- Calls `action` with the array that holds the pass's keys.
---@param pass gpu.RadixPass
---@param ordinal integer
---@param action fun(keys: gpu.Array): any
---@return any
function digits.with_keys(pass, ordinal, action)
  if ordinal == 1 and pass.is_stored == 0 then
    return action(pass.input)
  end
  return action(pass.from)
end

return digits
