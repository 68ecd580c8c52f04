-- The operations in which each rank works on its own rows. Their results are pending, as on one device.
local core = require "gpu.core"
local align = require "gpu.mpi.align"
local columns = require "gpu.algorithm.columns"
local fields = require "gpu.composite.fields"
local jagged = require "gpu.composite.jagged"
local layout = require "gpu.mpi.layout"
local modify = require "gpu.modify"
local split = require "gpu.mpi.split"
local tree = require "gpu.composite.tree"

local elementwise = {}

local state_of, unpack = split.state, table.unpack

--- The layout of the inputs, if they are split alike or are single values; and how many there are.
---@return gpu.mpi.Layout?
---@return integer
local function common_layout(inputs)
  local whole, is_common, count = nil, true, 0
  while type(inputs[count + 1]) ~= "function" do
    count = count + 1
    local state, kind = state_of(inputs[count]), type(inputs[count])
    whole = whole or state and state.layout
    is_common = is_common and (state and state.layout == whole or kind ~= "userdata" and kind ~= "table")
  end
  return is_common and whole or nil, count
end

--- gpu.map has found the function, and checked the options.
function elementwise.map(...)
  local inputs, length = { ... }, select("#", ...)
  local whole, count = common_layout(inputs)
  local owned <close> = not whole and columns.owner()
  if whole then
    for i = 1, count do
      local state = state_of(inputs[i])
      inputs[i] = state and state.part or inputs[i]
    end
  else
    whole = align.inputs(inputs, count, inputs[count + 2] or {}, owned --[[@as table]])
  end
  return split.new(whole, core.map_part(whole.skipped, unpack(inputs, 1, length)))
end

function elementwise.zip(...)
  local inputs, owned <close> = table.pack(...), columns.owner()
  local whole = align.alike("zip", inputs, owned)
  return split.new(whole, fields.zip(unpack(inputs)))
end

function elementwise.assign(target, source)
  local state = state_of(target) or split.lack "assigning to an ordinary array"
  local inputs, owned <close> = table.pack(target, source), columns.owner()
  align.alike("assign", inputs, owned)
  modify.assign(state.part, inputs[2])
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
