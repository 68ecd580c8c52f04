-- The public table, put together from the C functions and the other files here.
local core = require "gpu.core"
local composite = require "gpu.composite.type"
local construct = require "gpu.construct"
local fields = require "gpu.composite.fields"
local jagged = require "gpu.composite.jagged"
local on_first_use = require "gpu.on_first_use"
local streams = require "gpu.streams"

core.set_standard_library(require "gpu.standard")
-- Most programs never need it, so it is loaded on first use.
core.set_interpreter(setmetatable({}, {
  __index = function(entries, name)
    local entry = require("gpu.interpreter")[name]
    entries[name] = entry
    return entry
  end,
}))

local gpu = {}

--- What takes an array first, and so is a method as well.
local methods = {
  {
    field = fields.field,
    map = core.map,
    reduce = require("gpu.reduce").reduce,
    rows = jagged.rows,
  },
  composite.operations,
  require "gpu.modify",
  require "gpu.reductions",
}

local functions = {
  array = construct.array,
  full = construct.full,
  range = construct.range,
  zeros = construct.zeros,
  zip = fields.zip,
  out = require("gpu.program.placeholders").out,
  each = core.each,
  frombytes = core.frombytes,
  generate = core.generate,
  clock = core.clock,
  configure = core.configure,
  device = core.device,
  devices = core.devices,
  info = core.info,
  pinned = core.pinned,
  reset_stats = core.reset_stats,
  stats = core.stats,
  stream = streams.new,
  sync = streams.sync,
  use = core.use,
}

local function add_on_first_use(group, files)
  for file, names in pairs(files) do
    for _, name in ipairs(names) do
      group[name] = on_first_use(file)[name]
    end
  end
end

add_on_first_use(methods[1], {
  ["gpu.convolve"] = { "convolve" },
  ["gpu.fft"] = { "fft", "ifft" },
  ["gpu.filter"] = { "filter", "partition", "unique" },
  ["gpu.find"] = { "find" },
  ["gpu.gather"] = { "gather" },
  ["gpu.histogram"] = { "histogram" },
  ["gpu.matmul"] = { "matmul" },
  ["gpu.npy.save"] = { "save" },
  ["gpu.rearrange"] = { "concat", "take", "transpose" },
  ["gpu.reduce_by"] = { "reduce_by" },
  ["gpu.scan"] = { "scan", "cumsum", "diff" },
  ["gpu.scatter"] = { "scatter" },
  ["gpu.search"] = { "search" },
  ["gpu.sort"] = { "sort", "argsort" },
  ["gpu.stencil"] = { "stencil" },
})
add_on_first_use(functions, {
  ["gpu.npy.load"] = { "load" },
  ["gpu.program"] = { "program" },
  ["gpu.random"] = { "random" },
  ["gpu.rearrange"] = { "stack" },
})

for _, group in ipairs(methods) do
  for name, method in pairs(group) do
    gpu[name] = core.entry(method, name)
    composite.methods[name] = gpu[name]
    -- A plain array goes straight to the C function.
    core.methods[name] = composite.operations[name] and core[name] or gpu[name]
  end
end
for name, fn in pairs(functions) do
  gpu[name] = core.entry(fn, name)
end
-- Not an entry, since its function may yield.
gpu.profile = on_first_use("gpu.profile").profile
for _, name in ipairs { "f32", "f64", "i64", "i32", "i16", "i8", "u32", "u16", "u8", "target" } do
  gpu[name] = core.intrinsics[name]
end
for name, fn in pairs(require "gpu.mathematics") do
  gpu[name] = fn
end
for name, value in pairs(require "gpu.kernel") do
  gpu[name] = value
  -- The algorithms use the originals, which a script must not change.
  if type(value) == "table" then
    gpu[name] = {}
    for member, intrinsic in pairs(value) do
      gpu[name][member] = intrinsic
    end
  end
end
for event, operator in pairs(require "gpu.operators") do
  core.metatable[event], core.composite_metatable[event] = operator, operator
end

-- getmetatable(gpu).core is private: it is there for this project's specs, and may change at any time.
return setmetatable(gpu, { core = core })
