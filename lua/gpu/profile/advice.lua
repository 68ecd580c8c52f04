-- Says in words what a profile's time went on, where a program can do something about it.

--- The share of the whole from which a cost is named.
local NOTABLE = 0.25
--- A place that ran this many programs is being rebuilt, not just specialised for a type or two.
local MANY_VARIANTS = 3

--- Also gives the position of the dearest of them.
local function total(rows, is_counted)
  local seconds, dearest = 0, nil
  for _, row in ipairs(rows) do
    if is_counted(row) then
      seconds, dearest = seconds + row.seconds, dearest or row.position
    end
  end
  return seconds, dearest
end

local function percent(share)
  return string.format("%.0f%%", 100 * math.min(share, 1))
end

--- Against the time that is left once the program is warm, which one-off costs would hide.
local function warm_share(profile, seconds)
  local phases = profile.stats.seconds
  return seconds / math.max(profile.seconds - phases.setup - phases.translate - phases.build, seconds, 1e-9)
end

local function doubles(profile)
  local seconds, dearest = total(profile.kernels, function(row) return row.doubles end)
  local share = warm_share(profile, seconds)
  return share >= NOTABLE and string.format(
    "Kernels that compute in doubles took %s of the running time, most of it at %s. Doubles are twice the bytes, "
      .. 'and up to 64 times slower on a GPU: where singles will do, use f32 arrays and precision = "f32".',
    percent(share), dearest)
end

local function marshalling(profile)
  local share = warm_share(profile, profile.stats.seconds.marshal)
  return share >= NOTABLE and string.format(
    "Marshalling between Lua tables and arrays took %s of the running time. Convert a table once, with gpu.array, "
      .. "keep results in arrays from one operation to the next, and call totable last.",
    percent(share))
end

local function transfers(profile)
  local seconds, dearest = total(profile.transfers, function(row) return row.kind ~= "copy" end)
  local share = warm_share(profile, seconds)
  return share >= NOTABLE and string.format(
    "Transfers between host and device took %s of the running time, most of it at %s. Keep data on the device, "
      .. "or copy it from gpu.pinned arrays on a second stream.",
    percent(share), dearest)
end

local function most_rebuilt(profile)
  local variants, worst = {}, nil
  for _, row in ipairs(profile.kernels) do
    variants[row.position] = math.max(variants[row.position] or 0, row.variants)
    worst = (not worst or row.variants > variants[worst]) and row.position or worst
  end
  return worst, variants[worst] or 0
end

local function builds(profile)
  local stats = profile.stats
  local share = (stats.seconds.translate + stats.seconds.build) / math.max(profile.seconds, 1e-9)
  if share < NOTABLE then
    return false
  end
  local cost = string.format("Translating and building took %s of the time (builds: %d, from the disk cache: %d).",
    percent(share), stats.builds, stats.disk_hits)
  local position, variants = most_rebuilt(profile)
  if variants >= MANY_VARIANTS then
    return string.format(
      "%s Rebuilds are the cost: %s ran as %d programs. A function is built again when its text, its options, or a "
        .. "captured type, boolean, string, function or gpu.static value changes; a changed number is free.",
      cost, position, variants)
  end
  return cost .. " If a second run shows this too, something forces a rebuild each time."
end

---@param profile gpu.Profile
---@return string[]
return function(profile)
  local sentences = {}
  for _, cost in ipairs { builds, marshalling, doubles, transfers } do
    sentences[#sentences + 1] = cost(profile) or nil
  end
  return sentences
end
