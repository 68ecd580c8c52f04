-- The device function of a stencil: it gives the user's function a way to read the elements around one.
--
-- Nothing here loops, so that the option `steps` counts only the user's loops. Each test of an edge is an unsigned
-- comparison, which the compiler takes out of the interior as it does any range check.
local core = require "gpu.core"
local checks = require "gpu.mathematics.checks"

local device = core.intrinsics
local attempt, give_up, copy_element = device.attempt, device.give_up, device.copy_element
local copy_value, is_constant, static = device.copy_value, device.is_constant, device.static
local math_type, tointeger, ult, min, max = math.type, math.tointeger, math.ult, math.min, math.max
local select, unpack = select, table.unpack

local NEAR <const> = 8

--- What is known before any element.
---@class gpu.Stencil
---@field f function
---@field array gpu.Array
---@field flat gpu.Array a view of it in one dimension
---@field edge "value"|"result"|"clamp"|"wrap"|"mirror"
---@field value any that is read outside, or is the result there
---@field convert? function gives the value the elements' type
---@field is_long boolean[] by axis: it has more than NEAR elements
---@field channels integer|false the extent of the last axis, if the positions given run through it and the one before
---@field index? boolean
---@field halo? gpu.Halo

--- The rows on both sides of an array that is part of a longer one, as the edge makes them. A row that it lacks is
--- outside.
---@class gpu.Halo
---@field flat gpu.Array their elements: first those that come before the array, and then those after it
---@field has_array? true the array's own rows lie between those
---@field rows integer
---@field before integer how many of its rows come before
---@field skipped integer how many rows of the longer array do

local neighbours = { NEAR = NEAR }

--- How far an offset of at most NEAR leads past the edge. The mask shows the compiler how little that is.
local function overshoot(place, offset, extent)
  if offset == 1 or offset == -1 then
    return offset
  end
  return offset < 0 and -(-(place + offset) & 2 * NEAR - 1) or place + offset - (extent - 1) & 2 * NEAR - 1
end

--- For an offset that leads outside, each edge gives the one that stands for it. Places are counted from 0.
local ANY_OFFSET = {
  clamp = function(place, offset, extent)
    return (offset < 0 and 0 or extent - 1) - place
  end,
  wrap = function(place, offset, extent)
    local period = max(extent, 1)
    return (place + offset % period) % period - place
  end,
  mirror = function(place, offset, extent)
    local period = max(2 * (extent - 1), 1)
    local phase = (place + offset % period) % period
    return min(phase, period - phase) - place
  end,
}

neighbours.ANY_OFFSET = ANY_OFFSET

--- The same without a division or a branch, for a constant offset of at most NEAR along a longer axis.
local NEAR_OFFSET = {
  clamp = function(place, offset, extent) return offset - overshoot(place, offset, extent) end,
  wrap = function(_, offset, extent) return offset < 0 and offset + extent or offset - extent end,
  mirror = function(place, offset, extent) return offset - 2 * overshoot(place, offset, extent) end,
}

--- Describes each axis from number `k` on, given the position along them. Returns the elements that they span, and
--- how many of those come before the position.
local function add_axes(axes, shape, k, ...)
  if select("#", ...) == 0 then
    return 1, 0
  end
  local stride, before = add_axes(axes, shape, k + 1, select(2, ...))
  local place, extent = ... - 1, shape[k]
  axes[k] = { place = place, extent = extent, stride = stride }
  return stride * extent, before + place * stride
end

--- The same where the last position runs through two axes.
local function add_merged_axes(axes, shape, channels, k, ...)
  if select("#", ...) > 1 then
    local stride, before = add_merged_axes(axes, shape, channels, k + 1, select(2, ...))
    axes[k] = { place = ... - 1, extent = shape[k], stride = stride }
    return stride * shape[k], before + (... - 1) * stride
  end
  local column = ... - 1
  axes[k] = { place = column // channels, extent = shape[k], stride = channels, column = column }
  axes[k + 1] = { place = column % channels, extent = channels, stride = 1 }
  return shape[k] * channels, column
end

local function as_offset(offset, k)
  local is_number = math_type(offset)
  return is_number and tointeger(offset)
    or checks.fail("stencil: offset " .. k .. " must be an integer, got " .. (is_number and offset or type(offset)))
end

local function stays_within(axis, offset, is_near)
  if is_near and axis.column then
    return ult(axis.column + offset * axis.stride, axis.extent * axis.stride)
  end
  return ult(axis.place + offset, axis.extent)
end

--- Moves `index` by the offsets from axis `k` on. Also says whether that needs no value from outside.
local function move(stencil, axes, k, index, is_inside, ...)
  if select("#", ...) == 0 then
    return index, is_inside
  end
  local axis, offset = axes[k], as_offset(..., k)
  local is_known = is_constant(offset)
  if is_known and offset == 0 then
    return move(stencil, axes, k + 1, index, is_inside, select(2, ...))
  end
  local is_near = is_known and offset >= -NEAR and offset <= NEAR
  local is_within = stays_within(axis, offset, is_near)
  local edge = stencil.edge
  if not ANY_OFFSET[edge] then
    is_inside = is_inside and is_within
  elseif not is_within then
    local rules = is_near and (edge == "clamp" or stencil.is_long[k]) and NEAR_OFFSET or ANY_OFFSET
    offset = rules[edge](axis.place, offset, axis.extent)
  end
  return move(stencil, axes, k + 1, index + offset * axis.stride, is_inside, select(2, ...))
end

local function read(stencil, flat, element, index, is_inside)
  if is_inside then
    return copy_element(flat, index)
  elseif stencil.edge == "result" then
    give_up()
  end
  return element or copy_value(stencil.value)
end

--- The element at these offsets from `index`, in the array or in its halo.
local function read_with_halo(stencil, axes, element, index, offset, ...)
  local axis, halo = axes[1], stencil.halo
  local is_known = is_constant(offset)
  if is_known and offset == 0
    or not halo.has_array and stays_within(axis, offset, is_known and offset >= -NEAR and offset <= NEAR) then
    return read(stencil, stencil.flat, element, move(stencil, axes, 2, index + offset * axis.stride, true, ...))
  end
  local row = halo.before + axis.place + offset - ((halo.has_array or offset < 0) and 0 or axis.extent)
  local is_held = ANY_OFFSET[stencil.edge] ~= nil or ult(row, halo.rows)
  return read(stencil, halo.flat, element,
    move(stencil, axes, 2, index + (row - axis.place) * axis.stride, is_held, ...))
end

local function indices(axes, k)
  if k == #axes then
    return axes[k].place + 1
  end
  return axes[k].place + 1, indices(axes, k + 1)
end

local function repeated(value, count, ...)
  if select("#", ...) >= count then
    return ...
  end
  return repeated(value, count, value, ...)
end

--- The `count` results of an element that reads outside, for the edge {result = value}.
local function instead(value, count)
  if count > 1 and type(value) == "table" and static(#value) == count then
    return unpack(value, 1, count)
  end
  return repeated(value, count)
end

local function call(stencil, ...)
  if stencil.edge == "result" then
    return attempt(function(count) return instead(stencil.value, count) end, stencil.f, ...)
  end
  return stencil.f(...)
end

--- The function that reads around a position, and the axes there.
---@param stencil gpu.Stencil
---@param ... integer
---@return fun(...: integer): any
---@return table[]
local function reader(stencil, ...)
  local axes, shape = {}, stencil.array.shape
  local _, before
  if stencil.channels then
    _, before = add_merged_axes(axes, shape, static(stencil.channels), 1, ...)
  else
    _, before = add_axes(axes, shape, 1, ...)
  end
  local element = stencil.convert and stencil.convert(stencil.value)
  local function n(...)
    if select("#", ...) > #axes then
      checks.fail("stencil: " .. select("#", ...) .. " offsets are too many for the array's " .. #axes .. "-D shape")
    end
    if stencil.halo and select("#", ...) > 0 then
      return read_with_halo(stencil, axes, element, before + 1, as_offset(..., 1), select(2, ...))
    end
    return read(stencil, stencil.flat, element, move(stencil, axes, 1, before + 1, true, ...))
  end
  return n, axes
end

neighbours.reader = reader

--- The stencil's results at a position.
---@param stencil gpu.Stencil
---@param ... integer
---@return any ...
function neighbours.apply(stencil, ...)
  local n, axes = reader(stencil, ...)
  if stencil.index then
    return call(stencil, n, indices(axes, 1))
  end
  return call(stencil, n)
end

return neighbours
