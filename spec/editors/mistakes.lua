-- Never run. A line that ends in the name of a warning must get it from an editor, and no other line may get any.
local gpu = require "gpu"
local image = require "gpu.image"

local a = gpu.zeros(1e6)
local function same(x) return x end

gpu.summ(a) -- undefined-field
a:summ() -- undefined-field
a:zeros(3) -- undefined-field
gpu.atomic.mul(a, 1, 1) -- undefined-field
image.open "a.png" -- undefined-field
print(gpu.stats().launchs) -- undefined-field
print(gpu.device().cores) -- undefined-field
print((1 - a):summ()) -- undefined-field
print(select(2, a:partition(same)), a:map(same):sort():summ()) -- undefined-field

gpu.zeros() -- missing-parameter
a:map() -- missing-parameter
a:reduce() -- missing-parameter
gpu.atomic.add(a, 1) -- missing-parameter
gpu.vec(1, 2, 3):cross() -- missing-parameter
image.save(a) -- missing-parameter
a:transpose(1, 2) -- redundant-parameter

gpu.zeros(3, "float") -- param-type-mismatch
gpu.random(3, "i32") -- param-type-mismatch
a:astype "int" -- param-type-mismatch
a:map(same, "f16") -- param-type-mismatch
gpu.map(a, a, same, "f16") -- param-type-mismatch
a.slice(1, 2) -- param-type-mismatch
gpu.stream():wait(3) -- param-type-mismatch

gpu.zeros(3, { dtype = "float" }) -- assign-type-mismatch
a:map(same, { dtype = "f16" }) -- assign-type-mismatch
gpu.map(a, a, same, { precision = "i8" }) -- assign-type-mismatch
a:sort { descending = "yes" } -- assign-type-mismatch
gpu.configure { verify = 1 } -- assign-type-mismatch

-- These are right.
local b <close>, c = gpu.map(a, a, 2, a, a, same, "f32")
print((2 * b):sum(), (1 / c):max(), (1 << a):min(), (-a):map(math.abs), math.sqrt(a:sum { axis = 1 }:sum()))
print(#a + 1, a[1][2], table.concat(a, " "), a:count(), a:count { axis = 1 }, a:sort "any", a:fft "f32")
print(gpu.frombytes("", a.dtype), gpu.random(a.shape, { dtype = a.dtype }), gpu.stack { a, { 1 } }, gpu.zip { x = a })
print(gpu.matmul({ 1 }, { 2 }) + 1, a:matmul(a):transpose(), a:search(3) + 1, gpu.range(10), gpu.range(0, 1, 0.1))
for i, x in ipairs(a) do a[i] = x + 1 end
for _, dtype in ipairs { "f32", "f64" } do gpu.generate({ 2, 2, 2 }, function(i, j, k) return i, j, k end, dtype) end
a:stencil(function(n, i) return n(-1) + n(0, 1) + i end, { edge = "wrap", index = true })

local v = 2 * gpu.vec(1, 2, 3)
print(v:normalize():cross(v).z, gpu.dot(v, v), gpu.clamp(v, 0, 1).x, gpu.mix(v, v, 0.5).x, gpu.length { x = 1, y = 2 })

gpu.kernel(function(out)
  local tile = gpu.shared("i32", 4)
  tile[gpu.local_id()] = gpu.group.reduce(#tile, math.max)
  out[gpu.atomic.add(tile, 1, 1)] = gpu.sample(tile, 1.5, "wrap")
end)({ groups = 1, threads = 4 }, a)
gpu.program("").scale({ size = 3 }, gpu.out("f32", 3)):totable()

local split = require("gpu.mpi").random(8, "f32")
print((2 * split):map(a, math.max):cumsum():collect():sort(), gpu.sum(split), split.first + #split:part())
