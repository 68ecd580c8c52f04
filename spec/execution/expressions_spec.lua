local check = require "spec.support.check"
local expressions = require "spec.support.expressions"

local INTEGERS, FLOATS = check.integers, check.floats
local ANYTHING = {
  0, 1, -7, (1 << 53) + 1, math.maxinteger, math.mininteger, 0.0, -0.0, 1.0, -2.5, 0x1p53, 0x1p63, math.huge, 0 / 0,
  true, false, expressions.NIL,
}

local OPERATORS = {
  "a + b", "a - b", "a * b", "a / b", "a // b", "a % b", "a * b + a", "a + b - a",
  "a & b", "a | b", "a ~ b", "a << b", "a >> b",
  "a == b", "a ~= b", "a < b", "a <= b", "a > b", "a >= b", "not (a < b)", "not (a >= b)",
  "a and b", "a or b", "a and b or 2", "not a == not b",
}

local BINARY_MATH = {
  "math.min(a, b)", "math.max(a, b)", "math.min(b, 1, a)", "math.max(0.5, a, b)", "math.fmod(a, b)", "math.ult(a, b)",
}

local UNARY = {
  "-a", "~a", "not a", "a ^ 2", "a ^ 2.0", "a - a", "a == a", "a ~= a",
  "math.abs(a)", "math.floor(a)", "math.ceil(a)", "math.sqrt(a)", "math.tointeger(a)", "math.min(a)", "math.max(a)",
  "math.modf(a)", "second(math.modf(a))",
  "math.type(a) == 'integer'", "math.type(a) == 'float'", "math.type(a) == nil",
  "type(a) == 'number'", "type(a) == 'boolean'", "type(a) ~= 'nil'", "type(a) == 'table'", "type(a) == type(b)",
}

-- Lua has separate instructions for constant and for small operands, and compilers like to simplify them.
local WITH_CONSTANTS = {
  "a + 0", "a + 0.0", "a - 0", "a - 0.0", "0 - a", "a + 1", "a - 127", "a - 128", "1000 + a", "a + 0.5",
  "a * 0", "a * 1", "a * 1.0", "a * -1", "2 * a", "a / 1", "a / 0", "a / 3", "a / 4", "1 / a",
  "a // 1", "a // -1", "a // 8", "a // -8", "a // 7", "a // 0.0", "a // 2.5", "a // 0", "100 // a",
  "a % 1", "a % -1", "a % 8", "a % -8", "a % 7", "a % 2.5", "a % math.huge", "a % -math.huge", "a % 0", "-100 % a",
  "a // math.mininteger", "a % math.mininteger", "math.mininteger // a", "math.fmod(a, -1)", "math.fmod(a, 3)",
  "a & 255", "a & -1", "a | 0", "a ~ 1", "a & 3.0", "(a & 0xFFFFFFFF) * 0xFFFFFFFF", "(a & 0x7FFFFFFF) + 1",
  "a << 0", "a << 1", "a << 63", "a << 64", "a << -1", "a >> 1", "a >> 32", "a >> 64", "a >> -63", "1 << a", "-1 >> a",
  "a == 0", "a == 1.0", "a == 0.5", "a ~= nil", "a == false", "a == true", "a == 'text'", "a == 1 << 53",
  "a < 0", "a <= 0", "a > 1", "a >= -1.0", "0 < a", "3.0 >= a", "a < 2.5", "a >= 0x1p63", "a > -0x1p63",
  "a <= 0x1p53", "a < (1 << 53) + 1", "a >= math.maxinteger", "a < math.huge", "a + 1 > a", "a * math.pi",
}

local LIBRARY_MATH = {
  "math.sin(a)", "math.cos(a)", "math.tan(a)", "math.asin(a)", "math.acos(a)", "math.atan(a)", "math.atan(a, b)",
  "math.exp(a)", "math.log(a)", "math.log(a, 2)", "math.log(a, 10)", "math.log(a, b)", "math.deg(a)", "math.rad(a)",
  "a ^ b", "a ^ 0.5", "a ^ 3", "a ^ -1", "a ^ 0", "2 ^ a",
}

local COMPATIBILITY_MATH = {
  "math.pow(a, b)", "math.atan2(a, b)", "math.sinh(a)", "math.cosh(a)", "math.tanh(a)", "math.log10(a)",
  "math.ldexp(a, 3)", "math.ldexp(a, -1070)", "math.frexp(a)", "second(math.frexp(a))",
}

local function compare(title, list, xs, ys, matches)
  describe(title, function()
    local check_case = expressions.checker(list, xs, ys, matches)
    for case, expression in ipairs(list) do
      it(expression, function() check_case(case) end)
    end
  end)
end

for _, operands in ipairs {
  { "two integers", INTEGERS, INTEGERS },
  { "two floats", FLOATS, FLOATS },
  { "an integer and a float", INTEGERS, FLOATS },
  { "a float and an integer", FLOATS, INTEGERS },
  { "values whose types vary", ANYTHING, ANYTHING },
} do
  compare("operators on " .. operands[1], OPERATORS, operands[2], operands[3])
  compare("exact mathematics on " .. operands[1], BINARY_MATH, operands[2], operands[3])
end

for _, operand in ipairs { { "an integer", INTEGERS }, { "a float", FLOATS }, { "a value of any type", ANYTHING } } do
  compare("functions of " .. operand[1], UNARY, operand[2], { 1 })
  compare("constants with " .. operand[1], WITH_CONSTANTS, operand[2], { 1 })
end

describe("library mathematics", function()
  -- OpenCL allows pow 16 units in the last place, and the others fewer.
  local near = check.within(2 ^ -47)
  local exponents = { 0.0, -0.0, 0.5, 1.0, -1.0, 2.0, 3.0, -5.5, 10.0, math.huge, -math.huge, 0 / 0 }
  compare("on floats", LIBRARY_MATH, FLOATS, exponents, near)
  compare("on integers", LIBRARY_MATH, INTEGERS, { 0, 1, -1, 2, 3, 10 }, near)
  if rawget(math, "pow") then
    compare("under its Lua 5.3 names", COMPATIBILITY_MATH, FLOATS, exponents, near)
  else
    pending("under its Lua 5.3 names: this Lua was built without them")
  end
end)
