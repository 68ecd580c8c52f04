local gpu = require "gpu"
local check = require "spec.support.check"
local script = require "spec.support.script"

local sequence = check.sequence

-- The numbers that an example prints after its labels, and the bytes that it moves each way.
local function run(name, ...)
  local before = gpu.stats()
  local numbers = script.example(name, ...)
  local after = gpu.stats()
  return numbers, after.bytes_up - before.bytes_up, after.bytes_down - before.bytes_down
end

local function agrees(want, got, tolerance)
  assert.equal(#want, #got)
  for i in ipairs(want) do assert.near(want[i], got[i], tolerance) end
end

-- More turns of its loop send nothing up, and bring down only counts and verdicts.
local function stays_on_device(name, size)
  local _, up, down = run(name, size, 2)
  local _, more_up, more_down = run(name, size, 6)
  assert.is_true(more_up <= up, more_up - up .. " bytes went up")
  assert.is_true(more_down - down <= 4 * 256, more_down - down .. " bytes came down")
end

describe("examples/kmeans.lua #large", function()
  local count, rounds = 600, 3

  it("finds the centres that plain Lua does", function()
    local xs, ys = gpu.random(count, { seed = 1, normal = true }), gpu.random(count, { seed = 2, normal = true })
    xs = sequence(count, function(i) return 4 * math.cos(2 * math.pi * i / 5) + xs[i] end)
    ys = sequence(count, function(i) return 4 * math.sin(2 * math.pi * i / 5) + ys[i] end)
    local centres = sequence(10, function(c) return (c % 2 == 1 and xs or ys)[(c + 1) // 2] end)
    for _ = 1, rounds do
      local sums, sizes = sequence(10, function() return 0 end), { 0, 0, 0, 0, 0 }
      for i = 1, count do
        local function distance(k) return (xs[i] - centres[2 * k - 1]) ^ 2 + (ys[i] - centres[2 * k]) ^ 2 end
        local best = 1
        for k = 2, 5 do best = distance(k) < distance(best) and k or best end
        sums[2 * best - 1], sums[2 * best] = sums[2 * best - 1] + xs[i], sums[2 * best] + ys[i]
        sizes[best] = sizes[best] + 1
      end
      centres = sequence(10, function(c) return sums[c] / sizes[(c + 1) // 2] end)
    end
    agrees(centres, run("kmeans", count, rounds), 1e-6)
  end)

  it("stays on the device #compiled", function() stays_on_device("kmeans", count) end)
end)

describe("examples/conjugate_gradient.lua #large", function()
  local side = 15

  it("finds the temperature that relaxation in plain Lua does", function()
    local plate = sequence(side, function() return {} end)
    local function at(i, j) return plate[i] and plate[i][j] or 0 end
    for _ = 1, 600 do
      for i = 1, side do
        for j = 1, side do
          plate[i][j] = (1 / side ^ 2 + at(i - 1, j) + at(i + 1, j) + at(i, j - 1) + at(i, j + 1)) / 4
        end
      end
    end
    local steps, hottest, residual = table.unpack((run("conjugate_gradient", side)))
    assert.near(plate[8][8], hottest, 1e-8)
    assert.is_true(steps < 50 and residual < 1e-10)
  end)

  it("stays on the device #compiled", function() stays_on_device("conjugate_gradient", side) end)
end)

describe("examples/particles.lua #large", function()
  local count, side, steps = 144, 12, 8

  it("moves the particles as a search of all pairs in plain Lua does", function()
    local xs, ys = gpu.random(count, { seed = 1 }), gpu.random(count, { seed = 2 })
    local all = sequence(count, function(i) return { x = xs[i] * side, y = ys[i] * side, u = 0, v = 0 } end)
    for _ = 1, steps do
      for _, p in ipairs(all) do
        local fx, fy = 50 * (gpu.clamp(p.x, 0, side) - p.x), 50 * (gpu.clamp(p.y, 0, side) - p.y)
        for _, q in ipairs(all) do
          local distance = math.sqrt((p.x - q.x) ^ 2 + (p.y - q.y) ^ 2)
          local scale = q ~= p and distance < 1 and 50 * (1 - distance) / distance or 0
          fx, fy = fx + (p.x - q.x) * scale, fy + (p.y - q.y) * scale
        end
        p.u, p.v = p.u + fx * 0.01, p.v + fy * 0.01
      end
      for _, p in ipairs(all) do p.x, p.y = p.x + p.u * 0.01, p.y + p.v * 0.01 end
    end
    local energy, x, y = 0, 0, 0
    for _, p in ipairs(all) do
      energy, x, y = energy + (p.u ^ 2 + p.v ^ 2) / 2 / count, x + p.x / count, y + p.y / count
    end
    agrees({ energy, x, y }, run("particles", count, steps), 1e-8)
  end)

  it("stays on the device #compiled", function() stays_on_device("particles", count) end)
end)
