-- The texts in which schemas pass to and from the compiler (src/compiler/front/arrays/schema.h).
--
-- A text is a run of entries, each a letter and an integer. A node is one entry, its kind and its size; then
-- come its members, those of a record each after its key. The columns and other parts go beside the text, in
-- the same order. In the text of a result a node is followed by the number of its part, the kinds of an any,
-- or the items of a list that the function builds.
local core = require "gpu.core"

local pack, unpack, target = string.pack, string.unpack, core.intrinsics.target

local schema = {
  NIL = "n", CONSTANT = "c", ANCESTOR = "b", PLAIN = "p", ANY = "a", STRING = "s", RECORD = "r", UNION = "u",
  LIST = "l",
  -- The keys of a record's first member, and of its last if it has a list for its keys from 1 on.
  METATABLE = false, SEQUENCE = true,
  MAX_RANK = 32, MAX_COLUMNS = 128, MAX_DEPTH = 16, MAX_ALTERNATIVES = 60,
  SHORT = 16, -- the longest sequence that has a column for each item
}

local ENTRY, VARIABLE_LENGTH, BUILT_LIST = "=c1i8", -1, -2
local HAS_PART = { [schema.CONSTANT] = true, [schema.STRING] = true, [schema.LIST] = true }
local OWN_COLUMNS = { [schema.PLAIN] = 1, [schema.STRING] = 1, [schema.UNION] = 1, [schema.ANY] = 2, [schema.LIST] = 2 }

-- As the compiler numbers them.
local DTYPES = { f64 = 0, f32 = 1, i64 = 2, i32 = 3, i16 = 4, i8 = 5, u32 = 6, u16 = 7, u8 = 8, bool = 9 }
local WANT_PLAIN, WANT_FIELDS, WANTS = "\1", "\5", { any = "\2", string = "\3", record = "\4" }

local function key_text(key)
  if type(key) == "string" then
    return pack(ENTRY, "s", #key) .. key
  end
  return type(key) == "number" and pack(ENTRY, "i", key) or pack(ENTRY, key == schema.SEQUENCE and "q" or "m", 0)
end

---@param node gpu.Node
---@return string
local function dtype_name(node)
  if node.is_jagged then
    return node.part.dtype
  elseif node.kind == schema.UNION then
    for _, member in ipairs(node.members) do
      if dtype_name(member) == "record" then
        return "record"
      end
    end
  end
  local is_table = node.kind == schema.RECORD or node.kind == schema.LIST
    or node.kind == schema.CONSTANT and type(node.part) == "table"
  return is_table and "record" or node.kind == schema.STRING and "string" or "any"
end

---@param root gpu.Node
---@return string text
---@return any[] parts with the name of the dtype at 0
function schema.encode(root)
  local pieces, parts = {}, { [0] = dtype_name(root) }
  local function add(node)
    local size = node.members and #node.members or DTYPES[node.floats] or node.size or VARIABLE_LENGTH
    pieces[#pieces + 1] = pack(ENTRY, node.kind, size)
    table.move(node, 1, #node, #parts + 1, parts)
    parts[#parts + 1] = node.part
    for i = 1, node.members and #node.members or 0 do
      pieces[#pieces + 1] = node.keys and key_text(node.keys[i])
      add(node.members[i])
    end
  end
  add(root)
  return table.concat(pieces), parts
end

--- The trees of a function's results.
---@param text string
---@param parts table<integer, any> by the numbers that the text gives
---@param columns gpu.Array[]
---@param item_columns gpu.Array[]
---@param finish_list fun(list: gpu.Node, built_items?: gpu.Node)
---@return gpu.Node[]
function schema.decode(text, parts, columns, item_columns, finish_list)
  local position, taken = 1, { [columns] = 0, [item_columns] = 0 }
  local function entry()
    local letter, integer
    letter, integer, position = unpack(ENTRY, text, position)
    return integer, letter
  end
  local function take_key()
    local integer, letter = entry()
    if letter == "s" then
      position = position + integer
      return string.sub(text, position - integer, position - 1)
    end
    return letter == "i" and integer or letter == "q"
  end
  local function take_node(from)
    local size, kind = entry()
    local is_built = kind == schema.LIST and size == BUILT_LIST
    local node = { kind = kind, part = HAS_PART[kind] and not is_built and parts[entry()] or nil }
    local count = OWN_COLUMNS[kind] or 0
    table.move(from, taken[from] + 1, taken[from] + count, 1, node)
    taken[from] = taken[from] + count
    if kind == schema.ANY then
      node.floats = size == DTYPES.f32 and "f32" or "f64"
      core.kinds(node[1], (entry()))
    elseif kind == schema.ANCESTOR then
      node.size = size
    elseif kind == schema.LIST then
      finish_list(node, is_built and take_node(item_columns) or nil)
    elseif kind == schema.RECORD or kind == schema.UNION then
      node.members, node.keys = {}, kind == schema.RECORD and {} or nil
      for i = 1, size do
        if node.keys then
          node.keys[i] = take_key()
        end
        node.members[i] = take_node(from)
      end
    end
    return node
  end
  local roots = {}
  while position <= #text do
    roots[#roots + 1] = take_node(columns)
  end
  return roots
end

--- Sorts the keys of a record: integers in order, then strings by their bytes, whatever the locale.
---@param a integer|string
---@param b integer|string
---@return boolean
function schema.precedes(a, b)
  if type(a) ~= "string" or type(b) ~= "string" then
    return type(a) ~= "string" and (type(b) == "string" or a < b)
  end
  local i = 1
  while i <= #a and string.byte(a, i) == string.byte(b, i) do
    i = i + 1
  end
  return (string.byte(a, i) or -1) < (string.byte(b, i) or -1)
end

--- `a < b` on any device. The interpreter's own would compare strings by the locale, and not by their bytes.
---@return boolean
function schema.is_less(a, b)
  if target() == "lua" and type(a) == "string" and type(b) == "string" then
    return schema.precedes(a, b)
  end
  return a < b
end

--- Checks the option `dtype`, and returns it as the compiler reads it.
---@param dtype any
---@param counted? integer[] how many fields it has named so far
---@return string
function schema.describe_dtype(dtype, counted)
  if type(dtype) ~= "table" then
    return WANTS[dtype] and pack(ENTRY, WANTS[dtype], 0) or pack(ENTRY, WANT_PLAIN, DTYPES[core.dtype(dtype)])
  end
  local keys, count = {}, counted or { 0 }
  for key in next, dtype do
    if type(key) ~= "string" and math.type(key) ~= "integer" then
      core.raise("the option 'dtype' names fields by strings and integers, not by " .. core.describe(key))
    end
    keys[#keys + 1] = key
  end
  count[1] = count[1] + #keys
  if #keys == 0 or count[1] > 8 * schema.MAX_COLUMNS then
    core.raise("the option 'dtype' must be a dtype, a list of one for each result, or a table by field")
  end
  table.sort(keys, schema.precedes)
  local pieces = { pack(ENTRY, WANT_FIELDS, #keys) }
  for i, key in ipairs(keys) do
    pieces[i + 1] = key_text(key) .. schema.describe_dtype(rawget(dtype, key), count)
  end
  return table.concat(pieces)
end

---@param dtype any
---@return boolean
function schema.is_plain(dtype)
  return DTYPES[dtype] ~= nil
end

return schema
