local gpu = require "gpu"
local check = require "spec.support.check"

local function pinned(t, dtype) return gpu.pinned(#t, dtype or "i64"):assign(t) end

describe("a pinned array", function()
  it("reads and writes like a sequence, without the device", function()
    local before = gpu.stats()
    local host = gpu.pinned(4, "i16")
    for i = 1, 3 do host[i] = -i end
    assert.same({ "-1 -2 -3 0", 4, "i16", { 4 } }, { table.concat(host, " "), #host, host.dtype, host.shape })
    assert.same({ { -2, -3 }, string.pack("i2i2i2i2", -1, -2, -3, 0) }, { host:slice(2, 3):totable(), host:tobytes() })
    assert.is_nil(host[5])
    assert.matches("i16[4] pinned for " .. gpu.device().id, tostring(host), 1, true)
    local after = gpu.stats()
    for _, counter in ipairs { "bytes_up", "bytes_down", "launches" } do
      assert.equal(before[counter], after[counter])
    end
  end)

  it("has any shape and plain dtype", function()
    local grid = gpu.pinned({ 2, 2 })
    grid[1], grid[2][2] = { 1.5, 2 }, 4
    check.identical({ { 1.5, 2.0 }, { 0.0, 4.0 } }, grid:totable())
    assert.same({ false }, gpu.pinned(1, { dtype = "bool" }):totable())
    assert.same({}, gpu.zeros(0):assign(gpu.pinned(0):assign(gpu.zeros(0))):totable())
  end)

  it("refuses what an array would, and keeps its elements", function()
    local host = pinned({ 1, 2 }, "u8")
    check.raises(function() host[1] = 300 end, "u8 cannot hold")
    check.raises(function() host[3] = 1 end, "out of range")
    check.raises(function() host:assign { 7, 300 } end, "300")
    check.raises(function() host:assign(gpu.zeros(3, "u8")) end, "shape")
    check.raises(function() gpu.pinned(2, "string") end, "pinned_spec.lua:", "dtype")
    check.raises(function() gpu.pinned(1 << 47) end, "out of memory", "pin")
    assert.same({ 1, 2 }, host:totable())
  end)

  it("is copied as it was at the assign", function()
    local count = 1 << 16
    local host, targets = gpu.pinned(count, "i32"), {}
    for i = 1, 8 do
      host[1], host[count] = i, -i
      targets[i] = gpu.zeros(count, "i32"):assign(host)
    end
    for i, target in ipairs(targets) do assert.same({ i, -i }, { target[1], target[count] }) end
  end)

  it("moves only the slice that is assigned", function()
    local host, device = pinned { 1, 2, 3, 4 }, gpu.array { 5, 6, 7, 8 }
    assert.equal(16, check.counted("bytes_up", function() device:slice(1, 2):assign(host:slice(3, 4)) end))
    assert.equal(8, check.counted("bytes_down", function() host:slice(1, 1):assign(device:slice(4, 4)) end))
    assert.same({ { 8, 2, 3, 4 }, { 3, 4, 7, 8 } }, { host:totable(), device:totable() })
  end)

  it("is assigned to itself, to others, and with conversion", function()
    local host, other = pinned { 1, 2, 3, 4 }, gpu.pinned(4, "f32")
    host:slice(2, 4):assign(host:slice(1, 3))
    other:assign(host)
    host:slice(4):fill(9)
    check.identical({ { 1, 1, 2, 9 }, { 1.0, 1.0, 2.0, 3.0 } }, { host:totable(), other:totable() })
    assert.same({ 2, 2, 4, 18 }, host:assign(host * 2):totable())
    assert.matches("pinned", tostring(host))
  end)

  it("serves wherever an array does, and leaves pending results and copies alone", function()
    local host = pinned { 1, 2, 3 }
    local doubled, copy, held = host * 2, host:copy(), gpu.array { 0, 0, 0 }
    local shifted = held + 1
    held:assign(host)
    host[1] = 10
    gpu.each(3, function(i) host[i] = host[i] + 100 end)
    local after_kernel = gpu.zeros(3, "i64"):assign(host)
    host[2] = 0
    assert.same({ { 2, 4, 6 }, { 1, 2, 3 }, { 1, 1, 1 }, { 1, 2, 3 }, { 110, 102, 103 }, { 110, 0, 103 }, 213 }, {
      doubled:totable(), copy:totable(), shifted:totable(), held:totable(), after_kernel:totable(), host:totable(),
      host:sum(),
    })
    assert.not_matches("pinned", tostring(copy))
    assert.equal(0, check.counted("bytes_down", function() return host[1] end))
  end)

  it("is released by free and by the collector, with copies in flight", function()
    collectgarbage()
    local before, target = gpu.stats().bytes_pinned, gpu.zeros(3, "i64")
    do
      local host <close> = pinned { 1, 2, 3 }
      assert.equal(before + 24, gpu.stats().bytes_pinned)
      gpu.stream():run(target.assign, target, host)
    end
    assert.same({ before, { 1, 2, 3 } }, { gpu.stats().bytes_pinned, target:totable() })
    local peak = 0
    for _ = 1, 40 do
      gpu.pinned(16 << 20, "u8")
      peak = math.max(peak, gpu.stats().bytes_pinned - before)
    end
    assert.is_true(peak <= 320 << 20)
    collectgarbage()
  end)
end)
