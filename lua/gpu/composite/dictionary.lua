-- The strings that codes stand for. A dictionary only grows, so any number of arrays can share one.
local core = require "gpu.core"
local on_device = require "gpu.on_device"

local dictionary = {}

local MAX_STRINGS = (1 << 31) - 1
local WEAK_KEYS = { __mode = "k" }

---@class gpu.Dictionary
---@field strings string[] by code + 1
---@field codes table<string, integer>
---@field copies table<gpu.Device, table> on devices, until it grows
---@field recodings table<gpu.Dictionary, gpu.Array>
---@field is_recoded? true whether another has made a recoding of its strings

---@type table<any, true>
dictionary.is = setmetatable({}, WEAK_KEYS)

---@return gpu.Dictionary
function dictionary.new()
  local self = { strings = {}, codes = {}, copies = {}, recodings = setmetatable({}, WEAK_KEYS) }
  dictionary.is[self] = true
  return self
end

--- The string's code, which it is given if it has none.
---@param self gpu.Dictionary
---@param text string
---@return integer
function dictionary.code(self, text)
  local code = self.codes[text]
  if not code then
    code = #self.strings
    if code == MAX_STRINGS then
      core.raise("an array holds at most 2^31 - 1 different strings")
    end
    self.strings[code + 1], self.codes[text] = text, code
    if next(self.copies) then
      self.copies = {}
    end
  end
  return code
end

--- An array of this dictionary's code for each of the other's strings.
---@param self gpu.Dictionary
---@param other gpu.Dictionary
---@param device gpu.Device
---@return gpu.Array
function dictionary.recoding(self, other, device)
  local recoding = self.recodings[other]
  if not recoding or #recoding ~= #other.strings or recoding.device ~= device then
    local codes = {}
    for i, text in ipairs(other.strings) do
      codes[i] = dictionary.code(self, text)
    end
    recoding = core.column(codes, #codes, "i32", device) --[[@as gpu.Array]]
    self.recodings[other], other.is_recoded = recoding, true
  end
  return recoding
end

--- The same strings, as codes of this dictionary.
---@param self gpu.Dictionary
---@param node gpu.Node of strings
---@return gpu.Array
function dictionary.recode(self, node)
  if node.part == self then
    return core.copy(node[1])
  end
  local recoding = dictionary.recoding(self, node.part, node[1].device)
  return core.map(node[1], function(code) return recoding[code + 1] or 0 end, "i32")
end

local function copy_on(self, device)
  local copy = self.copies[device]
  if not copy then
    local starts = { 0 }
    for i, text in ipairs(self.strings) do
      starts[i + 1] = starts[i] + #text
    end
    local _ <close> = on_device(device)
    copy = {
      bytes = core.frombytes(table.concat(self.strings), "u8"),
      starts = core.column(starts, #starts, "i64", device),
    }
    self.copies[device] = copy
  end
  return copy
end

local single_bytes = dictionary.new()
for byte = 0, 256 do
  dictionary.code(single_bytes, byte < 256 and string.char(byte) or "")
end

local ANSWERS = {
  bytes = function(self, device) return copy_on(self, device).bytes end,
  starts = function(self, device) return copy_on(self, device).starts end,
  count = function(self) return #self.strings end,
  code = function(self, _, text) return dictionary.code(self, text) end,
  byte_codes = function(self, device) return dictionary.recoding(self, single_bytes, device) end,
  recode = function(self, device, other)
    return type(other) == "string" and dictionary.code(self, other) or dictionary.recoding(self, other, device)
  end,
}

--- Answers a read of a device function's.
---@param question string
---@param self gpu.Dictionary
---@param device gpu.Device
---@param subject string|gpu.Dictionary
---@return any answer
---@return boolean? is_outdated whether copies or recodings made before no longer hold all its strings
function dictionary.ask(question, self, device, subject)
  if question == "new" then
    return dictionary.new()
  end
  local count, is_copied = #self.strings, self.is_recoded or next(self.copies) ~= nil
  return ANSWERS[question](self, device, subject), is_copied and #self.strings > count
end

return dictionary
