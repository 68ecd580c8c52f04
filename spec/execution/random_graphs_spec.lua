local try = require "spec.support.random_graph"

describe("a random function over a random graph of captured tables #compiled", function()
  for _, mode in ipairs { "reads", "scratch", "each" } do
    it("agrees with the interpreter, or is refused for the state it carries: " .. mode, function()
      local runs = 0
      for seed = 1, 5 do runs = runs + (try(seed, mode) and 1 or 0) end
      assert.is_true(runs >= 2)
    end)
  end
end)
