-- The loops' arrays, in whichever Lua is running. They count from 1, and a matrix is stored row after row.
local dialect = require(rawget(_G, "jit") and "peers.lua.luajit" or "peers.lua.lua54")

local data = { dialect = dialect, array = dialect.array }

function data.filled(count, ctype, f)
  local array = dialect.array(count, ctype)
  for i = 1, count do array[i] = f(i) end
  return array
end

function data.uniform(count, seed, low, high)
  local draw, start, width = dialect.uniform(seed), low or 0, low and high - low or 1
  return data.filled(count, "float", function(i) return start + width * draw(i) end)
end

function data.integers(count, limit, ctype)
  local draw = dialect.uniform(1)
  return data.filled(count, ctype, function(i) return math.floor(draw(i) * limit) end)
end

function data.matrix(side, seed)
  local draw = dialect.uniform(seed)
  return data.filled(side * side, "float", function(i) return draw(math.ceil(i / side), (i - 1) % side + 1) end)
end

-- An integer, in Lua 5.4.
function data.size(bits, scale) return math.floor(2 ^ bits / scale) end

-- One field of a list of tables, read as an array.
function data.field(list, name)
  return setmetatable({}, { __index = function(_, i) return list[i][name] end })
end

return data
