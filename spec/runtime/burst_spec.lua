-- On CUDA, launches that follow each other closely are made by a relay thread.
local gpu = require "gpu"
local check = require "spec.support.check"

local LENGTH, LAUNCHES = 37, 6000

local amount = 0
local function shift(x) return x + amount end
local function scramble(x) return x * 31 ~ amount end
local function mix(x, y) return x - 3 * y end

describe("a long burst of small launches", function()
  -- Takes tables or arrays, with a `map` to suit, and returns all that it read on the way.
  local function run(a, b, map)
    local seen = {}
    for launch = 1, LAUNCHES do
      amount = launch
      if launch % 3 == 0 then
        a, b = map(mix, a, b), a
      else
        a = map(launch % 3 == 1 and shift or scramble, a)
      end
      if launch % 401 == 0 then a[launch % LENGTH + 1] = launch end
      if launch % 617 == 0 then seen[#seen + 1] = b[launch % LENGTH + 1] end
    end
    return { seen, { table.unpack(a) }, { table.unpack(b) } }
  end

  local function in_lua(f, a, b)
    return check.sequence(LENGTH, function(i) return f(a[i], b and b[i]) end)
  end

  local function on_device(f, a, b)
    return (b and gpu.map(a, b, f) or a:map(f)):eval()
  end

  it("keeps its order, with writes and reads among them", function()
    local a, b = check.sequence(LENGTH, function(i) return i end), check.sequence(LENGTH, function(i) return -i * i end)
    check.identical(run(a, b, in_lua), run(gpu.array(a), gpu.array(b), on_device))
  end)

  it("raises the fault of one launch in its midst, and only where it is inherited #compiled", function()
    local function divide(x) return x // amount end
    local input, results = gpu.array { 1 << 20 }, {}
    for launch = 1, LAUNCHES do
      amount = launch - 5000
      results[launch] = input:map(divide):eval()
    end
    check.raises(function() return results[5000][1] end, "burst_spec.lua:", "(element 1)")
    for launch = 1, LAUNCHES, 101 do
      check.identical((1 << 20) // (launch - 5000), results[launch][1])
    end
    gpu.sync()
  end)
end)
