-- varied.lua as plain loops, in the form of workloads.lua beside this file.
local data = require "peers.lua.data"
local formulas = require "formulas"

local floor, size, array, uniform = math.floor, data.size, data.array, data.uniform

local loops = {}

function loops.lookup(scale)
  local n = size(28, scale)
  local gamma = data.filled(256, "uint8_t", function(i) return formulas.gamma[i] end)
  local pixels, toned = data.integers(n, 256, "uint8_t"), array(n, "uint8_t")
  return function()
    for i = 1, n do toned[i] = gamma[pixels[i] + 1] end
    return n, toned
  end
end

function loops.hash(scale)
  local n, xxhash = size(27, scale), data.dialect.xxhash
  local keys, hashes = data.filled(n, "int64_t", function(i) return i end), array(n, "int64_t")
  return function()
    for i = 1, n do hashes[i] = xxhash(keys[i]) end
    return n, hashes
  end
end

loops["sparse product"] = function(scale)
  local rows = size(22, scale)
  local lengths, starts = data.integers(rows, 32, "int32_t"), array(rows + 1, "int32_t")
  starts[1] = 1
  for i = 1, rows do starts[i + 1] = starts[i] + lengths[i] + 1 end
  local entries = starts[rows + 1] - 1
  local offsets, columns = uniform(entries, 2), array(entries, "int32_t")
  for i = 1, rows do
    for k = starts[i], starts[i + 1] - 1 do columns[k] = (i - 1 + floor(offsets[k] * 4096)) % rows + 1 end
  end
  local row_times_x = formulas.row_product(starts, columns, uniform(entries, 3), uniform(rows, 4))
  local product = array(rows)
  return function()
    for i = 1, rows do product[i] = row_times_x(i) end
    return rows, product
  end
end

function loops.diffusion(scale, share)
  local n, length = formulas.side(256, scale), 256
  local shape, plane = { n, n, length }, n * length
  local first = data.filled(n * plane, "float", function(at)
    return formulas.standing_wave(math.ceil(at / plane), floor((at - 1) / length) % n + 1, (at - 1) % length + 1, shape)
  end)
  local function diffuse_row(grid, out, i, j)
    local row = (i - 1) * plane + (j - 1) * length
    local front, back = i > 1 and row - plane or row, i < n and row + plane or row
    local above, below = j > 1 and row - length or row, j < n and row + length or row
    local left, here = grid[row + 1], grid[row + 1]
    for k = 1, length do
      local right = k < length and grid[row + k + 1] or here
      local neighbours = grid[front + k] + grid[back + k] + grid[above + k] + grid[below + k] + left + right
      out[row + k], left, here = here + 0.1 * (neighbours - 6 * here), here, right
    end
  end
  local grids = { array(n * plane), array(n * plane) }
  return function()
    local grid = first
    for step = 1, 1000 * share do
      local out = grids[step % 2 + 1]
      for i = 1, n do
        for j = 1, n do diffuse_row(grid, out, i, j) end
      end
      grid = out
    end
    return n * plane, grid
  end
end

loops["record sort"] = function(scale)
  local n, particles, sorted = size(24, scale), {}, {}
  local depth, x, y = uniform(n, 1), uniform(n, 2), uniform(n, 3)
  for i = 1, n do particles[i] = { id = i, depth = depth[i], x = x[i], y = y[i] } end
  -- The ids keep it stable, as ours is.
  local function is_nearer(a, b) return a.depth < b.depth or a.depth == b.depth and a.id < b.id end
  return function()
    for i = 1, n do sorted[i] = particles[i] end
    table.sort(sorted, is_nearer)
    return n, data.field(sorted, "depth"), data.field(sorted, "id"), data.field(sorted, "x"), data.field(sorted, "y")
  end
end

return loops
