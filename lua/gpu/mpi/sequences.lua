-- Scans and filters, which take one dimension.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local binding = require "gpu.mpi.binding"
local collective = require "gpu.mpi.collective"
local columns = require "gpu.algorithm.columns"
local dtypes = require "gpu.dtypes"
local filter = require "gpu.filter"
local from_table = require "gpu.composite.from_table"
local identity = require "gpu.scan.identity"
local layout = require "gpu.mpi.layout"
local move = require "gpu.mpi.move"
local numbering = require "gpu.numbering"
local parcel = require "gpu.mpi.parcel"
local passes = require "gpu.scan.passes"
local rearrange = require "gpu.rearrange"
local reduce = require "gpu.reduce"
local scan = require "gpu.scan"
local schema = require "gpu.composite.schema"
local split = require "gpu.mpi.split"
local tree = require "gpu.composite.tree"

local with = arguments.changed

local sequences = {}

local FILTER_OPTIONS = arguments.with_function_options("dtype")

local function sequence(name, array)
  local state = split.expect(name, array)
  if #state.layout.shape > 1 then
    arguments.refuse(name, "expected one dimension, got the shape %s: take its 'rows' as the elements",
      table.concat(state.layout.shape, "x"))
  end
  return state
end

--- A split array that takes over the part, which a fault in its conversion counts as one of `whole`.
local function converted(whole, part, dtype)
  local _ <close> = dtype and part
  local _ <close> = dtype and whole.skipped and numbering.after(layout.elements(whole))
  return split.new(whole, dtype and part:astype(dtype) or part)
end

-- What is kept stays on its rank, so the parts may become uneven.
for name, sides in pairs { filter = 1, partition = 2 } do
  sequences[name] = function(array, predicate, given)
    local state, options = sequence(name, array), arguments.options(given, FILTER_OPTIONS)
    local parts = { filter.by_predicate(name, sides, state.part, predicate,
      options.dtype and with(options, "dtype", nil) or given, state.layout.skipped) }
    local counts = collective.gather(#parts[1])
    for side = 1, sides do
      parts[side] = converted(layout.of_counts(counts), parts[side], options.dtype)
      for r, count in ipairs(counts) do
        counts[r] = state.layout.starts[r] - state.layout.starts[r - 1] - count
      end
    end
    return table.unpack(parts, 1, sides)
  end
end

--- A float `init` may make integers floats, and the first element decides whether it does.
local function as_init_makes_them(state, part, f, options)
  if core.state(part) or math.type(options.init) ~= "float" or options.dtype or dtypes.is_float[part.dtype] then
    return nil
  end
  local first <close> = move.rows({ part = part, layout = state.layout, name = state.name }, "the first row", function()
    return { { before = 0, last = 1 } }
  end)
  local prefix <close> = scan.scan(first, f, options)
  return dtypes.is_float[prefix.dtype] and core.map(part, dtypes.to_float, dtypes.options[prefix.dtype])
end

local function have_one_dtype(a, b)
  return a.kind == schema.PLAIN and a[1].dtype == b[1].dtype
end

--- Whether the option `init` can stand for the carry. It cannot say nil, and beside other than plain elements its
--- floats take the call's precision.
---@param carry gpu.Array of one element
local function passes_as_init(carry, part, options)
  if not (core.state(carry) or core.state(part)) then
    return true
  end
  local value = carry[1]
  local init <close> = value ~= nil and from_table.one("a total", value, nil, carry.device, core.precision(options))
  return init and tree.match(tree.of(carry), tree.of(init), have_one_dtype)
end

--- For any other carry.
local function scan_after(whole, carry, part, f, options)
  local joined <close> = rearrange.concat(carry, part)
  local _ <close> = numbering.after(whole.skipped - 1, #joined)
  local prefixes <close> = scan.scan(joined, f, with(with(options, "init", nil), "exclusive", false))
  local first = options.exclusive and 1 or 2
  return tree.slice(prefixes, first, first + #part - 1)
end

local function parcel_of_total(part, f, options)
  local total <close> = reduce.reduce(part, f, with(options, "lazy", true))
  return parcel.of(total)
end

--- The prefixes of the earlier ranks' totals. A fault names an element just before this rank's.
local function scan_totals(whole, totals, f, options)
  local _ <close> = numbering.after(whole.skipped - #totals, #totals)
  return scan.scan(totals, f, options)
end

--- Each rank's scan starts from the totals of the ranks before it. Those are combined with the `inner` options.
---@param total gpu.mpi.Parcel|false this rank's
local function scan_from_totals(whole, part, total, f, options, inner)
  local earlier = {}
  for r, theirs in ipairs(collective.gather(total)) do
    earlier[#earlier + 1] = r <= binding.rank and theirs or nil
  end
  if whole.rows > 0 and #earlier > 0 then
    local totals <close> = parcel.join(earlier, part)
    local init = options.init
    if init == nil and options.exclusive and dtypes.is_float[totals.dtype] then
      init = identity.find(f, totals.dtype) -- 0.0 is no identity of -0.0
    end
    local carries <close> = (#totals > 1 or init ~= nil) and scan_totals(whole, totals, f, with(inner, "init", init))
    local carry <close> = tree.slice(carries or totals, #totals, #totals)
    if not passes_as_init(carry, part, options) then
      return scan_after(whole, carry, part, f, options)
    end
    options = with(options, "init", carry[1])
  end
  return scan.scan(part, f, options)
end

local function scan_across_ranks(state, part, f, options)
  local whole = state.layout
  local floats <close> = as_init_makes_them(state, part, f, options)
  part = floats or part
  -- Only a prefix has to fit a narrow dtype.
  local inner = arguments.function_options(options, options.dtype)
  inner.dtype = schema.is_plain(options.dtype) and passes.accumulator(options.dtype) or options.dtype
  -- The scan of the part tries the function.
  inner.associative = true
  if whole.rows == 0 or whole.skipped + whole.rows == whole.shape[1] then
    return scan_from_totals(whole, part, false, f, options, inner)
  end
  local ran, total = pcall(parcel_of_total, part, f, inner)
  local own = scan_from_totals(whole, part, ran and total, f, options, inner)
  if not ran then
    -- A reduction's fault names no element, so the scan's own comes first.
    local _ <close> = own
    tree.settle(own)
    error(total, 0)
  end
  return own
end

--- Only the first rank starts from `init` and the first element, which may be of another kind than the later prefixes.
---@param own gpu.Array is taken over
local function as_mixed_as_others(own)
  for _, dtype in ipairs(collective.gather(own.dtype)) do
    if dtype == "any" and own.dtype ~= "any" and own.dtype ~= "record" then
      -- Strings alone are never `any`, but a view keeps the dtype of its array.
      local _ <close> = own
      local joined <close> = rearrange.concat({ false } --[[@as table]], own)
      return tree.slice(joined, 2, #joined)
    end
  end
  return own
end

local function add(a, b) return a + b end

--- `of_part` is the operation on an ordinary array.
local function prefixes(name, array, f, given, of_part)
  local state = sequence(name, array)
  local whole, part = state.layout, state.part
  if not whole.skipped or whole.count == 0 then
    return split.new(whole, of_part(part))
  end
  -- It checks the arguments, and has nothing to compute.
  local none <close> = tree.slice(part, 1, 0)
  tree.free(of_part(none))
  local options, owned <close> = type(given) == "string" and { dtype = given } or given or {}, columns.owner()
  if name == "cumsum" then
    options = with(options, "associative", true)
    part = part.dtype == "bool" and columns.own(owned, core.map(part, dtypes.one_if_true, "u8")) or part
  end
  local own = scan_across_ranks(state, part, f, options)
  return split.new(whole, schema.is_plain(part.dtype) and own or as_mixed_as_others(own))
end

function sequences.scan(array, f, given)
  return prefixes("scan", array, f, given, function(part) return scan.scan(part, f, given) end)
end

function sequences.cumsum(array, given)
  return prefixes("cumsum", array, add, given, function(part) return scan.cumsum(part, given) end)
end

return sequences
