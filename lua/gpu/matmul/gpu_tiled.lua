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

--- Calls visit(n, row, column) for each of this thread's packs in a slice of that shape.
local function each_pack(tile, height, width, packs, visit)
  local in_row, count = width // tile.pack, height * width // tile.pack
  for n = 1, (count + tile.threads - 1) // tile.threads do
    local pack = device.local_id() - 1 + (n - 1) * tile.threads
    packs[n] = packs[n] or {}
    -- If the slice is small, several threads move the same pack.
    visit(packs[n], pack % count // in_row, pack % in_row * tile.pack, pack < count)
  end
end

local function fetch_pack(into, array, at, count, is_inside, zero)
  if is_inside then
    local values = { load(array, at + 1, count) }
    for i = 1, count do
      into[i] = values[i]
    end
  else
    for i = 1, count do
      into[i] = zero
    end
  end
end

local function read_runs(slice, first, step, count, run)
  local values = {}
  for r = 0, count // run - 1 do
    local loaded = { load(slice, first + r * step + 1, run) }
    for i = 1, run do
      values[r * run + i] = loaded[i]
    end
  end
  return values
end

local function multiply_slices(tile, sums, lefts, rights, half, y, x, k)
  local line = half * tile.depth + k
  local a = read_runs(lefts, line * (tile.pitch // tile.run) + y, tile.down, tile.height, tile.run)
  local b = read_runs(rights, line * (tile.columns // tile.run) + x, tile.across, tile.width, tile.run)
  for i = 1, tile.height do
    for j = 1, tile.width do
      sums[i][j] = multiply_add(a[i], b[j], sums[i][j])
    end
  end
end

local function kernel(left, right, output, product, layout)
  local tile, zero = constants(layout), parts.zero(output)
  core.intrinsics.resident(static(layout.resident))
  local pack, run, depth = tile.pack, tile.run, tile.depth
  local lefts = device.shared(left.dtype, 2 * depth * tile.pitch)
  local rights = device.shared(right.dtype, 2 * depth * tile.columns)
  local rows, inner, columns = product.rows, product.inner, product.columns
  local number, matrix, first, last, output_start = parts.place(product)
  local top, side = parts.divide(number, (columns + tile.columns - 1) // tile.columns)
  top, side = top * tile.rows, side * tile.columns
  local y, x = position(tile, device.local_id() - 1)

  -- A tile that passes the edge repeats the last row or column. Each pack knows its place, counted in packs.
  local left_packs, right_packs = {}, {}
  each_pack(tile, tile.rows, depth, left_packs, function(held, row, k)
    held.at = (matrix * product.left_step + min(top + row, rows - 1) * inner + first + k) // pack
  end)
  each_pack(tile, depth, tile.columns, right_packs, function(held, k, column)
    held.at = (matrix * product.right_step + (first + k) * columns + min(side + column, columns - pack)) // pack
  end)

  local function fetch(remaining)
    each_pack(tile, tile.rows, depth, left_packs, function(held, _, k)
      fetch_pack(held, left, held.at, pack, k < remaining, zero)
      held.at = held.at + depth // pack
    end)
    each_pack(tile, depth, tile.columns, right_packs, function(held, k)
      fetch_pack(held, right, held.at, pack, k < remaining, zero)
      held.at = held.at + depth // pack * columns
    end)
  end

  local function share(half)
    each_pack(tile, tile.rows, depth, left_packs, function(held, row, k, is_mine)
      if is_mine then
        for i = 1, pack do
          lefts[(half * depth + k + i - 1) * tile.pitch + row + 1] = held[i]
        end
      end
    end)
    each_pack(tile, depth, tile.columns, right_packs, function(held, k, column, is_mine)
      if is_mine then
        store(rights, ((half * depth + k) * tile.columns + column) // pack + 1, table.unpack(held, 1, pack))
      end
    end)
  end

  local sums, half, remaining = parts.new_sums(tile.height, tile.width, zero), 0, i32(last - first)
  fetch(remaining)
  repeat
    share(half)
    remaining = i32(remaining - depth)
    if static(layout.early) then
      fetch(remaining)
      device.barrier()
    else
      device.barrier()
      fetch(remaining)
    end
    for k = 0, depth - 1 do
      multiply_slices(tile, sums, lefts, rights, half, y, x, static(k)) -- which unrolls the loop
    end
    half = half ~ 1
  until remaining <= 0

  for i = 0, tile.height - 1 do
    local row, values = top + (i // run * tile.down + y) * run + i % run, sums[i + 1]
    for j = 0, tile.width - 1, pack do
      local column = side + (j // run * tile.across + x) * run + j % run
      if row < rows and column < columns then
        store(output, (output_start + row * columns + column) // pack + 1, table.unpack(values, j + 1, j + pack))
      end
    end
  end
end

local tiled = { kernel = kernel }

local function layout(rows, columns, depth, height, width, run, resident, late)
  return { early = not late, rows = rows, columns = columns, depth = depth, height = height, width = width, run = run,
    threads = rows // height * (columns // width), resident = resident }
end
tiled.layout = layout

--- By the size of a sum: a large tile, a small one, a tall one and a flat one.
tiled.layouts = {
  single = { large = layout(128, 128, 8, 8, 8, 4, 2), small = layout(64, 64, 16, 4, 4, 4, 2),
    tall = layout(128, 16, 16, 4, 4, 4, 4), flat = layout(16, 128, 16, 4, 4, 4, 4) },
  double = { large = layout(128, 64, 8, 8, 4, 2, 2), small = layout(64, 64, 8, 4, 4, 2, 2),
    tall = layout(128, 16, 8, 4, 4, 2, 4), flat = layout(16, 128, 8, 4, 4, 2, 4) },
}
tiled.groups_per_unit, tiled.least_span = 4, 128

local function tile_count(product, chosen)
  return divide_up(product.rows, chosen.rows) * divide_up(product.columns, chosen.columns)
end

local function choose(product, units)
  local layouts = tiled.layouts[product.dtype == "f32" and "single" or "double"]
  if min(product.rows, product.columns) <= 32 and math.max(product.rows, product.columns) > 64 then
    return product.columns < product.rows and layouts.tall or layouts.flat
  end
  local large = layouts.large
  local fills = product.rows > large.rows // 2 and product.columns > large.columns // 2
    and tile_count(product, large) * product.count >= units
  return fills and large or layouts.small
end

---@param left gpu.Array flat
---@param right gpu.Array flat
---@param product gpu.Product
---@return gpu.Array
function tiled.multiply(left, right, product)
  local units = left.device.compute_units
  local chosen = choose(product, units)
  local is_packed = product.inner % chosen.run == 0 and product.columns % chosen.run == 0
  chosen.pack = is_packed and chosen.run or 1
  parts.cut(product, tile_count(product, chosen), units * tiled.groups_per_unit, tiled.least_span)
  return parts.run(left, kernel, left, right, product, chosen)
end

return tiled
