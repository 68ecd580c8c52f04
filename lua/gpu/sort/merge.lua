-- Sorting by merging. One kernel sorts each tile. Then each pass merges pairs of runs: one kernel finds how much of
-- the earlier run goes before each tile of the result, and another merges the tiles.
local core = require "gpu.core"
local columns = require "gpu.algorithm.columns"
local device = require "gpu.kernel"
local BYTES = require("gpu.dtypes").size
local path = require "gpu.sort.merge.path"

local merge = {}

local SCHEDULES = { [true] = require "gpu.sort.merge.gpu", [false] = require "gpu.sort.merge.cpu" }

--- By the bytes of a key.
local FEW_TILES = { [4] = 4, [8] = 32 }

--- Elements, and the indices that move with them.
---@class gpu.MergeSide
---@field keys gpu.Array
---@field indices gpu.Array|false

local function find_splits(precedes, keys, splits, size, tiles_in_run)
  local tile = device.global_id() - 1
  if tile < #splits then
    local before, left, right, place = path.pair_of(tile, tiles_in_run, size, #keys)
    splits[tile + 1] = path.split(precedes, path.anywhere, keys, before, left, right, place * size)
  end
end

--- Whether the keys are so few that launches take the time, and merging needs fewer than a radix sort.
---@param keys gpu.Array plain
---@param index_dtype? gpu.Dtype
---@return boolean
function merge.is_quicker(keys, index_dtype)
  local tiles = keys.device.kind == "gpu" and FEW_TILES[BYTES[keys.dtype]] or 1
  return #keys <= tiles * SCHEDULES[core.on_gpu(keys)].tile(keys.dtype, index_dtype)
end

--- The keys in order; or with `index_dtype`, their indices.
---@param keys gpu.Array plain, of one dimension, and not empty
---@param precedes gpu.Bound|function
---@param index_dtype? gpu.Dtype
---@return gpu.Array
function merge.sort(keys, precedes, index_dtype)
  local schedule, count = SCHEDULES[core.on_gpu(keys)], #keys
  local size = schedule.tile(keys.dtype, index_dtype)
  local tiles = (count + size - 1) // size
  local sorted <close> = core.empty(count, keys.dtype, keys)
  local indices <close> = index_dtype and core.empty(count, index_dtype, keys) or false
  local from = { keys = sorted, indices = indices }
  do
    local source <close> = columns.bind_operands(precedes, keys)
    core.launch(keys, tiles, schedule.threads, schedule.sort_tiles, precedes, source, from, size)
  end
  if tiles == 1 then
    return core.copy(indices or sorted)
  end

  local other <close> = core.empty(count, keys.dtype, keys)
  local other_indices <close> = index_dtype and core.empty(count, index_dtype, keys) or false
  local splits <close> = core.empty(tiles, "i64", keys)
  local to, tiles_in_run, searchers = { keys = other, indices = other_indices }, 1, schedule.searchers
  repeat
    core.launch(keys, (tiles + searchers - 1) // searchers, searchers, find_splits, precedes, from.keys, splits, size,
      tiles_in_run)
    core.launch(keys, tiles, schedule.threads, schedule.merge_tiles, precedes, from, to, splits, size, tiles_in_run)
    from, to, tiles_in_run = to, from, 2 * tiles_in_run
  until tiles_in_run >= tiles
  return core.copy(from.indices or from.keys)
end

return merge
