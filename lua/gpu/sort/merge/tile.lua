-- A group's elements in shared memory: two halves, between which they are merged. These run on the device.
local device = require "gpu.kernel"
local elements = require "gpu.sort.elements"

local load, narrow = elements.load, elements.narrow

local tile = {}

---@param like gpu.MergeSide
---@param size integer of a half
---@return gpu.MergeSide
function tile.new(like, size)
  local indices = like.indices and device.shared(like.indices.dtype, 2 * size)
  return { keys = device.shared(like.keys.dtype, 2 * size), indices = indices }
end

--- Fills the first half with the `count` elements of the source that come after `before`.
---@param self gpu.MergeSide
function tile.fill(self, source, before, count)
  for i = device.local_id(), count, device.local_size() do
    self.keys[i] = source(before + i)
    if self.indices then
      self.indices[i] = narrow(self.indices.dtype, before + i)
    end
  end
end

--- Copies the `count` elements after `half` to the places after `before`.
---@param self gpu.MergeSide
---@param to gpu.MergeSide
function tile.empty(self, half, count, to, before)
  for i = device.local_id(), count, device.local_size() do
    to.keys[before + i] = load(self.keys, half + i)
    if self.indices then
      to.indices[before + i] = load(self.indices, half + i)
    end
  end
end

return tile
