-- The public table, put together from the C functions and the other files here.
local core = require "gpu.core"
local construct = require "gpu.construct"
local rearrange = require "gpu.rearrange"

core.set_standard_library(require "gpu.standard")

---@class gpu
local gpu = {}

--- What takes an array first, and so is a method as well.
local methods = {
  {
    copy = core.copy,
    eval = core.eval,
    free = core.free,
    map = core.map,
    reduce = require("gpu.reduce").reduce,
    reshape = core.reshape,
    slice = core.slice,
    source = core.source,
    to = core.to,
    tobytes = core.tobytes,
    totable = core.totable,
    concat = rearrange.concat,
    take = rearrange.take,
    transpose = rearrange.transpose,
  },
  require "gpu.modify",
  require "gpu.reductions",
}

local functions = {
  array = construct.array,
  full = construct.full,
  range = construct.range,
  zeros = construct.zeros,
  stack = rearrange.stack,
  each = core.each,
  frombytes = core.frombytes,
  generate = core.generate,
  clock = core.clock,
  configure = core.configure,
  device = core.device,
  devices = core.devices,
  info = core.info,
  reset_stats = core.reset_stats,
  stats = core.stats,
  sync = core.sync,
  use = core.use,
}

for _, group in ipairs(methods) do
  for name, method in pairs(group) do
    gpu[name] = core.entry(method)
    core.methods[name] = gpu[name]
  end
end
for name, fn in pairs(functions) do
  gpu[name] = core.entry(fn)
end
for _, name in ipairs { "f32", "f64", "i64", "i32", "i16", "i8", "u32", "u16", "u8", "target" } do
  gpu[name] = core.intrinsics[name]
end
for event, operator in pairs(require "gpu.operators") do
  core.metatable[event] = operator
end

-- getmetatable(gpu).core is private: it is there for this project's specs, and may change at any time.
return setmetatable(gpu, { core = core })
