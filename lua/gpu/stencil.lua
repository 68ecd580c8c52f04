-- gpu.stencil: a gpu.generate whose function reads the stored input.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local dtypes = require "gpu.dtypes"
local jagged = require "gpu.composite.jagged"
local neighbours = require "gpu.stencil.neighbours"
local on_device = require "gpu.on_device"
local tree = require "gpu.composite.tree"

local apply_at = neighbours.apply

local OPTIONS = arguments.with_function_options("edge", "index", "dtype")
local NAMED_EDGES = { clamp = true, wrap = true, mirror = true }

-- A short last axis makes rows too short to be fast. Each extent then needs a build, which a small array is spared.
local MAX_CHANNELS, MIN_MERGED = 8, 1 << 12

--- Sets the stencil's `edge`, `value` and `convert`.
---@param stencil gpu.Stencil
local function read_edge(name, stencil, edge)
  local dtype, kind = stencil.array.dtype, type(edge)
  if NAMED_EDGES[edge] then
    stencil.edge = edge
  elseif kind == "table" and rawget(edge, "result") ~= nil and next(edge, (next(edge))) == nil then
    stencil.edge, stencil.value = "result", edge.result
  elseif edge == nil or kind == "number" or kind == "boolean" or kind == "table" and dtype == "record"
    or kind == "string" and (dtype == "string" or dtype == "any") then
    if edge == nil then
      edge = dtype ~= "bool" and 0
    end
    stencil.edge, stencil.value = "value", edge
    local is_element = dtypes.is_float[dtype] and type(edge) == "number"
      or math.type(edge) == "integer" and dtypes.options[dtype] and core.element(edge, dtype)
    stencil.convert = is_element and core.intrinsics[dtype] or nil
  else
    arguments.refuse(name, 'the edge must be a number, "clamp", "wrap", "mirror" or {result = v}, got %s',
      core.describe(edge))
  end
end

local function reshaped(shape, result, ...)
  if result then
    local _ <close> = result
    return tree.reshape(result, shape), reshaped(shape, ...)
  end
end

--- What is known before any element, with one position for each axis.
---@param name string the public function's
---@param array gpu.Array
---@param flat gpu.Array a view of it in one dimension
---@param f function
---@param options gpu.StencilOptions
---@return gpu.Stencil
local function describe(name, array, flat, f, options)
  local is_long = {}
  for axis, extent in ipairs(array.shape) do
    is_long[axis] = extent > neighbours.NEAR
  end
  local stencil = { f = f, array = array, flat = flat, is_long = is_long, channels = false,
    index = arguments.flag(name, options, "index") }
  read_edge(name, stencil, options.edge)
  return stencil
end

--- gpu.stencil, with its arguments checked.
---@param name string the public function's
---@param array gpu.Array
---@param f function
---@param options gpu.StencilOptions
---@return gpu.Array ...
---@param calls? integer if `f` is the module's own loop: how often it repeats
---@param halo? gpu.Halo if the array is part of a longer one
local function apply(name, array, f, options, calls, halo)
  jagged.refuse(name, array)
  local shape, count, device = array.shape, core.count(array), array.device
  local flat <close> = tree.reshape(array, count)
  local stencil, rank = describe(name, array, flat, f, options), #shape
  local merges = rank > 1 and shape[rank] <= MAX_CHANNELS and count >= MIN_MERGED and device.backend ~= "lua"
  stencil.channels, stencil.halo = merges and shape[rank], halo
  local function_options = arguments.function_options(options, options.dtype)
  if calls then
    arguments.share_steps(function_options, calls)
  end
  -- A new closure's code is hashed at each call, so it is kept short.
  local function at(...) return apply_at(stencil, ...) end
  local _ <close> = on_device(device)
  if not merges then
    return core.generate_as(shape, shape, at, function_options, halo and halo.skipped)
  end
  local grid = table.move(shape, 1, rank - 1, 1, {})
  grid[rank - 1] = shape[rank - 1] * shape[rank]
  return reshaped(shape, core.generate_as(shape, grid, at, function_options, halo and halo.skipped))
end

--- f(n) for each element, where n(...) is the element at those offsets from it along the leading axes.
---@param data gpu.Array|table
---@param f fun(n: (fun(...: integer): any), ...: integer): ...
---@param options? gpu.Dtype|gpu.StencilOptions and those of any function
---@return gpu.Array ...
local function stencil(data, f, options)
  arguments.require_function("stencil", f)
  local given = core.options(options, OPTIONS) or {}
  local copy <close> = arguments.copy("stencil", data, given)
  return apply("stencil", copy or data, f, given)
end

return { stencil = stencil, apply = apply, describe = describe, OPTIONS = OPTIONS }
