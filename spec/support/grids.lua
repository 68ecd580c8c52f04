-- Stencils in plain Lua, over the elements of an array in storage order.
local check = require "spec.support.check"
local grids = {}

function grids.count(shape, first)
  local count = 1
  for axis = first or 1, #shape do count = count * shape[axis] end
  return count
end

function grids.scrambled(count, seed)
  return check.sequence(count, function(i) return (i * i * 31 + i * 7919 + (seed or 0)) % 1009 - 500 end)
end

function grids.flat(array) return array:reshape(grids.count(array.shape)):totable() end

-- The index, from 0, that stands for i.
local EDGES = {
  clamp = function(i, extent) return math.min(math.max(i, 0), extent - 1) end,
  wrap = function(i, extent) return i % extent end,
  mirror = function(i, extent)
    while extent > 1 and (i < 0 or i >= extent) do i = i < 0 and -i or 2 * (extent - 1) - i end
    return extent > 1 and i or 0
  end,
}

local OUTSIDE = {}

-- Result number `result` of f for each element.
function grids.stencil(t, shape, f, edge, result)
  local is_result = type(edge) == "table" and edge.result ~= nil
  return check.sequence(#t, function(element)
    local indices = check.sequence(#shape, function(axis)
      return (element - 1) // grids.count(shape, axis + 1) % shape[axis] + 1
    end)
    local function n(...)
      local position = 0
      for axis, extent in ipairs(shape) do
        local i = indices[axis] - 1 + math.tointeger(({ ... })[axis] or 0)
        if i < 0 or i >= extent then
          if is_result then error(OUTSIDE) end
          if not EDGES[edge] then return edge end
          i = EDGES[edge](i, extent)
        end
        position = position * extent + i
      end
      return t[position + 1]
    end
    local outcome = { pcall(f, n, table.unpack(indices)) }
    if outcome[2] == OUTSIDE then return edge.result end
    assert(outcome[1], outcome[2])
    return outcome[1 + (result or 1)]
  end)
end

return grids
