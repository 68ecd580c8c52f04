-- While an operation works on a part of a longer array, the module's own faults name their element in the whole.
local core = require "gpu.core"

local numbering = {}

---@type { count: integer, skipped: integer, outer: table? }?
local part

local Part = {
  __close = function(self) part = self.outer end,
}

--- Until the result is closed, an array of `count` elements is a part that follows `skipped` others.
---@param skipped integer
---@param count integer
---@return table
function numbering.after(skipped, count)
  part = setmetatable({ count = count, skipped = skipped, outer = part }, Part)
  return part
end

--- How many rows come before the array's own, if it is such a part.
---@param array gpu.Array
---@return integer?
function numbering.skipped(array)
  return part and part.count > 0 and core.count(array) == part.count and part.skipped // (part.count // #array) or nil
end

--- gpu.map, of arrays of one shape.
---@param array gpu.Array
---@param ... any the other arrays, the function and its options
---@return gpu.Array
function numbering.map(array, ...)
  return core.map_part(numbering.skipped(array), array, ...)
end

return numbering
