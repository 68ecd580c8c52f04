-- A stable sort in plain Lua, and seeded data, for the specs of sort, argsort and search.
local gpu = require "gpu"
local check = require "spec.support.check"

local sorting = {}

sorting.FORMATS = {
  f64 = "d", f32 = "f", i64 = "i8", i32 = "i4", i16 = "i2", i8 = "i1", u32 = "I4", u16 = "I2", u8 = "I1", bool = "I1",
}

local function is_less(a, b)
  if type(a) == "boolean" then return b and not a end
  return a < b
end

-- The indices that sort `list`: equals keep their order, and NaN is last.
function sorting.order(list, options)
  options = options or {}
  local less, keys = options.less or is_less, list
  if options.key then keys = check.sequence(#list, function(i) return options.key(list[i]) end) end
  local order = check.sequence(#list, function(i) return i end)
  table.sort(order, function(i, j)
    local a, b = keys[i], keys[j]
    if a ~= a or b ~= b then return a == a or b ~= b and i < j end
    if options.descending then a, b = b, a end
    if less(a, b) then return true end
    return i < j and not less(b, a)
  end)
  return order
end

function sorting.picked(list, order) return check.sequence(#order, function(i) return list[order[i]] end) end

function sorting.sorted(list, options) return sorting.picked(list, sorting.order(list, options)) end

-- A generator of 64 random bits, apart from math.random's.
function sorting.generator(seed)
  return function()
    seed = seed + 0x9E3779B97F4A7C15
    local bits = (seed ~ seed >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ~ bits >> 27) * 0x94D049BB133111EB
    return bits ~ bits >> 31
  end
end

-- An array of n elements with the low bytes of bits_of(i), and a list of each element's bytes.
function sorting.of_bits(dtype, n, bits_of)
  local size = string.packsize(sorting.FORMATS[dtype])
  local pieces = check.sequence(n, function(i)
    return string.pack("i8", bits_of(i) & (dtype == "bool" and 1 or -1)):sub(1, size)
  end)
  return gpu.frombytes(table.concat(pieces), dtype), pieces
end

-- Whether the device runs so slowly that sizes must stay small.
sorting.is_slow = gpu.device().id == "lua" or gpu.device().name:find("Oclgrind") ~= nil

return sorting
