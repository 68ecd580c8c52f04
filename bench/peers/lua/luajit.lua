-- What the loops need of LuaJIT, at its best: its arrays are the FFI's, and its 64-bit integers too.
local bit = require "bit"
local ffi = require "ffi"

local bxor, rol, rshift = bit.bxor, bit.rol, bit.rshift

local dialect = { peer = "luajit", shares = {} }

function dialect.array(count, ctype) return ffi.new((ctype or "float") .. "[?]", count + 1) end

function dialect.uniform(seed)
  return function(i, j)
    local h = (i * 8192 + (j or 0) + seed * 0x632BE59BD9B4E019ULL) * 0x9E3779B97F4A7C15ULL
    h = bxor(h, rshift(h, 30)) * 0xBF58476D1CE4E5B9ULL
    h = bxor(h, rshift(h, 27)) * 0x94D049BB133111EBULL
    return tonumber(rshift(bxor(h, rshift(h, 31)), 40)) / 2 ^ 24
  end
end

function dialect.xxhash(key)
  local p1, p2, p3 = 0x9E3779B185EBCA87ULL, 0xC2B2AE3D27D4EB4FULL, 0x165667B19E3779F9ULL
  local h = rol(bxor(0x27D4EB2F165667CDULL, rol(key * p2, 31) * p1), 27) * p1 + 0x85EBCA77C2B2AE63ULL
  h = bxor(h, rshift(h, 33)) * p2
  h = bxor(h, rshift(h, 29)) * p3
  return bxor(h, rshift(h, 32))
end

return dialect
