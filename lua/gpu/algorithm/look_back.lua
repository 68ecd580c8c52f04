-- Gives each tile the combination of all the tiles before it, within one launch. Only for devices with warps.
--
-- Tiles are the leaves of a tree with 32 children to a node. Each publishes its total, and the last leaf of a node
-- publishes the node's. What comes before a tile is then its earlier siblings at each level, and a warp reads a level.
-- The tree does not depend on timing, so any operator gives the same bits on every run, and float sums are pairwise.
--
-- A group takes its tile by ticket, so those that it waits for are running. Each of them publishes whatever its
-- operator does, since a bound function that faults only gives zeros.
local core = require "gpu.core"
local device = require "gpu.kernel"
local tuple = require "gpu.algorithm.tuple"
local unrolled = require "gpu.algorithm.unrolled"
local warps = require "gpu.algorithm.warps"

local static, atomic, min = device.static, device.atomic, math.min
local float_bits, bits_float = core.mathematics.float_bits, core.mathematics.bits_float

local look_back = {}

local FAN_BITS <const> = 5
local LAST_CHILD <const> = 31
local MAX_LEVELS <const> = 7
local TICKET <const> = 1

-- A board is the ticket and then the nodes' words. Each word has its own bit to say that it is there, so no fence
-- is needed; a value of 64 bits therefore takes two.

---@param dtype gpu.Dtype
local function words_of(dtype)
  return (dtype == "i64" or dtype == "f64") and 2 or 1
end

local function words_of_all(dtypes)
  local count = 0
  unrolled(1, static(#dtypes), function(c)
    count = count + words_of(dtypes[c])
  end)
  return count
end

--- A board for one launch.
---@param like gpu.Array gives the device
---@param tiles integer
---@param dtypes gpu.Dtype[] of a total's columns: i64, f32, f64 or bool
---@return gpu.Array
function look_back.board(like, tiles, dtypes)
  return core.zeroed(TICKET + 2 * tiles * words_of_all(dtypes), "i64", like.device)
end

local function to_bits(item, dtype)
  if dtype == "bool" then
    return item and 1 or 0
  end
  return dtype == "i64" and item or float_bits(item, dtype)
end

local function from_bits(bits, dtype)
  if dtype == "bool" then
    return bits == 1
  end
  return dtype == "i64" and bits or bits_float(bits, dtype)
end

local function publish(board, before, value, dtypes)
  unrolled(1, static(#dtypes), function(c)
    local dtype = dtypes[c]
    local bits = to_bits(tuple.item(value, c), dtype)
    atomic.store(board, before + 1, bits << 1 | 1)
    if words_of(dtype) == 2 then
      atomic.store(board, before + 2, bits >> 62 | 1)
    end
    before = before + words_of(dtype)
  end)
end

local function await(board, before, dtypes)
  while true do
    local items, is_there, at = {}, 1, before
    unrolled(1, static(#dtypes), function(c)
      local dtype = dtypes[c]
      local low = atomic.load(board, at + 1)
      local high = words_of(dtype) == 2 and atomic.load(board, at + 2) or 1
      items[c], is_there = from_bits(high >> 1 << 63 | low >> 1, dtype), is_there & low & high
      at = at + words_of(dtype)
    end)
    if is_there == 1 then
      return tuple.from(items)
    end
  end
end

--- The group's tile, from 0. All its threads call this.
---@param board gpu.Array
---@param tiles integer
---@return integer
function look_back.claim(board, tiles)
  local claimed = device.shared("u32", 1)
  if device.local_id() == 1 then
    claimed[1] = atomic.add(board, TICKET, 1) & 0x7FFFFFFF
  end
  device.barrier()
  -- The bounds tell the compiler how few bits the indices need.
  return math.max(min(claimed[1], tiles - 1), 0)
end

--- No level is negative, which the compiler cannot see; past the last there are no nodes.
local function bounded(level)
  return min(level & 63, MAX_LEVELS)
end

local function node_at(tile, level)
  return tile >> FAN_BITS * bounded(level)
end

--- Publishes the tile's total, and calls `prepend` with what comes before it, in a few parts, the nearest first.
--- All the threads of the group call this; they are two warps or more.
---@param board gpu.Array
---@param dtypes gpu.Dtype[]
---@param tiles integer
---@param tile integer
---@param total any as the first warp has it
---@param combine fun(a: any, b: any, tiles: integer): any also gets the count of tiles up to the end of b
---@param prepend fun(value: any)
function look_back.join(board, dtypes, tiles, tile, total, combine, prepend)
  local found, words = tuple.shared(dtypes, MAX_LEVELS), words_of_all(dtypes)
  local warp, lane = warps.before(), device.warp.lane()
  local function before_node(level, node)
    return TICKET + (2 * tiles - (2 * tiles >> bounded(level)) + node) * words
  end

  if device.local_id() == 1 then
    publish(board, before_node(0, tile), total, dtypes)
  end
  -- The first warp reads the lowest level, and climbs while the tile ends a node. The others share the rest.
  local level = warp
  while node_at(tile, level) > 0 do
    local node = node_at(tile, level)
    local count = node & LAST_CHILD
    local siblings = tuple.copy(total)
    if lane <= count then
      siblings = await(board, before_node(level, node - count + lane - 1), dtypes)
    end
    siblings = warps.scan(siblings, function(a, b)
      return combine(a, b, node - count + lane << FAN_BITS * bounded(level))
    end, count)
    if lane == count and (warp > 0 or level == 0) then
      tuple.store(found, level + 1, siblings)
    end
    if warp > 0 then
      level = level + device.local_size() // device.warp.size() - 1
    else
      if lane == count and count == LAST_CHILD then
        total = combine(siblings, total, tile + 1)
        publish(board, before_node(level + 1, node >> FAN_BITS), total, dtypes)
      end
      if count < LAST_CHILD or node >> FAN_BITS & LAST_CHILD < LAST_CHILD then
        break
      end
      level = level + 1
    end
  end
  device.barrier()

  level = 0
  while node_at(tile, level) > 0 do
    if node_at(tile, level) & LAST_CHILD > 0 then
      prepend(tuple.load(found, level + 1))
    end
    level = level + 1
  end
end

return look_back
