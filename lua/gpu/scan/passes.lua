-- A scan of plain columns, with a bound operator that takes two values of them and gives one.
--
-- Integers are combined as Lua's, whatever the result's dtype: only a prefix has to fit that.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local dtypes = require "gpu.dtypes"
local look_back = require "gpu.algorithm.look_back"
local numbering = require "gpu.numbering"

local SCHEDULES = { [true] = require "gpu.scan.gpu", [false] = require "gpu.scan.cpu" }

local unpack = table.unpack

local passes = {}

---@class gpu.ScanPlan
---@field accumulators gpu.Dtype[] of the operator's columns: i64, f32, f64 or bool
---@field results gpu.Dtype[]
---@field is_exclusive boolean
---@field regroups? boolean
---@field skipped? integer how many elements come before these, if they are part of a longer array
---@field [string] any what the schedule adds

-- A schedule's kernel takes (source, operator, finish, start, plan, outputs, links, pass). `finish` faults if a prefix
-- does not fit the results, and `start` gives `init`, or else any value of its types. `links` joins the tiles.

--- The flags are integers, so that one build serves for all passes.
---@class gpu.ScanPass
---@field only_totals 0|1
---@field has_start 0|1
---@field span integer how many of the user's elements one of the source's stands for

local function same(...) return ... end

local function allocate(list, count, of_dtypes, like)
  for c, dtype in ipairs(of_dtypes) do
    list[c] = core.empty(count, dtype, like)
  end
  return list
end

local function options_for(of_dtypes)
  local precision = "f32"
  for _, dtype in ipairs(of_dtypes) do
    precision = dtype == "f64" and "f64" or precision
  end
  return core.own_options { dtype = of_dtypes, precision = precision, steps = false }
end

local ZERO = { i64 = 0, f32 = 0.0, f64 = 0.0, bool = false }

local function bind_start(like, accumulators, init)
  local values = {}
  for c, dtype in ipairs(accumulators) do
    values[c] = ZERO[dtype]
  end
  values = init or values
  local count = #values
  return (core.bind_function(like, function() return unpack(values, 1, core.intrinsics.static(count)) end, "i64", 0,
    options_for(accumulators)))
end

--- The bound function, with the element that its last argument names counted after `skipped` others.
local function counting_after(skipped, bound)
  return function(...)
    local given = { ... }
    given[#given] = given[#given] + skipped
    return bound(unpack(given))
  end
end

local function for_part(kernel, skipped)
  return function(source, operator, finish, ...)
    kernel(source, counting_after(skipped, operator), counting_after(skipped, finish), ...)
  end
end

local function run(outputs, inputs, source, operator, start, plan, has_start, span)
  local like, count = inputs[1], #inputs[1]
  local schedule = SCHEDULES[core.on_gpu(like)]
  schedule.lay_out(plan, inputs)
  local tiles = (count + plan.tile - 1) // plan.tile
  local finish <close> = core.bind_function(like, same, plan.accumulators, #inputs, options_for(plan.results))
  allocate(outputs, count, plan.results, like)
  local kernel = plan.skipped and for_part(schedule.kernel, plan.skipped) or schedule.kernel
  local function launch(groups, links, only_totals)
    core.launch(like, groups, plan.threads, kernel, source, operator, finish, start, plan, outputs, links,
      { only_totals = only_totals, has_start = has_start, span = span })
  end

  if core.on_gpu(like) and core.warp_size(like) > 1 then
    local board <close> = look_back.board(like, tiles, plan.accumulators)
    launch(tiles, board, 0)
    return
  end
  -- No tile needs the last one's total.
  local totals <close> = allocate(columns.owner(), math.max(tiles - 1, 1), plan.accumulators, like)
  local carries <close> = columns.owner()
  if tiles > 1 then
    launch(tiles - 1, totals, 1)
  end
  if tiles > 2 then
    local of_totals <close> = core.bind_array(unpack(totals))
    local inner = { accumulators = plan.accumulators, results = plan.accumulators, regroups = plan.regroups,
      is_exclusive = false, skipped = plan.skipped }
    run(carries, totals, of_totals, operator, start, inner, 0, span * plan.tile)
  end
  launch(tiles, tiles > 2 and carries or totals, 0)
end

--- The dtype in which values of this one are combined.
---@param dtype gpu.Dtype
---@return gpu.Dtype
function passes.accumulator(dtype)
  return ZERO[dtype] ~= nil and dtype or "i64"
end

--- An item of `init` as its accumulator holds it. An integer rounds where it meets a float.
---@param name string the public function's
---@param item number|boolean
---@param dtype gpu.Dtype
---@return number|boolean
function passes.start(name, item, dtype)
  local element = core.element(dtypes.is_float[dtype] and item * 1.0 or item, dtype)
  if element == nil then
    arguments.refuse(name, "%s cannot hold the option 'init', %s", dtypes.is_float[dtype] and dtype or "an integer",
      core.describe(item))
  end
  return element --[[@as number|boolean]]
end

--- Adds the result's columns to `outputs`, without waiting.
---@param outputs gpu.Array[]
---@param inputs gpu.Array[] not empty; integers, or else of the accumulators' dtypes
---@param source gpu.Bound of the inputs
---@param operator gpu.Bound
---@param plan gpu.ScanPlan
---@param init? any[] an item for each column, as its accumulator holds it
function passes.run(outputs, inputs, source, operator, plan, init)
  plan.regroups, plan.skipped = false, numbering.skipped(inputs[1])
  for _, dtype in ipairs(plan.accumulators) do
    plan.regroups = plan.regroups or dtypes.is_float[dtype] == true
  end
  local start <close> = bind_start(inputs[1], plan.accumulators, init)
  run(outputs, inputs, source, operator, start, plan, init and 1 or 0, 1)
end

return passes
