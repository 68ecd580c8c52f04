local gpu = require "gpu"
local check = require "spec.support.check"
local sequences = require "spec.support.sequences"
local raises, sequence = check.raises, check.sequence
local hash, holds, partition, slice = sequences.hash, sequences.holds, sequences.partition, sequences.slice

local percent
local function is_chosen(x) return x % 100 < percent end
local function scrambled(i) return hash(i) >> 33 end

local function splits_as_lua(t, array, predicate)
  local kept, rest = partition(t, predicate)
  local got_kept, got_rest = gpu.partition(array, predicate)
  holds(kept, got_kept)
  holds(rest, got_rest)
end

describe("filter and partition", function()
  local values = sequence(sequences.is_slow and 4200 or 300000, scrambled)
  local array
  lazy_setup(function() array = gpu.array(values, "i32") end)

  it("keep order at every size, however many are chosen", function()
    local sizes = sequences.is_slow and { 0, 1, 33, 1025, 4097 }
      or sequences.around(1, 32, 512, 1024, 1536, 4096, 9216, 32 * 9216, 299999)
    for k, n in ipairs(sizes) do
      percent = ({ 50, 0, 100, 2, 97 })[k % 5 + 1]
      holds(partition(slice(values, 1, n), is_chosen), array:slice(1, n):filter(is_chosen))
      splits_as_lua(slice(values, 1, n), array:slice(1, n), is_chosen)
    end
  end)

  it(sequences.with_warps("look back to earlier tiles #large", function()
    percent = 40
    local t = sequence(9300, scrambled)
    splits_as_lua(t, t, is_chosen)
  end))

  it("are right when a sample misleads #large #compiled", sequences.is_gpu and function()
    local n, stride = 1 << 21, 16
    -- Just the elements that gpu/filter/estimate.lua looks at, so it takes all or none to be chosen.
    local function is_sampled(i)
      local hashed = (i - 1) // stride * 0x9E3779B97F4A7C15
      return (i - 1) % stride == ((hashed ~ hashed >> 31) * 0xBF58476D1CE4E5B9 >> 32) * stride >> 32
    end
    local sampled, others = gpu.range(n):partition(is_sampled)
    assert.same({ n // stride, n // stride, n - n // stride, 0 },
      { #sampled, sampled:count(is_sampled), #others, others:count(is_sampled) })
    assert.equal(8 * #sampled, sequences.bytes_left_by(function() gpu.range(n):filter(is_sampled) end))
  end or nil)

  it("read a view of bytes at an odd offset, and keep its dtype", function()
    local bytes = sequence(4200, function(i) return hash(i) & 255 end)
    percent = 30
    local kept = gpu.array(bytes, "u8"):slice(4, 4199):filter(is_chosen)
    assert.equal("u8", kept.dtype)
    holds(partition(slice(bytes, 4, 4199), is_chosen), kept)
  end)

  it("go by Lua's truth, and move floats as they are", function()
    local floats = { 0.0, -0.0, 0 / 0, 1.5, -math.huge }
    splits_as_lua(floats, floats, function(x) if x ~= 1.5 then return x end end)
    holds({ 2.0 }, gpu.filter({ 1, 2 }, function(x) return x > 1 end, "f32"))
  end)

  it("take a long pending input within 5% more memory than their results #large #compiled", function()
    local n = sequences.is_gpu and (1 << 26) + 3 or (1 << 21) + 3
    local function is_rising(a) return #a < 2 or a:diff():min() > 0 end
    local function is_wanted(i) return scrambled(i) % 10000 < percent * 100 end
    for _, share in ipairs { 0.0, 0.01, 1.0, 50.0, 99.99, 100.0 } do
      percent = share
      local count = gpu.range(n):count(is_wanted)
      local kept, rest
      local left = sequences.bytes_left_by(function()
        kept = sequences.within_memory(8 * (count + 0.05 * n), function() return gpu.range(n):filter(is_wanted) end)
      end)
      assert.is_true(left <= 8 * count * 1.125, share)
      assert.same({ count, count, true }, { #kept, kept:count(is_wanted), is_rising(kept) })
      kept, rest = sequences.within_memory(8 * 1.05 * n, function() return gpu.range(n):partition(is_wanted) end)
      assert.same({ count, count, true }, { #kept, kept:count(is_wanted), is_rising(kept) })
      assert.same({ n - count, 0, true }, { #rest, rest:count(is_wanted), is_rising(rest) })
    end
  end)

  it("call a function once for each element, as far as can be seen", function()
    assert.equal("1\n2\n3\n1 3\n", sequences.output_of [[
      print(table.concat(gpu.filter({ 1, 2, 3 }, function(x) print(x) return x ~= 2 end), " "))]])
    local function coin() return math.random() < 0.5 end
    local flips = gpu.map(array, coin, { seed = 7 }):totable()
    local kept = partition(sequence(#values, function(i) return i end), function(i) return flips[i] end)
    holds(sequence(#kept, function(k) return values[kept[k]] end), array:filter(coin, { seed = 7 }))
  end)

  it("raise a fault with its line and its element, and leave nothing behind", function()
    local predicate = check.load("local bad = ... return function(x)\n return 1 // (x - bad) > 0 end", values[4100])
    local left = sequences.bytes_left_by(function()
      raises(function() array:partition(predicate) end, "user:2: attempt to ", "(element 4100)")
    end)
    -- The interpreter leaves the result of a map that raises to the collector.
    assert.equal(gpu.device().id == "lua" and #values or 0, left)
    gpu.sync()
  end)

  it("refuse bad arguments", function()
    raises(function() gpu.filter({ 1 }) end, "filter_spec.lua:", "filter: expected a function")
    raises(function() gpu.partition({ { 1 }, { 2 } }, is_chosen) end, "partition: expected one dimension", "rows")
    raises(function() gpu.filter({ 1 }, is_chosen, { invert = true }) end, "invert")
    raises(function() gpu.unique "abc" end, "unique: expected an array")
  end)
end)

describe("a filter of Lua values", function()
  it("takes records with strings, mixed fields and classes", function()
    local Person = { __index = { is_adult = function(p) return p.age >= 18 end } }
    local people = sequence(300, function(i)
      local score = i % 3 == 0 and 0.5 or i % 3 == 1 and i
      return setmetatable({ age = hash(i) % 40, name = "p" .. i, score = score }, Person)
    end)
    splits_as_lua(people, people, function(p) return p:is_adult() end)
    local me = people[2]
    local others = gpu.filter(slice(people, 1, 3), function(p) return p ~= me end)
    assert.equal(Person, getmetatable(others[1]))
    holds({ people[1], people[3] }, others)
  end)

  it("takes rows, and keeps only the items of those that are chosen", function()
    local rows = sequence(200, function(i) return sequence(hash(i) % 30, function(k) return i + k end) end)
    local function is_short(row) return #row < 3 end
    local array = gpu.array(rows):rows()
    splits_as_lua(rows, array, is_short)
    assert.is_true(sequences.bytes_left_by(function() array:filter(is_short) end) < 40 * #partition(rows, is_short))
  end)

  it("takes records of many fields #large", function()
    local wide = sequence(20, function(i)
      local record = {}
      for k = 1, 21 do record["f" .. k] = i * k end
      return record
    end)
    splits_as_lua(wide, wide, function(r) return r.f3 % 2 == 0 end)
  end)
end)

describe("unique", function()
  it("drops the neighbours that Lua finds equal", function()
    holds({ 1.0, 0.0, 0 / 0, 0 / 0, 1.0 }, gpu.unique { 1, 1, 0.0, -0.0, 0 / 0, 0 / 0, 1 })
    holds({}, gpu.unique {})
    holds({ "a", "b", "a" }, gpu.unique { "a", "a", "b", "a" })
    holds({ 1, false, 2.0 }, gpu.array({ 1, 1.0, false, false, 2.0, 2 }, "any"):unique())
    holds({ 1, 2.5 }, gpu.unique({ 1, 1.0, 2.5 }, "any"))
  end)

  it("takes a pending input, with runs across tiles", function()
    local n = sequences.is_slow and 4200 or 100000
    local function step(i) return (i + 5) * (i + 5) // 70000 end
    local want = {}
    for i = 1, n do want[#want + 1] = step(i) ~= want[#want] and step(i) or nil end
    holds(want, gpu.generate(n, step):unique())
  end)

  it("compares records by their fields, or by their __eq, and rows by their items", function()
    local a, b = { id = 1, at = { x = 1 }, tag = "t" }, { id = 1, at = { x = 2 }, tag = "t" }
    local c = { id = 1, at = { x = 2 } }
    local function copy(r) return { id = r.id, at = { x = r.at.x }, tag = r.tag } end
    holds({ a, b, false, c }, gpu.unique { a, copy(a), b, false, false, c, copy(c) })
    local ById = { __eq = function(p, q) return p.id == q.id end }
    local records = sequence(5, function(i) return setmetatable({ id = i // 3, n = i }, ById) end)
    assert.same({ 1, 3 }, gpu.unique(records):field("n"):totable())
    holds({ { 1, 2 }, { 1 }, {}, { 2 } }, gpu.rows { { 1, 2 }, { 1, 2 }, { 1 }, {}, {}, { 2 } }:unique())
  end)
end)
