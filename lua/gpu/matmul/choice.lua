-- Chooses what computes a product of numbers: a kernel for thin ones, a vendor's library, or a tiled kernel.
local core = require "gpu.core"
local dtypes = require "gpu.dtypes"
local reductions = require "gpu.reductions"

local FEW, SHALLOW = 8, 16
local LEAST_WORKSPACE, MOST_WORKSPACE = 16 << 10, 32 << 20

--- Each takes long to start, which is not worth it for fewer multiplications than these.
local LIBRARIES = {
  cuda = { name = "cuBLAS", least_work = 1 << 21 },
  opencl = { name = "CLBlast", least_work = 1 << 27 },
}

--- False if the matrices are too large for the library.
local function by_library(left, right, product)
  local rows, inner, columns = product.rows, product.inner, product.columns
  local a <close>, b = core.reshape(left, { rows, inner }), core.reshape(right, { inner, columns })
  local _ <close> = b
  local result <close> = core.empty({ rows, columns }, product.dtype, left)
  local bytes = math.min(math.max(4 * (#left + #right), LEAST_WORKSPACE), MOST_WORKSPACE)
  local workspace <close> = left.device.backend == "cuda" and core.empty(bytes, "u8", left) or nil
  return core.gemm(a, b, result, workspace) and core.reshape(result, rows * columns)
end

--- Our thin kernels fuse with their input, and ours on a CPU are faster than CLBlast's.
local function uses_library(like, product, is_thin)
  local library = LIBRARIES[like.device.backend]
  if not library or product.count > 1 or not dtypes.is_float[product.dtype] then
    return false
  end
  local work = 1.0 * product.rows * product.inner * product.columns
  return core.has_library(like, library.name, is_thin or like.device.kind == "cpu" or work < library.least_work)
end

--- As in any sum, adding to 0 turns -0.0 into 0.0.
local function only_term(a, b) return 0 + a * b end

local function outer_product(left, right, dtype)
  local column <close> = core.reshape(left, { #left, 1 })
  local products <close> = core.map(column, right, only_term, dtypes.options[dtype])
  return core.reshape(products, #left * #right)
end

local function thin_schedule(product, on_gpu)
  local rows, inner, columns = product.rows, product.inner, product.columns
  if on_gpu then
    local thin = require "gpu.matmul.gpu_thin"
    return columns <= FEW and thin.narrow or rows <= FEW and thin.short
  end
  local thin = require "gpu.matmul.cpu_thin"
  return (columns == 1 or columns <= FEW and inner <= SHALLOW) and thin.narrow
    or rows <= FEW and columns > FEW and thin.short
end

--- Neither factor is empty, and each is flat, and of the product's type or else a narrower integer.
---@param left gpu.Array
---@param right gpu.Array
---@param product gpu.Product
---@return gpu.Array products flat
local function multiply(left, right, product)
  if product.count * product.rows * product.columns == 1 then
    return reductions.dot(left, right, { lazy = true }) --[[@as gpu.Array]]
  elseif product.inner == 1 and product.count == 1 then
    return outer_product(left, right, product.dtype)
  end
  local on_gpu = core.on_gpu(left)
  local thin = thin_schedule(product, on_gpu)
  local schedule = thin or require(on_gpu and "gpu.matmul.gpu_tiled" or "gpu.matmul.cpu_blocked").multiply
  return uses_library(left, product, thin) and by_library(left, right, product) or schedule(left, right, product)
end

return { multiply = multiply }
