-- Records refer to classes, functions and shared tables, which cannot leave their process. Every rank runs one
-- script, so it has such an object of its own: this describes one so that another rank finds that.
--
-- A description has the object's likeness, and the paths that lead to it from a module and from a variable.
local core = require "gpu.core"
local debug = require "debug"

local objects = {}

local MAX_SEARCHED, MAX_LISTED, MAX_COPIED, MAX_DEPTH, MAX_SHOWN = 1 << 16, 64, 64, 3, 200

---@class gpu.mpi.Description
---@field likeness string
---@field paths table<"modules"|"variables", any[]> a letter and a key for each step
---@field copy? { fields: any[], metatable: any } of a table, as keys and values in turn

local function is_plain(value)
  return type(value) == "string" or type(value) == "number" or type(value) == "boolean"
end

local function definition(f)
  local info = debug.getinfo(f, "S")
  return info.short_src .. ":" .. info.linedefined
end

local function listed(entries)
  table.sort(entries)
  return "{" .. table.concat(entries, ", ") .. "}"
end

--- A class is known by these alone, since its other fields may count instances.
local function methods_of(object)
  local methods = {}
  for key, value in next, object do
    if is_plain(key) and type(value) == "function" then
      methods[#methods + 1] = tostring(key) .. " = " .. definition(value)
    end
  end
  return methods[1] and listed(methods)
end

--- What two ranks' objects have alike: a function's upvalues and a table's fields, to some depth.
local function likeness(object, depth)
  local kind, inner, entries = type(object), (depth or 0) + 1, {}
  if is_plain(object) then
    return string.format("%q", object)
  elseif inner > MAX_DEPTH or kind ~= "table" and kind ~= "function" then
    return "a " .. kind
  elseif kind == "function" then
    for number = 1, debug.getinfo(object, "u").nups do
      local name, value = debug.getupvalue(object, number)
      entries[#entries + 1] = name ~= "_ENV" and name .. " = " .. likeness(value, inner) or nil
    end
    return "the function at " .. definition(object) .. (entries[1] and " with " .. listed(entries) or "")
  end
  local methods = methods_of(object)
  for key, value in next, methods and {} or object do
    entries[#entries + 1] = is_plain(key) and tostring(key) .. " = " .. likeness(value, inner) or nil
  end
  local class = not methods and debug.getmetatable(object)
  return methods or listed(entries) .. (class and " of " .. likeness(class, inner) or "")
end

--- The local variables and upvalues of the script's running functions.
local function variables()
  local found = {}
  for _, thread in ipairs { require("coroutine").running(), debug.getregistry()[1] } do
    for level = 0, math.maxinteger do
      local frame = debug.getinfo(thread, level, "Sf")
      if not frame then
        break
      elseif frame.what ~= "C" and string.sub(frame.source, 1, 7) ~= "@[gpu]/" then
        local place = definition(frame.func)
        found[place] = frame.func
        for number = 1, math.maxinteger do
          local name, value = debug.getlocal(thread, level, number)
          if not name then
            break
          end
          found[place .. " " .. name] = string.sub(name, 1, 1) ~= "(" and value or nil
        end
      end
    end
  end
  return found
end

local ROOTS = { variables = variables, modules = function() return debug.getregistry()._LOADED end }

local FOLLOW = {
  k = function(from, key) return type(from) == "table" and rawget(from, key) end,
  u = function(from, number) return type(from) == "function" and select(2, debug.getupvalue(from, number)) end,
  m = function(from) return debug.getmetatable(from) end,
}

--- Calls `visit` with each step that leads on from an object, and where it leads. Long lists are data.
local function each_step(from, visit)
  if type(from) == "function" then
    for number = 1, debug.getinfo(from, "u").nups do
      visit("u", number, (select(2, debug.getupvalue(from, number))))
    end
    return
  end
  for key, value in next, type(from) == "table" and rawlen(from) <= MAX_LISTED and from or {} do
    if is_plain(key) then
      visit("k", key, value)
    end
  end
  visit("m", false, debug.getmetatable(from))
end

--- A function that gives the shortest path to an object, or nil. Each call goes on from where the last one stopped.
local function searcher(root)
  local queue, head = { root }, 0
  local arrivals = { [root] = false } ---@type table<any, any[]|false>
  local function visit(letter, key, to)
    if to and not is_plain(to) and arrivals[to] == nil then
      queue[#queue + 1], arrivals[to] = to, { queue[head], letter, key }
    end
  end
  return function(object)
    while not arrivals[object] and head < MAX_SEARCHED and head < #queue do
      head = head + 1
      each_step(queue[head], visit)
    end
    local path, arrival = {}, arrivals[object]
    while arrival do
      table.insert(path, 1, arrival[3])
      table.insert(path, 1, arrival[2])
      arrival = arrivals[arrival[1]]
    end
    return path[1] and path
  end
end

local function follow(root, path)
  local object = root
  for i = 1, #path, 2 do
    object = object and FOLLOW[path[i]](object, path[i + 1])
  end
  return object
end

---@type table<any, table<string, any[]|false>>
local paths_to = setmetatable({}, { __mode = "k" })

---@param searchers table<string, function> by root, for all the objects of one description
local function find_paths(object, searchers)
  local paths = paths_to[object] or {}
  for name, root in pairs(ROOTS) do
    if paths[name] == nil or paths[name] and not rawequal(follow(root(), paths[name]), object) then
      searchers[name] = searchers[name] or searcher(root())
      paths[name] = searchers[name](object) or false
    end
  end
  paths_to[object] = paths
  return paths
end

local describe

--- Of a table that holds only data, for a rank that has no such table.
local function copy_of(object, open)
  local fields = {}
  for key, value in next, object do
    if not is_plain(key) or type(value) ~= "table" and not is_plain(value) then
      return nil
    end
    fields[#fields + 1] = key
    fields[#fields + 1] = describe(value, open)
  end
  return { fields = fields, metatable = describe(debug.getmetatable(object), open) }
end

function describe(value, open)
  if value == nil or is_plain(value) then
    return value
  end
  local description = { likeness = likeness(value), paths = find_paths(value, open.searchers) }
  if type(value) == "table" and not description.paths.modules and not open[value] and open.count < MAX_COPIED then
    open[value], open.count = true, open.count + 1
    description.copy, open[value] = copy_of(value, open), nil
  end
  return description
end

---@param value any
---@return any # a plain value itself, or a gpu.mpi.Description
function objects.describe(value)
  return describe(value, { count = 0, searchers = {} })
end

--- This rank's own object.
---@param description any
---@param candidates table<any, true> those that this rank's part of the same array refers to
---@return any
function objects.find(description, candidates)
  if type(description) ~= "table" then
    return description
  end
  for _, name in ipairs { "modules", "variables" } do
    local object = description.paths[name] and follow(ROOTS[name](), description.paths[name])
    if object and likeness(object) == description.likeness then
      return object
    end
  end
  local alike, count = nil, 0
  for candidate in next, candidates do
    if likeness(candidate) == description.likeness then
      alike, count = candidate, count + 1
    end
  end
  if count == 1 then
    return alike
  end
  local copy = description.copy or core.raise(string.format("gpu.mpi: records from another rank refer to %s, which "
    .. "this rank cannot find: keep classes and functions in a variable or a module that every rank has",
    string.sub(description.likeness, 1, MAX_SHOWN)))
  local object = {}
  for i = 1, #copy.fields, 2 do
    object[copy.fields[i]] = objects.find(copy.fields[i + 1], candidates)
  end
  return debug.setmetatable(object, objects.find(copy.metatable, candidates))
end

return objects
