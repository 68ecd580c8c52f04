-- Draws the first table of times in a report, which comes on stdin, as SVG: a bar for each row that has a peer.
local LEFT, WIDTH, TOP, ROW = 290, 760, 64, 20
local UNIT = 100 -- the length of the peer's time
local COLOURS = { faster = "#1a7f5a", slower = "#7d8794", missed = "#c8442f" }
local LEGEND = {
  { "faster", "faster than the peer" }, { "slower", "slower, within target" }, { "missed", "target missed" },
}

local function cells(line)
  local list = {}
  for cell in line:gmatch("|([^|]*)") do list[#list + 1] = cell:gsub("[`*]", ""):match("^%s*(.-)%s*$") end
  return list
end

local function read_rows(report)
  local title, text = report:match("#+ ([^\n]*)\n+(| workload |.-\n)\n")
  assert(text, "the input has no table of times")
  local rows, header = {}, nil
  for line in text:gmatch("[^\n]+") do
    header = header or cells(line)
    local row = {}
    for i, cell in ipairs(cells(line)) do row[header[i]] = cell end
    row.ratio, row.target = tonumber(row.ratio), tonumber(row["at most"])
    if row.ratio and row.target and not row.peer:find("^our ") then rows[#rows + 1] = row end
  end
  table.sort(rows, function(a, b) return a.ratio < b.ratio or a.ratio == b.ratio and a.workload < b.workload end)
  return title, rows
end

local function draw(format, ...) print(format:format(...)) end

local function text(x, y, anchor, words)
  draw('<text x="%g" y="%g" text-anchor="%s">%s</text>', x, y, anchor, (words:gsub("&", "&amp;"):gsub("<", "&lt;")))
end

local function box(x, y, width, height, colour)
  draw('<rect x="%g" y="%g" width="%g" height="%g" fill="%s"/>', x, y, width, height, colour)
end

local title, rows = read_rows(io.read "a")
local bottom = TOP + ROW * #rows

draw('<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">', WIDTH,
  bottom + 28)
box(0, 0, WIDTH, bottom + 28, "#fff")
text(12, 20, "start", title .. ". Time of lua-gpu divided by its peer's; shorter is better.")
for i, entry in ipairs(LEGEND) do
  box(12 + (i - 1) * 170, 34, 12, 12, COLOURS[entry[1]])
  text(30 + (i - 1) * 170, 44, "start", entry[2])
end
box(12 + #LEGEND * 170, 32, 2, 16, "#000")
text(22 + #LEGEND * 170, 44, "start", "target")
for ratio = 0, (WIDTH - LEFT) // UNIT do
  box(LEFT + ratio * UNIT, TOP - 4, 1, bottom - TOP + 6, ratio == 1 and "#555" or "#ddd")
  text(LEFT + ratio * UNIT, bottom + 16, "middle", ratio .. "×")
end
for i, row in ipairs(rows) do
  local y = TOP + (i - 1) * ROW
  local kind = row.ratio > row.target and "missed" or row.ratio > 1 and "slower" or "faster"
  text(LEFT - 8, y + 12, "end", ("%s / %s"):format(row.workload, row.peer))
  box(LEFT, y + 1, row.ratio * UNIT, 14, COLOURS[kind])
  box(LEFT + row.target * UNIT - 1, y, 2, 16, "#000")
  text(LEFT + math.max(row.ratio, row.target) * UNIT + 6, y + 12, "start", ("%.2f"):format(row.ratio))
end
print "</svg>"
