-- The device function that both schedules of a scan walk along a run with.
local copy = require("gpu.algorithm.tuple").copy

--- Returns a function that takes the run's elements in turn, each with its index, and gives the prefix for each.
--- With `regroups` the run is combined by itself and then put after the carry: else a large float carry would round
--- each small element away. It then also gives the run's own total so far.
---@param combine fun(a: any, b: any, element: integer): any
---@param carry any all that comes before the run
---@param has_carry boolean false if nothing does
---@param regroups boolean
---@param is_exclusive boolean needs a carry
---@return fun(value: any, element: integer): any, any
return function(combine, carry, has_carry, regroups, is_exclusive)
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
