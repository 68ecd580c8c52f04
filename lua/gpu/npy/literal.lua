-- Python's literals, as far as the header of a .npy file uses them.
local utf8 = require "utf8"

local literal = {}

local MAX_DEPTH = 64
local ESCAPED = { n = "\n", r = "\r", t = "\t", ["\\"] = "\\", ["'"] = "'", ['"'] = '"' }
local ESCAPES = { ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t", ["\\"] = "\\\\" }
local HEX_DIGITS = { x = 2, u = 4, U = 8 }
local CLOSERS = { ["("] = ")", ["["] = "]", ["{"] = "}" }
local WORDS = { True = true, False = false }

--- A tuple, a list or a dictionary; the last has keys and values in turn.
---@class gpu.npy.Collection
---@field bracket "("|"["|"{"
---@field [integer] any

---@param text string in UTF-8
---@param refuse fun(format: string, ...: any) raises
---@return string|number|boolean|gpu.npy.Collection # an integer too large for Lua is a float
function literal.parse(text, refuse)
  local position = 1

  local function expect(found, what)
    return found or refuse("its header is damaged: expected %s at byte %d of it", what, position)
  end

  local function take(pattern)
    local _, last, found = string.find(text, pattern, position)
    position = (last or position - 1) + 1
    return found
  end

  local function skip_space()
    position = string.find(text, "[^ \t\r\n\f]", position) or #text + 1
  end

  local function take_mark(mark)
    skip_space()
    return take("^(%" .. mark .. ")")
  end

  local function take_escape()
    local letter = expect(take "^\\([nrt\\'\"xuU])", "an escape")
    if ESCAPED[letter] then
      return ESCAPED[letter]
    end
    local code = tonumber(expect(take("^(" .. string.rep("%x", HEX_DIGITS[letter]) .. ")"), "hexadecimal digits"), 16)
    return utf8.char(expect(code <= 0x10FFFF and code, "a character"))
  end

  local function take_string(quote)
    local pieces = {}
    while true do
      pieces[#pieces + 1] = take("^([^\\\n" .. quote .. "]*)")
      if take("^(" .. quote .. ")") then
        return table.concat(pieces)
      end
      expect(string.sub(text, position, position) == "\\", "the end of a string")
      pieces[#pieces + 1] = take_escape()
    end
  end

  local function take_value(depth)
    skip_space()
    local bracket = take "^([(%[{])"
    if not bracket then
      -- Python 2 wrote u'name' and 3L.
      local quote = take "^u?(['\"])"
      local value = quote and take_string(quote) or tonumber(take "^(%-?%d+)L?" or "")
      local word = not value and take "^([TF][a-z]+)"
      expect(value or WORDS[word] ~= nil, "a value")
      return value or WORDS[word]
    elseif depth == MAX_DEPTH then
      refuse("its header is nested over %d deep", MAX_DEPTH)
    end
    local items, closer = { bracket = bracket }, CLOSERS[bracket]
    while not take_mark(closer) do
      items[#items + 1] = take_value(depth + 1)
      if bracket == "{" then
        expect(take_mark ":", "':'")
        items[#items + 1] = take_value(depth + 1)
      end
      if not take_mark "," then
        expect(take_mark(closer), "',' or '" .. closer .. "'")
        if bracket == "(" and #items == 1 then
          return items[1] -- with no comma it is no tuple
        end
        break
      end
    end
    return items
  end

  local value = take_value(0)
  skip_space()
  expect(position > #text, "the end")
  return value
end

--- As Python's `repr` writes it.
---@param text string in UTF-8
---@return string
function literal.string(text)
  local quote = string.find(text, "'", 1, true) and not string.find(text, '"', 1, true) and '"' or "'"
  return quote .. string.gsub(text, utf8.charpattern, function(character)
    local code = utf8.codepoint(character, 1, 1, true)
    local is_unprintable = code < 0x20 or code >= 0x7F and code <= 0xA0 or code == 0xAD
    return ESCAPES[character] or character == quote and "\\" .. quote
      or is_unprintable and string.format("\\x%02x", code)
  end) .. quote
end

---@param counts integer[]
---@return string
function literal.tuple(counts)
  return "(" .. table.concat(counts, ", ") .. (#counts == 1 and ",)" or ")")
end

return literal
