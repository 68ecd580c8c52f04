-- Arrays from and to host memory, and adoption.
local kit = require "spec.embedding.cases.kit"

local anywhere, on_device, on_opencl, on_cuda = kit.anywhere, kit.on_device, kit.on_opencl, kit.on_cuda
local READ_ONLY, expect, refused, plus = kit.READ_ONLY, kit.expect, kit.refused, kit.plus
local add_in_place, wrapped = kit.add_in_place, kit.wrapped

-- Host memory

anywhere("copies every dtype from and to host memory", function(host, gpu)
  local formats = {
    f64 = "d", f32 = "f", i64 = "i8", i32 = "i4", i16 = "i2", i8 = "i1", u32 = "I4", u16 = "I2", u8 = "B",
  }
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
  refused("'elements' is NULL", host.push("i32", { 1 }))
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

anywhere("reports a NULL for an output, and a stack that cannot grow", function(host, gpu)
  local a = gpu.array({ 1, 2, 3 }, "i32")
  local before = gpu.stats().bytes_live
  local messages = { host.null_outputs(a) }
  for i, name in ipairs { "info", "memory", "offset", "loan", "pointer", "loan", "tensor", "tensor" } do
    refused("'" .. name .. "' is NULL", nil, messages[i])
  end
  a:free()
  assert(gpu.stats().bytes_live < before)
  refused("not enough memory", host.sync_on_full_stack())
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
