-- The option `axis`. An array is read as blocks x rows x columns, where the rows are the axis, and each column of
-- each block is a line to reduce. A pass shortens the lines, and passes repeat until one row is left, so the tree
-- depends only on the shape, the element type and the device.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local bind_operands = require("gpu.algorithm.columns").bind_operands
local construct = require "gpu.construct"
local dtypes = require "gpu.dtypes"
local jagged = require "gpu.composite.jagged"
local on_device = require "gpu.on_device"
local schema = require "gpu.composite.schema"
local tree = require "gpu.composite.tree"

local device = core.intrinsics
local copy_element, copy_value, static, min = device.copy_element, device.copy_value, device.static, math.min

local VALUE_RUN = 16 -- as in gpu.composite.reduce, whose allowance of steps is for so many calls

--- The lines of one array. Its methods take any array with as many elements, and give one element for each line.
---@class gpu.Lines
---@field name string the public function's
---@field shape integer[] of the results
---@field extent integer|gpu.Array of each line
---@field blocks integer
---@field columns integer
local Lines = {}
Lines.__index = Lines

--- What a schedule is asked for. Each line of `rows` elements becomes one of `tiles`, which the schedule sets.
---@class gpu.AxisPass
---@field blocks integer
---@field rows integer
---@field columns integer
---@field lanes integer of the source
---@field dtype gpu.Dtype of the source
---@field is_exact boolean no result is rounded
---@field tiles integer

local function schedule_for(array, columns)
  if not core.on_gpu(array) then
    return require "gpu.reduce.axis.cpu"
  end
  local narrow = require "gpu.reduce.axis.narrow"
  return columns <= narrow.MAX_COLUMNS and narrow or require "gpu.reduce.axis.wide"
end

--- With `is_ranking`, `combine` says whether its second value beats its first, and the places of the best are given.
---@return gpu.Array
local function run_passes(lines, array, combine, dtype, is_ranking)
  local pass = { blocks = lines.blocks, rows = lines.extent, columns = lines.columns,
    is_exact = is_ranking or not dtypes.is_float[dtype] }
  local schedule = schedule_for(array, lines.columns)
  -- An error must not leave the scratch to the collector.
  local scratch <close> = setmetatable({}, {
    __close = function(arrays)
      for _, unfreed in pairs(arrays) do
        core.free(unfreed)
      end
    end,
  })
  repeat
    local values <close>, earlier = scratch.values, scratch.places
    local _ <close> = earlier
    scratch.values, scratch.places = nil, nil
    local source <close>, lanes = bind_operands(combine, values or array)
    pass.lanes, pass.dtype = lanes, (values or array).dtype
    local launch = schedule.plan(pass)
    local count = pass.blocks * pass.tiles * pass.columns
    scratch.values = core.empty(count, dtype, array)
    scratch.places = is_ranking and core.empty(count, "i64", array) or nil
    launch(array, source, combine, scratch.values, scratch.places or false, earlier or false)
    pass.rows = pass.tiles
  until pass.rows == 1
  return core.reshape(scratch.places or scratch.values, lines.shape)
end

local function verify(lines, task, array, totals, combine)
  local flat <close>, extent, columns = tree.flat(array), lines.extent, lines.columns
  local line <close> = core.generate(extent, function(i) return flat[(i - 1) * columns + 1] end, array.dtype)
  local all <close> = tree.flat(totals)
  local total <close> = core.slice(all, 1, 1)
  require("gpu.interpreter.verify").reduction(task, line, total, function(stretch)
    return combine({ blocks = 1, extent = #stretch, columns = 1, shape = { 1 } }, stretch)
  end)
end

--- Reduces a plain array that is not empty.
---@param array gpu.Array
---@param operation { f: function, options: table, operator: gpu.Bound } the last is f, bound with the options
---@return gpu.Array
function Lines:combine(array, operation)
  local operator, dtype = operation.operator, operation.options.dtype
  local totals, task = run_passes(self, array, operator, dtype), core.task_of(operator)
  if task and task.device.backend ~= "lua" then
    verify(self, task, array, totals, function(lines, stretch)
      return run_passes(lines, stretch, operator, dtype)
    end)
  end
  return totals
end

--- Where in each line the first element is that no other beats, of a plain array that is not empty.
---@param array gpu.Array
---@param is_beaten fun(a: any, b: any): boolean
---@return gpu.Array
function Lines:rank(array, is_beaten)
  return run_passes(self, array, is_beaten, array.dtype, true)
end

local function combine_runs(lines, rows, input, source, f, options)
  local runs, columns = (rows + VALUE_RUN - 1) // VALUE_RUN, lines.columns
  local grid, count = { lines.blocks, runs, columns }, lines.blocks * runs * columns
  -- A fault in the source is at a place in storage order, which means nothing in the grid.
  local partials <close> = core.generate_as(count, grid, function(block, run, column)
    local before = (run - 1) * static(VALUE_RUN)
    local first = ((block - 1) * rows + before) * columns + column
    local value = copy_element(input, first, source)
    for row = 1, min(static(VALUE_RUN), rows - before) - 1 do
      value = copy_value(f(value, copy_element(input, first + row * columns, source)))
    end
    return value
  end, options)
  return tree.reshape(partials, runs == 1 and lines.shape or count), runs
end

--- Reduces an array of any values, of one dimension and not empty.
---@param array gpu.Array
---@param source gpu.Bound|false gives its columns
---@param f function
---@param options table those of a function
---@return gpu.Array
function Lines:combine_values(array, source, f, options)
  local _ <close> = on_device(array.device)
  local partials, rows = combine_runs(self, self.extent, array, source, f, options)
  while rows > 1 do
    local input <close> = partials
    partials, rows = combine_runs(self, rows, input, false, f, options)
  end
  return partials
end

local function place_in_line(index, extent, columns) return (index - 1) // columns % extent + 1 end

--- From indices among all the elements to indices in the lines.
---@param indices gpu.Array
---@return gpu.Array
function Lines:places(indices)
  return core.map(indices, self.extent, self.columns, place_in_line)
end

--- f(element, its line's value), for each element.
---@param array gpu.Array
---@param values gpu.Array
---@param f function
---@return gpu.Array
function Lines:map(array, values, f)
  local shape, repeated = { self.blocks, self.extent, self.columns }, { self.blocks, 1, self.columns }
  -- Each axis costs an element a division.
  for axis = 3, 1, -2 do
    if shape[axis] == 1 then
      table.remove(shape, axis)
      table.remove(repeated, axis)
    end
  end
  local elements <close> = core.reshape(array, shape)
  local spread <close> = core.reshape(values, repeated)
  return core.map(elements, spread, f)
end

--- Takes over `totals`, and gives `identity` for lines that are empty. Here none is.
---@param totals gpu.Array
---@param _identity? any without one such a line is a fault
---@param _lack? string ends its message
---@return gpu.Array
function Lines.or_else(_self, totals, _identity, _lack) -- luacheck: no unused args
  return totals
end

--- f(init, total), for each line.
---@param init any or an array of one element
---@param totals gpu.Array
---@param f function
---@param options table those of a function
---@return gpu.Array
function Lines.with_init(_, init, totals, f, options)
  return core.map(init, totals, function(a, b) return (f(a, b)) end, options)
end

--- The results for an array without elements: `value` for each line, if there are lines.
---@param array gpu.Array
---@param value any
---@param dtype? gpu.Dtype|table
---@param lack? string ends the message if the lines are empty and there is no value
---@return gpu.Array
function Lines:of_nothing(array, value, dtype, lack)
  if value ~= nil then
    local _ <close> = on_device(array.device)
    local is_single = array.dtype == "f32" and type(value) == "number"
    return construct.full(self.shape, value, { dtype = dtype --[[@as any]] or is_single and "f32" or nil })
  elseif self.extent == 0 or select(2, core.shape(self.shape)) > 0 then
    arguments.refuse(self.name, "the axis is empty%s", lack or "")
  end
  local none <close> = type(dtype) == "string" and schema.is_plain(dtype)
    and core.empty(0, dtype, tree.first_column(tree.of(array)) or array) or tree.copy(array)
  return tree.reshape(none, self.shape)
end

--- The lines of an array along an axis. Without the axis, one dimension leaves one element.
---@param name string the public function's
---@param array gpu.Array
---@param axis any
---@return gpu.Lines
return function(name, array, axis)
  if jagged.is(array) then
    return require "gpu.reduce.axis.jagged"(name, array, axis, Lines)
  end
  local shape = array.shape
  local lines = { name = name, shape = shape, blocks = 1, columns = 1 }
  axis = arguments.index(name, "axis", axis, #shape)
  for other, extent in ipairs(shape) do
    lines.blocks = lines.blocks * (other < axis and extent or 1)
    lines.columns = lines.columns * (other > axis and extent or 1)
  end
  lines.extent = table.remove(shape, axis)
  shape[1] = shape[1] or 1
  return setmetatable(lines, Lines)
end
