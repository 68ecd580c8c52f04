-- gpu.matmul: NumPy's rules for the shapes, Lua's for the types, and the choice of what computes the product.
local core = require "gpu.core"
local arguments = require "gpu.arguments"
local construct = require "gpu.construct"
local dtypes = require "gpu.dtypes"
local jagged = require "gpu.composite.jagged"
local on_device = require "gpu.on_device"
local tree = require "gpu.composite.tree"
local choice = require "gpu.matmul.choice"

local is_float = dtypes.is_float

local OPTIONS = arguments.with_function_options "dtype"

local function refuse(format, ...)
  return arguments.refuse("matmul", format, ...)
end

-- Shapes

local function refuse_shapes(left, right, format, ...)
  refuse("the shapes %s and %s do not match: " .. format, table.concat(left.shape, "x"),
    table.concat(right.shape, "x"), ...)
end

local function count_of(shape)
  local count = 1
  for _, extent in ipairs(shape) do
    count = count * extent
  end
  return count
end

--- The leading dimensions of both, broadcast.
local function stack_of(left, right, left_stack, right_stack)
  local stack, rank = {}, math.max(#left_stack, #right_stack)
  for back = 0, rank - 1 do
    local a, b = left_stack[#left_stack - back] or 1, right_stack[#right_stack - back] or 1
    if a ~= b and a ~= 1 and b ~= 1 then
      refuse_shapes(left, right, "stacks of %d and of %d matrices cannot be paired", a, b)
    end
    stack[rank - back] = a == 1 and b or a
  end
  return stack
end

--- A vector is one row on the left, and one column on the right; that dimension is then left out of the result.
---@return gpu.Product product without its type
---@return integer[] shape the result's; empty for two vectors
---@return integer[] stack
local function measure(left, right)
  local left_stack, right_stack = left.shape, right.shape
  local inner, rows = table.remove(left_stack), table.remove(left_stack)
  local columns = #right_stack > 1 and table.remove(right_stack) or nil
  local depth = table.remove(right_stack)
  if inner ~= depth then
    refuse_shapes(left, right, "the first has %d %s%s, and the second %d %s%s", inner, rows and "column" or "element",
      inner == 1 and "" or "s", depth, columns and "row" or "element", depth == 1 and "" or "s")
  end
  local stack = stack_of(left, right, left_stack, right_stack)
  local shape = { table.unpack(stack) }
  shape[#shape + 1] = rows
  shape[#shape + 1] = columns
  if #shape > 0 then
    core.shape(shape)
  end
  local product = { count = count_of(stack), rows = rows or 1, inner = inner, columns = columns or 1 }
  product.left_step = count_of(left_stack) > 1 and product.rows * inner or 0
  product.right_step = count_of(right_stack) > 1 and inner * product.columns or 0
  if product.right_step == 0 then
    -- A stack that meets one matrix is a taller matrix.
    product.count, product.rows, product.left_step = 1, product.count * product.rows, 0
  end
  return product, shape, stack
end

--- A new flat array of the matrices, repeated along any dimensions of the stack that they lack.
local function flatten(array, step, stack, product, height, width)
  if step == 0 or core.count(array) == step * product.count then
    return tree.flat(array)
  end
  local shape = table.move({ height, width }, 1, 2, #stack + 1, { table.unpack(stack) })
  local blank <close> = construct.constant("matmul", shape, false, "bool", array.device)
  local repeated <close> = core.map(array, blank, dtypes.identity,
    array.dtype == "any" and "any" or dtypes.options[array.dtype])
  return tree.flat(repeated)
end

-- Types

--- What the products are added in. As in a device function, an integer that meets a float takes its precision.
local function sum_dtype(left, right, asked)
  if is_float[asked] then
    return asked
  end
  return (left == "f64" or right == "f64") and "f64" or (left == "f32" or right == "f32") and "f32" or "i64"
end

--- A new array of the numbers to multiply. Narrow integers stay as they are.
local function factors(array, dtype)
  local from = array.dtype
  if from == "bool" then
    return core.map(array, dtypes.one_if_true, dtypes.options[is_float[dtype] and dtype or "u8"])
  elseif from == dtype or dtype == "i64" then
    return core.reshape(array, #array)
  end
  return core.map(array, is_float[from] and dtypes.identity or dtypes.to_float, dtypes.options[dtype])
end

local function of_numbers(left, right, product, asked)
  product.dtype = sum_dtype(left.dtype, right.dtype, asked)
  local size = product.count * product.rows * product.columns
  if size == 0 or product.inner == 0 then
    return construct.constant("matmul", size, 0, product.dtype, left.device)
  end
  local a <close> = factors(left, product.dtype)
  local b <close> = factors(right, product.dtype)
  return choice.multiply(a, b, product)
end

--- Of mixed values, or of records that have `*` and `+`: the loop that Lua would run, for each element.
local function of_values(left, right, product, options)
  local rows, inner, columns = product.rows, product.inner, product.columns
  local left_step, right_step = product.left_step, product.right_step
  if inner == 0 or product.count * rows * columns == 0 then
    return construct.constant("matmul", product.count * rows * columns, 0, "i64")
  end
  options = arguments.function_options(options, options.dtype == "any" and "any" or nil)
  local products <close> = core.generate({ product.count, rows, columns }, function(matrix, i, j)
    local a, b = (matrix - 1) * left_step + (i - 1) * inner, (matrix - 1) * right_step + j
    local sum = left[a + 1] * right[b]
    for k = 2, inner do
      sum = sum + left[a + k] * right[b + (k - 1) * columns]
    end
    return sum
  end, arguments.share_steps(options, inner))
  return tree.flat(products)
end

-- Arguments

local function check_operand(array)
  if jagged.is(array) then
    refuse("the rows of a matrix must be of one length")
  elseif array.dtype == "string" then
    refuse("expected numbers, got an array of strings")
  end
end

--- The product of two matrices, vectors or stacks of matrices. That of two vectors is a Lua value.
---@param a gpu.Array|table
---@param b gpu.Array|table
---@param options? gpu.Dtype|table `dtype`, and those of any function
---@return gpu.Array|number
local function matmul(a, b, options)
  local given = arguments.options(options, OPTIONS)
  local asked = given.dtype
  local _ <close> = on_device(arguments.device(a, b))
  local left_copy <close> = arguments.copy("matmul", a, given)
  local right_copy <close> = arguments.copy("matmul", b, given)
  local left, right = left_copy or a, right_copy or b
  check_operand(left)
  check_operand(right)
  arguments.same_device("matmul", left, right)
  local has_values = core.state(left) or core.state(right)
  if asked == "bool" or asked == "string" or not has_values and (asked == "record" or type(asked) == "table") then
    refuse("the dtype must be numeric, got %s", core.describe(asked))
  end
  local product, shape, stack = measure(left, right)
  local lefts <close> = flatten(left, product.left_step, stack, product, product.rows, product.inner)
  local rights <close> = flatten(right, product.right_step, stack, product, product.inner, product.columns)
  local sums <close> = has_values and of_values(lefts, rights, product, given)
    or of_numbers(lefts, rights, product, asked)
  local converted <close> = asked and asked ~= sums.dtype and construct.convert("matmul", sums, asked)
  if #shape == 0 then
    return (converted or sums)[1]
  end
  return tree.reshape(converted or sums, shape)
end

return { matmul = matmul }
