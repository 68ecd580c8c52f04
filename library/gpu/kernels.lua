---@meta _
-- Explicit kernels, what their threads can call, and hand-written programs.

---@class gpu
---@field atomic gpu.Atomic Indivisible changes to one element.
---@field group gpu.Group Operations that all the threads of a group do together.
---@field warp gpu.Warp Operations that all the lanes of a warp do together.
---@field wide gpu.Wide Loads and stores of several elements at once.
local gpu = {}

---@alias gpu.Language "cuda"|"opencl"

--- How many threads a launch has. Each value is a count or a list of up to three, and dimension 1 varies fastest.
---@class gpu.Geometry
---@field groups? gpu.Shape How many groups there are.
---@field threads? gpu.Shape How many threads a group has.
---@field size? gpu.Shape How many threads there are in all, in place of `groups`.

---@class gpu.LaunchOptions: gpu.Geometry, gpu.FunctionOptions

--- A function that runs once for each thread. Call it with a geometry, and then its arguments.
---@class gpu.Kernel
---@overload fun(options: gpu.LaunchOptions, ...: any)
local Kernel = {}

--- Makes a kernel of a function, which runs once for each thread, for its writes.
---@param f function
---@param options? gpu.FunctionOptions
---@return gpu.Kernel
function gpu.kernel(f, options) end

--- The kernel's text for these arguments. A geometry may come before them.
---@param target gpu.Language
---@param ... any
---@return string
function Kernel:source(target, ...) end

--- The thread's position among all threads, from 1.
---@param dimension? integer 1 by default
---@return integer
function gpu.global_id(dimension) end

--- The thread's position in its group, from 1.
---@param dimension? integer 1 by default
---@return integer
function gpu.local_id(dimension) end

--- The position of the thread's group, from 1.
---@param dimension? integer 1 by default
---@return integer
function gpu.group_id(dimension) end

--- How many threads there are.
---@param dimension? integer 1 by default
---@return integer
function gpu.global_size(dimension) end

--- How many threads a group has.
---@param dimension? integer 1 by default
---@return integer
function gpu.local_size(dimension) end

--- How many groups there are.
---@param dimension? integer 1 by default
---@return integer
function gpu.group_count(dimension) end

--- Memory inside a device function. It is indexed as an array is, and has no methods.
---@class gpu.Memory
---@field shape integer[] The length of each axis.
---@field dtype gpu.PlainDtype The type of the elements.
---@field [integer] any An element, or a row.
---@operator len: integer

--- An array for the group, which starts undefined. As an argument of a program's kernel, its local memory.
---@param dtype gpu.PlainDtype
---@param shape gpu.Shape
---@return gpu.Memory
function gpu.shared(dtype, shape) end

--- An array of zeros for the thread.
---@param dtype gpu.PlainDtype
---@param shape gpu.Shape
---@return gpu.Memory
function gpu.private(dtype, shape) end

--- Waits for the group, which then sees all that its threads wrote.
function gpu.barrier() end

--- Makes other groups see the thread's earlier writes before its later ones.
function gpu.fence() end

--- Builds the function for this value, which it returns.
---@generic T
---@param value T
---@return T
function gpu.static(value) end

--- What is running the function. A branch for another target is never compiled.
---@return gpu.Language|"lua"
function gpu.target() end

---@class gpu.Atomic
local atomic = {}

--- `a[i] = a[i] + value`, as one step. Returns the old element.
---@param a gpu.Data
---@param i integer
---@param value number
---@return number old
function atomic.add(a, i, value) end

--- `a[i] = a[i] - value`, as one step. Returns the old element.
---@param a gpu.Data
---@param i integer
---@param value number
---@return number old
function atomic.sub(a, i, value) end

--- `a[i] = math.min(a[i], value)`, as one step. Returns the old element.
---@param a gpu.Data
---@param i integer
---@param value number
---@return number old
function atomic.min(a, i, value) end

--- `a[i] = math.max(a[i], value)`, as one step. Returns the old element.
---@param a gpu.Data
---@param i integer
---@param value number
---@return number old
function atomic.max(a, i, value) end

--- `a[i] = a[i] & value`, as one step. Returns the old element.
---@param a gpu.Data
---@param i integer
---@param value integer
---@return integer old
function atomic.band(a, i, value) end

--- `a[i] = a[i] | value`, as one step. Returns the old element.
---@param a gpu.Data
---@param i integer
---@param value integer
---@return integer old
function atomic.bor(a, i, value) end

--- `a[i] = a[i] ~ value`, as one step. Returns the old element.
---@param a gpu.Data
---@param i integer
---@param value integer
---@return integer old
function atomic.bxor(a, i, value) end

--- `a[i] = value`, as one step. Returns the old element.
---@param a gpu.Data
---@param i integer
---@param value number
---@return number old
function atomic.exchange(a, i, value) end

--- `a[i] = value` if `a[i] == expected`, as one step. Returns the old element.
---@param a gpu.Data
---@param i integer
---@param expected number
---@param value number
---@return number old
function atomic.cas(a, i, expected, value) end

--- Reads a whole element, past any cache.
---@param a gpu.Data
---@param i integer
---@return number
function atomic.load(a, i) end

--- Writes a whole element, past any cache.
---@param a gpu.Data
---@param i integer
---@param value number
function atomic.store(a, i, value) end

---@class gpu.Group
local group = {}

--- Combines the values of all the group's threads, in order. Every thread gets the result.
---@generic T
---@param value T
---@param f fun(a: T, b: T): T
---@return T
function group.reduce(value, f) end

--- Combines the values of the group's threads up to this one, and with it.
---@generic T
---@param value T
---@param f fun(a: T, b: T): T
---@return T
function group.scan(value, f) end

--- The value of the thread `id`, which counts through the whole group.
---@generic T
---@param value T
---@param id integer
---@return T
function group.broadcast(value, id) end

--- Whether the condition holds in any thread of the group.
---@param condition any
---@return boolean
function group.any(condition) end

--- Whether the condition holds in every thread of the group.
---@param condition any
---@return boolean
function group.all(condition) end

---@class gpu.Warp
local warp = {}

--- The lanes of a warp: 32 on NVIDIA's devices, and 1 elsewhere.
---@return integer
function warp.size() end

--- The thread's position in its warp, from 1.
---@return integer
function warp.lane() end

--- That lane's value; the thread's own if there is no such lane.
---@generic T
---@param value T
---@param lane integer
---@return T
function warp.shuffle(value, lane) end

--- An integer with bit `lane - 1` set for each lane in which the condition holds.
---@param condition any
---@return integer
function warp.ballot(condition) end

--- As `ballot`, for the lanes whose `n` has the same lowest bits as this one's.
---@param n integer
---@param bits integer a constant up to 32
---@return integer
function warp.match(n, bits) end

--- A barrier for the warp alone.
function warp.sync() end

--- Combines the values of all the warp's lanes, in order. Every lane gets the result.
---@generic T
---@param value T
---@param f fun(a: T, b: T): T
---@return T
function warp.reduce(value, f) end

--- Combines the values of the warp's lanes up to this one, and with it.
---@generic T
---@param value T
---@param f fun(a: T, b: T): T
---@return T
function warp.scan(value, f) end

---@class gpu.Wide
local wide = {}

--- The `n` elements of run `k`: `a[(k - 1) * n + 1]` to `a[k * n]`.
---@param a gpu.Data
---@param k integer
---@param n integer a constant power of two up to 64
---@return any ...
function wide.load(a, k, n) end

--- Writes the values as run `k` of that many elements.
---@param a gpu.Data
---@param k integer
---@param ... number|boolean
function wide.store(a, k, ...) end

--- A program's text in one or both languages.
---@class gpu.Sources
---@field opencl? string In OpenCL C.
---@field cuda? string In CUDA C.

--- A hand-written kernel. It takes an optional geometry and then its arguments, and returns its outputs.
---@alias gpu.Entry fun(first?: gpu.Geometry|any, ...: any): gpu.Array, ...: gpu.Array

--- Asks a hand-written kernel's call to make an array.
---@class gpu.Output

--- Builds hand-written OpenCL C or CUDA C. One string is in the current device's language.
---@param sources string|gpu.Sources
---@return table<string, gpu.Entry> kernels by name
function gpu.program(sources) end

--- As an argument of a program's kernel, a new array of zeros, which the call returns.
---@param dtype gpu.PlainDtype
---@param shape gpu.Shape
---@return gpu.Output
function gpu.out(dtype, shape) end
