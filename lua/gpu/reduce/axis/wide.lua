-- One pass of a reduction along an axis with many columns, on a GPU. A thread goes down a tile of rows in a few
-- columns, so that a warp reads along each row. The columns are a 16-byte pack where every row starts one, and
-- otherwise lie apart, so that each of a warp's loads is contiguous.
local core = require "gpu.core"
local cells = require "gpu.reduce.axis.cells"

local device, divide_up, min, positive = core.intrinsics, cells.divide_up, math.min, cells.positive
local static = device.static

local THREADS = 128
local BATCHES <const> = 8 -- in a tile; more would be less accurate than a pairwise sum
local MAX_APART <const> = 4

--- The columns of a thread, and the rows that it reads at once.
local function shape_of_work(lanes, is_packed)
  local width = is_packed and lanes or min(lanes, MAX_APART)
  return width, min(cells.batch(lanes), 32 // width)
end

local function kernel(source, combine, partials, places, earlier, is_packed, rows, columns, tiles, across, count)
  local thread = device.global_id() - 1
  if thread >= count then
    return
  end
  local cell = cells.new(combine, partials.dtype, places, earlier)
  local width, batch = shape_of_work(source.lanes, is_packed)
  local line, place = thread // positive(across), thread % positive(across)
  local block, tile = line // positive(tiles), line % positive(tiles)
  local top = tile * batch * BATCHES
  local first_row = block * rows + top

  local function each_lane(make)
    local made = {}
    for lane = 1, width do
      made[lane] = make(static(lane))
    end
    return made
  end
  local function column_of(lane)
    return is_packed and place * width + lane or place + (lane - 1) * across + 1
  end
  local function read(row)
    return each_lane(function(lane)
      local index = (first_row + row) * columns + min(column_of(lane), columns)
      if is_packed then
        return cell.make(source((first_row + row) * across + place + 1, lane), index, top + row + 1)
      end
      return cell.make(source(index), index, top + row + 1)
    end)
  end
  local function join(a, b)
    return each_lane(function(lane) return cell.join(a[lane], b[lane]) end)
  end

  local blank = each_lane(function() return cell.blank end)
  local totals = cells.of_run(read, join, blank, min(rows - top, batch * BATCHES), batch)
  each_lane(function(lane)
    if is_packed or column_of(lane) <= columns then
      cell.store(partials, places, line * columns + column_of(lane), totals[lane])
    end
  end)
end

local wide = {}

--- Sets the pass's `tiles`, and returns what launches it.
---@param pass gpu.AxisPass
---@return function
function wide.plan(pass)
  local rows, columns, is_packed = pass.rows, pass.columns, pass.columns % pass.lanes == 0
  local width, batch = shape_of_work(pass.lanes, is_packed)
  local tiles, across = divide_up(rows, batch * BATCHES), divide_up(columns, width)
  local count = pass.blocks * tiles * across
  pass.tiles = tiles
  return function(like, source, combine, partials, places, earlier)
    core.launch(like, divide_up(count, THREADS), THREADS, kernel, source, combine, partials, places, earlier,
      is_packed, rows, columns, tiles, across, count)
  end
end

return wide
