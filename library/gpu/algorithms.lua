---@meta _
-- Maps, reductions and the other algorithms.

---@class gpu.Operations
local operations = {}

--- An array or a table; or a constant, which every element gets.
---@alias gpu.Input gpu.Data|number|boolean|string

--- An input of `map` after the second. An editor checks each argument against all the overloads, so naming strings
--- or arrays here would hide a wrong dtype in the options.
---@alias gpu.Extra table|number|boolean

--- A Lua value; or an array, with the option `axis` or `lazy`.
---@alias gpu.Reduced any

---@alias gpu.Combine fun(a: any, b: any): any
---@alias gpu.Predicate fun(element: any): any
---@alias gpu.Less fun(a: any, b: any): any

---@alias gpu.Map fun(...: any): any, ...
---@alias gpu.MapAs gpu.Dtype|gpu.MapOptions

--- `f(a[i], b[i], ...)` for each element of the inputs, whose shapes broadcast. Several results give several arrays.
---@param a gpu.Input
---@param f gpu.Map
---@param options? gpu.MapAs
---@return gpu.Array
---@return gpu.Array ...
---@overload fun(a: gpu.Input, b: gpu.Input, f: gpu.Map, options?: gpu.MapAs): gpu.Array, ...: gpu.Array
---@overload fun(a: gpu.Input, b: gpu.Input, c: gpu.Extra, f: gpu.Map, options?: gpu.MapAs): gpu.Array, ...: gpu.Array
---@overload fun(a: gpu.Input, b: gpu.Input, c: gpu.Extra, d: gpu.Extra, ...: any): gpu.Array, ...: gpu.Array
function operations.map(a, f, options) end

--- Combines all the elements, in order, with an associative function.
---@param a gpu.Data
---@param f gpu.Combine
---@param options? gpu.Dtype|gpu.ReduceOptions
---@return gpu.Reduced
function operations.reduce(a, f, options) end

--- The sum. Integers accumulate as `i64`, and booleans count as 0 and 1.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return gpu.Reduced
function operations.sum(a, options) end

--- The product. Integers accumulate as `i64`, and booleans count as 0 and 1.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return gpu.Reduced
function operations.prod(a, options) end

--- The least element. NaN propagates.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return gpu.Reduced
function operations.min(a, options) end

--- The greatest element. NaN propagates.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return gpu.Reduced
function operations.max(a, options) end

--- The index of the first least element, counting in storage order.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return gpu.Reduced
function operations.argmin(a, options) end

--- The index of the first greatest element, counting in storage order.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return gpu.Reduced
function operations.argmax(a, options) end

--- The arithmetic mean.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return gpu.Reduced
function operations.mean(a, options) end

--- The population variance.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return gpu.Reduced
function operations.var(a, options) end

--- Whether any element is true. As in Lua, 0 is.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return gpu.Reduced
function operations.any(a, options) end

--- Whether every element is true. As in Lua, 0 is.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return gpu.Reduced
function operations.all(a, options) end

--- How many elements are true, or make `f` true.
---@param a gpu.Data
---@param f? gpu.Predicate
---@param options? gpu.Dtype|gpu.CountOptions
---@return gpu.Reduced
---@overload fun(a: gpu.Data, options: gpu.Dtype|gpu.CountOptions): gpu.Reduced
function operations.count(a, f, options) end

--- The sum of the products of two arrays of one shape, or of two vectors.
---@param a gpu.Data
---@param b gpu.Data
---@param options? gpu.Dtype|gpu.ReductionOptions
---@return gpu.Reduced
function operations.dot(a, b, options) end

--- Each element combined, in order, with all those before it, by an associative function.
---@param a gpu.Data
---@param f gpu.Combine
---@param options? gpu.Dtype|gpu.ScanOptions
---@return gpu.Array
function operations.scan(a, f, options) end

--- The running sums.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.CumsumOptions
---@return gpu.Array
function operations.cumsum(a, options) end

--- `a[i + 1] - a[i]`: one element fewer.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ResultOptions
---@return gpu.Array
function operations.diff(a, options) end

--- The elements for which `f` gives a true value, in order.
---@param a gpu.Data
---@param f gpu.Predicate
---@param options? gpu.Dtype|gpu.ResultOptions
---@return gpu.Array
function operations.filter(a, f, options) end

--- The elements for which `f` gives a true value, and the others, each in order.
---@param a gpu.Data
---@param f gpu.Predicate
---@param options? gpu.Dtype|gpu.ResultOptions
---@return gpu.Array chosen
---@return gpu.Array others
function operations.partition(a, f, options) end

--- The array without the elements that equal the one before them.
---@param a gpu.Data
---@param options? gpu.Dtype|gpu.ResultOptions
---@return gpu.Array
function operations.unique(a, options) end

--- The first index at which `f` gives a true value, or nil.
---@param a gpu.Data
---@param f gpu.Predicate
---@param options? gpu.FunctionOptions
---@return integer?
function operations.find(a, f, options) end

--- A new array of the elements in order. The sort is stable, and NaN comes last.
---@param a gpu.Data
---@param less? gpu.Less
---@param options? gpu.Dtype|gpu.SortOptions
---@return gpu.Array
---@overload fun(a: gpu.Data, options: gpu.Dtype|gpu.SortOptions): gpu.Array
function operations.sort(a, less, options) end

--- The indices of the elements in sorted order.
---@param a gpu.Data
---@param less? gpu.Less
---@param options? gpu.Dtype|gpu.SortOptions
---@return gpu.Array
---@overload fun(a: gpu.Data, options: gpu.Dtype|gpu.SortOptions): gpu.Array
function operations.argsort(a, less, options) end

--- For each value, the first index of sorted `a` whose element does not come before it, or `#a + 1`.
---@param a gpu.Data
---@param values gpu.Input
---@param less? gpu.Less
---@param options? gpu.Dtype|gpu.SortOptions
---@return any # an array in the shape of `values`, or one integer for one value
---@overload fun(a: gpu.Data, values: gpu.Input, options: gpu.Dtype|gpu.SortOptions): any
function operations.search(a, values, less, options) end

--- The elements, or rows, at these indices, in the shape of the indices.
---@param a gpu.Data
---@param indices gpu.Data
---@param options? gpu.GatherOptions
---@return gpu.Array
function operations.gather(a, indices, options) end

--- Writes each value at its index, in place: `a[j] = value`, or `a[j] = f(a[j], value)`.
---@param a gpu.Data
---@param indices gpu.Data
---@param values gpu.Input
---@param f? gpu.Combine
---@param options? gpu.Dtype|gpu.ResultOptions
---@return gpu.Array a
---@overload fun(a: gpu.Data, indices: gpu.Data, values: gpu.Input, options: gpu.Dtype|gpu.ResultOptions): gpu.Array
function operations.scatter(a, indices, values, f, options) end

--- How many elements lie in each of `bins` equal bins.
---@param a gpu.Data
---@param bins number
---@param options? gpu.HistogramOptions
---@return gpu.Array
function operations.histogram(a, bins, options) end

--- The distinct keys in order, and the reduction of each one's values by an associative function.
---@param keys gpu.Data
---@param values gpu.Data|number
---@param f gpu.Combine
---@param options? gpu.Dtype|gpu.CombineOptions
---@return gpu.Array keys
---@return gpu.Array reductions
function operations.reduce_by(keys, values, f, options) end

--- `f(n)` for each element, where `n(0, -1)` is the element at those offsets from it.
---@param a gpu.Data
---@param f fun(n: (fun(...: integer): any), ...: integer): any, ...
---@param options? gpu.Dtype|gpu.StencilOptions
---@return gpu.Array
---@return gpu.Array ...
function operations.stencil(a, f, options) end

--- The true convolution with the weights, in the shape of `a`.
---@param a gpu.Data
---@param weights gpu.Data
---@param options? gpu.Dtype|gpu.ConvolveOptions
---@return gpu.Array
function operations.convolve(a, weights, options) end

--- The product of matrices, vectors or stacks of matrices, by NumPy's rules.
---@param a gpu.Data
---@param b gpu.Data
---@param options? gpu.Dtype|gpu.ResultOptions
---@return gpu.Array|any # a Lua value, of two vectors
function operations.matmul(a, b, options) end

--- The Fourier transform, in one or two dimensions. Without `im` the input is real.
---@param re gpu.Data
---@param im? gpu.Data
---@param options? gpu.Float|gpu.FftOptions
---@return gpu.Array re
---@return gpu.Array im
---@overload fun(re: gpu.Data, options: gpu.Float|gpu.FftOptions): gpu.Array, gpu.Array
function operations.fft(re, im, options) end

--- The inverse Fourier transform.
---@param re gpu.Data
---@param im gpu.Data
---@param options? gpu.Float|gpu.FftOptions
---@return gpu.Array re
---@return gpu.Array im
function operations.ifft(re, im, options) end
