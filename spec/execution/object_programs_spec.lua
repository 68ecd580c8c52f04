local check = require "spec.support.check"
local object_program = require "spec.support.object_program"
local object_verdict = require "spec.support.object_verdict"

local SEEDS = 20

describe("a random program of tables and closures", function()
  it("depends only on its seed", function()
    check.identical(object_program(7), object_program(7))
    assert.not_same(object_program(7).lines, object_program(8).lines)
  end)

  it("nearly always runs to its end", function()
    local sound, total = 0, 0
    for seed = 1, 100 do
      local program = object_program(seed)
      local f = check.load(table.concat(program.lines, "\n"))
      sound, total = sound + #check.split_by_fault(f, program.inputs)[1], total + #program.inputs[1]
    end
    assert.is_true(sound > 0.9 * total)
  end)

  -- `lua5.4 spec/support/fuzz_objects.lua SEED` shrinks and prints one that fails.
  it("mostly compiles, and then gives the interpreter's bits", function()
    local refusals, failures = {}, {}
    for seed = 1, SEEDS do
      local verdict, message = object_verdict(object_program(seed))
      if verdict ~= "agreed" then
        table.insert(verdict == "refused" and refusals or failures, ("seed %d: %s"):format(seed, message))
      end
    end
    assert.same({}, failures)
    assert(#refusals <= SEEDS // 4, table.concat(refusals, "\n"))
  end)
end)
