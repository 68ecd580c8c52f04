-- The library's memory, on loan.
local kit = require "spec.embedding.cases.kit"

local on_device, NO_WAIT, pack, expect = kit.on_device, kit.NO_WAIT, kit.pack, kit.expect
local refused, plus, flipped, wrapped = kit.refused, kit.plus, kit.flipped, kit.wrapped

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
