-- What src/binding/interpreter/ calls. The `lua` device has only map, each and kernels: every other
-- operation is written over those.
local elementwise = require "gpu.interpreter.elementwise"
local kernel = require "gpu.interpreter.kernel"
local results = require "gpu.interpreter.results"
local run = require "gpu.interpreter.run"
local verify = require "gpu.interpreter.verify"

--- One call of an operation with a function.
---@class gpu.Task
---@field f function
---@field inputs table with `n`
---@field arity integer the count of inputs, even of a function that is only bound
---@field shape integer[]
---@field count integer
---@field skipped integer how many elements come before its own, if they are part of a longer array
---@field skipped_rows integer is added to the first index that the function is given
---@field is_indexed boolean
---@field is_sized boolean a kernel with `size`
---@field device gpu.Device
---@field caller string the user's position, to start a message with
---@field wanted? gpu.Dtype|table the option `dtype`
---@field is_single boolean
---@field steps integer
---@field seed? integer
---@field results? gpu.Array[] to verify
--- The rest is what the compiler knows, and is nil if it refused the function.
---@field dtypes? gpu.Dtype[] of the results' columns, and then of their lists'
---@field column_count? integer
---@field schemas? string unless all the results are plain
---@field reads? table the values that it captures, with `n`
---@field builtins? table<string, function> the library functions among them
---@field walks? boolean it reaches tables that are not among them
---@field compares_records? boolean of arrays, by identity
---@field calls_bound? boolean
---@field has_singles? boolean
---@field approximates? boolean
---@field jumps? boolean
---@field divides? boolean
---@field store_position? string
---@field assigns? boolean to captured tables or upvalues

local entries = {
  map = elementwise.map,
  each = elementwise.each,
  verify = verify.map,
  guess_dtype = results.guess_dtype,
  attempt = elementwise.attempt,
  give_up = elementwise.give_up,
  copy_value = results.copy_value,
  copy_element = elementwise.copy_element,
}
for _, part in ipairs { run.entries, kernel } do
  for name, entry in pairs(part) do
    entries[name] = entry
  end
end
return entries
