-- The cells and tables of a report.
local markdown = {}

function markdown.figure(x, digits)
  if not x then return "" end
  digits = digits or 4
  return (x < 10 ^ (digits - 1) and "%." .. digits .. "g" or "%.0f"):format(x)
end

function markdown.ratio(x) return x and (x < 0.1 and ("1 / %.0f"):format(1 / x) or ("%.3f"):format(x)) or "" end

function markdown.verdict(holds) return holds and "yes" or "**no**" end

local function line(cells) return "| " .. table.concat(cells, " | ") .. " |\n" end

-- Nil if there are no rows.
function markdown.table(header, rows)
  if #rows == 0 then return nil end
  local lines = { line(header), ("|---"):rep(#header) .. "|\n" }
  for _, cells in ipairs(rows) do lines[#lines + 1] = line(cells) end
  return table.concat(lines)
end

return markdown
