local gpu = require "gpu"
local check = require "spec.support.check"
local process = require "spec.support.process"
local identical, raises = check.identical, check.raises

local function counting(n) return check.sequence(n, function(i) return i end) end
local function grid() return gpu.array { { 1, 2, 3 }, { 4, 5, 6 } } end

local function live_bytes()
  collectgarbage()
  return gpu.stats().bytes_live
end

describe("an array", function()
  it("reads like a sequence", function()
    local a = gpu.array({ 5, 6, 7 }, "u8")
    identical({ 3, 6, 6 }, { #a, a[2], a[2.0] })
    for _, key in ipairs { 0, 4, -1, 1.5, "1", "nothing", true, math.mininteger } do
      assert.is_nil(a[key])
    end
    assert.equal("5 6 7", table.concat(a, " "))
    assert.same({ 5, 6, 7 }, { table.unpack(a) })
    for _, iterate in ipairs { ipairs, pairs } do
      local seen = {}
      for i, v in iterate(gpu.array { false, true }) do seen[i] = v end
      assert.same({ false, true }, seen)
    end
  end)

  it("has a shape, a dtype and a device", function()
    local a = grid()
    a.shape[1] = 9
    assert.same({ { 2, 3 }, "i64", 2 }, { a.shape, a.dtype, #a })
    assert.equal(gpu.device(), a.device)
  end)

  it("is equal only to itself, and has no order", function()
    local a, b = grid(), grid()
    assert.is_false(a == b)
    raises(function() return a < b end, "map")
    raises(function() return 1 <= a end, "map")
  end)

  it("prints its ends", function()
    local a, id = gpu.array(counting(100000), "i32"), gpu.device().id
    assert.equal(32, check.counted("bytes_down", function()
      assert.equal("gpu.array i32[100000] on " .. id .. ": {1, 2, 3, 4, ..., 99997, 99998, 99999, 100000}", tostring(a))
    end))
    assert.equal("gpu.array f64[2x1] on " .. id .. ": {0.5, 1.0}", tostring(gpu.array { { 0.5 }, { 1 } }))
  end)

  it("takes writes to elements and rows", function()
    local a = grid()
    a[1][2] = 20.0
    a[2] = { 7, 8, 9 }
    identical({ { 1, 20, 3 }, { 7, 8, 9 } }, a:totable())
    a[1] = a[2]
    identical({ { 7, 8, 9 }, { 7, 8, 9 } }, a:totable())
  end)

  it("refuses a bad write, and stays as it was", function()
    local a = grid()
    raises(function() a[1][4] = 1 end, "array_spec.lua:", "4", "1..3")
    raises(function() a[1][1] = 0.5 end, "0.5", "i64")
    raises(function() a[1][1] = nil end, "nil")
    raises(function() a.shape = { 6 } end, "shape")
    raises(function() a[1] = 0 end, "row 1")
    raises(function() a[1] = { 0, 0 } end, "array_spec.lua:", "shape 2", "shape 3")
    raises(function() a[1] = { 0, 0, "x" } end, "element 3")
    identical(grid():totable(), a:totable())
  end)

  it("moves each page once in a loop over its elements", function()
    local n = 30000
    local a = gpu.array(counting(n))
    assert.equal(0, check.counted("bytes_up", function()
      assert.equal(8 * n, check.counted("bytes_down", function()
        for i = n, 1, -1 do a[i] = a[i] * 2 end
      end))
    end))
    assert.equal(8 * n, check.counted("bytes_up", function() a:eval() end))
    identical(check.sequence(n, function(i) return 2 * i end), a:totable())
    a[9000] = 1
    assert.equal(8, check.counted("bytes_up", function() a:eval() end))
  end)

  it("writes short rows without a transfer each, across pages too", function()
    local a = gpu.array(counting(30000)):reshape { 10000, 3 }
    assert.equal(0, check.counted("bytes_up", function()
      for i = 1, #a do a[i] = { i, -i, 0 } end
    end))
    identical(check.sequence(#a, function(i) return { i, -i, 0 } end), a:totable())
  end)
end)

describe("a view", function()
  it("shares storage", function()
    local a = grid()
    local flat = a:reshape(6.0)
    local middle = flat:slice(3, 4)
    middle[1], a[2][1] = 30, 40
    assert.same({ 30, 40 }, middle:totable())
    assert.same({ { 1, 2, 30 }, { 40, 5, 6 } }, a:totable())
    assert.same({ { 40, 5, 6 } }, a:slice(2):totable())
    assert.same({ 0, 3 }, a:slice(3, 2).shape)
  end)

  it("must fit", function()
    local a = grid()
    raises(function() a:slice(0, 1) end, "0..1", "1..2")
    raises(function() a:slice(1, 3) end, "1..3")
    raises(function() a:slice(2, 0) end, "2..0")
    raises(function() a:slice(1.5) end, "integer")
    raises(function() a:reshape { 4, 2 } end, "4x2", "6")
    raises(function() a:reshape { -2, -3 } end, "-2")
    raises(function() a:reshape {} end, "dimensions")
    raises(function() a:reshape "6" end, "count")
    raises(function() a:reshape { 1 << 32, 1 << 32 } end, "2^48")
    raises(function() a:reshape { 0, 1 << 49 } end, "2^48")
  end)
end)

describe("a copy", function()
  it("is independent of its source, both ways", function()
    for _, copy in ipairs { gpu.copy, gpu.array, function(a) return a:to(a.device) end } do
      local a = gpu.array { 1, 2, 3 }
      a[3] = 4
      local whole, part = copy(a), copy(a:slice(2, 3))
      a[2], whole[1], part[2] = 20, 10, 40
      assert.same({ { 1, 20, 4 }, { 10, 2, 4 }, { 2, 40 } }, { a:totable(), whole:totable(), part:totable() })
    end
  end)

  it("reaches every device", function()
    for _, device in ipairs(gpu.devices()) do
      local moved = grid():slice(2):to(device.id)
      assert.equal(device, moved.device)
      assert.same({ { 4, 5, 6 } }, moved:totable())
    end
    raises(function() grid():to {} end, "expected a device")
  end)
end)

describe("assign", function()
  it("is seen by views, and not by the source", function()
    local a, source = gpu.array { 1, 2, 3 }, gpu.array { 4, 5, 6 }
    local tail = a:slice(2, 3)
    assert.equal(a, a:assign(source))
    tail[1] = 50
    assert.same({ { 4, 50, 6 }, { 4, 5, 6 } }, { a:totable(), source:totable() })
  end)

  it("moves overlapping views as table.move does", function()
    for _, case in ipairs { { 1, 2 }, { 2, 1 }, { 3, 3 }, { 1, 1001 } } do
      local from, to = case[1], case[2]
      local t = counting(2000)
      local a = gpu.array(t)
      assert.equal(to, a[to])
      a:slice(to, to + 999):assign(a:slice(from, from + 999))
      table.move(t, from, from + 999, to)
      assert.equal(t[to], a[to])
      identical(t, a:totable())
    end
  end)

  it("keeps host writes beside the part that it changes", function()
    local a = gpu.array(counting(2000))
    a[2000] = -1
    a:slice(2, 1001):assign(counting(1000))
    assert.same({ 1, 1, 1000, 1002, -1 }, { a[1], a[2], a[1001], a[1002], a[2000] })
  end)

  it("writes into a plain table, which takes numbers of either kind", function()
    local row = { 1, 2 }
    local target = { row, { 3, 4 }, name = "kept" }
    assert.equal(target, gpu.assign(target, gpu.array({ { 0.5, 6 }, { 7, 8 } }, "f32")))
    assert.same({ { 0.5, 6 }, { 7, 8 }, name = "kept" }, target)
    assert.equal(row, target[1])
    assert.equal("1 2.5", table.concat(gpu.assign({ 0.0, 0 }, { 1, 2.5 }), " "))
    assert.equal("7 7", table.concat(gpu.fill({ 0.5, 0.5 }, 7), " "))
    assert.same({ { x = 0.5 } }, gpu.assign({ { x = 1 } }, { { x = 0.5 } }))
    raises(function() gpu.assign(row, { 1, 2, 3 }) end, "shape 3", "shape 2")
    assert.same({ 0.5, 6 }, row)
  end)

  it("refuses other shapes, and what is no array", function()
    raises(function() grid():assign(grid():reshape(6)) end, "shape 6", "shape 2x3")
    raises(function() grid():assign(1) end, "assign", "array or a table")
    raises(function() gpu.assign(1, { 2 }) end, "array or a table to write to")
  end)
end)

describe("freeing", function()
  it("releases at once, and makes later use an error", function()
    local before = live_bytes()
    local a = gpu.array { 1, 2 }
    do
      local _ <close> = gpu.array { 1, 2, 3 }
      assert.equal(before + 40, gpu.stats().bytes_live)
    end
    a:free()
    a:free()
    assert.equal(before, gpu.stats().bytes_live)
    assert.equal("gpu.array (freed)", tostring(a))
    for _, use in ipairs { a.totable, a.sum, a.eval, table.unpack, function() return a.shape end } do
      raises(function() use(a) end, "freed")
    end
  end)

  it("leaves the storage to a view", function()
    local before = live_bytes()
    local a = grid()
    local row = a[2]
    a:free()
    assert.same({ 4, 5, 6 }, row:totable())
    row:free()
    assert.equal(before, gpu.stats().bytes_live)
  end)

  -- Runs `call` with room for `bytes` more only after a collection, which runs `finalizer`.
  local function interrupted(bytes, finalizer, call)
    local _ <close> = setmetatable({}, { __close = function()
      gpu.configure { memory_limit = 0 }
      collectgarbage("restart")
    end })
    gpu.configure { memory_limit = live_bytes() + bytes }
    collectgarbage("stop")
    setmetatable({}, { __gc = finalizer })
    gpu.frombytes(("x"):rep(bytes), "u8")
    return call()
  end

  it("by a finalizer does not harm the call that it interrupts", function()
    local part = gpu.array(counting(1000)):slice(2, 1000)
    local copy = interrupted(8000, function() part:free() end, function() return part:copy() end)
    assert.same({ 2, 1000 }, { copy[1], copy[999] })
    raises(function() return part[1] end, "freed")
  end)

  it("is not upset by a finalizer that replaces the elements being written", function()
    local a, ones = gpu.array(counting(1000)), gpu.array(check.sequence(1000, function() return 1 end))
    local sharer = a:copy()
    interrupted(8000, function() a:assign(ones) end, function() a[1] = 5 end)
    assert.same({ 5, 1, 1, 2 }, { a[1], a[2], ones[1], sharer[2] })
  end)

  it("by a metamethod stops the call cleanly", function()
    local a = gpu.array(counting(200000))
    raises(function() a:totable(setmetatable({}, { __newindex = function() a:free() end })) end, "freed")
    local b = gpu.array { 1 }
    local source = setmetatable({ 2 }, { __len = function() b:free() return 1 end })
    raises(function() b:assign(source) end, "freed")
  end)
end)

describe("the module", function()
  local function run(script) return process.run(process.lua() .. " -e " .. process.quote(script)) end

  it("keeps its parts to itself, and is the same when required again", function()
    assert.is_nil(gpu.core)
    assert.is_nil(package.loaded["gpu.core"])
    package.loaded.gpu = nil
    assert.equal(gpu, (require "gpu"))
  end)

  it("does not depend on the program's globals", function()
    assert.same({ true, "1\t2\n" }, { run [[
      setmetatable(_G, { __index = function(_, name) error(name) end, __newindex = error })
      local gpu = require "gpu"
      type, ipairs, string.format, table.concat = nil, nil, nil, nil
      local a = gpu.concat({ 1 }, { 2 })
      print(a[1], a[2])
    ]] })
  end)

  it("serves finalizers while the state closes, until it has shut down", function()
    local ok, output = run [[
      early = setmetatable({}, { __gc = function() late:free() print(select(2, pcall(late.totable, late))) end })
      local gpu = require "gpu"
      last = setmetatable({}, { __gc = function() late = gpu.array { 7 } print(late[1]) end })
    ]]
    assert.is_true(ok)
    assert.matches("^7\n.*shut down", output)
  end)

  it("names the caller's line after a tail call", function()
    raises(function() check.load("local gpu = ...\nreturn gpu.zeros(1, 'f16')", gpu) end, "user:2:")
  end)

  it("has one table for each device", function()
    assert.equal(gpu.device(), gpu.use(gpu.device().id))
    assert.equal(gpu.device(), gpu.use(gpu.device()))
    raises(function() gpu.use(1) end, "expected a device")
  end)

  it("applies no setting if one is wrong", function()
    raises(function() gpu.configure { memory_limit = 1, precison = "f32" } end, "precison")
    raises(function() gpu.configure { memory_limit = 1, precision = "f16" } end, "f16")
    raises(function() gpu.configure { memory_limit = 1, cache_dir = true } end, "cache_dir")
    raises(function() gpu.configure { memory_limit = 1, cache_limit = -1 } end, "cache_limit")
    assert.equal(6, grid()[2][3])
  end)

  it("resets its counters, but not its gauges", function()
    local a <close> = grid()
    local live = live_bytes()
    gpu.reset_stats()
    local stats = gpu.stats()
    assert.same({ 2, 0, live }, { #a, stats.bytes_up, stats.bytes_live })
    assert.is_true(stats.bytes_reserved >= live)
  end)
end)
