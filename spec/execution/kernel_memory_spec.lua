-- Shared and private memory, and atomics.
local gpu = require "gpu"
local check = require "spec.support.check"

local function one_group(threads) return { groups = 1, threads = threads } end

local function run(f, geometry, ...)
  gpu.kernel(f)(geometry or one_group(1), ...)
  gpu.sync()
end

describe("gpu.wide", function()
  local switches, wide = require "spec.support.switches", gpu.wide

  it("moves runs of any type, wherever the array starts, on both schedules", function()
    local function reverse_runs(from, to, numbers, flags)
      local me, tile = gpu.local_id(), gpu.shared("f32", { 2, 16 })
      local a, b, c, d = wide.load(from, me, 4)
      wide.store(tile[2], me, d, c, b, a)
      gpu.barrier()
      if me <= 2 then
        wide.store(to, me, wide.load(tile[2], me, 8))
        wide.store(numbers, me, me == 1 and 0.5 or 7, wide.load(from, me, 1))
        wide.store(flags, me, me == 1, true)
      end
    end
    for _, case in ipairs { { false, 2 }, { true, 1 }, { true, 2 } } do
      local first, to, numbers, flags = case[2], gpu.zeros(17, "f32"), gpu.zeros(4), gpu.zeros(4, "bool")
      local from = gpu.array(check.sequence(17, function(i) return i - first + 1 end), "f32"):slice(first)
      switches.with({ gpu_schedule = case[1] }, function()
        run(reverse_runs, one_group(4), from, to:slice(first), numbers, flags)
      end)
      assert.same({ 4, 3, 2, 1, 8, 7, 6, 5, 12, 11, 10, 9, 16, 15, 14, 13 }, to:slice(first, first + 15):totable())
      assert.same({ { 0.5, 1, 7, 2 }, { true, true, false, true } }, { numbers:totable(), flags:totable() })
    end
  end)

  it("raises for a run that is cut short, and refuses other counts", function()
    local a = gpu.zeros(7, "i32")
    check.raises(function() run(function() a[1] = wide.load(a, 2, 4) end) end, "index 8 is out of range 1..7")
    check.raises(function() run(function() wide.store(a, 1, 1, 2, 3) end) end, "power of two up to 64")
    assert.same({ 3, 4 }, { wide.load({ 1, 2, 3, 4 }, 2, 2) })
  end)
end)

describe("shared memory", function()
  it("takes its shape from captured numbers, arrays and the group", function()
    local side, weights, out = nil, gpu.zeros { 2, 5 }, gpu.zeros({ 4, 4 }, "i64")
    local transpose = gpu.kernel(function()
      local tile = gpu.shared("i16", { side, side + 1 })
      local x, y = gpu.local_id(1), gpu.local_id(2)
      tile[y][x] = 10 * y + x
      gpu.barrier()
      local others = #gpu.shared("u8", weights.shape)[1] + #gpu.shared("bool", math.ceil(gpu.local_size() / 2))
      out[y][x] = tile[x][y] + 100 * tile.shape[2] + 1000 * others
    end)
    for _, size in ipairs { 3, 4 } do
      side = size
      transpose(one_group { size, size })
      assert.same({ 7021 + 100 * (size + 1), 7013 + 100 * (size + 1) }, { out[1][2], out[3][1] })
    end
  end)

  it("is another array for each call that is still in use, in helpers and loops", function()
    local function filled(value)
      local tile = gpu.shared("i64", 4)
      tile[gpu.local_id()] = value * gpu.local_id()
      gpu.barrier()
      return tile
    end
    local out = gpu.zeros(4, "i64")
    run(function(rounds)
      local me, tiles, total = gpu.local_id(), {}, 0
      local front, back = filled(1), filled(0)
      for i = 1, 2 do tiles[i] = filled(10 ^ i // 1) end
      for round = 1, rounds do
        total = total + filled(round)[5 - me]
        back[me] = front[me % 4 + 1]
        gpu.barrier()
        front, back = back, front
      end
      out[me] = 10000 * total + tiles[1][me] + tiles[2][me] + front[me]
    end, one_group(4), 3)
    assert.same({ 240114, 180221, 120332, 60443 }, out:totable())
  end)

  it("checks indices and values as an array does", function()
    check.raises(function() run(function(i) gpu.shared("f32", 4)[i] = 1 end, nil, 5) end,
      "index 5 is out of range 1..4")
    check.raises(function() run(function(v) gpu.shared("u8", 4)[1] = v end, nil, 256) end, "u8 cannot hold 256")
  end)

  it("is refused past the device's limit #compiled", function()
    local most, out = gpu.device().shared_memory, gpu.zeros(1, "u8")
    check.raises(function() run(function() gpu.shared("u8", most + 1) end) end,
      "kernel_memory_spec.lua:", most .. " bytes")
    check.raises(function() run(function() gpu.shared("f64", { 1 << 40, 1 << 40 }) end) end, most .. " bytes")
    check.raises(function()
      run(function(i)
        local a, b = gpu.shared("u8", most), gpu.shared("u8", 16)
        out[1] = a[i] + b[i]
      end, nil, 1)
    end, "needs " .. most + 16 .. " bytes of shared memory")
  end)

  for what, case in pairs {
    ["a shape that varies"] = { function() gpu.shared("f32", gpu.local_id()) end, "known at the call" },
    ["an empty shape"] = { function() gpu.shared("f32", 0) end, "positive counts" },
    ["a dtype of records"] = { function() gpu.shared("record", 4) end, "number type or bool" },
    ["a launch by size"] = { function() gpu.shared("f32", 4) end, "give 'groups' and 'threads'", { size = 4 } },
    ["a list of unknown length"] = { function(n)
      local tiles = {}
      for i = 1, n do tiles[i] = gpu.shared("f32", 4) end
      return tiles[n][1]
    end, "keeps each round's" },
  } do
    it("refuses " .. what .. " #compiled", function()
      check.raises(function() run(case[1], case[3] or one_group(2), 2) end, "kernel_memory_spec.lua:", case[2])
    end)
  end
end)

describe("private memory", function()
  it("starts as zeros, in a map as in plain Lua", function()
    local function digits(n)
      local counts, sums = gpu.private("u8", { 2, 5 }), gpu.private("f32", 1)
      while n > 0 do
        local row = counts[n % 2 + 1]
        gpu.atomic.add(sums, 1, 0.1)
        row[n % 10 // 2 + 1] = row[n % 10 // 2 + 1] + 1
        n = n // 10
      end
      return counts[1][1] + 10 * counts[2][5] + (counts[3] and 100 or #counts[1] * 1000), sums[1]
    end
    check.as_lua(digits, { 0, 9, 909, 1009990, 12345 })
  end)

  it("is checked in plain Lua", function()
    local cells = gpu.private("u8", 2)
    check.raises(function() cells[3] = 1 end, "index 3 is out of range 1..2")
    check.raises(function() cells[1] = -1 end, "u8 cannot hold -1")
    check.raises(function() gpu.private("u8", 0) end, "positive counts")
  end)
end)

describe("an atomic", function()
  -- Applies each to its own element, and keeps what each gave.
  local function apply_all(cells, olds, value)
    local atomic = gpu.atomic
    olds[1], olds[2], olds[3] = atomic.add(cells, 1, value), atomic.sub(cells, 2, value), atomic.min(cells, 3, value)
    olds[4], olds[5] = atomic.max(cells, 4, value), atomic.exchange(cells, 5, value)
    if math.type(cells[6]) == "integer" then
      olds[6], olds[7] = atomic.band(cells, 6, value), atomic.bor(cells, 7, value)
      olds[8] = atomic.bxor(cells, 8, value)
    end
    olds[9], olds[10] = gpu.atomic.cas(cells, 9, cells[9], value), gpu.atomic.cas(cells, 10, value, 1)
  end

  it("gives the old element and stores the new, for each type in each memory", function()
    local cases = {
      { "i32", -6, 12 }, { "u32", 0xF000000C, 10 }, { "i64", -(1 << 40) - 6, (1 << 50) + 12 },
      { "f32", 1.5, 0.1 }, { "f64", 0.1, -2 },
    }
    local arrays = {}
    for c, case in ipairs(cases) do arrays[c] = gpu.full({ 4, 10 }, case[2], case[1]) end
    run(function()
      for c = 1, gpu.static(#cases) do
        local rows, case = arrays[c], cases[c]
        local tile = gpu.shared(rows.dtype, 10)
        for i = 1, 10 do tile[i] = case[2] end
        apply_all(rows[1], rows[2], case[3])
        apply_all(tile, rows[4], case[3])
        for i = 1, 10 do rows[3][i] = tile[i] end
      end
    end)
    for c, case in ipairs(cases) do
      local rows = gpu.full({ 2, 10 }, case[2], case[1])
      apply_all(rows[1], rows[2], case[3])
      local cells, olds = rows[1]:totable(), rows[2]:totable()
      check.identical({ cells, olds, cells, olds }, arrays[c]:totable())
    end
    local old, value = -6, 12
    assert.same({ old + value, old - value, old, value, value, old & value, old | value, old ~ value, value, old },
      arrays[1][1]:totable())
  end)

  it("loses nothing among many threads", function()
    local count, bins = 64 * 20, 5
    local counts, sums, least = gpu.zeros(bins, "u32"), gpu.zeros(2), gpu.full(1, 1e9, "f32")
    local next_ticket, tickets = gpu.zeros(1, "i64"), gpu.zeros(count, "i64")
    run(function()
      local id, me, own = gpu.global_id(), gpu.local_id(), gpu.shared("i32", bins)
      if me <= bins then own[me] = 0 end
      gpu.barrier()
      gpu.atomic.add(own, id % bins + 1, 1)
      gpu.atomic.add(sums, 1, id / 2)
      gpu.atomic.max(sums, 2, id)
      gpu.atomic.min(least, 1, math.abs(id - 700.25))
      tickets[gpu.atomic.add(next_ticket, 1, 1) + 1] = id
      gpu.barrier()
      if me <= bins then gpu.atomic.add(counts, me, own[me]) end
    end, { groups = 20, threads = 64 })
    local total = count * (count + 1) // 2
    assert.same({ { 256, 256, 256, 256, 256 }, { total / 2, count }, 0.25, total },
      { counts:totable(), sums:totable(), least[1], tickets:sum() })
  end)

  it("keeps Lua's rules for denormals, NaN and signed zeros", function()
    local cells, nan = gpu.array({ 0x1p-140, 1, 0 / 0, -0.0, 0 / 0 }, "f32"), 0 / 0
    gpu.each(1, function()
      gpu.atomic.add(cells, 1, 0x1p-141)
      gpu.atomic.min(cells, 2, nan)
      gpu.atomic.max(cells, 3, 1)
      gpu.atomic.cas(cells, 4, 0, 7)
      gpu.atomic.cas(cells, 5, nan, 7)
    end)
    check.identical({ 0x3p-141, 1.0, nan, 7.0, nan }, cells:totable())
  end)

  it("works in gpu.each on captured tables, which become floats if they must", function()
    local counts, total, grid = { 0, 0, 0 }, { 0 }, { { 0, 0 }, { 0, 0 } }
    gpu.each(100, function(i)
      gpu.atomic.add(counts, i % 3 + 1, 1)
      gpu.atomic.add(total, 1, i / 2)
      gpu.atomic.max(grid[i % 2 + 1], i % 3 % 2 + 1, i)
    end)
    check.identical({ { 33, 34, 33 }, { 2525.0 }, { { 98, 100 }, { 99, 97 } } }, { counts, total, grid })
  end)

  it("refuses a table that it could change behind another's back, at any call #compiled", function()
    local row, other = { 0, 0 }, { 0, 0 }
    for _, case in ipairs {
      { function(t, _, i) gpu.atomic.add(t[i], 1, 1) end, { row, row }, {} },
      { function(t, u, i) gpu.atomic.add(t[i], 1, gpu.atomic.add(u[i], 1, 1)) end, { row }, { row } },
      { function(t, u, i) gpu.atomic.add(t[i], 1, gpu.atomic.add(u, i, 1)) end, { row }, row },
      { function(t, u, i) gpu.atomic.add(t[i], 1, u[1]) end, { row }, row },
      { function(t, u, i) u[i + 1] = gpu.atomic.add(t[i], 1, 1) end, { row }, row },
      { function(t, u, i) gpu.atomic.add(t, 1, u[i][1]) end, row, { row, other } },
    } do
      local kernel = gpu.kernel(function(f, t, u) f(t, u, gpu.global_id()) end)
      local function separate(t) return type(t[1]) == "table" and { { 0, 0 }, { 0, 0 } } or { 0, 0 } end
      kernel({ size = 1 }, case[1], separate(case[2]), separate(case[3]))
      check.raises(function() kernel({ size = 1 }, table.unpack(case)) end, "also reached in another way")
    end
    check.identical({ 0, 0 }, row)
  end)

  it("never lets a table pass for the array that stands for it", function()
    local counts, is_table = { { 0 } }, gpu.zeros(1, "bool")
    gpu.each(1, function(i)
      gpu.atomic.add(counts[i], 1, 1)
      is_table[1] = type(counts) == "table" and type(counts[i]) == "table"
        and not counts.shape and not counts[i].dtype and gpu.sample(counts, 1.5, 1) == 0.5
    end)
    assert.is_true(is_table[1])
  end)

  it("refuses the fields and metatables that such an array would hide #compiled", function()
    local counts = { 0, shape = { 5 } }
    check.raises(function()
      gpu.each(1, function() gpu.atomic.add(counts, 1, counts.shape[1]) end)
    end, "the field 'shape' of a table that threads share")
    for _, row in ipairs { setmetatable({ 0 }, { __index = { [2] = 9 } }), { 0, weight = 9 } } do
      local rows = { { 0 }, row }
      check.raises(function()
        gpu.each(2, function(i) gpu.atomic.add(rows[i], 1, rows[i][2] or rows[i].weight or 0) end)
      end, "not a captured sequence of numbers")
    end
  end)

  it("lets min and max take an operand that cannot win, and that no element could hold", function()
    local huge = gpu.array({ 1e30 }, "f32")
    for _, dtype in ipairs { "i32", "u32", "i64" } do
      local cells = gpu.full(6, 20, dtype)
      gpu.each(8, function(i)
        gpu.atomic.min(cells, 1, i > 4 and i or math.huge)
        gpu.atomic.max(cells, 2, i > 4 and i * 10.0 or -math.huge)
        gpu.atomic.min(cells, 3, math.maxinteger)
        gpu.atomic.max(cells, 4, math.mininteger)
        gpu.atomic.min(cells, 5, huge[1])
        gpu.atomic.max(cells, 6, i * 5 - 10)
      end)
      check.identical({ 5, 80, 20, 20, 20, 30 }, cells:totable())
      check.raises(function()
        gpu.each(1, function() gpu.atomic.max(cells, 1, math.huge) end)
        gpu.sync()
      end, dtype .. " cannot hold ")
    end
  end)

  it("raises where a store would", function()
    local add = gpu.kernel(function(cells, i, v) gpu.atomic.add(cells, i, v) end)
    local function try(first, i, v)
      local cells = gpu.full(2, first, "u32")
      add({ size = 1 }, cells, i, v)
      return cells[1]
    end
    assert.equal(4, try(5, 1, -1))
    check.raises(function() try(0, 1, -1) end, "kernel_memory_spec.lua:", "u32 cannot hold -1")
    check.raises(function() try(0xFFFFFFFF, 1, 1) end, "u32 cannot hold 4294967296")
    check.raises(function() try(0, 3, 1) end, "index 3 is out of range 1..2")
    check.raises(function() try(0, 1, 0.5) end, "u32 cannot hold 0.5")
  end)

  it("is refused where it cannot be done #compiled", function()
    local bytes, reals, grid, records = gpu.zeros(1, "u8"), gpu.zeros(1), gpu.zeros { 2, 2 }, { { 1 }, "x" }
    for wording, f in pairs {
      ["not of i32, u32, i64, f32 or f64"] = function() gpu.atomic.add(bytes, 1, 1) end,
      ["on an array of floats"] = function() gpu.atomic.bor(reals, 1, 1) end,
      ["give it one row"] = function() gpu.atomic.add(grid, 1, 1) end,
      ["use an array"] = function() gpu.atomic.add(records, 1, 1) end,
    } do
      check.raises(function() gpu.each(1, f) end, "kernel_memory_spec.lua:", wording)
    end
    check.raises(function() gpu.generate(1, function() return gpu.atomic.add(reals, 1, 1) end) end, "use gpu.each")
  end)

  it("lets the last group read what the others fenced", function()
    local parts, done, total = gpu.zeros(8, "i64"), gpu.zeros(1, "i32"), gpu.zeros(1)
    local halves = gpu.zeros(8, "f32")
    run(function()
      gpu.atomic.store(parts, gpu.group_id(), gpu.group_id())
      gpu.atomic.store(halves, gpu.group_id(), 0.5)
      gpu.fence()
      if gpu.atomic.add(done, 1, 1) == gpu.group_count() - 1 then
        for g = 1, gpu.group_count() do total[1] = total[1] + gpu.atomic.load(parts, g) + gpu.atomic.load(halves, g) end
      end
    end, { groups = 8, threads = 1 })
    assert.equal(40, total[1])
  end)
end)
