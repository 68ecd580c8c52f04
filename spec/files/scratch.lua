-- A folder for a spec's files.
local process = require "spec.support.process"

local Scratch = {}
Scratch.__index = Scratch

-- Runs a command in the folder, and gives what it printed.
function Scratch:shell(command)
  local ok, output = process.run(("cd %s && %s"):format(process.quote(self.folder), command))
  assert(ok, output)
  return (output:gsub("\n$", ""))
end

function Scratch:path(name) return self.folder .. "/" .. name end

-- Gives the file's path.
function Scratch:write(name, bytes)
  local file <close> = assert(io.open(self:path(name), "wb"))
  assert(file:write(bytes))
  return self:path(name)
end

function Scratch:read(name)
  local file <close> = assert(io.open(self:path(name), "rb"))
  return file:read("a")
end

function Scratch:names() return (self:shell("LC_ALL=C ls -A"):gsub("\n", " ")) end

function Scratch:remove() self:shell("chmod -R u+rwx . && rm -r " .. process.quote(self.folder)) end

return function()
  local _, folder = process.run("mktemp -d")
  return setmetatable({ folder = folder:gsub("\n$", "") }, Scratch)
end
