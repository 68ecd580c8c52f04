-- The manual's pages, and their parts.
local pages = {}

function pages.read(path)
  local file <close> = assert(io.open(path))
  return file:read "a"
end

function pages.all()
  local found <close>, paths = assert(io.popen "find README.md docs examples -name '*.md' | sort"), {}
  for path in found:lines() do paths[#paths + 1] = path end
  assert(#paths > 1, "the manual was not found")
  return paths
end

-- The fenced blocks of a page: their language, first line and text.
function pages.blocks(path)
  local blocks, number, open = {}, 0, nil
  for line in io.lines(path) do
    number = number + 1
    local language = line:match "^%s*```%s*(%S*)"
    if language and open then
      blocks[#blocks + 1], open = open, nil
    elseif language then
      open = { language = language, line = number, text = "" }
    elseif open then
      open.text = open.text .. line .. "\n"
    end
  end
  assert(not open, path .. " has an unclosed block")
  return blocks
end

-- A page without its fenced blocks.
function pages.prose(path) return (pages.read(path):gsub("```.-```", "")) end

-- The rows of the first table under a heading, each a list of its cells.
function pages.table(path, heading)
  local rows = {}
  local text = assert(pages.prose(path):match("# " .. heading .. "\n.-\n|[-|]+\n(.-\n)\n"), heading)
  for line in text:gmatch "|(.-)\n" do
    local cells = {}
    for cell in line:gmatch " (.-) |" do cells[#cells + 1] = cell end
    rows[#rows + 1] = cells
  end
  return rows
end

return pages
