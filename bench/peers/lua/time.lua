-- Times the plain loops of the rows named as arguments, on one core, and prints records for report.lua.
--   lua5.4|luajit bench/peers/lua/time.lua ROW...
package.path = (arg[0]:match("^(.*/)") or "./") .. "../../?.lua;" .. package.path

local dialect = require("peers.lua.data").dialect

local SCALE = 16
local FEWEST_CALLS, MOST_CALLS, SECONDS_PER_ROW, MOST_SECONDS, PROBES = 5, 101, 0.4, 2, 32

local function record(row, quantity, value) print(table.concat({ dialect.peer, row, quantity, value }, "\t")) end

local function record_probes(row, count, ...)
  for _, result in ipairs { ... } do
    for k = 1, PROBES do record(row, "probes", tonumber(result[k * 2654435761 % count + 1])) end
  end
end

-- There is no call to warm up: the median drops a slow first one, and a call that is alone takes seconds.
local function time(row, loop)
  local share = dialect.shares[row] or 1
  local call, calls, total, results = loop(SCALE, share), 0, 0
  collectgarbage()
  repeat
    local start = os.clock()
    results = { call() }
    local seconds = os.clock() - start
    record(row, "ms", seconds * 1e3 / share)
    calls, total = calls + 1, total + seconds
  until total > MOST_SECONDS or calls == MOST_CALLS or calls >= FEWEST_CALLS and total > SECONDS_PER_ROW
  if share < 1 then return record(row, "share", share) end
  record_probes(row, (rawget(_G, "unpack") or table.unpack)(results))
end

for _, group in ipairs { "workloads", "algorithms", "varied" } do
  local loops = require("peers.lua." .. group)
  for i = 1, #arg do
    if loops[arg[i]] then time(arg[i], loops[arg[i]]) end
  end
end
