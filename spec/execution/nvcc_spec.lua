-- Compiles the CUDA text where there may be no GPU to run it.
local gpu = require "gpu"
local check = require "spec.support.check"
local process = require "spec.support.process"
local random_program = require "spec.support.random_program"
local switches = require "spec.support.switches"

local function mathematics(a, b)
  return a // b + a % b + a ^ b + math.fmod(a, b) + math.floor(a) + math.ceil(b) + math.abs(a) + math.modf(a)
    + math.sqrt(a) + math.sin(a) + math.cos(a) + math.tan(a) + math.asin(a) + math.acos(a) + math.atan(a, b)
    + math.exp(a) + math.log(a) + math.log(a, b) + math.min(a, b) + math.max(a, 1 / 0) + (a | 1) + gpu.u8(b)
end

local SAMPLES = {
  ["mathematics on f64"] = function() return gpu.map({ 1.0 }, { 2.0 }, mathematics) end,
  ["mathematics on f32"] = function() return gpu.array({ 1 }, "f32"):map(2, mathematics) end,
  ["mathematics on integers"] = function() return gpu.map({ 1 }, { 2 }, mathematics) end,
  ["fast mathematics"] = function() return gpu.array({ 1 }, "f32"):map(2.5, mathematics, { fast = true }) end,
  ["the device library's mathematics"] = function()
    return gpu.map({ 1.0 }, gpu.array({ 1 }, "f32"), { 1 }, function(a, b, n)
      local function all(x)
        return gpu.rsqrt(x) + gpu.cbrt(x) + gpu.erf(x) + gpu.erfc(x) + gpu.lgamma(x) + gpu.expm1(x) + gpu.log1p(x)
          + gpu.hypot(x, 2) + gpu.fma(x, x, 1) + gpu.bits_float(gpu.float_bits(x, "f32") + 1, "f32")
      end
      return all(a), all(b), gpu.popcount(n) + gpu.clz(n) + gpu.ctz(n) + gpu.mulhi(n, 3)
    end)
  end,
  ["a fused chain over narrow types"] = function()
    local sum = gpu.zeros(4096, "u8") + gpu.zeros(4096, "i16") + gpu.zeros(4096, "u32") * gpu.zeros(4096, "f32")
    return gpu.map(sum, gpu.full(4096, true), function(x, flag) return flag and x or 0, x > 1 end,
      { dtype = { "i8", "bool" } })
  end,
  ["broadcasting with indices"] = function()
    return gpu.map(gpu.zeros { 4, 1, 3 }, gpu.zeros { 5, 1 }, math.max, { index = true })
  end,
  ["captured tables and arrays"] = function()
    local jagged, grid = { { 1, 2.5 }, { true } }, gpu.zeros({ 8, 8 }, "f32")
    return gpu.generate({ 8, 8 }, function(i, j)
      local s = jagged[i][j] or 0
      for k = 1, #grid do s = s + grid[i][k] * grid[k][j] end
      return s
    end, { steps = 100, dtype = "f32" })
  end,
  ["captured objects, keys and scratch buffers"] = function()
    local list, names, buffer = { value = 1, next = { value = 2.5 } }, { [0.5] = 1, one = 2 }, {}
    list.next.next = { value = 3, next = { value = 4 } }
    return gpu.map({ 1 }, function(n)
      local node = list
      for i = 1, n do buffer[i], node = node.value, node.next end
      return #buffer + (names[n / 2] or 0) + (names[("one"):sub(n)] or 0)
    end)
  end,
  ["strings, messages and print"] = function()
    return gpu.map({ 1 }, check.load [[
      local text = "some text"
      return function(n)
        local line = ""
        for i = 1, n do line = line .. text:sub(i, n) .. n / i end
        print(line, text:sub(n), n > 1)
        assert(text:sub(n) < text:sub(1, n) or text:sub(n) == "text", line .. text:sub(n))
        return text:byte(n) or 0
      end]])
  end,
  ["records, strings, rows and mixed values"] = function()
    local names = gpu.array { "a", "bc" }
    return gpu.map({ { v = 1, row = { 1 } }, { v = true, row = {} } }, names, function(p, name)
      return { v = p.v or 0.5, first = p.row[1] or 0, name = name < names[1] and "less" or name }
    end)
  end,
  ["a large helper"] = function()
    local source = "local function large(h) %s return h, h / 2 end return function(h) %s return h end"
    return gpu.map({ 1 }, check.load(source:format(("h = h * 3 + 7 // h "):rep(60), ("h = large(h) "):rep(8))))
  end,
}
-- A kernel with its arguments, in the place of a pending array.
local function launch_of(f, ...)
  local arguments = { ... }
  return { source = function(_, target) return gpu.kernel(f):source(target, table.unpack(arguments)) end }
end

SAMPLES["a kernel's groups and warps"] = function()
  return launch_of(function(out)
    local me = gpu.local_id() + gpu.local_id(2) + gpu.group_id(3)
    local sum = gpu.group.scan(out[me], math.max) + gpu.warp.reduce(me, math.min) + gpu.warp.ballot(me > 3)
    while gpu.group.any(sum > 1) do sum = gpu.group.broadcast(sum / 2, 1) end
    out[me] = sum
  end, { groups = { 2, 2, 2 }, threads = { 10, 10 } }, gpu.zeros(1, "f32"))
end
SAMPLES["a kernel's wide accesses"] = function()
  return launch_of(function(cells)
    local me, tile = gpu.local_id(), gpu.shared("u32", 1024)
    gpu.wide.store(tile, me, gpu.wide.load(cells, me, 4))
    gpu.warp.sync()
    gpu.atomic.store(cells, me, gpu.popcount(gpu.atomic.load(tile, me)) + gpu.clz(tile[1]))
  end, gpu.zeros(1, "u32"))
end
SAMPLES["a kernel's atomics"] = function()
  local function all(cells)
    local atomic, me = gpu.atomic, gpu.local_id()
    local old = atomic.add(cells, me, 1) + atomic.min(cells, me, 2) + atomic.max(cells, me, 3)
    atomic.cas(cells, me, atomic.exchange(cells, me, 4), old)
    if math.type(old) == "integer" then atomic.band(cells, me, atomic.bor(cells, me, atomic.bxor(cells, me, 5))) end
  end
  local function each_memory(array, ...)
    if array then
      all(array)
      all(gpu.shared(array.dtype, 8))
      all(gpu.private(array.dtype, 8))
      gpu.fence()
      each_memory(...)
    end
  end
  return launch_of(each_memory, gpu.zeros(1, "i32"), gpu.zeros(1, "u32"), gpu.zeros(1, "i64"), gpu.zeros(1, "f32"),
    gpu.zeros(1, "f64"))
end
for seed = 1, 6 do
  SAMPLES["random program " .. seed] = function()
    local program = random_program(seed)
    return check.map(program.inputs, check.load(table.concat(program.lines, "\n")))
  end
end

describe("nvcc compiles #compiled", function()
  if not process.run("command -v nvcc") then return pending("the CUDA text: nvcc is not installed") end

  it("the ledger of gpu.each, which leaves no pending array to ask for its text", function()
    local preludes = "cat src/compiler/prelude/cuda.inc src/compiler/prelude/ledger.inc"
    assert.is_true(process.run(preludes .. " | nvcc -x cu -DREAL=float -cubin -arch=sm_90 -w -o /dev/null -"))
  end)

  for name, pending_array in pairs(SAMPLES) do
    it(name, function()
      local text = switches.with({ fusion = true, defers_printing = true },
        function() return pending_array():source("cuda") end)
      local path = os.tmpname()
      finally(function() os.remove(path) end)
      assert(assert(io.open(path, "w")):write(text)):close()
      assert.is_true(process.run("nvcc -x cu -cubin -arch=sm_90 -o /dev/null " .. process.quote(path)))
    end)
  end
end)
