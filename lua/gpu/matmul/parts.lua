-- What the schedules of a product share. Indices in their kernels count from 0.
--
-- A schedule divides each product into tiles. Where those are too few to fill the device, the inner dimension is cut
-- into parts as well, and the parts' products are added afterwards, in a fixed order.
local core = require "gpu.core"
local device = require "gpu.kernel"

local fma, min, static = core.mathematics.fma, math.min, device.static

--- `count` products of a `rows` x `inner` matrix and an `inner` x `columns` one. None of the four is 0.
---@class gpu.Product
---@field count integer
---@field rows integer
---@field inner integer
---@field columns integer
---@field left_step integer from one matrix to the next; 0 if there is only one
---@field right_step integer likewise
---@field dtype gpu.Dtype f32, f64 or i64
---@field tiles? integer in one product
---@field parts? integer
---@field span? integer of the inner dimension, in each part

local parts = {}

local LONGEST_SPAN = 1 << 30
local ADDED_AT_ONCE, GPU_THREADS, CPU_RUN = 32, 128, 1024

-- On the device

function parts.zero(array)
  return array.dtype == "i64" and 0 or 0.0
end

function parts.multiply_add(x, y, sum)
  if math.type(sum) == "float" then
    return fma(x, y, sum)
  end
  return sum + x * y
end

--- A table of `height` rows of `width` sums, which stays in registers.
function parts.new_sums(height, width, zero)
  local sums = {}
  for i = 1, height do
    local row = {}
    for j = 1, width do
      row[j] = zero
    end
    sums[i] = row
  end
  return sums
end

--- The quotient and the remainder, of numbers that are not negative.
local function divide(dividend, divisor)
  local quotient = dividend // divisor
  return quotient, dividend - quotient * divisor
end
parts.divide = divide

--- This group's tile, its matrix in the stack, its range of the inner dimension, and where its product starts.
---@param product gpu.Product
function parts.place(product)
  local layer, tile = divide(device.group_id() - 1, product.tiles)
  local part, matrix = divide(layer, product.count)
  local first = part * product.span
  return tile, matrix, first, min(first + product.span, product.inner), layer * product.rows * product.columns
end

--- Where a row of a joined stack starts, and where the matrix that it meets does.
---@param product gpu.Product
function parts.starts(product, layout, row)
  if not static(layout.is_stack) then
    return row * product.inner, 0
  end
  local matrix, own_row = divide(row, layout.matrix_rows)
  return matrix * product.left_step + own_row * product.inner, matrix * product.right_step
end

local function add_layers(partials, sums, size, layers, run)
  local first = (device.global_id() - 1) * static(run)
  for at = first, min(first + static(run), #sums) - 1 do
    local layer, element = divide(at, size)
    local start = layer * static(ADDED_AT_ONCE)
    local sum = partials[start * size + element + 1]
    for other = start + 1, min(start + static(ADDED_AT_ONCE), layers) - 1 do
      sum = sum + partials[other * size + element + 1]
    end
    sums[at + 1] = sum
  end
end

-- On the host

---@param count integer
---@param size integer
---@return integer
local function divide_up(count, size)
  return (count + size - 1) // size
end
parts.divide_up = divide_up

--- The least power of two that is `count` or more, but at most `limit`.
---@param count integer
---@param limit integer
---@return integer
function parts.power_of_two(count, limit)
  local power = 1
  while power < count and power < limit do
    power = 2 * power
  end
  return power
end

--- Makes one tall product of a stack, so that small matrices can share a group. Returns the start of a layout.
---@param product gpu.Product
---@return table
function parts.join_stack(product)
  local layout = { is_stack = product.count > 1, matrix_rows = product.rows }
  product.count, product.rows = 1, product.count * product.rows
  return layout
end

--- Cuts the inner dimension so that there are up to `wanted` groups, in multiples of `least`.
---@param product gpu.Product
---@param tiles integer
---@param wanted integer
---@param least integer
---@param longest? integer makes more parts, so that no sum of floats grows too long to be accurate
function parts.cut(product, tiles, wanted, least, longest)
  local most = math.max(wanted // (tiles * product.count), 1)
  product.tiles, product.span = tiles, min(divide_up(product.inner, most * least) * least, longest or LONGEST_SPAN)
  product.parts = divide_up(product.inner, product.span)
end

--- Takes `partials` over.
local function add_up(partials, size, layers)
  if layers == 1 then
    return partials
  end
  local _ <close> = partials
  local fewer, on_gpu = divide_up(layers, ADDED_AT_ONCE), core.on_gpu(partials)
  local threads, run = on_gpu and GPU_THREADS or 1, on_gpu and 1 or CPU_RUN
  local sums <close> = core.empty(fewer * size, partials.dtype, partials)
  core.launch(sums, divide_up(#sums, threads * run), threads, add_layers, partials, sums, size, layers, run)
  return add_up(core.reshape(sums, #sums), size, fewer)
end

--- Launches `kernel(left, right, output, product, layout)` for each tile and part. Returns the products, flat.
---@param like gpu.Array gives the device
---@param product gpu.Product that has been cut
---@param layout { threads: integer }
---@return gpu.Array
function parts.run(like, kernel, left, right, product, layout)
  local size = product.count * product.rows * product.columns
  local partials <close> = core.empty(product.parts * size, product.dtype, like)
  core.launch(like, product.tiles * product.count * product.parts, layout.threads, kernel, left, right, partials,
    product, layout)
  return add_up(core.reshape(partials, #partials), size, product.parts)
end

return parts
