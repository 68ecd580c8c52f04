-- The table of the peers' times, for a run that has none of ours to set beside them.
local markdown = require "report.markdown"
local targets = require "report.targets"

return function(records)
  local rows, peers = {}, {}
  for peer in pairs(targets.peers) do peers[#peers + 1] = peer end
  table.sort(peers)
  for _, entry in ipairs(targets.times) do
    for _, peer in ipairs(peers) do
      local median, mean = records:median(peer, entry[1])
      rows[#rows + 1] = median and { entry[1], targets.peers[peer], markdown.figure(median), markdown.figure(mean) }
    end
  end
  return markdown.table({ "workload", "peer", "median ms", "mean ms" }, rows)
end
