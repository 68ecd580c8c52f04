-- Arrays of records, strings and mixed values, and jagged ones, as data.
local gpu = require "gpu"
local check = require "spec.support.check"
local random_records = require "spec.support.random_records"
local records = require "spec.support.records"
local within_memory = require("spec.support.sequences").within_memory
local raises, sequence = check.raises, check.sequence
local identical, equal, vec, bodies = records.identical, records.equal, records.vec, records.bodies

local function refuses(data, dtype, ...)
  raises(function() gpu.array(data, { dtype = dtype }) end, ...)
end

describe("a round trip", function()
  it("keeps random data, whole, one element at a time, into old tables, and through writes", function()
    local old = {}
    for seed = 1, 300 do
      local data = random_records(seed)
      local a <close> = gpu.array(data)
      local ok, message = pcall(function()
        identical(data, a:totable())
        identical(data, a:totable(old))
        identical(data, { table.unpack(a) })
        identical({ table.unpack(data, 2) }, a:slice(2):copy():totable())
        a[1] = data[1]
        identical(data, a:assign(data):totable())
      end)
      assert(ok, ("seed %d: %s"):format(seed, message))
    end
  end)

  it("takes the dtype from all the elements", function()
    local cases = {
      { "string", { "a", "", "a" } }, { "any", { 1, true } }, { "any", { 1, "2" } }, { "record", { vec(1), false } },
      { "any", { math.maxinteger, 0.5, 1, 1.0 } }, { "record", { { 1, 2, name = "x" } } }, { "i64", { { 1 }, {} } },
      { "record", { setmetatable({ 1, 2 }, records.Vec) } }, { "string", { { "a", "b" }, { "c", "d" } } },
      { "any", { 1, 2.5, "x" } }, { "record", { 1, 2.5, vec(1) } },
    }
    for _, case in ipairs(cases) do
      local a = gpu.array(case[2])
      assert.equal(case[1], a.dtype)
      identical(case[2], a:totable())
    end
    identical({ 1, 2.5 }, gpu.array({ 1, 2.5 }, "any"):totable())
    identical({ 1, [3] = false }, gpu.array(table.pack(1, nil, false, nil), "any"):totable())
    assert.same({ 2 }, gpu.array({ { 1, 2 }, { 3, 4 } }, "record").shape)
    assert.same({ 2, 1 }, gpu.array({ { vec() }, { vec() } }).shape)
    for _, dtype in ipairs { "string", "any", "record" } do assert.equal(dtype, gpu.array({}, dtype).dtype) end
  end)

  it("keeps a field 'n' unless it counts its sequence", function()
    for _, n in ipairs { 1, 7, 0.5, "two" } do
      for _, list in ipairs { { { 1, 2, n = n }, { 3, 4, n = 2 } }, { { 1, 2, n = 2 }, { 3, 4, n = n } } } do
        identical(list, gpu.array(list):totable())
      end
    end
    identical({ { 1, 2 }, { 3, 4 } }, gpu.array { table.pack(1, 2), table.pack(3, 4) }:totable())
    assert.same({ 2, 3 }, gpu.array({ table.pack(1, 2, nil), table.pack(3, 4, 5) }, "any").shape)
  end)

  it("keeps a result's integers apart from its floats beside strings or tables", function()
    local function choose(i) return i == 1 and 1 or i == 2 and 2.5 or "x" end
    local function in_record(i) return i == 4 and 4 or i == 5 and 0.5 or { value = choose(i) } end
    identical({ 1, 2.5, "x" }, gpu.generate(3, choose):totable())
    identical({ { value = 1 }, { value = 2.5 }, { value = "x" }, 4, 0.5 }, gpu.generate(5, in_record):totable())
  end)

  it("keeps shared tables, classes and references back, and copies vectors", function()
    local world, glass, zero, Kind = {}, { index = 1.5 }, vec(), {}
    Kind.__index = Kind
    world.things = sequence(100, function(i)
      local thing = { world = world, material = glass, vel = zero, class = Kind, part = { i = i } }
      thing.part.owner = thing
      return setmetatable(thing, { __index = Kind })
    end)
    local back = gpu.array(world.things):totable()[70]
    assert.is_true(back.world == world and back.material == glass and back.class == Kind and back.part.owner == back)
    assert.is_true(back.vel ~= zero and getmetatable(back).__index == Kind)
  end)

  it("gives fields the dtypes asked for", function()
    local a = gpu.array(bodies(3), { dtype = { pos = "f32", vel = { z = "u8" } } })
    assert.same({ "f32", "u8", "f64" },
      { a:field("pos"):field("x").dtype, a:field("vel"):field("z").dtype, a:field("mass").dtype })
    local optional = gpu.array({ { x = 1, ok = true }, { ok = false } }, "f32")
    identical({ { x = 1.0, ok = true }, { ok = false } }, optional:totable())
    assert.equal("f32", gpu.array({ { 1 }, { 2, 3 } }, "f32").dtype)
  end)

  it("refuses what it cannot hold, and says where", function()
    local ring, deep, wide, lists = sequence(100, function() return {} end), {}, {}, { 1 }
    for i, link in ipairs(ring) do link.next = ring[i % 100 + 1] end
    for _ = 1, 20 do deep, lists = { inner = deep }, sequence(1000, function() return lists end) end
    for i = 1, 200 do wide["f" .. i] = i end
    refuses(ring, nil, ".next", "store an index")
    refuses({ deep }, nil, "element [1].inner.inner", "16 deep")
    refuses({ wide }, nil, "element [1].f", "128 columns")
    refuses({ { a = lists } }, { a = "i64" }, "element [1].a", "repeat")
    refuses(sequence(100, function(i) return { f = function() return i end } end), nil, "element [61].f", "functions")
    refuses({ { x = 1 }, { [true] = 1 } }, nil, "element 2", "key")
    refuses({ { p = { x = 1 } }, { p = { x = 300 } } }, "u8", "element [2].p.x", "300", "u8")
    refuses({ { x = 1 } }, { y = "f32" }, "'y'")
    refuses({ { x = "a" } }, { x = "f32" }, "element [1].x", "f32")
    refuses({ { x = 1 } }, { x = "f16" }, "f16")
    refuses({ "a", 1 }, "string", "element 2")
    refuses({ "a", nil, "c" }, nil, "element 2", "hole")
    refuses({ { 1 }, { 1, nil, 3 } }, nil, "element [2][2]", "hole")
    refuses({ "a", print }, nil, "element 2", "function")
  end)

  it("refills element tables, and leaves shared ones alone", function()
    local zero, pos = vec(), vec()
    local into = { { pos = pos, vel = zero, stale = 1 }, { vel = zero }, {} }
    local first = into[1]
    identical(bodies(2), gpu.array(bodies(2)):totable(into))
    assert.is_true(into[1] == first and first.pos == pos)
    identical(vec(), zero)
  end)
end)

describe("an array of Lua values", function()
  it("reads as copies, and is written by element", function()
    local a = gpu.array(bodies(3))
    local body = a[2]
    body.pos.x, body.name = 9, "new"
    assert.same({ 1, 3 }, { a[2].pos.x, #a })
    a[2] = body
    equal({ bodies(1)[1], body, bodies(3)[3] }, a:totable())
    assert.is_nil(a[4])
    body.mass, body.vel.z = 0, "fast"
    raises(function() a[1] = body end, "element [1].vel.z", "f64")
    body.vel.z, body.extra = 0, 1
    raises(function() a[1] = body end, "element 1", "'extra'")
    raises(function() a[1] = 5 end, "element 1", "5")
    raises(function() a[4] = body end, "out of range 1..3")
    identical(bodies(1)[1], a[1])
  end)

  it("takes any scalar if it is of any", function()
    local a = gpu.array({ 1, 2, 3 }, "any")
    local before = a:map(function(x) return x end)
    a:slice(2)[1], a[3] = 2.5, nil
    identical({ 1, 2.5 }, a:map(function(x) return x end):totable())
    identical({ 1, 2, 3 }, before:totable())
  end)

  it("has views that share storage", function()
    local a = gpu.array(bodies(4))
    local copy = a:copy()
    a:field("pos"):field("x")[1] = 7
    a:slice(2, 3):field("name"):fill("middle")
    a:reshape({ 2, 2 })[2][2] = bodies(1)[1]
    assert.same({ 7, "middle", "middle", 1.5 }, { a[1].pos.x, a[2].name, a[3].name, a[4].mass })
    identical(bodies(4), copy:totable())
    raises(function() a:field("spin") end, "'spin'", "mass, name, pos, vel")
    raises(function() gpu.field({ 1 }, "x") end, "records", "i64")
    identical({ [2] = 1 }, gpu.field({ { a = 1 }, { b = 1 } }, "b"):totable())
  end)

  it("is made by zip, full and zeros", function()
    identical({ { 1, "a" }, { 2, "b" } }, gpu.zip(gpu.range(2), { "a", "b" }):totable())
    identical({ { x = 1, v = vec(1) } }, gpu.zip { x = { 1 }, v = { vec(1) } }:totable())
    raises(function() gpu.zip({ 1 }, { 1, 2 }) end, "zip", "1 and 2")
    identical({ { vec(1, 0.5), vec(1, 0.5) } }, gpu.full({ 1, 2 }, vec(1, 0.5)):totable())
    identical({ "a", "a" }, gpu.full(2, "a"):totable())
    identical({ { x = 0.0, s = "" } }, gpu.zeros(1, { dtype = { x = "f32", s = "string" } }):totable())
  end)

  it("is joined, promoting field by field", function()
    local joined = gpu.concat(gpu.array({ { x = 1, s = "a" } }, { dtype = { x = "u8" } }), {}, { { x = 0.5, s = "b" } })
    identical({ { x = 1.0, s = "a" }, { x = 0.5, s = "b" } }, joined:totable())
    identical({ { x = 1 }, vec(2) }, gpu.concat({ { x = 1 } }, { vec(2) }):totable())
    identical({ 1, true, 0.5 }, gpu.concat({ 1 }, { true }, { 0.5 }):totable())
    identical({ { "a", "c" }, { "b", "d" } }, gpu.stack({ { "a", "b" }, { "c", "d" } }, { axis = 2 }):totable())
    identical({ { 1, 3 }, { true, 4 } }, gpu.transpose({ { 1, true }, { 3, 4 } }):totable())
    identical({ "b", "d" }, gpu.take({ { "a", "b" }, { "c", "d" } }, 2, 2):totable())
  end)

  it("keeps single floats single when they join mixed values", function()
    local singles, third = gpu.array({ 1.0 }, "f32"), gpu.f32(1 / 3)
    local mixed = gpu.array({ 1.0, -1.0 }, "f32"):map(function(x) return x > 0 and x end)
    local function thirds(array) return array:map(function(x) return x and x / 3 end):totable() end
    local function boxed(array) return array:map(function(x) return { v = x } end) end
    identical({ third, third, false }, thirds(gpu.concat(singles, mixed)))
    identical({ third, third, false }, thirds(gpu.concat(boxed(singles), boxed(mixed)):field "v"))
    identical((1 << 24) + 1, gpu.concat(singles * 0x1p24, gpu.array({ (1 << 24) + 1 }, "any")):max())
    identical({ 1.0, false, 0.1 }, gpu.concat(mixed, { 0.1 }):totable())
  end)

  it("names no field when mixed values do not fit the dtype of an argmax", function()
    local _, message = pcall(gpu.argmax, gpu.array({ 1, 0.5 }, "any"), "i32")
    assert.matches("i32 cannot hold 0.5 (element 2)", message, 1, true)
    assert.not_matches("field", message)
  end)

  it("is assigned, filled and converted", function()
    local a = gpu.zip { x = { 1.0, 2.0 }, y = { 3.0, 4.0 } }
    a:assign(gpu.zip { x = a:field "y", y = a:field "x" })
    identical({ { x = 3.0, y = 1.0 }, { x = 4.0, y = 2.0 } }, a:totable())
    a:assign(gpu.array { { x = 1, y = 2 }, { x = 3, y = 0.5 } })
    identical({ { x = 1.0, y = 2.0 }, { x = 3.0, y = 0.5 } }, a:totable())
    identical({ { x = 1, y = 2.0 }, { x = 3, y = 0.5 } }, a:astype { x = "i32" }:totable())
    identical({ { x = 5.0, y = 6.0 }, { x = 5.0, y = 6.0 } }, a:fill { x = 5, y = 6 }:totable())
    identical({ 1.0, 0.5 }, gpu.array({ 1, 0.5 }, "any"):astype("f64"):totable())
    raises(function() a:assign { { x = 1, y = 1 } } end, "shape")
    raises(function() a:tobytes() end, "tobytes", "record")
  end)

  it("has a list for each element, even if a function gave several the same one", function()
    local source = gpu.array { { list = { 1, 2 } }, { list = { 3 } } }
    for _, a in ipairs {
      source:map(function() return source[1] end),
      gpu.map(source:slice(1, 1), { 1, 2 }, function(record) return record end),
      source:scan(function(first) return first end, { associative = true }),
    } do
      a[2] = { list = { 7, 8 } }
      identical({ { list = { 1, 2 } }, { list = { 7, 8 } } }, a:totable())
    end
    local repeated = source:map(function(record)
      local lists = {}
      for i = 1, #record.list do lists[i] = record.list end
      return { lists = lists }
    end)
    repeated[1] = { lists = { { 5, 6 }, { 7, 8 } } }
    identical({ { lists = { { 5, 6 }, { 7, 8 } } }, { lists = { { 3 } } } }, repeated:totable())
  end)

  it("stays pending where each element keeps its own list #compiled", function()
    local source = gpu.array { { list = { 1, 2 } }, { list = { 3 } } }
    assert.equal(0, check.counted("launches", function()
      source:map(function(record) return { list = record.list, count = #record.list } end)
    end))
  end)

  local function pair(i, shift) return { id = i + shift, mixed = (i + shift) % 2 == 0 and i or i + 0.5 } end
  local function with_list(i, shift) return { id = i + shift, list = { shift, i % 2 == 0 and shift or nil } } end
  for name, write in pairs {
    element = function(a, values) a[2] = values[2] end,
    fill = function(a, values) a:slice(2, 2):fill(values[2]) end,
    assign = function(a, values) a:slice(2):assign(gpu.array(values):slice(2)) end,
    ["assign of a table"] = function(a, values) a:assign(values) end,
    scatter = function(a, values) a:scatter({ 2, 3 }, { values[2], values[3] }) end,
  } do
    it("is not half written when memory runs out in " .. name, function()
      for _, record in ipairs { pair, with_list } do
        local old = sequence(200, function(i) return record(i, 0) end)
        local new = sequence(200, function(i) return record(i, 1) end)
        local original <close> = gpu.array(old)
        for room = 1, math.huge, 1500 do
          local a <close> = original:copy() -- each column is copied before it is written
          local ok, message = pcall(within_memory, room, function() write(a, new) end)
          if ok then
            assert.is_true(room > 1)
            identical(new[2], a[2])
            break
          end
          assert.matches("out of memory", message)
          identical(old[2], a[2])
        end
      end
    end)
  end

  it("shows itself, and is freed at once", function()
    collectgarbage()
    local before, a = gpu.stats().bytes_live, gpu.array { { 1, x = "a", l = { 1 } }, { 2, l = {} } }
    assert.matches('^gpu.array record%[2%] on .*: {{1, l = {1}, x = "a"}, {2, l = {}}}$', tostring(a))
    a:free()
    assert.same({ before, "gpu.array (freed)" }, { gpu.stats().bytes_live, tostring(a) })
    raises(function() return a[1] end, "freed")
    raises(function() return gpu.map(a, type) end, "freed")
  end)
end)

describe("a jagged array", function()
  local data = { { 1, 2 }, {}, { 3, 4, 5 } }

  it("has rows that are views", function()
    local a = gpu.array(data)
    a[3][2], a[1] = 9, { 7, 8 }
    identical({ { 7, 8 }, {}, { 3, 9, 5 } }, a:totable())
    identical({ 3, 9, 5 }, a:rows()[3])
    raises(function() a[1] = { 1 } end, "shape")
    raises(function() a:rows()[1] = { 1 } end, "keeps its length")
    raises(function() a:reshape(3) end, "jagged")
    identical({ { 7, 8 }, {}, { 0, 0, 0 } }, (a:slice(2):fill(0) and a):totable())
  end)

  it("is mapped, reduced and joined by its items", function()
    local a = gpu.array(data)
    identical({ {}, { 6, 8, 10 } }, (a:slice(2) + a:slice(2)):totable())
    assert.same({ 15, 5, 2 }, { a:sum(), a:reduce(math.max), a:count(function(x) return x > 3 end) })
    identical({ { 3, 4, 5 }, { 1, 2 }, {}, { 3, 4, 5 }, { 6 } }, gpu.concat(a:slice(3), a, { { 6 } }):totable())
    identical({ { 3, 4, 5 }, { 1, 2 } }, gpu.concat(a:slice(3), a:slice(1, 1)):totable())
    raises(function() return a:slice(1, 2) + a:slice(2, 3) end, "do not match")
    local deep = { { { "a" }, { "b", "c" } }, { {} } }
    identical(deep, gpu.array(deep):totable())
  end)
end)
