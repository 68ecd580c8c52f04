-- The public table of gpu.mpi, and which file has each operation of a split array.
local core = require "gpu.core"
local binding = require "gpu.mpi.binding"
local collective = require "gpu.mpi.collective"
local create = require "gpu.mpi.create"
local layout = require "gpu.mpi.layout"
local move = require "gpu.mpi.move"
local numbering = require "gpu.numbering"
local split = require "gpu.mpi.split"
local tree = require "gpu.composite.tree"

local state_of, run = split.state, collective.run

local FILES = {
  elementwise = { "map", "zip", "assign", "fill", "eval", "astype", "copy", "field", "rows" },
  histogram = { "histogram" },
  reductions = {
    "reduce", "sum", "prod", "min", "max", "argmin", "argmax", "mean", "var", "any", "all", "count", "dot",
  },
  sequences = { "scan", "cumsum", "filter", "partition" },
  stencil = { "stencil" },
}

local file_of, operations = {}, {}
for file, names in pairs(FILES) do
  for _, name in ipairs(names) do
    file_of[name] = "gpu.mpi." .. file
  end
end

--- What an operation of several ranks needs first. Returns the numbering of its first split array, to be closed.
local function prepare(...)
  local first
  for i = 1, select("#", ...) do
    local state = state_of((select(i, ...)))
    if state then
      split.share_kinds(state.part)
      first = first or state.layout
    end
  end
  return numbering.after(layout.elements(first))
end

local function operate(name, ...)
  operations[name] = operations[name] or require(file_of[name])[name]
  local _ <close> = binding.size > 1 and prepare(...)
  return operations[name](...)
end

--- The operation's name, and those of its split arrays.
local function topic(name, ...)
  for i = 1, select("#", ...) do
    local state = state_of((select(i, ...)))
    name = state and name .. state.name or name
  end
  return name
end

--- The core hands over each operation that is given a split array.
function split.metatable.__gpu(name, ...)
  if file_of[name] then
    return run(topic(name, ...), operate, name, ...)
  elseif name == "free" then
    return split.free(...)
  end
  split.lack(name)
end

for name, method in pairs(require("gpu.composite.type").methods) do
  split.methods[name] = method
end

split.methods.part = core.entry(function(array)
  return tree.view(split.expect("part", array).part)
end)

split.methods.collect = core.entry(function(array)
  return run(topic("collect", array), move.collect, split.expect("collect", array))
end)

local cluster = {
  rank = binding.rank,
  size = binding.size,
  stats = collective.stats,
  reset_stats = collective.reset_stats,
}

for name, make in pairs(create) do
  cluster[name] = core.entry(function(...) return run(name, make, ...) end)
end

run("require", require "gpu.mpi.device")

-- The metatable is private: it is there for this project's specs, and may change at any time.
return setmetatable(cluster, { set_chunk = collective.set_chunk })
