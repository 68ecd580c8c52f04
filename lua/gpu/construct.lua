-- The functions that make arrays.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local dtypes = require "gpu.dtypes"
local on_device = require "gpu.on_device"
local schema = require "gpu.composite.schema"
local on_first_use = require "gpu.on_first_use"

local from_table = on_first_use "gpu.composite.from_table" ---@module "gpu.composite.from_table"
local join = on_first_use "gpu.composite.join" ---@module "gpu.composite.join"
local write = on_first_use "gpu.composite.write" ---@module "gpu.composite.write"

local construct = {}

local MAX_ELEMENTS = 1 << 48

---@param data table|gpu.Array
---@param options? gpu.Dtype|{ dtype: gpu.Dtype }
---@return gpu.Array
function construct.array(data, options)
  local dtype = arguments.dtype(options)
  return construct.convert("array", data, dtype or core.is_array(data) and data.dtype or nil)
end

--- A new array of that dtype, from an array or a table.
---@param name string the public function's
---@param data table|gpu.Array
---@param dtype any a name, a table by field, or nil
---@return gpu.Array
function construct.convert(name, data, dtype)
  local is_plain = dtype == nil or schema.is_plain(dtype)
  if core.is_array(data) then
    return is_plain and not core.state(data) and dtypes.convert(name, data, dtype) or join.convert(data, dtype)
  elseif type(data) ~= "table" then
    arguments.refuse(name, "expected a table or an array, got %s", core.describe(data))
  end
  return is_plain and core.fromtable(data, dtype) or from_table.array(data, dtype, core.device())
end

--- A pending array that holds `value` everywhere.
---@param name string the public function's
---@param shape gpu.Shape
---@param value any
---@param dtype gpu.Dtype
---@param device? gpu.Device the current one by default
---@return gpu.Array
function construct.constant(name, shape, value, dtype, device)
  local element = core.element(value, dtype)
  if element == nil then
    arguments.refuse(name, "%s cannot hold %s", dtype, core.describe(value))
  end
  local _ <close> = on_device(device)
  return core.generate(shape, function()
    return element
  end, dtypes.options[dtype])
end

local function zero_of(dtype)
  if type(dtype) ~= "table" then
    if dtype == "record" then
      arguments.refuse("zeros", 'give the dtype of each field, as in {dtype = {x = "f32"}}')
    end
    return dtype == "string" and "" or dtype ~= "bool" and 0
  end
  local record = {}
  for key, field in next, dtype do
    record[key] = zero_of(field)
  end
  return record
end

---@param shape gpu.Shape
---@param options? gpu.Dtype|{ dtype: gpu.Dtype }
---@return gpu.Array
function construct.zeros(shape, options)
  local dtype = arguments.dtype(options) or "f64"
  if not schema.is_plain(dtype) then
    return write.full(shape, zero_of(dtype), dtype)
  end
  return construct.constant("zeros", shape, dtype ~= "bool" and 0, dtype --[[@as gpu.Dtype]])
end

local NATURAL_DTYPE = { integer = "i64", float = "f64", boolean = "bool" }

---@param shape gpu.Shape
---@param value number|boolean|string|table
---@param options? gpu.Dtype|{ dtype: gpu.Dtype }
---@return gpu.Array
function construct.full(shape, value, options)
  local dtype = arguments.dtype(options) or NATURAL_DTYPE[math.type(value) or type(value)]
  if type(value) == "table" or not schema.is_plain(dtype) and (dtype or type(value) == "string") then
    return write.full(shape, value, dtype)
  elseif not dtype then
    arguments.refuse("full", "the value must be a number, a boolean, a string or a table, got %s", core.describe(value))
  end
  return construct.constant("full", shape, value, dtype --[[@as gpu.Dtype]])
end

--- The quotient of two integers, both read as unsigned.
local function divide_unsigned(dividend, divisor)
  if divisor < 0 then
    return math.ult(dividend, divisor) and 0 or 1
  end
  local quotient = (dividend >> 1) // divisor << 1
  return math.ult(dividend - quotient * divisor, divisor) and quotient or quotient + 1
end

local function is_past(value, last, step)
  return step > 0 and value > last or step < 0 and value < last
end

-- The two counts take a range that is not empty, and give nil for one that is too long.

--- As in a `for`, a float limit is rounded towards the start and clipped to the integers.
local function count_integers(first, last, step)
  local limit = step > 0 and (math.tointeger(math.floor(last)) or math.maxinteger)
    or (math.tointeger(math.ceil(last)) or math.mininteger)
  local steps = step > 0 and divide_unsigned(limit - first, step) or divide_unsigned(first - limit, -step)
  return math.ult(steps, MAX_ELEMENTS) and steps + 1 or nil
end

--- The quotient is rounded, so it is the elements themselves that decide where the range ends.
local function count_floats(first, last, step)
  local span = last - first
  local steps = math.floor(math.abs(span) < math.huge and span / step or last / step - first / step)
  if steps >= MAX_ELEMENTS then
    return nil
  end
  local following = first + (steps + 1) * step
  if not is_past(following, last, step) and following ~= first + steps * step then
    steps = steps + 1
  end
  while is_past(first + steps * step, last, step) do
    steps = steps - 1
  end
  return steps + 1
end

local function check_bound(what, value, may_be_infinite)
  if type(value) ~= "number" or value ~= value or (math.abs(value) == math.huge and not may_be_infinite) then
    arguments.refuse("range", "the %s must be a finite number, got %s", what, core.describe(value))
  end
end

--- gpu.range([first,] last [, step]): integers if `first` and `step` are, as in a `for`.
---@param first number
---@param last? number
---@param step? number
---@return gpu.Array
function construct.range(first, last, step, ...)
  if select("#", ...) > 0 then
    arguments.refuse("range", "expected at most three numbers")
  end
  if last == nil and step == nil then
    first, last = 1, first
  end
  if step == nil then
    step = 1
  end
  check_bound("first value", first)
  check_bound("last value", last, true)
  check_bound("step", step)
  if step == 0 then
    arguments.refuse("range", "the step is zero")
  end

  local dtype, count_elements = "i64", count_integers
  if math.type(first) == "float" or math.type(step) == "float" then
    dtype, count_elements = "f64", count_floats
    first, last, step = first * 1.0, last * 1.0, step * 1.0
  end
  local count = is_past(first, last, step) and 0 or count_elements(first, last, step)
    or arguments.refuse("range", "%s to %s by %s is too large: an array holds at most 2^48 elements", first, last, step)
  return core.generate(count, function(i)
    return first + (i - 1) * step
  end, dtypes.options[dtype])
end

return construct
