---@meta _
-- Arrays, and the operations that view, copy and change them.

--- What takes an array first, and so is both `gpu.op(a, ...)` and `a:op(...)`.
---@class gpu.Operations
local operations = {}

--- Elements of one dtype on a device. It reads like a sequence, and its operators work element by element.
---@class gpu.Array: gpu.Operations
---@field shape integer[] The length of each axis.
---@field dtype gpu.Dtype|any The type of the elements. It can be passed wherever a dtype is asked for.
---@field device gpu.Device Where they are.
---@field [integer] any An element, or a view of a row.
---@operator add(any): gpu.Array
---@operator sub(any): gpu.Array
---@operator mul(any): gpu.Array
---@operator div(any): gpu.Array
---@operator idiv(any): gpu.Array
---@operator mod(any): gpu.Array
---@operator pow(any): gpu.Array
---@operator band(any): gpu.Array
---@operator bor(any): gpu.Array
---@operator bxor(any): gpu.Array
---@operator shl(any): gpu.Array
---@operator shr(any): gpu.Array
---@operator unm: gpu.Array
---@operator bnot: gpu.Array
---@operator len: integer

--- A table of elements, or of rows. Without this class an editor would ask a literal for the fields of an array.
---@class gpu.Table

--- An array, or a table that is copied to one.
---@alias gpu.Data gpu.Array|gpu.Table|table

--- The elements as plain, nested tables.
---@param a gpu.Data
---@param into? table is refilled and returned instead
---@return table
function operations.totable(a, into) end

--- The raw bytes, in `string.pack`'s native layout.
---@param a gpu.Data
---@return string
function operations.tobytes(a) end

--- Writes a NumPy `.npy` file. An old file is replaced only once the new one is whole.
---@param a gpu.Data
---@param path string
function operations.save(a, path) end

--- A view of the elements, or rows, from `first` to `last`.
---@param a gpu.Data
---@param first integer
---@param last? integer the end by default
---@return gpu.Array
function operations.slice(a, first, last) end

--- A view of the same elements in another shape.
---@param a gpu.Data
---@param shape gpu.Shape
---@return gpu.Array
function operations.reshape(a, shape) end

--- A view of one dimension, whose elements are the rows as sequences.
---@param a gpu.Data
---@return gpu.Array
function operations.rows(a) end

--- A view of one field of an array of records.
---@param a gpu.Data
---@param name string|integer
---@return gpu.Array
function operations.field(a, name) end

--- A new array of the same elements. It shares memory until one of the two is written.
---@param a gpu.Data
---@return gpu.Array
function operations.copy(a) end

--- A new array of another dtype. A value that the dtype cannot hold is a fault.
---@param a gpu.Data
---@param dtype gpu.Dtypes
---@return gpu.Array
function operations.astype(a, dtype) end

--- A copy on that device.
---@param a gpu.Data
---@param device gpu.Device|gpu.DeviceName
---@return gpu.Array
function operations.to(a, device) end

--- A new array with the axes reversed.
---@param a gpu.Data
---@return gpu.Array
function operations.transpose(a) end

--- A new array of the elements at one index along an axis, such as a colour channel.
---@param a gpu.Data
---@param index integer
---@param axis? integer 1 by default
---@return gpu.Array
function operations.take(a, index, axis) end

--- Joins arrays along the first axis, in the narrowest dtype that holds them all.
---@param a gpu.Data
---@param ... gpu.Data
---@return gpu.Array
function operations.concat(a, ...) end

--- Replaces the elements of `a` in place. The source has its shape, and may be computed from it.
---@param a gpu.Data
---@param source gpu.Data
---@return gpu.Array a
function operations.assign(a, source) end

--- Sets every element of `a`, in place.
---@param a gpu.Data
---@param value any
---@return gpu.Array a
function operations.fill(a, value) end

--- Starts computing a pending array, without waiting.
---@param a gpu.Data
---@return gpu.Array a
function operations.eval(a) end

--- Releases the array at once, as `<close>` does. Views and results pending on it are unharmed.
---@param a gpu.Array
function operations.free(a) end

--- The text of the kernel that computes a pending array.
---@param a gpu.Array
---@param target? gpu.Language
---@return string
function operations.source(a, target) end
