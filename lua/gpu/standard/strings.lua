-- What runs on the device for operations on strings.

---@type table<string, function>
local strings = {}

--- One step of table.concat.
---@param text string so far
---@param list table
---@param separator string
---@param index integer
---@param last integer
---@return string
local function join_item(text, list, separator, index, last)
  local item = list[index]
  if type(item) ~= "string" and type(item) ~= "number" then
    error("invalid value (" .. type(item) .. ") at index " .. index .. " in table for 'concat'")
  end
  return text .. item .. (index < last and separator or "")
end

strings.join_item = join_item

---@param text string
---@param list table
---@param separator string
---@param first integer
---@param last integer
---@return string
function strings.join_items(text, list, separator, first, last)
  for index = first, last do
    text = join_item(text, list, separator, index, last)
  end
  return text
end

return strings
