---@meta _
-- Devices, settings, streams and measurement.

---@class gpu
local gpu = {}

--- A device's id, such as `"cuda:0"` or `"opencl:1"`, or a sort of device, which picks the best of that sort.
---@alias gpu.DeviceName "cuda"|"opencl"|"opencl:gpu"|"opencl:cpu"|"lua"|string

--- A GPU, a CPU under OpenCL, or the interpreter.
---@class gpu.Device
---@field id string Such as `"cuda:0"`, `"opencl:1"` or `"lua"`.
---@field name string The vendor's name for it.
---@field backend gpu.Language|"lua" What runs its code.
---@field kind "gpu"|"cpu" What sort of processor it is.
---@field fp64 boolean Whether it has doubles.
---@field memory integer Its memory, in bytes.
---@field max_allocation integer The most bytes in one array.
---@field shared_memory integer The most bytes of shared memory for one group.
---@field compute_units integer Its multiprocessors or cores.
---@field max_threads integer The most threads in one group.

---@class gpu.Settings
---@field precision? gpu.Float The default of that option.
---@field steps? number|false The default of that option.
---@field verify? boolean Checks a sample of each result in the interpreter.
---@field debug? boolean Builds with Lua's files and lines, for the vendors' debuggers and profilers.
---@field libraries? boolean|"always" Whether `matmul` and `fft` use cuBLAS, CLBlast and cuFFT.
---@field memory_limit? number The most live bytes on each device; 0 for no limit.
---@field cache_dir? string|false The folder of the program cache; `false` for none.
---@field cache_limit? number The most bytes in that folder.

--- Every device that was found.
---@return gpu.Device[]
function gpu.devices() end

--- The device on which new arrays are made.
---@return gpu.Device
function gpu.device() end

--- Makes new arrays on this device from now on.
---@param device gpu.Device|gpu.DeviceName
---@return gpu.Device
function gpu.use(device) end

--- Text: each back end, its versions, and why any is missing.
---@return string
function gpu.info() end

--- Sets defaults for this Lua state.
---@param options gpu.Settings
function gpu.configure(options) end

--- Waits for all work started, on every stream and device, and raises a fault that nothing has raised yet.
function gpu.sync() end

--- A queue of work, which may overlap with that of other streams.
---@class gpu.Stream
---@field device gpu.Device Where its work runs.
local Stream = {}

--- A moment in a stream's work.
---@class gpu.Event
---@field device gpu.Device That of its stream.
local Event = {}

--- A new stream on that device, or the current one.
---@param device? gpu.Device|gpu.DeviceName
---@return gpu.Stream
function gpu.stream(device) end

--- Calls `fn(...)` with its work going to this stream, and returns its results without waiting.
---@param fn function
---@param ... any
---@return any ...
function Stream:run(fn, ...) end

--- Waits for the stream, runs its callbacks, and raises its first fault.
function Stream:sync() end

--- Whether all its work is finished. Runs the callbacks that are due, and does not wait.
---@return boolean
function Stream:done() end

--- Has `fn()` called, in `sync` or `done`, once the work so far is finished.
---@param fn function
---@return gpu.Stream self
function Stream:after(fn) end

--- The moment at which the work so far is finished.
---@return gpu.Event
function Stream:record() end

--- Holds later work back until the event.
---@param event gpu.Event
---@return gpu.Stream self
function Stream:wait(event) end

--- Waits for the event.
function Event:wait() end

--- Whether the event has passed.
---@return boolean
function Event:done() end

--- The seconds between two events of one device, by its clock. Waits for both.
---@param earlier gpu.Event
---@return number
function Event:since(earlier) end

--- Counters and timers of this Lua state.
---@class gpu.Stats
---@field builds integer Calls of a driver's compiler.
---@field disk_hits integer Programs that came from the cache on disk.
---@field launches integer Kernels started.
---@field bytes_up integer Bytes copied to devices.
---@field bytes_down integer Bytes copied from devices.
---@field bytes_live integer Bytes that arrays hold now.
---@field bytes_reserved integer Those, and the bytes that the pool keeps for reuse.
---@field bytes_pinned integer Bytes that pinned arrays hold now.
---@field seconds gpu.Timers Where the host's time went.

---@class gpu.Timers
---@field setup number Loading drivers and opening devices.
---@field translate number From Lua to a kernel's text.
---@field build number From that text, or the disk cache, to a program.
---@field marshal number Reading and filling Lua tables.
---@field allocate number Getting memory from the driver, and the collections that this causes.
---@field transfer number Copying, and waiting for what is copied.
---@field kernel number The device's time in kernels, only while a profile is open.

--- All the commands of one kind from one place.
---@class gpu.ProfileRow
---@field kind "kernel"|"upload"|"download"|"copy" What they did.
---@field name string The operation, and its dtype.
---@field position string The `file:line` of the function, or else of the call.
---@field caller string The `file:line` of the call that started them.
---@field device gpu.Device Where they ran.
---@field calls integer How many there were.
---@field seconds number Their time, by the device's clock.
---@field bytes integer The size of the arrays that they took.
---@field bandwidth number Bytes a second.
---@field doubles boolean Whether they compute in `f64`.
---@field variants integer How many different programs ran for one step.

--- Where the time of a function went. It prints as a table.
---@class gpu.Profile
---@field seconds number The whole, by the host's clock.
---@field kernels gpu.ProfileRow[] The dearest first.
---@field transfers gpu.ProfileRow[] The dearest first.
---@field stats gpu.Stats How far the counters and timers moved. It lacks those that say how much is held.
---@field advice string[] Sentences on what took a quarter of the time or more.
local Profile = {}

--- Seconds on a monotonic clock. `os.clock` counts processor time, so it cannot time a device.
---@return number
function gpu.clock() end

--- The counters and timers so far.
---@return gpu.Stats
function gpu.stats() end

--- Sets the counters and timers to 0, but for those that say how much is held now.
function gpu.reset_stats() end

--- Calls `fn(...)` and waits for its work. Returns a report, and then the results of `fn`.
---@param fn function
---@param ... any
---@return gpu.Profile
---@return any ...
function gpu.profile(fn, ...) end

--- The text of a Chrome trace.
---@return string
function Profile:trace() end

--- Writes a Chrome trace to a file, which Perfetto opens.
---@param path string
function Profile:save(path) end
