-- Launches: geometry, arguments, options and text.
local gpu = require "gpu"
local check = require "spec.support.check"

local function one_group(threads) return { groups = 1, threads = threads } end

describe("a kernel's positions", function()
  it("count from 1 along three dimensions, the first varying fastest", function()
    local groups, threads = { 2, 3, 2 }, { 4, 1, 3 }
    local out = gpu.zeros({ 6, 3, 8, 3, 6 }, "i32")
    gpu.kernel(function()
      local mine = out[gpu.global_id(3)][gpu.global_id(2)][gpu.global_id()]
      for d = 1, 3 do
        local row = mine[d]
        row[1], row[2], row[3] = gpu.global_id(d), gpu.local_id(d), gpu.group_id(d)
        row[4], row[5], row[6] = gpu.global_size(d), gpu.local_size(d), gpu.group_count(d)
      end
    end) { groups = groups, threads = threads }
    for z, plane in ipairs(out:totable()) do
      for y, line in ipairs(plane) do
        for x, got in ipairs(line) do
          for d, id in ipairs { x, y, z } do
            local size = threads[d]
            assert.same({ id, (id - 1) % size + 1, (id - 1) // size + 1, size * groups[d], size, groups[d] }, got[d])
          end
        end
      end
    end
  end)

  it("cover exactly `size` threads, with no new build for a new size", function()
    local mark = gpu.kernel(function(counts)
      local x, y = gpu.global_id(), gpu.global_id(2)
      counts[y][x] = counts[y][x] + 1000 * gpu.global_size() + gpu.global_size(2) * gpu.global_size(3)
    end)
    local function run(width, height)
      local counts = gpu.zeros({ height + 1, width + 1 }, "i64"):eval()
      local builds = check.counted("builds", function() mark({ size = { width, height } }, counts) end)
      for y, row in ipairs(counts:totable()) do
        for x, count in ipairs(row) do
          assert.equal(x <= width and y <= height and 1000 * width + height or 0, count)
        end
      end
      return builds
    end
    run(3, 2)
    assert.same({ 0, 0, 0 }, { run(37, 9), run(1, 1), run(0, 4) })
  end)

  it("refuse a dimension that there is not", function()
    local out = gpu.zeros(1, "i64")
    check.raises(function()
      gpu.kernel(function(d) out[1] = gpu.global_id(d) end)({ size = 1 }, 4)
      gpu.sync()
    end, "dimension must be 1, 2 or 3")
  end)

  it("mean nothing outside a kernel", function()
    check.raises(gpu.local_id, "gpu.local_id works only inside a kernel")
    check.raises(function() gpu.group.reduce(1, math.max) end, "inside a kernel")
    check.raises(function() gpu.each(1, function() gpu.barrier() end) end, "gpu.barrier", "kernel")
  end)
end)

describe("a launch's geometry", function()
  local nothing = gpu.kernel(function() end)
  for _, case in ipairs {
    { nil, "the first argument must be {groups =, threads =} or {size =}" },
    { {}, "either 'groups' and 'threads', or 'size'" },
    { { groups = 1 }, "either" },
    { { size = 4, groups = 1, threads = 4 }, "either" },
    { { size = -1 }, "'size' must be a count of 0 or more" },
    { { size = 1.5 }, "got 1.5" },
    { { groups = 1, threads = 0 }, "'threads' must be a count of 1 or more" },
    { { groups = { 1, 1, 1, 1 }, threads = 1 }, "1 to 3 dimensions, got 4" },
    { { groups = 1, threads = { 1 << 40, 1 << 40 } }, "is too large" },
    { { groups = 1 << 31, threads = 1 }, "are too many" },
    { { size = math.maxinteger }, "are too many" },
    { { groups = { 1 << 30, 65535, 65535 }, threads = 1 }, "at most 2^48 threads" },
    { { size = 1, blocks = 2 }, "unknown option 'blocks'" },
  } do
    it("is refused: " .. case[2], function()
      check.raises(function() nothing(case[1]) end, "kernels_spec.lua:", case[2])
    end)
  end

  it("is held to the device's largest group", function()
    local most = gpu.device().max_threads
    check.raises(function() nothing(one_group(most + 1)) end, "allows " .. most)
  end)
end)

describe("a kernel's arguments", function()
  it("may be numbers, booleans, strings, records and functions", function()
    local out = gpu.zeros(3)
    local apply = gpu.kernel(function(o, f, k, negates, options, name, absent)
      local value = f(gpu.global_id()) * k + options.offset.x + #name + (absent or 0)
      o[gpu.global_id()] = negates and -value or value
    end)
    apply({ size = 3 }, out, function(i) return i * i end, 2, false, { offset = { x = 0.5 } }, "ab")
    assert.same({ 4.5, 10.5, 20.5 }, out:totable())
    apply({ size = 3 }, out, math.abs, 0.5, true, { offset = { x = 1 } }, "", 1)
    assert.same({ -2.5, -3, -3.5 }, out:totable())
    assert.equal(0, check.counted("builds", function()
      apply({ size = 2 }, out, math.abs, 4.0, true, { offset = { x = 7 } }, "", 1 << 40)
    end))
    assert.same({ -11 - (1 << 40), -15 - (1 << 40), -3.5 }, out:totable())
  end)

  it("may be arrays of records, pending arrays, views, and one array twice", function()
    local points, grid = gpu.array { { x = 1, y = 0.5 }, { x = 2, y = 1.5 } }, gpu.zeros({ 2, 2 }, "i64")
    local before = grid + 1
    gpu.kernel(function(p, steps, row, same)
      local i = gpu.global_id()
      p[i].y = p[i].y + p[i].x * steps[i]
      row[i] = i
      same[2][i] = same[2][i] * 10
    end)({ size = 2 }, points, gpu.range(2) * 10, grid[2], grid)
    assert.same({ { x = 1, y = 10.5 }, { x = 2, y = 41.5 } }, points:totable())
    assert.same({ { { 0, 0 }, { 10, 20 } }, { { 1, 1 }, { 1, 1 } } }, { grid:totable(), before:totable() })
  end)

  it("may be tables, which are copied back, as captured ones are", function()
    local input, output, bodies, last = { 1, 2.5, 3 }, {}, { { v = 1 }, { v = 2 }, { v = 3 } }, nil
    gpu.kernel(function(from, to)
      local i = gpu.global_id()
      to[i], from[i], bodies[i].v = from[i] * 2, i, bodies[i].v + 10
      if i == 2 then last = "two" end
    end)({ size = 3 }, input, output)
    check.identical({ { 1, 2, 3 }, { 2, 5.0, 6 }, { { v = 11 }, { v = 12 }, { v = 13 } }, "two" },
      { input, output, bodies, last })
  end)

  it("may be sequences through which threads talk across a barrier", function()
    local list, rows = { 1, 2, 3, 4 }, { { 1, 2 }, { 3, 4 } }
    local first_row = rows[1]
    gpu.kernel(function(t, m)
      local me = gpu.local_id()
      local row, column = (me + 1) // 2, 2 - me % 2
      t[me], m[row][column] = t[me] * 10, m[row][column] / 2
      gpu.barrier()
      local opposite, mirrored = t[5 - me], m[column][row]
      gpu.barrier()
      t[me], m[row][column] = opposite, mirrored
    end)(one_group(4), list, rows)
    check.identical({ { 40, 30, 20, 10 }, { { 0.5, 1.5 }, { 1.0, 2.0 } } }, { list, rows })
    assert.equal(first_row, rows[1])
  end)

  it("may be an empty table that each thread fills and reads back across a barrier", function()
    local filled = {}
    gpu.kernel(function(t)
      local me = gpu.local_id()
      t[me] = me
      gpu.barrier()
      t[me] = t[me] * 10
    end)(one_group(3), filled)
    check.identical({ 10, 20, 30 }, filled)
  end)

  it("may be other tables across a barrier, if each thread keeps to its own part #compiled", function()
    local step = gpu.kernel(function(bodies, from, to)
      local me = gpu.local_id()
      local v = bodies[from[me]].v
      gpu.barrier()
      bodies[to[me]].v = v + me
    end)
    local bodies = { { v = 10 }, { v = 20 }, { v = 30 } }
    step(one_group(2), bodies, { 1, 2 }, { 1, 2 })
    assert.same({ { v = 11 }, { v = 22 }, { v = 30 } }, bodies)
    for _, case in ipairs { { { 2, 3 }, { 1, 2 } }, { { 3, 1 }, { 1, 2 } }, { { 1, 2 }, { 3, 3 } } } do
      check.raises(function() step(one_group(2), bodies, case[1], case[2]) end, "can share only arrays")
    end
    assert.same({ { v = 11 }, { v = 22 }, { v = 30 } }, bodies)
  end)

  it("are limited in number, and must be alive", function()
    local nothing, freed = gpu.kernel(function() end), gpu.zeros(1)
    check.raises(function() nothing({ size = 1 }, table.unpack(check.sequence(25, tostring))) end, "at most 24")
    freed:free()
    check.raises(function() nothing({ size = 1 }, freed) end, "freed")
    check.raises(function() gpu.kernel(3) end, "expected a function")
  end)
end)

describe("a kernel's options", function()
  it("are given once, or with a launch's geometry", function()
    local draw = gpu.kernel(function(out) out[gpu.global_id()] = math.random(1 << 40) end, { seed = 1 })
    local function run(geometry)
      local out = gpu.zeros(4, "i64")
      draw(geometry, out)
      return out:totable()
    end
    local first = run { size = 4 }
    assert.same(first, run { size = 4, seed = 1 })
    assert.are_not.same(first, run { size = 4, seed = 2 })
    assert.are_not.equal(first[1], first[2])
  end)

  it("end an endless loop, barriers and all", function()
    check.raises(function()
      gpu.kernel(function() while true do gpu.barrier() end end, { steps = 50 })(one_group(4))
      gpu.sync()
    end, "'steps'")
  end)

  it("are checked when the kernel is made", function()
    check.raises(function() gpu.kernel(print, { dtype = "f32" }) end, "unknown option 'dtype'")
    check.raises(function() gpu.kernel(print, { fast = 1 }) end, "'fast'")
  end)
end)

describe("a kernel", function()
  it("names the line and the thread of a fault, and leaves the device usable", function()
    local out = gpu.zeros({ 3, 4 }, "i64")
    local divide = gpu.kernel(check.load [[
      local gpu = require "gpu"
      return function(out, bad)
        local x, y = gpu.global_id(1), gpu.global_id(2)
        out[y][x] = 1 // (10 * y + x - bad)
      end]])
    check.raises(function()
      divide({ size = { 4, 3 } }, out, 23)
      out:totable()
    end, "user:4: attempt to divide by zero (thread 3, 2)")
    out = gpu.zeros({ 3, 4 }, "i64")
    divide({ size = { 4, 3 } }, out, 10)
    assert.equal(1, out:sum())
  end)

  it("may recur, keep tables in memory and call large helpers between barriers", function()
    local function depth(n) return n < 2 and n or depth(n - 1) + depth(n - 2) end
    local large = check.load(("return function(place, h) %s return h + place() end")
      :format(("h = h * 3 + 7 // (h | 1) "):rep(40)))
    local function work(tile, me, wait)
      local list = {}
      for i = 1, me do list[#list + 1] = depth(i) end
      tile[me] = me
      wait()
      return large(gpu.local_id, large(gpu.local_id, list[tile[me]])) + #list
    end
    local out = gpu.zeros(6, "i64")
    gpu.kernel(function()
      out[gpu.local_id()] = work(gpu.shared("i32", 6), gpu.local_id(), gpu.barrier)
    end)(one_group(6))
    assert.same(check.sequence(6, function(me)
      local function place() return me end
      return large(place, large(place, depth(me))) + me
    end), out:totable())
  end)

  it("has room for a table in each thread of a large group", function()
    local out = gpu.zeros(256, "i64")
    gpu.kernel(function()
      local list = {}
      for i = 1, gpu.local_id() % 8 do list[i] = i end
      gpu.barrier()
      out[gpu.local_id()] = #list
    end)(one_group(256))
    assert.equal(32 * 28, out:sum())
  end)

  it("is specialised for each value of a static number #compiled", function()
    local out, width = gpu.zeros(1, "i64"), nil
    local sum = gpu.kernel(function()
      local parts = {}
      for i = 1, gpu.static(2 * width) do parts[i] = i end
      out[1] = #parts
    end)
    for _, value in ipairs { 2, 3, 2 } do
      width = value
      sum { size = 1 }
      assert.equal(2 * value, out[1])
    end
    check.raises(function() gpu.kernel(function() gpu.static(gpu.global_id()) end) { size = 1 } end, "gpu.static")
    assert.equal(7, gpu.static(7))
  end)

  it("gives its text for either target, without running", function()
    local out = gpu.zeros(64, "f32")
    local fill = gpu.kernel(check.load("local gpu = ... return function(o)\n o[gpu.global_id()] = 1\n end", gpu))
    local cuda, opencl = fill:source("cuda", out), fill:source("opencl", { groups = 2, threads = { 8, 4 } }, out)
    assert.truthy(cuda:find('__launch_bounds__(256)', 1, true) and cuda:find('#line 2 "user"', 1, true))
    assert.truthy(opencl:find("__kernel", 1, true))
    assert.truthy(fill:source("cuda", { groups = 2, threads = { 8, 4 } }, out):find("__launch_bounds__(32)", 1, true))
    assert.equal(0, out:sum())
    check.raises(function() fill:source("metal", out) end, '"cuda" or "opencl"')
  end)

  it("has no range check that its own test has made, and keeps the others #compiled", function()
    local data, out = gpu.range(4), gpu.zeros(5, "i64")
    local function guarded(shift)
      return gpu.kernel(function(from, to)
        local i = gpu.global_id()
        if i <= #from and i < #to then to[i + 1] = from[i + gpu.static(shift)] end
      end)
    end
    assert.is_nil(guarded(0):source("cuda", data, out):find("report_fault"))
    guarded(0)({ size = 9 }, data, out)
    assert.same({ 0, 1, 2, 3, 4 }, out:totable())
    for shift, index in pairs { [1] = 5, [-1] = 0 } do
      check.raises(function()
        guarded(shift)({ size = 9 }, data, gpu.zeros(5, "i64"))
        gpu.sync()
      end, "index " .. index .. " is out of range 1..4")
    end
  end)

  it("is built anew with its lines under `debug` #compiled", function()
    local out = gpu.zeros(2, "i64"):eval()
    local fill = gpu.kernel(function(k) out[gpu.global_id()] = k end)
    local function programs(k)
      local before = gpu.stats()
      fill({ size = 2 }, k)
      assert.equal(k, out[2])
      return gpu.stats().builds + gpu.stats().disk_hits - before.builds - before.disk_hits
    end
    programs(1)
    finally(function() gpu.configure { debug = false } end)
    gpu.configure { debug = true }
    assert.same({ 1, 0 }, { programs(2), programs(3) })
  end)
end)

describe("a counted loop with barriers", function()
  local source = [[return function(input, output, rounds, is_padded)
    local tile, me, sum = gpu.shared("i64", 4), gpu.local_id(), 0
    for round = 0, rounds - 1 do
      local value = input[round * gpu.global_size() + gpu.global_id()]
      tile[me] = (is_padded and (value or 0) or value) + 0
      gpu.barrier()
      for k = 1, 4 do sum = sum + tile[k] * k end
      gpu.barrier()
    end
    output[gpu.global_id()] = sum
  end]]
  local kernel = gpu.kernel(check.load("local gpu = ... " .. source, gpu))

  it("keeps its checks in just the groups where some thread needs them", function()
    local input, output = gpu.range(22), gpu.zeros(8, "i64")
    kernel({ groups = 2, threads = 4 }, input, output, 3, true)
    assert.same({ 330, 330, 330, 330, 285, 285, 285, 285 }, output:totable())
    check.raises(function()
      kernel({ groups = 2, threads = 4 }, input, output, 3, false)
      output:totable()
    end, "user:5:", "nil value")
  end)
end)
