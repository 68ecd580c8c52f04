-- Device functions shared by the schedules of a reduction along an axis.
--
-- They pass cells about. A cell is a value; or, where the best of each line is sought, the value and its place.
local core = require "gpu.core"

local device = core.intrinsics
local copy_element = device.copy_element

local BATCHES = 8 -- in a run of floats; more would be less accurate than a pairwise sum
local MAX_HEIGHT = 1024

local cells = {}

--- Stores a value that the array is known to hold. A check could make a thread leave before a barrier.
---@param array gpu.Array
---@param index integer
---@param value number|boolean
function cells.put(array, index, value)
  local wrap = device[array.dtype]
  if wrap then
    value = wrap(value)
  end
  array[index] = value
end

--- What a kernel does with cells.
---@class gpu.Cells
---@field blank any has the type of a cell, and is never combined
---@field join fun(a: any, b: any): any
---@field make fun(value: any, place: integer): any
---@field moved fun(cell: any, move: fun(place: integer): integer): any
---@field shared fun(dtype: gpu.Dtype, count: integer): gpu.Array, gpu.Array|false for values, and for places under 2^16
---@field load fun(values: gpu.Array, places: gpu.Array|false, index: integer): any
---@field store fun(values: gpu.Array, places: gpu.Array|false, index: integer, cell: any)

local function of_values(combine, zero)
  return {
    blank = zero,
    join = combine,
    make = function(value) return value end,
    moved = function(cell) return cell end,
    shared = function(dtype, count) return device.shared(dtype, count), false end,
    load = function(values, _, index) return copy_element(values, index) end,
    store = function(values, _, index, cell) cells.put(values, index, cell) end,
  }
end

local function of_ranks(is_beaten, zero)
  return {
    blank = { zero, 0 },
    join = function(a, b)
      local value, place = a[1], a[2]
      if is_beaten(value, b[1]) then
        value, place = b[1], b[2]
      end
      return { value, place }
    end,
    make = function(value, place) return { value, place } end,
    moved = function(cell, move) return { cell[1], move(cell[2]) } end,
    shared = function(dtype, count) return device.shared(dtype, count), device.shared("u16", count) end,
    load = function(values, places, index) return { copy_element(values, index), copy_element(places, index) } end,
    store = function(values, places, index, cell)
      cells.put(values, index, cell[1])
      cells.put(places, index, cell[2])
    end,
  }
end

---@param combine function
---@param dtype gpu.Dtype of the values
---@param places gpu.Array|false if the best are sought
---@return gpu.Cells
function cells.new(combine, dtype, places)
  local zero = dtype ~= "bool" and device[dtype](0)
  return places and of_ranks(combine, zero) or of_values(combine, zero)
end

--- The list of make(lane), for each of a constant number of lanes.
function cells.by_lane(lanes, make)
  local made = {}
  for lane = 1, lanes do
    made[lane] = make(device.static(lane))
  end
  return made
end

--- Joins read(first) and the next ones, as a tree. `count` is a constant power of two.
function cells.of_tree(read, join, first, count)
  if count == 1 then
    return read(first)
  end
  local half = count // 2
  return join(cells.of_tree(read, join, first, half), cells.of_tree(read, join, first + half, half))
end

--- Joins read(0) to read(count - 1) in order, by trees of `batch`, whose loads are in flight together.
function cells.of_run(read, join, blank, count, batch)
  local total, next = blank, 0
  while next + batch <= count do
    local cell = cells.of_tree(read, join, next, batch)
    if next > 0 then
      cell = join(total, cell)
    end
    total, next = cell, next + batch
  end
  while next < count do
    local cell = read(next)
    if next > 0 then
      cell = join(total, cell)
    end
    total, next = cell, next + 1
  end
  return total
end

--- How many rows to read at once. A source that gives one element at a time is slow, and long to compile.
---@param lanes integer
---@return integer
function cells.batch(lanes)
  return lanes == 1 and 2 or 8
end

--- The rows that one thread joins in turn. Where nothing is rounded they may be as many as are `wanted`.
---@param pass gpu.AxisPass
---@param wanted integer
---@return integer
function cells.height(pass, wanted)
  local least = cells.batch(pass.lanes) * BATCHES
  return pass.is_exact and math.max(math.min(wanted, MAX_HEIGHT) // least, 1) * least or least
end

--- A positive count, in a form that shows the compiler that a division by it cannot fault.
---@param count integer
---@return integer
function cells.positive(count)
  return ((count - 1) & (1 << 48) - 1) + 1
end

---@param count integer
---@param size integer
---@return integer
function cells.divide_up(count, size)
  return (count + size - 1) // size
end

return cells
