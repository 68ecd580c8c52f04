-- Arrays over the host's memory.
local kit = require "spec.embedding.cases.kit"

local on_device, READ_ONLY, NO_WAIT, pack = kit.on_device, kit.READ_ONLY, kit.NO_WAIT, kit.pack
local text, expect, refused, plus = kit.text, kit.expect, kit.refused, kit.plus
local add_in_place, flipped, wrapped = kit.add_in_place, kit.flipped, kit.wrapped

on_device("lands every kind of write in the host's buffer", function(host, gpu)
  local a, memory = wrapped(host, { 1, 2, 3, 4 })
  local function holds(want) expect(want, host.peek(memory, 0, 16)) end
  expect(0, gpu.stats().bytes_live + gpu.stats().bytes_up)
  a[2] = 20
  holds "1 20 3 4"
  a:assign(plus(a, 1))
  holds "2 21 4 5"
  a:assign { 5, 6, 7, 8 }
  holds "5 6 7 8"
  a:reshape { 2, 2 }[2] = { 0, 1 }
  holds "5 6 0 1"
  a:slice(2, 4):assign(a:slice(1, 3))
  holds "5 5 6 0"
  add_in_place(gpu, a, 1)
  holds "6 6 7 1"
  local pinned = gpu.pinned(4, "i32")
  pinned[1] = 3
  a:assign(pinned)
  holds "3 0 0 0"
  a:fill(9)
  holds "9 9 9 9"
end)

on_device("shows the host's writes to later reads, and to no earlier result", function(host, gpu)
  local a, memory = wrapped(host, { 1, 2, 3, 4 })
  local target = gpu.zeros(4, "i32")
  target:assign(a)
  local results = {
    a:copy(), plus(a, 0), plus(plus(a, 1), -1), gpu.generate(4, function(i) return a[i] end), target,
    gpu.zip { x = a }:field "x", a:sum { lazy = true },
  }
  expect(1, a[1])
  host.fill(memory, 0, 4, 7)
  expect(7, a[1])
  expect(28, a:sum())
  expect("10", table.remove(results))
  for _, result in ipairs(results) do expect("1 2 3 4", result) end
  results[1][1] = 0
  expect("7 7 7 7", host.peek(memory, 0, 16))
end)

on_device("keeps to the host's buffer when a launch is undone and repeated", function(host, gpu)
  local a, memory = wrapped(host, { 1, 2, 3, 4 })
  local seen, turns = {}, 70000
  gpu.each(4, function(i)
    a[i] = a[i] + 1
    for turn = 1, turns do seen[(i - 1) * turns + turn] = turn end
  end)
  expect(4 * turns, #seen)
  assert(gpu.stats().launches > 1)
  expect("2 3 4 5", host.peek(memory, 0, 16))
end)

on_device("works at any multiple of the element's size, and touches nothing beside", function(host, gpu)
  local _, memory = wrapped(host, { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 })
  local a = assert(host.wrap(memory, 4, "i32", { 9 }))
  expect(54, a:sum())
  a:assign(plus(a, 10))
  add_in_place(gpu, a, 10)
  expect("1 22 23 24 25 26 27 28 29 30 11 12", host.peek(memory, 0, 48))
  assert(host.wrap(memory, 8, "i32", { 9 })):assign(a)
  expect("1 22 22 23 24 25 26 27 28 29 30 12", host.peek(memory, 0, 48))
  a:assign(plus(a, 1 << 40))
  assert(not pcall(a.totable, a))
  host.fill(memory, 4, 1, 5)
  expect(5, assert(host.wrap(memory, 4, "i32", { 9 }))[1])
  expect(0, a:fill(0)[9])
  refused("misaligned: for i32 it must be a multiple of 4", host.wrap(memory, 2, "i32", { 4 }))
  refused("memory is NULL", host.wrap(nil, 0, "i32", { 4 }))
  refused("flags 2", host.wrap(memory, 0, "i32", { 4 }, NO_WAIT))
  expect(0, #plus(assert(host.wrap(nil, 0, "i32", { 0 })), 1):totable())
end)

on_device("passes wrapped memory to hand-written kernels", function(host, gpu, backend)
  assert(host.adopt())
  local memory = host.buffer(16, backend == "opencl" and "sub-buffer" or nil)
  host.poke(memory, 0, pack { 1, 2, 3, 4 })
  local program = gpu.program {
    opencl = "kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }",
    cuda = 'extern "C" __global__ void twice(int *a) { a[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }',
  }
  program.twice({ size = 4 }, (host.wrap(memory, 0, "i32", { 4 })))
  program.twice({ size = 2 }, (host.wrap(memory, 4, "i32", { 2 })))
  expect("2 8 12 8", host.peek(memory, 0, 16))
  refused("read%-only", pcall(program.twice, { size = 4 }, (host.wrap(memory, 0, "i32", { 4 }, READ_ONLY))))
end)

on_device("refuses every write to read-only memory", function(host, gpu)
  local a, memory = wrapped(host, { 1, 2, 3, 4 }, READ_ONLY)
  refused("read%-only", pcall(function() a[1] = 0 end))
  refused("read%-only", pcall(a.assign, a, plus(a, 1)))
  refused("read%-only", pcall(a.assign, a, gpu.pinned(4, "i32")))
  refused("read%-only", pcall(a.fill, a:slice(1, 2), 0))
  refused("read%-only", pcall(add_in_place, gpu, a, 1))
  local copy = a:copy()
  copy[1] = 0
  expect("0 2 3 4", copy)
  expect("1 2 3 4", host.peek(memory, 0, 16))
end)

on_device("releases once the array, its views and its work are gone", function(host)
  local a, memory, wrapping = wrapped(host, { 1, 2, 3, 4 })
  flipped(a):totable()
  host.hold(true)
  local result, view = flipped(a), a:slice(1, 2)
  a:free()
  view:free()
  expect(4, #result)
  expect(0, host.releases(wrapping))
  host.hold(false)
  assert(host.sync())
  expect(1, host.releases(wrapping))
  expect("-2 -3 -4 -5", result)

  a, wrapping = host.wrap(memory, 0, "i32", { 4 })
  view = a:slice(1, 2)
  a:free()
  expect(0, host.releases(wrapping))
  view:free()
  expect(1, host.releases(wrapping))

  wrapping = select(2, host.wrap(memory, 0, "i32", { 4 }))
  collectgarbage()
  expect(1, host.releases(wrapping))

  a, wrapping = host.wrap(memory, 0, "i32", { 4 })
  a:sum()
  a:free()
  expect(1, host.releases(wrapping))
end)

-- The first round builds and allocates, which may wait. In the second, work that is out of order would run early.
local function check_order(host, gpu, a, memory, around)
  for round = 1, 2 do
    host.hold(round == 2)
    host.fill(memory, 0, 4, round)
    local before = around(function()
      local result = flipped(a)
      for _ = 1, 40 do a:assign(flipped(a)) end
      a:assign(result)
      return result
    end)
    host.fill(memory, 0, 1, 9)
    local deadline = gpu.clock() + 0.02
    repeat until gpu.clock() > deadline
    host.hold(false)
    expect(text { 9, ~round, ~round, ~round }, host.peek(memory, 0, 16))
    expect(text { ~round, ~round, ~round, ~round }, before)
  end
end

on_device("keeps the order of the host's queue", function(host, gpu)
  local a, memory = wrapped(host, { 1, 2, 3, 4 })
  check_order(host, gpu, a, memory, function(fn) return fn() end)
end)

on_device("keeps that order from other streams", function(host, gpu)
  local a, memory = wrapped(host, { 1, 2, 3, 4 })
  local stream = gpu.stream()
  check_order(host, gpu, a, memory, function(fn) return stream:run(fn) end)
end)

on_device("keeps that order, and the host's queue, through a profile", function(host, gpu)
  local a, memory = wrapped(host, { 1, 2, 3, 4 })
  local report = gpu.profile(check_order, host, gpu, a, memory, function(fn) return fn() end)
  assert(report.kernels[1].seconds > 0 and host.borrow_queue())
  check_order(host, gpu, a, memory, function(fn) return fn() end)
end)
