-- Five workloads unlike the others, in the form of algorithms.lua, to show whether the speed is general.
local formulas = require "formulas"
local uniform = require "uniform"
local with = require "with"
local xxhash = require "xxhash"

local floor, side, gamma = math.floor, formulas.side, formulas.gamma

-- In compressed rows. A row has 1 to 32 entries, scattered over the 4,096 columns from the diagonal on.
local function sparse_matrix(gpu, rows)
  local lengths = uniform(gpu, rows, 1):map(function(u) return 1 + floor(u * 32) end)
  local starts = gpu.concat({ 1 }, lengths):cumsum():astype("i32"):eval()
  local entries = starts[rows + 1] - 1
  local offsets, columns = uniform(gpu, entries, 2), gpu.zeros(entries, "i32")
  gpu.each(rows, function(i)
    for k = starts[i], starts[i + 1] - 1 do columns[k] = (i - 1 + floor(offsets[k] * 4096)) % rows + 1 end
  end)
  return starts, columns, uniform(gpu, entries, 3)
end

local function diffuse(n)
  local neighbours = n(-1, 0, 0) + n(1, 0, 0) + n(0, -1, 0) + n(0, 1, 0) + n(0, 0, -1) + n(0, 0, 1)
  return n(0, 0, 0) + 0.1 * (neighbours - 6 * n(0, 0, 0))
end

return {
  { name = "lookup", setup = function(gpu, scale, options)
    local pixels = uniform(gpu, (1 << 28) // scale, 1):map(function(u) return floor(u * 256) end, "u8"):eval()
    local function tone(level) return gamma[level + 1] end
    return function() return pixels:map(tone, with(options, { dtype = "u8" })):eval() end, pixels, tone
  end },
  { name = "hash", setup = function(gpu, scale, options)
    local keys = gpu.range((1 << 27) // scale):eval()
    return function() return keys:map(xxhash, options):eval() end, keys, xxhash
  end },
  { name = "sparse product", setup = function(gpu, scale, options)
    local rows = (1 << 22) // scale
    local starts, columns, values = sparse_matrix(gpu, rows)
    local row_times_x = formulas.row_product(starts, columns, values, uniform(gpu, rows, 4))
    return function() return gpu.generate(rows, row_times_x, with(options, { dtype = "f32" })):eval() end, row_times_x
  end },
  { name = "diffusion", setup = function(gpu, scale, options)
    local shape, steps = { side(256, scale), side(256, scale), 256 }, 1000
    local first = gpu.generate(shape, function(i, j, k) return formulas.standing_wave(i, j, k, shape) end, "f32"):eval()
    options = with(options, { edge = "clamp" })
    return function()
      local grid = first:copy()
      for _ = 1, steps do
        local old <close> = grid
        grid = old:stencil(diffuse, options)
      end
      return grid:eval()
    end, first, steps
  end },
  { name = "record sort", setup = function(gpu, scale, options)
    local n = (1 << 24) // scale
    local particles = gpu.zip {
      id = gpu.range(n):astype("i32"), depth = uniform(gpu, n, 1), x = uniform(gpu, n, 2), y = uniform(gpu, n, 3),
    }:eval()
    local function depth(particle) return particle.depth end
    return function() return particles:sort(with(options, { key = depth })):eval() end, particles
  end },
}
