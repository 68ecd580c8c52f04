-- What the device makes of a program: "agreed", "refused", "internal" or "differed", and the message.
local differential = require "spec.support.differential"

return function(program)
  local difference = differential.difference(program)
  if not difference then return "agreed", "" end
  if difference:find("internal error", 1, true) then return "internal", difference end
  return difference:find("cannot compile", 1, true) and "refused" or "differed", difference
end
