-- A filter's two passes on a CPU: each work-item takes one contiguous tile, a word of flags at a time.
local core = require "gpu.core"
local device = require "gpu.kernel"
local tuple = require "gpu.algorithm.tuple"

local static, min, popcount, ctz = device.static, math.min, core.mathematics.popcount, core.mathematics.ctz

local WORD <const> = 32
local WORDS = 128 -- in a tile
local MIN_NOTED_BYTES = 4 -- beside narrower elements a bit each is too much memory, and flags are computed again

local function flags_of(source, before, count)
  local word = 0
  for k = 0, count - 1 do
    word = word | (source(before + k + 1) and 1 or 0) << (k & WORD - 1)
  end
  return word & 0xFFFFFFFF
end

--- Copies the elements whose bits are set to after `filled`, and returns how many the outputs then have.
local function copy(source, before, word, outputs, filled)
  while word ~= 0 do
    filled = filled + 1
    tuple.store(outputs, filled, tuple.of(select(2, source(before + ctz(word) + 1))))
    word = word & word - 1
  end
  return filled
end

--- `links` is given each tile's count, and the second pass gets their running sums there.
local function kernel(source, plan, kept, rest, links, notes, only_counts)
  local tile, words = device.group_id(), static(WORDS)
  local filled = only_counts == 0 and tile > 1 and links[tile - 1] or 0
  for w = (tile - 1) * words + 1, min(tile * words, (#source + WORD - 1) // WORD) do
    local before = (w - 1) * WORD
    local count = min(#source - before, WORD)
    local word
    if plan.has_notes and only_counts == 0 then
      word = notes[w]
    else
      word = count == WORD and flags_of(source, before, WORD) or flags_of(source, before, count)
    end
    if only_counts == 0 then
      if plan.splits then
        copy(source, before, word ~ (1 << count) - 1, rest, before - filled)
      end
      filled = copy(source, before, word, kept, filled)
    else
      filled = filled + popcount(word)
      if plan.has_notes then
        notes[w] = word
      end
    end
  end
  if only_counts == 1 then
    links[tile] = filled
  end
end

return {
  kernel = kernel,
  ---@param plan gpu.FilterPlan
  lay_out = function(plan)
    plan.threads, plan.tile, plan.has_notes = 1, WORDS * WORD, plan.bytes >= MIN_NOTED_BYTES
  end,
  --- What the first pass leaves for the second.
  ---@param plan gpu.FilterPlan
  ---@param like gpu.Array
  ---@return gpu.Array
  notes = function(plan, like)
    return core.empty(plan.has_notes and (#like + WORD - 1) // WORD or 0, "u32", like)
  end,
}
