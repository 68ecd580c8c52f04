-- Moving rows between ranks. Every rank knows which rows every other wants, so none has to ask.
local binding = require "gpu.mpi.binding"
local collective = require "gpu.mpi.collective"
local layout = require "gpu.mpi.layout"
local parcel = require "gpu.mpi.parcel"
local tree = require "gpu.composite.tree"

local move = {}

local rank, size = binding.rank, binding.size

local MAX_PLANS = 16 -- for one layout

--- The rows after the first `before`, up to `last`.
---@alias gpu.mpi.Run { before: integer, last: integer, owner?: integer }

---@class gpu.mpi.Plan
---@field sends table<integer, gpu.mpi.Run[]> by rank, within this rank's part
---@field takes gpu.mpi.Run[] in order, each within its owner's part
---@field sources integer[]

--- Cuts the runs where their owner changes.
local function by_owner(whole, runs)
  local cut = {}
  for _, run in ipairs(runs) do
    local before = run.before
    while before < run.last do
      local owner = layout.owner(whole, before)
      local start, last = whole.starts[owner], math.min(run.last, whole.starts[owner + 1])
      cut[#cut + 1], before = { owner = owner, before = before - start, last = last - start }, last
    end
  end
  return cut
end

---@return gpu.mpi.Plan
local function make_plan(whole, wanted_by)
  local plan, is_source = { sends = {}, takes = by_owner(whole, wanted_by(rank)), sources = {} }, { [rank] = true }
  for other = 0, size - 1 do
    for _, run in ipairs(other ~= rank and by_owner(whole, wanted_by(other)) or {}) do
      if run.owner == rank then
        plan.sends[other] = plan.sends[other] or {}
        table.insert(plan.sends[other], run)
      end
    end
  end
  for _, run in ipairs(plan.takes) do
    if not is_source[run.owner] then
      plan.sources[#plan.sources + 1], is_source[run.owner] = run.owner, true
    end
  end
  return plan
end

local function find_plan(whole, purpose, wanted_by)
  if not whole.plans[purpose] then
    whole.plan_count = (whole.plan_count or 0) % MAX_PLANS + 1
    whole.plans = whole.plan_count == 1 and {} or whole.plans
    whole.plans[purpose] = make_plan(whole, wanted_by)
  end
  return whole.plans[purpose]
end

--- A new array of the rows that this rank wants.
---@param state gpu.mpi.State
---@param purpose string the same on every rank, and for one `wanted_by` only
---@param wanted_by fun(rank: integer): gpu.mpi.Run[] within the whole array
---@return gpu.Array
function move.rows(state, purpose, wanted_by)
  collective.note(purpose)
  local part, plan = state.part, find_plan(state.layout, purpose, wanted_by)
  local outgoing, downloaded = {}, {}
  for target, runs in next, plan.sends do
    outgoing[target] = {}
    for i, run in ipairs(runs) do
      local key = run.before .. " " .. run.last
      downloaded[key] = downloaded[key] or parcel.of_rows(part, run.before, run.last)
      outgoing[target][i] = downloaded[key]
    end
  end
  local received, pieces, taken = collective.exchange(outgoing, plan.sources), {}, {}
  for i, run in ipairs(plan.takes) do
    taken[run.owner] = (taken[run.owner] or 0) + 1
    pieces[i] = run.owner == rank and tree.slice(part, run.before + 1, run.last)
      or received[run.owner][taken[run.owner]]
  end
  if #pieces > 1 or type(pieces[1]) == "table" then
    return parcel.join(pieces, part)
  end
  local own <close> = pieces[1] or tree.slice(part, 1, 0)
  return tree.copy(own)
end

--- The rows that this rank has in another layout of the same array.
---@param state gpu.mpi.State
---@param target gpu.mpi.Layout
---@return gpu.Array
function move.to(state, target)
  return move.rows(state, "parts that end at " .. target.rows_key, function(other)
    return { { before = target.starts[other], last = target.starts[other + 1] } }
  end)
end

--- The whole array, on every rank.
---@param state gpu.mpi.State
---@return gpu.Array
function move.collect(state)
  tree.settle(state.part)
  return move.rows(state, "every row", function() return { { before = 0, last = state.layout.shape[1] } } end)
end

return move
