-- The steps that sweep.c runs. Only what happens within `try` can fail, and a call that fails is made again, on
-- the same arrays and functions. So each step must reach the same answers whatever fails.
local steps = {}
local host, try, gpu

local function facts_of(device)
  return ("%s %s %d %d %s"):format(device.name, device.kind, device.max_threads, device.shared_memory, device.fp64)
end

local function expect(expected, array)
  local found = table.concat(try(array.totable, array), " ")
  if found ~= expected then error(("expected %s, got %s"):format(expected, found), 2) end
end

-- LUAGPU_DEVICE names the device, and SPEC_DEVICE_FACTS says what a process with no failure knows of it.
function steps.loading()
  local facts = facts_of(try(gpu.device))
  assert(facts == os.getenv "SPEC_DEVICE_FACTS", facts)
end

function steps.opening()
  assert(try(gpu.device).name)
  assert(#try(gpu.devices) > 0 and #try(gpu.info) > 0 and try(gpu.stats).launches == 0)
  try(gpu.configure, { cache_dir = "unused" })
end

function steps.marshalling()
  local grid = try(gpu.array, { { 1, 2, 3 }, { 4, 5, 6 } })
  local copy = try(grid.copy, grid)
  try(function() grid[2][1] = 40 end)
  expect("1 2 3 40 5 6", try(grid.reshape, grid, 6))
  assert(try(copy.totable, copy)[2][1] == 4 and try(tostring, grid):find "40")
  local bytes = try(gpu.frombytes, "abc", "u8")
  local joined = try(gpu.concat, bytes, bytes)
  try(function() joined:slice(1, 3):assign { 120, 121, 122 } end)
  assert(try(joined.tobytes, joined) == "xyzabc")
  assert(try(function() return bytes:to("lua"):tobytes() end) == "abc")
end

function steps.fusion()
  local gain, offsets = { value = 2 }, { 10, 20, 30 }
  local a = try(gpu.array, { 1, 2, 3 })
  local scaled = try(a.map, a, function(x) return x * gain.value + offsets[x] end)
  expect("13 26 39", try(function() return scaled + a end))
end

function steps.faults()
  local function raises(words, call)
    local ran, message = pcall(call)
    if ran or not message:find(words, 1, true) then error(message, 0) end
  end
  local quotients
  try(raises, "got 0 (element 2)", function()
    quotients = quotients or gpu.map({ 1, 0, 3 }, function(x) return x ~= 0 and 6 // x or error("got " .. x) end)
    return quotients[1]
  end)
  if gpu.device().backend ~= "lua" then
    try(raises, "os.time", function() return gpu.map({ 1 }, function(x) return os.time() + x end) end)
  end
end

function steps.reductions()
  local a = try(gpu.array, { 1, 2, 3, 4 })
  assert(try(a.reduce, a, function(x, y) return x + y end) == 10)
end

function steps.kernels()
  local out, written = try(gpu.zeros, 2, "i64"), { 0, 0 }
  local kernel = try(gpu.kernel, function(sums)
    local sum = gpu.group.reduce(gpu.global_id(), function(a, b) return a + b end)
    if gpu.local_id() == 1 then sums[gpu.group_id()] = sum end
  end)
  try(kernel, { groups = 2, threads = 2 }, out)
  expect("3 7", out)
  try(gpu.each, 2, function(i) written[i] = i * i end)
  assert(written[1] == 1 and written[2] == 4)
end

-- A page that the host has read must not outlive a write that has started, even if its call then fails.
function steps.writes()
  local a = try(gpu.array, { 1, 2, 3 })
  try(function()
    assert(a[1] == a:totable()[1])
    gpu.each(3, function(i) a[i] = 7 end)
  end)
  expect("7 7 7", a)
end

function steps.objects()
  local shapes = { { sides = 3, name = "three" }, { sides = 4, name = "four" } }
  local function count(list) return list and list.value + count(list.next) or 0 end
  expect("11 14", try(gpu.generate, 2, function(i)
    local list
    for side = 1, shapes[i].sides do list = { value = side, next = list } end
    return count(list) + #shapes[i].name
  end))
end

function steps.records()
  local Point = { __index = { twice = function(p) return 2 * p.x end } }
  local function point(x, name) return setmetatable({ x = x, name = name }, Point) end
  local points = try(gpu.array, { point(1, "a"), point(2, "b") })
  local moved = try(points.map, points, function(p) return { x = p:twice(), name = p.name } end)
  local list = try(moved.totable, moved)
  assert(list[1].x == 2 and list[2].x == 4 and list[2].name == "b")
end

function steps.streams()
  local a, pinned = try(gpu.array, { 1, 2, 3 }), try(gpu.pinned, 3, "i64")
  local first, second = try(gpu.stream), try(gpu.stream)
  local sum = try(first.run, first, function() return a + a end)
  local event = try(first.record, first)
  try(second.wait, second, event)
  try(second.run, second, function() pinned:assign(sum) end)
  expect("2 4 6", pinned)
  assert(try(event.since, event, event) == 0)
  assert(try(gpu.profile, function() return a + a end).seconds > 0)
  try(gpu.sync)
end

-- On CUDA a thread makes most of these launches, and may meet the failure after its call has returned.
function steps.bursts()
  local a = try(gpu.array, { 1, 2, 3 })
  local sum = a
  local function add() return (sum + a):eval() end
  for _ = 1, 40 do sum = try(add) end
  expect("41 82 123", sum)
end

function steps.programs()
  local program = try(gpu.program, {
    opencl = "kernel void twice(global long *o, global const long *a) { int i = get_global_id(0); o[i] = 2 * a[i]; }",
    cuda = "__global__ void twice(long *o, const long *a) { o[threadIdx.x] = 2 * a[threadIdx.x]; }",
  })
  expect("2 4 6", try(program.twice, { groups = 1, threads = 3 }, try(gpu.out, "i64", 3), { 1, 2, 3 }))
end

function steps.algorithms()
  local a = try(gpu.array, { 3, 1, 2 }, "i32")
  expect("3 4 6", try(function() return a:scan(function(x, y) return x + y end) end))
  expect("3 1 2 3 1 2", try(gpu.concat, a, a))
end

function steps.files()
  local path = os.tmpname()
  local _ <close> = setmetatable({}, { __close = function() os.remove(path) end })
  try(gpu.save, gpu.array { { x = 1, name = "a" } }, path)
  assert(try(gpu.load, path)[1].name == "a")
  local image = try(host.open_image)
  try(image.save, { { 1, 2 } }, path)
  expect("1 2", try(image.load, path)[1])
end

-- Too many programs to build in every run of the specs.
function steps.assortment()
  local a, grid = gpu.array { 3, 1, 2, 2 }, gpu.array { { 1.0, 2.0 }, { 3.0, 4.0 } }
  local function gives(expected, call)
    expect(expected, try(function()
      local result = call()
      return result:reshape(#result * (result.shape[2] or 1))
    end))
  end
  gives("1 2 2 3", function() return a:sort() end)
  gives("1 3 4 2", function() return a:argsort(function(x, y) return x > y end) end)
  gives("3 2 2", function() return a:filter(function(x) return x > 1 end) end)
  gives("2 3 1 1", function() return a:gather(a) end)
  gives("7.0 10.0 15.0 22.0", function() return grid:matmul(grid) end)
  gives("4.0 6.0", function() return grid:sum { axis = 1 } end)
  gives("1.0 3.0 2.0 4.0", function() return grid:transpose() end)
  gives("3.0 -1.0", function() return (gpu.fft(grid[1])) end)
  gives("1 2", function() return gpu.array({ { 5 }, { 6, 7 } }):rows():map(function(row) return #row end) end)
  gives("4 2 3 3", function() return gpu.zip({ x = a }):map(function(p) return { y = p.x + 1 } end):field "y" end)
  gives("1 2", function() return gpu.array({ "a", "bc" }):map(function(s) return #s end) end)
  assert(try(a.argmax, a) == 1)
end

function steps.verifying()
  local a = gpu.array { 3, 1, 2, 2 }
  try(gpu.configure, { verify = true })
  expect("9 1 4 4", try(function() return a * a end))
  assert(try(a.reduce, a, function(x, y) return x + y end) == 8)
end

function steps.api()
  local a = try(host.push_array)
  assert(try(host.read_last, try(function() return a + a end)) == 10)
  if gpu.device().backend ~= "lua" then
    local wrapped = try(host.lend_and_wrap, a)
    assert(try(host.read_last, try(function() return wrapped + wrapped end)) == 10)
  end
  try(host.sync)
end

-- With no cache, so that the driver's compiler is called.
function steps.building()
  try(gpu.configure, { cache_dir = false })
  local a = gpu.array { 1, 2, 3 }
  expect("2 4 6", a + a)
end

-- The type of these parameters has to be asked of the compiler.
function steps.probing()
  try(gpu.configure, { cache_dir = false })
  local program = try(gpu.program, {
    opencl = "typedef long number; kernel void set(global number *o, number x) { *o = x; }",
    cuda = "typedef long number; __global__ void set(number *o, number x) { *o = x; }",
  })
  expect("5", try(program.set, try(gpu.out, "i64", 1), 5))
end

local function run(step, functions)
  host, try = functions, functions.try
  gpu = step == "opening" and try(host.open) or host.open()
  steps[step]()
end

return { run = run, facts_of = facts_of }
