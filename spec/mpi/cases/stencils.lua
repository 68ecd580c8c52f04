local gpu = require "gpu"

local EDGES = { 0, 7, "clamp", "wrap", "mirror", { result = -1 } }

local function scattered(i, j, k) return (i * 37 + (j or 0) * 11 + (k or 0) * 5) % 101 end
local function five_points(n) return n(-1, 0) + 2 * n(1, 0) + 3 * n(0, -1) + 5 * n(0, 1) + 7 * n() end

local function at_distance(d)
  return function(n) return n(-d) + 1000 * n(d) end
end

return {
  { "indices and a halo", pocl = true, run = function(make, see)
    see(make.generate({ 41, 50 }, scattered):stencil(five_points, { edge = "wrap" }))
  end },

  { "five points, with short and with long rows", oclgrind = true, run = function(make, see)
    see(make.generate({ 40, 50 }, scattered):stencil(five_points, { edge = "mirror" }))
    see(make.generate({ 7000, 2 }, scattered):stencil(five_points, { edge = { result = 1 }, index = true }))
  end },

  { "a captured radius", oclgrind = true, run = function(make, see)
    for _, d in ipairs { 1, 9, 2 } do
      see(make.generate(20, scattered):stencil(at_distance(d), { edge = "wrap" }))
    end
  end },

  { "every edge, on any number of rows", run = function(make, see)
    for _, edge in ipairs(EDGES) do
      for _, rows in ipairs { 0, 1, 2, 7 } do
        see(make.generate({ rows, 3 }, scattered):stencil(five_points, { edge = edge }))
      end
    end
  end },

  { "halos wider than a part, and than the array", run = function(make, see)
    local function box(n)
      local total = 0
      for d = -4, 4 do total = 3 * total + n(d, d // 4) end
      return total
    end
    for _, edge in ipairs(EDGES) do
      for _, rows in ipairs { 1, 3, 10 } do
        local grid = make.generate({ rows, 2 }, scattered)
        see(grid:stencil(box, { edge = edge }))
        see(gpu.stencil(grid, function(n) return n(16) - n(-11) end, { edge = edge }))
      end
    end
  end },

  { "offsets that are known only at run time", run = function(make, see)
    for _, edge in ipairs(EDGES) do
      local line = make.generate(11, scattered)
      for _, d in ipairs { 0, 1, 2.0, 5, 6, 11, 23, 1000003, math.maxinteger } do
        see(line:stencil(at_distance(d), { edge = edge }))
      end
      see(line:stencil(function(n) return n(n(n(0) % 3) % 7 - 3) end, { edge = edge }))
      see(make.generate({ 2, 2 }, scattered):stencil(function(n) return n(40, 1) + n(-17) end, { edge = edge }))
    end
    -- It would never end on a made-up element.
    see(make.generate(9, function(i) return i % 9 end):stencil(function(n)
      local d = 0
      while n(d) ~= 0 do d = d + 1 end
      return d
    end))
  end },

  { "indices, random numbers and several results", run = function(make, see)
    local cube = make.generate({ 5, 2, 3 }, scattered)
    see(cube:stencil(function(n, i, j, k) return n(1, 1, -1), 100 * i + 10 * j + k end,
      { index = true, edge = "wrap" }))
    see(cube:stencil(function(n) return n(1) + math.random() end, { seed = 3, dtype = "f32" }))
    see(cube:stencil(function(n, i) return n(math.random(-3, 3)) + i end, { index = true }))
    see(cube:stencil(at_distance(2)), math.random(1000))
    see(cube:stencil(function(n) return n(0, 1), n(-1) end, { edge = { result = { 1, 2 } } }))
  end },

  { "steps that follow each other", tolerance = 1e-12, run = function(make, see)
    local grid = make.random({ 8, 5 }, { seed = 1 })
    local cells = grid:map(function(x) return x < 0.5 end)
    for _ = 1, 5 do
      local old <close> = grid
      grid = old:stencil(five_points, { edge = "clamp" }) / 18
      cells = cells:stencil(function(n) return n(-1) ~= n(1, 1) end)
    end
    see(grid, cells)
  end },

  { "a row that is read only on the way to an error", run = function(make, _, fails)
    local function complain(n, i)
      if i == 3 then error("before " .. n(2)) end
      return n(0)
    end
    local function complain_late(n, i)
      local near = n(1) + math.random(3)
      if i == 3 then error("before " .. n(i)) end
      return near
    end
    for _, edge in ipairs(EDGES) do
      for _, f in ipairs { complain, complain_late } do
        fails(function() return make.generate(6, scattered):stencil(f, { edge = edge, index = true }) end)
      end
    end
  end },

  { "faults and bad arguments", run = function(make, _, fails)
    local grid = make.generate({ 5, 2 }, function(i, j) return 10 * i + j end)
    fails(function() return grid:stencil(function(n) return 1 // (n(-2) - 31) end) end)
    fails(function() return grid:stencil(function(n) return n(n(0) == 42 and 0.5 or 0) end) end)
    fails(function() return grid:stencil(five_points, { edge = "round" }) end)
    fails(function() return grid:stencil() end)
  end },
}
