local gpu = require "gpu"
local check = require "spec.support.check"
local random_walk = require "spec.support.random_walk"
local switches = require "spec.support.switches"

local WALKS = tonumber(os.getenv("LUAGPU_SPEC_WALKS")) or 2

local function is_in_lockstep(array) return array:source():find("#define LANES", 1, true) ~= nil end

local function horner(coefficients)
  return function(x)
    local sum = 0.0
    for _, c in ipairs(coefficients) do sum = sum * x + c end
    return sum
  end
end

describe("lockstep #compiled", function()
  local function on_cpu(changes, test)
    return function()
      if gpu.device().kind == "gpu" then return pending("it needs a CPU") end
      switches.with({ gpu_schedule = false, lockstep = changes.forced or false }, test)
    end
  end
  local function forced(test) return on_cpu({ forced = true }, test) end

  it("is chosen for many elements whose plain loop would stay scalar", on_cpu({}, function()
    local function chosen(count, f) return is_in_lockstep(gpu.generate(count, f)) end
    local polynomial, squares = horner { 0.5, 1.5, 2.5 }, { 1, 4, 9 }
    assert.is_true(chosen(1 << 10, polynomial))
    assert.is_true(chosen(1 << 17, function(i) return math.floor(i * 0.3) end))
    assert.is_false(chosen(100, polynomial))
    assert.is_false(chosen(1 << 17, function(i) return i * 0.3 end))
    assert.is_false(chosen(1 << 17, function(i) return squares[i & 3] end))
    assert.is_false(chosen({ 1 << 10, 4 }, function(i, j) return polynomial(i + j) end))
    assert.is_false(chosen(1 << 17, function(a)
      local b = 30030
      while b ~= 0 do a, b = b, a % b end
      return a
    end))
    assert.is_nil(gpu.generate(1 << 10, polynomial):source("cuda"):find("LANES", 1, true))
  end))

  it("computes on vectors as Lua does on numbers", forced(function()
    local function integers(a, b) return a // 8, a % 8, a // (b | 1), a << b, math.abs(a) < 0, (a % 1000 - 500) // 7 end
    local function floats(a, b) return a % b, math.fmod(a, b), a // b, math.tointeger(a) or 0, a < b end
    for f, values in pairs { [integers] = check.integers, [floats] = check.floats } do
      local as, bs = check.pairs_of(values, values)
      -- Each pair fills a vector, so that no neighbour sends it down a slower way.
      local inputs = check.sequence(2, function(k)
        return check.sequence(16 * #as, function(i) return (k == 1 and as or bs)[(i + 15) // 16] end)
      end)
      local results = { check.map(inputs, f) }
      assert.is_true(is_in_lockstep(results[1]))
      check.results(results, f, inputs, check.is_identical)
    end
  end))

  it("raises the first element's fault, though a later one faults sooner", forced(function()
    local f = check.load [[
      local squares = { 1, 4, 9 }
      return function(x)
        local sum = 0
        for k = 1, x % 4 do sum = sum + squares[k] // (x - 7) end
        return sum + squares[x // 100 + 1]
      end]]
    local inputs = check.sequence(4000, function(i) return i % 7 end)
    assert.is_true(is_in_lockstep(gpu.map(inputs, f)))
    inputs[3] = 7
    check.faults_as_lua(f, { inputs }, 4, 3)
    inputs[2] = 300
    check.raises(function() gpu.map(inputs, f):totable() end, "user:5: ", "(element 2)")
  end))

  it("counts each element's steps", forced(function()
    local function count_down(x)
      while x > 0 do x = x - 1 end
      return x
    end
    local inputs = check.sequence(4000, function(i) return i % 10 end)
    local result = gpu.map(inputs, count_down, { steps = 9 })
    assert.is_true(is_in_lockstep(result))
    check.results({ result }, count_down, { inputs }, check.is_identical)
    inputs[21] = math.maxinteger
    check.raises(function() gpu.map(inputs, count_down, { steps = 9 }):totable() end, "'steps'", "(element 21)")
  end))

  for seed = 1, WALKS do
    it("follows lanes that part and meet for seed " .. seed, forced(function()
      local rows, columns = 80, 37
      local data = check.sequence(columns, function(j) return (j * 7 + seed) % 23 - 4 end)
      local function coordinate(of) return check.sequence(rows * columns, function(k) return of(k - 1) + 1 end) end
      local places = { coordinate(function(k) return k // columns end), coordinate(function(k) return k % columns end) }
      for n = 1, 3 do
        local results = { gpu.generate({ rows, columns }, check.load(random_walk(seed), gpu.array(data), n)) }
        assert.is_true(is_in_lockstep(results[1]))
        for r, result in ipairs(results) do results[r] = result:reshape { rows * columns } end
        check.results(results, check.load(random_walk(seed), data, n), places, check.is_identical)
      end
    end))
  end
end)
