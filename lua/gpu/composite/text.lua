-- What `tostring` gives for an array of records, strings or mixed values.
local core = require "gpu.core"
local read = require "gpu.composite.read"
local schema = require "gpu.composite.schema"

local SHOWN_AT_EACH_END, SHOWN_FIELDS, SHOWN_DEPTH, SHOWN_BYTES = 4, 8, 3, 40

--- Runs no metamethod of the user's.
local function show(value, depth)
  if type(value) == "string" then
    local quoted = string.format("%q", string.sub(value, 1, SHOWN_BYTES))
    return string.gsub(quoted, "\\\n", "\\n") .. (#value > SHOWN_BYTES and "..." or "")
  elseif type(value) ~= "table" then
    return (type(value) == "number" or type(value) == "boolean") and string.gsub(tostring(value), ",", ".")
      or type(value)
  elseif depth == SHOWN_DEPTH then
    return "{...}"
  end
  local keys, pieces = {}, {}
  for key in next, value do
    keys[#keys + 1] = (type(key) == "string" or math.type(key) == "integer") and key or nil
  end
  table.sort(keys, schema.precedes)
  for i = 1, math.min(#keys, SHOWN_FIELDS) do
    local key = keys[i]
    local label = key == i and "" or type(key) == "string" and key .. " = " or "[" .. key .. "] = "
    pieces[i] = label .. show(rawget(value, key), depth + 1)
  end
  pieces[#pieces + 1] = #keys > SHOWN_FIELDS and "..." or nil
  return "{" .. table.concat(pieces, ", ") .. "}"
end

---@param array gpu.Array
---@return string
local function of(array)
  local _, state = core.identify(array)
  if not state then
    return "gpu.array (freed)"
  end
  local count, pieces, i = core.count(array), {}, 1
  while i <= count do
    pieces[#pieces + 1] = show(read.element(array, i), 0)
    if i == SHOWN_AT_EACH_END and count > 2 * SHOWN_AT_EACH_END then
      pieces[#pieces + 1], i = "...", count - SHOWN_AT_EACH_END
    end
    i = i + 1
  end
  return string.format("gpu.array %s[%s%s] on %s: {%s}", state.dtype, table.concat(array.shape, "x"),
    state.is_jagged and " jagged rows" or "", array.device.id, table.concat(pieces, ", "))
end

return { of = of }
