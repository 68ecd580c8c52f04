local check = require "spec.support.check"
local differential = require "spec.support.differential"
local random_program = require "spec.support.random_program"

describe("a random program", function()
  it("depends only on its seed", function()
    check.identical(random_program(7), random_program(7))
    assert.not_same(random_program(7).lines, random_program(8).lines)
  end)

  it("mostly runs to its end, and sometimes faults", function()
    local sound, total = 0, 0
    for seed = 1, 100 do
      local program = random_program(seed)
      local f = check.load(table.concat(program.lines, "\n"))
      sound, total = sound + #check.split_by_fault(f, program.inputs)[1], total + #program.inputs[1]
    end
    assert.is_true(0.6 * total < sound and sound < 0.98 * total)
  end)

  -- `lua5.4 spec/support/fuzz.lua SEED` shrinks and prints one that fails.
  for seed = 1, 30 do
    it("gives the interpreter's bits for seed " .. seed, function()
      assert.is_nil(differential.difference(random_program(seed)))
    end)
  end
end)
