-- What library/ declares, read as a language server would.
local classes, aliases = {}, {}

local function class_named(name)
  classes[name] = classes[name] or { parents = {}, members = {} }
  return classes[name]
end

-- A type ends at the first space outside brackets, unless that follows a colon.
local function type_and_rest(text)
  local masked = text:gsub("%b()", function(part) return ("_"):rep(#part) end)
    :gsub("%b{}", function(part) return ("_"):rep(#part) end):gsub("[:,] ", "__")
  local length = #masked:match "%S*"
  return text:sub(1, length), text:sub(length + 2)
end

local function read_function(comment)
  local parameters = {}
  for name, rest in comment:gmatch "@param ([%w_.]+)%?? ([^\n]*)" do
    parameters[#parameters + 1] = { name = name, type = type_and_rest(rest) }
  end
  return { parameters = parameters, description = comment:match "^%-%-%- ([^\n]*)" }
end

local function read_file(path)
  local class_of, comment, class, alias = {}, "", nil, nil
  for line in io.lines(path) do
    local owner, name = line:match "^function (%w+)[.:]([%w_]+)"
    if owner then
      class_of[owner].members[name] = read_function(comment)
    elseif line:find "^%-%-%-@class" then
      class = class_named(line:match "@class ([%w_.]+)")
      for parent in (line:match ":(.*)" or ""):gmatch "[%w_.]+" do table.insert(class.parents, parent) end
    elseif line:find "^%-%-%-@field [%a_]" then
      local field, rest = line:match "@field ([%w_]+)%?? (.*)"
      class.members[field] = { description = select(2, type_and_rest(rest)):match ".+" }
    elseif line:find "^%-%-%-@alias" then
      alias = line:match "@alias ([%w_.]+)"
      aliases[alias] = line:match "@alias %S+ ?(.*)"
    elseif line:find "^%-%-%-|" then
      aliases[alias] = aliases[alias] .. line:sub(4)
    elseif line:find "^local %w+ = {}" then
      class_of[line:match "^local (%w+)"] = class
    elseif line:find "^%w+%.[%w_]+ = " then
      local to, member, from, original = line:match "^(%w+)%.([%w_]+) = (%w+)%.([%w_]+)"
      class_of[to].members[member] = assert(class_of[from].members[original], line)
    end
    comment = line:find "^%-%-%-" and comment .. line .. "\n" or ""
  end
end

do
  local found <close> = assert(io.popen "find library -name '*.lua'")
  for path in found:lines() do read_file(path) end
end

local annotations = { classes = classes, aliases = aliases }

-- By name, with those that it inherits. Each has a description, and a function has parameters.
function annotations.members(name)
  local class, members = assert(classes[name], name), {}
  for _, parent in ipairs(class.parents) do
    for key, member in pairs(annotations.members(parent)) do members[key] = member end
  end
  for key, member in pairs(class.members) do members[key] = member end
  return members
end

-- The set of strings that an alias allows.
function annotations.strings(name, strings)
  strings = strings or {}
  for text in aliases[name]:gmatch '| "(%w+)"' do strings[text] = true end
  for inner in aliases[name]:gmatch "| (gpu%.%w+)" do annotations.strings(inner, strings) end
  return strings
end

return annotations
