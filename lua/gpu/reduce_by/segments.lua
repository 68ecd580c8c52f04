-- Reduces each of the segments that an array is cut into, with the work shared evenly however long they are.
--
-- Each block of 16 elements that lies within a segment is reduced first, and so on for blocks of blocks. A segment is
-- then its few elements before a block starts, one value from the level above, and the few that are left.
local core = require "gpu.core"
local indices = require "gpu.algorithm.indices"

local device, last_not_past = core.intrinsics, indices.last_not_past
local as_element, copy_element, copy_value = device.as_element, device.copy_element, device.copy_value

local BLOCK <const> = 16
local PLACES = core.own_options { checks = false, steps = false }

--- Places count from 0, and a range stops before its `stop`.
---@class gpu.Segments
---@field starts gpu.Array ascending, from 0
---@field stops gpu.Array
---@field count integer of the places
---@field width integer the elements at each place, which are reduced separately
---@field names gpu.Array for each place, the element that a fault there names
---@field f function
---@field options table those of a function

--- Reduces these ranges of values, each of which stands for `span` places.
---@param segments gpu.Segments
---@param inner gpu.Array|false for the first whole block of a range, the reduction of all of them
---@return gpu.Array
local function of_ranges(segments, values, span, starts, stops, inner)
  local f, names, width, split = segments.f, segments.names, segments.width, indices.splitter(segments.width)
  return core.generate(#starts * width, function(number)
    local range, k = split(number)
    local start, stop = copy_element(starts, range), copy_element(stops, range)
    local function read(place)
      if inner and place % BLOCK == 0 and place + BLOCK <= stop then
        return copy_element(inner, place // BLOCK * width + k), stop - stop % BLOCK
      end
      return copy_element(values, place * width + k), place + 1
    end
    local total, place = read(start)
    while place < stop do
      local value, following = read(place)
      total, place = copy_value(as_element(copy_element(names, place * span + 1), f, total, value)), following
    end
    return total
  end, segments.options)
end

--- For each block of `span` places: the range of values below that makes it, and the range of blocks that it begins.
--- Where it has no such range, one value stands in, so the function never joins two segments.
local function lay_out_blocks(segments, span)
  local starts, stops = segments.starts, segments.stops
  return core.generate(segments.count // span, function(number)
    local block = number - 1
    local segment = last_not_past(starts, block * span)
    local stop = stops[segment] // span
    local begins = block < stop and (block - 1) * span < starts[segment]
    return block * BLOCK, block * BLOCK + (block < stop and BLOCK or 1), block, begins and stop or block + 1
  end, PLACES)
end

--- The `inner` of `of_ranges`.
local function of_blocks(segments, values, span)
  local longest = segments.count - #segments.starts + 1
  if longest // span < 2 * BLOCK then
    return false
  end
  local firsts <close>, ends, starts, stops = lay_out_blocks(segments, span * BLOCK)
  local _ <close> = ends
  local _ <close> = starts
  local _ <close> = stops
  local blocks <close> = of_ranges(segments, values, span, firsts, ends, false)
  local inner <close> = of_blocks(segments, blocks, span * BLOCK)
  return of_ranges(segments, blocks, span * BLOCK, starts, stops, inner)
end

--- One value for each segment, or `width` of them.
---@param segments gpu.Segments
---@param values gpu.Array of one dimension
---@return gpu.Array
return function(segments, values)
  local inner <close> = of_blocks(segments, values, 1)
  return of_ranges(segments, values, 1, segments.starts, segments.stops, inner)
end
