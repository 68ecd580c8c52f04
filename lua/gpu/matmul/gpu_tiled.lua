-- A product of matrices on a GPU. A group computes one tile, of which each thread keeps a few rows and columns in
-- registers. The factors pass through shared memory in slices: the next is fetched while this one is multiplied.
local core = require "gpu.core"
local device = require "gpu.kernel"
local parts = require "gpu.matmul.parts"

local static, load, store, min = device.static, device.wide.load, device.wide.store, math.min
local multiply_add, divide_up, i32 = parts.multiply_add, parts.divide_up, core.intrinsics.i32

--- The layout's numbers as constants. A thread's rows, and its columns, come in runs that are read at once.
local function constants(layout)
  local rows, columns = static(layout.rows), static(layout.columns)
  local height, width, run = static(layout.height), static(layout.width), static(layout.run)
  return {
    rows = rows, columns = columns, depth = static(layout.depth), height = height, width = width, run = run,
    down = rows // height, across = columns // width, threads = rows // height * (columns // width),
    pack = static(layout.pack), pitch = rows + run, -- the padding spreads a column of the left factor over the banks
  }
end

--- A warp covers 4 x 8 threads, so that each of its reads of shared memory is of few different runs.
local function position(tile, me)
  local band = min(tile.across, 8)
  return me // band % tile.down, me // (band * tile.down) * band + me % band
end

--- How many packs of a slice of that shape a thread moves.
local function pack_count(tile, height, width)
  return (height * width // tile.pack + tile.threads - 1) // tile.threads
end

--- The row and column of this thread's pack `n`. In a small slice some threads repeat the packs of others.
local function find_pack(tile, height, width, n)
  local pack, in_row = device.local_id() - 1 + n * tile.threads, width // tile.pack
  return pack // in_row % height, pack % in_row * tile.pack, pack < height * in_row
end

local function fetch_pack(tile, held, n, array, at, is_inside)
  if is_inside then
    store(held, n + 1, load(array, at + 1, tile.pack))
  else
    for i = 1, tile.pack do
      held[n * tile.pack + i] = 0
    end
  end
end

local function multiply_slices(tile, sums, lefts, rights, half, y, x)
  local height, width, run = tile.height, tile.width, tile.run
  local a, b = device.private(lefts.dtype, height), device.private(rights.dtype, width)
  for k = 0, tile.depth - 1 do
    local line = half * tile.depth + k
    for r = 0, height // run - 1 do
      store(a, r + 1, load(lefts, line * (tile.pitch // run) + r * tile.down + y + 1, run))
    end
    for r = 0, width // run - 1 do
      store(b, r + 1, load(rights, line * (tile.columns // run) + r * tile.across + x + 1, run))
    end
    for i = 0, height - 1 do
      for j = 1, width do
        sums[i * width + j] = multiply_add(a[i + 1], b[j], sums[i * width + j])
      end
    end
  end
end

local function kernel(left, right, output, product, layout)
  local tile = constants(layout)
  core.intrinsics.resident(static(layout.resident))
  local pack, run, depth = tile.pack, tile.run, tile.depth
  local lefts = device.shared(left.dtype, 2 * depth * tile.pitch)
  local rights = device.shared(right.dtype, 2 * depth * tile.columns)
  local left_packs, right_packs = pack_count(tile, tile.rows, depth), pack_count(tile, depth, tile.columns)
  local next_left = device.private(left.dtype, left_packs * pack)
  local next_right = device.private(right.dtype, right_packs * pack)
  local rows, inner, columns = product.rows, product.inner, product.columns
  local number, matrix, first, last, output_start = parts.place(product)
  local top, side = parts.divide(number, (columns + tile.columns - 1) // tile.columns)
  top, side = top * tile.rows, side * tile.columns
  local left_start = (matrix * product.left_step + first) // pack
  local right_start = (matrix * product.right_step + first * columns) // pack
  local remaining = i32(last - first)

  -- A tile that passes the edge repeats the last row or column, and a slice that passes the end has zeros.
  local function fetch()
    for n = 0, left_packs - 1 do
      local row, k = find_pack(tile, tile.rows, depth, n)
      fetch_pack(tile, next_left, n, left, left_start + (min(top + row, rows - 1) * inner + k) // pack, k < remaining)
    end
    for n = 0, right_packs - 1 do
      local k, column = find_pack(tile, depth, tile.columns, n)
      local at = right_start + (k * columns + min(side + column, columns - pack)) // pack
      fetch_pack(tile, next_right, n, right, at, k < remaining)
    end
    left_start, right_start = left_start + depth // pack, right_start + depth // pack * columns
  end

  local function share(half)
    for n = 0, left_packs - 1 do
      local row, k, is_mine = find_pack(tile, tile.rows, depth, n)
      if is_mine then
        for i = 1, pack do
          lefts[(half * depth + k + i - 1) * tile.pitch + row + 1] = next_left[n * pack + i]
        end
      end
    end
    for n = 0, right_packs - 1 do
      local k, column, is_mine = find_pack(tile, depth, tile.columns, n)
      if is_mine then
        store(rights, ((half * depth + k) * tile.columns + column) // pack + 1, load(next_right, n + 1, pack))
      end
    end
  end

  local sums, half = device.private(output.dtype, tile.height * tile.width), 0
  local y, x = position(tile, device.local_id() - 1)
  fetch()
  repeat
    share(half)
    remaining = i32(remaining - depth)
    fetch()
    device.barrier()
    multiply_slices(tile, sums, lefts, rights, half, y, x)
    half = half ~ 1
  until remaining <= 0

  for i = 0, tile.height - 1 do
    local row = top + (i // run * tile.down + y) * run + i % run
    for n = 0, tile.width // pack - 1 do
      local column = side + (n * pack // run * tile.across + x) * run + n * pack % run
      if row < rows and column < columns then
        store(output, (output_start + row * columns + column) // pack + 1,
          load(sums, i * (tile.width // pack) + n + 1, pack))
      end
    end
  end
end

--- A tile's rows and columns, a slice's depth, a thread's rows and columns, and the groups on each multiprocessor.
local function new_layout(rows, columns, depth, height, width, resident)
  return { rows = rows, columns = columns, depth = depth, height = height, width = width, resident = resident,
    threads = rows // height * (columns // width) }
end

local SINGLE = {
  large = new_layout(128, 128, 8, 8, 8, 2),
  small = new_layout(64, 64, 16, 4, 4, 2),
  tiny = new_layout(32, 32, 8, 4, 4, 8),
  tall = new_layout(128, 16, 16, 4, 4, 4),
  flat = new_layout(16, 128, 16, 4, 4, 4),
}
local DOUBLE = {
  large = new_layout(64, 64, 8, 8, 4, 3),
  small = new_layout(64, 64, 8, 4, 4, 2),
  tiny = new_layout(32, 32, 8, 4, 4, 8),
  tall = new_layout(128, 16, 8, 4, 4, 4),
  flat = new_layout(16, 128, 8, 4, 4, 4),
}
local GROUPS_PER_UNIT, LEAST_SPAN = 4, 128

local function tile_count(product, chosen)
  return divide_up(product.rows, chosen.rows) * divide_up(product.columns, chosen.columns)
end

local function choose(product, units)
  local layouts = product.dtype == "f32" and SINGLE or DOUBLE
  local shorter, longer = min(product.rows, product.columns), math.max(product.rows, product.columns)
  if longer <= layouts.tiny.rows then
    return layouts.tiny
  elseif shorter <= layouts.tiny.rows and longer > layouts.small.rows then
    return product.columns < product.rows and layouts.tall or layouts.flat
  end
  local large = layouts.large
  return shorter > large.rows // 2 and tile_count(product, large) * product.count >= units and large or layouts.small
end

---@param left gpu.Array flat
---@param right gpu.Array flat
---@param product gpu.Product
---@return gpu.Array
local function multiply(left, right, product)
  local units, run = left.device.compute_units, product.dtype == "f32" and 4 or 2
  local chosen = { run = run, pack = product.inner % run == 0 and product.columns % run == 0 and run or 1 }
  for key, value in pairs(choose(product, units)) do
    chosen[key] = value
  end
  parts.cut(product, tile_count(product, chosen), units * GROUPS_PER_UNIT, LEAST_SPAN)
  return parts.run(left, kernel, left, right, product, chosen)
end

return { multiply = multiply }
