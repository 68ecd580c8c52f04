-- Puts elements in the order of their sorted indices. In a column that is larger than the cache, each element costs
-- a line of memory. So such columns are first laid side by side, and one line then serves several.
local core = require "gpu.core"
local columns = require "gpu.algorithm.columns"
local dtypes = require "gpu.dtypes"
local on_device = require "gpu.on_device"
local pick = require("gpu.gather").pick
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"
local unrolled = require "gpu.algorithm.unrolled"

local device = core.intrinsics
local bits_float, float_bits = core.mathematics.bits_float, core.mathematics.float_bits
local copy_element, load_run, static, unpack = device.copy_element, device["wide.load"], device.static, table.unpack

local CACHED_BYTES, LINE_BYTES = 1 << 25, 64
local WORD_OF_SIZE = { [4] = "u32", [8] = "i64" }

--- The bits of the columns' elements, a row after another. All have one size.
---@param list gpu.Array[]
---@param word gpu.Dtype
---@return gpu.Array
local function side_by_side(list, word)
  local _ <close> = on_device(list[1].device)
  return core.generate(#list[1] * #list, function(place)
    local width, bits = static(#list), 0
    unrolled(1, width, function(c)
      if (place - 1) % width == c - 1 then
        local dtype, element = list[c].dtype, copy_element(list[c], (place - 1) // width + 1)
        bits = dtypes.is_float[dtype] and float_bits(element, dtype) or element
      end
    end)
    return device[word](bits)
  end, dtypes.unchecked[word])
end

--- A stored result for each of the columns, whose count is a power of two.
---@param list gpu.Array[]
---@return gpu.Array[]
local function pick_together(list, at)
  local types = columns.dtypes(list)
  local word = WORD_OF_SIZE[dtypes.size[types[1]]]
  local rows <close> = side_by_side(list, word)
  local results = { core.map(at, function(index)
    local items = { load_run(rows, index, static(#types)) }
    unrolled(1, #items, function(c)
      items[c] = dtypes.is_float[types[c]] and bits_float(items[c], types[c]) or device[types[c]](items[c])
    end)
    return unpack(items)
  end, core.own_options { dtype = types, precision = dtypes.options[word].precision, checks = false, steps = false }) }
  core.eval(results[1])
  return results
end

--- The same, or none if the device has no room for the rows: the columns can do without them.
---@return gpu.Array[]
local function pick_together_if_room(list, at)
  local ok, outcome = pcall(pick_together, list, at)
  if not ok and not (type(outcome) == "string" and string.find(outcome, "out of memory on ", 1, true)) then
    error(outcome, 0)
  end
  return ok and outcome or {}
end

--- Lists of the columns' numbers, for those that are worth picking together.
---@param list gpu.Array[]
---@return integer[][]
local function find_groups(list)
  local groups = {}
  for size in pairs(WORD_OF_SIZE) do
    local left, width = {}, LINE_BYTES // size
    for c, column in ipairs(list) do
      left[#left + 1] = dtypes.size[column.dtype] == size and #column * size >= CACHED_BYTES and c or nil
    end
    while #left > 1 do
      while width > #left do
        width = width // 2
      end
      groups[#groups + 1], left = { unpack(left, 1, width) }, { unpack(left, width + 1) }
    end
  end
  return groups
end

---@param array gpu.Array of one dimension
---@param at gpu.Array each of its indices once
---@return gpu.Array
local function permute(array, at)
  local list = columns.of(array)
  local groups = tree.has(tree.of(array), schema.LIST) and {} or find_groups(list)
  if #groups == 0 then
    return pick(array, at)
  end
  local owned <close>, moved = columns.owner(), {}
  for _, numbers in ipairs(groups) do
    local group = {}
    for k, c in ipairs(numbers) do
      group[k] = list[c]
    end
    for k, result in ipairs(pick_together_if_room(group, at)) do
      moved[numbers[k]] = columns.own(owned, result)
    end
  end
  for c, column in ipairs(list) do
    moved[c] = moved[c] and core.copy(moved[c]) or pick(column, at)
  end
  return columns.assemble(array, moved)
end

return permute
