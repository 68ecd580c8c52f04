-- xxhash(key) is XXH64 of an integer's eight bytes.
local P1, P2, P3 = 0x9E3779B185EBCA87, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9

local function rotate(x, bits) return x << bits | x >> (64 - bits) end

return function(key)
  local h = rotate(0x27D4EB2F165667CD ~ rotate(key * P2, 31) * P1, 27) * P1 + 0x85EBCA77C2B2AE63
  h = (h ~ h >> 33) * P2
  h = (h ~ h >> 29) * P3
  return h ~ h >> 32
end
