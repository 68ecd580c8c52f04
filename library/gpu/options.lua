---@meta _
-- Dtypes, shapes and the tables of options.

---@alias gpu.Float
---| "f64" # a double, as Lua's floats are
---| "f32" # a single

---@alias gpu.PlainDtype
---| gpu.Float
---| "i64" # as Lua's integers are
---| "i32"
---| "i16"
---| "i8"
---| "u32"
---| "u16"
---| "u8"
---| "bool"

--- The type of an array's elements.
---@alias gpu.Dtype
---| gpu.PlainDtype
---| "string"
---| "any" # a mix of numbers, booleans, strings and nils, each kept as it is
---| "record" # tables, with their metatables

--- A dtype; a table of them by field, for records; or a list of those, for several results.
---@alias gpu.Dtypes gpu.Dtype|table

--- A count, or a list of counts. A whole float such as `1e6` is a count.
---@alias gpu.Shape number|number[]

--- What is read outside an array: that number, or an element.
---@alias gpu.Edge
---| number
---| "clamp" # the nearest element
---| "wrap" # the array repeats
---| "mirror" # the array is reflected, without repeating its end

---@class gpu.ArrayOptions
---@field dtype? gpu.Dtypes Of the elements.

--- The options of every call that takes a function.
---@class gpu.FunctionOptions
---@field precision? gpu.Float `"f32"` makes plain floats, and those in input tables, single.
---@field fast? boolean Allows fused multiply-adds, and approximate `f32` mathematics.
---@field checks? boolean `false` drops the range checks, so an index out of range is undefined.
---@field steps? number|false How many times an element's loops may repeat in all.
---@field seed? integer Fixes the streams of `math.random`.
---@field depth? integer How deep an element's recursion may go.
---@field capacity? integer How many elements a table that grows may have.

---@class gpu.ResultOptions: gpu.FunctionOptions
---@field dtype? gpu.Dtypes Of the result.

---@class gpu.MapOptions: gpu.ResultOptions
---@field index? boolean Appends the element's indices to the function's arguments.

---@class gpu.StencilOptions: gpu.MapOptions
---@field edge? gpu.Edge|{ result: any }|boolean|string|table What lies outside, or the result beside it. 0 by default.

---@class gpu.ConvolveOptions
---@field edge? gpu.Edge|{ result: any } What lies outside, or the result beside it. 0 by default.
---@field dtype? gpu.Dtype Of the result.
---@field precision? gpu.Float `"f32"` makes the floats in tables single.
---@field fast? boolean Allows fused multiply-adds.

---@class gpu.ReductionOptions
---@field dtype? gpu.Dtypes Of the accumulator.
---@field axis? integer Reduces each line along this axis, and gives an array without it.
---@field lazy? boolean Gives an array of one element, without waiting.

---@class gpu.CountOptions: gpu.ReductionOptions, gpu.FunctionOptions

--- The options of every call that combines elements with a function.
---@class gpu.CombineOptions: gpu.ResultOptions
---@field init? any Combined once, first.
---@field associative? boolean `true` skips the trial that catches a function that is not associative.

---@class gpu.ReduceOptions: gpu.CombineOptions, gpu.ReductionOptions

---@class gpu.CumsumOptions: gpu.ResultOptions
---@field init? any Combined once, first.
---@field exclusive? boolean Leaves each element out of its own prefix.

---@class gpu.ScanOptions: gpu.CumsumOptions, gpu.CombineOptions

---@class gpu.SortOptions: gpu.ResultOptions
---@field key? fun(element: any): any Gives what is compared in place of the element.
---@field descending? boolean Reverses the order. Equal elements still keep theirs.

---@class gpu.GatherOptions
---@field checks? boolean `false` skips the test of the indices.

---@class gpu.HistogramOptions
---@field min? number The lower edge of the first bin. The data's least by default.
---@field max? number The upper edge of the last bin, which holds it. The data's greatest by default.

---@class gpu.FftOptions
---@field dtype? gpu.Float Of the results, and of the arithmetic.
---@field precision? gpu.Float What tables and integer arrays count as.

---@class gpu.RandomOptions
---@field seed? integer The same seed gives the same numbers. By default one is drawn from `math.random`.
---@field dtype? gpu.Float `f64` by default.
---@field normal? boolean Gives normal numbers, with mean 0 and variance 1.

---@class gpu.StackOptions
---@field axis? integer Where the new axis goes. 1 by default.
