-- The table of what range checks cost.
local markdown = require "report.markdown"
local targets = require "report.targets"

return function(records, who)
  local rows, total = {}, 0
  for i, row in ipairs(records:texts(who, "checks", "workloads")) do
    local with, without = records:median(who, row, "ms with checks"), records:median(who, row, "ms without checks")
    rows[i] = { row, markdown.figure(with), markdown.figure(without), markdown.ratio(with / without), "", "" }
    total = total + with / without
  end
  if #rows == 0 then return nil end
  local mean = total / #rows
  local holds = markdown.verdict(mean <= targets.checks)
  rows[#rows + 1] = { "**average**", "", "", markdown.ratio(mean), markdown.figure(targets.checks), holds }
  return markdown.table({ "workload", "ms with checks", "ms without", "ratio", "at most", "holds" }, rows)
end
