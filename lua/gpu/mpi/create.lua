-- The functions that make split arrays.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local binding = require "gpu.mpi.binding"
local collective = require "gpu.mpi.collective"
local construct = require "gpu.construct"
local jagged = require "gpu.composite.jagged"
local layout = require "gpu.mpi.layout"
local on_device = require "gpu.on_device"
local parcel = require "gpu.mpi.parcel"
local random = require "gpu.random"
local split = require "gpu.mpi.split"
local tree = require "gpu.composite.tree"

local create = {}

local RANDOM_OPTIONS = { "seed", "dtype", "normal" }

local function lay_out(shape)
  local extents = core.shape(shape)
  collective.note("the shape " .. table.concat(extents, "x"))
  return layout.even(extents)
end

function create.generate(shape, f, options)
  local whole = lay_out(shape)
  return split.new(whole, core.generate_part(whole.skipped, layout.part_shape(whole), f, options))
end

--- Without a seed every rank draws one, so that their own generators stay in step, and all take rank 0's.
function create.random(shape, options)
  local whole, given = lay_out(shape), core.options(options, RANDOM_OPTIONS) or {}
  local seed = core.seed(given.seed)
  seed = given.seed and seed or collective.max(binding.rank == 0 and seed or math.mininteger)
  local skipped = layout.elements(whole)
  return split.new(whole,
    random.after(skipped, layout.part_shape(whole), { seed = seed, dtype = given.dtype, normal = given.normal }))
end

--- A table's copy stays in the host's memory, since the whole may not fit one device.
local function stage(data, options)
  local _ <close> = binding.size > 1 and type(data) == "table" and on_device "lua"
  if split.state(data) then
    arguments.refuse("spread", "the array is split already")
  end
  local dtype = arguments.dtype(options)
  local array = construct.convert("spread", data, dtype or core.is_array(data) and data.dtype or nil)
  jagged.refuse("spread", array)
  return array
end

function create.spread(data, options)
  local staged <close> = binding.rank == 0 and stage(data, options)
  local whole, parcels = layout.even(collective.gather(staged and staged.shape)[1]), {}
  if not staged then
    return split.new(whole, parcel.join { collective.exchange(parcels, { 0 })[0] })
  end
  for other = 1, binding.size - 1 do
    parcels[other] = parcel.of_rows(staged, whole.starts[other], whole.starts[other + 1])
  end
  collective.exchange(parcels, {})
  local own <close> = tree.slice(staged, 1, whole.rows)
  return split.new(whole, tree.to(own, core.device()))
end

return create
