-- probes(results) lists a few elements of each result. The peers print the same elements of theirs, and the report
-- compares them, which shows that both did the same work. Records count as a result for each field, by name.
local compare = require "verify.compare"

local PROBES = 32

local function columns_of(result)
  if type(result) == "number" then return { { result } } end
  if result.dtype ~= "record" then return { result } end
  local names, columns = {}, {}
  for name in pairs(compare.element(result, 1)) do names[#names + 1] = name end
  table.sort(names)
  for i, name in ipairs(names) do columns[i] = result:field(name) end
  return columns
end

return function(results)
  local probes = {}
  for _, result in ipairs(results) do
    for _, column in ipairs(columns_of(result)) do
      for k = 1, PROBES do
        probes[#probes + 1] = ("%.9g"):format(compare.element(column, k * 2654435761 % compare.count(column) + 1))
      end
    end
  end
  return table.concat(probes, " ")
end
