local pages = require "spec.support.pages"

-- As GitHub makes them from headings.
local function anchors_of(path)
  local anchors = {}
  for heading in ("\n" .. pages.prose(path)):gmatch "\n#+ ([^\n]*)" do
    anchors[heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-")] = true
  end
  return anchors
end

-- The path from the project's root of a link's file.
local function resolve(page, file)
  local path, count = file == "" and page or (page:match ".*/" or "") .. file, 1
  while count > 0 do path, count = path:gsub("[%w_-]+/%.%./", "", 1) end
  return path
end

local function links_of(page)
  local links = {}
  local text = pages.prose(page):gsub("`[^`]*`", ""):gsub('src="(.-)"', "](%1)"):gsub('href="(.-)"', "](%1)")
  for target in text:gmatch "%]%((.-)%)" do
    local file, anchor = target:match "^([^#]*)#?(.*)"
    if not file:find "^%a+:" then
      links[#links + 1] = { target = target, path = resolve(page, file), anchor = anchor }
    end
  end
  return links
end

describe("the manual's links", function()
  it("lead to files and headings that exist", function()
    local broken = {}
    for _, page in ipairs(pages.all()) do
      for _, link in ipairs(links_of(page)) do
        local file <close> = io.open(link.path)
        if not file or link.anchor ~= "" and not anchors_of(link.path)[link.anchor] then
          broken[#broken + 1] = page .. ": " .. link.target
        end
      end
    end
    assert.same({}, broken)
  end)

  it("reach every page from the README", function()
    local is_reached = {}
    local function visit(path)
      if is_reached[path] or not path:find "%.md$" then return end
      is_reached[path] = true
      for _, link in ipairs(links_of(path)) do visit(link.path) end
    end
    visit "README.md"
    for _, page in ipairs(pages.all()) do assert.is_true(is_reached[page], page .. " is not linked to") end
  end)
end)
