-- The kernels of a merge sort on a CPU: a work-item has a tile to itself.
local device = require "gpu.kernel"
local path = require "gpu.sort.merge.path"
local tile = require "gpu.sort.merge.tile"

local static, min = device.static, math.min

-- The least shared memory that OpenCL allows holds two halves of the widest elements.
local SIZE = 1024

local function sort_tiles(precedes, source, to, size)
  local own, before = tile.new(to, static(size)), (device.group_id() - 1) * size
  local count = min(size, #source - before)
  tile.fill(own, source, before, count)
  tile.empty(own, path.sort_run(precedes, own, size, 0, count, count), count, to, before)
end

local function merge_tiles(precedes, from, to, splits, size, tiles_in_run)
  local number, count = device.group_id() - 1, #from.keys
  local a, a_count, b, b_count = path.parts_of(number, splits, size, tiles_in_run, count)
  path.merge(precedes, path.anywhere, from, a, a + a_count, b, b + b_count, count, to, number * size)
end

return {
  threads = 1,
  searchers = 1,
  sort_tiles = sort_tiles,
  merge_tiles = merge_tiles,
  tile = function() return SIZE end,
}
