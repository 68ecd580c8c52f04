-- The row for the cost of range checks: each workload that can take `checks = false`, with and without it.
local catalogue = require "catalogue"
local timing = require "timing"

local function compare(bench, workload)
  local with_checks = workload.prepare(bench.scale)
  local without_checks, verify = workload.prepare(bench.scale, { checks = false })
  local with, without = timing.samples { with_checks, without_checks }
  verify()
  bench.record("checks", "workloads", workload.name)
  bench.record(workload.name, "ms with checks", with)
  bench.record(workload.name, "ms without checks", without)
end

return {
  checks = function(bench)
    for _, workload in ipairs(catalogue) do
      if not workload.fixed then compare(bench, workload) end
      collectgarbage()
    end
  end,
}
