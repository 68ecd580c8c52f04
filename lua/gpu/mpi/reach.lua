-- How many rows away a stencil's function reads, which is how wide its halo must be.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local neighbours = require "gpu.stencil.neighbours"
local tree = require "gpu.composite.tree"

local reach = {}

local device = core.intrinsics
local attempt, give_up, is_constant, private = device.attempt, device.give_up, device.is_constant, device.private
local static, print, random = device.static, print, math.random
local abs, max, math_type, tointeger, ult = math.abs, math.max, math.type, math.tointeger, math.ult

local WIDEST <const> = 16

--- Stands for a reach that only running the function can show.
reach.UNKNOWN = math.maxinteger

--- The first offset, if it is a whole number. The stencil itself raises for anything else.
local function first_offset(...)
  return math_type((...) or false) and tointeger((...))
end

reach.first_offset = first_offset

--- Calls the function, and returns a mark for each distance and one for any other: a float if it may read there.
--- A read that may be past a `limit` prints and draws: unlike a mark, those show on a path that ends in an error.
local function mark_distances(stencil, limit, ...)
  local marks = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 }
  local n = neighbours.reader(stencil, ...)
  local function marking(...)
    local offset = first_offset(...) or 0
    if limit and not (is_constant(offset) and abs(offset) <= static(limit)) then
      print(random())
    elseif not (is_constant(offset) and offset >= -WIDEST and offset <= WIDEST) then
      marks[WIDEST + 1] = 0.5
    elseif offset ~= 0 then
      marks[abs(offset)] = 0.5
    end
    return n(...)
  end
  stencil.f(marking, ...)
  return table.unpack(marks, 1, WIDEST + 1)
end

---@return integer widest
---@return boolean draws
---@return boolean? faults
---@return boolean? prints
local function read_marks(is_bound, bound, _, ...)
  if not is_bound then
    return reach.UNKNOWN, true
  end
  local _ <close> = bound
  local dtypes = { ... }
  local prints, _, faults, draws = core.effects(bound)
  local widest = dtypes[WIDEST + 1] == "i64" and WIDEST or reach.UNKNOWN
  while widest <= WIDEST and dtypes[widest] == "i64" do
    widest = widest - 1
  end
  return widest, draws, faults, prints
end

--- What the compiler can prove. Nothing runs: the types of the marks tell which reads some path makes.
---@param stencil gpu.Stencil whose function takes the indices in this rank's part
---@param options table
---@return integer rows or UNKNOWN
---@return boolean draws whether the function may call math.random
function reach.proven(stencil, options)
  local function_options = arguments.function_options(options)
  function_options.seed = 0
  local like = tree.first_column(tree.of(stencil.array))
  -- A refusal comes again from the stencil itself.
  local function prove(limit)
    return read_marks(pcall(core.bind_function, like, function(...) return mark_distances(stencil, limit, ...) end,
      "i64", #stencil.array.shape, function_options))
  end
  local widest, draws, faults = prove(false)
  if not faults or widest == reach.UNKNOWN then
    return widest, draws
  end
  -- A path that ends in an error returns no marks.
  local again, now_draws, _, now_prints = prove(widest)
  return now_draws and now_prints and reach.UNKNOWN or again, draws
end

local function survey(stencil, bounds, row, ...)
  local farthest = private("i64", 1)
  local n = neighbours.reader(stencil, row, ...)
  local function noting(...)
    local place = row - 1 + (first_offset(...) or 0)
    if stencil.edge == "wrap" or ult(stencil.halo.skipped + place, bounds.extent) then
      farthest[1] = max(farthest[1], -place, place + 1 - bounds.rows)
      if farthest[1] > bounds.held then
        give_up()
      end
    end
    return n(...)
  end
  local function so_far() return farthest[1] end
  return attempt(so_far, function(...)
    stencil.f(noting, ...)
    return so_far()
  end, row, ...)
end

--- How far past this rank's part the function reads. Each element stops at its first read past the halo, so a
--- result above `held` may be short of the whole truth.
---@param stencil gpu.Stencil with a halo
---@param held integer the halo's rows on each side
---@param extent integer the whole array's rows
---@param options table
---@return integer
function reach.surveyed(stencil, held, extent, options)
  local shape = stencil.array.shape
  local bounds = { held = held, extent = extent, rows = shape[1] }
  local distances <close> = core.generate_as(shape, shape, function(...) return survey(stencil, bounds, ...) end,
    arguments.function_options(options, "i64"), stencil.halo.skipped)
  return core.count(distances) > 0 and distances:max() or 0
end

return reach
