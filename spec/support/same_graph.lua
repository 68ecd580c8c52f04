-- Raises unless two values are alike throughout: the same types and bits, and tables shared in the same way.
local check = require "spec.support.check"

return function(expected, actual)
  local twins, taken = {}, {}
  local function compare(want, got, path)
    if type(want) ~= "table" or type(got) ~= "table" or rawequal(want, got) then
      local are_functions = type(want) == "function" and type(got) == "function"
      if not (check.is_identical(want, got) or are_functions and string.dump(want) == string.dump(got)) then
        error(("%s: expected %s, got %s"):format(path, check.show(want), check.show(got)), 0)
      end
    elseif twins[want] or taken[got] then
      if not rawequal(twins[want], got) then error(path .. ": the table is shared differently", 0) end
    else
      twins[want], taken[got] = got, true
      local balance = 0
      for key, value in next, want do
        compare(value, rawget(got, twins[key] or key), ("%s[%s]"):format(path, key))
        balance = balance + 1
      end
      for _ in next, got do balance = balance - 1 end
      if balance ~= 0 then error(("%s: %d keys too many"):format(path, -balance), 0) end
      compare(getmetatable(want), getmetatable(got), path .. "'s metatable")
    end
  end
  compare(expected, actual, "value")
end
