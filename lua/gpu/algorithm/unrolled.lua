-- A loop for device functions that index tables by its counter. The compiler unrolls a `for` too, but only after
-- trying it as a loop, and again for each attempt at a loop around it.

--- Calls `body` with each integer from `first` to `last`, which are constants.
---@param first integer
---@param last integer
---@param body fun(i: integer)
local function unrolled(first, last, body)
  if first == last then
    body(first)
  elseif first < last then
    local middle = (first + last) // 2
    unrolled(first, middle, body)
    unrolled(middle + 1, last, body)
  end
end

return unrolled
