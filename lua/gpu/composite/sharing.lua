-- Which of the tables at one place in the elements are copied into columns, and which stay themselves.
local core = require "gpu.core"
local schema = require "gpu.composite.schema"

local sharing = {}

local next, rawget, rawequal, metatable_of = next, rawget, rawequal, core.metatable_of

-- Tables that several elements share stay themselves while there are this few at one place. Metatables that
-- each belong to one element are copied when there are more.
local FEW_SHARED, FEW_METATABLES = 32, 8
local SHALLOW = 2 -- levels

--- Whether the table is one of those that lead to this place, in any element.
local function leads_here(place, t)
  local outer = place.outer
  while outer do
    if not outer.table_set then
      outer.table_set = {}
      for _, other in next, outer.tables do
        outer.table_set[other] = true
      end
    end
    if outer.table_set[t] then
      return true
    end
    outer = outer.outer
  end
  return rawequal(t, place.job.source)
end

--- How many records out the table is among those that hold value i.
---@param place gpu.Place
---@param i integer
---@param t table
---@return integer?
function sharing.levels_to(place, i, t)
  local up = 1
  while place.owners do
    if rawequal(place.owners[i], t) then
      return up
    end
    place, up = place.outer --[[@as gpu.Place]], up + 1
  end
end

--- Whether any value is one of the records that hold it.
---@param place gpu.Place
---@return boolean
function sharing.refers_back(place)
  local values, outer = place.values, place
  while outer.owners do
    local owners = outer.owners or {}
    for i = 1, place.count do
      if rawequal(values[i], owners[i]) then
        return true
      end
    end
    outer = outer.outer --[[@as gpu.Place]]
  end
  return false
end

--- A vector is a value, which is copied even if it is shared.
local function is_value(t)
  local metatable = metatable_of(t)
  return metatable ~= nil and (rawget(metatable, "__add") or rawget(metatable, "__eq")) ~= nil
end

--- Whether the tables stay themselves: classes, tables that elements share, and references back.
---@param place gpu.Place
---@param tables? table[]
---@return boolean?
---@return integer? cyclic one that leads back, if they are too many to keep
function sharing.are_kept_whole(place, tables)
  if place.is_element or not tables then
    return false
  end
  local seen, distinct, repeats, is_class, cyclic = {}, 0, false, false, nil
  for _, t in next, tables do
    if not seen[t] then
      seen[t], distinct = true, distinct + 1
      is_class = is_class or rawequal(rawget(t, "__index"), t) or not place.is_metatable and rawget(t, "__index")
      if distinct > schema.MAX_ALTERNATIVES then
        break
      end
    elseif not repeats then
      repeats = not is_value(t)
    end
  end
  -- Among many tables the search is dear, and a cycle leads deeper, where it will be found.
  if distinct <= schema.MAX_ALTERNATIVES or place.depth > SHALLOW or not place.owners then
    for i, t in next, tables do
      cyclic = cyclic or leads_here(place, t) and i or nil
    end
  end
  if distinct > schema.MAX_ALTERNATIVES then
    return false, cyclic
  elseif cyclic or is_class then
    return true
  elseif place.is_metatable then
    return repeats or distinct <= FEW_METATABLES
  end
  return repeats and distinct <= FEW_SHARED and (place.is_inherited or not place.wanted)
end

return sharing
