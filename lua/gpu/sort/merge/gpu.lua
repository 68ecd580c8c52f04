-- The kernels of a merge sort on a GPU. A group merges in shared memory, where each thread finds the start of its own
-- short piece of the result by a binary search.
local device = require "gpu.kernel"
local elements = require "gpu.sort.elements"
local path = require "gpu.sort.merge.path"
local tile = require "gpu.sort.merge.tile"

local static, barrier, load, small, min = device.static, device.barrier, elements.load, path.in_tile, math.min

local THREADS = 256

--- A thread's elements, by the words in one and its index. Odd numbers spread the threads over the banks, and the
--- tile fits the 32 KiB that any OpenCL device has.
local PIECES = { 15, 7, 5, 3 }

--- Each thread merges piece number `place` of its pair of runs, from the half after `half` into the other.
local function merge_pieces(precedes, own, size, half, before, left, right, place)
  local me, piece = device.local_id(), size // device.local_size()
  local splits = device.shared("u16", device.local_size() + 1)
  local taken, up_to = min(place * piece, left + right), min((place + 1) * piece, left + right)
  local start = path.split(precedes, small, own.keys, half + before, left, right, taken)
  splits[me] = start
  barrier()
  local finish = up_to < left + right and load(splits, me + 1) or left
  if device.group.any(finish < start or finish - start > up_to - taken) and taken < up_to then
    start, finish = path.settle(splits, me - place, place, piece, left, right)
    start, finish = small(start), small(finish)
  end
  if taken < up_to then
    local a, b = half + before, half + before + left
    path.merge(precedes, small, own, a + start, a + finish, b + taken - start, b + up_to - finish, b + right, own,
      size - half + before + taken)
  end
  barrier()
end

local function sort_tiles(precedes, source, to, size)
  size = static(size)
  local own, me, before = tile.new(to, size), device.local_id() - 1, (device.group_id() - 1) * size
  local count, piece = small(min(size, #source - before)), size // device.local_size()
  tile.fill(own, source, before, count)
  barrier()
  local first = min(me * piece, count)
  local half, pieces_in_run = small(path.sort_run(precedes, own, size, first, min(piece, count - first), piece)), 1
  barrier()
  repeat
    merge_pieces(precedes, own, size, half, path.pair_of(me, pieces_in_run, piece, count))
    half, pieces_in_run = small(size - half), small(2 * pieces_in_run)
  until pieces_in_run * piece >= count
  tile.empty(own, half, count, to, before)
end

local function merge_tiles(precedes, from, to, splits, size, tiles_in_run)
  size = static(size)
  local own, parts, me, threads = tile.new(to, size), device.shared("i64", 4), device.local_id(), device.local_size()
  local number = device.group_id() - 1
  if me == 1 then
    parts[1], parts[2], parts[3], parts[4] = path.parts_of(number, splits, size, tiles_in_run, #from.keys)
  end
  barrier()
  local a, left, b, right = parts[1], small(parts[2]), parts[3], small(parts[4])
  -- All the loads are started before the first is needed.
  local keys, indices = {}, {}
  for k = 1, size // threads do
    local i = min((k - 1) * threads + me, left + right)
    local at = (i <= left and a or b - left) + i
    keys[k], indices[k] = load(from.keys, at), from.indices and load(from.indices, at)
  end
  for k = 1, size // threads do
    own.keys[(k - 1) * threads + me] = keys[k]
    if own.indices then
      own.indices[(k - 1) * threads + me] = indices[k]
    end
  end
  barrier()
  merge_pieces(precedes, own, size, 0, 0, left, right, me - 1)
  tile.empty(own, size, left + right, to, number * size)
end

return {
  threads = THREADS,
  searchers = 64,
  sort_tiles = sort_tiles,
  merge_tiles = merge_tiles,
  tile = function(dtype, index_dtype)
    return THREADS * PIECES[elements.words(dtype, index_dtype)]
  end,
}
