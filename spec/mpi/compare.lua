-- Runs on every rank: gives each case ordinary arrays and then split ones, and compares what it returns.
--   lua5.4 spec/mpi/compare.lua [--only=MARK] GROUP...
-- The marks `oclgrind` and `pocl` are on the cases that are worth that compiler's time in every run.
package.path = "./?.lua;" .. package.path
local cluster = require "gpu.mpi"
local gpu = require "gpu"
local check = require "spec.support.check"
require("spec.support.switches").reset()

local function from_rank_0(make, rank)
  return function(data, options) return make(rank == 0 and data or nil, options) end
end

local ORDINARY = { generate = gpu.generate, random = gpu.random, spread = from_rank_0(gpu.array, 0) }
local SPLIT = {
  generate = cluster.generate, random = cluster.random, spread = from_rank_0(cluster.spread, cluster.rank),
}

-- Classes are compared by identity.
local function with_classes(value, seen)
  if type(value) ~= "table" or seen[value] then return seen[value] and "a cycle" or value end
  seen[value] = true
  local copy = { class = getmetatable(value) and ("%p"):format(getmetatable(value)) }
  for key, field in pairs(value) do copy[key] = with_classes(field, seen) end
  seen[value] = nil
  return copy
end

local function contents(value)
  if type(value) ~= "userdata" then return with_classes(value, {}) end
  local whole = value.collect and value:collect() or value
  return { dtype = value.dtype, shape = value.shape, length = #value, elements = with_classes(whole:totable(), {}) }
end

-- A case calls `see` with each result, and `fails` with each call that must raise.
local function outcomes(case, make)
  local seen = {}
  local function see(...)
    local line = debug.getinfo(2, "l").currentline
    for i = 1, select("#", ...) do
      seen[#seen + 1] = { ["line " .. line] = { contents((select(i, ...))) } }
    end
  end
  local function fails(call)
    local message, rank = check.raises(function() contents(call()) end):gsub(" %(rank %d+%)$", "")
    assert(make == ORDINARY or rank == 1, message)
    seen[#seen + 1] = message
  end
  math.randomseed(7)
  case.run(make, see, fails)
  assert(#seen > 0, "the case shows nothing")
  return seen
end

local mark, count = arg[1]:find "^%-%-only=" and table.remove(arg, 1):match "=(.*)", 0
for _, group in ipairs(arg) do
  for _, case in ipairs(require("spec.mpi.cases." .. group)) do
    if not mark or case[mark] then
      getmetatable(cluster).set_chunk(case.chunk)
      local ran, message = xpcall(function()
        local want, got = outcomes(case, ORDINARY), outcomes(case, SPLIT)
        if case.tolerance then
          check.close(want, got, case.tolerance)
        else
          check.identical(want, got)
        end
      end, debug.traceback)
      assert(ran, ("%s, on rank %d: %s"):format(case[1], cluster.rank, message))
      count = count + 1
    end
  end
end
print(("rank %d of %d: %d cases agree"):format(cluster.rank, cluster.size, count))
