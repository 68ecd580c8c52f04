-- Brings the inputs of an elementwise operation to one layout.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local collective = require "gpu.mpi.collective"
local columns = require "gpu.algorithm.columns"
local jagged = require "gpu.composite.jagged"
local layout = require "gpu.mpi.layout"
local move = require "gpu.mpi.move"
local on_device = require "gpu.on_device"
local split = require "gpu.mpi.split"
local tree = require "gpu.composite.tree"

local align = {}

--- An object such as a vector is a constant input, as a number is.
local function is_one_object(t)
  local metatable = core.metatable_of(t)
  return metatable and rawlen(t) == 0 and next(t) ~= nil and rawget(metatable, "__len") == nil
end

local function broadcast(a, b)
  local wider = {}
  for back = 0, math.max(#a, #b) - 1 do
    local x, y = a[#a - back] or 1, b[#b - back] or 1
    if x ~= y and x ~= 1 and y ~= 1 then
      core.raise(string.format("the shapes %s and %s do not match", table.concat(a, "x"), table.concat(b, "x")))
    end
    table.insert(wider, 1, x == 1 and y or x)
  end
  return wider
end

--- Some rows of an ordinary array. Records that were made from a table still equal that table's.
local function slice(array, before, rows)
  local skipped = rows > 0 and before * (core.count(array) // #array) or 0
  return tree.pass_tables(array, tree.slice(array, before + 1, before + rows), skipped)
end

--- What this rank needs of an input, which may be split, for its rows of the result.
local function rows_of(input, whole, owned)
  local state = split.state(input)
  local shape = state and state.layout.shape or input.shape
  if #shape < #whole.shape or shape[1] ~= whole.shape[1] then
    return state and columns.own(owned, move.collect(state)) or input
  elseif not state then
    return columns.own(owned, slice(input, whole.skipped or 0, whole.rows))
  end
  return state.layout.rows_key == whole.rows_key and state.part or columns.own(owned, move.to(state, whole))
end

--- Replaces the first `count` inputs with what this rank needs of them. The result has the rows of the first split
--- array that has as many.
---@param inputs any[]
---@param count integer
---@param options table with any `precision` for tables
---@param owned gpu.Array[] is given what must be freed afterwards
---@return gpu.mpi.Layout
function align.inputs(inputs, count, options, owned)
  local device, shape, arrays = nil, {}, {}
  for i = count, 1, -1 do
    device = split.state(inputs[i]) and inputs[i].device or device
  end
  local _ <close> = on_device(device)
  for i = 1, count do
    if type(inputs[i]) == "table" and not is_one_object(inputs[i]) then
      inputs[i] = columns.own(owned, core.input(inputs[i], options))
    end
    if core.is_array(inputs[i]) and jagged.is(inputs[i]) then
      core.raise "a jagged array does not go with a split one: take its 'rows' as the elements"
    elseif split.state(inputs[i]) or core.is_array(inputs[i]) then
      shape, arrays[#arrays + 1] = broadcast(shape, inputs[i].shape), i
    end
  end
  collective.note("the shape " .. table.concat(shape, "x"))
  local whole
  for _, i in ipairs(arrays) do
    local model = split.state(inputs[i]) and split.state(inputs[i]).layout
    whole = whole or model and #model.shape == #shape and model.shape[1] == shape[1] and layout.like(model, shape)
  end
  whole = whole or layout.even(shape)
  for _, i in ipairs(arrays) do
    inputs[i] = rows_of(inputs[i], whole, owned)
  end
  return whole
end

--- The same for all the inputs, which must be arrays or tables of one shape.
---@param name string the public function's
---@param inputs { n: integer, [integer]: any }
---@param owned gpu.Array[]
---@return gpu.mpi.Layout
function align.alike(name, inputs, owned)
  local like
  for i = inputs.n, 1, -1 do
    like = split.state(inputs[i]) and split.state(inputs[i]).part or like
  end
  for i = 1, inputs.n do
    if not split.state(inputs[i]) and not core.is_array(inputs[i]) then
      inputs[i] = columns.own(owned, arguments.array(name, inputs[i], like))
    end
    arguments.same_shape(name, inputs[1], inputs[i])
  end
  return align.inputs(inputs, inputs.n, {}, owned)
end

return align
