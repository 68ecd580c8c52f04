-- The table of memory at each stage of the soak.
local markdown = require "report.markdown"

return function(records, who)
  local rows = {}
  for _, measure in ipairs { "host RSS", "Lua's heap", "bytes_live", "bytes_reserved", "bytes_pinned", "nvidia-smi" } do
    local cells = { measure }
    for i, bytes in ipairs(records:samples(who, "soak", measure)) do cells[i + 1] = ("%.2f"):format(bytes / 2 ^ 20) end
    if #cells > 1 then rows[#rows + 1] = cells end
  end
  return markdown.table({ "soak: MiB after operations", "200,000", "400,000", "600,000", "800,000", "1,000,000" }, rows)
end
