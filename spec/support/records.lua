-- Classes, and comparisons of objects, for the specs of arrays of Lua values.
local gpu = require "gpu"
local check = require "spec.support.check"
local records = {}

local Vec = {}
Vec.__index = Vec
local function vec(x, y, z) return setmetatable({ x = x or 0, y = y or 0, z = z or 0 }, Vec) end
function Vec.__add(a, b) return vec(a.x + b.x, a.y + b.y, a.z + b.z) end
function Vec.__sub(a, b) return vec(a.x - b.x, a.y - b.y, a.z - b.z) end
function Vec.__mul(a, k) return vec(a.x * k, a.y * k, a.z * k) end
function Vec.__div(a, k) return vec(a.x / k, a.y / k, a.z / k) end
function Vec.__lt(a, b) return a:dot(a) < b:dot(b) end
function Vec:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end
records.Vec, records.vec = Vec, vec

local function compare(want, got, is_strict, path, paired)
  if type(want) ~= "table" or type(got) ~= "table" then
    local is_same = check.is_identical(want, got) or not is_strict and want == got
    if not is_same then error(("%s: expected %s, got %s"):format(path, check.show(want), check.show(got)), 0) end
  elseif not rawequal(want, got) and paired[want] ~= got then
    paired[want] = got
    for key, value in next, want do compare(value, rawget(got, key), is_strict, path .. "." .. key, paired) end
    for key, value in next, got do compare(rawget(want, key), value, is_strict, path .. "." .. key, paired) end
    compare(debug.getmetatable(want), debug.getmetatable(got), is_strict, path .. ".<metatable>", paired)
  end
end

-- The two have equal fields and metatables, all the way down.
function records.equal(want, got) compare(want, got, false, "value", {}) end
-- The same, telling integers from floats.
function records.identical(want, got) compare(want, got, true, "value", {}) end

-- Mapping `data` gives what f gives for a fresh copy of each element. Returns the results.
function records.as_lua(f, data, options)
  local array = type(data) == "table" and gpu.array(data) or data
  local results = table.pack(gpu.map(data, f, options))
  for r = 1, results.n do
    local got = results[r]:totable()
    for i = 1, #array do compare((select(r, f(array[i]))), got[i], false, ("result %d [%d]"):format(r, i), {}) end
  end
  return table.unpack(results, 1, results.n)
end

function records.bodies(n)
  return check.sequence(n, function(i)
    return { pos = vec(i * 0.5, 1.0, i % 3 * 0.25), vel = vec(1.0, -0.5 * i, 0.0), mass = i + 0.5, name = "b" .. i % 3 }
  end)
end

return records
