-- The operations in which each rank works on its own rows. Their results are pending, as on one device.
local core = require "gpu.core"
local align = require "gpu.mpi.align"
local arguments = require "gpu.arguments"
local collective = require "gpu.mpi.collective"
local columns = require "gpu.algorithm.columns"
local construct = require "gpu.construct"
local fields = require "gpu.composite.fields"
local jagged = require "gpu.composite.jagged"
local layout = require "gpu.mpi.layout"
local modify = require "gpu.modify"
local on_device = require "gpu.on_device"
local split = require "gpu.mpi.split"
local tree = require "gpu.composite.tree"

local elementwise = {}

local state_of, unpack = split.state, table.unpack

local MAP_OPTIONS = arguments.with_function_options("dtype", "index")

--- The layout of the first split input, whether the others are split alike or are single values, and their count.
---@return gpu.mpi.Layout?
---@return boolean
---@return integer
local function common_layout(inputs, length)
  local whole, is_common, count = nil, true, 0
  while count < length and type(inputs[count + 1]) ~= "function" do
    count = count + 1
    local state, kind = state_of(inputs[count]), type(inputs[count])
    whole = whole or state and state.layout
    is_common = is_common and (state and state.layout == whole or kind ~= "userdata" and kind ~= "table")
  end
  return whole, is_common, count
end

function elementwise.map(...)
  local inputs, length = { ... }, select("#", ...)
  local whole, is_common, count = common_layout(inputs, length)
  if not whole or count == length then
    return core.map_part(nil, ...) -- raises
  end
  local owned <close> = not is_common and columns.owner()
  if is_common then
    for i = 1, count do
      local state = state_of(inputs[i])
      inputs[i] = state and state.part or inputs[i]
    end
  else
    local options = core.options(inputs[count + 2], MAP_OPTIONS) or {}
    whole = align.inputs(inputs, count, options, owned --[[@as table]])
  end
  return split.new(whole, core.map_part(whole.skipped, unpack(inputs, 1, length)))
end

function elementwise.zip(...)
  local inputs, owned <close> = table.pack(...), columns.owner()
  local whole = align.alike("zip", inputs, owned)
  return split.new(whole, fields.zip(unpack(inputs)))
end

--- A table's elements take the target's dtype at once, since their own might change them.
local function from_table(source, part)
  local _ <close> = on_device(part.device)
  return construct.convert("assign", source, (part.dtype ~= "record" or #part.shape == 1) and part.dtype or nil)
end

--- No rank writes unless all can, so each first assigns to a copy.
function elementwise.assign(target, source)
  local state = state_of(target) or split.lack "assigning to an ordinary array"
  local part, owned <close> = state.part, columns.owner()
  local inputs = table.pack(target, type(source) == "table" and columns.own(owned, from_table(source, part)) or source)
  align.alike("assign", inputs, owned)
  if state.layout.skipped then
    inputs[2] = modify.assign(columns.own(owned, tree.copy(part)), inputs[2])
    if type(source) == "table" then
      tree.settle(inputs[2])
    end
    collective.max(0)
  end
  modify.assign(part, inputs[2])
  return target
end

function elementwise.fill(target, value)
  modify.fill(split.expect("fill", target).part, value)
  return target
end

function elementwise.eval(array)
  split.expect("eval", array).part:eval()
  return array
end

for name, of_part in pairs { astype = modify.astype, copy = tree.copy, field = fields.field, rows = jagged.rows } do
  elementwise[name] = function(array, argument)
    local state = split.expect(name, array)
    local part = of_part(state.part, argument)
    return split.new(layout.like(state.layout, part.shape), part)
  end
end

return elementwise
