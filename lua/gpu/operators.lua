-- The arrays' arithmetic and bitwise metamethods: each is a map.
local map, type = require("gpu.core").map, type

-- The tests of type() cost nothing on the device: they are decided when the function is specialised.
local function are_booleans(a, b)
  return type(a) == "boolean" and type(b) == "boolean"
end

local binary = {
  __add = function(a, b) return a + b end,
  __sub = function(a, b) return a - b end,
  __mul = function(a, b) return a * b end,
  __div = function(a, b) return a / b end,
  __idiv = function(a, b) return a // b end,
  __mod = function(a, b) return a % b end,
  __pow = function(a, b) return a ^ b end,
  __shl = function(a, b) return a << b end,
  __shr = function(a, b) return a >> b end,
  __band = function(a, b)
    if are_booleans(a, b) then
      return a and b
    end
    return a & b
  end,
  __bor = function(a, b)
    if are_booleans(a, b) then
      return a or b
    end
    return a | b
  end,
  __bxor = function(a, b)
    if are_booleans(a, b) then
      return a ~= b
    end
    return a ~ b
  end,
}

local unary = {
  __unm = function(a) return -a end,
  __bnot = function(a)
    if type(a) == "boolean" then
      return not a
    end
    return ~a
  end,
}

---@type table<string, fun(a: any, b: any): gpu.Array>
local operators = {}
for event, on_elements in pairs(binary) do
  operators[event] = function(a, b) return map(a, b, on_elements) end
end
for event, on_elements in pairs(unary) do
  operators[event] = function(a) return map(a, on_elements) end
end
return operators
