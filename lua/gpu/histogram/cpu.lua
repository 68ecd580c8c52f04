-- A histogram on a CPU: each work-item counts one contiguous chunk in a row of its own, and the rows are added up.
local core = require "gpu.core"
local device = require "gpu.kernel"
local dtypes = require "gpu.dtypes"

local min, max = math.min, math.max

-- A row of 8-byte counts is to be small beside its chunk, whose elements may be single bytes.
local MIN_CHUNK, ELEMENTS_PER_BIN, ROWS_PER_CORE = 1 << 15, 256, 4

local function kernel(source, bin_of, bins, chunk, rows)
  local before = device.group_id() - 1
  local row = before * bins + 1
  for i = before * chunk + 1, min((before + 1) * chunk, #source) do
    local bin = bin_of(source(i))
    if bin < bins then
      rows[row + bin] = rows[row + bin] + 1
    end
  end
end

---@param array gpu.Array
---@param bins integer
---@param bin_of gpu.Bound
---@return gpu.Array
return function(array, bins, bin_of)
  local length = core.count(array)
  local worth = length // max(MIN_CHUNK, bins * ELEMENTS_PER_BIN)
  local count = max(min(worth, array.device.compute_units * ROWS_PER_CORE), 1)
  local source <close> = core.bind_array(array)
  local rows <close> = core.zeroed(count * bins, "i64", array.device)
  core.launch(array, count, 1, kernel, source, bin_of, bins, (length + count - 1) // count, rows)
  if count == 1 then
    return core.copy(rows)
  end
  return core.eval(core.generate(bins, function(bin)
    local total = 0
    for place = bin, #rows, bins do
      total = total + rows[place]
    end
    return total
  end, dtypes.unchecked.i64))
end
