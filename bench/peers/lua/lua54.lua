-- What the loops need of Lua 5.4, whose arrays are tables. luajit.lua has the same for LuaJIT.
local dialect = { peer = "lua" }

-- These would take minutes, so they do this share of their bodies, rows or steps, and the time is scaled.
dialect.shares = { nbody = 1 / 16, ["nbody of objects"] = 1 / 256, matmul = 1 / 8, diffusion = 1 / 50 }

function dialect.array(count)
  local array = {}
  for i = 1, count do array[i] = 0 end
  return array
end

-- uniform.lua passes its function to `generate`, which here hands it back.
local function lend(_, f) return { eval = function() return f end } end

function dialect.uniform(seed) return require "uniform" ({ generate = lend }, nil, seed) end

dialect.xxhash = require "xxhash"

return dialect
