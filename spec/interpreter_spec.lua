local gpu = require "gpu"
local check = require "spec.support.check"
local identical, raises = check.identical, check.raises

local function add(a, b) return a + b end

describe("the lua device", function()
  local own
  before_each(function()
    own = gpu.device()
    gpu.use "lua"
  end)
  after_each(function() gpu.use(own) end)

  -- What `compute` gives on the suite's device, and here.
  local function on_both(compute)
    local here = { compute() }
    gpu.use(own)
    return { compute() }, here
  end

  it("keeps a captured table itself in an edge, a partial result and a value that crosses threads", function()
    local wall = { height = 1 }
    local cells = gpu.generate(20, function(i) return { kind = wall, n = i } end)
    local same = cells:stencil(function(n) return n(-1).kind == wall end, { edge = { kind = wall, n = 0 } })
    assert.is_true(same:all())
    assert.equal(wall, cells:reduce(function(a, b) return b.n > a.n and b or a end).kind)
    gpu.kernel(function()
      same[gpu.local_id()] = gpu.group.broadcast(wall, 1) == wall and gpu.warp.shuffle(wall, 1) == wall
    end) { groups = 1, threads = 2 }
    assert.is_true(same:all())
  end)

  it("keeps no array for a run that a hook's error cuts short", function()
    local function work() return gpu.array({ 1, 2 }):map(function(x) return x // 2 end) end
    local function live()
      for _ = 1, 3 do
        collectgarbage()
      end
      return gpu.stats().bytes_live
    end
    work()
    local before, stops = live(), 0
    local function stop()
      local frame = debug.getinfo(2, "Sn")
      if frame.source == "@[gpu]/interpreter/run.lua" and frame.name == "close" then
        stops = stops + 1
        error "stopped"
      end
    end
    local thread = coroutine.create(function() coroutine.yield(pcall(work)) end)
    debug.sethook(thread, stop, "", 1)
    coroutine.resume(thread)
    assert.same({ 1, before, "suspended" }, { stops, live(), coroutine.status(thread) })
  end)

  it("is listed last, and takes arrays from the others", function()
    local devices = gpu.devices()
    assert.equal(gpu.device(), devices[#devices])
    assert.same({ "lua", "lua", "cpu" }, { gpu.device().id, gpu.device().backend, gpu.device().kind })
    local a = gpu.range(3):to(own) * 2
    identical({ 3, 5, 7 }, (a:to "lua" + 1):totable())
    assert.equal(own, gpu.generate(3, function(i) return a[i] end).device)
    identical({ "lua" }, gpu.generate(1, function() return gpu.target() end):totable())
  end)

  it("gives find and sort copies that equal their table or element, and may be changed", function()
    local list = { { x = 1 }, { x = 1 }, { x = 1 } }
    for _, all in ipairs { list, gpu.array(list) } do
      assert.equal(3, gpu.find(all, function(record)
        record.x = 2
        return record == all[3]
      end))
      identical({ 3, 1, 2 }, gpu.argsort(all, function(a, b) return a == all[3] and b ~= all[3] end):totable())
      identical({ x = 1 }, all[1])
    end
  end)

  it("keeps mixed values apart when reduce_by has an init", function()
    local _, totals = gpu.reduce_by({ 1, 2 }, gpu.array({ 1, 2.5 }, "any"), add, { init = 1 })
    identical({ 2, 3.5 }, totals:totable())
  end)

  it("gives a compiled device's dtypes, whatever the values", function()
    identical(on_both(function()
      local dtypes = {}
      for r, result in ipairs { gpu.array({ 1, 2 }, "f32"):map(function(x)
        return x * 0.5, gpu.f64(x), x > 5 and 0.5 or 1, math.floor(x), x > 5 and x, { x = x }, x > 1 and "a" or "b"
      end) } do
        dtypes[r] = result.dtype == "record" and result:field("x").dtype or result.dtype
      end
      return dtypes, gpu.map({}, function(x) return x > 0 end).dtype
    end))
  end)

  it("draws a compiled device's random numbers, and leaves the host's generator as that does", function()
    local random = math.random
    local function draw() return { random(), math.random(6), math.random(-5, 1 << 40), random(0) } end
    identical(on_both(function()
      math.randomseed(7)
      local drawn, out = gpu.generate({ 3, 5 }, draw):totable(), gpu.zeros(6)
      gpu.kernel(function(o)
        random()
        gpu.barrier()
        o[gpu.global_id()] = random()
      end)({ groups = 2, threads = 3, seed = 5 }, out)
      return drawn, gpu.generate(9, draw, { seed = 3 }):totable(), out:totable(), random()
    end))
  end)

  it("words a bad write as a compiled device does", function()
    local wrong = { "bytes[i] = 300", "bytes[i] = nil", "bytes[i + 1] = 1", "points[i].pos.x = 0.5" }
    identical(on_both(function()
      return check.sequence(#wrong, function(k)
        local bytes, points = gpu.zeros(1, "u8"), gpu.array { { pos = { x = 1 } } }
        local f = check.load("local bytes, points = ... return function(i) " .. wrong[k] .. " end", bytes, points)
        return (raises(function()
          gpu.each(1, f)
          return bytes:totable(), points:totable()
        end):gsub("^[^:]*:%d+: ", ""))
      end)
    end))
  end)

  it("overflows f32 to infinity, as arithmetic in f32 does", function()
    local large = gpu.full(2, 3e38, "f32")
    identical({ { math.huge, math.huge }, math.huge }, { (large * 2):totable(), large:sum() })
  end)

  it("runs what the compiler refuses, with types from the values", function()
    local log, reused = {}, {}
    local labels, halves, records = gpu.array({ 1, 2 }, "f32"):map(function(x)
      log[#log + 1], reused.x = ("%g"):format(x), x
      return "n" .. log[#log], x / 2, reused
    end)
    identical({ { "1", "2" }, { "n1", "n2" }, { 0.5, 1.0 } }, { log, labels:totable(), halves:totable() })
    identical({ { x = 1.0 }, { x = 2.0 } }, records:totable())
    assert.equal("f32", halves.dtype)
    assert.equal(2.5, gpu.reduce({ 1, 2, 1 }, function(a, b) return math.max(a, b, tonumber(tostring(a)), 2.5) end))
    local _, small = gpu.generate(1, function(i) return os.time(), i end, { dtype = { "f64", "u8" } })
    assert.equal("u8", small.dtype)
    raises(function() gpu.generate(1, function() os.time() end) end, "interpreter_spec.lua:", "returns nothing")
  end)

  it("tells a record argument from the other elements in a refused function too", function()
    local list = { { x = 1 }, { x = 2 }, { x = 4 } }
    for _, all in ipairs { list, gpu.array(list) } do
      identical({ 6, 5, 3 }, gpu.map(all, function(me)
        me.x = #tostring(me) * 0
        for _, other in ipairs(all) do me.x = other ~= me and me.x + other.x or me.x end
        return me.x
      end):totable())
    end
    identical({ { x = 1 }, { x = 2 }, { x = 4 } }, list)
  end)

  it("keeps the strings of a result while it puts scratch state back", function()
    local items, scratch = { { name = "a" }, { name = "b" } }, {}
    identical({ "b", "none", "a" }, gpu.map({ 2, 3, 1 }, function(i)
      scratch.i = i
      return items[scratch.i] and items[scratch.i].name or "none"
    end):totable())
    assert.same({}, scratch)
  end)

  it("ends an endless loop under `steps`, in a function, an operator and a kernel", function()
    local spin = check.load "return function(x)\n while x do x = x % 5 + 1 end return x end"
    raises(function() gpu.map({ 1 }, spin, { steps = 100 }) end, "user:2: ", "'steps'", "(element 1)")
    raises(function() gpu.reduce({ 1, 2 }, spin, { steps = 100, associative = true }) end, "user:2: ", "'steps'")
    raises(function() gpu.kernel(spin)({ size = 2, steps = 100 }, 1) end, "user:2: ", "'steps'", "(thread 1)")
    assert.equal(500500 * 3000, gpu.generate(3000, function()
      local s = 0
      for i = 1, 1000 do s = s + i end
      return s
    end, { steps = 1000 }):sum())
    assert.is_nil(debug.gethook())
  end)

  it("shows in a profile, at the function's line", function()
    local f = check.load "\nreturn function(i) return i * 2 end"
    assert.matches("generate +user:2", tostring(gpu.profile(function() gpu.generate(1000, f) end)))
  end)

  it("gives the text for a device that it lacks", function()
    assert.matches("__global__", (gpu.array { 1, 2 } * 2):source "cuda")
    assert.matches("__global__", gpu.kernel(function(a) a[1] = 1 end):source("cuda", gpu.zeros(1)))
    raises(function() gpu.kernel(os.time):source "opencl" end, "cannot compile")
  end)

  describe("runs kernels", function()
    it("over three dimensions, with exactly `size` threads", function()
      identical(on_both(function()
        local out = gpu.zeros({ 3, 2, 35 }, "i64")
        gpu.kernel(function(o)
          local x, y, z = gpu.global_id(1), gpu.global_id(2), gpu.global_id(3)
          o[z][y][x] = o[z][y][x] + x + 100 * y + 1000 * z + 10000 * gpu.global_size(1)
        end)({ size = { 35, 2, 3 } }, out)
        return out:totable()
      end))
    end)

    it("with shared memory for each call of gpu.shared, and group operations", function()
      local function tile() return gpu.shared("i64", { 2, 3 }) end
      identical(on_both(function()
        local out = gpu.zeros({ 12, 6 }, "i64")
        gpu.kernel(function(o)
          local a = tile()
          local b, x, y = tile(), gpu.local_id(1), gpu.local_id(2)
          local me = x + 3 * (y - 1) + 6 * (gpu.group_id() - 1)
          a[y][x], b[y][x] = me, -me
          gpu.barrier()
          local row = o[me]
          row[1], row[2] = a[3 - y][4 - x] * 100 + b[1][x], gpu.group.scan(me, add)
          row[3], row[4] = gpu.group.reduce(me, add), gpu.group.broadcast(me, 5)
          row[5], row[6] = gpu.group.any(me == 8) and 1 or 0, gpu.group.all(me ~= 8) and 1 or 0
        end)({ groups = 2, threads = { 3, 2 } }, out)
        return out:totable()
      end))
    end)

    it("with warps of one thread", function()
      local seen = {}
      gpu.kernel(function()
        local warp, me = gpu.warp, gpu.local_id()
        seen[me] = { warp.size(), warp.lane(), warp.shuffle(me, 1), warp.ballot(me == 2), warp.reduce(me, add) }
      end) { groups = 1, threads = 2 }
      identical({ { 1, 1, 1, 0, 1 }, { 1, 1, 2, 1, 2 } }, seen)
    end)

    it("that hold a record across a barrier", function()
      local points = gpu.array { { x = 1, y = 0 }, { x = 2, y = 0 } }
      gpu.kernel(function(all)
        local mine = all[gpu.local_id()]
        mine.x = mine.x * 10
        gpu.barrier()
        mine.y = all[3 - gpu.local_id()].x
      end)({ groups = 1, threads = 2 }, points)
      identical({ { x = 10, y = 20 }, { x = 20, y = 10 } }, points:totable())
    end)

    for name, body in pairs {
      ["the first thread skips"] = "if gpu.local_id() > 1 then gpu.barrier() end",
      ["the last thread skips"] = "if gpu.local_id() < 3 then gpu.barrier() end",
      ["one thread repeats"] = "for _ = 1, gpu.local_id() == 2 and 2 or 1 do gpu.barrier() end",
      ["is another in each branch"] = "if gpu.local_id() == 2 then gpu.barrier() else\n gpu.barrier() end",
    } do
      it("and raises at a barrier that " .. name, function()
        local kernel = gpu.kernel(check.load("local gpu = ... return function()\n" .. body .. " end", gpu))
        raises(function() kernel { groups = 1, threads = 3 } end, "user:2: ", "only some threads", "(thread ")
        raises(gpu.local_id, "only inside a kernel")
      end)
    end

    it("and refuses a group operation under `size`", function()
      raises(function() gpu.kernel(gpu.barrier) { size = 4 } end, "gpu.barrier", "'size'")
    end)
  end)

  describe("under a debugger", function()
    local faulty, kernel = check.load([[local gpu = ...
      local function helper(v)
        local secret = v * 10
        assert(v ~= 2, "two") return secret
      end
      return function(x) return helper(x) + 1 end, function()
        gpu.barrier()
        local result = helper(gpu.local_id())
        gpu.barrier()
      end]], gpu)
    kernel = gpu.kernel(kernel)

    it("shows the function's frames in one traceback", function()
      for place, compute in pairs {
        element = function() gpu.map({ 1, 2 }, faulty) end,
        thread = function() kernel { groups = 1, threads = 3 } end,
      } do
        local _, trace = xpcall(compute, debug.traceback)
        assert.matches("^user:4: two %(" .. place .. " 2%)\nstack traceback:.*'helper'.*interpreter_spec.lua", trace)
        assert.equal(1, select(2, trace:gsub("stack traceback", "")))
        assert.equal("user:4: two (" .. place .. " 2)", raises(compute))
        assert.matches("user:4: two (" .. place .. " 2)", raises(coroutine.wrap(compute)), 1, true)
      end
    end)

    it("lets a message handler see the function's locals", function()
      local _, found = xpcall(gpu.map, function() return { debug.getlocal(3, 2) } end, { 1, 2 }, faulty)
      assert.same({ "secret", 20 }, found)
    end)

    it("calls its hook in every thread, and leaves it set", function()
      local secrets = {}
      local function hook(_, line)
        if line == 4 and debug.getinfo(2, "S").source == "=user" then
          secrets[#secrets + 1] = select(2, debug.getlocal(2, 2))
        end
      end
      debug.sethook(hook, "l")
      pcall(gpu.map, { 5, 6 }, faulty)
      pcall(kernel, { groups = 1, threads = 3 })
      local left, mask = debug.gethook()
      debug.sethook()
      assert.same({ { 50, 60, 10, 20 }, hook, "l" }, { secrets, left, mask })
    end)

    it("leaves nothing behind when a coroutine dies in a kernel", function()
      assert.is_false(coroutine.resume(coroutine.create(function() kernel { groups = 1, threads = 3 } end)))
      raises(gpu.local_id, "only inside a kernel")
    end)
  end)
end)
