-- The arguments that ask a call to make something: an output, or shared memory.
local core = require "gpu.core"
local arguments = require "gpu.arguments"

---@class gpu.Placeholder
---@field dtype gpu.Dtype
---@field shape integer[]
---@field count integer

local placeholders = {}

local function constructor(name)
  local metatable = { __name = "gpu." .. name }
  function metatable.__tostring(self)
    return string.format("gpu.%s(%s, %s)", name, self.dtype, table.concat(self.shape, "x"))
  end
  local function new(dtype, shape)
    if shape == nil then
      arguments.refuse(name, 'expected a dtype and a shape, as in gpu.%s("f32", 256)', name)
    end
    local extents, count = core.shape(shape)
    return setmetatable({ dtype = core.dtype(dtype), shape = extents, count = count }, metatable)
  end
  return new, function(value) return getmetatable(value) == metatable end
end

---@type fun(dtype: gpu.Dtype, shape: gpu.Shape): gpu.Placeholder, fun(value: any): boolean
placeholders.out, placeholders.is_out = constructor "out"
---@type fun(dtype: gpu.Dtype, shape: gpu.Shape): gpu.Placeholder, fun(value: any): boolean
placeholders.shared, placeholders.is_shared = constructor "shared"

return placeholders
