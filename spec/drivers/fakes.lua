-- Folders of stand-ins for the drivers' libraries, for a child process to load in place of the real ones.
local child = require "spec.runtime.child"
local quote = require("spec.support.process").quote

local Fakes = {}
Fakes.__index = Fakes

function Fakes:path(name) return quote(self.folder .. "/" .. name) end

function Fakes:build(name, source, flags)
  child.shell(("${CC:-cc} -shared -fPIC -D_GNU_SOURCE -o %s %s %s"):format(self:path(name), source, flags or ""))
  return self
end

function Fakes:cuda() return self:build("libcuda.so.1", "spec/drivers/fake_cuda.c") end

-- As the file "libnvrtc.so" .. suffix, for the architectures from `oldest` to `newest`.
function Fakes:nvrtc(suffix, major, minor, oldest, newest)
  return self:build("libnvrtc.so" .. suffix, "spec/drivers/fake_nvrtc.c",
    ("-DMAJOR=%d -DMINOR=%d -DOLDEST=%d -DNEWEST=%d"):format(major, minor, oldest or 50, newest or 90))
end

-- The real loader has the same name, so it is linked under another.
function Fakes:opencl(real)
  self:build("libreal.so", "-x c /dev/null")
  self:build("libOpenCL.so.1", "-DCL_TARGET_OPENCL_VERSION=120 spec/drivers/fake_opencl.c",
    ("-L%s -Wl,--no-as-needed -lreal -ldl"):format(quote(self.folder)))
  child.shell(("ln -sf %s %s"):format(quote(real), self:path "libreal.so"))
  return self
end

-- A file that cannot be loaded, which ends the search as a missing one would if there were no other.
function Fakes:missing(name)
  child.shell(": > " .. self:path(name))
  return self
end

-- Adds these fakes to a child's environment.
function Fakes:variables(variables)
  local others = os.getenv "LD_LIBRARY_PATH"
  variables.LD_LIBRARY_PATH, variables.LUAGPU_CACHE = self.folder .. (others and ":" .. others or ""), "off"
  return variables
end

function Fakes:run(code, variables) return child.run(code, self:variables(variables or {})) end

function Fakes:remove() child.shell("rm -r " .. quote(self.folder)) end

return function() return setmetatable({ folder = child.shell("mktemp -d") }, Fakes) end
