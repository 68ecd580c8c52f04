-- New arrays with the elements of old ones, in other places.
--
-- Temporary views are closed, so that freeing an input releases its memory at once.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local dtypes = require "gpu.dtypes"
local jagged = require "gpu.composite.jagged"
local join_composite = require("gpu.composite.join").concat
local modify = require "gpu.modify"
local tree = require "gpu.composite.tree"

local rearrange = {}

local function product(shape, first, last)
  local count = 1
  for axis = first, last do
    count = count * shape[axis]
  end
  return count
end

--- An array of `shape` whose elements, in order, are those of `source` that `pick` reads over `grid`.
local function gather(source, shape, grid, pick)
  if product(shape, 1, #shape) == 0 then
    return core.empty(shape, source.dtype, source)
  end
  local picked <close> = core.generate(grid, pick, dtypes.unchecked[source.dtype])
  return core.reshape(picked, shape)
end

--- Reads `array` as rows x columns x depth, and swaps the first two axes.
local function swap_axes(array, rows, columns, depth, shape)
  local block <close> = core.reshape(array, { rows, columns, depth })
  return gather(array, shape, { columns, rows, depth }, function(column, row, k)
    return block[row][column][k]
  end)
end

--- Applies a rearrangement to each column of a composite array.
local function by_column(name, array, rearrangement, ...)
  jagged.refuse(name, array)
  local given = table.pack(...)
  return tree.lift(array, function(column) return rearrangement(column, table.unpack(given, 1, given.n)) end, tree.copy)
end

--- Reverses the order of the axes.
---@param array gpu.Array|table
---@return gpu.Array
function rearrange.transpose(array)
  array = arguments.array("transpose", array)
  if core.state(array) then
    return by_column("transpose", array, rearrange.transpose)
  end
  local shape, reversed = array.shape, {}
  local rank, count = #shape, core.count(array)
  for axis = 1, rank do
    reversed[axis] = shape[rank + 1 - axis]
  end
  if rank == 1 then
    return core.copy(array)
  elseif rank == 2 then
    return swap_axes(array, shape[1], shape[2], 1, reversed)
  end
  local flat <close> = core.reshape(array, count)
  return gather(array, reversed, count, function(i)
    -- The result's fastest index is the source's slowest.
    local rest, position = i - 1, 0
    for axis = 1, rank do
      local extent = shape[axis]
      position, rest = position * extent + rest % extent, rest // extent
    end
    return flat[position + 1]
  end)
end

--- Picks one index along an axis, which the result lacks; of one dimension, one element is left.
---@param array gpu.Array|table
---@param index integer
---@param axis? integer 1 by default
---@return gpu.Array
function rearrange.take(array, index, axis)
  array = arguments.array("take", array)
  if jagged.is(array) and (axis or 1) == 1 then
    local row <close> = array[arguments.index("take", "index", index, #array)]
    return tree.copy(row)
  elseif core.state(array) then
    return by_column("take", array, rearrange.take, index, axis)
  end
  local shape = array.shape
  axis = axis == nil and 1 or arguments.index("take", "axis", axis, #shape)
  index = arguments.index("take", "index", index, shape[axis])
  local outer, inner = product(shape, 1, axis - 1), product(shape, axis + 1, #shape)
  local block <close> = core.reshape(array, { outer, table.remove(shape, axis), inner })
  shape[1] = shape[1] or 1
  return gather(array, shape, { outer, inner }, function(i, j)
    return block[i][index][j]
  end)
end

--- The first `count` of `values` as arrays. Tables go to the device of the first array among them.
local function as_arrays(name, values, count)
  if count == 0 then
    arguments.refuse(name, "expected at least one array")
  end
  local arrays, like = {}, nil
  for i = count, 1, -1 do
    like = core.is_array(values[i]) and values[i] or like
  end
  for i = 1, count do
    arrays[i] = arguments.array(name, values[i], like)
  end
  return arrays
end

local function shape_text(array, first_axis)
  return table.concat(array.shape, "x", first_axis)
end

--- Refuses parts whose shapes differ from `first_axis` on, and returns the plain type that holds them all,
--- if there is one.
local function common_dtype(name, parts, first_axis)
  local dtype, shape = parts[1].dtype, shape_text(parts[1], first_axis)
  for _, part in ipairs(parts) do
    if shape_text(part, first_axis) ~= shape then
      arguments.refuse(name, "the shapes %s and %s do not match", shape_text(parts[1], 1), shape_text(part, 1))
    end
    jagged.refuse(name, part)
    dtype = dtypes.promote(dtype, part.dtype)
  end
  return dtype
end

--- An array of `shape` that holds the elements of the parts, one part after another.
local function join(parts, shape, dtype)
  if not dtype then
    local flats = {}
    for i, part in ipairs(parts) do
      flats[i] = tree.flat(part)
    end
    local joined <close> = join_composite(flats, rearrange.concat)
    for _, flat in ipairs(flats) do
      tree.free(flat)
    end
    return tree.reshape(joined, shape)
  end
  local joined = core.empty(shape, dtype, parts[1])
  local flat <close> = tree.flat(joined)
  local filled = 0
  for _, part in ipairs(parts) do
    local count = core.count(part)
    local target <close> = core.slice(flat, filled + 1, filled + count)
    local source <close> = core.reshape(part, count)
    modify.assign(target, source)
    filled = filled + count
  end
  return joined
end

--- Joins arrays along their first axis. Those with no rows are ignored.
---@param ... gpu.Array|table
---@return gpu.Array
function rearrange.concat(...)
  local inputs = as_arrays("concat", { ... }, select("#", ...))
  local parts, rows, has_jagged = {}, 0, false
  for _, input in ipairs(inputs) do
    if #input > 0 then
      parts[#parts + 1], rows, has_jagged = input, rows + #input, has_jagged or jagged.is(input)
    end
  end
  if #parts == 0 then
    return tree.copy(inputs[1])
  elseif has_jagged then
    return join_composite(parts, rearrange.concat)
  end
  local shape = parts[1].shape
  shape[1] = rows
  return join(parts, shape, common_dtype("concat", parts, 2))
end

local STACK_OPTIONS = { "axis" }

--- Joins arrays of one shape along a new axis.
---@param list (gpu.Array|table)[]
---@param options? { axis: integer } where the new axis goes; 1 by default
---@return gpu.Array
function rearrange.stack(list, options)
  if type(list) ~= "table" then
    arguments.refuse("stack", "expected a list of arrays, got %s", core.describe(list))
  end
  options = core.options(options, STACK_OPTIONS) or {}
  local parts = as_arrays("stack", list, #list)
  local dtype, shape = common_dtype("stack", parts, 1), parts[1].shape
  local axis = options.axis == nil and 1 or arguments.index("stack", "axis", options.axis, #shape + 1)
  local outer, inner = product(shape, 1, axis - 1), product(shape, axis, #shape)
  table.insert(shape, axis, #parts)
  if outer == 1 then
    return join(parts, shape, dtype)
  end
  local joined <close> = join(parts, shape, dtype)
  return by_column("stack", joined, swap_axes, #parts, outer, inner, shape)
end

return rearrange
