-- Every workload, in order and by name. Each gains `prepare(scale, options)`, which returns the function to time,
-- and one that makes a call, checks its results and returns them.
local gpu = require "gpu"

local catalogue = {}

local function add(workload, check)
  function workload.prepare(scale, options)
    local made = { workload.setup(gpu, scale, options) }
    return made[1], function()
      local results = { made[1]() }
      check(results, scale, table.unpack(made, 2))
      return results
    end
  end
  catalogue[#catalogue + 1], catalogue[workload.name] = workload, workload
end

for _, workload in ipairs(require "workloads") do
  add(workload, function(results, scale) require "verify.workloads" (workload, scale, results) end)
end
for _, group in ipairs { "algorithms", "varied" } do
  for _, workload in ipairs(require(group)) do
    add(workload, function(results, _, ...) require("verify." .. group)[workload.name](results, ...) end)
  end
end

return catalogue
