-- What runs on the device for operations on strings.

local sub = string.sub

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

--- string.find of plain text.
---@param text string
---@param wanted string
---@param offset integer the count of bytes to skip
---@return integer? first
---@return integer? last
function strings.find_plainly(text, wanted, offset)
  for before = offset, #text - #wanted do
    if sub(text, before + 1, before + #wanted) == wanted then
      return before + 1, before + #wanted
    end
  end
  return nil
end

--- string.gmatch with the pattern ".".
---@param text string
---@return fun(): string?
function strings.characters(text)
  local position = 0
  return function()
    if position < #text then
      position = position + 1
      return sub(text, position, position)
    end
  end
end

return strings
