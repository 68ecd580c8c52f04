-- Sorting plain keys by their bytes, the lowest first. A survey finds the bytes in which keys differ, and each pass
-- moves the keys, and any indices, between two arrays. The host never waits for the survey: it launches a pass for
-- every byte, and the first few find that they are not needed.
local core = require "gpu.core"
local digits = require "gpu.sort.radix.digits"
local dtypes = require "gpu.dtypes"
local survey = require "gpu.sort.radix.survey"

local radix = {}

--- What the kernels of one sort share.
---@class gpu.RadixPass
---@field count integer of the keys
---@field direction 1|-1
---@field control gpu.Array see gpu.sort.radix.digits
---@field ledger gpu.Array the schedule's own counts
---@field stretch integer how many keys a group takes
---@field number integer from 1 to the size of a key
---@field input gpu.Array what the first pass that is needed reads, unless the keys are stored
---@field is_stored 0|1 whether the survey has put them in the `from` of pass 1; passes are then left out in pairs
---@field keeps_keys 0|1 whether more than the indices is wanted from this pass
---@field from gpu.Array
---@field to gpu.Array
---@field indices_from gpu.Array|false
---@field indices_to gpu.Array|false

---@class gpu.RadixSchedule
---@field lay_out fun(keys: gpu.Array, index_dtype?: gpu.Dtype): integer, integer groups, and the keys for each
---@field run fun(pass: gpu.RadixPass, groups: integer)
---@field looks_back? boolean

---@return gpu.RadixSchedule
local function schedule_for(keys)
  local name = not core.on_gpu(keys) and "cpu" or core.warp_size(keys) == 32 and "sweep" or "gpu"
  return (require("gpu.sort.radix." .. name))
end

--- The keys in order; or with `index_dtype`, their indices.
---@param keys gpu.Array plain, of one dimension, and not empty
---@param descending? boolean
---@param index_dtype? gpu.Dtype
---@return gpu.Array
function radix.sort(keys, descending, index_dtype)
  -- The first pass must read what the survey did, even if a finalizer writes to the keys in between. So it reads a
  -- copy that shares their memory, or else one that the survey stores.
  local held <close> = core.is_whole(keys) and not core.is_pending(keys) and core.copy(keys)
  local count, dtype, schedule = #keys, keys.dtype, schedule_for(keys)
  local passes = dtypes.size[dtype]
  local groups, stretch = schedule.lay_out(keys, index_dtype)
  local count_dtype = count < digits.MAX_NARROW_COUNT and "u32" or "i64"

  -- The last pass writes `output`. An array that no pass uses is there only to give the kernels their types.
  local output <close> = core.empty((passes > 1 or not index_dtype) and count or 1, dtype, keys)
  local other <close> = core.empty((passes > 1 or not held) and count or 1, dtype, keys)
  local no_input <close> = not held and core.empty(1, dtype, keys)
  local indices <close> = index_dtype and core.empty(count, index_dtype, keys) or false
  local other_indices <close> = index_dtype and core.empty(passes > 1 and count or 1, index_dtype, keys) or false
  local control <close> = core.zeroed(digits.control_size(passes), count_dtype, keys.device)
  local ledger <close> = core.empty(groups * digits.BINS, count_dtype, keys)

  local input = held or no_input --[[@as gpu.Array]]
  ---@type gpu.RadixPass
  local pass = { count = count, direction = descending and -1 or 1, control = control, ledger = ledger,
    stretch = stretch, number = 1, input = input, is_stored = held and 0 or 1, keeps_keys = 1,
    from = other, to = output, indices_from = other_indices, indices_to = indices }
  local function turn()
    pass.from, pass.to, pass.indices_from, pass.indices_to = pass.to, pass.from, pass.indices_to, pass.indices_from
  end
  if passes % 2 == 0 then
    turn()
  end
  survey(held or keys, pass, not held, schedule.looks_back == true)
  for number = 1, passes do
    pass.number, pass.keeps_keys = number, index_dtype and number == passes and 0 or 1
    schedule.run(pass, groups)
    turn()
  end
  return core.copy(indices or output)
end

return radix
