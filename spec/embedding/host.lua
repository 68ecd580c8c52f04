-- Builds and runs C programs that embed the library. They link the libluagpu.so that lies beside the loaded module.
-- CC and CFLAGS are honoured: a library built with a sanitizer needs hosts that are.
local process = require "spec.support.process"
local host = {}

local function output_of(command)
  local succeeded, output = process.run(command)
  if not succeeded then error(command .. "\n" .. output, 3) end
  return (output:gsub("\n$", ""))
end

-- The build folder.
host.folder = output_of("realpath " .. process.quote(assert(package.searchpath("gpu", package.cpath)):match("^(.*/)")))

-- Without pkg-config, CPATH and LIBRARY_PATH must lead to Lua.
host.lua_flags = output_of("pkg-config --cflags --libs lua5.4 2>/dev/null || echo -llua5.4")

local built = {}

-- Compiles `source`, a path from the project's root, once in a process. Returns the quoted path of the program.
-- `flags` follow the source, and may name libraries or more sources.
function host.build(source, flags)
  local key = source .. " " .. (flags or "")
  if not built[key] then
    local folder = process.quote(host.folder)
    local program = process.quote(host.folder .. "/hosts/" .. key:gsub("%W+", "_"):sub(1, 200))
    -- Renamed into place, since another spec's process may be running the same program.
    output_of(table.concat({
      ("mkdir -p %s/hosts && ${CC:-cc} -std=c11 -g -Wall -Wextra -Werror $CFLAGS"):format(folder),
      ("-D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=120 -I%s/include -o %s.$$"):format(folder, program),
      process.quote(source), flags or "",
      ("-L%s -Wl,-rpath,%s -lluagpu %s -lm -ldl -pthread"):format(folder, folder, host.lua_flags),
      ("&& mv %s.$$ %s"):format(program, program),
    }, " "))
    built[key] = program
  end
  return built[key]
end

-- Runs a program from host.build, with a list of arguments and a table of environment variables (false unsets one).
-- It must succeed. Returns all that it printed, less the last newline.
function host.run(program, arguments, variables)
  local words = {}
  for name, value in pairs(variables or {}) do
    words[#words + 1] = value and ("export %s=%s;"):format(name, process.quote(value)) or ("unset %s;"):format(name)
  end
  words[#words + 1] = program
  for _, argument in ipairs(arguments or {}) do words[#words + 1] = process.quote(tostring(argument)) end
  return output_of(table.concat(words, " "))
end

return host
