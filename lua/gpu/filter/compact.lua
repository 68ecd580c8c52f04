-- Moves the elements of plain columns whose flags are true to new columns, and perhaps the rest to others.
--
-- The outputs must be about as long as they turn out to be, before that is known. Without warps, a first pass counts
-- each tile. With them a sample gives an estimate, and a single pass by look-back fills outputs that are a little
-- longer; in the rare case that they prove too short or far too long, it is repeated.
--
-- So flags are computed more than once, which nothing can see: those that print were stored when they were made.
local core = require "gpu.core"
local columns = require "gpu.algorithm.columns"
local dtypes = require "gpu.dtypes"
local estimate = require "gpu.filter.estimate"
local look_back = require "gpu.algorithm.look_back"
local on_first_use = require "gpu.on_first_use"

local scan = on_first_use "gpu.scan" ---@module "gpu.scan"

local SCHEDULES = { [true] = require "gpu.filter.gpu", [false] = require "gpu.filter.cpu" }

-- An output may keep one spare element in this many of its own; and all may hold one in this many of the input's.
local SPARE_OF_OUTPUT, SPARE_OF_INPUT = 8, 25

---@class gpu.FilterPlan
---@field dtypes gpu.Dtype[] of the columns
---@field bytes integer of an element
---@field splits boolean the rest is wanted too
---@field [string] any what the schedule adds

local function allocate(outputs, length, inputs)
  for c, input in ipairs(inputs) do
    if outputs[c] then
      core.free(outputs[c])
    end
    outputs[c] = core.empty(length, input.dtype, input)
  end
end

--- Cuts the outputs to their length, and says whether that could be done within the bounds on memory.
local function trim(outputs, length, most_spare)
  local spare = #outputs[1] - length
  local is_snug = spare <= math.min(length // SPARE_OF_OUTPUT, most_spare)
  if spare < 0 or not is_snug and #outputs[1] > most_spare then
    return false
  end
  for c, output in ipairs(spare > 0 and outputs or {}) do
    local _ <close> = output
    outputs[c] = core.slice(output, 1, length)
    if not is_snug then
      local part <close> = outputs[c]
      outputs[c] = core.empty(length, part.dtype, part)
      core.assign(outputs[c], part)
    end
  end
  return true
end

local function in_one_pass(source, inputs, kept, rest, plan, tiles)
  local like, count = inputs[1], #inputs[1]
  local least, most = estimate(like, source)
  repeat
    allocate(kept, most, inputs)
    allocate(rest, count - least, plan.splits and inputs or {})
    local board <close> = look_back.board(like, tiles, plan.totals)
    local total <close> = core.empty(1, "i64", like)
    core.launch(like, tiles, plan.threads, SCHEDULES[true].kernel, source, plan, kept, rest, board, total, 0)
    local is_known = least == most
    least = is_known and least or total[1]
    most = least
    local most_spare = count // (plan.splits and 2 * SPARE_OF_INPUT or SPARE_OF_INPUT)
  until is_known or trim(kept, most, most_spare) and (not plan.splits or trim(rest, count - most, most_spare))
end

local function in_two_passes(source, inputs, kept, rest, plan, tiles)
  local like, schedule = inputs[1], SCHEDULES[core.on_gpu(inputs[1])]
  local counts <close> = core.empty(tiles, "i64", like)
  local notes <close> = schedule.notes(plan, like)
  local function launch(links, only_counts, length, rest_length)
    allocate(kept, length, inputs)
    allocate(rest, rest_length, plan.splits and inputs or {})
    core.launch(like, tiles, plan.threads, schedule.kernel, source, plan, kept, rest, links, notes, only_counts)
  end
  launch(counts, 1, 0, 0)
  local ends <close> = tiles > 1 and scan.cumsum(counts)
  local length = (ends or counts)[tiles]
  launch(ends or counts, 0, length, #like - length)
end

---@param flags gpu.Array of bool
---@param inputs gpu.Array[]
---@param kept gpu.Array[] is given the new columns
---@param rest gpu.Array[]|false likewise
return function(flags, inputs, kept, rest)
  if #flags == 0 then
    allocate(kept, 0, inputs)
    allocate(rest or {}, 0, rest and inputs or {})
    return
  end
  local source <close>, lanes = core.bind_array(flags, table.unpack(inputs))
  local plan = { dtypes = columns.dtypes(inputs), bytes = 0, splits = rest ~= false }
  for _, dtype in ipairs(plan.dtypes) do
    plan.bytes = plan.bytes + dtypes.size[dtype]
  end
  local on_gpu = core.on_gpu(flags)
  SCHEDULES[on_gpu].lay_out(plan, flags, lanes)
  local run = on_gpu and core.warp_size(flags) > 1 and in_one_pass or in_two_passes
  run(source, inputs, kept, rest or {}, plan, (#flags + plan.tile - 1) // plan.tile)
end
