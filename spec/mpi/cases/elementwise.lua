local gpu = require "gpu"

local function place(i, j) return 10 * i + j end
local function same(i) return i end

return {
  { "generate gives global indices", oclgrind = true, run = function(make, see)
    for _, rows in ipairs { 0, 1, 2, 3, 7 } do
      see(make.generate(rows, same), make.generate({ rows, 3 }, place))
    end
    see(make.generate({ 4, 0 }, place))
  end },

  { "spread keeps every dtype", run = function(make, see)
    for _, dtype in ipairs { "f64", "f32", "i64", "i32", "i16", "i8", "u32", "u16", "u8" } do
      see(make.spread({ 1, 2, 3, 4, 5 }, dtype))
    end
    see(make.spread { true, false }, make.spread {}, make.spread { { 1, 2 }, { 3, 4.5 } }, make.spread { 0 / 0, -0.0 })
    see(make.spread(gpu.range(5)), make.spread(gpu.range(5), "u8"))
  end },

  { "random gives one device's numbers", oclgrind = true, run = function(make, see)
    see(make.random(11, { seed = 3 }), make.random({ 5, 3 }, { seed = -4 }), make.random(2), make.random(0))
    see(make.random({ 4, 2 }, { seed = 3, dtype = "f32", normal = true }), math.random(1000))
  end },

  { "math.random has each element's own stream", oclgrind = true, run = function(make, see)
    local function draw(x) return x + math.random(), math.random(100) end
    local grid = make.generate({ 5, 3 }, place)
    see(grid:map(draw, { seed = 5 }))
    see(grid:map(draw))
    see(make.generate({ 4, 2 }, function() return math.random() end, { seed = 6 }))
    local function coin() return math.random() < 0.5 end
    see(make.generate(40, same):filter(coin, { seed = 1 }), make.generate(40, same):count(coin, { seed = 1 }))
  end },

  { "map takes indices, options and several results", run = function(make, see)
    local a, b = make.generate({ 5, 2 }, place), make.random({ 5, 2 }, { seed = 1 })
    see(gpu.map(a, b, 3, function(x, y, k, i, j) return x + y * k, i - j, x > 30 end, { index = true }))
    see(a:map(math.sqrt, "f32"), a:map(function(x) return x / 3 end, { precision = "f32" }))
    see(a:astype "u8", a:copy():eval(), gpu.zip(a, b), a:rows():map(function(row) return row[1] * row[2] end))
  end },

  { "operators", run = function(make, see)
    local a, b = make.generate(5, same), make.spread { 3, 1, 4, 1, 5 }
    see(a + b, a - 1, 2 * a, a / b, a // b, a % b, a ^ 2, -a, ~a, a & b, a | b, a ~ b, a << b, 64 >> a)
    local odd = a:map(function(x) return x % 2 == 1 end)
    see(odd & ~odd, odd | true)
  end },

  { "ordinary arrays and tables broadcast", oclgrind = true, run = function(make, see)
    local grid = make.generate({ 5, 3 }, place)
    see(grid + gpu.range(3), gpu.generate({ 5, 1 }, place) + grid, grid + gpu.generate({ 5, 3 }, place))
    see(grid + { 1, 2, 3 }, gpu.array { { 1, 2, 3 } } + grid)
  end },

  { "split arrays broadcast", run = function(make, see, fails)
    local grid, row = make.generate({ 5, 3 }, place), make.generate(3, same)
    see(grid + row, row + grid, make.generate({ 1, 3 }, place) * grid, make.generate({ 5, 1 }, place) - row)
    see(row + gpu.generate({ 4, 3 }, place), make.generate(1, same) + gpu.range(4))
    see(make.generate({ 3, 3 }, place) + row)
    see(make.generate(4, same):map({ 1, 2, 3, 4.5 }, function(x, y) return x * y end, { precision = "f32" }))
    see(row:map({ 1, 2, 3 }, math.max, "f32"))
    see(row:map(gpu.vec(1.0, 2.0), function(k, v) return v * k end))
    fails(function() return grid + make.generate(5, same) end)
    fails(function() return make.generate(6, same) + gpu.range(5) end)
    fails(function() return make.generate(6, same) + make.generate(7, same) end)
  end },

  { "arrays with other distributions are aligned", run = function(make, see)
    local all = make.generate(12, same)
    local high, low = all:partition(function(x) return x > 6 end)
    local even = make.generate(6, same)
    see(high - low, even * high, high:dot(low), gpu.zip(low, even), gpu.dot(gpu.range(6), high))
    see(high:map(function(x, i) return x * i end, { index = true }))
    see(even:assign(high), low:fill(2), high:assign { 6, 5, 4, 3, 2, 1 })
  end },

  { "assign takes a table exactly, and whole or not at all", run = function(make, see)
    see(make.generate(3, same, "any"):assign { 1, 2.5, 3 }, make.generate(3, same):assign { 1.0, (1 << 53) + 1, 3 })
    local bytes, records = make.generate(3, same, "u8"), make.spread { { x = 1 }, { x = 2 }, { x = 3 } }
    see((pcall(gpu.assign, bytes, { 9, 9, 300 })), bytes)
    see((pcall(gpu.assign, records, { { x = 9 }, { x = 9 }, { x = "nine" } })), records)
  end },

  { "messages travel in chunks", chunk = 1000, run = function(make, see)
    for _, count in ipairs { 1500, 1501, 3000 } do
      see(make.spread(gpu.range(count)))
    end
  end },

  { "faults name the element of the whole array", oclgrind = true, pocl = true, run = function(make, _, fails)
    local function faulty(x) return 1 // (x - 52) end
    fails(function() return make.generate({ 5, 3 }, place):map(faulty) end)
  end },

  { "so do those of conversions", oclgrind = true, run = function(make, _, fails)
    local grid = make.generate({ 5, 3 }, function(i, j) return i == 5 and j == 2 and 300 or 1 end)
    fails(function() return grid:astype "u8" end)
    fails(function() return make.generate({ 5, 3 }, place, "u8"):assign(grid) end)
    local function points(last, dtype) return make.spread({ { x = 1 }, { x = 2 }, { x = 3 }, { x = last } }, dtype) end
    fails(function() return points(300):astype { x = "u8" } end)
    fails(function() return points(4, "u8"):assign(points(300)) end)
  end },

  { "and of other operations", run = function(make, _, fails)
    local line = make.spread { 1, 2, 3, 4, 5, 300 }
    for _, reduction in ipairs { gpu.sum, gpu.max, gpu.argmax } do
      fails(function() return reduction(line, "u8") end)
    end
    fails(function() return line:filter(function(x) return x > 1 end, "u8") end)
    fails(function() return make.spread({ 1, 2.5, 3, 4, 5, true }, "any"):sum() end)
    local function lists(last) return make.spread { { 1 }, { 2 }, { 3 }, last }:rows() end
    fails(function() return lists { 4 }:assign(lists { 0.5 }) end)
  end },

  { "bad arguments", run = function(make, _, fails)
    local a = make.generate(4, same)
    fails(function() return make.generate(-1, same) end)
    fails(function() return make.generate(4) end)
    fails(function() return make.random(4, { dtype = "i32" }) end)
    fails(function() return make.random(4, { sead = 1 }) end)
    fails(function() return make.spread { 1, nil, 3 } end)
    fails(function() return a:astype "u7" end)
    fails(function() return a:map() end)
    fails(function() return a:map(nil, same) end)
    fails(function() return a:map({ 1, 2, 3, 4 }, same, 5) end)
    fails(function() return a:map({ 1, 2, 3, 4 }, same, { precision = "f16" }) end)
    fails(function() return a:dot { 1, 2 } end)
    a:free()
    fails(function() return a + 1 end)
    fails(function() return a:sum() end)
  end },
}
