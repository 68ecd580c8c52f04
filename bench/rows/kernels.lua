-- The rows for explicit kernels, written as a user would write them. peers/cuda/tiled.cu has the same in CUDA C.
local gpu = require "gpu"

local TILE, ROWS = 32, 8

local function transpose(input, output)
  local tile = gpu.shared("f32", { TILE, TILE + 1 })
  local height, width = #input, input.shape[2]
  local x, y = gpu.local_id(1), gpu.local_id(2)
  local left, top = (gpu.group_id(1) - 1) * TILE, (gpu.group_id(2) - 1) * TILE
  for j = 0, TILE - 1, gpu.local_size(2) do
    if left + x <= width and top + y + j <= height then
      tile[y + j][x] = input[top + y + j][left + x]
    end
  end
  gpu.barrier()
  for j = 0, TILE - 1, gpu.local_size(2) do
    if top + x <= height and left + y + j <= width then
      output[left + y + j][top + x] = tile[x][y + j]
    end
  end
end

-- Of square matrices, whose side is a multiple of the tile's.
local function product(a, b, c)
  local tile_a, tile_b = gpu.shared("f32", { TILE, TILE }), gpu.shared("f32", { TILE, TILE })
  local x, y = gpu.local_id(1), gpu.local_id(2)
  local column, row = gpu.global_id(1), gpu.global_id(2)
  local sum = 0.0
  for start = 0, #b - 1, TILE do
    tile_a[y][x], tile_b[y][x] = a[row][start + x], b[start + y][column]
    gpu.barrier()
    for k = 1, TILE do
      sum = sum + tile_a[y][k] * tile_b[k][x]
    end
    gpu.barrier()
  end
  c[row][column] = sum
end

-- Small integers, so that every sum is exact however it is rounded.
local function entry(i, j) return (i * 7 + j * 13 + i * j % 11) % 17 - 8 end

local function matrix(side) return gpu.generate({ side, side }, entry, { dtype = "f32" }):eval() end

local function time_transpose(bench)
  local side = 8192 // math.tointeger(math.sqrt(bench.scale))
  local input <close>, kernel = matrix(side), gpu.kernel(transpose)
  local output <close> = gpu.zeros({ side, side }, "f32")
  local geometry = { groups = { side // TILE, side // TILE }, threads = { TILE, ROWS } }
  bench.sample("tiled transpose", function() kernel(geometry, input, output) end)
  local wrong = output:map(function(v, i, j) return v ~= entry(j, i) end, { index = true }):count()
  assert(wrong == 0, wrong .. " elements are wrong")
  bench.record("tiled transpose", "check", "ok")
end

local function time_product(row, options)
  return function(bench)
    local side = 4096 // bench.scale
    local a <close>, kernel = matrix(side), gpu.kernel(product, options)
    local b <close> = a:copy()
    local c <close> = gpu.zeros({ side, side }, "f32")
    local geometry = { groups = { side // TILE, side // TILE }, threads = { TILE, TILE } }
    bench.sample(row, function() kernel(geometry, a, b, c) end)
    for sample = 0, 40 do
      local i, j, want = side - sample * 997 % side, side - sample * 499 % side, 0
      for k = 1, side do want = want + entry(i, k) * entry(k, j) end
      assert(c[i][j] == want, ("element %d, %d is %g, not %d"):format(i, j, c[i][j], want))
    end
    bench.record(row, "check", "ok")
  end
end

return {
  ["tiled transpose"] = time_transpose,
  ["tiled product"] = time_product "tiled product",
  ["fast tiled product"] = time_product("fast tiled product", { fast = true }),
}
