-- One pass of a reduction along an axis with few columns, on a GPU; along the last axis there is one.
--
-- A group's tile is contiguous: several short blocks, or some rows of a long one. It is loaded into shared memory by
-- 16-byte packs, whatever the length of a row. Threads then join runs of rows there, level by level. Where each line
-- is whole packs, a pack is joined as it is loaded, and counts as one row.
local core = require "gpu.core"
local cells = require "gpu.reduce.axis.cells"

local device, divide_up, min = core.intrinsics, cells.divide_up, math.min
local static, copy_element = device.static, device.copy_element

local THREADS <const> = 256
local PACKS <const> = 4
local RUN <const> = 16 -- three levels of it must span a tile
local BATCH <const> = 4

local narrow = { MAX_COLUMNS = 64 }

--- The packs that a thread loads, if each takes so many slots of the tile.
local function packs_for(slots)
  return min(PACKS, RUN * RUN * RUN // (THREADS * slots))
end

--- A count of at most 2^30, in a form whose range the compiler knows.
local function modest(count)
  return ((count - 1) & 0x3FFFFFFF) + 1
end

--- The same for a place within a tile.
local function within_tile(place)
  return place & 0x7FFF
end

--- Where the tile keeps element `offset`. The gaps put runs that start 16 or 32 apart in different banks.
local function slot_of(offset)
  return offset + (offset >> 5) + 1
end

--- Calls keep(pack, load(pack)) for the thread's share of `packs`, which are counted from 0.
local function each_pack(lanes, share, packs, load, keep)
  local me, loaded = device.local_id() - 1, {}
  if lanes == 1 then
    for pack = me, packs - 1, THREADS do
      keep(pack, load(pack))
    end
  elseif packs > 0 then
    -- Loads behind a test each would not be in flight together, so spare threads load the last pack again.
    for k = 1, share do
      loaded[k] = load(min((static(k) - 1) * THREADS + me, packs - 1))
    end
    for k = 1, share do
      local pack = (static(k) - 1) * THREADS + me
      if pack < packs then
        keep(pack, loaded[k])
      end
    end
  end
end

--- Loads the `count` elements that follow `before`. Returns what reads them, and the room that they have.
local function load_elements(source, cell, dtype, before, count)
  local lanes, me = source.lanes, device.local_id() - 1
  local size, first_pack, skew = THREADS * packs_for(lanes) * lanes, before // lanes, before % lanes
  local tile = device.shared(dtype, slot_of(size))
  local packs = within_tile(min(divide_up(skew + count, lanes), #source // lanes - first_pack))
  each_pack(lanes, packs_for(lanes), packs, function(pack)
    return cells.by_lane(lanes, function(lane) return source(first_pack + pack + 1, lane) end)
  end, function(pack, values)
    cells.by_lane(lanes, function(lane) cells.put(tile, slot_of(pack * lanes) + lane - 1, values[lane]) end)
  end)
  -- The array may end within a pack.
  if lanes > 1 and packs * lanes + me < skew + count then
    cells.put(tile, slot_of(packs * lanes + me), source((first_pack + packs) * lanes + me + 1))
  end
  return function(offset) return cell.make(copy_element(tile, slot_of(offset + skew)), offset) end, size
end

--- The same for `count` packs, each joined into one cell.
local function load_packs(source, cell, dtype, before, count)
  local lanes, size = source.lanes, THREADS * PACKS
  local values, places = cell.shared(dtype, slot_of(size))
  each_pack(lanes, PACKS, count, function(pack)
    local function read(lane) return cell.make(source(before + pack + 1, lane), pack * lanes + lane - 1) end
    return cells.of_tree(read, cell.join, 1, lanes)
  end, function(pack, total)
    cell.store(values, places, slot_of(pack), total)
  end)
  return function(offset) return cell.load(values, places, slot_of(offset)) end, size
end

--- Joins each run of `rows` rows, and gives `put` the totals. Returns how many rows those make, or 0 if just one.
local function join_level(cell, blocks, rows, columns, get, put)
  local runs = divide_up(rows, RUN)
  for item = device.local_id() - 1, within_tile(blocks * runs * columns) - 1, THREADS do
    local line, column = item // columns, item % columns
    local block, top = line // modest(runs), line % modest(runs) * RUN
    local first = within_tile((block * rows + top) * columns + column)
    local function read(row)
      return get(within_tile(first + row * columns))
    end
    put(item + 1, cells.of_run(read, cell.join, cell.blank, within_tile(min(rows - top, RUN)), BATCH), runs == 1)
  end
  return runs > 1 and runs or 0
end

local function kernel(source, combine, partials, places, earlier, dtype, joins_packs, blocks, rows, columns, tiles,
                      tile_blocks, tile_rows)
  local cell, group = cells.new(combine, partials.dtype, places), device.group_id() - 1
  local block, tile = group // modest(tiles) * tile_blocks, group % modest(tiles)
  local top = tile * tile_rows
  columns = joins_packs and 1 or ((columns - 1) & 0xFF) + 1
  local before, out = (block * rows + top) * columns, (block * tiles + tile) * columns
  blocks, rows = within_tile(min(blocks - block, tile_blocks)), within_tile(min(rows - top, tile_rows))

  local count = within_tile(blocks * rows * columns)
  local get, size
  if joins_packs then
    get, size = load_packs(source, cell, partials.dtype, before, count)
  else
    get, size = load_elements(source, cell, dtype, before, count)
  end
  local unit, height = joins_packs and source.lanes or 1, rows
  local function row_of(offset)
    return earlier and copy_element(earlier, before * unit + offset + 1)
      or top * unit + offset // columns % modest(height * unit) + 1
  end
  local function join_into(room)
    local values, offsets = cell.shared(partials.dtype, room)
    device.barrier()
    rows = join_level(cell, blocks, rows, columns, get, function(index, total, is_last)
      if is_last then
        cell.store(partials, places, out + index, cell.moved(total, row_of))
      else
        cell.store(values, offsets, index, total)
      end
    end)
    get = function(offset) return cell.load(values, offsets, offset + 1) end
  end
  -- More than one run of rows has over half a run in each, on average.
  join_into(size // (RUN // 2))
  join_into(size // (RUN // 2) // (RUN // 2))
  join_into(1)
end

--- Sets the pass's `tiles`, and returns what launches it.
---@param pass gpu.AxisPass
---@return function
function narrow.plan(pass)
  local blocks, rows, columns, lanes = pass.blocks, pass.rows, pass.columns, pass.lanes
  local joins_packs = columns == 1 and lanes > 1 and rows % lanes == 0
  local room = THREADS * packs_for(lanes) * lanes
  if joins_packs then
    rows, room = rows // lanes, THREADS * PACKS
  elseif rows * columns > room or rows * columns % lanes ~= 0 then
    room = room - lanes + 1 -- since a tile may start within a pack
  end
  local tiles = divide_up(rows, room // columns)
  local tile_blocks = tiles == 1 and room // (rows * columns) or 1
  pass.tiles = tiles
  return function(like, source, combine, partials, places, earlier)
    core.launch(like, divide_up(blocks, tile_blocks) * tiles, THREADS, kernel, source, combine, partials, places,
      earlier, pass.dtype, joins_packs, blocks, rows, columns, tiles, tile_blocks, divide_up(rows, tiles))
  end
end

return narrow
