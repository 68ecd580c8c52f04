-- Device functions with which both schedules of a scan walk along a run.
local core = require "gpu.core"
local tuple = require "gpu.algorithm.tuple"
local unrolled = require "gpu.algorithm.unrolled"

local intrinsics, copy = core.intrinsics, tuple.copy

local prefixes = {}

--- Returns a function that takes the run's elements in turn, each with its index, and gives the prefix for each.
--- With `regroups` the run is combined by itself and then put after the carry: else a large float carry would round
--- each small element away. It then also gives the run's own total so far.
---@param combine fun(a: any, b: any, element: integer): any
---@param carry any all that comes before the run
---@param has_carry boolean false if nothing does
---@param plan { regroups: boolean, is_exclusive: boolean } an exclusive one needs a carry
---@return fun(value: any, element: integer): any, any
function prefixes.along(combine, carry, has_carry, plan)
  local regroups, is_exclusive = plan.regroups, plan.is_exclusive
  local prefix, own, has_own = copy(carry), copy(carry), false
  return function(value, element)
    local previous = prefix
    if regroups then
      if has_own then
        value = combine(own, value, element)
      end
      own, has_own, prefix = copy(value), true, copy(carry)
    end
    if has_carry then
      value = combine(prefix, value, element)
    end
    prefix, has_carry = copy(value), has_carry or not regroups
    if is_exclusive then
      return previous, copy(own)
    end
    return copy(prefix), copy(own)
  end
end

--- The prefix wrapped to fit these dtypes, and `misfit` with more bits set if that changed it. A test of each prefix
--- would cost a branch, so a run is tested as a whole, and taken again with checks if it fails.
---@param dtypes gpu.Dtype[]
---@param misfit integer
---@return any, integer
function prefixes.wrap(prefix, dtypes, misfit)
  local items = {}
  unrolled(1, intrinsics.static(#dtypes), function(c)
    local dtype, item = intrinsics.static(dtypes[c]), tuple.item(prefix, c)
    items[c] = item
    if math.type(item) == "integer" then
      items[c] = intrinsics[dtype](item)
      misfit = misfit | item ~ items[c]
    end
  end)
  return tuple.from(items), misfit
end

--- Returns a function that takes the prefixes of the run that follows `carry` in turn, each with its index, and gives
--- it wrapped. Of neighbours that do not fit, only the first is a fault, as it would be in a loop.
---@param finish gpu.Bound raises that fault
---@param plan gpu.ScanPlan
---@param first integer the index of the run's first element
---@return fun(prefix: any, element: integer): any
function prefixes.checker(finish, plan, carry, first)
  local _, last_misfit = prefixes.wrap(carry, plan.results, 0)
  last_misfit = first > 1 and not plan.is_exclusive and last_misfit or 0
  return function(prefix, element)
    local wrapped, misfit = prefixes.wrap(prefix, plan.results, 0)
    if misfit ~= 0 and last_misfit == 0 then
      tuple.apply(finish, prefix, element)
    end
    last_misfit = misfit
    return wrapped
  end
end

return prefixes
