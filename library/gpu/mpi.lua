---@meta gpu.mpi

--- Arrays that are split by rows over the ranks of an MPI job. Every rank must make the same calls.
---@class gpu.mpi
---@field rank integer This process's number, from 0.
---@field size integer How many ranks there are.
local cluster = {}

--- An array of which each rank holds some rows. Its shape and length are those of the whole.
---@class gpu.mpi.Array: gpu.Array
---@field first integer The index in the whole array of this rank's first row.
---@operator add(any): gpu.mpi.Array
---@operator sub(any): gpu.mpi.Array
---@operator mul(any): gpu.mpi.Array
---@operator div(any): gpu.mpi.Array
---@operator idiv(any): gpu.mpi.Array
---@operator mod(any): gpu.mpi.Array
---@operator pow(any): gpu.mpi.Array
---@operator band(any): gpu.mpi.Array
---@operator bor(any): gpu.mpi.Array
---@operator bxor(any): gpu.mpi.Array
---@operator shl(any): gpu.mpi.Array
---@operator shr(any): gpu.mpi.Array
---@operator unm: gpu.mpi.Array
---@operator bnot: gpu.mpi.Array
---@operator len: integer
local split = {}

--- What this rank has exchanged with the others.
---@class gpu.mpi.Stats
---@field bytes_sent integer Of messages, less MPI's own headers and the votes.
---@field bytes_received integer Likewise.
---@field votes integer How many times the ranks have met, each in one reduction of 40 bytes.

--- As `gpu.generate`. Each rank computes its own rows.
---@param shape gpu.Shape
---@param f fun(i: integer, j: integer, ...: integer): any, ...
---@param options? gpu.Dtype|gpu.ResultOptions
---@return gpu.mpi.Array
---@return gpu.mpi.Array ...
function cluster.generate(shape, f, options) end

--- As `gpu.random`, with the same numbers at any number of ranks.
---@param shape gpu.Shape
---@param options? gpu.Float|gpu.RandomOptions
---@return gpu.mpi.Array
function cluster.random(shape, options) end

--- Sends each rank its rows of rank 0's table or array. The other ranks' arguments are ignored.
---@param data? gpu.Data
---@param options? gpu.Dtype|gpu.ArrayOptions
---@return gpu.mpi.Array
function cluster.spread(data, options) end

--- This rank's counters.
---@return gpu.mpi.Stats
function cluster.stats() end

--- Sets them to zero.
function cluster.reset_stats() end

--- A view of this rank's rows, as an ordinary array. Needs no other rank.
---@param a gpu.mpi.Array
---@return gpu.Array
function split.part(a) end

--- The whole array, as an ordinary one on every rank.
---@param a gpu.mpi.Array
---@return gpu.Array
function split.collect(a) end

--- `f(a[i], b[i], ...)` for each element. The other inputs may be split or not.
---@param a gpu.mpi.Array
---@param f gpu.Map
---@param options? gpu.MapAs
---@return gpu.mpi.Array
---@return gpu.mpi.Array ...
---@overload fun(a: gpu.mpi.Array, b: gpu.Input, ...: any): gpu.mpi.Array, ...: gpu.mpi.Array
function split.map(a, f, options) end

--- `f(n)` for each element. The ranks exchange the rows that it reads past their own.
---@param a gpu.mpi.Array
---@param f fun(n: (fun(...: integer): any), ...: integer): any, ...
---@param options? gpu.Dtype|gpu.StencilOptions
---@return gpu.mpi.Array
---@return gpu.mpi.Array ...
function split.stencil(a, f, options) end

--- Each element combined, in order, with all those before it on any rank.
---@param a gpu.mpi.Array
---@param f gpu.Combine
---@param options? gpu.Dtype|gpu.ScanOptions
---@return gpu.mpi.Array
function split.scan(a, f, options) end

--- The running sums.
---@param a gpu.mpi.Array
---@param options? gpu.Dtype|gpu.CumsumOptions
---@return gpu.mpi.Array
function split.cumsum(a, options) end

--- The elements for which `f` gives a true value. Each stays on its rank.
---@param a gpu.mpi.Array
---@param f gpu.Predicate
---@param options? gpu.Dtype|gpu.ResultOptions
---@return gpu.mpi.Array
function split.filter(a, f, options) end

--- Those, and the others.
---@param a gpu.mpi.Array
---@param f gpu.Predicate
---@param options? gpu.Dtype|gpu.ResultOptions
---@return gpu.mpi.Array chosen
---@return gpu.mpi.Array others
function split.partition(a, f, options) end

--- A view of one dimension, whose elements are the rows as sequences.
---@param a gpu.mpi.Array
---@return gpu.mpi.Array
function split.rows(a) end

--- A view of one field of an array of records.
---@param a gpu.mpi.Array
---@param name string|integer
---@return gpu.mpi.Array
function split.field(a, name) end

--- A new array of the same elements.
---@param a gpu.mpi.Array
---@return gpu.mpi.Array
function split.copy(a) end

--- A new array of another dtype.
---@param a gpu.mpi.Array
---@param dtype gpu.Dtypes
---@return gpu.mpi.Array
function split.astype(a, dtype) end

--- Replaces the elements in place, with those of an array that may be split or not.
---@param a gpu.mpi.Array
---@param source gpu.Data
---@return gpu.mpi.Array a
function split.assign(a, source) end

--- Sets every element, in place.
---@param a gpu.mpi.Array
---@param value any
---@return gpu.mpi.Array a
function split.fill(a, value) end

--- Starts computing this rank's rows, without waiting for them.
---@param a gpu.mpi.Array
---@return gpu.mpi.Array a
function split.eval(a) end

return cluster
