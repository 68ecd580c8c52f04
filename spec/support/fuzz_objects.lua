-- Compares random programs of tables and closures with the interpreter, and prints those that fail.
-- Each runs in a child process, so that crashes and hangs are counted and shrunk too. From the project's root:
--   lua5.4 spec/support/fuzz_objects.lua FIRST [LAST] [--no-shrink]
require "spec.support.helper"
local object_program = require "spec.support.object_program"
local process = require "spec.support.process"

local SECONDS_ALLOWED = 60

local CHILD = [[
require "spec.support.helper"
local inputs = require "spec.support.object_program"(%d).inputs
print("verdict", require "spec.support.object_verdict" { lines = { %q }, inputs = inputs })]]

local lua = process.lua()

local function source(lines) return (table.concat(lines, "\n"):gsub("\n\n+", "\n"):gsub("^\n", "")) end

local function judge(seed, lines)
  local child = process.quote(CHILD:format(seed, source(lines)))
  local _, output = process.run(("timeout %d env %s -e %s; echo status $?"):format(SECONDS_ALLOWED, lua, child))
  local verdict, message = output:match("verdict\t(%l+)\t(.*)\nstatus 0\n$")
  if verdict then return verdict, message end
  return output:find("status 124\n$") and "hung" or "crashed", output
end

-- Whether the program uses a name whose definition was cut.
local function uses_globals(lines, inputs)
  local strays = false
  local function stray() strays = true end
  local environment = setmetatable({}, {
    __index = function(_, name) return _G[name] or stray() end,
    __newindex = stray,
  })
  local loaded, f = pcall(load(source(lines), "=user", "t", environment))
  for i = 1, loaded and #inputs[1] or 0 do pcall(f, inputs[1][i], inputs[2][i], inputs[3][i]) end
  return strays or not loaded
end

-- The lines without the statements that they do not need in order to get this verdict.
local function shrink(seed, program, verdict)
  local lines = program.lines
  -- A statement is listed after those inside it, so going backwards tries the large cuts first.
  for s = #program.statements, 1, -1 do
    local statement = program.statements[s]
    if lines[statement.first] ~= "" then
      local fewer = { table.unpack(lines) }
      for i = statement.first, statement.last do fewer[i] = "" end
      if not uses_globals(fewer, program.inputs) and judge(seed, fewer) == verdict then lines = fewer end
    end
  end
  return lines
end

local shrinking = arg[#arg] ~= "--no-shrink"
local first = assert(tonumber(arg[1]), "usage: lua5.4 spec/support/fuzz_objects.lua FIRST [LAST] [--no-shrink]")
local last, agreed, refused, failed = tonumber(arg[2]) or first, 0, 0, 0

for seed = first, last do
  local program = object_program(seed)
  local verdict, message = judge(seed, program.lines)
  if verdict == "agreed" then
    agreed = agreed + 1
  elseif verdict == "refused" then
    refused = refused + 1
    print(("-- seed %d refused: %s"):format(seed, message:match("[^\n]*")))
  else
    failed = failed + 1
    print(("-- seed %d %s: %s"):format(seed, verdict, message))
    if shrinking then
      local lines = shrink(seed, program, verdict)
      print(("-- shrunk, %s: %s"):format(judge(seed, lines)))
      print(source(lines))
    end
  end
  io.stdout:flush()
end
print(("%d agreed, %d refused, %d failed"):format(agreed, refused, failed))
os.exit(failed == 0, true)
