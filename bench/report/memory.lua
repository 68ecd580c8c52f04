-- The table of peak memory.
local markdown = require "report.markdown"
local targets = require "report.targets"

local figure = markdown.figure

return function(records, who)
  local rows, needed = {}, records:samples(who, "fused chain", "inputs and output")[1]
  local function compare(name, measure, bytes, baseline, base_bytes)
    rows[#rows + 1] = bytes and {
      name, measure, figure(bytes / 2 ^ 20), baseline, figure(base_bytes / 2 ^ 20), ("%.3f"):format(bytes / base_bytes),
      figure(targets.memory), markdown.verdict(bytes <= targets.memory * base_bytes),
    }
  end
  for _, measure in ipairs { "bytes_live", "bytes_reserved" } do
    compare("fused chain", measure, records:samples(who, "fused chain", measure)[1], "inputs and output", needed)
  end
  for _, loop in ipairs { "loop of small arrays", "loop of large arrays" } do
    for _, measure in ipairs { "bytes_live", "bytes_reserved", "host RSS" } do
      local first_half, second_half = table.unpack(records:samples(who, loop, measure))
      compare(loop .. ", second half", measure, second_half, "its first half", first_half)
    end
  end
  return markdown.table({ "memory", "measure", "peak MiB", "against", "MiB", "ratio", "at most", "holds" }, rows)
end
