-- gpu.sort and gpu.argsort. Plain keys in their own order are sorted by radix, and everything else by merging.
-- Elements that are their own plain keys are moved; for others the indices are sorted, and the elements gathered.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local construct = require "gpu.construct"
local index_dtype_for = require("gpu.algorithm.indices").dtype
local merge = require "gpu.sort.merge"
local on_device = require "gpu.on_device"
local ordering = require "gpu.sort.ordering"
local permute = require "gpu.sort.permute"
local radix = require "gpu.sort.radix"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local copy_element = core.intrinsics.copy_element

local OPTIONS = arguments.with_function_options("key", "descending", "dtype")

local DTYPE_OF_KINDS = { [1 << 1] = "bool", [1 << 2] = "i64" }
local FLOAT_KIND = 1 << 3

local function bind(precedes, like, dtype, order)
  return (core.bind_function(like, precedes, dtype, 2, arguments.function_options(order.options, "bool")))
end

--- The keys in order, or with `index_dtype` their indices.
---@param keys gpu.Array plain
---@param order gpu.Ordering
---@param index_dtype? gpu.Dtype
---@return gpu.Array
local function of_plain(keys, order, index_dtype)
  if order.less then
    local precedes <close> = bind(ordering.precedes(order), keys, keys.dtype, order)
    return merge.sort(keys, precedes, index_dtype)
  elseif merge.is_quicker(keys, index_dtype) then
    return merge.sort(keys, ordering.precedes(order), index_dtype)
  end
  return radix.sort(keys, order.descending, index_dtype)
end

--- Merges the indices of any keys, which stay where they are.
---@return gpu.Array
local function by_reference(keys, order, index_dtype)
  local _ <close> = on_device(keys.device)
  local precedes = ordering.precedes(order)
  local indices <close> = core.generate(#keys, function(i) return i end, index_dtype)
  local bound <close> = bind(function(i, j) return precedes(copy_element(keys, i), copy_element(keys, j)) end,
    indices, index_dtype, order)
  return merge.sort(indices, bound)
end

--- The place of each string among all those of its dictionary.
---@param strings gpu.Node
---@return gpu.Array
local function ranks_of(strings)
  local _ <close> = on_device(strings[1].device)
  local count = #strings.part.strings
  local codes <close> = core.generate(count, function(i) return i - 1 end, "i32")
  local distinct <close> = tree.array { kind = schema.STRING, part = strings.part, core.copy(codes) }
  local sorted <close> = by_reference(distinct, ordering.NATURAL, "i32")
  local ranks <close> = core.empty(count, "i32", codes)
  core.each(count, function(rank) ranks[sorted[rank]] = rank end)
  return core.map(strings[1], function(code) return ranks[code + 1] or 0 end, "i32")
end

--- Plain keys that are in the same order as these, if there are such and they are worth making.
---@param keys gpu.Array composite
---@return gpu.Array?
local function plain_stand_ins(keys)
  local root = tree.of(keys)
  if root.kind == schema.STRING then
    return 2 * #root.part.strings <= #keys and not merge.is_quicker(root[1]) and ranks_of(root) or nil
  elseif root.kind == schema.ANY then
    local kinds = core.kinds(root[1])
    local dtype = kinds == FLOAT_KIND and root.floats or DTYPE_OF_KINDS[kinds]
    return dtype and core.map(keys, function(key) return key end, { dtype = dtype, precision = root.floats })
  end
end

--- The indices that put the elements in order, in the narrowest type that holds them.
---@param name string
---@param array gpu.Array not empty
---@param order gpu.Ordering
---@return gpu.Array
local function permutation(name, array, order)
  local index_dtype = index_dtype_for(#array)
  local computed <close> = ordering.keys(array, order)
  local keys = computed or array
  if not core.state(keys) then
    return of_plain(keys, order, index_dtype)
  elseif #keys > 1 then
    ordering.require_comparable(name, keys, order)
  end
  local plain <close> = not order.less and plain_stand_ins(keys)
  return plain and of_plain(plain, order, index_dtype) or by_reference(keys, order, index_dtype)
end

--- Takes the array over, and gives it that dtype.
local function converted(name, array, dtype)
  if dtype == nil or dtype == array.dtype then
    return array
  end
  local _ <close> = array
  return construct.convert(name, array, dtype)
end

--- The elements in order. Equal ones keep theirs.
---@param data gpu.Array|table
---@param less? fun(a: any, b: any): any
---@param options? gpu.Dtype|gpu.SortOptions and those of any function
---@return gpu.Array
local function sort(data, less, options)
  local order = ordering.read("sort", less, options, OPTIONS)
  local dtype = order.options.dtype
  -- A table is copied as that dtype, unless the user's functions would then see other numbers than it holds.
  local copy <close> = type(data) == "table" and dtype and not (schema.is_plain(dtype) and (order.less or order.key))
    and construct.convert("sort", data, dtype)
  local owned <close> = columns.owner()
  local array = columns.sequence("sort", copy or data, order.options, owned)
  dtype = not copy and dtype or nil
  if #array == 0 then
    return converted("sort", tree.copy(array), dtype)
  elseif not order.key and not core.state(array) then
    return converted("sort", of_plain(array, order), dtype)
  end
  local indices <close> = permutation("sort", array, order)
  local sorted <close> = permute(array, indices)
  -- Until it is stored it holds the indices.
  return converted("sort", tree.copy(sorted:eval()), dtype)
end

--- The index that each element of the sorted array has in this one.
---@param data gpu.Array|table
---@param less? fun(a: any, b: any): any
---@param options? gpu.Dtype|gpu.SortOptions and those of any function
---@return gpu.Array
local function argsort(data, less, options)
  local order = ordering.read("argsort", less, options, OPTIONS)
  local dtype = core.dtype(order.options.dtype or "i64")
  local owned <close> = columns.owner()
  local array = columns.sequence("argsort", data, order.options, owned)
  return #array == 0 and core.empty(0, dtype, columns.of(array)[1])
    or converted("argsort", permutation("argsort", array, order), dtype)
end

return { sort = sort, argsort = argsort }
