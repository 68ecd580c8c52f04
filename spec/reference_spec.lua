-- The module, its annotations in library/ and the reference in docs/api.md have the same names.
local annotations = require "spec.support.annotations"
local check = require "spec.support.check"
local gpu = require "gpu"
local pages = require "spec.support.pages"

local REFERENCE = "docs/api.md"
-- By their classes' names, with what the reference calls them.
local MODULES = { gpu = "gpu", ["gpu.image"] = "image" }

local function set_of(text, pattern, set)
  set = set or {}
  for name in text:gmatch(pattern) do set[name] = true end
  return set
end

local function quoted_in(cell) return set_of(cell, "`:?([%w_.]+)`") end

local function assert_same_names(in_module, found, where)
  local differences = {}
  for name in pairs(in_module) do differences[#differences + 1] = not found[name] and "lacks " .. name or nil end
  for name in pairs(found) do differences[#differences + 1] = not in_module[name] and "invents " .. name or nil end
  table.sort(differences)
  assert(#differences == 0, where .. " " .. table.concat(differences, ", "))
end

-- The fields and methods that a value really has.
local function members_of(value)
  local members, metatable = {}, getmetatable(value)
  for _, holder in pairs { value, metatable and metatable.__index } do
    if type(holder) == "table" then
      for name in next, holder do members[name] = true end
    end
  end
  return members
end

local function nothing() end

describe("the names", function()
  it("of the modules' functions are in the annotations and the reference", function()
    local text = pages.prose(REFERENCE)
    for class, alias in pairs(MODULES) do
      local names, listed = members_of(require(class)), set_of(text, "`" .. alias .. "%.(%l[%w_]*)")
      assert_same_names(names, annotations.members(class), "the class " .. class)
      assert_same_names(names, class == "gpu" and set_of(text, "`a:([%w_]+)", listed) or listed, REFERENCE)
    end
  end)

  it("of an array's methods and fields are in both, and every sort of array has them", check.without_builds(function()
    local names = getmetatable(gpu).core.methods
    assert_same_names(names, annotations.members "gpu.Array", "the class gpu.Array")
    local fields = set_of(pages.prose(REFERENCE), "`a%.([%w_]+)")
    for _, array in ipairs { gpu.array { 1 }, gpu.array { { x = 1 } }, gpu.array { { 1 }, { 1, 2 } } } do
      for name in pairs(names) do assert.truthy(array[name] ~= nil and (gpu[name] or fields[name]), name) end
    end
    for name in pairs(fields) do assert.truthy(names[name], name) end
  end))

  it("of the other objects' members are in both", check.without_builds(function()
    local stream, profile = gpu.stream(), gpu.profile(gpu.range, 1)
    local objects = {
      Device = gpu.device(), Stream = stream, Event = stream:record(), Stats = gpu.stats(), Profile = profile,
      Timers = gpu.stats().seconds, ProfileRow = profile.kernels[1], Vector = gpu.vec(1, 2, 3, 4),
      Kernel = gpu.kernel(nothing),
    }
    for name, value in pairs(gpu) do
      if type(value) == "table" then objects[name:gsub("^.", string.upper)] = value end
    end
    local listed = {}
    for _, row in ipairs(pages.table(REFERENCE, "Objects")) do listed[row[1]:match "gpu%.(%w+)"] = quoted_in(row[3]) end
    assert_same_names(objects, listed, "the table of objects")
    for name, object in pairs(objects) do
      assert_same_names(members_of(object), annotations.members("gpu." .. name), "the class gpu." .. name)
      assert_same_names(members_of(object), listed[name], "the row of gpu." .. name)
    end
  end))

  it("of the dtypes are in both", check.without_builds(function()
    local names = set_of(check.raises(function() gpu.zeros(1, "?") end):match "%(expected(.*)", "%w+")
    names["or"] = nil
    local listed = {}
    for _, row in ipairs(pages.table(REFERENCE, "Arrays")) do set_of(row[1], "`(%w+)`", listed) end
    assert_same_names(names, annotations.strings "gpu.Dtype", "the alias gpu.Dtype")
    assert_same_names(names, listed, "the table of dtypes")
  end))

  it("that any page gives to the module exist", function()
    local unknown = {}
    for _, page in ipairs(pages.all()) do
      -- Less the names of files and of the private modules.
      local text = pages.read(page):gsub("gpu%.so%f[%W]", ""):gsub('"gpu%.[%w_.]+"', "")
      for path in text:gmatch "%f[%w_/-]gpu%.([%w_.]*[%w_])" do
        local value, name = gpu, "gpu." .. path
        for key in path:gmatch "[^.]+" do value = type(value) == "table" and value[key] end
        if not (value or annotations.classes[name:match "^gpu%.%w+"] or annotations.aliases[name]) then
          unknown[#unknown + 1] = page .. ": " .. name
        end
      end
    end
    assert.same({}, unknown)
  end)

  it("each have a description for an editor to show", function()
    for class, declared in pairs(annotations.classes) do
      for name, member in pairs(declared.members) do assert.is_string(member.description, class .. "." .. name) end
    end
  end)
end)

describe("the options", function()
  -- The options that a call takes, from its refusal of another; nil if it takes none.
  local function accepted_by(f, arguments)
    arguments[#arguments + 1] = { no_such_option = true }
    local _, message = pcall(f, table.unpack(arguments))
    local list = type(message) == "string" and message:match "unknown option 'no_such_option' %(expected (.*)%)"
    return list and set_of(list:gsub(" or ", " "), "[%w_]+") or nil
  end

  local function sample_of(type)
    if type:find "^gpu%.Data%[%]" then return { { 1 } } end
    if type:find "^gpu%.Data" or type:find "^gpu%.Input" then return { 1 } end
    if (annotations.aliases[type] or type):find "^fun" then return nothing end
    return type == "string" and "" or 1
  end

  -- Arguments of the declared types for all that comes before the options, and the class of those.
  local function declared_for(parameters)
    local arguments = {}
    for _, parameter in ipairs(parameters) do
      if parameter.name == "options" then
        local type = annotations.aliases[parameter.type] or parameter.type
        return arguments, annotations.members(type:match "gpu%.%w+$")
      end
      arguments[#arguments + 1] = sample_of(parameter.type)
    end
    return arguments
  end

  local function listed_by_call()
    local by_call, of_functions = { configure = {} }, {}
    for _, row in ipairs(pages.table(REFERENCE, "Function options")) do set_of(row[1], "`(%w+)`", of_functions) end
    for _, row in ipairs(pages.table(REFERENCE, "Settings")) do set_of(row[1], "`([%w_]+)`", by_call.configure) end
    for _, row in ipairs(pages.table(REFERENCE, "Options by call")) do
      local names = quoted_in(row[2])
      for name in pairs(row[2]:find "function options" and of_functions or {}) do names[name] = true end
      for call in pairs(quoted_in(row[1])) do by_call[call] = names end
    end
    return by_call
  end

  it("of each call are those in the annotations and the reference", check.without_builds(function()
    local accepted = { launch = accepted_by(gpu.kernel(nothing), {}) }
    assert_same_names(accepted.launch, annotations.members "gpu.LaunchOptions", "the class gpu.LaunchOptions")
    for class, alias in pairs(MODULES) do
      for name, member in pairs(annotations.members(class)) do
        local call = class == "gpu" and name or alias .. "." .. name
        local arguments, declared = declared_for(member.parameters or {})
        accepted[call] = accepted_by(require(class)[name], arguments)
        assert_same_names(accepted[call] or {}, declared or {}, "the annotation of " .. call)
      end
    end
    local listed = listed_by_call()
    assert_same_names(accepted, listed, "the table of options")
    for call, names in pairs(accepted) do assert_same_names(names, listed[call], "the row of " .. call) end
  end))
end)
