-- Which rows of an array each rank holds. Equal layouts are one table.
local binding = require "gpu.mpi.binding"

local layout = {}

local rank, size = binding.rank, binding.size

---@class gpu.mpi.Layout
---@field shape integer[] of the whole
---@field count integer of its elements
---@field starts table<integer, integer> by rank: how many rows come before its own; at `size`, all of them
---@field rows integer this rank's
---@field skipped? integer its start; nil if there is one rank, whose part is an array like any other
---@field has_empty_part boolean
---@field rows_key string the same for those with the same `starts`
---@field plans table<string, gpu.mpi.Plan> for moving its rows

---@type table<string, gpu.mpi.Layout>
local known = setmetatable({}, { __mode = "v" })

---@param shape integer[] its first extent is ignored
local function find(starts, shape)
  local rows_key = table.concat(starts, " ")
  local key = rows_key .. "x" .. table.concat(shape, "x", 2)
  local found = known[key]
  if not found then
    found = { shape = table.move(shape, 2, #shape, 2, { starts[size] }), count = 1, starts = starts,
      rows = starts[rank + 1] - starts[rank], skipped = size > 1 and starts[rank] or nil, has_empty_part = false,
      rows_key = rows_key, plans = {} }
    for _, extent in ipairs(found.shape) do
      found.count = found.count * extent
    end
    for r = 1, size do
      found.has_empty_part = found.has_empty_part or starts[r] == starts[r - 1]
    end
    known[key] = found
  end
  return found
end

--- The first ranks take a row more, if the rows do not divide.
---@param shape integer[]
---@return gpu.mpi.Layout
function layout.even(shape)
  local starts, each, spare = {}, shape[1] // size, shape[1] % size
  for r = 0, size do
    starts[r] = r * each + math.min(r, spare)
  end
  return find(starts, shape)
end

--- Of one dimension.
---@param counts integer[] by rank + 1
---@return gpu.mpi.Layout
function layout.of_counts(counts)
  local starts = { [0] = 0 }
  for r, count in ipairs(counts) do
    starts[r] = starts[r - 1] + count
  end
  return find(starts, {})
end

--- The same rows, with the other axes of `shape`.
---@param model gpu.mpi.Layout
---@param shape integer[]
---@return gpu.mpi.Layout
function layout.like(model, shape)
  return find(model.starts, shape)
end

--- The shape of this rank's part.
---@param whole gpu.mpi.Layout
---@return integer[]
function layout.part_shape(whole)
  return table.move(whole.shape, 2, #whole.shape, 2, { whole.rows })
end

--- How many elements come before this rank's, and how many it has.
---@param whole gpu.mpi.Layout
---@return integer, integer
function layout.elements(whole)
  local per_row = whole.count // math.max(whole.shape[1], 1)
  return whole.starts[rank] * per_row, whole.rows * per_row
end

--- The rank that holds a row, counted from 0.
---@param whole gpu.mpi.Layout
---@param row integer
---@return integer
function layout.owner(whole, row)
  local low, high = 0, size - 1
  while low < high do
    local middle = (low + high) // 2
    if whole.starts[middle + 1] > row then
      high = middle
    else
      low = middle + 1
    end
  end
  return low
end

return layout
