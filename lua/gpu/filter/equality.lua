-- Equality of the elements of an array. Tables there are copies, so they are equal if their fields are, unless
-- they have an `__eq` to say otherwise.
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local static = require("gpu.kernel").static

local equality

local function as_lua(a, b) return a == b end
local function always(_, _) return true end

local function of_list(node)
  local equal = equality(tree.of(node.part))
  return function(a, b)
    if #a ~= #b then
      return false
    end
    for i = 1, #a do
      if not equal(a[i], b[i]) then
        return false
      end
    end
    return true
  end
end

local function has_eq(metatable)
  return type(metatable) == "table" and rawget(metatable, "__eq") ~= nil
end

local function of_record(node)
  local keys, tests, count, sequence = node.keys, {}, #node.keys, always
  for m = 2, count do
    tests[m] = equality(node.members[m])
  end
  if keys[count] == schema.SEQUENCE then
    sequence, count = tests[count], count - 1
  end
  return function(a, b)
    if has_eq(getmetatable(a)) or has_eq(getmetatable(b)) then
      return a == b
    end
    local holds = rawequal(getmetatable(a), getmetatable(b))
    for m = 2, static(count) do
      local key = static(keys[static(m)])
      holds = holds and tests[m](rawget(a, key), rawget(b, key))
    end
    return holds and sequence(a, b)
  end
end

local function of_union(node)
  local of_tables, constants = nil, {}
  for _, member in ipairs(node.members) do
    of_tables = (member.kind == schema.RECORD or member.kind == schema.LIST) and equality(member) or of_tables
    constants[#constants + 1] = member.kind == schema.CONSTANT and member.part or nil
  end
  local count = #constants
  return of_tables and function(a, b)
    for c = 1, static(count) do
      if rawequal(a, constants[static(c)]) or rawequal(b, constants[c]) then
        return a == b
      end
    end
    if type(a) == "table" and type(b) == "table" then
      return of_tables(a, b)
    end
    return a == b
  end or as_lua
end

local BY_KIND = { [schema.LIST] = of_list, [schema.RECORD] = of_record, [schema.UNION] = of_union }

--- A device function that compares two values of the node.
---@param node gpu.Node
---@return fun(a: any, b: any): boolean
function equality(node)
  return BY_KIND[node.kind] and BY_KIND[node.kind](node) or node.kind == schema.ANCESTOR and always or as_lua
end

return equality
