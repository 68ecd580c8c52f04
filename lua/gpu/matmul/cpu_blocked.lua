-- A product of matrices on a CPU. A work-item computes one block. A contiguous copy of a panel of the right factor
-- stays in the first cache while the block's rows pass by it, a few at a time, with their sums in registers.
local device = require "gpu.kernel"
local parts = require "gpu.matmul.parts"

local static, min = device.static, math.min
local multiply_add, divide_up = parts.multiply_add, parts.divide_up

local ROWS, COLUMNS, DEPTH = 192, 128, 256
-- Twelve vectors of 32 bytes hold the sums, which leaves four of a CPU's sixteen for the factors.
local HEIGHT, WIDTHS = 6, { f32 = 16, f64 = 8, i64 = 8 }

local function fill_panel(panel, right, start, columns, depth, width, used)
  for k = 0, depth - 1 do
    if used == width then
      for j = 1, width do
        panel[k * width + j] = right[start + k * columns + j]
      end
    else
      for j = 1, width do
        panel[k * width + j] = right[start + k * columns + min(j, used)]
      end
    end
  end
end

--- The sums go to `totals` side by side, which is what makes the vendor's compiler put them in vectors.
local function multiply_panel(totals, left, starts, panel, depth, height, width, zero)
  local sums = parts.new_sums(height, width, zero)
  for k = 0, depth - 1 do
    for i = 1, height do
      local a = left[starts[i] + k + 1]
      for j = 1, width do
        sums[i][j] = multiply_add(a, panel[k * width + j], sums[i][j])
      end
    end
  end
  for i = 1, height do
    for j = 1, width do
      totals[(i - 1) * width + j] = sums[i][j]
    end
  end
end

local function kernel(left, right, output, product, layout)
  local block_rows, block_columns, block_depth = static(ROWS), static(COLUMNS), static(DEPTH)
  local height, width = static(HEIGHT), static(layout.width)
  local panel, totals = device.shared(output.dtype, block_depth * width), device.shared(output.dtype, height * width)
  local rows, inner, columns = product.rows, product.inner, product.columns
  local number, matrix, first, last, output_start = parts.place(product)
  local top, side = parts.divide(number, divide_up(columns, block_columns))
  top, side = top * block_rows, side * block_columns
  for k = first, last - 1, block_depth do
    local depth = min(last - k, block_depth)
    for column = side, min(side + block_columns, columns) - 1, width do
      local used = min(columns - column, width)
      fill_panel(panel, right, matrix * product.right_step + k * columns + column, columns, depth, width, used)
      for row = top, min(top + block_rows, rows) - 1, height do
        local starts = {}
        for i = 1, height do
          starts[i] = matrix * product.left_step + min(row + i - 1, rows - 1) * inner + k
        end
        multiply_panel(totals, left, starts, panel, depth, height, width, parts.zero(output))
        for i = 0, min(rows - row, height) - 1 do
          local start = output_start + (row + i) * columns + column
          for j = 1, used do
            local total = totals[i * width + j]
            output[start + j] = k == first and total or output[start + j] + total
          end
        end
      end
    end
  end
end

---@param left gpu.Array flat
---@param right gpu.Array flat
---@param product gpu.Product
---@return gpu.Array
local function multiply(left, right, product)
  local tiles = divide_up(product.rows, ROWS) * divide_up(product.columns, COLUMNS)
  parts.cut(product, tiles, 2 * left.device.compute_units, DEPTH)
  return parts.run(left, kernel, left, right, product, { threads = 1, width = WIDTHS[product.dtype] })
end

return { multiply = multiply }
