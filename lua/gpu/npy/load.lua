-- gpu.load: an array from a .npy file.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local dictionary = require "gpu.composite.dictionary"
local dtypes = require "gpu.dtypes"
local header = require "gpu.npy.header"
local literal = require "gpu.npy.literal"
local schema = require "gpu.composite.schema"
local transpose = require("gpu.rearrange").transpose
local tree = require "gpu.composite.tree"
local types = require "gpu.npy.types"

local MAX_RANK, MAX_ELEMENTS, SHOWN_BYTES = schema.MAX_RANK, 1 << 48, 40

--- What is known of an item of the file, while its 'descr' is read.
---@class gpu.npy.Layout
---@field size integer of the fields so far
---@field columns gpu.Column[]
---@field nodes gpu.Node[] the owner of each column
---@field refuse fun(format: string, ...: any): any

local function shown(text)
  return literal.string(string.match(text, "^" .. string.rep(".?", SHOWN_BYTES) .. "[\x80-\xBF]*"))
end

local function refuse_descr(layout)
  return layout.refuse("its header is damaged: 'descr' must be a type, or a list of fields")
end

local function advance(layout, bytes)
  if bytes > MAX_ELEMENTS - layout.size then
    layout.refuse("its header claims over 2^48 bytes for one element")
  end
  layout.size = layout.size + bytes
end

local function add_column(layout, node, column)
  local number = #layout.columns + 1
  if number > schema.MAX_COLUMNS then
    layout.refuse("its records have over %d columns, which is an array's limit: save long fields apart",
      schema.MAX_COLUMNS)
  end
  column.offset, layout.columns[number], layout.nodes[number] = layout.size, column, node
  advance(layout, column.size)
  return node
end

local function add_text(layout, size, order)
  local strings = dictionary.new()
  local codes = setmetatable({}, {
    __index = function(known, bytes)
      local text = types.decode_text(bytes, order) or layout.refuse("it has a string that is not Unicode")
      known[bytes] = dictionary.code(strings, text)
      return known[bytes]
    end,
  })
  return add_column(layout, { kind = schema.STRING, part = strings }, { dtype = "i32", size = size, texts = codes })
end

local function add_scalar(layout, descr, name)
  local order, code = string.match(descr, "^([<>|=]?)(.*)")
  order = (order == "<" or order == ">") and order or types.NATIVE
  local dtype, length = types.dtype_of[code], tonumber(string.match(code, "^[SU](%d+)$") or "")
  if dtype then
    return add_column(layout, { kind = schema.PLAIN },
      { dtype = dtype, size = dtypes.size[dtype], is_swapped = order ~= types.NATIVE })
  elseif length then
    local is_unicode = string.sub(code, 1, 1) == "U"
    return add_text(layout, math.min(length, MAX_ELEMENTS + 1) * (is_unicode and 4 or 1), is_unicode and order or nil)
  end
  local subject = name and "its field " .. shown(name) or "it"
  local lacking = types.lacking[code] or types.lacking[string.match(code, "^(.)%d*%f[%[\0]") or ""]
  if lacking then
    layout.refuse("%s has the type %s (%s), which no array holds: in NumPy, %s", subject, lacking[1], shown(descr),
      lacking[2])
  end
  return layout.refuse("%s has the unknown type %s", subject, shown(descr))
end

local function check_depth(layout, depth)
  if depth == schema.MAX_DEPTH then
    layout.refuse("its records are nested over %d deep, which is an array's limit", schema.MAX_DEPTH)
  end
end

local function record_node(layout, members)
  local keys = {}
  for key in pairs(members) do
    keys[#keys + 1] = key
  end
  if #keys == 0 then
    layout.refuse("it has a record with no fields, or a field with no elements")
  end
  table.sort(keys, schema.precedes)
  local node = { kind = schema.RECORD, keys = { schema.METATABLE }, members = { { kind = schema.NIL } } }
  for i, key in ipairs(keys) do
    node.keys[i + 1], node.members[i + 1] = key, members[key]
  end
  return node
end

local add_type

--- A field with a shape is a sequence, from this axis on.
local function add_field(layout, descr, name, shape, axis, depth)
  if not shape[axis] then
    return add_type(layout, descr, name, depth)
  end
  check_depth(layout, depth)
  local items = {}
  for i = 1, shape[axis] do
    items[i] = add_field(layout, descr, name, shape, axis + 1, depth + 1)
  end
  return record_node(layout, items)
end

local function is_collection(value, bracket)
  return type(value) == "table" and value.bracket == bracket
end

--- Adds the type's columns to the layout, and gives its tree, which has none yet.
function add_type(layout, descr, name, depth)
  if type(descr) == "string" then
    return add_scalar(layout, descr, name)
  end
  check_depth(layout, depth)
  local members = {}
  for _, field in ipairs(is_collection(descr, "[") and descr or refuse_descr(layout)) do
    local key, of_field, shape = table.unpack(is_collection(field, "(") and #field <= 3 and field or {}, 1, 3)
    key = is_collection(key, "(") and key[2] or key -- after its title
    local padding = key == "" and shape == nil and type(of_field) == "string" and string.match(of_field, "^|V(%d+)$")
    if type(key) ~= "string" or shape ~= nil and not header.is_shape(shape) then
      refuse_descr(layout)
    elseif padding then
      advance(layout, tonumber(padding))
    elseif members[key] then
      layout.refuse("it has two fields named %s", shown(key))
    else
      members[key] = add_field(layout, of_field, key, shape or {}, 1, depth + 1)
    end
  end
  return record_node(layout, members)
end

--- Raises unless an array can have the shape, and the file has all its elements.
local function check_size(shape, item_size, available, refuse)
  local count, span = 1.0, 1.0
  for _, extent in ipairs(shape) do
    count, span = count * extent, span * math.max(extent, 1)
  end
  if #shape > MAX_RANK then
    refuse("it has %d dimensions, and the limit is %d", #shape, MAX_RANK)
  elseif span > MAX_ELEMENTS then
    refuse("its header claims a shape past the limit of 2^48 elements, and the file has %d bytes for them", available)
  elseif count * item_size > available then
    refuse("the file is cut short: the shape %s takes %.0f bytes, and %d follow the header", table.concat(shape, "x"),
      count * item_size, available)
  elseif item_size == 0 then
    refuse("its elements have no bytes")
  end
end

local function reversed(list)
  local result = {}
  for i = 1, #list do
    result[i] = list[#list + 1 - i]
  end
  return result
end

---@param path string
---@param extra? any is ignored, as in Lua, unless it asks for a conversion
---@return gpu.Array
local function load(path, extra)
  if type(extra) == "table" or dtypes.size[extra] then
    arguments.refuse("load", "it takes only a path, and gives the file's own dtype: convert the result with astype")
  end
  local file <close>, size = core.open_file("load", path)
  local function refuse(...) core.refuse_file(file, string.format(...)) end
  local entries, offset = header.read(function(...) return core.read_text(file, ...) end, size, refuse)
  local layout = { size = 0, columns = {}, nodes = {}, refuse = refuse } ---@type gpu.npy.Layout
  local root = add_type(layout, entries.descr, nil, 0)
  local shape = #entries.shape == 0 and { 1 } or table.move(entries.shape, 1, #entries.shape, 1, {})
  check_size(shape, layout.size, size - offset, refuse)
  local is_transposed = entries.fortran_order and #shape > 1
  for i, column in ipairs(layout.columns) do
    column.array = core.empty(is_transposed and reversed(shape) or shape, column.dtype)
    layout.nodes[i][1] = column.array
  end
  core.read_columns(file, layout.columns, layout.size, offset)
  for _, node in ipairs(is_transposed and layout.nodes or {}) do
    local stored <close> = node[1]
    node[1] = core.eval(transpose(stored))
  end
  return tree.array(root)
end

return { load = load }
