-- Compares a random program with the interpreter, and shrinks one that differs.
local check = require "spec.support.check"
local differential = {}

-- Each takes a launch of its own, since only one fault of a launch is reported.
local FAULTS_TRIED = 4

-- A faulting element stands among sound ones, as one lane of a CPU's vectors.
local NEIGHBOURS, PLACE = 32, 5

local function compare(lines, inputs)
  local f = check.load(table.concat(lines, "\n"))
  local sound, faulting = check.split_by_fault(f, inputs)
  if #sound[1] > 0 then check.results({ check.map(sound, f) }, f, sound, check.is_identical) end
  for i = 1, math.min(#faulting[1], FAULTS_TRIED) do
    local elements = check.sequence(#faulting, function(k)
      local column = { table.unpack(sound[k], 1, math.min(#sound[k], NEIGHBOURS)) }
      table.insert(column, math.min(#column + 1, PLACE), faulting[k][i])
      return column
    end)
    local _, expected = pcall(f, check.arguments_at(faulting, i))
    local ran, message = pcall(function() check.map(elements, f):totable() end)
    if ran or not message:find("^user:%d+: ") then
      local arguments = check.sequence(#faulting, function(k) return check.show(faulting[k][i]) end)
      error(("(%s): Lua raises %q, got %s"):format(table.concat(arguments, ", "), expected, message or "no error"), 0)
    end
  end
end

-- How the device differs from the interpreter on `program`, or nil.
function differential.difference(program)
  return select(2, pcall(compare, program.lines, program.inputs))
end

-- The program without the statements that it does not need in order to differ.
function differential.shrink(program)
  -- A statement is listed after those inside it, so going backwards tries the large cuts first.
  for s = #program.statements, 1, -1 do
    local statement = program.statements[s]
    if program.lines[statement.first] ~= "" then
      local smaller = { lines = { table.unpack(program.lines) }, inputs = program.inputs }
      for i = statement.first, statement.last do smaller.lines[i] = "" end
      smaller.statements = program.statements
      if differential.difference(smaller) then program = smaller end
    end
  end
  local kept = {}
  for _, line in ipairs(program.lines) do kept[#kept + 1] = line ~= "" and line or nil end
  return { lines = kept, statements = {}, inputs = program.inputs }
end

return differential
