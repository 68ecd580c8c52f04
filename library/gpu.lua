---@meta gpu
-- The public API, for editors. These files are never run. This one has the functions that make arrays.

--- Runs ordinary Lua functions over arrays on a GPU.
---@class gpu: gpu.Operations
local gpu = {}

--- Copies a table. The dtype comes from all its elements, and nested sequences give more dimensions.
---@param data gpu.Data
---@param options? gpu.Dtype|gpu.ArrayOptions
---@return gpu.Array
function gpu.array(data, options) end

--- An array of zeros, `f64` by default.
---@param shape gpu.Shape
---@param options? gpu.Dtype|gpu.ArrayOptions
---@return gpu.Array
function gpu.zeros(shape, options) end

--- An array that holds one value everywhere. The dtype follows the value.
---@param shape gpu.Shape
---@param value number|boolean|string|table
---@param options? gpu.Dtype|gpu.ArrayOptions
---@return gpu.Array
function gpu.full(shape, value, options) end

--- The numbers that `for x = first, last, step` gives. With one argument, those from 1 to it.
---@param first number
---@param last number
---@param step? number
---@return gpu.Array
---@overload fun(last: number): gpu.Array
function gpu.range(first, last, step) end

--- Random floats: uniform in [0, 1), or normal.
---@param shape gpu.Shape
---@param options? gpu.Float|gpu.RandomOptions
---@return gpu.Array
function gpu.random(shape, options) end

--- An array from raw bytes, in `string.pack`'s native layout.
---@param bytes string
---@param dtype gpu.PlainDtype
---@param shape? gpu.Shape one dimension by default
---@return gpu.Array
function gpu.frombytes(bytes, dtype, shape) end

--- The array in a NumPy `.npy` file.
---@param path string
---@return gpu.Array
function gpu.load(path) end

--- `f(i [, j, ...])` for each position. Several results give several arrays.
---@param shape gpu.Shape
---@param f fun(i: integer, j: integer, ...: integer): any, ...
---@param options? gpu.Dtype|gpu.ResultOptions
---@return gpu.Array
---@return gpu.Array ...
function gpu.generate(shape, f, options) end

--- A parallel `for`: calls `f(i [, j, ...])` once for each position, for its writes.
---@param shape gpu.Shape
---@param f fun(i: integer, j: integer, ...: integer): ...
---@param options? gpu.Dtype|gpu.ResultOptions
function gpu.each(shape, f, options) end

--- Records made of arrays of one shape: `gpu.zip(a, b)`, or `gpu.zip { x = a, y = b }`.
---@param first gpu.Data
---@param ... gpu.Data
---@return gpu.Array
function gpu.zip(first, ...) end

--- Joins arrays of one shape along a new axis.
---@param arrays gpu.Data[]
---@param options? gpu.StackOptions
---@return gpu.Array
function gpu.stack(arrays, options) end

--- An array of zeros in page-locked host memory, which `assign` copies to and from without blocking.
---@param shape gpu.Shape
---@param options? gpu.PlainDtype|gpu.ArrayOptions `f64` by default
---@return gpu.Array
function gpu.pinned(shape, options) end

return gpu
