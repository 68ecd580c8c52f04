-- One pass of a reduction along an axis with few columns, on a GPU; along the last axis there is one.
--
-- A group's tile is contiguous: several short blocks, or some rows of a long one. It is loaded into shared memory by
-- 16-byte packs, whatever the length of a row. Threads then join runs of rows there, level by level.
local core = require "gpu.core"
local cells = require "gpu.reduce.axis.cells"

local device, divide_up, min = core.intrinsics, cells.divide_up, math.min
local static, copy_element = device.static, device.copy_element

local THREADS <const> = 256
local PACKS <const> = 4
local RUN <const> = 16 -- three levels of it must span a tile
local BATCH <const> = 4

local narrow = { MAX_COLUMNS = 64 }

--- The packs that a thread loads.
local function packs_for(lanes)
  return min(PACKS, RUN * RUN * RUN // (THREADS * lanes))
end

--- A count of at most 2^30, in a form whose range the compiler knows.
local function modest(count)
  return ((count - 1) & 0x3FFFFFFF) + 1
end

--- The same for an index within a tile.
local function within_tile(index)
  return index & 0x1FFF
end

--- Where the tile keeps element `offset`. The gaps put runs that start 16 or 32 apart in different banks.
local function slot_of(offset)
  return offset + (offset >> 5) + 1
end

--- Loads `count` elements that follow `before`, from the start of the first one's pack.
local function load_tile(tile, source, before, count)
  local lanes, me = source.lanes, device.local_id() - 1
  local first_pack = before // lanes
  local offset_end = within_tile(before % lanes + count)
  local packs = within_tile(min(divide_up(offset_end, lanes), #source // lanes - first_pack))
  if lanes == 1 then
    for offset = me, packs - 1, THREADS do
      cells.put(tile, slot_of(offset), source(before + offset + 1))
    end
    return
  end
  -- Loads behind a test each would not be in flight together, so spare threads load the last pack again.
  if packs > 0 then
    local loaded = {}
    for k = 0, packs_for(lanes) * lanes - 1 do
      loaded[k + 1] = source(first_pack + min(k // lanes * THREADS + me, packs - 1) + 1, static(k) % lanes + 1)
    end
    for k = 0, packs_for(lanes) - 1 do
      local pack = static(k) * THREADS + me
      if pack < packs then
        for lane = 1, lanes do
          cells.put(tile, slot_of(pack * lanes) + lane - 1, loaded[k * lanes + static(lane)])
        end
      end
    end
  end
  -- The array may end within a pack.
  if packs * lanes + me < offset_end then
    cells.put(tile, slot_of(packs * lanes + me), source((first_pack + packs) * lanes + me + 1))
  end
end

--- Joins each run of `rows` rows, and gives `put` the totals. Returns how many rows those make, or 0 if just one.
local function join_level(cell, blocks, rows, columns, get, put)
  local runs = divide_up(rows, RUN)
  for item = device.local_id() - 1, within_tile(blocks * runs * columns) - 1, THREADS do
    local line, column = item // columns, item % columns
    local block, top = line // modest(runs), line % modest(runs) * RUN
    local first = within_tile((block * rows + top) * columns + column)
    local function read(row)
      return get(within_tile(first + row * columns), top + row)
    end
    put(item + 1, cells.of_run(read, cell.join, cell.blank, within_tile(min(rows - top, RUN)), BATCH), runs == 1)
  end
  return runs > 1 and runs or 0
end

local function kernel(source, combine, partials, places, earlier, dtype, blocks, rows, columns, tiles,
                      tile_blocks, tile_rows)
  local cell = cells.new(combine, partials.dtype, places, earlier)
  local size = THREADS * packs_for(source.lanes) * source.lanes
  local group = device.group_id() - 1
  local block, tile_number = group // modest(tiles) * tile_blocks, group % modest(tiles)
  local top = tile_number * tile_rows
  local before, out = (block * rows + top) * columns, (block * tiles + tile_number) * columns
  blocks, rows = within_tile(min(blocks - block, tile_blocks)), within_tile(min(rows - top, tile_rows))
  columns = ((columns - 1) & 0xFF) + 1

  local tile, skew = device.shared(dtype, slot_of(size)), before % source.lanes
  load_tile(tile, source, before, blocks * rows * columns)
  local function get(offset, row)
    return cell.make(copy_element(tile, slot_of(offset + skew)), before + offset + 1, top + row + 1)
  end
  -- More than one run of rows has over half a run in each, on average.
  local function join_into(room)
    local values, ranks = device.shared(partials.dtype, room), places and device.shared("i64", room)
    device.barrier()
    rows = join_level(cell, blocks, rows, columns, get, function(index, total, is_last)
      if is_last then
        cell.store(partials, places, out + index, total)
      else
        cell.store(values, ranks, index, total)
      end
    end)
    get = function(offset) return cell.load(values, ranks, offset + 1) end
  end
  join_into(size // (RUN // 2))
  join_into(size // (RUN // 2) // (RUN // 2))
  join_into(1)
end

--- Sets the pass's `tiles`, and returns what launches it.
---@param pass gpu.AxisPass
---@return function
function narrow.plan(pass)
  local blocks, rows, columns, lanes = pass.blocks, pass.rows, pass.columns, pass.lanes
  local room = THREADS * packs_for(lanes) * lanes
  -- Whole blocks of whole packs start at a pack. Any other tile may start within one, and has less room.
  if rows * columns > room or rows * columns % lanes ~= 0 then
    room = room - lanes + 1
  end
  local tiles = divide_up(rows, room // columns)
  local tile_rows = divide_up(rows, tiles)
  local tile_blocks = tiles == 1 and room // (rows * columns) or 1
  pass.tiles = tiles
  return function(like, source, combine, partials, places, earlier)
    core.launch(like, divide_up(blocks, tile_blocks) * tiles, THREADS, kernel, source, combine, partials, places,
      earlier, pass.dtype, blocks, rows, columns, tiles, tile_blocks, tile_rows)
  end
end

return narrow
