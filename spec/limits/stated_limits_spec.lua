local gpu = require "gpu"
local check = require "spec.support.check"
local raises = check.raises

local function same(x) return x end

-- `depth` levels, each of which holds the next `width` times.
local function repeating(depth, width, leaf, key)
  for _ = 1, depth do
    local level = {}
    for i = 1, width do level[key and key .. i or i] = leaf end
    leaf = level
  end
  return leaf
end

local function cyclic(first)
  local t = { first }
  t[#t + 1] = t
  t[#t + 1] = t
  return t
end

-- With the collector stopped, what Lua allocates bounds both the memory and the work.
local function refused_cheaply(f, message, mib)
  collectgarbage "stop"
  local before = collectgarbage "count"
  local _ <close> = setmetatable({}, { __close = function() collectgarbage "restart" end })
  raises(f, message)
  assert.is_true(collectgarbage "count" - before < (mib or 16) * 1024)
end

describe("a shape", function()
  it("has up to 32 dimensions and 2^48 elements", function()
    local function ones(rank) return check.sequence(rank, function() return 1 end) end
    assert.equal(32, #gpu.zeros(1):reshape(ones(32)).shape)
    raises(function() gpu.zeros(ones(33)) end, "1 to 32 dimensions")
    assert.same({ 0, 1 << 48 }, gpu.zeros { 0, 1 << 48 }.shape)
    raises(function() gpu.zeros { 0, (1 << 48) + 1 } end, "at most 2^48 elements")
  end)

  it("that overflows is refused by whatever makes one", function()
    local vast = { 1 << 32, 1 << 32 }
    local endless = setmetatable({}, { __len = function() return math.maxinteger end, __index = rawlen })
    for _, f in ipairs {
      function() gpu.zeros(vast) end, function() gpu.full(vast, { x = 1 }) end, function() gpu.random(vast) end,
      function() gpu.generate(vast, same) end, function() gpu.each(vast, same) end, function() gpu.pinned(vast) end,
      function() gpu.frombytes("", "u8", vast) end, function() gpu.zeros(0):reshape(vast) end,
      function() gpu.range(math.mininteger, math.maxinteger) end, function() gpu.array(endless) end,
      function() gpu.matmul(gpu.zeros { 1 << 40, 0 }, gpu.zeros { 0, 1 << 40 }) end,
    } do
      refused_cheaply(f, "2^48")
    end
    refused_cheaply(function() gpu.zeros { 1 << 47, 0 }:totable() end, "too large for Lua's tables")
    refused_cheaply(function() gpu.zeros(1 << 48):eval() end, "out of memory")
  end)
end)

describe("a table given as data", function()
  it("holds records 16 deep", function()
    assert.equal(1, #gpu.array { repeating(17, 1, 0, "f") })
    raises(function() gpu.array { repeating(18, 1, 0, "f") } end, "nested more than 16 deep")
    refused_cheaply(function() gpu.array(repeating(10000, 1, 0)) end, "nested more than 32 deep")
  end)

  it("is refused if it contains itself, whatever it is given to", function()
    for _, first in ipairs { false, 1, "x", {}, { x = 1 } } do
      local t = cyclic(first or nil)
      for _, f in ipairs {
        function() gpu.array(t) end, function() gpu.array(t, "any") end, function() gpu.map(t, same) end,
        function() gpu.sum(t) end, function() gpu.sort(t) end, function() gpu.concat(t, t) end,
      } do
        refused_cheaply(f, "itself")
      end
    end
    local ring = check.sequence(1000, function() return {} end)
    for i, link in ipairs(ring) do link.next = ring[i % #ring + 1] end
    refused_cheaply(function() gpu.array(ring) end, "store an index instead")
  end)

  it("is refused if a few lists multiply into a vast number", function()
    for _, leaf in ipairs { 1.5, "x", {}, { x = 1 } } do
      refused_cheaply(function() gpu.array(repeating(30, 2, leaf)) end, "repeat a few lists")
    end
    refused_cheaply(function() gpu.array(repeating(30, 2, 1), "any") end, "repeat a few lists")
    refused_cheaply(function() gpu.array(repeating(3, 3000, "x")) end, "repeat a few lists")
    refused_cheaply(function() gpu.array { repeating(15, 10, 1, "f") } end, "128 columns")
    local records = check.sequence(70, function() return { x = repeating(15, 17, 1) } end)
    refused_cheaply(function() gpu.array(records) end, "repeat a few lists", 64)
  end)

  it("may still repeat its rows", function()
    assert.same({ 200, 200, 200, 1 }, gpu.array(repeating(3, 200, { 1 }), "u8").shape)
    assert.same({ 10, 10, 10, 10 }, gpu.array(repeating(4, 10, "x")).shape)
  end)
end)

describe("a function #compiled", function()
  local function of_statements(statement, count)
    return check.load("return function(x, y) " .. statement:rep(count, " ") .. " return x end")
  end

  local function nested(depth, combine, f)
    f = f or same
    for _ = 1, depth do f = combine(f) end
    return f
  end

  local function translate(f) return #gpu.map({ 1 }, f) end

  it("has up to 2^18 instructions, and comes to 100,000 operations", function()
    assert.equal(1, translate(of_statements("x = x * x", 99000)))
    raises(function() translate(of_statements("x = x * x", 101000)) end, "over 100,000 operations. Split")
    raises(function() translate(of_statements("x = x * x", 1 << 17)) end, "more than 2^18 instructions")
  end)

  it("nests calls 200 deep", function()
    local function call(inner) return function(x) return inner(x) + 1 end end
    assert.equal(1, translate(nested(199, call)))
    raises(function() translate(nested(200, call)) end, "nested more than 200 deep")
  end)

  it("has helpers that are too many to inline compiled once", function()
    local doubling = nested(100, function(inner) return function(x) return inner(inner(x) * x) end end)
    assert.is_true(#gpu.map({ 1 }, doubling):source() < 1 << 20)
  end)

  it("is refused when its translation takes too many steps or too much memory", function()
    local function twice(inner) return function(x) return inner(inner(x)) end end
    local idle = nested(4, twice, of_statements("y = x", 70000))
    raises(function() translate(idle) end, "over a million steps")
    raises(function() translate(of_statements("while x % 7 == 1 do x = x + 3 end", 20000)) end, "over 256 MiB")
  end)
end)
