-- Compares random programs with the interpreter, and prints those that differ. From the project's root:
--   lua5.4 spec/support/fuzz.lua FIRST [LAST] [--no-shrink]
require "spec.support.helper"
local differential = require "spec.support.differential"
local random_program = require "spec.support.random_program"

local shrinking = arg[#arg] ~= "--no-shrink"
local first = assert(tonumber(arg[1]), "usage: lua5.4 spec/support/fuzz.lua FIRST [LAST] [--no-shrink]")
local last, failures = tonumber(arg[2]) or first, 0

for seed = first, last do
  local program = random_program(seed)
  local difference = differential.difference(program)
  if difference then
    failures = failures + 1
    print(("-- seed %d: %s"):format(seed, difference))
    if shrinking then
      program = differential.shrink(program)
      print(("-- shrunk: %s"):format(differential.difference(program)))
    end
    print(table.concat(program.lines, "\n"))
    io.stdout:flush()
  end
end
print(("%d of %d programs differ"):format(failures, last - first + 1))
os.exit(failures == 0, true)
