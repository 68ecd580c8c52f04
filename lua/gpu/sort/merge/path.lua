-- Device functions that merge two neighbouring runs, whole or in pieces. A run is given by how many elements come
-- before it, and its length. Whatever `precedes` answers, each element is taken exactly once.
local load = require("gpu.sort.elements").load

local path = {}

local min, max = math.min, math.max

--- Says that a position within a tile is small, which keeps its arithmetic in 32 bits.
---@param position integer
---@return integer
function path.in_tile(position)
  return position & 0xffff
end

--- For a position in a whole array. The functions that take `bound` take one of these two.
---@param position integer
---@return integer
function path.anywhere(position)
  return position
end

--- The pair of runs that piece number `piece`, from 0, belongs to.
---@param piece integer
---@param pieces_in_run integer a power of two
---@param size integer of a piece
---@param count integer of all the elements
---@return integer before the pair
---@return integer left the length of its first run
---@return integer right that of its second
---@return integer place of the piece in the pair, from 0
function path.pair_of(piece, pieces_in_run, size, count)
  local place, run = piece & 2 * pieces_in_run - 1, pieces_in_run * size
  local before = min((piece - place) * size, count)
  local left = min(run, count - before)
  return before, left, min(run, count - before - left), place
end

--- How many of the first `taken` elements of the merged pair come from its first run.
---@return integer
function path.split(precedes, bound, keys, before, left, right, taken)
  local low, high = bound(max(taken - right, 0)), bound(min(taken, left))
  while low < high do
    local middle = bound(low + high >> 1)
    if precedes(load(keys, before + left + taken - middle), load(keys, before + middle + 1)) then
      high = middle
    else
      low = middle + 1
    end
  end
  return high
end

--- The splits at the two ends of a piece, from those in `splits` for the start of each piece of the pair. If
--- `precedes` is no order they may cross. So each is held between two that were settled before it, from the middle
--- of the pair inwards, and every piece comes to the same view of them.
---@param first integer the index in `splits` of the pair's first piece
---@return integer, integer
function path.settle(splits, first, place, size, left, right)
  local low, high, at_low, at_high = 0, (left + right + size - 1) // size, 0, left
  while high - low > 1 do
    local middle = low + high >> 1
    local least = max(at_low, at_high - (min(high * size, left + right) - middle * size))
    local split = min(max(load(splits, first + middle), least), at_high, at_low + (middle - low) * size)
    if place < middle then
      high, at_high = middle, split
    else
      low, at_low = middle, split
    end
  end
  return at_low, at_high
end

--- The parts of the two runs that make one tile of a pass's result: what comes before each, and its length.
---@return integer, integer, integer, integer
function path.parts_of(tile, splits, size, tiles_in_run, count)
  local before, left, right, place = path.pair_of(tile, tiles_in_run, size, count)
  local start, finish = path.settle(splits, tile - place + 1, place, size, left, right)
  local length = min(size, count - tile * size)
  return before + start, finish - start, before + left + place * size - start, length - (finish - start)
end

--- Merges the elements after `a` up to `a_end`, and those after `b` up to `b_end`, into the places after `done`.
--- It may read, and ignore, one more of each, but none past `last`.
---@param from gpu.MergeSide
---@param to gpu.MergeSide
function path.merge(precedes, bound, from, a, a_end, b, b_end, last, to, done)
  local keys = from.keys
  local x, y = load(keys, min(a + 1, last)), load(keys, min(b + 1, last))
  for place = done + 1, done + (a_end - a) + (b_end - b) do
    local takes_b = b < b_end and (a >= a_end or precedes(y, x))
    local taken = bound((takes_b and b or a) + 1)
    if from.indices then
      to.indices[place] = load(from.indices, taken)
    end
    local next_key = load(keys, min(taken + 1, last))
    if takes_b then
      to.keys[place], b, y = y, taken, next_key
    else
      to.keys[place], a, x = x, taken, next_key
    end
  end
end

--- Sorts the `count` elements after `before` in the first of two halves of `tile`, each of `size`, by merging runs
--- from one to the other until they are `most` long. Returns where the half that holds them starts.
---@param tile gpu.MergeSide
---@return integer
function path.sort_run(precedes, tile, size, before, count, most)
  local half, run = 0, 1
  while run < most do
    local start, finish = before, before + count
    while start < finish do
      local middle, stop = half + min(start + run, finish), half + min(start + 2 * run, finish)
      path.merge(precedes, path.in_tile, tile, half + start, middle, middle, stop, stop, tile, size - half + start)
      start = path.in_tile(start + 2 * run)
    end
    half, run = path.in_tile(size - half), path.in_tile(2 * run)
  end
  return half
end

return path
