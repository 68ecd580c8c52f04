-- A place in the elements of an array, such as field `pos.x` of every one, and its name in a message.
local core = require "gpu.core"
local schema = require "gpu.composite.schema"

local places = {}

---@class gpu.Place
---@field job { device: gpu.Device, floats: gpu.Dtype, source?: table, columns: integer, nodes: integer,
--- is_input?: boolean, is_lenient?: boolean } the last if the dtype may name what is not there
---@field values any[]
---@field count integer
---@field owners? table[] the table that each value is in; there is no value where this has none
---@field outer? gpu.Place
---@field depth integer
---@field name fun(i: integer): string of value i, for a message
---@field wanted? gpu.Dtype|table
---@field is_inherited? boolean the dtype is a whole record's, and is only for the fields that it suits
---@field is_element? boolean
---@field is_metatable? boolean
---@field tables? table[] those that became records or lists here
---@field table_set? table<table, boolean>
---@field times? number over that its lists repeat
---@field multiplyings? integer the levels of lists, down to here, at which that has doubled

--- Raises, naming value i.
---@param place gpu.Place
---@param format string
function places.refuse(place, i, format, ...)
  core.raise(place.name(i) .. " " .. string.format(format, ...))
end

--- The name of a field, to follow that of its table.
---@param key integer|string|boolean
---@return string
function places.key_name(key)
  if type(key) == "string" then
    return string.format(string.find(key, "^[%a_][%w_]*$") and ".%s" or "[%q]", string.sub(key, 1, 60))
  end
  return key == schema.SEQUENCE and "" or key == schema.METATABLE and ".<metatable>" or string.format("[%d]", key)
end

--- "element 3" and ".x" make "element [3].x".
---@param outer string
---@param suffix string
---@return string
function places.inner_name(outer, suffix)
  return string.gsub(outer, "^element (%d+)$", "element [%1]") .. suffix
end

--- Completes `inner` as a place within this one.
---@param place gpu.Place
---@param inner table
---@param wanted? gpu.Dtype|table
---@return gpu.Place
function places.within(place, inner, wanted)
  inner.job, inner.outer, inner.depth = place.job, place, place.depth + 1
  inner.count = inner.count or place.count
  inner.wanted = wanted
  return inner
end

return places
