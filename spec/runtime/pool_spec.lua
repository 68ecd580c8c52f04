-- Each case starts a process, so that it begins with an empty pool.
local child = require "spec.runtime.child"

local MIB = 1 << 20

-- Beside a large heap Lua's next cycle is far off, so only the pool's own collections free anything.
local PREAMBLE = [[
  local MIB = 1 << 20
  collectgarbage("incremental")
  BALLAST = ("x"):rep(32 * MIB)
  collectgarbage()
  local function allocate(bytes) return gpu.zeros(bytes, "u8"):eval() end
  local function reserved() return gpu.stats().bytes_reserved end
]]

local function run(code) return child.run(PREAMBLE .. code) end

local function numbers_from(code)
  local numbers = {}
  for word in run(code):gmatch("%S+") do numbers[#numbers + 1] = assert(tonumber(word), word) end
  return table.unpack(numbers)
end

describe("the memory pool #compiled", function()
  it("counts the bytes of live arrays", function()
    local during, after = numbers_from [[
      local small, large = allocate(1000), allocate(3 * MIB + 1)
      print(gpu.stats().bytes_live)
      small:free()
      large:free()
      print(gpu.stats().bytes_live)
    ]]
    assert.equal(1000 + 3 * MIB + 1, during)
    assert.equal(0, after)
  end)

  it("wastes at most a sixteenth of a large array", function()
    local worst = numbers_from [[
      local kept, worst = {}, 0
      for i, bytes in ipairs { MIB + 1, 3 * MIB - 5, 16 * MIB + 1, 50000001 } do
        local before = reserved()
        kept[i] = allocate(bytes)
        worst = math.max(worst, (reserved() - before) / bytes)
      end
      print(worst)
    ]]
    assert.is_true(worst >= 1 and worst <= 17 / 16, worst)
  end)

  it("keeps many small arrays apart, in little memory", function()
    local bytes = numbers_from [[
      local arrays = {}
      for i = 1, 1000 do arrays[i] = gpu.array { i, -i } end
      for i = 1, 1000 do assert(arrays[i][1] == i and arrays[i][2] == -i) end
      print(reserved())
    ]]
    assert.is_true(bytes <= MIB, bytes)
  end)

  it("reuses freed memory", function()
    local first, last = numbers_from [[
      allocate(8 * MIB):free()
      print(reserved())
      for _ = 1, 20 do allocate(8 * MIB):free() end
      print(reserved())
    ]]
    assert.equal(first, last)
  end)

  it("stays flat in a loop that drops large results", function()
    local lowest, highest = numbers_from [[
      local lowest, highest = math.huge, 0
      for i = 1, 30 do
        allocate(128 * MIB)
        highest = math.max(highest, reserved())
        if i > 5 then lowest = math.min(lowest, reserved()) end
      end
      print(lowest, highest)
    ]]
    assert.equal(lowest, highest)
    assert.is_true(highest <= 4 * 128 * MIB, highest)
  end)

  it("collects after a launch rather than before it, while the heap is small #compiled", function()
    local before, after = numbers_from [[
      BALLAST = nil
      collectgarbage()
      local x, round, counts = allocate(32 * MIB), 0, { [false] = 0, [true] = 0 }
      local function twice(v) return v, v + 1 end
      gpu.reset_stats()
      for i = 1, 20 do
        round = i
        setmetatable({}, { __gc = function()
          local is_after = gpu.stats().launches == round
          counts[is_after] = counts[is_after] + 1
        end })
        x:map(twice, "u8"):eval()
      end
      print(counts[false], counts[true])
    ]]
    assert.is_true(after >= 15 and before <= 3, before .. " before, " .. after .. " after")
  end)

  it("does so too when scratch has come and gone", function()
    local before, after = numbers_from [[
      BALLAST = nil
      collectgarbage()
      local x, is_done, counts = allocate(32 * MIB), false, { [false] = 0, [true] = 0 }
      for _ = 1, 20 do
        is_done = false
        setmetatable({}, { __gc = function() counts[is_done] = counts[is_done] + 1 end })
        local scratch = x:map(function(v) return v + 1 end, "u8")
        local result = gpu.generate(#x, function(i) return scratch[i] end, "u8")
        gpu.generate(1, function(i) return result[i] end):free() -- which launches it, and does not wait
        is_done = true
        scratch:free()
        result:eval()
      end
      print(counts[false], counts[true])
    ]]
    assert.is_true(after >= 12 and before <= 3, before .. " before, " .. after .. " after")
  end)

  it("lets a loop take several turns between collections, though each has scratch and two results", function()
    local collections, highest = numbers_from [[
      BALLAST = nil
      collectgarbage()
      local re, collections = gpu.zeros(1 << 22, "f32"):eval(), 0
      local function watch()
        setmetatable({}, { __gc = function() collections = collections + 1; watch() end })
      end
      gpu.fft(re, re):eval()
      collectgarbage("setpause", 1000)
      collectgarbage()
      watch()
      for _ = 1, 12 do gpu.fft(re, re):eval() end
      print(collections, reserved())
    ]]
    assert.is_true(collections <= 6, collections)
    assert.is_true(highest <= 512 * MIB, highest)
  end)

  it("does not hoard when sizes keep changing", function()
    local asked, highest = numbers_from [[
      local asked, highest, bytes = 0, 0, 4 * MIB
      while bytes < 96 * MIB do
        allocate(bytes)
        asked, highest, bytes = asked + bytes, math.max(highest, reserved()), bytes + bytes // 32
      end
      print(asked, highest)
    ]]
    assert.is_true(highest < asked / 3, highest)
  end)

  it("seldom collects for small arrays", function()
    local collections = numbers_from [[
      local collections = 0
      local function watch()
        setmetatable({}, { __gc = function() collections = collections + 1; watch() end })
      end
      watch()
      for _ = 1, 2000 do allocate(4096) end
      print(collections)
    ]]
    assert.equal(0, collections)
  end)

  it("collects to stay within memory_limit", function()
    local highest = numbers_from [[
      gpu.configure { memory_limit = 10 * MIB }
      local highest = 0
      for i = 1, 50 do
        allocate(MIB + i * 40000)
        highest = math.max(highest, reserved())
      end
      print(highest)
    ]]
    assert.is_true(highest <= 10 * MIB * 17 / 16, highest)
  end)

  it("reports the sizes when memory_limit is reached, and recovers", function()
    local message = run [[
      gpu.configure { memory_limit = 10 * MIB }
      local kept = allocate(6 * MIB)
      print(select(2, pcall(allocate, 5 * MIB)))
      kept:free()
      assert(#allocate(5 * MIB) == 5 * MIB)
    ]]
    assert.matches("out of memory on %a+:%d+: 5 MiB asked for, with 6 MiB in use; memory_limit is 10 MiB", message)
  end)

  it("refuses more than the device has, and recovers", function()
    local message = run [[
      print(select(2, pcall(allocate, gpu.device().memory + 1)))
      assert(allocate(16)[16] == 0)
    ]]
    assert.matches("out of memory on .* its largest allocation is", message)
  end)
end)
