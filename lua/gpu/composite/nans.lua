-- Where a NaN in a record, or among mixed values, makes an operator's grouping matter, as it does for a choice by `<`.
local core = require "gpu.core"
local not_nan = require("gpu.reduce.trial").not_nan
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local nans = {}

local static = core.intrinsics.static

---@alias gpu.Path (string|integer)[] the keys that lead from an element to one of its numbers

local function extended(path, key)
  local longer = table.move(path, 1, #path, 1, {})
  longer[#longer + 1] = key
  return longer
end

--- Adds each path that may lead to a float.
local function add_paths(paths, node, path)
  paths[#paths + 1] = tree.floats(node) and path or nil
  for m, member in ipairs(node.members or {}) do
    if not node.keys then
      add_paths(paths, member, path)
    elseif type(node.keys[m]) ~= "boolean" then
      add_paths(paths, member, extended(path, node.keys[m]))
    end
  end
  for i = 1, node.kind == schema.LIST and node.size and node.size <= schema.SHORT and node.size or 0 do
    add_paths(paths, tree.of(node.part), extended(path, i))
  end
  return paths
end

--- Makes the tables on the way that the value lacks, as an optional record may.
local function with_number(value, path, depth, number)
  local key = path[depth]
  if key == nil then
    return number
  end
  local holder = type(value) == "table" and value or {}
  return rawset(holder, key, with_number(rawget(holder, key), path, depth + 1, number))
end

--- The paths at which a NaN makes grouping matter.
---@param root gpu.Node
---@param sample fun(): any gives a fresh copy of an element
---@param scale number the size of its largest number, beside which a small difference passes for rounding
---@param grouping_matters fun(a: function, b: function, c: function): boolean on the values that these give
---@return gpu.Path[]
function nans.minded(root, sample, scale, grouping_matters)
  local paths, minded, high = add_paths({}, root, {}), {}, math.max(scale, 1) * 0.75
  local function element(changed, number)
    return function()
      local value = sample()
      for _, path in ipairs(paths) do
        value = with_number(value, path, 1, changed and high / 3 or number)
      end
      return changed and with_number(value, changed, 1, number) or value
    end
  end
  local function matters_at(path)
    return grouping_matters(element(path, high / 3), element(path, 0 / 0), element(path, high))
  end
  -- Most operators mind none, which one try of all the paths at once shows.
  for _, path in ipairs((#paths <= 1 or matters_at(nil)) and paths or {}) do
    minded[#minded + 1] = matters_at(path) and path or nil
  end
  return minded
end

local function check_of(path, depth)
  local key = path[depth]
  if key == nil then
    return not_nan
  end
  local inner = check_of(path, depth + 1)
  return function(value)
    if type(value) == "table" then
      inner(rawget(value, static(key)))
    end
  end
end

local function check_of_all(paths, first, last)
  if first == last then
    return check_of(paths[first], 1)
  end
  local middle = (first + last) // 2
  local earlier, later = check_of_all(paths, first, middle), check_of_all(paths, middle + 1, last)
  return function(value)
    earlier(value)
    later(value)
  end
end

--- f, with a fault on a NaN at any of the paths.
---@param f function
---@param paths gpu.Path[]
---@return function
function nans.guard(f, paths)
  if #paths == 0 then
    return f
  end
  local check = check_of_all(paths, 1, #paths)
  return function(a, b)
    check(a)
    check(b)
    return (f(a, b))
  end
end

return nans
