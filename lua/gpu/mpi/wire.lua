-- Plain Lua data as a message, which is a list of strings. The first describes the value. Long strings follow as they
-- are, so that an array's bytes are not copied.
local wire = {}

local pack, unpack, math_type = string.pack, string.unpack, math.type

local LONG = 1 << 12

local function write(value, pieces, message)
  local kind = type(value)
  if kind == "table" then
    pieces[#pieces + 1] = "{"
    for key, field in next, value do
      write(key, pieces, message)
      write(field, pieces, message)
    end
    pieces[#pieces + 1] = "}"
  elseif kind == "string" and #value > LONG then
    pieces[#pieces + 1], message[#message + 1] = pack("<c1I4", "l", #message + 1), value
  elseif kind == "string" then
    pieces[#pieces + 1] = pack("<c1s2", "s", value)
  elseif kind == "number" then
    pieces[#pieces + 1] = math_type(value) == "integer" and pack("<c1j", "i", value) or pack("<c1n", "n", value)
  else
    pieces[#pieces + 1] = value and "T" or "F"
  end
end

local FORMATS = { l = "<I4", s = "<s2", i = "<j", n = "<n" }

local function read(text, position, message)
  local letter = string.sub(text, position, position)
  local format = FORMATS[letter]
  if format then
    local value, following = unpack(format, text, position + 1)
    return letter == "l" and message[value] or value, following
  elseif letter ~= "{" then
    return letter == "T", position + 1
  end
  local value = {}
  position = position + 1
  while string.sub(text, position, position) ~= "}" do
    local key
    key, position = read(text, position, message)
    value[key], position = read(text, position, message)
  end
  return value, position + 1
end

---@param value any numbers, booleans, strings and tables of them, without cycles; nil arrives as false
---@return string[]
function wire.encode(value)
  local pieces, message = {}, { "" }
  write(value, pieces, message)
  message[1] = table.concat(pieces)
  return message
end

---@param message string[]
---@param position? integer where the value starts in the first string
---@return any
function wire.decode(message, position)
  return (read(message[1], position or 1, message))
end

return wire
