local random_chain = require "spec.support.random_chain"

local CHAINS = tonumber(os.getenv("LUAGPU_SPEC_CHAINS")) or 1

-- Each chain takes several builds. The longest inputs pass one tile, and only a long run meets them.
local SHORT, ANY = { 12, 36, 60, 210 }, { 1, 2, 36, 60, 210, 384, 1024, 4620 }

describe("a random chain gives the same pending, stored and in the interpreter", function()
  for seed = 1, CHAINS do
    it("for seed " .. seed, function() random_chain.check(seed, seed <= 100 and SHORT or ANY) end)
  end
end)
