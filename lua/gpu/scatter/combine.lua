-- A scatter with a function, which need not be associative: the values for an index are applied one after another.
--
-- A CPU runs the loop on a copy. A GPU uses atomics if their order cannot show. Otherwise the indices are sorted, and
-- one thread applies each run of equal ones.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local columns = require "gpu.algorithm.columns"
local construct = require "gpu.construct"
local indices = require "gpu.algorithm.indices"
local on_first_use = require "gpu.on_first_use"
local pick = require("gpu.gather").pick
local replace = require "gpu.scatter.replace"
local tree = require "gpu.composite.tree"

local atomics = on_first_use "gpu.scatter.atomics" ---@module "gpu.scatter.atomics"
local sort = on_first_use "gpu.sort" ---@module "gpu.sort"

local device = core.intrinsics
local as_element, copy_element, copy_value = device.as_element, device.copy_element, device.copy_value

local ROWS_PER_INDEX = 64 -- with more, sorting the indices costs less than copying the target

local function in_order(work, at, width, is_flat, step, values, locate)
  for i = 1, #at do
    for k = 1, is_flat and 1 or width do
      local place = (at[i] - 1) * width + k
      if values then
        work[place] = step(work[place], values[locate(i, k)], i)
      else
        work[place] = step(work[place], i)
      end
    end
  end
end

local function by_loop(job, step, options)
  local target, values, width = job.target, job.values, job.width
  local bound <close> = core.bind_function(target, step, { target.dtype, values and values.dtype }, values and 2 or 1,
    options)
  local work <close> = core.copy(target)
  core.launch(target, 1, 1, in_order, work, job.at, width, width == 1, bound, values or false,
    replace.locator(values, width))
  core.settle(work)
  core.assign(target, work)
end

--- For the last place of each run of equal indices, the run's first; for the others, 0.
local function find_runs(sorted)
  return core.generate(#sorted, function(last)
    local index = sorted[last]
    if sorted[last + 1] == index then
      return 0
    end
    -- Most runs are short, so the steps back grow from 1, and then shrink.
    local first, distance = last, 1
    while sorted[first - distance] == index do
      first, distance = first - distance, 2 * distance
    end
    while distance > 1 do
      distance = distance // 2
      first = sorted[first - distance] == index and first - distance or first
    end
    return first
  end, core.own_options { dtype = indices.dtype(#sorted), steps = false })
end

local function by_sorting(job, step, options)
  local target, values, width, split = job.target, job.values, job.width, indices.splitter(job.width)
  local order <close> = sort.argsort(job.at, nil, indices.dtype(#job.at))
  local sorted <close> = pick(job.at, order)
  local firsts <close> = find_runs(sorted)
  -- A long run then reads one stretch of memory.
  local rows <close> = values and #values > width and tree.reshape(values, { #job.at, width })
  local picked <close> = rows and pick(rows, order)
  local lined_up <close> = picked and tree.reshape(picked, #values)
  values = lined_up or values
  local locate, dtype = replace.locator(values, width), not core.state(target) and target.dtype
  local function apply(old, value)
    if not dtype then
      return copy_value(step(old, value))
    end
    local stored = device.private(dtype, 1)
    stored[1] = step(old, value)
    return stored[1]
  end
  local results <close> = core.generate(#sorted * width, function(number)
    local last, k = split(number)
    local total, first = copy_element(target, (copy_element(sorted, last) - 1) * width + k), copy_element(firsts, last)
    for place = first, first > 0 and last or -1 do
      total = as_element(copy_element(order, place), apply, total, values and copy_element(values, locate(place, k)))
    end
    return total
  end, options)
  local winners <close> = core.map(firsts, function(first, place) return first > 0 and place or 0 end,
    { index = true, dtype = firsts.dtype })
  replace.write(target, replace.fitted(job, sorted, results), sorted, width, winners)
end

---@param job gpu.Scattering
---@param f function
---@param given table the options of any function
local function run(job, f, given)
  local target, value = job.target, job.value
  if type(value) == "table" then
    job.values = columns.own(job.owned, construct.full(1, value))
  end
  local step = job.values and function(old, new) return (f(old, new)) end or function(old) return (f(old, value)) end
  local is_plain = not core.state(target)
  local options = arguments.function_options(given, (is_plain or target.dtype == "any") and target.dtype or nil)
  if core.on_gpu(job.at) then
    return is_plain and atomics.try(job, step, options) or by_sorting(job, step, options)
  elseif is_plain and not core.state(job.values) and job.rows <= ROWS_PER_INDEX * #job.at then
    return by_loop(job, step, options)
  end
  return by_sorting(job, step, options)
end

return { run = run }
