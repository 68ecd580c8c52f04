-- What spec/embedding/sharing.c runs, each case in a new state. Once that has closed, it checks that every wrapping has
-- been released exactly once. The cases share a few functions, since each costs a build.
local cases = {}

local function adder(backends)
  return function(name, run)
    local case = { name = name, run = run }
    for _, backend in ipairs(backends) do case[backend] = true end
    cases[#cases + 1] = case
  end
end

local anywhere, on_opencl, on_cuda = adder { "cuda", "opencl", "lua" }, adder { "opencl" }, adder { "cuda" }
local on_device = adder { "cuda", "opencl" }

local READ_ONLY, NO_WAIT = 1, 2
local CPU, DEVICE_TYPES = 1, { cuda = 2, opencl = 4, lua = 1 }

local function pack(list) return string.pack(("i4"):rep(#list), table.unpack(list)) end

local function text(value)
  if type(value) == "string" then
    value = { string.unpack(("i4"):rep(#value // 4), value) }
    value[#value] = nil
  end
  return type(value) == "number" and tostring(value) or table.concat(value, " ")
end

-- `got` is a number, an array, a list, or the bytes of i32s.
local function expect(want, got)
  if tostring(want) ~= text(got) then error(("expected %s, got %s"):format(want, text(got)), 2) end
end

local function refused(pattern, result, message)
  if result or not tostring(message):find(pattern) then
    error(("expected a refusal with '%s', got %s"):format(pattern, message), 2)
  end
end

local function plus(a, n) return a:map(function(x) return x + n end, "i32") end

-- It has no range check, so nothing waits for a fault.
local function add_in_place(gpu, a, n) gpu.each(#a, function(i) a[i] = gpu.i32(a[i] + n) end) end

local function flipped(a) return a:map(function(x) return ~x end, "i32") end

-- Adopts, and wraps a new buffer of these elements.
local function wrapped(host, list, flags)
  assert(host.adopt())
  local memory = host.buffer(4 * #list)
  host.poke(memory, 0, pack(list))
  local array, wrapping = assert(host.wrap(memory, 0, "i32", { #list }, flags))
  return array, memory, wrapping
end

-- Host memory

anywhere("copies every dtype from and to host memory", function(host, gpu)
  local formats = { f64 = "d", f32 = "f", i64 = "i8", i32 = "i4", i16 = "i2", i8 = "i1", u32 = "I4", u16 = "I2", u8 = "B" }
  for dtype, format in pairs(formats) do
    local bytes = string.pack(format:rep(6), 1, 2, 3, 4, 5, 6)
    local a = assert(host.push(dtype, { 2, 3 }, bytes))
    assert(a.dtype == dtype and a[2][1] == 4 and a.device == gpu.device() and host.read(a, dtype, 6) == bytes)
  end
  local flags = assert(host.push("bool", { 2 }, "\0\1"))
  assert(flags[1] == false and flags[2] == true)
  assert(host.read(assert(host.push("f32", { 0, 3 })), "f32", 0) == "")
  local a = gpu.array({ 1, 2, 3, 4 }, "i32")
  a[3] = 9
  expect("2 9", host.read(a:slice(2, 3), "i32", 2))
  expect("2 3 10 5", host.read(plus(a, 1), "i32", 4))
  local info = host.describe(a:reshape { 2, 2 })
  expect("3 4 16 0", { info.dtype, info.count, info.bytes, info.flags })
  expect("2 2", info.shape)
  assert(info.device == gpu.device().id)
end)

anywhere("reports bad arguments and faults as a status and a message", function(host, gpu, backend)
  refused("1 to 32 dimensions, got 0", host.push("i32", {}, ""))
  refused("1 to 32 dimensions, got 33", host.push("i32", { ("\1"):rep(33):byte(1, -1) }, "1234"))
  refused("%-1 is not a count", host.push("i32", { -1 }, ""))
  refused("too large", host.push("i32", { 1 << 40, 1 << 40 }, ""))
  refused("10 is not a luagpu_dtype", host.push("none", { 1 }, "1234"))
  refused("elements are NULL", host.push("i32", { 1 }))
  local a = gpu.array({ 1, 2, 3 }, "i32")
  refused("of 3 f32 elements, got 3 of i32", host.read(a, "f32", 3))
  refused("of 4 i32 elements, got 3 of i32", host.read(a, "i32", 4))
  refused("expected an array, got a table", host.describe { 1 })
  refused("plain dtype", host.describe(gpu.array { "a" }))
  if backend ~= "lua" then
    refused("i32", host.read(plus(a, 1 << 40), "i32", 3))
    plus(a, 1 << 40):eval()
    refused("i32", host.sync())
  end
  assert(host.sync())
  a:free()
  refused("freed", host.read(a, "i32", 3))
end)

-- Adoption

on_device("adopts a context and a queue, and then another queue", function(host, gpu, backend)
  local a, memory = wrapped(host, { 1, 2, 3, 4 })
  assert(gpu.device().backend == backend and a.device == gpu.device() and host.borrow_queue())
  add_in_place(gpu, a, 1)
  assert(host.adopt "another" and host.borrow_queue())
  add_in_place(gpu, a, 1)
  expect("3 4 5 6", host.peek(memory, 0, 16))
end)

on_device("refuses to adopt once the device is in another context", function(host, gpu)
  local a = gpu.array({ 1, 2 }, "i32")
  refused("adopt before anything else uses the device", host.adopt())
  expect("1 2", a)
end)

on_device("gives out its own context and queue", function(host, gpu)
  assert(host.borrow_queue() == false)
  local a = gpu.array({ 1, 2, 3, 4 }, "i32")
  local memory, offset, loan = host.lend(a)
  host.fill(memory, offset, 2, 7)
  expect("7 7 3 4", a)
  host.end_loan(loan)
end)

on_opencl("refuses an out-of-order queue, and buffers that it cannot use", function(host)
  refused("out%-of%-order", host.adopt "out-of-order")
  refused("luagpu_adopt_opencl first", host.wrap(host.buffer(16), 0, "i32", { 4 }))
  assert(host.adopt())
  refused("CL_MEM_WRITE_ONLY", host.wrap(host.buffer(16, "write-only"), 0, "i32", { 4 }))
  refused("not aligned to 16", host.wrap(host.buffer(16, "misaligned"), 0, "i32", { 4 }))
  refused("16 bytes at offset 4 are outside a cl_mem of 16", host.wrap(host.buffer(16), 4, "i32", { 4 }))
  assert(host.describe(host.wrap(host.buffer(16, "read-only"), 0, "i32", { 4 })).flags == READ_ONLY)
end)

on_cuda("refuses pointers that a kernel could not use", function(host)
  assert(host.adopt())
  refused("not to memory that CUDA knows", host.wrap(host.cpu_buffer(16), 0, "i32", { 4 }))
  refused("not all memory that the device's context can use", host.wrap(host.buffer(16), 0, "i32", { 1 << 40 }))
end)

-- Wrapping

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

-- Lending

on_device("lends memory that both sides read and write, apart from earlier copies", function(host, gpu)
  assert(host.adopt())
  local neighbour, a = gpu.zeros(4, "i32"):eval(), gpu.array({ 1, 2, 3, 4 }, "i32")
  local copy, pending = a:copy(), plus(a, 0)
  a[1] = 10
  local second_copy = a:copy()
  local memory, offset, loan = host.lend(a)
  expect(0, offset)
  expect("10 2 3 4", host.peek(memory, 0, 16))
  host.fill(memory, 0, 2, 7)
  expect("7 7 3 4", a)
  a:assign(plus(a, 1))
  expect("8 8 4 5", host.peek(memory, 0, 16))
  local part, part_offset, part_loan = host.lend(a:slice(3, 4))
  host.end_loan(loan)
  a[4] = 0
  expect("4 0", host.peek(part, part_offset, 8))
  host.fill(part, part_offset, 1, 6)
  host.end_loan(part_loan)
  local before = gpu.stats().launches
  local later = plus(a, 1)
  expect(before, gpu.stats().launches)
  expect("9 9 7 1", later)
  expect("1 2 3 4", copy)
  expect("1 2 3 4", pending)
  expect("10 2 3 4", second_copy)
  expect("0 0 0 0", neighbour)
end)

on_device("lends in the order of the host's queue, and holds the memory until the loan ends", function(host, gpu)
  local a, source = wrapped(host, { 1, 2, 3, 4 })
  local stream = gpu.stream()
  for round = 1, 2 do
    host.hold(round == 2)
    host.fill(source, 0, 4, round)
    local copy = stream:run(a.copy, a)
    local result = stream:run(flipped, copy)
    local memory, offset, loan = host.lend(result)
    copy:free()
    result:free()
    host.hold(false)
    assert(gpu.stats().bytes_live > 0)
    expect(~round, host.peek(memory, offset, 4))
    host.end_loan(loan)
    expect(0, gpu.stats().bytes_live)
  end
end)

on_device("does not lend a fault, or what has no memory on the device", function(host, gpu)
  local a = wrapped(host, { 1, 2, 3, 4 })
  refused("i32", host.lend(plus(a, 1 << 40)))
  host.end_loan(select(3, assert(host.lend(plus(a, 1 << 40), NO_WAIT))))
  refused("i32", host.sync())
  refused("pinned", host.lend(gpu.pinned(4)))
  refused("is on lua", host.lend(a:to "lua"))
end)

on_device("lets a loan outlast the state", function(host, gpu)
  assert(host.adopt())
  local memory, _, loan = host.lend(plus(gpu.array({ 1, 2, 3, 4 }, "i32"), 1))
  host.end_loan_late(memory, loan, pack { 2, 3, 4, 5 })
end)

on_device("lets a loan of wrapped memory outlast the state", function(host)
  local a, own, wrapping = wrapped(host, { 1, 2, 3, 4 })
  local memory, _, loan = host.lend(a)
  a:free()
  assert(memory == own and host.sync())
  expect(0, host.releases(wrapping))
  host.end_loan_late(memory, loan, pack { 1, 2, 3, 4 })
end)

-- DLPack

on_device("imports legacy and versioned tensors", function(host, _, backend)
  local _, memory = wrapped(host, { 1, 2, 3, 4, 5, 6, 7, 8 })
  for _, major in ipairs { 0, 1 } do
    local a, wrapping = assert(host.import {
      data = memory, offset = 8, device = DEVICE_TYPES[backend], shape = { 2, 1, 3 }, strides = { 3, 99, 1 }, major = major,
    })
    expect("2 1 3", a.shape)
    a[2][1][3] = major
    expect(text { 6, 7, major }, a[2][1])
    expect(major, host.peek(memory, 28, 4))
    a = nil -- luacheck: ignore 311
    collectgarbage()
    expect(1, host.releases(wrapping))
  end
  local constant = host.import { data = memory, device = DEVICE_TYPES[backend], shape = {}, major = 1, flags = 1 }
  expect("1", constant)
  refused("read%-only", pcall(constant.fill, constant, 0))
  refused("only a versioned tensor", host.export(constant, false))
  local exported, tensor = host.export(constant, true)
  expect(1, exported.flags)
  host.delete(tensor, true)
end)

anywhere("imports a CPU tensor to the lua device", function(host, gpu)
  local memory = host.cpu_buffer(16)
  local a = assert(host.import { data = memory, offset = 4, device = CPU, shape = { 3 } })
  assert(a.device.id == "lua")
  add_in_place(gpu, a, 5)
  a:assign(plus(a, 1))
  expect("0 6 6 6", host.peek(memory, 0, 16, true))
  expect("6 6 6", a:to(gpu.device()))
  a:free()
end)

anywhere("refuses, by name, the tensors that it cannot take", function(host)
  local function import(tensor)
    tensor.data, tensor.device, tensor.shape = host.cpu_buffer(64), tensor.device or CPU, tensor.shape or { 2, 3 }
    return host.import(tensor)
  end
  refused("strides%[1%] is 2, and would be 1", import { strides = { 1, 2 } })
  refused("strides%[0%] is 0, and would be 3", import { strides = { 0, 1 } })
  refused("type, float16,", import { code = 2, bits = 16 })
  refused("type, bfloat16,", import { code = 4, bits = 16 })
  refused("type, uint64,", import { code = 1, bits = 64 })
  refused("type, float32 in 4 lanes,", import { code = 2, lanes = 4 })
  refused("type, code 10 with bits 8,", import { code = 10, bits = 8 })
  refused("device, kDLROCM,", import { device = 10 })
  refused("device, type %-1,", import { device = -1 })
  refused("version, 2%.1,", import { major = 2 })
  refused("misaligned", import { offset = 2 })
  refused("not a count", import { shape = { -1 } })
end)

anywhere("exports tensors, and takes them back", function(host, gpu, backend)
  assert(backend == "lua" or host.adopt())
  local a = gpu.array({ { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }, "i32")
  for _, is_versioned in ipairs { false, true } do
    local t, tensor = assert(host.export(a:slice(2, 3), is_versioned))
    expect(DEVICE_TYPES[backend] .. " 0 32 1", { t.device, t.code, t.bits, t.lanes })
    expect("2 3 3 1", { t.shape[1], t.shape[2], t.strides[1], t.strides[2] })
    assert(t.major == (is_versioned and 1 or nil) and (backend == "opencl" or t.offset == 0))
    expect("4 5 6 7 8 9", host.peek(t.data, t.offset, 24, backend == "lua"))
    host.delete(tensor, is_versioned)
  end
  local twin = assert(host.import_exported(select(2, host.export(a, true))))
  twin[1][1] = 0
  expect("0 2 3", a[1])
  for _, dtype in ipairs { "f64", "f32", "i64", "i32", "i16", "i8", "u32", "u16", "u8", "bool" } do
    local original = gpu.array({ dtype == "bool" or 3 }, dtype)
    local back = assert(host.import_exported(select(2, host.export(original, true))))
    assert(back.dtype == dtype and back[1] == original[1])
  end
  expect("0 3", host.import_exported(select(2, host.export(gpu.array({ 1, 2, 3 }):slice(1, 0):reshape { 0, 3 }, true))).shape)
end)

return cases
