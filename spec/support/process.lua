-- Child processes for the specs.
local process = {}

function process.quote(text) return "'" .. text:gsub("'", [['\'']]) .. "'" end

-- Runs a shell command. Returns whether it succeeded, and all that it printed.
function process.run(command)
  local pipe = assert(io.popen("(" .. command .. ") 2>&1"))
  local output = pipe:read("a")
  return pipe:close() == true, output
end

-- The command that starts Lua with the module that this process has loaded, from any folder.
function process.lua()
  local module = assert(package.searchpath("gpu", package.cpath))
  local _, folder = process.run("realpath " .. process.quote(module:match("^(.*/)")))
  return ("LUA_CPATH=%s lua5.4"):format(process.quote(folder:gsub("\n$", "") .. "/?.so"))
end

return process
