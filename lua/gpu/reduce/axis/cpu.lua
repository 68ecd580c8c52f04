-- One pass of a reduction along an axis, on a CPU. A piece is a tile of rows and a strip of columns, and each
-- work-item takes pieces that follow each other in memory.
local core = require "gpu.core"
local cells = require "gpu.reduce.axis.cells"

local copy_element, group_id = core.intrinsics.copy_element, core.intrinsics.group_id
local divide_up, positive, min = cells.divide_up, cells.positive, math.min

local STRIP <const> = 2048 -- columns
local SHARE = 32768 -- about the elements of a work-item
local MIN_TILES = 64 -- of a long line, for the cores to share
local MIN_VECTOR = 8 -- columns

--- Each column in turn, with its total in a register.
local function down_columns(read, cell, batch, rows, width, partials, places, out)
  for column = 1, width do
    local total = cells.of_run(function(row) return read(row, column) end, cell.join, cell.blank, rows, batch)
    cell.store(partials, places, out + column, total)
  end
end

--- A few rows at a time, in a loop over the columns that the device's compiler vectorises.
local function along_rows(read, cell, batch, rows, width, partials, places, out)
  local function take(first, count)
    for column = 1, width do
      local total = cells.of_tree(function(row) return read(row, column) end, cell.join, first, count)
      if first > 0 then
        total = cell.join(cell.load(partials, places, out + column), total)
      end
      cell.store(partials, places, out + column, total)
    end
  end
  local row = 0
  while row + batch <= rows do
    take(row, batch)
    row = row + batch
  end
  for last_row = row, rows - 1 do
    take(last_row, 1)
  end
end

local function of_pieces(source, combine, partials, places, earlier, rows, height, tiles, pieces, share, take_piece,
                         columns, strips)
  local cell, batch = cells.new(combine, partials.dtype, places), cells.batch(source.lanes)
  local first = (group_id() - 1) * share
  local line, strip = first // positive(strips), first % positive(strips)
  local block, tile = line // positive(tiles), line % positive(tiles)
  for _ = first + 1, min(first + share, pieces) do
    local top, left = tile * height, strip * STRIP
    local before = (block * rows + top) * columns + left
    local function read(row, column)
      local index = before + row * columns + column
      return cell.make(source(index), earlier and copy_element(earlier, index) or top + row + 1)
    end
    take_piece(read, cell, batch, min(rows - top, height), min(columns - left, STRIP), partials, places,
      (block * tiles + tile) * columns + left)
    strip = strip + 1
    if strip == strips then
      strip, tile = 0, tile + 1
      if tile == tiles then
        tile, block = 0, block + 1
      end
    end
  end
end

--- The same for one column, where a piece may be only a few elements and starts where the last one ended.
local function of_runs(source, combine, partials, places, earlier, rows, height, tiles, pieces, share)
  local cell, batch = cells.new(combine, partials.dtype, places), cells.batch(source.lanes)
  local first = (group_id() - 1) * share
  local top = first % positive(tiles) * height
  local before = first // positive(tiles) * rows + top
  local function read(row)
    local index = before + row + 1
    return cell.make(source(index), earlier and copy_element(earlier, index) or top + row + 1)
  end
  for piece = first + 1, min(first + share, pieces) do
    local count = min(rows - top, height)
    cell.store(partials, places, piece, cells.of_run(read, cell.join, cell.blank, count, batch))
    before, top = before + count, top + count < rows and top + count or 0
  end
end

local cpu = {}

--- Sets the pass's `tiles`, and returns what launches it.
---@param pass gpu.AxisPass
---@return function
function cpu.plan(pass)
  local rows, columns = pass.rows, pass.columns
  local height = cells.height(pass, pass.blocks * rows // MIN_TILES)
  local tiles, strips = divide_up(rows, height), divide_up(columns, STRIP)
  local pieces, share = pass.blocks * tiles * strips, divide_up(SHARE, min(rows, height) * min(columns, STRIP))
  pass.tiles = tiles
  return function(like, source, combine, partials, places, earlier)
    core.launch(like, divide_up(pieces, share), 1, columns == 1 and of_runs or of_pieces, source, combine, partials,
      places, earlier, rows, height, tiles, pieces, share, columns < MIN_VECTOR and down_columns or along_rows, columns,
      strips)
  end
end

return cpu
