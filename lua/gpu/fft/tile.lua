-- Device functions that say where a pass finds and leaves its columns, shared by the schedules. Places count from 0.
local device = require "gpu.kernel"
local plan = require "gpu.fft.plan"

local static, STAGE_BITS = device.static, plan.STAGE_BITS

local tile = {}

--- An index as it is. The mask tells the compiler that 32 bits are enough.
function tile.index(pass, value)
  return pass.is_small and value & 0x3fffffff or value
end
local index = tile.index

--- Likewise for a count or a place within a tile.
function tile.short(value)
  return value & 0x7fff
end
local short = tile.short

--- A copy of the pass, with its integers narrowed. A launch repeats the kernel's reads up to the last that it
--- makes of an argument, so a kernel starts with this.
function tile.read_pass(pass)
  return {
    is_small = pass.is_small,
    radix = short(pass.radix),
    stages = pass.stages & 0x3fffffff,
    columns = index(pass, pass.columns),
    all_columns = index(pass, pass.all_columns),
    share = index(pass, pass.share),
    stride = index(pass, pass.stride),
    period = index(pass, pass.period),
    unit = pass.unit,
    radix_unit = pass.radix_unit,
    scale = pass.scale,
  }
end

--- The first of some packed stages, and the rest.
function tile.next_stage(stages)
  local bits = static(STAGE_BITS)
  return stages & (1 << bits) - 1, (stages & 0x3fffffff) >> bits
end
local next_stage = tile.next_stage

--- The row of the input that goes in this row of a tile, so that stages in place leave natural order.
function tile.reversed(stages, row)
  local source = 0
  repeat
    local radix
    radix, stages = next_stage(stages)
    source, row = short(source * radix + row % radix), row // radix
  until stages == 0
  return source
end

--- Where a column starts in the input, and how many from it on lie side by side there.
function tile.origin(pass, column)
  local columns = pass.columns
  local offset = column % columns
  return index(pass, (column - offset) * pass.radix + offset), columns - offset
end

--- The same in the output; and its turn: its result k is multiplied by root k * turn of the period.
function tile.destination(pass, column)
  local stride, radix = pass.stride, pass.radix
  local offset = column % stride
  local turn = column // stride % (pass.period // radix)
  return index(pass, (column - offset) * radix + offset), stride - offset, turn
end

return tile
