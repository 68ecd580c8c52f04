-- What the radix schedules without look-back share. Each group has one long stretch of the keys. One kernel counts the
-- stretch's digits into a row of the ledger, and the next moves its keys to where the whole ledger puts them.
local core = require "gpu.core"
local device = require "gpu.kernel"
local digits = require "gpu.sort.radix.digits"
local elements = require "gpu.sort.elements"

local stretches = {}

local static, load, narrow, min = device.static, elements.load, elements.narrow, math.min

-- Every group reads the whole ledger.
local GROUPS_PER_UNIT, MAX_GROUPS = 4, 512

--- A schedule of these kernels.
---@param threads integer
---@param least integer keys in a stretch, and a multiple of `threads`
---@param count function
---@param move function
---@return gpu.RadixSchedule
function stretches.schedule(threads, least, count, move)
  return {
    lay_out = function(keys)
      local most = min(keys.device.compute_units * GROUPS_PER_UNIT, MAX_GROUPS)
      local stretch = (#keys + least * most - 1) // (least * most) * least
      return (#keys + stretch - 1) // stretch, stretch
    end,
    run = function(pass, groups)
      core.launch(pass.to, groups, threads, count, pass)
      core.launch(pass.to, groups, threads, move, pass)
    end,
  }
end

-- The rest runs on the device.

--- How many keys come before the group's, and the last of its own. It has none in a pass that is not needed.
---@param pass gpu.RadixPass
---@param ordinal integer
---@return integer, integer
function stretches.bounds(pass, ordinal)
  local before = (device.group_id() - 1) * pass.stretch
  return before, ordinal > 0 and min(before + pass.stretch, pass.count) or before
end

---@param pass gpu.RadixPass
---@param bin integer from 1
---@param count integer
function stretches.record(pass, bin, count)
  pass.ledger[(device.group_id() - 1) * static(digits.BINS) + bin] = narrow(pass.ledger.dtype, count)
end

--- How many keys of earlier groups are in this bin, and how many of all.
---@param pass gpu.RadixPass
---@param bin integer from 1
---@return integer, integer
function stretches.totals(pass, bin)
  local earlier, all = 0, 0
  for group = 1, device.group_count() do
    earlier = group == device.group_id() and all or earlier
    all = all + pass.ledger[(group - 1) * static(digits.BINS) + bin]
  end
  return earlier, all
end

--- Puts key number i, and its index, in their place.
---@param pass gpu.RadixPass
---@param ordinal integer
---@param key number|boolean
---@param i integer
---@param place integer
function stretches.put(pass, ordinal, key, i, place)
  if not pass.indices_to or pass.keeps_keys ~= 0 then
    pass.to[place] = key
  end
  if pass.indices_to then
    pass.indices_to[place] = ordinal == 1 and narrow(pass.indices_to.dtype, i) or load(pass.indices_from, i)
  end
end

return stretches
