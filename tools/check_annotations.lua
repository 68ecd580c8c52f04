-- Has lua-language-server read, as a user's project, the manual's code and a file of mistakes. The first must give no
-- warning, and the second exactly those that it names.
--   lua5.4 tools/check_annotations.lua FOLDER
local pages = require "spec.support.pages"
local process = require "spec.support.process"

local MISTAKES = "spec/editors/mistakes.lua"
local folder = assert(arg[1], "expected a folder to work in")
local project = folder .. "/project"

local function write(name, text)
  local file <close> = assert(io.open(project .. "/" .. name, "w"))
  assert(file:write(text))
end

assert(process.run(("rm -rf %s && mkdir -p %s"):format(process.quote(project), process.quote(project))))
assert(process.run("cp -r library " .. process.quote(folder)))
write(".luarc.json", '{ "runtime.version": "Lua 5.4", "workspace.library": ["../library"] }')

-- Each block keeps its page's line numbers, and may use what the text around it defines. One that is written on
-- the private modules is no user's code.
local HEAD = 'local gpu = require "gpu" ---@diagnostic disable: undefined-global, redefined-local'
local origins = { ["mistakes.lua"] = MISTAKES }
for number, page in ipairs(pages.all()) do
  for _, block in ipairs(pages.blocks(page)) do
    if block.language == "lua" and not block.text:find 'require "gpu.core"' then
      local name = ("block-%d-%d.lua"):format(number, block.line)
      origins[name] = page
      write(name, HEAD .. ("\n"):rep(block.line) .. block.text)
    end
  end
end

write("mistakes.lua", pages.read(MISTAKES))
local is_awaited, number = {}, 0
for line in io.lines(MISTAKES) do
  number = number + 1
  local warning = line:match " %-%- (%l+%-[%l-]+)$"
  if warning then is_awaited[("%s:%d: %s"):format(MISTAKES, number, warning)] = true end
end

local _, output = process.run(("lua-language-server --checklevel=Warning --check=%s --logpath=%s --metapath=%s"):format(
  process.quote(project), process.quote(folder .. "/log"), process.quote(folder .. "/meta")))
output = output:gsub("\27%[%d+m", "")

local failures, is_seen = {}, {}
for name, line, message, warning in output:gmatch "([%w-]+%.lua):(%d+):%d+ %[%a+%] (.-) ?%((%l+%-[%l-]+)%)\n" do
  local place = ("%s:%d: %s"):format(origins[name], line, warning)
  is_seen[place] = true
  failures[#failures + 1] = not is_awaited[place] and place .. ": " .. message or nil
end
for place in pairs(is_awaited) do
  failures[#failures + 1] = not is_seen[place] and place .. " was not reported" or nil
end
if #failures > 0 then
  table.sort(failures)
  io.stderr:write(next(is_seen) and table.concat(failures, "\n") or output, "\n")
  os.exit(1)
end
