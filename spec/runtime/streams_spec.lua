local gpu = require "gpu"
local check = require "spec.support.check"
local child = require "spec.runtime.child"

local N = 64

-- Long enough that work which failed to wait for it would finish first.
local rounds = gpu.device().name:find("Oclgrind") and 20 or gpu.device().backend == "lua" and 20 or 40000
local function slow(x)
  local h = x
  for _ = 1, rounds do h = h * 6364136223846793005 + 1 end
  return h
end
local function slow_table(t) return check.sequence(#t, function(i) return slow(t[i]) end) end
local function ramp(from) return check.sequence(N, function(i) return from + i end) end

local divisor = 0
local function divide(x) return x // divisor end
local function modulo(x) return x % divisor end

-- The streams, by their numbers, of the kernels and transfers that fn starts.
local function streams_of(fn)
  local numbers = {}
  for number in gpu.profile(fn):trace():gmatch('"cat":"upload","ph":"X","pid":%d+,"tid":(%d+)') do
    numbers[#numbers + 1] = tonumber(number)
  end
  return numbers
end
local function number_of(stream) return tonumber(tostring(stream):match("gpu.stream (%d+) on ")) end
local function upload() gpu.array { 1 } end

describe("a stream's run", function()
  it("passes arguments and results", function()
    assert.same({ 3, nil, "x", nil, n = 4 },
      table.pack(gpu.stream():run(function(a, b) return a + b, nil, "x", nil end, 1, 2)))
  end)

  it("starts the pending arrays that it returns, and leaves others to whoever needs them #compiled", function()
    local stream, input, kept = gpu.stream(), gpu.array { 1, 2 }, nil
    local freed = gpu.array { 1 }
    freed:free()
    local returned
    assert.equal(1, check.counted("launches", function()
      returned = stream:run(function()
        kept = input + 1
        return input + 2, freed
      end)
    end))
    assert.same({ { 3, 4 }, { 2, 3 } }, { returned:totable(), kept:totable() })
  end)

  it("nests, and ends with an error", function()
    local outer, inner, raised = gpu.stream(), gpu.stream(), {}
    local seen = streams_of(function()
      outer:run(function()
        upload()
        inner:run(upload)
        upload()
        assert.same({ false, raised }, { pcall(inner.run, inner, error, raised) })
        upload()
      end)
      upload()
    end)
    assert.same({ number_of(outer), number_of(inner), number_of(outer), number_of(outer), 0 }, seen)
  end)

  it("belongs to its coroutine, and to those that this resumes", function()
    local own, other = gpu.stream(), gpu.stream()
    local seen = streams_of(function()
      local task = coroutine.wrap(function()
        return own:run(function()
          upload()
          coroutine.yield()
          upload()
          coroutine.wrap(upload)()
          return "finished"
        end)
      end)
      task()
      upload()
      other:run(function()
        assert.equal("finished", task())
        upload()
      end)
    end)
    assert.same({ number_of(own), 0, number_of(own), number_of(own), number_of(other) }, seen)
  end)

  it("ends with a coroutine that dies, is closed or is dropped", function()
    local function suspended()
      local thread = coroutine.create(function() gpu.stream():run(function() error(coroutine.yield(upload())) end) end)
      assert(coroutine.resume(thread))
      return thread
    end
    local dead, closed = suspended(), suspended()
    suspended()
    assert.is_false((coroutine.resume(dead, "dies")))
    assert(coroutine.close(closed))
    assert.same({ 0 }, streams_of(upload))
    collectgarbage()
    assert.same({ 0 }, streams_of(upload))
  end)

  it("refuses bad arguments at the caller's line", function()
    local stream = gpu.stream()
    check.raises(function() stream:run(1) end, "streams_spec.lua:", "run: expected a function, got 1")
    check.raises(function() stream.sync() end, "streams_spec.lua:", "expected a stream, as in s:sync(...)")
    check.raises(function() stream:wait(stream) end, "expected an event", "got a stream")
    check.raises(function() stream:after() end, "after: expected a function")
    check.raises(function() stream:record():since(5) end, "since: expected an event")
    check.raises(function() gpu.stream("vulkan") end, "no device 'vulkan'")
  end)
end)

describe("arrays that streams share", function()
  local first, second
  before_each(function() first, second = gpu.stream(), gpu.stream() end)

  it("are read after they are written", function()
    local slowed = first:run(gpu.map, ramp(0), slow)
    local copied = second:run(function() return slowed:slice(2):copy() end)
    assert.same({ table.unpack(slow_table(ramp(0)), 2) }, copied:totable())
  end)

  it("are written after they are read", function()
    local input = gpu.array(ramp(0))
    local slowed = first:run(gpu.map, input, slow)
    second:run(function() input:slice(2):assign(gpu.array(ramp(500)):slice(2)) end)
    assert.same({ slow_table(ramp(0)), 500 + N }, { slowed:totable(), input[N] })
  end)

  it("follow work from before there were streams", function()
    assert.equal(tostring(slow(7)), child.run(([[
      local a = gpu.map({ 7 }, function(h) for _ = 1, %d do h = h * 6364136223846793005 + 1 end return h end):eval()
      print(gpu.stream():run(a.totable, a)[1])
    ]]):format(rounds)))
  end)

  it("are not reused by the pool while a stream still needs them", function()
    local results = {}
    for i = 1, 40 do
      local input <close> = second:run(gpu.array, ramp(i))
      results[i] = first:run(gpu.map, input, slow)
    end
    for i = 1, 40, 13 do assert.same(slow_table(ramp(i)), results[i]:totable()) end
  end)

  it("keep within memory_limit, however far the host runs ahead", function()
    assert.equal("true\t" .. 64 * (1 << 16), child.run([[
      gpu.configure { memory_limit = 4 << 20 }
      local producer, consumer = gpu.stream(), gpu.stream()
      local host, total, peak = gpu.pinned(1 << 16, "i64"):fill(1), gpu.zeros(1 << 16, "i64"):eval(), 0
      for _ = 1, 64 do
        local chunk <close> = producer:run(host.copy, host)
        consumer:run(function() return total:assign(total + chunk) end)
        peak = math.max(peak, gpu.stats().bytes_reserved)
      end
      print(peak <= 4 << 20, total:sum())
    ]]))
  end)

  it("give what one stream would, under random work", function()
    local PARTS, PART = 16, N // 16
    math.randomseed(4)
    local streams, arrays, tables = { first, second, gpu.stream(), gpu.stream() }, {}, {}
    for k = 1, 4 do
      tables[k] = ramp(100 * k)
      arrays[k] = k > 2 and gpu.pinned(N, "i64"):assign(tables[k]) or gpu.array(tables[k])
    end
    local function step()
      local to, from, i, j = math.random(4), math.random(4), math.random(PARTS), math.random(PARTS)
      local parts = math.random(4) == 1 and math.random(PARTS + 1 - math.max(i, j)) or 1
      i, j = (i - 1) * PART + 1, (j - 1) * PART + 1
      local target <close> = arrays[to]:slice(i, i + parts * PART - 1)
      local source <close> = arrays[from]:slice(j, j + parts * PART - 1)
      local values, choice = table.move(tables[from], j, j + parts * PART - 1, 1, {}), math.random(12)
      if choice == 1 then
        return assert.same(values, source:totable())
      elseif choice == 2 then
        target[1], tables[to][i] = j, j
        return
      elseif choice <= 5 then
        local slowed <close> = source:map(slow)
        target:assign(slowed)
        values = slow_table(values)
      else
        target:assign(source)
      end
      table.move(values, 1, #values, i, tables[to])
    end
    for _ = 1, 600 do
      local stream = streams[math.random(#streams + 1)]
      if stream then stream:run(step) else step() end
    end
    for k = 1, 4 do assert.same(tables[k], arrays[k]:totable()) end
  end)

  it("stay ordered past the number of uses that are told apart", function()
    local source, target = gpu.array(ramp(0)), gpu.zeros(4 * N, "i64"):eval()
    local slowed = first:run(gpu.map, source, slow)
    for i = 1, 4 * N do
      local stream, at = i % 3 == 0 and first or second, (i - 1) % N + 1
      stream:run(target.assign, target:slice(i, i), slowed:slice(at, at))
    end
    assert.same(slow_table(ramp(0)), target:slice(3 * N + 1):totable())
    assert.same(slow_table(ramp(0)), target:slice(1, N):totable())
  end)
end)

describe("a stream's faults #compiled", function()
  local first, second
  before_each(function() first, second, divisor = gpu.stream(), gpu.stream(), 0 end)
  after_each(gpu.sync)

  it("are kept, the first only, until its own sync raises and clears them", function()
    first:run(gpu.map, { 1 }, divide)
    first:run(gpu.map, { 1 }, modulo)
    second:sync()
    first:record():wait()
    assert.is_true(first:done())
    assert.equal(3, first:run(gpu.sum, { 1, 2 }))
    check.raises(function() first:sync() end, "streams_spec.lua:", "divide by zero")
    first:sync()
  end)

  it("are each raised by gpu.sync, the earliest first", function()
    second:run(gpu.map, { 1 }, modulo)
    first:run(gpu.map, { 1 }, divide)
    check.raises(gpu.sync, "'n%0'")
    check.raises(gpu.sync, "divide by zero")
    first:sync()
  end)

  it("pass to what another stream computes, or copies to the host", function()
    local pinned, faulty = gpu.pinned(1, "i64"), first:run(gpu.map, { 1 }, divide)
    local derived = second:run(function() return faulty + 1 end)
    second:run(pinned.assign, pinned, faulty)
    check.raises(function() return derived[1] end, "divide by zero")
    check.raises(function() return pinned[1] end, "divide by zero")
    check.raises(function() return gpu.zeros(1, "i64"):assign(pinned)[1] end, "divide by zero")
    first:sync()
    assert.equal(5, pinned:assign { 5 }[1])
  end)

  it("are told apart while slots are reused", function()
    local input = gpu.array { 60 }
    first:run(gpu.map, input, divide)
    for i = 1, 5000 do
      divisor = i % 1000
      local result <close> = second:run(gpu.map, input, modulo)
      if divisor == 0 then
        check.raises(function() second:sync() end, "'n%0'")
      elseif i % 97 == 0 then
        assert.equal(60 % divisor, result[1])
      end
    end
    check.raises(function() first:sync() end, "divide by zero")
  end)

  it("outlive the stream", function()
    gpu.stream():run(gpu.map, { 1 }, divide)
    collectgarbage()
    collectgarbage()
    gpu.stream():sync()
    check.raises(gpu.sync, "divide by zero")
  end)

  it("come after its callbacks", function()
    local called = false
    first:run(gpu.map, { 1 }, divide)
    first:after(function() called = true end)
    check.raises(function() first:sync() end, "divide by zero")
    assert.is_true(called)
  end)
end)

describe("a stream's callbacks", function()
  local stream, log
  local function note(what) return function() log[#log + 1] = what end end
  before_each(function() stream, log = gpu.stream(), {} end)

  it("run once, in order, and only in sync or done", function()
    local result = stream:run(gpu.map, ramp(0), slow)
    stream:after(note(1)):after(note(2))
    stream:record():wait()
    assert.same({ slow(1), {} }, { result[1], log })
    assert.is_true(stream:done())
    stream:after(note(3)):sync()
    stream:sync()
    assert.same({ 1, 2, 3 }, log)
  end)

  it("wait for the work before them", function()
    local pinned = gpu.pinned(N, "i64")
    stream:run(function() pinned:assign(gpu.map(ramp(0), slow)) end)
    local event = stream:record()
    stream:after(function() log = { event:done(), pinned[1] } end)
    repeat until stream:done()
    assert.same({ true, slow(1) }, log)
  end)

  it("run in gpu.sync, even if the stream was dropped", function()
    gpu.stream():after(note("dropped"))
    collectgarbage()
    gpu.sync()
    assert.same({ "dropped" }, log)
  end)

  it("that follow one that raises are kept", function()
    stream:after(function() error("in a callback") end):after(note("later"))
    check.raises(function() stream:sync() end, "in a callback")
    assert.same({}, log)
    stream:sync()
    assert.same({ "later" }, log)
  end)

  it("may sync, and add callbacks for the next sync", function()
    stream:after(function() stream:sync() end):after(note(1)):sync()
    local function again()
      log[#log + 1] = "again"
      if #log < 3 then stream:after(again) end
    end
    stream:after(again):sync()
    assert.same({ 1, "again" }, log)
    assert.is_true(stream:done())
    assert.same({ 1, "again", "again" }, log)
  end)
end)

describe("events", function()
  it("give seconds that add up, and have a sign", function()
    local stream = gpu.stream()
    local start = stream:record()
    stream:run(gpu.map, ramp(0), slow)
    local middle = stream:record()
    stream:run(gpu.map, ramp(1), slow)
    local stop = stream:record()
    local whole = stop:since(start)
    assert.is_true(whole > 0 and start:done() and stop:done())
    check.close({ whole, -whole }, { stop:since(middle) + middle:since(start), start:since(stop) }, 1e-2)
    assert.equal(0, stop:since(stop))
  end)

  it("hold back the stream that waits for them", function()
    local first, second = gpu.stream(), gpu.stream()
    first:run(gpu.map, ramp(0), slow)
    local event = first:record()
    second:wait(event):sync()
    assert.is_true(event:done())
  end)

  it("outlive their stream, and may be dropped while they are waited for", function()
    local event, waiter = gpu.stream():record(), gpu.stream()
    local function busy()
      local stream = gpu.stream()
      return stream:run(gpu.map, ramp(0), slow), stream:record()
    end
    local result = (function(array, dropped) return array, waiter:wait(dropped) end)(busy())
    collectgarbage()
    collectgarbage()
    assert.is_true(waiter:record():since(event) >= 0)
    assert.equal(slow(1), result[1])
  end)
end)

describe("streams", function()
  it("that are dropped are used again", function()
    local highest = 0
    for i = 1, 2000 do
      local stream = gpu.stream()
      highest = math.max(highest, number_of(stream))
      if i % 100 == 0 then collectgarbage() end
    end
    assert.is_true(highest < 1000)
  end)

  it("may be left pending, with events and callbacks, when the state closes", function()
    assert.equal("", child.run([[
      local stream, pinned = gpu.stream(), gpu.pinned(1 << 16, "i64")
      LATE = setmetatable({}, { __gc = function() gpu.stream():record() gpu.pinned(1) end })
      stream:run(function() pinned:assign(gpu.range(1 << 16)) end)
      EVENT = stream:after(function() print("called") end):record()
      TASK = coroutine.wrap(gpu.profile)
      TASK(function() stream:run(function() coroutine.yield(pinned:copy()) end) end)
    ]]))
  end)
end)
