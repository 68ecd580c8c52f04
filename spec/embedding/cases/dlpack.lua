-- DLPack tensors.
local kit = require "spec.embedding.cases.kit"

local anywhere, on_device, CPU, DEVICE_TYPES = kit.anywhere, kit.on_device, kit.CPU, kit.DEVICE_TYPES
local pack, text, expect, refused = kit.pack, kit.text, kit.expect, kit.refused
local plus, add_in_place, wrapped = kit.plus, kit.add_in_place, kit.wrapped

on_device("imports legacy and versioned tensors", function(host, _, backend)
  local _, memory = wrapped(host, { 1, 2, 3, 4, 5, 6, 7, 8 })
  for _, major in ipairs { 0, 1 } do
    local a, wrapping = assert(host.import {
      data = memory, offset = 8, device = DEVICE_TYPES[backend], shape = { 2, 1, 3 }, strides = { 3, 99, 1 },
      major = major,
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
  expect("0 3", host.import_exported(select(2, host.export(a:slice(1, 0), true))).shape)
end)

anywhere("returns a status when Lua runs out of memory, and then works", function(host, _, backend)
  local function sweep(call, ...)
    for allowed = 0, math.maxinteger do
      host.allow(allowed)
      local result, second = call(...)
      if result then
        assert(allowed > 0)
        return result
      end
      refused("not enough memory", result, second)
    end
  end
  assert(backend == "lua" or host.adopt())
  expect("1 2", sweep(host.push, "i32", { 2 }, pack { 1, 2 }))
  local memory = backend == "lua" and host.cpu_buffer(8) or host.buffer(8)
  local a = sweep(host.import, { data = memory, device = DEVICE_TYPES[backend], shape = { 2 } })
  expect("3 4", a:assign { 3, 4 })
  a:free()
end)
