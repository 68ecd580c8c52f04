-- A scatter without a function, in which the last value for an index wins.
--
-- A CPU runs the loop. A GPU first finds the winners, by an atomic maximum over the places of the indices.
local core = require "gpu.core"
local columns = require "gpu.algorithm.columns"
local construct = require "gpu.construct"
local device = require "gpu.kernel"
local dtypes = require "gpu.dtypes"
local gather = require "gpu.gather"
local indices = require "gpu.algorithm.indices"
local modify = require "gpu.modify"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local replace = {}

local atomic = device.atomic

local OWN = core.own_options { checks = false, steps = false }
local GOLDEN <const> = 0x9E3779B97F4A7C15
local ROWS_PER_INDEX = 4 -- with more, a hash table is smaller than a slot for each row

--- The place of the last occurrence of each index, in any order, and zeros.
---@return gpu.Array
local function find_winners(at, rows)
  local count = #at
  local is_hashed, bits = rows > ROWS_PER_INDEX * count, 65 - core.mathematics.clz(count)
  local winners = core.zeroed(is_hashed and 1 << bits or rows, count < 1 << 32 and "u32" or "i64", at.device)
  core.each(count, function(rank)
    -- The later go first, so that most of the others only read that they have lost.
    local i = #at + 1 - rank
    local slot = is_hashed and (at[i] * GOLDEN >> 64 - bits) + 1 or at[i]
    local held = atomic.load(winners, slot)
    while is_hashed do
      if held == 0 then
        held = atomic.cas(winners, slot, 0, i)
      end
      if held == 0 then
        return
      elseif at[held] == at[i] then
        break
      end
      slot = (slot & #winners - 1) + 1
      held = atomic.load(winners, slot)
    end
    if held < i then
      atomic.max(winners, slot, i)
    end
  end, OWN)
  return winners
end

--- Where element k of the values for place i lies, if those are a row for each index, one row, or one element.
---@param values? gpu.Array
---@param width integer
---@return fun(i: integer, k: integer): integer
function replace.locator(values, width)
  local count = values and #values or 1
  local row_step, step = count > width and width or 0, count > 1 and 1 or 0
  return function(i, k) return (i - 1) * row_step + (k - 1) * step + 1 end
end

local function in_order(at, width, is_flat, column, values, locate)
  for i = 1, #at do
    for k = 1, is_flat and 1 or width do
      column[(at[i] - 1) * width + k] = values[locate(i, k)]
    end
  end
end

--- `winners` is false if it does not matter who wins.
local function write_column(column, values, at, width, winners)
  local locate, split = replace.locator(values, width), indices.splitter(width)
  if not core.on_gpu(column) then
    return core.launch(column, 1, 1, in_order, at, width, width == 1, column, values, locate)
  end
  core.each(#(winners or at) * width, function(number)
    local slot, k = split(number)
    local i = winners and winners[slot] or slot
    if i > 0 then
      column[(at[i] - 1) * width + k] = values[locate(i, k)]
    end
  end, OWN)
end

--- Takes all the memory that writing the values needs, and adds to `writes` a function that writes each column.
local function prepare(writes, owned, target, values, at, width, winners)
  if not winners and #values > width and core.on_gpu(at) then
    winners = columns.own(owned, find_winners(at, #target // width))
  end
  local function prepare_node(node, source)
    if node.kind == schema.LIST then
      local places = columns.own(owned, gather.places_of_items(node, at, width))
      return #places > 0 and prepare(writes, owned, node.part, source.part, core.eval(places), 1)
    end
    for c, column in ipairs(node) do
      core.make_writable(column)
      writes[#writes + 1] = function() write_column(column, source[c], at, width, winners) end
    end
    if node.kind == schema.ANY then
      core.kinds(node[1], core.kinds(source[1]))
    end
    for m, member in ipairs(node.members or {}) do
      prepare_node(member, source.members[m])
    end
  end
  prepare_node(tree.of(target), tree.of(values))
end

--- Writes stored values that have the target's columns, and whose lists have the lengths of those that they replace.
--- If memory runs out, no column has changed.
---@param target gpu.Array
---@param values gpu.Array
---@param at gpu.Array
---@param width integer
---@param winners? gpu.Array if they are known: the last place of each index, and any zeros
function replace.write(target, values, at, width, winners)
  local writes, owned <close> = {}, columns.owner()
  prepare(writes, owned, target, values, at, width, winners)
  for _, write in ipairs(writes) do
    write()
  end
end

--- The values with the target's columns. Raises if any is at fault, or does not fit.
---@param job gpu.Scattering
---@param at gpu.Array where they go
---@param values? gpu.Array or else the job's one value
---@return gpu.Array
function replace.fitted(job, at, values)
  local target = job.target
  local fitted
  if tree.has(tree.of(target), schema.LIST) then
    local rows <close> = tree.reshape(target, { job.rows, job.width })
    local old <close> = gather.pick(rows, at)
    fitted = tree.flat(old)
  elseif not core.state(values) and not core.state(target) then
    fitted = values and dtypes.convert("scatter", values, target.dtype)
      or construct.constant("scatter", 1, job.value, target.dtype)
    values = fitted
  else
    fitted = tree.lift(target, function(column) return core.empty(values and #values or 1, column.dtype, column) end,
      tree.copy)
  end
  columns.own(job.owned, fitted)
  if not values then
    modify.fill(fitted, job.value)
  elseif #values < #fitted then
    local count = #values
    local cycle <close> = core.generate(#fitted, function(i) return (i - 1) % count + 1 end)
    local repeated <close> = gather.pick(values, cycle)
    modify.assign(fitted, repeated)
  elseif values ~= fitted then
    modify.assign(fitted, values)
  end
  tree.settle(fitted)
  return fitted
end

---@param job gpu.Scattering
function replace.run(job)
  replace.write(job.target, replace.fitted(job, job.at, job.values), job.at, job.width)
end

return replace
