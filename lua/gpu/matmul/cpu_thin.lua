-- Products on a CPU whose result has only a few columns, or rows. The large factor is read once, in order, as a source.
local core = require "gpu.core"
local device = require "gpu.kernel"
local parts = require "gpu.matmul.parts"

local static, min = device.static, math.min
local multiply_add, divide_up = parts.multiply_add, parts.divide_up

local CHUNK, LANES, STRIP_SUMS, GROUPS_PER_UNIT = 1 << 15, 32, 3072, 4
local LEAST_SPAN, LONGEST_SPAN, ROWS_AT_ONCE = 256, 4096, 4

local thin = {}

--- A long row by a vector, in sums side by side, which the vendor's compiler puts in vectors.
local function long_sum(left, left_start, right, right_start, first, last, totals, zero)
  local lanes = static(LANES)
  local sums, rest = parts.new_sums(1, lanes, zero)[1], last - (last - first) % lanes
  for k = first, rest - 1, lanes do
    for lane = 1, lanes do
      sums[lane] = multiply_add(left(left_start + k + lane), right[right_start + k + lane], sums[lane])
    end
  end
  for lane = 1, lanes do
    totals[lane] = sums[lane]
  end
  local total = zero
  for k = rest + 1, last do
    total = multiply_add(left(left_start + k), right[right_start + k], total)
  end
  for lane = 1, min(rest - first, lanes) do
    total = total + totals[lane]
  end
  return total
end

--- A work-item takes a chunk of rows. Those of a stack are counted through.
local function narrow_kernel(left, right, output, product, layout)
  local width, totals = static(layout.width), device.shared(output.dtype, static(LANES))
  local tile, _, first, last, output_start = parts.place(product)
  for row = tile * layout.chunk, min((tile + 1) * layout.chunk, product.rows) - 1 do
    local left_start, right_start = parts.starts(product, layout, row)
    local sums = parts.new_sums(1, width, parts.zero(output))[1]
    if static(layout.is_long) then
      sums[1] = long_sum(left, left_start, right, right_start, first, last, totals, parts.zero(output))
    else
      for k = first, last - 1 do
        local a = left(left_start + k + 1)
        for j = 1, width do
          sums[j] = multiply_add(a, right[right_start + k * width + j], sums[j])
        end
      end
    end
    for j = 1, width do
      output[output_start + row * width + j] = sums[j]
    end
  end
end

--- A work-item takes a strip of columns, and adds a multiple of each row of it to its sums.
local function short_kernel(left, right, output, product, layout)
  local height, strip, columns = static(layout.height), static(layout.strip), product.columns
  local sums = device.shared(output.dtype, height * strip)
  local tile, matrix, first, last, output_start = parts.place(product)
  local used = min(columns - tile * strip, strip)
  for i = 0, height - 1 do
    for j = 1, used do
      sums[i * strip + j] = parts.zero(output)
    end
  end
  local function add_rows(k, count)
    local start, a = matrix * product.right_step + k * columns + tile * strip, {}
    for n = 0, height * count - 1 do
      a[n + 1] = left[matrix * product.left_step + n // count * product.inner + k + n % count + 1]
    end
    for j = 1, used do
      local b = {}
      for n = 1, count do
        b[n] = right(start + (n - 1) * columns + j)
      end
      for i = 0, height - 1 do
        local sum = sums[i * strip + j]
        for n = 1, count do
          sum = multiply_add(a[i * count + n], b[n], sum)
        end
        sums[i * strip + j] = sum
      end
    end
  end
  local rest = last - (last - first) % static(ROWS_AT_ONCE)
  for k = first, rest - 1, static(ROWS_AT_ONCE) do
    add_rows(k, static(ROWS_AT_ONCE))
  end
  for k = rest, last - 1 do
    add_rows(k, 1)
  end
  for i = 0, height - 1 do
    for j = 1, used do
      output[output_start + i * columns + tile * strip + j] = sums[i * strip + j]
    end
  end
end

---@param left gpu.Array flat
---@param right gpu.Array flat
---@param product gpu.Product
---@return gpu.Array
function thin.narrow(left, right, product)
  local source <close> = core.bind_array(left)
  local layout = parts.join_stack(product)
  layout.threads, layout.width, layout.chunk = 1, product.columns, divide_up(CHUNK, product.inner)
  layout.is_long = product.columns == 1 and product.inner >= LANES
  parts.cut(product, divide_up(product.rows, layout.chunk), left.device.compute_units * GROUPS_PER_UNIT, CHUNK, CHUNK)
  return parts.run(left, narrow_kernel, source, right, product, layout)
end

---@param left gpu.Array flat
---@param right gpu.Array flat
---@param product gpu.Product
---@return gpu.Array
function thin.short(left, right, product)
  local source <close> = core.bind_array(right)
  local layout = { threads = 1, height = product.rows }
  layout.strip = STRIP_SUMS // parts.power_of_two(product.rows, STRIP_SUMS)
  parts.cut(product, divide_up(product.columns, layout.strip), left.device.compute_units * GROUPS_PER_UNIT, LEAST_SPAN,
    LONGEST_SPAN)
  return parts.run(left, short_kernel, left, source, product, layout)
end

return thin
