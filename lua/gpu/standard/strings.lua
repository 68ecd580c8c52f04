-- What runs on the device for operations on strings.

local byte, sub, unpack = string.byte, string.sub, table.unpack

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

--- string.gmatch, once its results are known.
---@param matches any[][]
---@return fun(): ...: any
function strings.each_match(matches)
  local position = 0
  return function()
    position = position + 1
    local captures = matches[position]
    if captures then
      return unpack(captures)
    end
  end
end

local function skip_spaces(text, position)
  local code = byte(text, position)
  while code and (code == 32 or code >= 9 and code <= 13) do
    position = position + 1
    code = byte(text, position)
  end
  return position
end

--- 36 if it is no digit.
local function digit_at(text, position)
  local code = byte(text, position) or 0
  local letter = code | 32
  return code >= 48 and code <= 57 and code - 48 or letter >= 97 and letter <= 122 and letter - 87 or 36
end

--- tonumber with a base.
---@param text string
---@param given number
---@return integer?
function strings.integer_in_base(text, given)
  local base = assert(math.tointeger(given), "bad argument #2 to 'tonumber' (number has no integer representation)")
  assert(base >= 2 and base <= 36, "bad argument #2 to 'tonumber' (base out of range)")
  local position = skip_spaces(text, 1)
  local sign = byte(text, position)
  local first, value = position + ((sign == 43 or sign == 45) and 1 or 0), 0
  position = first
  while digit_at(text, position) < base do
    value, position = value * base + digit_at(text, position), position + 1
  end
  if position == first or skip_spaces(text, position) <= #text then
    return nil
  end
  return sign == 45 and -value or value
end

return strings
