-- Runs Lua code in a new process, which has a runtime of its own.
local process = require "spec.support.process"
local child = {}

-- The shell command for `code`, which finds the module in `gpu`. A variable that is false is unset.
function child.command(code, variables)
  local words = {}
  for name, value in pairs(variables or {}) do
    words[#words + 1] = value and ("export %s=%s;"):format(name, process.quote(value)) or ("unset %s;"):format(name)
  end
  words[#words + 1] = process.lua() .. " -e " .. process.quote('local gpu = require "gpu"\n' .. code)
  return "(" .. table.concat(words, " ") .. ")"
end

-- What a shell command prints, less its last newline. It must succeed.
function child.shell(command)
  local succeeded, output = process.run(command)
  if not succeeded then error("the command failed: " .. output, 2) end
  return (output:gsub("\n$", ""))
end

function child.run(code, variables) return child.shell(child.command(code, variables)) end

return child
