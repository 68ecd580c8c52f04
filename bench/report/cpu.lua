-- The table of the workloads on a CPU, beside C, LuaJIT and plain Lua.
local markdown = require "report.markdown"
local targets = require "report.targets"

local HEADER = {
  "workload", "median ms", "mean ms", "C ms", "ratio", "at most", "LuaJIT ms", "speed-up", "Lua ms", "speed-up",
  "holds", "result",
}
local PEERS = { "c", "luajit", "lua" }
local NAMES = { c = "C", luajit = "LuaJIT", lua = "Lua" }

local function figure(x) return markdown.figure(x, 3) end

local function peer_row(records, peer, entry)
  return records:text(peer, entry[1], "ms") and entry[1] or entry.peers_row or entry.like or entry[1]
end

-- Empty if no target could be judged.
local function verdict(records, entry, median, times)
  local judged, missed = false, {}
  local function judge(name, limit, theirs)
    if not (limit and theirs and median) then return end
    judged = true
    if median > limit * theirs then missed[#missed + 1] = name end
  end
  judge(NAMES.c, entry.c, times.c)
  judge(NAMES.luajit, not entry.marshals and 1, times.luajit)
  judge(NAMES.lua, entry.lua, times.lua)
  if entry.ours then judge("our " .. entry.like, entry.ours, records:median("cpu", entry.like)) end
  if #missed > 0 then return "**no**: " .. table.concat(missed, ", ") end
  return judged and "yes" or ""
end

local function cells(records, entry)
  local row, times, shown = entry[1], {}, {}
  local result = records:text("cpu", row, "check")
  if not result then return nil end
  local median, mean = records:median("cpu", row)
  for _, peer in ipairs(PEERS) do
    local theirs = peer_row(records, peer, entry)
    times[peer] = records:median(peer, theirs)
    shown[peer] = (records:text(peer, theirs, "share") and "≈ " or "") .. figure(times[peer])
    if records:differs("cpu", row, peer, theirs) then result = ("**%s's differs**"):format(NAMES[peer]) end
  end
  local function speed_up(peer) return figure(median and times[peer] and times[peer] / median) end
  return {
    row, figure(median), figure(mean), shown.c, figure(median and times.c and median / times.c), figure(entry.c),
    shown.luajit, speed_up "luajit", shown.lua, speed_up "lua", verdict(records, entry, median, times), result,
  }
end

return function(records, who)
  local rows = {}
  for _, entry in ipairs(who == "cpu" and targets.cpu or {}) do rows[#rows + 1] = cells(records, entry) end
  return markdown.table(HEADER, rows)
end
