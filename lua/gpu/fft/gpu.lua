-- One pass of a Fourier transform on a GPU: each group transforms a tile of columns, in place in shared memory.
local complex = require "gpu.fft.complex"
local device = require "gpu.kernel"
local plan = require "gpu.fft.plan"
local signal = require "gpu.fft.signal"
local tile = require "gpu.fft.tile"

local static, shared, barrier, min = device.static, device.shared, device.barrier, math.min
local index, short, times = tile.index, tile.short, complex.times

-- A thread for each row, and at least one for each column.
local THREADS = plan.MAX_RADIX
local BUTTERFLIES = { 8, 7, 5, 4, 3, 2 }
-- The loads that a thread has in flight.
local BATCH = 8
local TILE_BYTES, ROOMY_SHARED_BYTES = 32 << 10, 48 << 10
-- Narrower tiles make more groups, until a row is too short to load well.
local MIN_WIDTH, ENOUGH_GROUPS = 16, 512

local function get(cells, place)
  return device.wide.load(cells, place + 1, 2)
end

local function put(cells, place, re, im)
  device.wide.store(cells, place + 1, re, im)
end

--- Shares a tile among the threads, so that neighbours take neighbouring rows, or else columns. Gives the one that
--- this thread keeps, and its first, step and limit along the other.
local function share(group, by_rows)
  local across, limit = by_rows and group.rows or group.width, by_rows and group.used or group.rows
  local kept, first, step = group.me % across, group.me // across, static(THREADS) // across
  local is_idle = first >= step or not by_rows and kept >= group.used
  return kept, is_idle and limit or first, step, limit
end

local function load(group, pass, re, im, is_real)
  local columns, batch = pass.columns, static(BATCH)
  local by_rows = columns == 1
  local kept, other, step, limit = share(group, by_rows)
  while other < limit do
    local places, x, y = {}, {}, {}
    for i = 1, batch do
      local moving = min(other + (i - 1) * step, limit - 1)
      local row, column = by_rows and kept or moving, by_rows and moving or kept
      places[i] = short(group.row_for[row + 1] * group.pitch + column)
      x[i], y[i] = signal.read(re, im, is_real, index(pass, group.origins[column + 1] + row * columns))
    end
    for i = 1, batch do
      if other + (i - 1) * step < limit then
        put(group.cells, places[i], x[i], y[i])
      end
    end
    other = other + batch * step
  end
end

--- Joins transforms of length `done`, `radix` at a time.
local function stage(group, radix, done, column, number, step)
  local count, gap = group.rows // radix, short(done * group.pitch)
  local spacing = count // done
  -- Exact for numbers up to the greatest radix, and cheaper than a division in the loop.
  local inverse = 0xffff // done + 1
  while number < count do
    local block = number * inverse >> 16
    local offset = short(number - block * done)
    local first, turn = short((block * done * radix + offset) * group.pitch + column), short(offset * spacing)
    local re, im = {}, {}
    for j = 1, radix do
      re[j], im[j] = get(group.cells, first + (j - 1) * gap)
    end
    if done > 1 then
      for j = 2, radix do
        re[j], im[j] = times(re[j], im[j], get(group.roots, (j - 1) * turn))
      end
    end
    re, im = complex.butterfly(re, im, radix)
    for k = 1, radix do
      put(group.cells, first + (k - 1) * gap, re[k], im[k])
    end
    number = number + step
  end
end

local function transform(group, stages)
  local column, first, step = share(group, false)
  local done = 1
  repeat
    local radix
    radix, stages = tile.next_stage(stages)
    for i = 1, static(#BUTTERFLIES) do
      local own = static(BUTTERFLIES[static(i)])
      if radix == own then
        stage(group, own, done, column, first, step)
      end
    end
    done = short(done * radix)
    barrier()
  until stages == 0
end

local function store(group, pass, out_re, out_im)
  local float = complex.floats[out_re.dtype]
  local stride, period = pass.stride, pass.period
  local by_rows = stride == 1
  local kept, other, step, limit = share(group, by_rows)
  while other < limit do
    local row, column = by_rows and kept or other, by_rows and other or kept
    local x, y = get(group.cells, short(row * group.pitch + column))
    if period > group.rows then
      x, y = times(x, y, complex.root(float, index(pass, row * group.turns[column + 1]), period, pass.unit))
    else
      x, y = x * pass.scale, y * pass.scale
    end
    local place = index(pass, group.destinations[column + 1] + row * stride) + 1
    out_re[place], out_im[place] = x, y
    other = other + step
  end
end

local function kernel(re, im, is_real, out_re, out_im, given, tile_cells)
  local capacity = static(tile_cells)
  local pass = tile.read_pass(given)
  local threads, dtype, index_type = static(THREADS), out_re.dtype, pass.is_small and "i32" or "i64"
  local me, rows, width = device.local_id() - 1, pass.radix, short(pass.share)
  local first = index(pass, (device.group_id() - 1) * width)
  local group = {
    me = me,
    rows = rows,
    width = width,
    used = short(min(pass.all_columns - first, width)),
    -- The spare column puts the cells of one column in different banks.
    pitch = width + 1,
    cells = shared(dtype, 2 * (capacity + threads)),
    roots = shared(dtype, 2 * threads),
    row_for = shared("u8", threads),
    origins = shared(index_type, threads),
    destinations = shared(index_type, threads),
    turns = shared(index_type, threads),
  }
  if me < rows then
    put(group.roots, me, complex.root(complex.floats[dtype], me, rows, pass.radix_unit))
    group.row_for[tile.reversed(pass.stages, me) + 1] = me
  end
  if me < group.used then
    local destination, _, turn = tile.destination(pass, first + me)
    group.origins[me + 1] = tile.origin(pass, first + me)
    group.destinations[me + 1], group.turns[me + 1] = destination, turn
  end
  barrier()
  load(group, pass, re, im, is_real)
  barrier()
  transform(group, pass.stages)
  store(group, pass, out_re, out_im)
end

---@param pass gpu.FftPass
---@param input gpu.Signal
---@param output gpu.Signal
local function run(pass, input, output)
  local bytes = output.re.device.shared_memory >= ROOMY_SHARED_BYTES and TILE_BYTES or TILE_BYTES // 2
  local capacity, width = bytes // (output.re.dtype == "f32" and 8 or 16), THREADS
  while width * pass.radix > capacity or width > MIN_WIDTH and width * ENOUGH_GROUPS > pass.all_columns do
    width = width // 2
  end
  pass.share = width
  signal.launch(input, (pass.all_columns + width - 1) // width, THREADS, kernel, output.re, output.im, pass, capacity)
end

return { butterflies = BUTTERFLIES, run = run }
