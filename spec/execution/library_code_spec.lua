-- Functions written the way that Lua libraries write them.
local check = require "spec.support.check"
local floor, abs, max, min, sqrt = math.floor, math.abs, math.max, math.min, math.sqrt

local COUNTS = check.sequence(600, function(i) return i - 1 end)
local POINTS = check.sequence(600, function(i) return (i - 300) / 37 end)
local FRACTIONS = check.sequence(600, function(i) return (i - 1) / 599 end)

local function scrambled(t)
  return check.sequence(#t, function(i) return t[i * 271 % #t + 1] end)
end

describe("library code gives Lua's results for", function()
  it("hashes and generators", function()
    local crc_table = {}
    for i = 0, 255 do
      local c = i
      for _ = 1, 8 do c = c & 1 == 1 and 0xEDB88320 ~ (c >> 1) or c >> 1 end
      crc_table[i] = c
    end
    local function crc32(word)
      local crc = 0xFFFFFFFF
      for shift = 0, 56, 8 do crc = crc_table[(crc ~ (word >> shift)) & 0xFF] ~ (crc >> 8) end
      return ~crc & 0xFFFFFFFF
    end
    local function rotate(x, r) return ((x << r) | (x >> (32 - r))) & 0xFFFFFFFF end
    local function murmur(key)
      local h = rotate(rotate(key * 0xcc9e2d51 & 0xFFFFFFFF, 15) * 0x1b873593 & 0xFFFFFFFF, 13) * 5 + 0xe6546b64
      h = ((h ~ (h & 0xFFFFFFFF) >> 16) * 0x85ebca6b) & 0xFFFFFFFF
      return h ~ h >> 13
    end
    local function pcg(state)
      local shifted, turn = ((state >> 18 ~ state) >> 27) & 0xFFFFFFFF, state >> 59
      return (shifted >> turn | shifted << (-turn & 31)) & 0xFFFFFFFF
    end
    local function xor_by_arithmetic(a, b)
      local result, bit = 0, 1
      while a > 0 or b > 0 do
        if a % 2 ~= b % 2 then result = result + bit end
        a, b, bit = floor(a / 2), floor(b / 2), bit * 2
      end
      return result
    end
    check.strictly_as_lua(function(n)
      local state = n * 6364136223846793005 + 1442695040888963407
      return crc32(state), murmur(n), pcg(state), xor_by_arithmetic(crc32(n), 2 ^ 31 + n), (n * 16807.0) % 2 ^ 31
    end, COUNTS)
  end)

  it("gradient noise", function()
    local p, gradients = {}, { [0] = { 1, 1 }, { -1, 1 }, { 1, -1 }, { -1, -1 }, { 0.5, 0 }, { 0, -0.5 } }
    for i = 0, 511 do p[i] = (i * 167 + 13) % 256 end
    local function corner(i, j, x, y)
      local t = 0.5 - x * x - y * y
      if t < 0 then return 0 end
      local g = gradients[p[i + p[j]] % 6]
      return t ^ 2 * t ^ 2 * (g[1] * x + g[2] * y)
    end
    local function simplex(x, y)
      local skew, unskew = (x + y) * 0.5 * (sqrt(3) - 1), (3 - sqrt(3)) / 6
      local i, j = floor(x + skew), floor(y + skew)
      local x0, y0 = x - i + (i + j) * unskew, y - j + (i + j) * unskew
      local i1, j1
      if x0 > y0 then i1, j1 = 1, 0 else i1, j1 = 0, 1 end
      i, j = i % 256, j & 255
      return 70 * (corner(i, j, x0, y0) + corner(i + i1, j + j1, x0 - i1 + unskew, y0 - j1 + unskew)
        + corner(i + 1, j + 1, x0 - 1 + 2 * unskew, y0 - 1 + 2 * unskew))
    end
    check.as_lua(function(x, y)
      local total, amplitude = 0, 1
      for octave = 0, 3 do
        total, amplitude = total + simplex(x * 2 ^ octave, y * 2 ^ octave) * amplitude, amplitude / 2
      end
      return total, simplex(x + simplex(y, x), y)
    end, POINTS, scrambled(POINTS))
  end)

  it("colours", function()
    local function to_hsl(r, g, b)
      local high, low = max(r, g, b), min(r, g, b)
      local h, s, l = 0, 0, (high + low) / 2
      if high ~= low then
        local d = high - low
        s = l > 0.5 and d / (2 - high - low) or d / (high + low)
        h = (high == r and (g - b) / d + (g < b and 6 or 0) or high == g and (b - r) / d + 2 or (r - g) / d + 4) / 6
      end
      return h, s, l
    end
    local function to_byte(c) return max(0, min(255, floor(c * 255 + 0.5))) end
    local function from_hsv(h, s, v)
      local sector, f = math.modf(h * 6)
      local p, q, t = v * (1 - s), v * (1 - f * s), v * (1 - (1 - f) * s)
      local r, g, b
      sector = sector % 6
      if sector == 0 then r, g, b = v, t, p
      elseif sector == 1 then r, g, b = q, v, p
      elseif sector == 2 then r, g, b = p, v, t
      elseif sector == 3 then r, g, b = p, q, v
      elseif sector == 4 then r, g, b = t, p, v
      elseif sector == 5 then r, g, b = v, p, q end
      return to_byte(r) << 16 | to_byte(g) << 8 | to_byte(b)
    end
    check.as_lua(function(r, g)
      return from_hsv(to_hsl(r, g, 0.5)), to_hsl(g, r, 1)
    end, FRACTIONS, scrambled(FRACTIONS))
  end)

  it("dates", function()
    local lengths = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }
    local function is_leap(y) return y % 4 == 0 and (y % 100 ~= 0 or y % 400 == 0) end
    check.strictly_as_lua(function(n)
      local days = n * 2477 - 800000
      local z = days + 719468
      local era, day = z // 146097, z % 146097
      local year = (day - day // 1460 + day // 36524 - day // 146096) // 365
      local month, left = 1, n % 365 + 1
      repeat
        local length = month == 2 and is_leap(n) and 29 or lengths[month]
        if left <= length then break end
        month, left = month + 1, left - length
      until month > #lengths
      return year + era * 400, month, left, (left + floor(13 * (month + 1) / 5) + floor(n / 4) - n // 100) % 7
    end, COUNTS)
  end)

  it("whole powers and roots", function()
    check.strictly_as_lua(function(n)
      return (n * n) ^ 0.5, 10 ^ (n % 23), 2 ^ -n, floor(math.log(n + 1, 2))
    end, COUNTS)
  end)

  it("easing and special functions", function()
    local lanczos = { 76.18009172947146, -86.50532032941677, 24.01409824083091, -1.231739572450155 }
    local function log_gamma(x)
      local series = 1.000000000190015
      for j = 1, #lanczos do series = series + lanczos[j] / (x + j) end
      return (x + 0.5) * math.log(x + 5.5) - x - 5.5 + math.log(2.5066282746310005 * series / x)
    end
    local function elastic(t, b, c, d, a, p)
      if t == 0 then return b elseif t == d then return b + c end
      p = p or d * 0.3
      local s
      if not a or a < abs(c) then a, s = c, p / 4 else s = p / (2 * math.pi) * math.asin(c / a) end
      return a * 2 ^ (-10 * t / d) * math.sin((t - s) * (2 * math.pi) / p) + c + b
    end
    check.nearly_as_lua(1e-12, function(t)
      return log_gamma(t * 20 + 3), elastic(t, 1, 2, 1), elastic(t, 1, 2, 1, 3, 0.4)
    end, FRACTIONS)
  end)
end)
