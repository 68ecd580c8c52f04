-- Runs on every rank: what split arrays do that ordinary ones have no counterpart of.
package.path = "./?.lua;" .. package.path
local cluster = require "gpu.mpi"
local gpu = require "gpu"
local check = require "spec.support.check"

local rank, size, last = cluster.rank, cluster.size, cluster.size - 1
local is_compiled = gpu.device().id ~= "lua"

local function same(i) return i end

local function sent_by(fn)
  cluster.reset_stats()
  fn()
  return cluster.stats().bytes_sent
end

-- Each rank's number, by rank + 1.
local function from_each_rank(number)
  local numbers = cluster.generate(size, same)
  numbers:part():fill(number)
  return numbers:collect():totable()
end

local function raises_everywhere(fn, ...)
  local message = check.raises(fn, ...)
  local digest = 0
  for _, byte in ipairs { message:byte(1, -1) } do digest = digest * 31 + byte end
  check.identical(check.sequence(size, function() return digest end), from_each_rank(digest))
end

local function on_last(text) return ("%s (rank %d)"):format(text, last) end

local tests = {}

tests[#tests + 1] = function() -- parts
  local a = cluster.generate({ 7, 2 }, same)
  local rows = ({ { 7 }, { 4, 3 }, { 3, 2, 2 } })[size]
  check.identical(rows, from_each_rank(#a:part()))
  check.identical(a.first, a:part()[1][1])
  check.identical(("split array i64[7x2]: rank %d of %d has rows %d..%d on %s"):format(
    rank, size, a.first, a.first + rows[rank + 1] - 1, gpu.device().id), tostring(a))
  a:part():free()
  a:collect():fill(0)
  check.identical(56, a:sum())
  a:free()
  check.identical("split array (freed)", tostring(a))
end

tests[#tests + 1] = function() -- ranks whose own generators differ take one seed
  math.randomseed(rank)
  local numbers = cluster.random(9):collect():totable()
  math.randomseed(0)
  check.identical(gpu.random(9):totable(), numbers)
end

tests[#tests + 1] = function() -- local work is lazy, fused and silent
  local a = cluster.generate(300, same):eval()
  local chain
  check.identical(0, sent_by(function()
    local launches = check.counted("launches", function() chain = (a * 2 + a):map(math.abs) - 1 end)
    if is_compiled then
      check.identical({ 0, 1 }, { launches, check.counted("launches", function() chain:eval() end) })
    end
  end))
end

tests[#tests + 1] = function() -- what travels does not grow with the rows
  local ROW, SLACK = 8 * 64, 100
  local grid, line = cluster.generate({ 30, 64 }, same), cluster.generate(3000, same)
  local neighbours = (rank > 0 and 1 or 0) + (rank < last and 1 or 0)
  local function sends_rows(rows, f, options)
    local bytes = sent_by(function() grid:stencil(f, options) end)
    assert(bytes >= rows * ROW and bytes <= rows * ROW + 2 * SLACK, bytes)
  end
  sends_rows(0, function(n) return n(0, -1) + n(0, 9) end)
  sends_rows(neighbours, function(n) return n(-1) + n(1) end, { edge = "mirror" })
  sends_rows(size > 1 and 2 * 3 or 0, function(n)
    local total = 0
    for d = -3, 3 do total = total + n(d) end
    return total
  end, { edge = "wrap" })
  local radius = 5
  local function far(n) return n(-radius) end
  grid:stencil(far)
  sends_rows(radius * neighbours, far)
  assert(sent_by(function() line:sum() end) <= SLACK * last)
  assert(sent_by(function() line:cumsum() end) <= SLACK * last)
  assert(sent_by(function() line:filter(function(x) return x > 5 end) end) <= SLACK * last)
  local words = cluster.spread(check.sequence(3000, tostring))
  assert(sent_by(function() words:stencil(function(n) return n(1) == n(-1) end, { edge = "" }) end) <= 4 * SLACK)
end

tests[#tests + 1] = function() -- a fault on one rank
  local function faulty() return cluster.generate(6, function(i) return 1 // (i - 6) end) end
  for _, use in ipairs {
    gpu.sum, gpu.argmin, gpu.var, function(a) return a:collect() end, function(a) return a:histogram(3) end,
    function(a) return a:filter(same) end, function(a) return (a + 1):cumsum():collect() end,
    function(a) return a:stencil(function(n) return n(1) end):collect() end,
  } do
    raises_everywhere(function() use(faulty()) end, "ranks.lua:", "attempt to divide by zero", on_last "(element 6)")
  end
  raises_everywhere(function() cluster.generate(6, function(i) return 1 // (i // 7) end):max() end, "(rank 0)")
end

tests[#tests + 1] = function() -- other errors that only one rank meets
  local a = cluster.generate(6000, same)
  raises_everywhere(function() a:map(rank == last and function(x) return x .. {} end or same) end, on_last "")
  for _, bad in ipairs { { "f" }, { io.stdout, same }, { same, { dtipe = "f32" } }, { same, "u7" } } do
    raises_everywhere(function() a:map(table.unpack(rank == last and bad or { same })) end, "ranks.lua:", on_last "")
  end
  raises_everywhere(function() return (rank ~= last and 1 or nil) + a end, "expected an array", on_last "")
  raises_everywhere(function() a:sum(rank == last and "u7" or nil) end, "unknown dtype", on_last "")
  raises_everywhere(function() a:stencil(same, { edge = rank == last and "round" or nil }) end, on_last "")
  raises_everywhere(function() cluster.spread(rank > 0 and { 1 } or nil) end, "expected a table", "(rank 0)")
  gpu.configure { memory_limit = rank == last and 1000 or 0 }
  local ran, message = pcall(a.collect, a)
  gpu.configure { memory_limit = 0 }
  if size > 1 or is_compiled then
    assert(not ran and message:find("memory") and message:find(on_last "", 1, true), message)
  end
end

tests[#tests + 1] = size > 1 and function() -- ranks that are out of step
  local a, b = cluster.generate(6, same), cluster.generate(6, same)
  local OUT_OF_STEP = "every rank must make the same calls"
  check.raises(function() return rank == last and a:max() or a:sum() end, OUT_OF_STEP, "'sum #", last .. " at 'max #")
  check.raises(function() return rank == 0 and a + 1 or a:collect() end, OUT_OF_STEP, "ranks.lua:")
  check.raises(function() return (rank == 0 and a or b):sum() end, OUT_OF_STEP)
  check.raises(function() return cluster.generate(6 + rank, same) end, OUT_OF_STEP, "the shape 7")
  check.raises(function() a:stencil(function(n) return n(1) end, { edge = rank == 0 and "wrap" or 0 }) end, OUT_OF_STEP)
  check.raises(function() a:histogram(2, { max = 6 + rank }) end, OUT_OF_STEP, "from the data's min to 7")
  check.identical({ 3, 3 }, a:histogram(2, { min = rank == 0 and 1 or 1.0, max = 6.5 }):totable())
  check.identical(42, (a + b):sum())
end or nil

tests[#tests + 1] = size > 1 and function() -- parts that would have different dtypes
  local function own_kind(value) return function() return value end end
  for _, rows in ipairs { 6, 2 } do
    check.raises(function() cluster.generate(rows, own_kind(rank == 1 and 0.5 or 1)) end, "with a result of f64")
  end
  check.identical(2.5, cluster.generate(3, own_kind(rank == 1 and 0.5 or 1), "f64"):sum())
end or nil

tests[#tests + 1] = function() -- a float that one rank writes among integers makes their sum one of floats
  local a = cluster.spread({ math.maxinteger, math.maxinteger, 0, 0, 0, 0 }, "any")
  if rank == last then a:part()[#a:part()] = 0.5 end
  check.identical(2.0 ^ 64, a:sum())
end

tests[#tests + 1] = function() -- what split arrays lack
  local a = cluster.generate(4, same)
  for _, name in ipairs { "sort", "argsort", "unique", "fft", "transpose", "reshape", "slice", "totable", "array" } do
    check.raises(function() gpu[name](a) end, "ranks.lua:", name .. " is not available for a split array", "collect")
  end
  check.raises(function() a:matmul(a) end, "matmul is not available")
  check.raises(function() gpu.range(4):gather(a) end, "gather is not available")
  check.raises(function() gpu.range(4):assign(a) end, "is not available")
  check.raises(function() gpu.zip { x = a } end, "got a split array")
  check.raises(function() gpu.map(same, a) end, "expected a table of options, got a split array")
  check.raises(function() return a[1] end, "reading by index is not available")
  check.raises(function() a[1] = 1 end, "writing by index is not available")
  check.raises(function() return a < a end, "map")
  check.raises(function() a:map(function(i) return a[i] end):sum() end, "ranks.lua:")
  check.raises(function() cluster.spread { { 1 }, { 2, 3 } } end, "rows")
  raises_everywhere(function() a:map(function(i) return i > 3 and a:sum() or 0 end):sum() end, "ranks.lua:")
  check.raises(function() return a + { { 1 }, { 2, 3 }, {}, {} } end, "jagged", "rows")
  check.raises(function() cluster.generate({ 2, 2 }, same):cumsum() end, "expected one dimension, got the shape 2x2")
end

tests[#tests + 1] = size > 1 and function() -- objects that only rank 0 has
  local function records(class, shared)
    return rank == 0 and check.sequence(6, function() return setmetatable({ x = 1, shared = shared }, class) end) or nil
  end
  local copied = cluster.spread(records(nil, { weight = 3 }))
  check.identical(18, copied:map(function(r) return r.shared.weight end):sum())
  check.identical(3, copied:collect()[6].shared.weight)
  raises_everywhere(function() cluster.spread(records { __len = function() return 0 end, __call = same }) end,
    "this rank cannot find", "(rank 1)")
end or nil

tests[#tests + 1] = size > 1 and function() -- objects that each rank has under one name, and that differ
  local function collected(own)
    return cluster.generate(size, function() return { own = own } end):collect()[size].own
  end
  check.identical(last, collected({ colour = { rank, 0, 0 } }).colour[1])
  check.identical(last, collected(setmetatable({}, { __index = { number = rank } })).number)
  check.identical(last, collected(check.sequence(100, function() return rank end))[100])
  raises_everywhere(function() collected(function() return rank end) end, "with {rank = ", "this rank cannot find")
  check.identical(size, collected(function() return size end)())
end or nil

tests[#tests + 1] = size == 1 and function() -- a host's hook may stop an operation at any instruction
  local a, instructions = cluster.generate(1, same), 0
  local function stop() debug.sethook() error "stopped" end
  repeat
    instructions = instructions + 1
    local ran = pcall(function()
      debug.sethook(stop, "", instructions)
      a:eval()
      debug.sethook()
    end)
    check.identical(1, a:sum())
  until ran
end or nil

tests[#tests + 1] = function() -- the module is made once, and works in a coroutine
  package.loaded["gpu.mpi"] = rank ~= last and cluster or nil
  assert(require "gpu.mpi" == cluster)
  check.identical(10, coroutine.wrap(function() return cluster.generate(4, same):sum() end)())
end

tests[#tests + 1] = function() -- the annotations and the manual have the module's names
  local annotations, page = require "spec.support.annotations", require("spec.support.pages").prose "docs/mpi.md"
  local function has_names(class, value, pattern)
    for name in pairs(annotations.members(class)) do assert(value[name], name) end
    for name in pairs(value) do assert(annotations.members(class)[name] and page:find(pattern:format(name)), name) end
  end
  has_names("gpu.mpi", cluster, "`cluster%%.%s[`(]")
  has_names("gpu.mpi.Stats", cluster.stats(), "`%s`")
  local a = cluster.generate(1, same)
  for name in pairs(annotations.classes["gpu.mpi.Array"].members) do
    assert(a[name] and page:find("[`:.]" .. name .. "[`(]"), name)
  end
end

for _, test in ipairs(tests) do test() end
print(("rank %d of %d: %d tests pass"):format(rank, size, #tests))
