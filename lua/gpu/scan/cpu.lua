-- A scan's passes on a CPU: each work-item takes one contiguous tile.
local device = require "gpu.kernel"
local prefixes = require "gpu.scan.prefixes"
local tuple = require "gpu.algorithm.tuple"

local static, min = device.static, math.min

-- A tile is BLOCKS blocks. Floats are combined block by block, which keeps sums about as accurate as pairwise ones.
local BLOCK, BLOCKS = 64, 64

local function fold(source, combine, first, last)
  local value = tuple.of(source(first))
  for i = first + 1, last do
    value = combine(value, tuple.of(source(i)), i)
  end
  return value
end

---@param plan gpu.ScanPlan
---@param pass gpu.ScanPass
local function kernel(source, operator, finish, start, plan, outputs, totals, pass)
  local size, tile = static(plan.tile), device.group_id()
  local block = plan.regroups and static(BLOCK) or size
  local before, last = (tile - 1) * size, min(tile * size, #source)
  local function combine(a, b, i)
    return tuple.combine(operator, a, b, i * pass.span)
  end

  if pass.only_totals == 1 then
    local total = tuple.of(start())
    for b = 0, size // block - 1 do
      local first = before + b * block + 1
      local value = fold(source, combine, first, first + block - 1)
      if b > 0 then
        value = combine(total, value, first + block - 1)
      end
      total = value
    end
    tuple.store(totals, tile, total)
    return
  end

  local carry, has_carry = tuple.of(start()), pass.has_start == 1
  if tile > 1 then
    local earlier = tuple.load(totals, tile - 1)
    if has_carry then
      earlier = combine(carry, earlier, before)
    end
    carry, has_carry = earlier, true
  end
  local after_block = prefixes.along(combine, carry, has_carry, { regroups = true, is_exclusive = false })
  for first = before + 1, last, block do
    local advance, own, misfit = prefixes.along(combine, carry, has_carry, plan), tuple.copy(carry), 0
    for i = first, min(first + block - 1, last) do
      local prefix
      prefix, own = advance(tuple.of(source(i)), i)
      prefix, misfit = prefixes.wrap(prefix, plan.results, misfit)
      tuple.store(outputs, i, prefix)
    end
    local advance_again = prefixes.along(combine, carry, has_carry, plan)
    local checked = prefixes.checker(finish, plan, carry, first)
    for i = first, misfit == 0 and 0 or min(first + block - 1, last) do
      checked((advance_again(tuple.of(source(i)), i)), i)
    end
    if plan.regroups and first + block <= last then
      carry, has_carry = after_block(own, first + block - 1), true
    end
  end
end

return {
  kernel = kernel,
  ---@param plan gpu.ScanPlan
  lay_out = function(plan)
    plan.threads, plan.tile = 1, BLOCK * BLOCKS
  end,
}
