-- Builds a host over injection.h.
local host = require "spec.embedding.host"
local process = require "spec.support.process"

local WRAPPED = "malloc calloc realloc aligned_alloc free strdup strndup asprintf vasprintf open_memstream dlsym"

return function(source, flags)
  return host.build(source, table.concat({
    "spec/reliability/failing_memory.c spec/reliability/failing_drivers.c",
    process.quote(host.folder .. "/libluagpu.a"), "-Wl,--as-needed" .. (" " .. WRAPPED):gsub(" ", ",--wrap="),
    flags or "",
  }, " "))
end
