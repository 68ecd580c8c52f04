-- An array as plain data, which can go to another rank. Columns travel as bytes, so every element keeps its bits.
local core = require "gpu.core"
local columns = require "gpu.algorithm.columns"
local dictionary = require "gpu.composite.dictionary"
local objects = require "gpu.mpi.objects"
local on_device = require "gpu.on_device"
local rearrange = require "gpu.rearrange"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local parcel = {}

-- Plain parcels up to this size are joined before they are uploaded.
local SHORT_BYTES = 1 << 18

--- Of a plain array: its `dtype`, `shape` and `bytes`. Of another: a gpu.Node, whose columns and items are parcels.
---@alias gpu.mpi.Parcel table

local function flat_values(column)
  local flat <close> = tree.flat(column)
  return core.totable(flat)
end

--- Of integers like those of the column.
local function of_values(values, column)
  local format, bytes = column.dtype == "i32" and "=i4" or "=i8", {}
  for i, value in ipairs(values) do
    bytes[i] = string.pack(format, value)
  end
  return { dtype = column.dtype == "i32" and "i32" or "i64", shape = column.shape, bytes = table.concat(bytes) }
end

--- A few rows take only their own strings of a large dictionary.
local function pack_strings(node, packed)
  packed.part = node.part.strings
  if #packed.part > core.count(node[1]) then
    local used, codes = dictionary.new(), flat_values(node[1])
    for i, code in ipairs(codes) do
      codes[i] = dictionary.code(used, packed.part[code + 1] or "")
    end
    packed.part, packed[1] = used.strings, of_values(codes, node[1])
  end
end

--- Likewise of the items, which a slice shares with its whole array.
local function pack_items(node, packed)
  local starts, lengths = flat_values(node[1]), node[2] and flat_values(node[2])
  local low, high = #node.part, 0
  for i, start in ipairs(starts) do
    low, high = math.min(low, start), math.max(high, start + (node.size or lengths[i]))
  end
  for i, start in ipairs(starts) do
    starts[i] = start - low
  end
  local items <close> = tree.slice(node.part, low + 1, math.max(low, math.min(high, #node.part)))
  packed.part, packed[1] = parcel.of(items), of_values(starts, node[1])
end

local function pack(node)
  local packed = tree.bare(node) --[[@as gpu.mpi.Parcel]]
  if node.kind == schema.STRING then
    pack_strings(node, packed)
  elseif node.kind == schema.LIST then
    pack_items(node, packed)
  elseif node.kind == schema.CONSTANT then
    packed.part = objects.describe(node.part)
  elseif node.kind == schema.ANY then
    packed.kinds = core.kinds(node[1])
  end
  for c, column in ipairs(node) do
    packed[c] = packed[c] or parcel.of(column)
  end
  for m, member in ipairs(node.members or {}) do
    packed.members[m] = pack(member)
  end
  return packed
end

--- Waits for the array, and raises its fault.
---@param array gpu.Array
---@return gpu.mpi.Parcel
function parcel.of(array)
  if core.state(array) then
    return pack(tree.of(array))
  end
  return { dtype = array.dtype, shape = array.shape, bytes = core.tobytes(array) }
end

--- Of the rows after the first `before`, up to `last`.
---@param array gpu.Array
---@param before integer
---@param last integer
---@return gpu.mpi.Parcel
function parcel.of_rows(array, before, last)
  local rows <close> = tree.slice(array, before + 1, last)
  return parcel.of(rows)
end

local function add_constants(array, found)
  tree.walk(tree.of(array), function(node)
    if node.kind == schema.CONSTANT then
      found[node.part] = true
    elseif node.kind == schema.LIST then
      add_constants(node.part, found)
    end
  end)
  return found
end

local unpack_array

local function unpack(packed, constants)
  local node = tree.bare(packed)
  for c, column in ipairs(packed) do
    node[c] = unpack_array(column)
  end
  if node.kind == schema.STRING then
    node.part = dictionary.new()
    for _, text in ipairs(packed.part) do
      dictionary.code(node.part, text)
    end
  elseif node.kind == schema.LIST then
    node.part = unpack_array(packed.part, constants)
  elseif node.kind == schema.CONSTANT then
    node.part = objects.find(packed.part, constants)
  elseif node.kind == schema.ANY then
    core.kinds(node[1], packed.kinds)
  end
  for m, member in ipairs(packed.members or {}) do
    node.members[m] = unpack(member, constants)
  end
  return node
end

function unpack_array(packed, constants)
  return packed.bytes and core.frombytes(packed.bytes, packed.dtype, packed.shape)
    or tree.array(unpack(packed, constants))
end

local function is_short(piece)
  return type(piece) == "table" and piece.bytes and #piece.bytes <= SHORT_BYTES
end

--- The piece at `first`, with the short ones of its dtype that follow; and the index after them.
local function merge(pieces, first)
  local head, following = pieces[first], first + 1
  if not is_short(head) then
    return head, following
  end
  local bytes, shape = { head.bytes }, table.move(head.shape, 1, #head.shape, 1, {})
  while is_short(pieces[following]) and pieces[following].dtype == head.dtype do
    local piece = pieces[following]
    bytes[#bytes + 1], shape[1], following = piece.bytes, shape[1] + piece.shape[1], following + 1
  end
  return { dtype = head.dtype, shape = shape, bytes = table.concat(bytes) }, following
end

--- One array with the rows of all the pieces.
---@param pieces (gpu.mpi.Parcel|gpu.Array)[] at least one; it takes over the arrays
---@param like? gpu.Array gives the device, and the classes that its records have
---@return gpu.Array
function parcel.join(pieces, like)
  local _ <close> = on_device(like and like.device)
  local arrays <close>, position = columns.owner(), 1
  local constants = like and core.state(like) and add_constants(like, {}) or {}
  while pieces[position] do
    local piece
    piece, position = merge(pieces, position)
    arrays[#arrays + 1] = type(piece) == "table" and unpack_array(piece, constants) or piece
  end
  return #arrays == 1 and table.remove(arrays) or rearrange.concat(table.unpack(arrays))
end

return parcel
