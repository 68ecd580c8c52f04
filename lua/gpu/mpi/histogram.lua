-- The histogram of a split array: every rank counts in the bins of the whole, and the counts are added.
local collective = require "gpu.mpi.collective"
local histogram = require "gpu.histogram"
local named = require "gpu.reductions"
local parcel = require "gpu.mpi.parcel"
local split = require "gpu.mpi.split"

local ALONG_RANKS = { axis = 1 }

local function widen(own)
  local whole = {}
  for _, theirs in ipairs(collective.gather(own)) do
    for which, choose in pairs { min = math.min, max = math.max } do
      whole[which] = theirs[which] and choose(whole[which] or theirs[which], theirs[which]) or whole[which]
    end
  end
  return whole
end

--- As text that is the same for equal numbers.
local function bound(options, which)
  local given = options and options[which]
  return given and string.format(math.tointeger(given) and "%d" or "%.17g", given) or "the data's " .. which
end

return {
  histogram = function(array, bins, options)
    local state = split.expect("histogram", array)
    if not state.layout.skipped then
      return histogram.histogram(state.part, bins, options)
    end
    local counts <close> = histogram.of_part(state.part, bins, options, widen)
    collective.note(string.format("%d bins from %s to %s", #counts, bound(options, "min"), bound(options, "max")))
    local own = parcel.of(counts)
    own.shape = { 1, #counts }
    local all <close> = parcel.join(collective.gather(own), counts)
    return named.sum(all, ALONG_RANKS)
  end,
}
