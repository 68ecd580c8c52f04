-- Turns records on stdin into Markdown tables. Fails if a peer's results are not ours.
package.path = (arg[0]:match("^(.*/)") or "./") .. "?.lua;" .. package.path

local records = require("report.records").read(io.stdin)

local DEVICES = { { "cuda", "CUDA" }, { "opencl", "OpenCL" }, { "cpu", "OpenCL on the CPU" } }
local TABLES = { "cpu", "times", "checks", "break_even", "costs", "memory", "soak" }

local function show(text)
  if text then print(text) end
end

for _, device in ipairs(DEVICES) do
  local who, title = table.unpack(device)
  if records:text(who, "machine", "name") then
    print(("### %s: %s\n"):format(title, records:text(who, "machine", "name")))
    for _, name in ipairs(TABLES) do show(require("report." .. name)(records, who)) end
  end
end
if not (records:text("cuda", "machine", "name") or records:text("cpu", "machine", "name")) then
  show(require "report.peers" (records))
end
os.exit(not records.has_disagreement)
