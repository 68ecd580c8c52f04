---@meta gpu.core
-- The C functions that the files in lua/gpu/ are written on, for editors. This file is not embedded.

---@alias gpu.Dtype "f64"|"f32"|"i64"|"i32"|"i16"|"i8"|"u32"|"u16"|"u8"|"bool"
---@alias gpu.Shape integer|integer[]

---@class gpu.Device
---@field id string
---@field name string
---@field backend "cuda"|"opencl"
---@field kind "gpu"|"cpu"
---@field fp64 boolean
---@field memory integer bytes
---@field max_allocation integer bytes
---@field shared_memory integer bytes for each group
---@field compute_units integer
---@field max_threads integer in a group

---@class gpu.Array
---@field shape integer[]
---@field dtype gpu.Dtype
---@field device gpu.Device
---@field [integer] number|boolean|gpu.Array

---@class gpu.Stats
---@field builds integer
---@field disk_hits integer
---@field launches integer
---@field bytes_up integer
---@field bytes_down integer
---@field bytes_live integer
---@field bytes_reserved integer
---@field seconds table<"setup"|"translate"|"build"|"marshal"|"allocate"|"transfer", number>

--- A function or an array with the values of one moment, for a kernel to call. Closing it releases them.
---@class gpu.Bound

---@class gpu.core
---@field methods table<string, function> what `array:name()` finds
---@field metatable table the arrays'
---@field intrinsics table<string, function> what device code can call
---
--- Arguments and errors
---@field raise fun(message: string) raises at the user's nearest line
---@field describe fun(value: any): string the value as a message shows it
---@field options fun(value: any, names: string[]): table? checks the keys; a string stands for {dtype = it}
---@field dtype fun(value: any): gpu.Dtype raises for anything else
---@field element fun(value: any, dtype: gpu.Dtype): number|boolean|nil as it would be stored; nil if it cannot be
---@field entry fun(fn: function): function wraps a public function, so that a tail call keeps the caller's line
---
--- Making arrays
---@field array fun(data: gpu.Array|any[], dtype?: gpu.Dtype, like?: gpu.Array): gpu.Array copies only a table
---@field fromtable fun(data: table, dtype?: gpu.Dtype): gpu.Array takes no notice of the configured precision
---@field frombytes fun(bytes: string, dtype: gpu.Dtype, shape?: gpu.Shape): gpu.Array
---@field empty fun(shape: gpu.Shape, dtype: gpu.Dtype, like: gpu.Array): gpu.Array uninitialised, on that device
---@field copy fun(array: gpu.Array|table): gpu.Array
---@field to fun(array: gpu.Array|table, device: gpu.Device|string): gpu.Array
---@field slice fun(array: gpu.Array|table, first: integer, last?: integer): gpu.Array
---@field reshape fun(array: gpu.Array|table, shape: gpu.Shape): gpu.Array
---
--- Using them
---@field is_array fun(value: any): boolean raises for a freed one
---@field count fun(array: gpu.Array): integer of all its elements
---@field totable fun(array: gpu.Array|table, into?: table): table
---@field tobytes fun(array: gpu.Array|table): string
---@field assign fun(target: gpu.Array, source: gpu.Array|table) an array must have the target's dtype
---@field eval fun(array: gpu.Array|table): gpu.Array
---@field free fun(array: gpu.Array)
---
--- Functions over arrays
---@field map fun(...: any): gpu.Array, ... the inputs, the function, and perhaps options
---@field generate fun(shape: gpu.Shape, f: function, options?: gpu.Dtype|table): gpu.Array, ...
---@field each fun(shape: gpu.Shape, f: function, options?: table)
---@field source fun(array: gpu.Array, target?: "cuda"|"opencl"): string of a pending array
---@field ir fun(array: gpu.Array, target?: "cuda"|"opencl"): string the same, as the compiler's IR
---
--- Kernels
---@field bind_array fun(array: gpu.Array): gpu.Bound, integer also how many elements it loads at once
---@field launch fun(like: gpu.Array, groups: integer, threads: integer, kernel: function, ...: any) unchecked
---@field on_gpu fun(array: gpu.Array): boolean whether its device takes the GPU schedules
---@field thresholds fun(bound: gpu.Bound): number[] what a bound function compares things with
---@field try fun(f: function, a: any, b: any, limit: integer): any nil if f raises or passes `limit` instructions
---
--- Devices and settings
---@field clock fun(): number seconds
---@field devices fun(): gpu.Device[]
---@field device fun(): gpu.Device
---@field use fun(device: gpu.Device|string): gpu.Device
---@field info fun(): string
---@field sync fun()
---@field stats fun(): gpu.Stats
---@field reset_stats fun()
---@field configure fun(settings: table)
---@field testing fun(switches: { gpu_schedule?: boolean, fusion?: boolean })
local core = {}

---@param like gpu.Array gives the device
---@param f function of `count` elements of `dtype`
---@param dtype gpu.Dtype
---@param count integer
---@param options? table
---@return gpu.Bound
---@return integer? behaviour a key to it, unless it depends on memory
---@return gpu.Dtype ... of the results
function core.bind_function(like, f, dtype, count, options) end -- luacheck: no unused args

return core
