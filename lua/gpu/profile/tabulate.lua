-- A profile as a table of text.

local HEADINGS = { "what", "where", "calls", "ms", "share", "GB/s" }
local LEFT_ALIGNED = 2
local PHASES = { "setup", "translate", "build", "marshal", "allocate" }

--- With a decimal point, whatever the locale.
local function fixed(digits, number)
  return (string.gsub(string.format("%." .. digits .. "f", number), ",", "."))
end

local function cells_of(row, profile, shows_device)
  local where = row.position == row.caller and row.position or row.position .. " from " .. row.caller
  return {
    row.name .. (row.doubles and ", f64" or "") .. (shows_device and " on " .. row.device.id or ""),
    (string.gsub(where, "%c", " ")),
    tostring(row.calls),
    fixed(3, row.seconds * 1e3),
    fixed(1, 100 * row.seconds / math.max(profile.seconds, 1e-9)) .. "%",
    fixed(1, row.bandwidth / 1e9),
  }
end

local function align(rows)
  local widths, lines = {}, {}
  for _, cells in ipairs(rows) do
    for column, cell in ipairs(cells) do
      widths[column] = math.max(widths[column] or 0, #cell)
    end
  end
  for i, cells in ipairs(rows) do
    local padded = {}
    for column, cell in ipairs(cells) do
      local padding = string.rep(" ", widths[column] - #cell)
      padded[column] = column <= LEFT_ALIGNED and cell .. padding or padding .. cell
    end
    lines[i] = table.concat(padded, "  ")
  end
  return lines
end

local function summary(profile)
  local parts = {}
  for _, phase in ipairs(PHASES) do
    local ms = profile.stats.seconds[phase] * 1e3
    parts[#parts + 1] = ms >= 0.0005 and phase .. " " .. fixed(3, ms) or nil
  end
  local host = #parts > 0 and "; on the host: " .. table.concat(parts, ", ") or ""
  return fixed(3, profile.seconds * 1e3) .. " ms in all" .. host
end

---@param profile gpu.Profile
---@return string
return function(profile)
  local all = table.move(profile.kernels, 1, #profile.kernels, 1, {})
  table.move(profile.transfers, 1, #profile.transfers, #all + 1, all)
  local shows_device = false
  for _, row in ipairs(all) do
    shows_device = shows_device or row.device ~= all[1].device
  end
  local rows = { HEADINGS }
  for i, row in ipairs(all) do
    rows[i + 1] = cells_of(row, profile, shows_device)
  end
  local lines = #all > 0 and align(rows) or { "no kernels or transfers" }
  lines[#lines + 1] = summary(profile)
  return table.concat(table.move(profile.advice, 1, #profile.advice, #lines + 1, lines), "\n")
end
