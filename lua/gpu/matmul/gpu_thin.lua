-- Products on a GPU whose result has only a few columns, or rows. The large factor is read once, as a source, and
-- several threads share each sum so that neighbours read neighbouring elements.
local core = require "gpu.core"
local device = require "gpu.kernel"
local parts = require "gpu.matmul.parts"

local static, private, min = device.static, device.private, math.min
local multiply_add, divide_up, power_of_two = parts.multiply_add, parts.divide_up, parts.power_of_two

local THREADS, GROUPS_PER_UNIT, LEAST_SPAN = 128, 16, 1024
local ROWS_AT_ONCE, PACKS_PER_THREAD, MAX_ACROSS, SHORT_STEPS = 4, 4, 32, 16

local thin = {}

--- Reads pack `index`, from 0, of a source.
local function read_pack(values, source, index, pack)
  if pack == 1 then
    values[1] = source(index + 1)
    return
  end
  for lane = 1, pack do
    values[lane] = source(index + 1, lane)
  end
end

--- Puts every thread's sums where the group can read them. Returns a function that adds up sum `n`, from 0, of `count`
--- threads that are `step` apart.
local function share_sums(sums, count, step)
  local pitch = static(THREADS) + 1
  local all = device.shared(sums.dtype, #sums * pitch)
  for n = 1, #sums do
    all[(n - 1) * pitch + device.local_id()] = sums[n]
  end
  device.barrier()
  return function(n, thread)
    local first = n * pitch + thread + 1
    local total = all[first]
    for other = 1, count - 1 do
      total = total + all[first + other * step]
    end
    return total
  end
end

--- `team` threads run along each row of the left factor. The rows of a stack are counted through.
local function narrow_kernel(left, right, output, product, layout)
  local team, pack = static(layout.team), static(layout.pack)
  local height, width = static(layout.height), static(layout.width)
  local threads, me = static(THREADS), device.local_id() - 1
  local teams = threads // team
  local tile, _, first, last, output_start = parts.place(product)
  local top = tile * teams * height
  local sums = private(output.dtype, height * width)
  local a, b = private(output.dtype, pack), private(right.dtype, pack * width)
  for k = first // pack + me % team, last // pack - 1, team do
    for i = 0, height - 1 do
      local left_start, right_start = parts.starts(product, layout, min(top + i * teams + me // team, product.rows - 1))
      read_pack(a, left, left_start // pack + k, pack)
      for n = 1, width do
        device.wide.store(b, n, device.wide.load(right, right_start // pack + k * width + n, pack))
      end
      for lane = 0, pack - 1 do
        for j = 1, width do
          sums[i * width + j] = multiply_add(a[lane + 1], b[lane * width + j], sums[i * width + j])
        end
      end
    end
  end
  local total = share_sums(sums, team, 1)
  for at = me, teams * height * width - 1, threads do
    local row = at // width
    if top + row < product.rows then
      output[output_start + top * width + at + 1] = total(row // teams * width + at % width, row % teams * team)
    end
  end
end

--- `across` threads take a pack of the right factor's columns each, and the others take further rows of it.
local function short_kernel(left, right, output, product, layout)
  local across, height, pack = static(layout.across), static(layout.height), static(layout.pack)
  local threads, me, columns = static(THREADS), device.local_id() - 1, product.columns
  local down, packs = threads // across, columns // pack
  local tile, matrix, first, last, output_start = parts.place(product)
  local left_start = matrix * product.left_step
  local right_start = matrix * product.right_step // pack + min(tile * across + me % across, packs - 1)
  local sums, b = private(output.dtype, height * pack), private(output.dtype, pack)
  for k = first + me // across, last - 1, down do
    read_pack(b, right, right_start + k * packs, pack)
    for i = 0, height - 1 do
      local a = left[left_start + i * product.inner + k + 1]
      for j = 1, pack do
        sums[i * pack + j] = multiply_add(a, b[j], sums[i * pack + j])
      end
    end
  end
  local total, width = share_sums(sums, down, across), across * pack
  for at = me, height * width - 1, threads do
    local i, column = at // width, tile * width + at % width
    if column < columns then
      output[output_start + i * columns + column + 1] = total(i * pack + at % pack, at % width // pack)
    end
  end
end

--- How many a thread may have, for shared memory to hold the group's.
local function most_sums(product)
  return product.dtype == "f32" and 32 or 16
end

---@param left gpu.Array flat
---@param right gpu.Array flat
---@param product gpu.Product
---@return gpu.Array
function thin.narrow(left, right, product)
  local source <close>, lanes = core.bind_array(left)
  local layout, wanted = parts.join_stack(product), left.device.compute_units * GROUPS_PER_UNIT
  layout.threads, layout.width = THREADS, product.columns
  layout.pack = product.inner % lanes == 0 and lanes or 1
  local has_few_rows = product.rows < wanted * ROWS_AT_ONCE
  layout.team = power_of_two(product.inner // (layout.pack * PACKS_PER_THREAD), has_few_rows and THREADS or MAX_ACROSS)
  layout.height = min(power_of_two(product.rows, ROWS_AT_ONCE), most_sums(product) // layout.width)
  local tiles = divide_up(product.rows, THREADS // layout.team * layout.height)
  parts.cut(product, tiles, wanted, math.max(layout.team * layout.pack * PACKS_PER_THREAD, LEAST_SPAN))
  return parts.run(left, narrow_kernel, source, right, product, layout)
end

---@param left gpu.Array flat
---@param right gpu.Array flat
---@param product gpu.Product
---@return gpu.Array
function thin.short(left, right, product)
  local source <close>, lanes = core.bind_array(right)
  local pack = product.columns % lanes == 0 and lanes * product.rows <= most_sums(product) and lanes or 1
  local is_shallow = product.inner < SHORT_STEPS
  local across = power_of_two(product.columns // pack, is_shallow and THREADS or MAX_ACROSS)
  parts.cut(product, divide_up(product.columns, across * pack), left.device.compute_units * GROUPS_PER_UNIT,
    THREADS // across * SHORT_STEPS)
  return parts.run(left, short_kernel, left, source, product,
    { threads = THREADS, across = across, height = product.rows, pack = pack })
end

return thin
