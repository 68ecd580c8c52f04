local gpu = require "gpu"
local check = require "spec.support.check"
local sorting = require "spec.support.sorting"
local switches = require "spec.support.switches"
local within_memory = require("spec.support.sequences").within_memory

local sequence, identical = check.sequence, check.identical
local core = getmetatable(gpu).core

local is_on_gpu = core.on_gpu(gpu.array { 1 })

-- Long enough to be sorted by radix.
local LONG = gpu.device().kind == "gpu" and 58000 or is_on_gpu and 3900 or 1100

local function around(tiles)
  local sizes = {}
  for _, tile in ipairs(tiles) do table.move({ tile - 1, tile, tile + 1 }, 1, 3, #sizes + 1, sizes) end
  return sizes
end

local TILES = gpu.device().kind == "gpu" and { 256, 1280, 1792, 3840, 7 * 9216 }
  or is_on_gpu and { 256, 1280, 1792, 2048, 3840 } or { 1024, 2048 }
local SIZES = sorting.is_slow and { 1, 2, 33, LONG } or { 1, 2, 3, 31, 33, 32769, table.unpack(around(TILES)) }

-- The bytes of the sorted array are those of the elements that plain Lua picks.
local function sorts_bytes(array, pieces, options)
  local want = table.concat(sorting.picked(pieces, sorting.order(array:totable(), options)))
  assert(array:sort(options):tobytes() == want, ("%d elements of %s are out of order"):format(#array, array.dtype))
end

-- Bits that make many ties, and for floats both zeros, infinities, denormals and quiet NaNs of both signs.
local function awkward(dtype, draw)
  local width = 8 * string.packsize(sorting.FORMATS[dtype])
  local exponent = dtype == "f32" and 0xff << 23 or dtype == "f64" and 0x7ff << 52 or 0
  local quiet = (exponent & -exponent) >> 1
  return function()
    local kind, sign, bits = draw() % 8, draw() % 2 << width - 1, draw()
    if kind == 0 then return sign | bits % 2 end
    if kind == 1 then return sign | exponent | (bits % 2 == 0 and 0 or quiet | bits % 7) end
    if kind == 2 then return sign - 1 | quiet end
    return bits & exponent == exponent and bits | quiet or bits
  end
end

local function integers(n, seed, range)
  local draw = sorting.generator(seed)
  return sequence(n, function() return draw() % range - range // 2 end)
end

local function greater(a, b) return a > b end

describe("sort", function()
  for _, dtype in ipairs { "f32", "i64" } do
    it("orders " .. dtype .. " at every size, and keeps its bits #large", function()
      for seed, n in ipairs(SIZES) do
        local array, pieces = sorting.of_bits(dtype, n, awkward(dtype, sorting.generator(seed)))
        sorts_bytes(array, pieces, { descending = seed % 2 == 0 })
      end
    end)
  end

  -- A CPU's builds are slow, and other specs here take i32 and u8.
  local is_dear = gpu.device().backend == "opencl" and gpu.device().kind == "cpu"
  local others = is_dear and { "i16", "bool" } or { "f64", "i32", "u32", "i16", "u16", "i8", "u8", "bool" }
  for _, dtype in ipairs(others) do
    it("orders " .. dtype .. " both ways #large", function()
      local array, pieces = sorting.of_bits(dtype, LONG + 7, awkward(dtype, sorting.generator(1)))
      sorts_bytes(array, pieces, {})
      sorts_bytes(array, pieces, { descending = true })
    end)
  end

  it("orders keys that differ in only some digits #large", function()
    local draw = sorting.generator(2)
    for _, mask in ipairs { 0, 0xff, 0xff00, 0xf00f, 0x0100ff0001, 0x7f << 56, ~0xff } do
      for _, signs in ipairs(sorting.is_slow and { mask % 3 == 0 } or { false, true }) do
        local list = sequence(LONG, function() return (draw() & mask) ~ (signs and -(draw() % 2) or 0x1234) end)
        local array, want = gpu.array(list), sorting.sorted(list)
        identical(want, (signs and array or array:map(function(x) return x end)):sort():totable())
      end
    end
  end)

  it("takes nothing, a view, and an output that overwrites the input", function()
    local none = gpu.zeros(0, "u8")
    assert.same({ "u8", "i64" }, { none:sort().dtype, none:argsort().dtype })
    assert.same({ 0, 0 }, { #none:sort(greater), #gpu.argsort {} })
    local array = gpu.array { 9, 5, 3, 4, 1 }
    local middle = array:slice(2, 4)
    middle:assign(middle:sort())
    identical({ 9, 3, 4, 5, 1 }, array:totable())
  end)

  it("takes a long view at an odd offset, and leaves it as it was #large", function()
    local list = integers(LONG + 3, 3, 1000)
    local array = gpu.array(list)
    identical(sorting.sorted(table.move(list, 2, LONG + 1, 1, {})), array:slice(2, LONG + 1):sort():totable())
    identical(list, array:totable())
  end)

  it("sorts what it was given, whatever is written there between its launches #large", function()
    local list = integers(LONG, 10, 1000)
    local array, launch = gpu.array(list), core.launch
    finally(function() core.launch = launch end)
    function core.launch(...)
      launch(...)
      array:assign(sequence(LONG, function() return 499 end))
    end
    identical(sorting.sorted(list), array:sort():totable())
  end)

  it("merges under a function, stably, at every size #large", function()
    local function by_tens(a, b) return a // 10 < b // 10 end
    for seed, n in ipairs(SIZES) do
      local list = integers(n, seed, 2000)
      identical(sorting.sorted(list, { less = by_tens }), gpu.sort(list, by_tens):totable())
    end
  end)

  it("puts NaN last under a function, unless that puts it first", function()
    local list, is_first = { 1.0, 0 / 0, 3.0, -0.0, 0 / 0, 0.0, 2.0 }, 0
    local function less(a, b) return a > b or is_first == 1 and a ~= a and b == b end
    identical({ 3.0, 2.0, 1.0, -0.0, 0.0, 0 / 0, 0 / 0 }, gpu.sort(list, less):totable())
    identical({ -0.0, 0.0, 1.0, 2.0, 3.0, 0 / 0, 0 / 0 }, gpu.sort(list, less, { descending = true }):totable())
    is_first = 1
    identical({ 0 / 0, 0 / 0, 3.0, 2.0, 1.0, -0.0, 0.0 }, gpu.sort(list, less):totable())
  end)

  local function loses_nothing(n, kinds)
    local kind
    local function no_order(a, b)
      if kind == 1 then return (a * 0x9E3779B97F4A7C15 ~ b * 0xBF58476D1CE4E5B9) >> 40 & 1 == 0 end
      if kind == 2 then return a <= b end
      if kind == 3 then return math.random() < 0.5 end
      return kind == 4 or (a - b) % 3 == 1
    end
    local list = integers(n, 4, 30000)
    local want = sorting.sorted(list)
    for k = 1, kinds do
      kind = k
      local got = gpu.sort(list, no_order, "i16"):totable()
      table.sort(got)
      identical(want, got)
    end
  end
  it("loses nothing to a function that is no order", function() loses_nothing(300, 2) end)
  it("loses nothing to one across tiles #large", function() loses_nothing(sorting.is_slow and 2 * LONG or 30001, 5) end)

  it("computes a pending input once, and frees its scratch #compiled #large", function()
    local array = gpu.array(integers(LONG, 5, 1000))
    local stored = check.counted("launches", function() array:sort():free() end)
    switches.with({ fusion = true }, function()
      local pending = array:map(function(x) return x end)
      assert.equal(stored, check.counted("launches", function() pending:sort():free() end))
    end)
    collectgarbage()
    collectgarbage "stop"
    finally(function() collectgarbage "restart" end)
    assert.equal(0, check.counted("bytes_live", function() array:sort():free() end))
    assert.equal(0, check.counted("bytes_down", function() array:sort():free() end))
  end)

  it("needs little more room than its input and two copies #compiled #large", function()
    local n = 1 << 20
    local array = gpu.frombytes(("\1\2\3\4\4\3\2\1"):rep(n // 2), "f32")
    collectgarbage()
    finally(function() gpu.configure { memory_limit = 0 } end)
    gpu.configure { memory_limit = gpu.stats().bytes_live + 9 * n }
    local sorted = array:sort()
    assert.equal(array[2], sorted[1])
    sorted:free()
    gpu.configure { memory_limit = gpu.stats().bytes_live + 6 * n }
    check.raises(function() array:sort() end, "memory")
  end)

  it("works on a stream #large", function()
    local list, stream = integers(LONG, 12, 1000), gpu.stream()
    local array, sorted = gpu.array(list), nil
    stream:run(function() sorted = array:sort() end)
    identical(sorting.sorted(list), sorted:totable())
  end)

  it("raises the faults of less, of key and of the input", function()
    local by_quotient = check.load "return function(a, b)\n return 6 // a < 6 // b end"
    check.raises(function() gpu.sort({ 3, 0, 1 }, by_quotient):totable() end, "user:2:", "attempt to divide by zero")
    local key = check.load "return function(x)\n return 6 // x end"
    check.raises(function() gpu.sort({ 3, 0, 1 }, { key = key }):totable() end, "user:2:", "(element 2)")
    check.raises(function() gpu.map({ 3, 0, 1 }, key):argsort():totable() end, "user:2:", "(element 2)")
    local endless = check.load "return function(a, b) while a ~= b do a = a + 2 end end"
    check.raises(function() gpu.sort({ 1, 2 }, endless, { steps = 100 }):totable() end, "'steps'")
    -- It would never end on the zero that stands for an element at fault.
    local by_twos = check.load "return function(a, b) while a % 2 == 0 do a = a // 2 end return a < b end"
    check.raises(function() gpu.map({ 3, 0, 1 }, key):sort(by_twos):totable() end, "user:2:", "(element 2)")
  end)

  it("refuses what it cannot sort", function()
    check.raises(function() gpu.sort(5) end, "sort_spec.lua:", "sort: expected an array or a table, got 5")
    check.raises(function() gpu.sort({ 1 }, true) end, "expected a function that compares two elements")
    check.raises(function() gpu.argsort({ 1 }, { key = "x" }) end, "argsort: the option 'key' must be a function")
    check.raises(function() gpu.sort({ 1 }, { descending = 1 }) end, "'descending' must be true or false")
    check.raises(function() gpu.sort({ 1 }, { reverse = true }) end, "reverse")
    check.raises(function() gpu.sort { { 1, 2 }, { 3, 4 } } end, "2x2", "'rows'")
    check.raises(function() gpu.sort { { 1, 2 }, { 3 } } end, "jagged", "'rows'")
    check.raises(function() gpu.sort { { x = 1 }, { x = 2 } } end, "attempt to compare two table values", "'key'")
  end)
end)

describe("argsort", function()
  it("gives indices of i64, or of the dtype asked for", function()
    local order = gpu.argsort { 30, 10, 30, 20 }
    assert.same({ "i64", { 2, 4, 1, 3 } }, { order.dtype, order:totable() })
    assert.equal("i32", gpu.argsort({ 30, 10 }, "i32").dtype)
  end)

  it("is stable by radix", function()
    local draw = sorting.generator(6)
    local array = sorting.of_bits("u8", is_on_gpu and 1800 or LONG, draw)
    identical(sorting.order(array:totable(), { descending = true }), array:argsort({ descending = true }):totable())
  end)

  if gpu.device().id == "lua" then
    it("is stable across the tiles of NVIDIA's schedule #large", function()
      local draw = sorting.generator(11)
      for dtype, n in pairs { u8 = 5 * 7168 + 1, f32 = 7169 } do
        local array = sorting.of_bits(dtype, n, function() return draw() & 0xbf0000ff end)
        local order = switches.with({ gpu_schedule = true, warp_size = 32 }, function() return array:argsort() end)
        identical(sorting.order(array:totable()), order:totable())
      end
    end)
  end

  it("is stable at every size #large", function()
    for seed, n in ipairs(SIZES) do
      local array = sorting.of_bits("f64", n, awkward("f64", sorting.generator(seed)))
      local options = { descending = seed % 2 == 1 }
      identical(sorting.order(array:totable(), options), array:argsort(options):totable())
    end
  end)

  it("is stable under a function, across tiles", function()
    local list = integers(is_on_gpu and 1300 or LONG, 7, 50)
    identical(sorting.order(list, { less = greater }), gpu.argsort(list, greater):totable())
  end)
end)

describe("sorting Lua values", function()
  local function of(list, dtype, less, options)
    local got = gpu.array(list, dtype):argsort(less, options):totable()
    options = options or {}
    identical(sorting.order(list, { less = less, key = options.key, descending = options.descending }), got)
  end

  it("orders strings by their bytes", function()
    local words = { "pear", "", "Fig", "fig", "fig\0a", "\255", "figs", "a longer word", "a longer wore", "fig" }
    identical(sorting.sorted(words), gpu.sort(words):totable())
  end)

  it("orders many strings by their ranks #large", function()
    local draw = sorting.generator(8)
    of(sequence(LONG, function() return ("%x"):format(draw() % 300) end), nil, nil, { descending = true })
  end)

  it("compares integers and floats exactly", function()
    local mixed = { (1 << 53) + 1, 0x1p53, 1 << 53, 0 / 0, 0.0, 0, -0.0, math.maxinteger, 0x1p63, -1.5 }
    identical(sorting.sorted(mixed), gpu.sort(mixed, "any"):totable())
    local by_fraction = { key = function(x) return x % 1 end, dtype = "f32" }
    identical({ 1.0, 2.0 }, gpu.sort({ 2 + 2 ^ -40, 1 }, by_fraction):totable())
    of(mixed, "any", nil, { key = function(x) return -x end })
    of({ 3, 1, 2 }, "any")
    check.raises(function() gpu.sort({ 1, true, 2 }):totable() end, "sort_spec.lua:", "attempt to compare")
  end)

  it("orders records by a key, by a function, and by their __lt", function()
    local Card = { __lt = function(a, b) return a.rank < b.rank end }
    local ranks = integers(40, 9, 9)
    local cards = sequence(#ranks, function(i) return setmetatable({ rank = ranks[i], name = "card " .. i }, Card) end)
    local function rank(card) return card.rank end
    local sorted = gpu.sort(cards, { key = rank, descending = true }):totable()
    identical(sorting.sorted(cards, { key = rank, descending = true }), sorted)
    assert.equal(Card, getmetatable(sorted[1]))
    of(cards)
    of(cards, nil, function(a, b) return a.rank > b.rank or a.rank == b.rank and a.name > b.name end)
  end)

  if not sorting.is_slow then
    it("keeps the fields of records together in columns that no cache holds #compiled #large", function()
      local function record(i)
        return { key = i * 2654435761 & 255, id = i, low = -i, word = 0xFFFFFFFF - i, single = gpu.f32(i) / -3,
          double = i / -7, wide = math.mininteger + i, odd = i % 2 == 1 }
      end
      local dtype = { key = "u8", id = "i32", low = "i32", word = "u32", single = "f32" }
      local sorted = gpu.generate(1 << 23, record, { dtype = dtype }):sort { key = function(r) return r.key end }
      for name, type in pairs(dtype) do check.identical(type, sorted:field(name).dtype) end
      assert.is_true(sorted:map(function(r, i)
        local want, before = record(r.id), sorted[i - 1]
        return r.key == want.key and r.low == want.low and r.word == want.word and r.single == want.single
          and r.double == want.double and r.wide == want.wide and r.odd == want.odd
          and (not before or before.key < r.key or before.key == r.key and before.id < r.id)
      end, { index = true }):all())
    end)

    it("needs no room to lay such columns side by side #compiled #large", function()
      local n = 1 << 22
      local records <close> = gpu.generate(n, function(i) return { id = i, low = -i } end):eval()
      local sorted <close> = within_memory(26 * n, function()
        return records:sort { key = function(r) return r.id == 2 end }
      end)
      assert.same({ { id = 3, low = -3 }, { id = 2, low = -2 } }, { sorted[2], sorted[n] })
    end)
  end

  it("orders rows", function()
    local function lexically(a, b)
      for i = 1, math.min(#a, #b) do
        if a[i] ~= b[i] then return a[i] < b[i] end
      end
      return #a < #b
    end
    local rows = { { 2, 1 }, { 1, 5, 6 }, { 2 }, { 1, 5 }, { 0, 9, 9, 9 } }
    identical(sorting.sorted(rows, { less = lexically }), gpu.rows(rows):sort(lexically):totable())
  end)
end)
