-- Joining and converting arrays of records, strings and mixed values.
local core = require "gpu.core"
local dictionary = require "gpu.composite.dictionary"
local dtypes = require "gpu.dtypes"
local from_table = require "gpu.composite.from_table"
local jagged = require "gpu.composite.jagged"
local numbering = require "gpu.numbering"
local read = require "gpu.composite.read"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local join = {}

local function can_join(a, b)
  if a.kind == schema.PLAIN then
    return dtypes.promote(a[1].dtype, b[1].dtype) ~= nil
  end
  return a.is_jagged == b.is_jagged
end

local function pluck(nodes, pick)
  local picked = {}
  for i, node in ipairs(nodes) do
    picked[i] = pick(node)
  end
  return picked
end

local function join_and_free(parts, concat)
  local joined = concat(table.unpack(parts))
  for _, part in ipairs(parts) do
    tree.free(part)
  end
  return joined
end

local function join_lists(nodes, concat, joined)
  local items, starts, total = {}, {}, 0
  for i, node in ipairs(nodes) do
    local before = 0
    if node.is_jagged then
      items[i], before = jagged.items(node)
    else
      items[i] = tree.view(node.part)
    end
    starts[i], total = jagged.shift(node[1], total - before), total + #items[i]
  end
  joined.part, joined[1] = join_and_free(items, concat), join_and_free(starts, concat)
end

local function join_nodes(nodes, concat)
  local first = nodes[1]
  local joined = tree.bare(first)
  if first.kind == schema.LIST then
    join_lists(nodes, concat, joined)
  elseif first.kind == schema.STRING then
    joined[1] = join_and_free(pluck(nodes, function(node) return dictionary.recode(first.part, node) end), concat)
  end
  for c = #joined + 1, #first do
    joined[c] = concat(table.unpack(pluck(nodes, function(node) return node[c] end)))
  end
  for m in ipairs(first.members or {}) do
    joined.members[m] = join_nodes(pluck(nodes, function(node) return node.members[m] end), concat)
  end
  return joined
end

--- The option `dtype` that gives this node's numbers their types again; false where none does.
local function dtype_of(node)
  if node.kind == schema.PLAIN then
    return node[1].dtype
  elseif node.kind == schema.LIST then
    return dtype_of(tree.of(node.part))
  elseif node.kind == schema.UNION then
    local last, is_optional = node.members[#node.members], #node.members == 2 and node.members[1].kind == schema.NIL
    return (is_optional or last.kind == schema.RECORD) and dtype_of(last)
  elseif node.kind ~= schema.RECORD then
    return node.kind == schema.ANY and "any"
  end
  local by_field = {}
  for m = 2, #node.keys do
    by_field[node.keys[m]] = node.keys[m] ~= schema.SEQUENCE and dtype_of(node.members[m])
  end
  return by_field
end

--- One that serves for both. Nil stands for a field that one of them lacks.
local function promote(a, b)
  if a == nil or b == nil then
    return a == nil and b or b == nil and a
  elseif type(a) == "table" and type(b) == "table" then
    for key, dtype in pairs(b) do
      a[key] = promote(a[key], dtype)
    end
    return a
  end
  return schema.is_plain(a) and schema.is_plain(b) and dtypes.promote(a, b) or (a == "any" or b == "any")
    and type(a) == type(b) and "any"
end

local function without_unknown(dtype)
  if type(dtype) ~= "table" then
    return dtype or nil
  end
  for key, field in pairs(dtype) do
    dtype[key] = without_unknown(field)
  end
  return next(dtype) and dtype or nil
end

--- Adds the dtypes of the array's floats to a set.
local function add_floats(found, array)
  tree.walk(tree.of(array), function(node)
    if node.kind == schema.LIST then
      add_floats(found, node.part)
    else
      -- Mixed values say at what precision their integers meet floats, even if they hold none.
      found[node.floats or tree.floats(node) or false] = true
    end
  end)
end

--- The precision of the floats among mixed values: single only if that of all the parts' floats is.
local function common_floats(parts)
  local found = {}
  for _, part in ipairs(parts) do
    add_floats(found, part)
  end
  return found.f32 and not found.f64 and "f32" or "f64"
end

--- Arrays whose schemas differ are joined as Lua values.
local function join_on_host(parts, floats)
  local values, count, dtype, is_jagged, has = {}, 0, nil, false, {}
  for _, part in ipairs(parts) do
    table.move(read.values(part), 1, #part, count + 1, values)
    count, dtype, is_jagged = count + #part, promote(dtype, dtype_of(tree.of(part))), is_jagged or jagged.is(part)
    has[part.dtype] = true
  end
  -- A part that is `any` keeps its integers, even if only numbers are left in the whole.
  dtype = has.any and not has.record and "any" or dtype
  if is_jagged then
    return from_table.array(values, without_unknown(dtype), parts[1].device, floats == "f32")
  end
  return from_table.elements(values, count, without_unknown(dtype), parts[1].device,
    { is_lenient = true, floats = floats })
end

local WITH_FLOATS = {
  f32 = function(x) return math.type(x) == "float" and core.intrinsics.f32(x) or x end,
  f64 = function(x) return math.type(x) == "float" and core.intrinsics.f64(x) or x end,
}

--- The elements of the parts, one part after another. They have one dimension, unless one is jagged.
---@param parts gpu.Array[]
---@param concat fun(...: gpu.Array): gpu.Array gpu.concat
---@return gpu.Array
function join.concat(parts, concat)
  local roots, are_alike, are_scalars = pluck(parts, tree.of), true, true
  for _, root in ipairs(roots) do
    are_alike = are_alike and tree.match(roots[1], root, can_join)
    are_scalars = are_scalars and (root.kind == schema.PLAIN or root.kind == schema.ANY)
  end
  if are_alike then
    return tree.array(join_nodes(roots, concat))
  end
  local floats = common_floats(parts)
  if not are_scalars then
    return join_on_host(parts, floats)
  end
  return join_and_free(pluck(parts, function(part)
    return core.map(part, WITH_FLOATS[floats], { dtype = "any", precision = floats })
  end), concat)
end

--- Fields that `wanted` does not name keep their `own` types.
local function retyped(own, wanted)
  if type(own) ~= "table" or type(wanted) ~= "table" then
    return wanted
  end
  for key, field in next, wanted do
    own[key] = retyped(own[key], field)
  end
  return own
end

--- A new array of that dtype, where it or the array's own is not plain.
---@param array gpu.Array
---@param dtype gpu.Dtype|table
---@return gpu.Array
function join.convert(array, dtype)
  local root = tree.of(array)
  if dtype == array.dtype then
    return tree.copy(array)
  elseif root.is_jagged then
    local items <close>, before = jagged.items(root)
    return jagged.with_items(root, items:astype(dtype), before)
  end
  dtype = retyped(without_unknown(dtype_of(root)), dtype)
  return numbering.map(array, dtypes.identity, { dtype = dtype, precision = "f64" })
end

return join
