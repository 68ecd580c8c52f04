-- A matrix product through shared memory, built with Lua's lines so that a profiler can show where its time goes.
--   lua5.4 examples/tiled_product.lua [SIDE]
local gpu = require "gpu"
local cli = dofile(debug.getinfo(1, "S").source:match "^@(.-)[^/]*$" .. "cli.lua")

local side = cli.arguments(arg, { "SIDE", 1000 })
gpu.configure { debug = true }

local TILE = 16

local product = gpu.kernel(function(a, b, c)
  local tile_a, tile_b = gpu.shared("f32", { TILE, TILE }), gpu.shared("f32", { TILE, TILE })
  local x, y = gpu.local_id(1), gpu.local_id(2)
  local column, row = gpu.global_id(1), gpu.global_id(2)
  local sum = 0.0
  for start = 0, #b - 1, TILE do
    tile_a[y][x] = a[row] and a[row][start + x] or 0.0
    tile_b[y][x] = b[start + y] and b[start + y][column] or 0.0
    gpu.barrier()
    for k = 1, TILE do
      sum = sum + tile_a[y][k] * tile_b[k][x]
    end
    gpu.barrier()
  end
  if row <= #c and column <= c.shape[2] then
    c[row][column] = sum
  end
end)

local a, b = gpu.full({ side, side }, 2, "f32"), gpu.full({ side, side }, 3, "f32")
local c, groups = gpu.zeros({ side, side }, "f32"), (side + TILE - 1) // TILE
product({ groups = { groups, groups }, threads = { TILE, TILE } }, a, b, c)
print(c[1][1], c[side][side])
