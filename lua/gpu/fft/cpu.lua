-- One pass of a Fourier transform on a CPU: each work-item copies tiles of columns to memory of its own, which stays
-- in the cache, and transforms them there. Every inner loop runs along a row, so it vectorises.
local core = require "gpu.core"
local complex = require "gpu.fft.complex"
local device = require "gpu.kernel"
local plan = require "gpu.fft.plan"
local signal = require "gpu.fft.signal"
local tile = require "gpu.fft.tile"

local static, min, target = device.static, math.min, core.intrinsics.target
local index, short, times = tile.index, tile.short, complex.times

local MAX_RADIX, BUTTERFLIES = plan.MAX_RADIX, { 7, 5, 4, 3, 2 }
local WIDTH = { f32 = 32, f64 = 16 }
local GROUPS_PER_CORE = 8

--- A table is much quicker in the interpreter.
local function scratch(dtype, count)
  return target() == "lua" and {} or device.private(dtype, count)
end

--- The columns that a loop along a row takes. A constant count makes the best code.
local function lanes(work, used)
  return target() == "lua" and used or work.width
end

local function load(work, pass, first, used, re, im, is_real)
  local columns, column = pass.columns, 0
  while column < used do
    local origin, run = tile.origin(pass, first + column)
    run = short(min(run, used - column))
    for row = 0, work.rows - 1 do
      local from, to = origin + row * columns, work.row_for[row + 1] * work.width + column + 1
      for i = 0, run - 1 do
        work.re[to + i], work.im[to + i] = signal.read(re, im, is_real, from + i)
      end
    end
    column = short(column + run)
  end
end

local function butterflies_of_four(work, first, gap, turn, count)
  for lane = 1, count do
    local re, im = { work.re[first + lane] }, { work.im[first + lane] }
    for j = 1, 3 do
      local place, root = first + j * gap + lane, j * turn + 1
      re[j + 1], im[j + 1] = times(work.re[place], work.im[place], work.cos[root], work.sin[root])
    end
    re, im = complex.butterfly(re, im, 4)
    for k = 0, 3 do
      work.spare_re[k * work.width + lane], work.spare_im[k * work.width + lane] = re[k + 1], im[k + 1]
    end
  end
end

--- By the definition. Code for each radix would be a little quicker, and take twice as long to build.
local function butterflies_of_any(work, first, gap, turn, count, radix)
  for k = 0, radix - 1 do
    local spare, step, root = k * work.width, turn + k * (work.rows // radix), 0
    for lane = 1, count do
      work.spare_re[spare + lane], work.spare_im[spare + lane] = work.re[first + lane], work.im[first + lane]
    end
    for j = 1, radix - 1 do
      root = short(root + step) % work.rows
      for lane = 1, count do
        local place, sum = first + j * gap + lane, spare + lane
        local x, y = times(work.re[place], work.im[place], work.cos[root + 1], work.sin[root + 1])
        work.spare_re[sum], work.spare_im[sum] = work.spare_re[sum] + x, work.spare_im[sum] + y
      end
    end
  end
end

--- Joins transforms of length `done`, `radix` at a time. The results pass through spare rows, since the device's
--- compiler cannot tell that the tile's rows do not overlap.
local function stage(work, radix, done, count)
  local width, spacing = work.width, work.rows // radix // done
  local gap = done * width
  for number = 0, short(spacing * done) - 1 do
    local offset = number % done
    local first, turn = short(((number - offset) * radix + offset) * width), short(offset * spacing)
    if radix == 4 then
      butterflies_of_four(work, first, gap, turn, count)
    else
      butterflies_of_any(work, first, gap, turn, count, radix)
    end
    for k = 0, radix - 1 do
      for lane = 1, count do
        local from, to = k * width + lane, first + k * gap + lane
        work.re[to], work.im[to] = work.spare_re[from], work.spare_im[from]
      end
    end
  end
end

local function transform(work, stages, used)
  local done = 1
  repeat
    local radix
    radix, stages = tile.next_stage(stages)
    stage(work, radix, done, lanes(work, used))
    done = short(done * radix)
  until stages == 0
end

--- Multiplies by the roots that join this pass to the next.
local function twist(work, pass, first, used)
  local period = pass.period
  for column = 1, used do
    work.turns[column] = select(3, tile.destination(pass, first + column - 1))
  end
  for row = 1, work.rows - 1 do
    for lane = 1, lanes(work, used) do
      local place = row * work.width + lane
      local cos, sin = complex.root(work.float, index(pass, row * work.turns[lane]), period, pass.unit)
      work.re[place], work.im[place] = times(work.re[place], work.im[place], cos, sin)
    end
  end
end

local function store(work, pass, first, used, out_re, out_im)
  local stride, scale, column = pass.stride, pass.scale, 0
  while column < used do
    local destination, run = tile.destination(pass, first + column)
    run = short(min(run, used - column))
    if stride == 1 then
      for row = 0, work.rows - 1 do
        local from, to = row * work.width + column + 1, destination + row + 1
        out_re[to], out_im[to] = work.re[from] * scale, work.im[from] * scale
      end
    else
      for row = 0, work.rows - 1 do
        local from, to = row * work.width + column + 1, destination + row * stride + 1
        for i = 0, run - 1 do
          out_re[to + i], out_im[to + i] = work.re[from + i] * scale, work.im[from + i] * scale
        end
      end
    end
    column = short(column + run)
  end
end

local function kernel(re, im, is_real, out_re, out_im, given)
  local pass = tile.read_pass(given)
  local dtype, rows, most_rows = out_re.dtype, pass.radix, static(MAX_RADIX)
  local width, spare_rows = static(WIDTH[dtype]), static(BUTTERFLIES[1])
  local work = {
    float = complex.floats[dtype],
    rows = rows,
    width = width,
    re = scratch(dtype, most_rows * width),
    im = scratch(dtype, most_rows * width),
    spare_re = scratch(dtype, spare_rows * width),
    spare_im = scratch(dtype, spare_rows * width),
    cos = scratch(dtype, most_rows),
    sin = scratch(dtype, most_rows),
    row_for = scratch("u8", most_rows),
    turns = scratch(pass.is_small and "i32" or "i64", width),
  }
  for row = 0, rows - 1 do
    work.cos[row + 1], work.sin[row + 1] = complex.root(work.float, row, rows, pass.radix_unit)
    work.row_for[tile.reversed(pass.stages, row) + 1] = row & 0xff
  end
  local first = index(pass, (device.group_id() - 1) * pass.share)
  local limit = index(pass, min(first + pass.share, pass.all_columns))
  while first < limit do
    local used = short(min(limit - first, width))
    load(work, pass, first, used, re, im, is_real)
    transform(work, pass.stages, used)
    if pass.period > rows then
      twist(work, pass, first, used)
    end
    store(work, pass, first, used, out_re, out_im)
    first = first + width
  end
end

---@param pass gpu.FftPass
---@param input gpu.Signal
---@param output gpu.Signal
local function run(pass, input, output)
  local width, groups = WIDTH[output.re.dtype], output.re.device.compute_units * GROUPS_PER_CORE
  pass.share = (pass.all_columns + groups * width - 1) // (groups * width) * width
  signal.launch(input, (pass.all_columns + pass.share - 1) // pass.share, 1, kernel, output.re, output.im, pass)
end

return { butterflies = BUTTERFLIES, run = run }
