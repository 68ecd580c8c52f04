-- gpu.scatter. All that can fault is computed, and waited for, before anything is written: an error leaves the array
-- as it was.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local construct = require "gpu.construct"
local dtypes = require "gpu.dtypes"
local gather = require "gpu.gather"
local indices = require "gpu.algorithm.indices"
local jagged = require "gpu.composite.jagged"
local on_device = require "gpu.on_device"
local on_first_use = require "gpu.on_first_use"
local replace = require "gpu.scatter.replace"
local tree = require "gpu.composite.tree"

local combine = on_first_use "gpu.scatter.combine" ---@module "gpu.scatter.combine"

local checked = indices.checked

local OPTIONS = arguments.with_function_options("dtype")

--- One call. Its arrays have one dimension, and a row of the target is `width` of its elements.
---@class gpu.Scattering
---@field target gpu.Array
---@field rows integer of the target
---@field width integer
---@field at gpu.Array the indices, stored and in range
---@field values? gpu.Array a row for each index, or one row, or one element
---@field value? any in their place
---@field owned gpu.Array[] what is freed after the call

local function own(job, array)
  return columns.own(job.owned, array)
end

local function checked_indices(job, at, options)
  local rows, dtype = job.rows, indices.dtype(job.rows)
  local narrowed = own(job, options.checks == false and core.map(at, dtypes.identity, dtypes.unchecked[dtype])
    or core.map(at, function(index) return checked("scatter", index, rows) end, dtypes.unchecked[dtype]))
  narrowed = own(job, jagged.flat(narrowed))
  core.settle(narrowed)
  return narrowed
end

local function is_one_value(given, target, f)
  if type(given) == "table" then
    return (target.dtype == "record" or f and given[1] == nil) and core.is_record(given)
  end
  return not core.is_array(given)
end

--- A table's copy. If it is to be stored as it is, or among mixed values, nothing may change its numbers on the way.
local function copy_of(given, target, is_stored, options)
  local dtype, first = target.dtype, given[1]
  if dtype == "any" or is_stored and not core.state(target)
    or dtype == "record" and #target.shape == 1 and type(first) == "table" and not tree.of(target).is_jagged then
    return construct.convert("scatter", given, dtype)
  end
  return core.input(given, options)
end

--- The values in one dimension, as they are now.
---@param may_be_one boolean whether one element stands for all, as that of a lazy reduction does
local function flat_values(job, values, at, target, may_be_one)
  local wanted, row = at.shape, table.move(target.shape, 2, #target.shape, 1, {})
  table.move(row, 1, #row, #wanted + 1, wanted)
  if jagged.is(values) and jagged.is(at) and not jagged.match(values, at) then
    arguments.refuse("scatter", "the rows of the values and of the indices differ in length")
  end
  local flat = own(job, jagged.flat(values))
  local shape, count = table.concat(values.shape, "x"), #job.at * job.width
  local is_each = shape == table.concat(wanted, "x") and #flat == count and jagged.is(values) == jagged.is(at)
  local is_row = shape == table.concat(row, "x") and #flat == job.width
  if not (is_each or is_row or count == 0 and #flat == 0 or may_be_one and #flat == 1) then
    arguments.refuse("scatter", "the values have the shape %s%s: expected %s, as the indices%s have, or one value",
      shape, jagged.is(values) and " and are jagged" or "", table.concat(wanted, "x"),
      #row > 0 and " and the rows" or "")
  end
  return own(job, tree.copy(flat))
end

--- The items of values that are for these rows of a jagged array, which keep their lengths.
---@param rows gpu.Node
local function matching_items(job, rows, values)
  if #values ~= #job.at or #values.shape == 1 and not jagged.is(values) then
    arguments.refuse("scatter", "expected a row of values for each of the %d indices, or one value", #job.at)
  end
  local shape, wanted = values.shape, own(job, gather.pick(rows[2], job.at))
  core.settle(own(job, core.map(wanted, shape[2] or tree.of(values)[2], function(length, given)
    if length ~= given then
      error("scatter: a row keeps its length of " .. length .. ", but is given " .. given .. " values")
    end
    return true
  end)))
  if jagged.is(values) then
    return own(job, (jagged.items(tree.of(values))))
  end
  local count = table.remove(shape, 1)
  shape[1] = count * shape[1]
  return own(job, tree.reshape(values, shape))
end

local function read_function(f, options)
  -- Another string, such as "add", was meant as a function.
  if options == nil and (type(f) == "table" and arguments.is_options(f) or dtypes.size[f] or f == "any") then
    f, options = nil, f
  elseif f ~= nil and type(f) ~= "function" then
    arguments.refuse("scatter", "expected a function that combines two values, got %s", core.describe(f))
  end
  options = core.options(options, OPTIONS) or {}
  arguments.flag("scatter", options, "checks")
  return f, options
end

---@param owned gpu.Array[]
---@return gpu.Array at the indices, in one dimension
local function into_array(owned, target, given_indices, values, f, options)
  local job = { owned = owned, rows = #target, width = 1 }
  local at = indices.array("scatter", given_indices, target)
  local _ <close> = at ~= given_indices and at
  arguments.same_device("scatter", target, at)
  if core.is_array(values) then
    arguments.same_device("scatter", target, values)
  end
  job.at = checked_indices(job, at, options)
  local is_one = is_one_value(values, target, f)
  local array = not is_one and (type(values) == "table" and own(job, copy_of(values, target, not f, options)) or values)
  if jagged.is(target) then
    local rows = tree.of(target)
    local items = array and #job.at > 0 and matching_items(job, rows, array)
    into_array(owned, rows.part, own(job, gather.places_of_items(rows, job.at, 1)), items or values, f, options)
    return job.at
  end
  for axis = 2, #target.shape do
    job.width = job.width * target.shape[axis]
  end
  job.target = own(job, tree.flat(target))
  if array then
    job.values = flat_values(job, array, at, target, array == values)
  else
    job.value = values
  end
  if #job.at * job.width > 0 then
    (f and combine or replace).run(job, f, options)
  end
  return job.at
end

--- Works on a copy that takes numbers of either kind, as the table does, and stores back the elements at the indices.
local function into_table(owned, target, given_indices, values, f, options)
  local copy = columns.own(owned, construct.convert("scatter", target, options.dtype or "any"))
  local at = into_array(owned, copy, given_indices, values, f, options)
  local results = columns.own(owned, gather.pick(copy, at)):totable()
  for i, index in ipairs(core.totable(at)) do
    target[index] = results[i]
  end
end

--- As `for i, j in ipairs(indices) do target[j] = values[i] end`, or with `f(target[j], values[i])`.
---@param target gpu.Array|table
---@param given_indices gpu.Array|table
---@param values any an array, a table, or one value
---@param f? fun(old: any, value: any): any
---@param options? gpu.Dtype|table those of any function
---@return gpu.Array|table target
local function scatter(target, given_indices, values, f, options)
  f, options = read_function(f, options)
  local dtype, is_table = arguments.dtype { dtype = options.dtype }, type(target) == "table"
  if not is_table and not core.is_array(target) then
    arguments.refuse("scatter", "expected an array or a table to write to, got %s", core.describe(target))
  elseif values == nil or type(values) == "function" then
    arguments.refuse("scatter", "expected the values after the indices, got %s", core.describe(values))
  elseif not is_table and dtype and dtype ~= target.dtype then
    arguments.refuse("scatter", "the array keeps its dtype, %s: convert it first with 'astype'", target.dtype)
  end
  local _ <close> = on_device(arguments.device(target, given_indices, values))
  local owned <close> = columns.owner()
  local write = is_table and into_table or into_array
  write(owned, target, given_indices, values, f, options)
  return target
end

return { scatter = scatter }
