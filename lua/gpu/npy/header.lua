-- What comes before the elements in a .npy file: a magic string, a version, a length, and a Python dictionary.
local literal = require "gpu.npy.literal"
local utf8 = require "utf8"

local header = {}

local MAGIC = "\x93NUMPY"
local LENGTH_FORMATS = { "<I2", "<I4", "<I4" } -- by version
local UTF8_VERSION = 3 -- the others are in Latin-1
local LONGEST_PREFIX, MAX_BYTES = 12, 1 << 20
local ALIGNMENT, GROWTH_DIGITS = 64, 21 -- NumPy leaves room for the first count to grow

local PICKLE = "it is a Python pickle, not a .npy file: write it with numpy.save"
local OTHER_FORMATS = {
  ["^PK[\3\5]"] = "it is a .npz archive: unzip it, and load the .npy files inside",
  ["^\x1F\x8B"] = "it is compressed with gzip: decompress it first",
  ["^\x80[\2-\5]"] = PICKLE,
  ["^cnumpy%."] = PICKLE,
  ["^\x89PNG"] = 'it is a PNG file: use require("gpu.image").load',
  ["^$"] = "the file is empty",
}

local function check_magic(prefix, refuse)
  for pattern, why in pairs(OTHER_FORMATS) do
    if string.find(prefix, pattern) then
      refuse("%s", why)
    end
  end
  if string.sub(prefix, 1, #MAGIC) ~= string.sub(MAGIC, 1, #prefix) then
    refuse("it is not a .npy file")
  end
end

--- The dictionary's text in UTF-8, and where the elements start.
local function read_text(read, size, refuse)
  local function need(bytes)
    return bytes <= size or refuse("the file is cut short, within its header")
  end
  local prefix = read(0, math.min(size, LONGEST_PREFIX))
  check_magic(prefix, refuse)
  need(LONGEST_PREFIX)
  local version, minor, position = string.unpack("BB", prefix, #MAGIC + 1)
  if not LENGTH_FORMATS[version] or minor ~= 0 then
    refuse("it has version %d.%d of the .npy format, and only 1.0, 2.0 and 3.0 are known", version, minor)
  end
  local length, first = string.unpack(LENGTH_FORMATS[version], prefix, position)
  need(first - 1 + length)
  if length > MAX_BYTES then
    refuse("its header has %d bytes, and the limit is 1 MiB", length)
  end
  local text = read(first - 1, length)
  -- A header ends in "\n". With "\r" put before that, it would still parse, and every element would be shifted.
  if string.sub(text, -1) == "\r" then
    refuse("its line endings were changed, as if it were text: copy it again in binary mode")
  end
  if version ~= UTF8_VERSION then
    text = string.gsub(text, "[\x80-\xFF]", function(byte) return utf8.char(string.byte(byte)) end)
  elseif not utf8.len(text) then
    refuse("its header is damaged: it is not UTF-8")
  end
  return text, first - 1 + length
end

--- Whether it is a tuple of counts.
---@param value any
---@return boolean
function header.is_shape(value)
  local is_shape = type(value) == "table" and value.bracket == "("
  for i = 1, is_shape and #value or 0 do
    is_shape = is_shape and type(value[i]) == "number" and value[i] >= 0
  end
  return is_shape
end

---@param read fun(offset: integer, bytes: integer): string
---@param size integer of the file
---@param refuse fun(format: string, ...: any) raises
---@return { descr: any, fortran_order: boolean, shape: number[] }
---@return integer offset of the elements
function header.read(read, size, refuse)
  local text, offset = read_text(read, size, refuse)
  local dictionary, entries = literal.parse(text, refuse), {}
  if type(dictionary) ~= "table" or dictionary.bracket ~= "{" then
    refuse("its header is damaged: it is not a dictionary")
  end
  for i = 1, #dictionary, 2 do
    local key = dictionary[i]
    if key ~= "descr" and key ~= "fortran_order" and key ~= "shape" then
      refuse("its header is damaged: it has a key other than 'descr', 'fortran_order' and 'shape'")
    end
    entries[key] = dictionary[i + 1]
  end
  if not entries.descr then
    refuse("its header is damaged: it has no 'descr'")
  elseif type(entries.fortran_order) ~= "boolean" then
    refuse("its header is damaged: 'fortran_order' must be True or False")
  elseif not header.is_shape(entries.shape) then
    refuse("its header is damaged: 'shape' must be a tuple of counts")
  end
  return entries, offset
end

local function wrap(text, version)
  local format = LENGTH_FORMATS[version]
  local padding = ALIGNMENT - (#MAGIC + 2 + string.packsize(format) + #text + 1) % ALIGNMENT
  local length = #text + padding + 1
  return length < 1 << 8 * string.packsize(format)
    and MAGIC .. string.pack("BB" .. format, version, 0, length) .. text .. string.rep(" ", padding) .. "\n"
end

--- The bytes that numpy.save writes, in the oldest version that can hold them.
---@param descr string a Python literal, in UTF-8
---@param shape integer[]
---@return string
function header.encode(descr, shape)
  local text = string.format("{'descr': %s, 'fortran_order': False, 'shape': %s, }%s", descr, literal.tuple(shape),
    string.rep(" ", GROWTH_DIGITS - #tostring(shape[1])))
  if string.find(text, "[\xC4-\xFF]") then
    return wrap(text, UTF8_VERSION) --[[@as string]]
  end
  text = string.gsub(text, "[\xC2\xC3].", function(character) return string.char(utf8.codepoint(character)) end)
  return wrap(text, 1) or wrap(text, 2) --[[@as string]]
end

return header
