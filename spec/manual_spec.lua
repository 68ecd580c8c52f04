-- Runs the code that the README and the tutorial show.
local gpu = require "gpu"
local image = require "gpu.image"
local lfs = require "lfs"
local pages = require "spec.support.pages"
local scratch = require "spec.files.scratch"
local script = require "spec.support.script"

local function squeezed(text) return (text:gsub("[ \t]+", " ")) end

-- The pattern of a block's whole output: a line for each `-->`, in which `...` is any text, or alone any lines.
local function shown_by(source)
  local pattern = "^"
  for line in squeezed(source):gmatch "%-%-> ([^\n]*)" do
    pattern = pattern .. (line == "..." and ".-" or line:gsub("%p", "%%%0"):gsub("%%%.%%%.%%%.", "[^\n]*")) .. "\n"
  end
  return pattern .. "$"
end

-- A few pixels may differ with the device's mathematics.
local function assert_alike(expected, actual)
  assert.same(expected.shape, actual.shape)
  local want, got, differences = expected:tobytes(), actual:tobytes(), 0
  for i = 1, #want do differences = differences + (math.abs(want:byte(i) - got:byte(i)) > 1 and 1 or 0) end
  assert.is_true(differences <= #want // 1000, differences .. " bytes differ")
end

-- Runs it in an empty folder. Returns what it printed, and the pictures that it left there.
local function run_block(source)
  local home, files, pictures = lfs.currentdir(), scratch(), {}
  finally(function() files:remove() end)
  assert(lfs.chdir(files.folder))
  gpu.reset_stats()
  local _, output = script.run_source(source, "try.lua")
  assert(lfs.chdir(home))
  for name in lfs.dir(files.folder) do
    if name:find "%.png$" then pictures[name] = image.load(files:path(name)) end
  end
  return output, pictures
end

local CHECKS = {}

function CHECKS.lua(source)
  local output, pictures = run_block(source)
  assert.matches(shown_by(source), squeezed(output))
  for name, picture in pairs(pictures) do assert_alike(image.load("docs/images/" .. name), picture) end
end

-- These two build the module and run the specs, so no spec can run them. No other command may be shown.
function CHECKS.sh(text) assert.equal("tools/demo\ntools/test\n", (text:gsub(" *#[^\n]*", ""))) end

for _, page in ipairs { "README.md", "docs/tutorial.md" } do
  describe(page .. " #compiled", function()
    for _, block in ipairs(pages.blocks(page)) do
      it("is true to its block at line " .. block.line, function()
        assert.is_function(CHECKS[block.language], "nothing checks a block of '" .. block.language .. "'")
        CHECKS[block.language](block.text)
      end)
    end
  end)
end

describe("the README", function()
  local readme = pages.read "README.md"

  it("shows examples/julia.lua as it is", function()
    assert.truthy(readme:find(pages.read "examples/julia.lua", 1, true))
  end)

  it("lists every page under docs/", function()
    local list = assert(readme:match "\n## Documentation\n(.*)")
    for _, page in ipairs(pages.all()) do
      if page:find "^docs/" then assert.truthy(list:find("](" .. page .. ")", 1, true), page .. " is not listed") end
    end
  end)
end)
