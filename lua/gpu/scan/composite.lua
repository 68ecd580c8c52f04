-- A scan of records, strings or mixed values. Where scan/records.lua cannot take them, the totals of short runs are
-- scanned, and each element then folds its own run up to itself. Each step is a gpu.generate, so the function may
-- return any kind of value.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local dtypes = require "gpu.dtypes"
local from_table = require "gpu.composite.from_table"
local identity = require "gpu.scan.identity"
local numbering = require "gpu.numbering"
local on_device = require "gpu.on_device"
local records = require "gpu.scan.records"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"
local trial = require "gpu.composite.trial"

local copy_element, copy_value = core.intrinsics.copy_element, core.intrinsics.copy_value

-- Short runs call the function less often, and long ones keep the totals of a long array small beside it.
local SHORT_RUN, LONG_RUN, LONG = 4, 24, 1 << 16

local function fold(f, value, array, first, last)
  for i = first, last do
    value = copy_value(f(value, copy_element(array, i)))
  end
  return value
end

---@param init gpu.Array|false
---@param skipped integer 1 if each element is left out of its own prefix, else 0
---@param options table for the result
---@param inner_options table for the totals
---@return gpu.Array
local function scan(array, f, init, skipped, options, inner_options)
  local count, run = #array, #array < LONG and SHORT_RUN or LONG_RUN
  local runs_before_last = (count - 1) // run
  local carries <close> = runs_before_last > 0 and (function()
    local totals <close> = core.generate(runs_before_last, function(r)
      local before = (r - 1) * run
      return fold(f, copy_element(array, before + 1), array, before + 2, before + run)
    end, inner_options)
    return scan(totals, f, false, 0, inner_options, inner_options)
  end)()
  local result = core.generate_as(count, count, function(i)
    local runs = (i - 1) // run
    local first = runs * run + 1
    local value
    if carries and runs > 0 then
      value = copy_element(carries, runs)
      if init then
        value = copy_value(f(copy_element(init, 1), value))
      end
    elseif init then
      value = copy_element(init, 1)
    else
      first, value = 2, copy_element(array, 1)
    end
    return fold(f, value, array, first, i - skipped)
  end, options, numbering.skipped(array))
  return result:eval()
end

--- The identity of numbers is the same among mixed ones.
local function first_value(name, array, f, options)
  if options.init ~= nil or not options.exclusive then
    return options.init
  end
  return array.dtype ~= "record" and array.dtype ~= "string" and identity.find(f, "i64") or identity.refuse(name)
end

---@param name string
---@param array gpu.Array of one dimension
---@param f function
---@param options gpu.ScanOptions
---@param owned gpu.Array[] is given what must be freed afterwards
---@return gpu.Array
return function(name, array, f, options, owned)
  local _ <close> = on_device(array.device)
  local root = tree.of(array)
  if #array == 0 then
    return options.dtype and array:astype(options.dtype) or tree.copy(array)
  elseif root.kind == schema.PLAIN or root.kind == schema.LIST and root.size then
    -- Short rows become records, with a column for each item.
    local dtype = root.kind == schema.PLAIN and options.dtype or nil
    array = columns.own(owned, numbering.map(array, dtypes.identity, { dtype = dtype }))
  end
  local first = first_value(name, array, f, options)
  local init <close> = first ~= nil
    and from_table.one("the option 'init'", first, nil, array.device, core.precision(options))
  local flat = records(name, array, f, options, init)
  if flat then
    return flat
  elseif not options.associative then
    f = trial.require_associative(name, array, false, f, init)
  end
  local exact = array.dtype == "any" and tree.of(array).kind == schema.ANY and "any" or nil
  local outer = arguments.share_steps(arguments.function_options(options, options.dtype or exact), LONG_RUN + 1)
  local inner = arguments.share_steps(arguments.function_options(options, exact), LONG_RUN + 1)
  return (scan(array, f, init, options.exclusive and 1 or 0, outer, inner))
end
