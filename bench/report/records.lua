-- A run's records. Each is a line of four fields separated by tabs: who measured, the row, the quantity, and its
-- value. Numbers separated by spaces, or in repeated records, are samples.
local Records = {}
Records.__index = Records

-- Of the largest probe. Plain Lua computes in double, and the peers in C contract.
local PROBE_TOLERANCE = 1e-4

function Records.read(file)
  local values = {}
  for line in file:lines() do
    local key, value = line:match("^([^\t]+\t[^\t]+\t[^\t]+)\t(.*)$")
    if key then
      values[key] = values[key] or {}
      table.insert(values[key], value)
    end
  end
  return setmetatable({ values = values, has_disagreement = false }, Records)
end

function Records:texts(who, row, quantity) return self.values[who .. "\t" .. row .. "\t" .. quantity] or {} end

function Records:text(who, row, quantity) return self:texts(who, row, quantity)[1] end

function Records:samples(who, row, quantity)
  local numbers = {}
  for word in table.concat(self:texts(who, row, quantity), " "):gmatch("%S+") do
    numbers[#numbers + 1] = tonumber(word) or 0 / 0
  end
  return numbers
end

-- Also returns the mean.
function Records:median(who, row, quantity)
  local times, total = self:samples(who, row, quantity or "ms"), 0
  if #times == 0 then return nil end
  table.sort(times)
  for _, ms in ipairs(times) do total = total + ms end
  return (times[(#times + 1) // 2] + times[#times // 2 + 1]) / 2, total / #times
end

local function agree(ours, theirs)
  -- Each result has 32 probes, and a size of its own.
  for i, probe in ipairs(ours) do
    local first, largest = i - (i - 1) % 32, 0
    for k = first, math.min(first + 31, #ours) do largest = math.max(largest, math.abs(ours[k])) end
    local is_close = theirs[i] and math.abs(probe - theirs[i]) <= PROBE_TOLERANCE * largest
    if not is_close then return false end
  end
  return #ours == #theirs
end

-- Whether both printed probes of their results, and those differ.
function Records:differs(who, row, peer, peer_row)
  local ours, theirs = self:samples(who, row, "probes"), self:samples(peer, peer_row or row, "probes")
  local differs = #ours > 0 and #theirs > 0 and not agree(ours, theirs)
  self.has_disagreement = self.has_disagreement or differs
  return differs
end

return Records
