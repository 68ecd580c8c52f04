-- The rows of a jagged array, as the lines of a reduction. Each row is one element of a gpu.generate.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local composite = require "gpu.composite.reduce"
local jagged = require "gpu.composite.jagged"
local last_not_past = require("gpu.algorithm.indices").last_not_past
local on_device = require "gpu.on_device"
local tree = require "gpu.composite.tree"

local copy_element, copy_value, min = core.intrinsics.copy_element, core.intrinsics.copy_value, math.min

-- A row is runs of runs of runs, and so on, which keeps its sum about as accurate as a pairwise one.
local RUN <const> = 16
local LEVELS <const> = 5

--- The methods are those of gpu.Lines, and take the items of all the rows.
---@class gpu.JaggedLines: gpu.Lines
---@field starts gpu.Array
---@field before integer the items that come before the first row's
local Rows = {}
Rows.__index = Rows

--- Joins the items from `first` to `last`, by parts of `size` items. `blank` is any value, and is never joined.
local function of_items(read, f, blank, first, last, size)
  local total = blank
  for start = first, last, size do
    local value
    if size == 1 then
      value = read(start)
    else
      value = of_items(read, f, blank, start, min(start + size - 1, last), size // RUN)
    end
    if start > first then
      value = copy_value(f(total, value))
    end
    total = value
  end
  return total
end

--- An empty row is given the first item, for `or_else` or `with_init` to replace.
function Rows:combine_values(array, source, f, options)
  local starts, lengths, before = self.starts, self.extent --[[@as gpu.Array]], self.before
  local steps = core.steps(options)
  if steps > 0 then
    options = core.own_options(arguments.function_options(options, options.dtype))
    options.steps = math.tointeger(min((steps + LEVELS + 0.0) * lengths:max(), 2 ^ 62))
  end
  local _ <close> = on_device(array.device)
  return core.generate(#starts, function(row)
    local first, length = copy_element(starts, row) - before + 1, copy_element(lengths, row)
    if length == 0 then
      first, length = 1, 1
    end
    local function read(index) return copy_element(array, index, source) end
    if length <= RUN then
      return of_items(read, f, read(first), first, first + length - 1, 1)
    end
    return of_items(read, f, read(first), first, first + length - 1, RUN * RUN * RUN * RUN)
  end, options)
end

function Rows:combine(array, operation)
  local items <close> = tree.flat(array)
  return self:combine_values(items, false, operation.f, operation.options)
end

function Rows:rank(array, is_beaten)
  local items <close> = tree.flat(array)
  return composite.place_of_best(items, is_beaten, nil, self)
end

local function place_in_row(index, start, before) return index - start + before end

function Rows:places(indices)
  return core.map(indices, self.starts, self.before, place_in_row)
end

function Rows:map(array, values, f)
  local starts, before = self.starts, self.before
  return core.map(array, function(item, index)
    return f(item, values[last_not_past(starts, before + index - 1)])
  end, core.own_options { index = true, steps = false, checks = false })
end

function Rows:or_else(totals, identity, lack)
  local _ <close> = totals
  local message = self.name .. ": the row is empty" .. (lack or "")
  return core.map(totals, self.extent, function(total, length)
    if length > 0 then
      return total
    elseif identity == nil then
      error(message)
    end
    return identity
  end, totals.dtype ~= "record" and totals.dtype or nil)
end

function Rows:with_init(init, totals, f, options)
  return core.map(init, totals, self.extent, function(first, total, length)
    if length == 0 then
      return first
    end
    return (f(first, total))
  end, options)
end

---@param name string the public function's
---@param array gpu.Array
---@param axis any
---@param Lines table the class of the lines of other arrays
---@return gpu.Lines
return function(name, array, axis, Lines)
  local node = tree.of(array)
  local items <close>, before = jagged.items(node)
  if axis ~= 2 or jagged.is(items) or #items.shape > 1 then
    arguments.refuse(name, "a jagged array is reduced only along axis 2, and only if that is its last: "
      .. "map a function over its 'rows' instead")
  end
  Rows.of_nothing = Lines.of_nothing
  return setmetatable({ name = name, shape = { #array }, starts = node[1], extent = node[2], before = before }, Rows)
end
