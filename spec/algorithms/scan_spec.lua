local gpu = require "gpu"
local check = require "spec.support.check"
local sequences = require "spec.support.sequences"
local raises, sequence = check.raises, check.sequence
local hash, holds, scan, slice = sequences.hash, sequences.holds, sequences.scan, sequences.slice

local function add(a, b) return a + b end

-- Composes two maps x -> m * x + c, each packed as m << 32 | c. Any element lost, repeated or moved shows.
local function compose(f, g)
  local m = g >> 32
  return ((f >> 32) * m << 32) | ((f * m + g) & 0xFFFFFFFF)
end

local function odd_map(i) return hash(i) | 1 << 32 end

local function segmented(a, b) return { head = a.head or b.head, sum = b.head and b.sum or a.sum + b.sum } end

describe("scan", function()
  local maps = sequence(sequences.is_slow and 8193 or 300000, odd_map)
  local array
  lazy_setup(function() array = gpu.array(maps) end)

  it("keeps order at every size", function()
    local prefixes = scan(maps, compose)
    local sizes = sequences.is_slow and { 1, 2, 31, 1409, 4096, 4097, 8193 }
      or sequences.around(2, 22, 64, 704, 1408, 4096, 5632, 8192, 32 * 5632, 33 * 5632, 299999)
    for _, n in ipairs(sizes) do holds(slice(prefixes, 1, n), array:slice(1, n):scan(compose)) end
  end)

  it("applies init once, first, and leaves each element out on request", function()
    local init = odd_map(-1)
    for _, n in ipairs { 1, 2, sequences.is_slow and 4097 or 130001 } do
      for _, exclusive in ipairs { false, true } do
        holds(scan(slice(maps, 1, n), compose, init, exclusive),
          array:slice(1, n):scan(compose, { init = init, exclusive = exclusive }))
      end
    end
  end)

  it("reads a view at an odd offset, and may replace it", function()
    local copy = array:slice(1, 4200):copy()
    local view = copy:slice(2, 4199)
    view:assign(view:scan(compose))
    holds(table.move(scan(slice(maps, 2, 4199), compose), 1, 4198, 2, slice(maps, 1, 4200)), copy)
  end)

  it(sequences.with_warps("looks back across the nodes of its tree #large", function()
    local n = 33 * 5632 + 7
    holds(scan(sequence(n, odd_map), compose), gpu.generate(n, odd_map):scan(compose))
    local parts = sequence(9000, function(i) return { head = hash(i) % 3000 == 0, sum = i % 8 / 4 } end)
    holds(scan(parts, segmented), gpu.scan(parts, segmented))
  end))

  it("follows from each prefix to the next in a long array #large #compiled", function()
    local n = sequences.is_gpu and (1 << 27) + 5 or 4097 * 4096 + 5
    local source <close> = gpu.generate(n, odd_map):eval()
    local prefixes <close> = source:scan(compose)
    local wrong <close> = gpu.generate(n - 1, function(i)
      return compose(prefixes[i], source[i + 1]) ~= prefixes[i + 1]
    end)
    assert.same({ odd_map(1), 0 }, { prefixes[1], wrong:count() })
  end)

  it("computes a pending input in place, and needs little more memory than its result #large #compiled", function()
    local n = 1 << 20
    local result = sequences.within_memory(1.05 * 8 * n, function() return gpu.generate(n, odd_map):scan(compose) end)
    assert.equal(gpu.generate(n, odd_map):eval():reduce(compose), result[n])
  end)

  it("frees its scratch at once, also on an error", function()
    assert.equal(8 * 8193, sequences.bytes_left_by(function() array:slice(1, 8193):scan(compose) end))
    assert.equal(0, sequences.bytes_left_by(function()
      raises(function() gpu.scan({ 1, 2, 3 }, function(a, b) return a - b end) end)
    end))
  end)

  it("gives an empty array of the result's dtype for an empty one", function()
    local none = gpu.zeros(0, "u8")
    assert.same({ "i64", "i32", "f64" }, { none:scan(add).dtype, none:cumsum("i32").dtype, gpu.scan({}, add).dtype })
    holds({}, none:scan(add, { init = 1, exclusive = true }))
    holds({}, gpu.array { "a" }:slice(1, 0):scan(math.max))
  end)

  it("starts an exclusive scan with the function's identity, or asks for init", function()
    local exclusive = { exclusive = true }
    holds({ 0, 3, 4 }, gpu.scan({ 3, 1, 4 }, add, exclusive))
    holds({ 1.0, 3.0, 1.5 }, gpu.scan({ 3, 0.5, 4 }, function(a, b) return a * b end, exclusive))
    holds({ 255, 3, 1 }, gpu.scan({ 3, 1, 4 }, math.min, { exclusive = true, dtype = "u8" }))
    holds({ true, true, false }, gpu.scan({ true, false, true }, function(a, b) return a and b end, exclusive))
    raises(function() gpu.scan({ 1, 2 }, function(a) return a end, exclusive) end, "scan_spec.lua:", "'init'")
    raises(function() gpu.scan({ { x = 1 } }, function(a) return a end, exclusive) end, "'init'")
  end)

  it("gives floats for integers where a loop in Lua does", function()
    holds({ 1.5, 3.5, 0x1p63 }, gpu.scan({ 1, 2, math.maxinteger }, add, { init = 0.5 }))
    holds({ 1, 5, math.maxinteger }, gpu.scan({ 1, 5, math.maxinteger }, math.max, { init = -math.huge }))
    local function last_known(a, b) return b == -999 and a or b end
    holds({ 0.5, 4.0, 4.0 }, gpu.scan({ -999, 4, -999 }, last_known, { init = 0.5 }))
  end)

  it("fills in missing values", check.without_builds(function()
    local known = gpu.array { { x = 1 }, { y = 0 }, { x = 2 } }:field "x"
    holds({ 1, 1, 2 }, known:scan(function(a, b) return b or a end))
  end))

  it("is checked under verify #compiled", function()
    gpu.configure { verify = true }
    finally(function() gpu.configure { verify = os.getenv "LUAGPU_VERIFY" == "1" } end)
    holds(scan(slice(maps, 1, 300), compose), array:slice(1, 300):scan(compose))
    local function fold(s, x) return s + x % 7 end
    raises(function() gpu.scan(sequence(16384, odd_map), fold, { associative = true }):eval() end, "verify: ")
  end)

  it("refuses a fold, and bad arguments", function()
    local function fold(s, x) return s + x * x end
    raises(function() gpu.scan({ 1, 2, 3 }, fold) end, "scan_spec.lua:", "scan: the function is not associative", "map")
    raises(function() gpu.scan({ { x = 1 }, { x = 2 }, { x = 3 } }, function(a, b) return { x = a.x - b.x } end) end,
      "scan: the function is not associative")
    raises(function() gpu.scan({ { 1, 2 }, { 3, 4 } }, add) end, "one dimension", "2x2", "rows", "reshape")
    raises(function() gpu.cumsum { { 1, 2 }, { 3 } } end, "cumsum: ", "jagged", "rows")
    raises(function() gpu.scan({ 1 }) end, "expected a function")
    raises(function() gpu.scan(1, add) end, "expected an array")
    raises(function() gpu.scan({ 1 }, add, { inclusive = true }) end, "inclusive")
    raises(function() gpu.scan({ 1 }, add, { exclusive = 1 }) end, "'exclusive' must be true or false")
    raises(function() gpu.scan({ 1 }, add, { init = "0" }) end, "'init' must be a number")
    raises(function() gpu.scan({ 1 }, add, { init = 0.5, dtype = "i32" }) end, "'init'", "0.5")
    raises(function() gpu.cumsum { "a" } end, "expected numbers")
  end)
end)

describe("the faults of a scan", function()
  it("name a prefix that does not fit, and no other sum", function()
    local n, high = 4200, (1 << 31) - 1
    local swings = sequence(n, function(i) return i == 1 and -high or i % 4 >= 2 and high or -high end)
    holds(scan(swings, add), gpu.array(swings, "i32"):cumsum "i32")
    local rising = sequence(n, function(i) return i == 1 and high - 99 or 1 end)
    raises(function() return gpu.array(rising, "i32"):cumsum("i32")[1] end,
      "scan_spec.lua:", "i32 cannot hold 2147483648 (element 101)")
  end)

  it("name the dtype that was asked for, when a float is not whole", function()
    raises(function() return gpu.cumsum({ 1, 2.5 }, "i32")[1] end, "scan_spec.lua:", "i32 cannot hold 2.5 (element 2)")
  end)

  it("end it, and reductions too, even if the function would never end on a zero", function()
    local gcd = check.load [[return function(a, b)
      assert(b ~= 35)
      while a ~= b do if a > b then a = a - b else b = b - a end end
      return a
    end]]
    local n, options = sequences.is_slow and 300 or 70000, { associative = true }
    local values = sequence(n, function(i) return i == 200 and 35 or 6 * (i % 5 + 1) end)
    raises(function() return gpu.scan(values, gcd, options)[1] end, "user:2: assertion failed! (element 200)")
    local checked = check.load "return function(x) return assert(x ~= 35) and x end"
    raises(function() return gpu.map(values, checked):scan(gcd, options)[1] end, "user:1: ", "(element 200)")
    raises(function() gpu.map(values, checked):reduce(gcd, options) end, "user:1: ", "(element 200)")
    raises(function() return gpu.map(values, checked):reduce(gcd, { axis = 1, associative = true })[1] end,
      "user:1: ", "(element 200)")
    holds({ 12, 6 }, gpu.scan({ 12, 18 }, gcd, options))
  end)
end)

describe("cumsum", function()
  it("adds narrow integers and booleans as Lua's integers", function()
    local bytes = sequence(4099, function(i) return hash(i) & 255 end)
    holds(scan(bytes, add), gpu.array(bytes, "u8"):cumsum())
    local words = sequence(sequences.is_slow and 1500 or 20000, function(i) return hash(i) >> 33 end)
    holds(scan(words, add), gpu.array(words, "i32"):cumsum())
    holds({ 1, 1, 2 }, gpu.cumsum { true, false, true })
    holds({ math.maxinteger, math.mininteger }, gpu.cumsum { math.maxinteger, 1 })
  end)

  it("rounds an integer init only where Lua does", function()
    local odd = (1 << 53) + 1
    holds({ odd + 2.0 }, gpu.cumsum({ 2.0 }, { init = odd }))
    holds({ 2.5, 1.5 }, gpu.scan({ 2.5, 1.5 }, math.min, { init = math.maxinteger }))
    raises(function() gpu.scan({ 0.5 }, math.max, { init = odd }) end, "f64 cannot hold", "9007199254740993")
    raises(function() gpu.cumsum({ 0.5 }, { init = odd, exclusive = true }) end, "f64 cannot hold")
    raises(function() gpu.cumsum({ 1 }, { init = (1 << 24) + 1, dtype = "f32" }) end, "f32 cannot hold")
    local function greatest(a, b) return { x = math.max(a.x, b.x) } end
    raises(function() return gpu.scan({ { x = 0.5 } }, greatest, { init = { x = odd } })[1] end, "cannot hold")
  end)

  it("passes NaN and infinities on", function()
    holds({ -0.0, math.huge, 0 / 0, 0 / 0 }, gpu.cumsum { -0.0, math.huge, -math.huge, 1 })
  end)

  it("keeps f32 about as accurate as a pairwise sum, and the same on every run #large #compiled", function()
    local n = sequences.is_gpu and 1 << 26 or 1 << 22
    local tenths <close> = gpu.full(n, 0.1, "f32"):eval()
    local sums <close>, tenth = tenths:cumsum(), tenths[1]
    local errors <close> = sums:map(function(sum, i) return math.abs(gpu.f64(sum) / (tenth * i) - 1) end,
      { index = true })
    assert.equal("f32", sums.dtype)
    assert.near(0, errors:max(), 3e-6)
    for _ = 1, 5 do
      local again <close> = tenths:cumsum()
      assert.is_false(gpu.map(sums, again, function(a, b) return a ~= b end):any())
    end
  end)
end)

describe("a scan of Lua values", function()
  it("takes records column by column", function()
    local parts = sequence(sequences.is_slow and 4100 or 70001, function(i)
      return { head = hash(i) % 900 == 0, sum = hash(i) % 100 }
    end)
    local init = { head = false, sum = 1000 }
    holds(scan(parts, segmented), gpu.scan(parts, segmented))
    local narrow = gpu.scan(slice(parts, 1, 50), segmented, { init = init, exclusive = true, dtype = { sum = "i16" } })
    assert.equal("i16", narrow:field("sum").dtype)
    holds(scan(slice(parts, 1, 50), segmented, init, true), narrow)
  end)

  it("keeps classes, and widens the fields that the function does", function()
    local Vector = {}
    Vector.__add = function(a, b) return setmetatable({ x = a.x + b.x, at = { y = a.at.y + b.at.y * 1.0 } }, Vector) end
    local vectors = sequence(70, function(i) return setmetatable({ x = i, at = { y = i % 3 } }, Vector) end)
    local sums = gpu.cumsum(vectors)
    assert.equal(Vector, getmetatable(sums[70]))
    check.identical({ x = 2485, at = { y = 70.0 } }, sums[70])
  end)

  it("takes rows, and lets the function change what it is given", function()
    local function product(a, b)
      a[1], a[2], a[3], a[4] = a[1] * b[1] + a[2] * b[3], a[1] * b[2] + a[2] * b[4], a[3] * b[1] + a[4] * b[3],
        a[3] * b[2] + a[4] * b[4]
      return a
    end
    local matrices = sequence(300, function(i) return { hash(i) % 5, 1, 1, 0 } end)
    holds(scan(matrices, product), gpu.rows(matrices):scan(product))
  end)

  it("takes strings, mixed numbers, and records that may be missing", function()
    local function later(a, b) return a > b and a or b end
    local words = sequence(90, function(i) return ("w%03d"):format(i + hash(i) % 40) end)
    holds(scan(words, later, "w050", true), gpu.scan(words, later, { init = "w050", exclusive = true }))
    holds({ 1, 3, 3.5, 4.5 }, gpu.array({ 1, 2, 0.5, 1 }, "any"):cumsum())
    local function latest(a, b) return b or a end
    local sparse = sequence(19, function(i) return i % 7 == 3 and { id = i } end)
    holds(scan(sparse, latest), gpu.scan(sparse, latest))
  end)
end)

describe("diff", function()
  it("subtracts neighbours as Lua does", function()
    local bytes = sequence(300, function(i) return hash(i) & 255 end)
    holds(sequence(299, function(i) return bytes[i + 1] - bytes[i] end), gpu.array(bytes, "u8"):diff())
    holds({ -1, 0, 1 }, gpu.diff { true, false, false, true })
    holds({ 1.5, 0 / 0 }, gpu.diff { 0.5, 2, 0 / 0 })
    holds({}, gpu.diff { 1 })
    holds({}, gpu.diff {})
  end)

  it("fuses with what comes before it and after it #compiled", function()
    local n = 5000
    local function square(i) return i * i end
    local total = sequences.within_memory(n, function() return gpu.generate(n, square):diff():sum() end)
    assert.equal(n * n - 1, total)
  end)

  it("uses the elements' own subtraction, and names one that does not fit", function()
    local Time = { __sub = function(a, b) return a.s - b.s end }
    holds({ 3, 5 }, gpu.diff(sequence(3, function(i) return setmetatable({ s = i * i }, Time) end)))
    raises(function() return gpu.diff({ 1, 2, 1 }, "u8")[1] end, "scan_spec.lua:", "u8 cannot hold -1 (element 2)")
  end)
end)
