-- Chooses what computes a product of numbers: a kernel for thin ones, a vendor's library, or a tiled kernel.
local core = require "gpu.core"
local dtypes = require "gpu.dtypes"
local reductions = require "gpu.reductions"

local FEW, FEW_ON_CPU, SHALLOW = 8, 3, 16
local LARGEST_INT = (1 << 31) - 1
local LEAST_WORKSPACE, MOST_WORKSPACE = 16 << 10, 32 << 20

--- For each back end: its library, and whether that can take a product and is worth its start.
local LIBRARIES = {
  cuda = {
    name = "cuBLAS",
    can = function(product) return math.max(product.rows, product.inner, product.columns) <= LARGEST_INT end,
    pays = function(work) return work >= 1 << 21 end,
  },
  opencl = {
    name = "CLBlast",
    can = function(product, left, right)
      return math.max(#left, #right, product.rows * product.columns) <= LARGEST_INT
    end,
    pays = function(work, device) return device.kind == "gpu" and work >= 1 << 27 end,
  },
}

local function by_library(left, right, product)
  local rows, inner, columns = product.rows, product.inner, product.columns
  local a <close>, b = core.reshape(left, { rows, inner }), core.reshape(right, { inner, columns })
  local _ <close> = b
  local result <close> = core.empty({ rows, columns }, product.dtype, left)
  local bytes = math.min(math.max(4 * (#left + #right), LEAST_WORKSPACE), MOST_WORKSPACE)
  local workspace <close> = left.device.backend == "cuda" and core.empty(bytes, "u8", left) or nil
  core.gemm(a, b, result, workspace)
  return core.reshape(result, rows * columns)
end

local function thin_schedule(product, on_gpu)
  local rows, inner, columns = product.rows, product.inner, product.columns
  if on_gpu then
    local thin = require "gpu.matmul.gpu_thin"
    return columns <= FEW and thin.narrow or rows <= FEW and thin.short
  end
  local thin = require "gpu.matmul.cpu_thin"
  return (columns == 1 or columns <= FEW and inner <= SHALLOW) and thin.narrow
    or rows <= FEW_ON_CPU and columns > FEW and thin.short
end

--- Neither factor is empty, and each is flat, and of the product's type or else a narrower integer.
---@param left gpu.Array
---@param right gpu.Array
---@param product gpu.Product
---@return gpu.Array products flat
local function multiply(left, right, product)
  if product.count * product.rows * product.columns == 1 then
    return reductions.dot(left, right, { lazy = true }) --[[@as gpu.Array]]
  end
  local on_gpu, device = core.on_gpu(left), left.device
  local thin, library = thin_schedule(product, on_gpu), LIBRARIES[device.backend]
  if library and product.count == 1 and dtypes.is_float[product.dtype] and library.can(product, left, right) then
    local pays = not thin and library.pays(1.0 * product.rows * product.inner * product.columns, device)
    if core.has_library(left, library.name, not pays) then
      return by_library(left, right, product)
    end
  end
  return (thin or require(on_gpu and "gpu.matmul.gpu_tiled" or "gpu.matmul.cpu_blocked").multiply)(left, right, product)
end

return { multiply = multiply }
