-- Runs whole programs in the spec's own process, since each new process takes long over its first build.
local pages = require "spec.support.pages"

local script = {}

-- Runs Lua source as the file `name`, with a list of arguments. Returns whether it succeeded, and all that it
-- printed, with any error as lua5.4 would word it.
function script.run_source(source, name, arguments)
  local printed, environment = {}, setmetatable({}, { __index = _G })
  environment.arg = { [0] = name }
  for i, argument in ipairs(arguments or {}) do environment.arg[i] = tostring(argument) end
  environment.io = setmetatable({ stderr = { write = function() end } }, { __index = io }) -- hides progress
  function environment.dofile(path) return assert(loadfile(path, "t", environment))() end
  function environment.print(...)
    local values = table.pack(...)
    for i = 1, values.n do values[i] = tostring(values[i]) end
    printed[#printed + 1] = table.concat(values, "\t") .. "\n"
  end
  local succeeded, message = pcall(assert(load(source, "@" .. name, "t", environment)))
  if not succeeded then environment.print("lua5.4: " .. tostring(message)) end
  return succeeded, table.concat(printed)
end

-- Runs examples/NAME.lua, which must succeed. Returns the numbers that stand after its labels, and all that it printed.
function script.example(name, ...)
  local path, numbers = "examples/" .. name .. ".lua", {}
  local succeeded, output = script.run_source(pages.read(path), path, { ... })
  assert(succeeded, output)
  for line in output:gmatch ":([^\n]*)" do
    for word in line:gmatch "%S+" do numbers[#numbers + 1] = tonumber(word) end
  end
  return numbers, output
end

return script
