-- The stencil of a split array: an ordinary one on each part, which reads a halo where it leaves that.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local collective = require "gpu.mpi.collective"
local fetch_halo = require "gpu.mpi.halo"
local neighbours = require "gpu.stencil.neighbours"
local on_device = require "gpu.on_device"
local ordinary = require "gpu.stencil"
local reach = require "gpu.mpi.reach"
local split = require "gpu.mpi.split"
local tree = require "gpu.composite.tree"

local with = arguments.changed
local first_offset, ANY_OFFSET, select, ult = reach.first_offset, neighbours.ANY_OFFSET, select, math.ult

--- What the last survey of each function found.
---@type table<function, integer>
local last_reach = setmetatable({}, { __mode = "k" })

--- The function of the indices in a part. It is given those in the whole array, if it takes any.
local function placed(f, takes_indices, skipped)
  if takes_indices then
    return function(n, row, ...) return f(n, skipped + row, ...) end
  end
  return function(n) return f(n) end
end

--- The shortest offset that reads the same row of the whole array.
local function shorten(edge, place, offset, extent)
  if ult(place + offset, extent) and edge ~= "wrap" then
    return offset
  elseif edge == "wrap" then
    local half = extent // 2
    return ult(offset + half, extent) and offset or (offset % math.max(extent, 1) + half) % math.max(extent, 1) - half
  end
  return ANY_OFFSET[edge] and ANY_OFFSET[edge](place, offset, extent) or (offset < 0 and -extent or extent)
end

--- A placed function that never reads farther than the array is long.
local function with_short_offsets(f, edge, skipped, extent)
  return function(n, row, ...)
    return f(function(...)
      local offset = first_offset(...)
      if offset then
        return n(shorten(edge, skipped + row - 1, offset, extent), select(2, ...))
      end
      return n(...)
    end, row, ...)
  end
end

--- Widens a halo until the stencil stays within it. Its offsets may depend on the elements that it reads.
local function surveyed_halo(state, stencil, options, width)
  local extent = state.layout.shape[1]
  local _ <close> = on_device(state.part.device)
  while true do
    stencil.halo = fetch_halo(state, width, stencil.edge == "wrap" and "wrap" or nil)
    local needed = collective.max(reach.surveyed(stencil, width, extent, options))
    if needed <= width then
      return stencil.halo, needed
    end
    tree.free(stencil.halo.flat)
    width = math.min(math.max(needed, 2 * width), extent)
  end
end

local function across_ranks(state, f, options)
  local whole, part = state.layout, state.part
  local flat <close> = tree.flat(part)
  local takes_indices = arguments.flag("stencil", options, "index")
  local stencil = ordinary.describe("stencil", part, flat, placed(f, takes_indices, whole.skipped), options)
  local edge = stencil.edge
  -- The proof goes on past a read outside, where the function itself would end.
  stencil.edge = edge == "result" and "clamp" or edge
  local proven, draws = reach.proven(stencil, options)
  proven, stencil.edge = collective.max(proven), edge
  if proven ~= reach.UNKNOWN then
    local halo <close> = fetch_halo(state, proven, edge)
    return ordinary.apply("stencil", part, takes_indices and stencil.f or f, options, nil, halo)
  end
  -- The survey must draw the numbers that the stencil will.
  options = with(options, "seed", draws and core.seed(options.seed) or options.seed)
  options.index, stencil.f = true, with_short_offsets(stencil.f, edge, whole.skipped, whole.shape[1])
  local halo <close>, needed = surveyed_halo(state, stencil, options,
    collective.max(math.min(last_reach[f] or 0, whole.shape[1])))
  last_reach[f] = needed
  return ordinary.apply("stencil", part, stencil.f, options, nil, halo)
end

return {
  stencil = function(array, f, options)
    arguments.require_function("stencil", f)
    local state, given = split.expect("stencil", array), core.options(options, ordinary.OPTIONS) or {}
    if not state.layout.skipped or state.layout.count == 0 then
      return split.new(state.layout, ordinary.apply("stencil", state.part, f, given))
    end
    return split.new(state.layout, across_ranks(state, f, given))
  end,
}
