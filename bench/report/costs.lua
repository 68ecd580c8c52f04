-- The table of the algorithms' scratch memory and growth.
local markdown = require "report.markdown"

local figure, verdict = markdown.figure, markdown.verdict

local HEADER = { "algorithm", "scratch / data", "at most", "holds", "size grows", "time grows", "at most", "holds" }

-- The most scratch, as a share of the data; how many times larger the larger size is, and the work with it.
local COSTS = {
  { "stencil", nil, 10, 10 }, { "scan", 0.05, 10, 10 }, { "filter", 0.05, 10, 10 }, { "sort", 1.25, 10, 10 },
  { "histogram", 0.05, 10, 10 }, { "matmul", nil, 10, 10 ^ 1.5 }, { "fft", nil, 16, 16 * 27 / 23 },
}
local GROWTH_MARGIN = 1.1

return function(records, who)
  local rows = {}
  for _, entry in ipairs(COSTS) do
    local row, most_scratch, size, work = table.unpack(entry, 1, 4)
    local scratch = records:samples(who, row, "scratch")[1]
    local smaller, larger = records:median(who, "smaller " .. row), records:median(who, "larger " .. row)
    local growth = smaller and larger and larger / smaller
    rows[#rows + 1] = (scratch or growth) and {
      row, scratch and ("%.3f"):format(scratch) or "", figure(most_scratch),
      scratch and verdict(scratch <= most_scratch) or "", figure(size), figure(growth), figure(GROWTH_MARGIN * work),
      growth and verdict(growth <= GROWTH_MARGIN * work) or "",
    }
  end
  return markdown.table(HEADER, rows)
end
