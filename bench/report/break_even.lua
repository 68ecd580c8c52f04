-- The table of the sizes from which `gpu.map` beats a plain Lua loop.
local markdown = require "report.markdown"

local HEADER = { "function", "data", "µs a call", "ns an element", "the Lua loop's ns", "faster from" }
local WAYS = { { "tables", "table to table" }, { "arrays", "on the device" } }

local function cells(records, who, name, way, title)
  local sizes = records:samples(who, name, "sizes")
  local function ms(size, quantity) return (records:median(who, name .. " " .. size, quantity)) end
  local largest, from = sizes[#sizes], nil
  for i = #sizes, 1, -1 do
    if ms(sizes[i], way) >= ms(sizes[i], "loop") then break end
    from = sizes[i]
  end
  return {
    name, title, markdown.figure(ms(1, way) * 1e3, 2), markdown.figure(ms(largest, way) * 1e6 / largest, 2),
    markdown.figure(ms(largest, "loop") * 1e6 / largest, 2), from and from .. " elements" or "**never**",
  }
end

return function(records, who)
  local rows = {}
  for _, way in ipairs(WAYS) do
    for _, name in ipairs(records:texts(who, "break even", "functions")) do
      rows[#rows + 1] = cells(records, who, name, table.unpack(way))
    end
  end
  return markdown.table(HEADER, rows)
end
