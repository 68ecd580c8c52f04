-- gpu.save: an array to a .npy file.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local check_save = require "gpu.check_save"
local dtypes = require "gpu.dtypes"
local header = require "gpu.npy.header"
local literal = require "gpu.npy.literal"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"
local types = require "gpu.npy.types"
local utf8 = require "utf8"

local CODES_AT_ONCE = 1 << 16

local function refuse(field, why)
  return arguments.refuse("save", "a .npy file cannot hold %s, which %s",
    field and "the field '" .. field .. "'" or "this array", why)
end

--- Gives the column's type as a Python literal.
local function add_column(layout, column, code)
  column.offset, layout.size = layout.size, layout.size + column.size
  layout.columns[#layout.columns + 1] = column
  return "'" .. ((column.size == 1 or string.find(code, "^S")) and "|" or types.NATIVE) .. code .. "'"
end

--- The strings that the node has, by code. Its dictionary may have others.
local function used_strings(node)
  local used, count = {}, core.count(node[1])
  local flat <close> = core.reshape(node[1], count)
  for first = 1, count, CODES_AT_ONCE do
    local codes <close> = core.slice(flat, first, math.min(first + CODES_AT_ONCE - 1, count))
    for _, code in ipairs(core.totable(codes)) do
      used[code] = node.part.strings[code + 1]
    end
  end
  return used
end

--- One type for all the strings in a tree: NumPy's str if they are UTF-8, and otherwise its bytes.
---@return { code: string, size: integer, texts: table<gpu.Node, string[]> }
local function text_format(root, field)
  local by_node, is_unicode = {}, true
  tree.walk(root, function(node)
    by_node[node] = node.kind == schema.STRING and used_strings(node) or {}
    for _, text in pairs(by_node[node]) do
      if string.byte(text, -1) == 0 then
        refuse(field, "has a string that ends in a zero byte: NumPy would take that for padding")
      end
      is_unicode = is_unicode and utf8.len(text) ~= nil
    end
  end)
  local size = is_unicode and 4 or 1
  for _, texts in pairs(by_node) do
    for code, text in pairs(texts) do
      texts[code] = is_unicode and types.to_utf32(text) or text
      size = math.max(size, #texts[code])
    end
  end
  return { code = is_unicode and "U" .. size // 4 or "S" .. size, size = size, texts = by_node }
end

local add_type

--- A sequence is a field with a shape, so its items have one type.
local function add_sequence(layout, node, field, format)
  format = format or text_format(node, field)
  local descr, shape
  for m = 2, #node.keys do
    if node.keys[m] ~= m - 1 then
      refuse(field, "is neither a short sequence nor a record with names: save its parts apart")
    end
    local item_descr, item_shape = add_type(layout, node.members[m], field, format)
    if descr and (descr ~= item_descr or literal.tuple(shape) ~= literal.tuple(item_shape)) then
      refuse(field, "has items of different types: give them names, or one dtype")
    end
    descr, shape = item_descr, item_shape
  end
  return descr, { #node.keys - 1, table.unpack(shape) }
end

local function add_record(layout, node, field, format)
  local entries = {}
  for m = 2, #node.keys do
    local key = node.keys[m]
    if type(key) ~= "string" or not utf8.len(key) then
      refuse(field, "has fields whose keys are not names in UTF-8: name them, as in gpu.zip{x = a, y = b}")
    elseif node.members[m].kind ~= schema.NIL then
      local descr, shape = add_type(layout, node.members[m], field and field .. "." .. key or key, format)
      entries[#entries + 1] = string.format("(%s, %s%s)", literal.string(key), descr,
        #shape > 0 and ", " .. literal.tuple(shape) or "")
    end
  end
  return #entries > 0 and "[" .. table.concat(entries, ", ") .. "]" or refuse(field, "has records with no fields"), {}
end

--- Adds the node's columns to the layout. Gives their type as a Python literal, and the shape of a sequence.
function add_type(layout, node, field, format)
  if node.kind == schema.PLAIN then
    local dtype = node[1].dtype
    return add_column(layout, { array = node[1], size = dtypes.size[dtype] }, types.code_of[dtype]), {}
  elseif node.kind == schema.STRING then
    format = format or text_format(node, field)
    return add_column(layout, { array = node[1], size = format.size, texts = format.texts[node] }, format.code), {}
  elseif node.kind == schema.LIST or node.keys and node.keys[#node.keys] == schema.SEQUENCE then
    return refuse(field, "has jagged rows or long sequences: save their items and their lengths as two arrays; "
      .. "or, in place of a:rows(), save a itself")
  elseif node.kind ~= schema.RECORD then
    return refuse(field, "has nils, a mix of types, or values that are not data: give it one dtype with astype or map")
  elseif tree.first_column(node.members[1]) then
    return refuse(field, "has records of several classes: map each class to a number or a string")
  end
  return (field and node.keys[2] == 1 and add_sequence or add_record)(layout, node, field, format)
end

---@param array gpu.Array|table
---@param path string
---@param extra? any
local function save(array, path, extra)
  check_save("save", "npy", array, path, extra)
  local copy <close> = type(array) == "table" and core.fromtable(array)
  array = copy or arguments.array("save", array)
  local layout = { size = 0, columns = {} }
  local descr = add_type(layout, tree.of(array))
  local file <close> = core.create_file("save", path)
  core.write_text(file, header.encode(descr, array.shape))
  core.write_columns(file, layout.columns, layout.size)
  core.commit_file(file)
end

return { save = save }
