-- One pass of a reduction along an axis with many columns, on a GPU. A thread goes down a tile of rows in a few
-- columns, so that a warp reads along each row. The columns are a 16-byte pack where every row starts one, and
-- otherwise lie apart, so that each of a warp's loads is contiguous.
local core = require "gpu.core"
local cells = require "gpu.reduce.axis.cells"

local by_lane, divide_up, positive, min = cells.by_lane, cells.divide_up, cells.positive, math.min
local copy_element, global_id = core.intrinsics.copy_element, core.intrinsics.global_id

local THREADS = 128
local ENOUGH_THREADS = 1 << 17
local MAX_APART <const> = 4

--- The columns of a thread, and the rows that it reads at once.
local function shape_of_work(lanes, is_packed)
  local width = is_packed and lanes or min(lanes, MAX_APART)
  return width, width > MAX_APART and 4 or cells.batch(lanes)
end

local function kernel(source, combine, partials, places, earlier, is_packed, rows, columns, height, tiles, across,
                      count)
  local thread = global_id() - 1
  if thread >= count then
    return
  end
  local cell = cells.new(combine, partials.dtype, places)
  local width, batch = shape_of_work(source.lanes, is_packed)
  local line, place = thread // positive(across), thread % positive(across)
  local top = line % positive(tiles) * height
  local first_row = line // positive(tiles) * rows + top

  local function column_of(lane)
    return is_packed and place * width + lane or place + (lane - 1) * across + 1
  end
  local function read(row)
    return by_lane(width, function(lane)
      if is_packed then
        return cell.make(source((first_row + row) * across + place + 1, lane), row & 0xFFFF)
      end
      return cell.make(source((first_row + row) * columns + min(column_of(lane), columns)), row & 0xFFFF)
    end)
  end
  local function join(a, b)
    return by_lane(width, function(lane) return cell.join(a[lane], b[lane]) end)
  end

  local blank = by_lane(width, function() return cell.blank end)
  local totals = cells.of_run(read, join, blank, min(rows - top, height) & 0xFFFF, batch)
  by_lane(width, function(lane)
    local column = column_of(lane)
    if is_packed or column <= columns then
      cell.store(partials, places, line * columns + column, cell.moved(totals[lane], function(row)
        return earlier and copy_element(earlier, (first_row + row) * columns + column) or top + row + 1
      end))
    end
  end)
end

local wide = {}

--- Sets the pass's `tiles`, and returns what launches it.
---@param pass gpu.AxisPass
---@return function
function wide.plan(pass)
  local rows, columns, is_packed = pass.rows, pass.columns, pass.columns % pass.lanes == 0
  local across = divide_up(columns, (shape_of_work(pass.lanes, is_packed)))
  local height = cells.height(pass, pass.blocks * rows * across // ENOUGH_THREADS)
  local tiles = divide_up(rows, height)
  local count = pass.blocks * tiles * across
  pass.tiles = tiles
  return function(like, source, combine, partials, places, earlier)
    core.launch(like, divide_up(count, THREADS), THREADS, kernel, source, combine, partials, places, earlier,
      is_packed, rows, columns, height, tiles, across, count)
  end
end

return wide
