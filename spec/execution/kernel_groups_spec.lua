-- What a group's threads do together, and what happens when they part.
local gpu = require "gpu"
local check = require "spec.support.check"
local random_kernel = require "spec.support.random_kernel"

local function add(a, b) return a + b end

-- Affine maps, whose composition is associative and not commutative.
local function map_at(i) return { scale = i % 3 + 2, shift = i } end
local function compose(f, g) return { scale = f.scale * g.scale, shift = f.shift * g.scale + g.shift } end
local function digest(f) return f.scale * 31 + f.shift end

local function composed(first, last)
  local f = map_at(first)
  for i = first + 1, last do f = compose(f, map_at(i)) end
  return digest(f)
end

describe("across a group and its warps", function()
  local together = gpu.kernel(function(out)
    local size = gpu.local_size(1) * gpu.local_size(2)
    local me = gpu.local_id(1) + gpu.local_size(1) * (gpu.local_id(2) - 1)
    local id = (gpu.group_id() - 1) * size + me
    local row = out[id]
    row[1], row[2] = digest(gpu.group.reduce(map_at(id), compose)), digest(gpu.group.scan(map_at(id), compose))
    row[3], row[4] = digest(gpu.warp.reduce(map_at(id), compose)), digest(gpu.warp.scan(map_at(id), compose))
    row[5] = gpu.group.broadcast(id, (size + 1) // 2)
    row[6] = (gpu.group.any(id == 1) and 1 or 0) + (gpu.group.all(id > 1) and 2 or 0)
    row[7], row[8] = gpu.warp.shuffle(id << 40, gpu.warp.lane() + 1) >> 40, gpu.warp.ballot(id % 3 == 0)
    row[9], row[10], row[11] = gpu.warp.size(), gpu.warp.lane(), gpu.warp.match(-3 * id, 2)
  end)

  for _, threads in ipairs { { 1, 1 }, { 11, 3 }, { 100, 1 } } do
    local size = threads[1] * threads[2]
    it(("%d threads combine in order"):format(size), function()
      local out = gpu.zeros({ 2 * size, 11 }, "i64")
      together({ groups = 2, threads = threads }, out)
      for id, got in ipairs(out:totable()) do
        local width, first = got[9], (id - 1) // size * size + 1
        local last, lane = first + size - 1, (id - first) % width + 1
        local warp_first = id - lane + 1
        local warp_last, ballot = math.min(warp_first + width - 1, last), 0
        for other = warp_first, warp_last do ballot = ballot | (other % 3 == 0 and 1 or 0) << other - warp_first end
        local alike = 0
        for other = warp_first, warp_last do alike = alike | (other % 4 == id % 4 and 1 or 0) << other - warp_first end
        assert.same({
          composed(first, last), composed(first, id), composed(warp_first, warp_last), composed(warp_first, id),
          first + (size - 1) // 2, first == 1 and 1 or 2, math.min(id + 1, warp_last), ballot, width, lane, alike,
        }, got)
      end
    end)
  end

  it("values keep their types, which may differ by thread", function()
    local values, out = { 1, 2.5, 7, -1.0, 3 }, {}
    local Point = { __add = function(a, b) return setmetatable({ x = a.x + b.x }, getmetatable(a)) end }
    gpu.kernel(function(singles)
      local me = gpu.local_id()
      local first_even = gpu.group.reduce(me % 2 == 0 and me or nil, function(a, b) return a or b end)
      out[me] = {
        gpu.group.scan(values[me], math.max), gpu.group.broadcast(me == 2 and "two" or me > 3, 6 - me), first_even,
        gpu.group.reduce(singles[me], add), gpu.group.reduce(setmetatable({ x = me }, Point), add).x,
      }
    end)({ groups = 1, threads = 5 }, gpu.full(5, 0.25, "f32"))
    check.identical({
      { 1, true, 2, 1.25, 15 }, { 2.5, true, 2, 1.25, 15 }, { 7, false, 2, 1.25, 15 }, { 7, "two", 2, 1.25, 15 },
      { 7, false, 2, 1.25, 15 },
    }, out)
  end)

  it("one warp may work alone", function()
    local out = gpu.zeros(2, "i64")
    gpu.kernel(function()
      if gpu.local_id() <= gpu.warp.size() then
        local lanes = gpu.warp.reduce(1, add)
        if gpu.warp.lane() == 1 then out[1], out[2] = lanes, gpu.warp.size() end
      end
      gpu.barrier()
    end) { groups = 1, threads = 96 }
    assert.same({ out[2], true }, { out[1], out[2] > 0 })
  end)

  it("a fault in the function, the value or the id is raised", function()
    local out = gpu.zeros(40, "i64")
    local sum = gpu.kernel(check.load([[
      local gpu = ...
      return function(input, output, forbidden, id)
        local total = gpu.group.reduce(input[gpu.local_id()], function(a, b)
          return assert(a + b ~= forbidden and a + b, "forbidden sum")
        end)
        output[gpu.local_id()] = gpu.group.broadcast(total, id)
      end]], gpu))
    local function try(count, forbidden, id)
      out = gpu.zeros(40, "i64")
      sum({ groups = 1, threads = 40 }, gpu.range(count), out, forbidden, id)
      return out[40]
    end
    check.raises(function() try(40, 7, 1) end, "user:4: forbidden sum")
    check.raises(function() try(39, 0, 1) end, "user:")
    check.raises(function() try(40, 0, 41) end, "user:6: ", "broadcast")
    assert.equal(820, try(40, 0, 1))
  end)

  it("what only one thread can hold is refused #compiled", function()
    local function deep(n)
      if n > 0 then deep(n - 1) end
      gpu.barrier()
    end
    for wording, f in pairs {
      ["gpu.group.broadcast of a function"] = function(n) gpu.group.broadcast(function() return n end, 1) end,
      ["gpu.barrier in a recursive function"] = deep,
    } do
      check.raises(function() gpu.kernel(f)({ groups = 1, threads = 2 }, 3) end, "kernel_groups_spec.lua:", wording)
    end
  end)
end)

describe("threads that part", function()
  -- Each thread's behaviour is in its row of `plan`, so that one build serves every case.
  local kernel = gpu.kernel(check.load([[
    local gpu = ...
    return function(plan, out)
      local me, tile = gpu.local_id(), gpu.shared("i64", gpu.local_size())
      local mine = plan[gpu.global_id()]
      for i = 1, me do
        if mine[1] == i then return end
      end
      tile[me] = me // mine[2]
      for round = 1, mine[3] do
        gpu.barrier()
        local next_value = tile[me % #tile + 1]
        if mine[4] == round then error("in round " .. round) end
        if mine[5] == 1 then
          gpu.barrier()
        else
          next_value = next_value + 100
          gpu.barrier()
        end
        tile[me] = next_value
      end
      out[gpu.global_id()] = tile[me]
    end]], gpu))
  local THREADS, STAYS = 40, { 0, 1, 2, 0, 1 }

  -- Threads `first` to `last` of the second group have `value` in that column of the plan.
  local function run(column, value, first, last)
    local plan = check.sequence(2 * THREADS, function(id)
      local row = table.move(STAYS, 1, #STAYS, 1, {})
      if id - THREADS >= first and id - THREADS <= (last or first) then row[column] = value end
      return row
    end)
    local out = gpu.zeros(2 * THREADS, "i64")
    kernel({ groups = 2, threads = THREADS }, gpu.array(plan), out)
    return { out[1], out[THREADS + 1] }
  end

  it("are not at fault if a whole group goes the same way", function()
    assert.same({ 3, 3 }, run(1, 0, 1))
    assert.same({ 3, 0 }, run(1, 1, 1, THREADS))
    assert.same({ 3, 6 }, run(3, 5, 1, THREADS))
    assert.same({ 3, 1 }, run(3, 0, 1, THREADS))
    assert.same({ 3, 203 }, run(5, 0, 1, THREADS))
  end)

  it("raise if only some reach a barrier", function()
    for _, case in ipairs { { 1, 1, 1 }, { 1, 7, 33 }, { 3, 0, 2 }, { 3, 1, 40 }, { 3, 9, 1, 32 } } do
      check.raises(function() run(table.unpack(case)) end, "user:", "only some threads of a group")
    end
  end)

  it("raise if they wait at different barriers #compiled", function()
    check.raises(function() run(5, 0, 17) end, "user:13: only some threads of a group")
  end)

  it("raise the fault of the one that cannot go on", function()
    check.raises(function() run(2, 0, 1) end, "user:8: attempt to divide by zero (thread 41)")
    check.raises(function() run(4, 1, 40) end, "user:12: in round 1 (thread 80)")
    check.raises(function() run(4, 2, 1, THREADS) end, "user:12: in round 2")
    assert.same({ 3, 3 }, run(1, 0, 1))
  end)

  it("may go round until all agree that they are done", function()
    local steps = gpu.zeros(1, "i64")
    gpu.kernel(function()
      local n, count = gpu.local_id(), 0
      while gpu.group.any(n > 1) do
        n, count = n == 1 and 1 or n % 2 == 0 and n // 2 or 3 * n + 1, count + 1
      end
      if gpu.local_id() > 1 then return end
      steps[1] = count
    end) { groups = 1, threads = 9 }
    assert.equal(19, steps[1])
  end)
end)

describe("random kernels #compiled", function()
  it("give what coroutines give, or raise if those would wait in vain", function()
    local width = gpu.zeros(1, "i64")
    gpu.each(1, function() width[1] = gpu.warp.size() end)
    local ran, raised = 0, 0
    for seed = 1, 6 do
      local sound, faulty = random_kernel.check(seed, width[1])
      ran, raised = ran + sound, raised + faulty
    end
    assert.is_true(ran > 0 and raised > 0)
  end)
end)
