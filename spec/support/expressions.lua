-- Compares many expressions of `a` and `b` with the interpreter, through one kernel that switches between them.
local check = require "spec.support.check"
local expressions = {}

-- Stands for nil in a list of operands.
expressions.NIL = {}

local function from_parts(kind, integer, float)
  if kind == 1 then return integer end
  if kind == 2 then return float end
  if kind == 0 then return nil end
  return kind == 4
end

local function second(_, value) return value end

local function is_uniform(values)
  for _, value in ipairs(values) do
    if type(value) ~= "number" or math.type(value) ~= math.type(values[1]) then return false end
  end
  return true
end

-- Appends the inputs that carry `values`. Returns their parameters, and the expression that gives the value back.
local function add_operand(inputs, name, values)
  if is_uniform(values) then
    inputs[#inputs + 1] = values
    return name, name
  end
  local kinds, integers, floats = {}, {}, {}
  for i, value in ipairs(values) do
    if value == expressions.NIL then value = nil end
    kinds[i], integers[i], floats[i] = check.parts(value)
  end
  table.move({ kinds, integers, floats }, 1, 3, #inputs + 1, inputs)
  local parameters = ("@_kind, @_integer, @_float"):gsub("@", name)
  return parameters, "from_parts(" .. parameters .. ")"
end

local function check_each_wording(f, faulting, line)
  local seen = {}
  for i = 1, #faulting[1] do
    local _, message = pcall(f, check.arguments_at(faulting, i))
    if not seen[message] then
      seen[message] = true
      check.faults_as_lua(f, check.sequence(#faulting, function(k) return { faulting[k][i] } end), line, 1)
    end
  end
end

-- Returns a function that checks list[case] on every pair from `xs` and `ys`: its values, and its faults.
function expressions.checker(list, xs, ys, matches)
  local inputs, as, bs = { {} }, check.pairs_of(xs, ys)
  local a_parameters, a = add_operand(inputs, "a", as)
  local b_parameters, b = add_operand(inputs, "b", bs)
  local lines = {
    ("local parts, from_parts, second = ... return function(case, %s, %s) local a, b, result = %s, %s, nil"):format(
      a_parameters, b_parameters, a, b),
  }
  for case, expression in ipairs(list) do
    lines[case + 1] = ("if case == %d then result = %s end"):format(case, expression)
  end
  lines[#lines + 1] = "return parts(result) end"
  local f = check.load(table.concat(lines, "\n"), check.parts, from_parts, second)

  return function(case)
    inputs[1] = check.sequence(#as, function() return case end)
    local sound, faulting = check.split_by_fault(f, inputs)
    if #sound[1] > 0 then check.results({ check.map(sound, f) }, f, sound, matches or check.is_identical) end
    check_each_wording(f, faulting, case + 1)
  end
end

return expressions
