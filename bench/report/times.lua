-- The table of each row's time beside its peer's. On a CPU it has the rows that cpu.lua does not.
local markdown = require "report.markdown"
local targets = require "report.targets"

local figure = markdown.figure

local HEADER = {
  "workload", "median ms", "mean ms", "peer", "peer's median", "ratio", "at most", "holds", "translation ms (limit)",
  "result",
}

local in_cpu_table = {}
for _, entry in ipairs(targets.cpu) do in_cpu_table[entry[1]] = true end

local function cells(records, who, entry)
  local row, peer, target, peer_row = entry[1], table.unpack(entry[who] or {}, 1, 3)
  local median, mean = records:median(who, row)
  local result = records:text(who, row, "check")
  if not median and not result or who == "cpu" and in_cpu_table[row] then return nil end
  if targets.peers[peer] and records:differs(who, row, peer, peer_row) then result = "**the peer's differs**" end
  local peer_median = peer and records:median(peer, peer_row or row)
  local ratio = median and peer_median and median / peer_median
  local translate, limit = records:median(who, row, "translate ms"), entry.translate or targets.translate_ms
  return {
    row, figure(median), figure(mean), peer and (targets.peers[peer] or "our " .. (peer_row or "CUDA")) or "",
    peer and not peer_median and "missing" or figure(peer_median), markdown.ratio(ratio),
    figure(target), ratio and target and markdown.verdict(ratio <= target) or "",
    translate and ("%.2f (%s%d)"):format(translate, translate < limit and "" or "**over** ", limit) or "", result or "",
  }
end

return function(records, who)
  local rows = {}
  for _, entry in ipairs(targets.times) do rows[#rows + 1] = cells(records, who, entry) end
  return markdown.table(HEADER, rows)
end
