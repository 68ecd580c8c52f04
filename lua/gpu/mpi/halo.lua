-- The rows on both sides of a rank's part. They may come from any number of ranks, and past the ends of the array
-- they are what the edge makes of it.
local move = require "gpu.mpi.move"
local neighbours = require "gpu.stencil.neighbours"
local parcel = require "gpu.mpi.parcel"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local Halo = {
  __close = function(halo) tree.free(halo.flat) end,
}

--- Adds the rows after the first `before`, up to `last`. The `rule` says which stand for those outside the array.
local function add_runs(runs, before, last, extent, rule)
  while before < last do
    local is_inside = before >= 0 and before < extent
    local count = is_inside and math.min(last, extent) - before or 1
    local row = is_inside and before or rule(0, before, extent)
    if #runs > 0 and runs[#runs].last == row then
      runs[#runs].last = row + count
    else
      runs[#runs + 1] = { before = row, last = row + count }
    end
    before = before + count
  end
end

--- A result keeps integers apart from floats only if it is read from one array, so mixed values need the part and its
--- halo in one.
local function with_part(rows, before, part)
  local root = tree.of(part)
  return (tree.has(root, schema.ANY) or tree.has(root, schema.LIST))
    and parcel.join({ tree.slice(rows, 1, before), tree.view(part), tree.slice(rows, before + 1, #rows) }, part)
end

---@param state gpu.mpi.State
---@param reach integer how many rows on each side
---@param edge? string
---@return gpu.Halo # to be closed
return function(state, reach, edge)
  local whole, rule = state.layout, neighbours.ANY_OFFSET[edge]
  local extent = whole.shape[1]
  local rows <close> = move.rows(state, "a halo of " .. reach .. (rule and " by " .. edge or ""), function(rank)
    local runs, before, last = {}, whole.starts[rank], whole.starts[rank + 1]
    if before < last then
      add_runs(runs, rule and before - reach or math.max(before - reach, 0), before, extent, rule)
      add_runs(runs, last, rule and last + reach or math.min(last + reach, extent), extent, rule)
    end
    return runs
  end)
  local before = math.min(reach, rule and reach or whole.skipped, #rows)
  local joined <close> = with_part(rows, before, state.part)
  local held = joined or rows
  return setmetatable({ flat = tree.flat(held), has_array = joined and true or nil, rows = #held,
    before = before, skipped = whole.skipped }, Halo)
end
