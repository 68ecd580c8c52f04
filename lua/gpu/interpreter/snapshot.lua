-- Tables and upvalues as they are at one moment, to be put back when it is closed.
local core = require "gpu.core"
local dictionary = require "gpu.composite.dictionary"
local debug = require("gpu.interpreter.run").debug

local snapshots = {}

local function set(object, key, value)
  (type(object) == "table" and rawset or debug.setupvalue)(object, key, value)
end

local Snapshot = {}
Snapshot.__index = Snapshot

--- Adds the table, or the function's upvalues; and if `is_deep`, all that the table leads to.
---@param value any
---@param is_deep? boolean
function Snapshot:add(value, is_deep)
  local waiting = { value }
  while #waiting > 0 do
    local object = table.remove(waiting)
    local saved = (type(object) == "table" or type(object) == "function") and not self.contents[object]
      and not dictionary.is[object] and {}
    if saved and type(object) == "table" then
      self.contents[object], self.metatables[object] = saved, core.metatable_of(object)
      for key, field in next, object do
        saved[key] = field
        waiting[#waiting + 1] = is_deep and type(field) == "table" and field or nil
      end
    elseif saved then
      self.contents[object], saved.n = saved, debug.getinfo(object, "S").what == "C" and 0
        or debug.getinfo(object, "u").nups
      for n = 1, saved.n do
        saved[n] = select(2, debug.getupvalue(object, n))
      end
    end
  end
end

--- Until it is closed, puts other functions in place of some, wherever it has found them.
---@param stand_ins table<function, function>
function Snapshot:replace(stand_ins)
  for object, saved in next, self.contents do
    for key, value in next, saved do
      if type(value) == "function" and stand_ins[value] then
        set(object, key, stand_ins[value])
        table.insert(self.replaced, { object, key, value })
      end
    end
  end
end

function Snapshot:__close()
  for _, place in ipairs(self.replaced) do
    set(table.unpack(place))
  end
  -- What a finalizer has changed meanwhile should stay, so nothing is put back without need.
  for object, saved in next, self.is_unchanged and {} or self.contents do
    if type(object) == "function" then
      for n = 1, saved.n do
        debug.setupvalue(object, n, saved[n])
      end
    else
      for key, value in next, object do
        -- A class that has become its own __index stays so, for the sake of the objects among the results.
        rawset(object, key, key == "__index" and rawequal(value, object) and value or saved[key])
      end
      for key, value in next, saved do
        rawset(object, key, value)
      end
      if not rawequal(core.metatable_of(object), self.metatables[object]) then
        core.set_metatable(object, self.metatables[object])
      end
    end
  end
end

function snapshots.new()
  return setmetatable({ contents = {}, metatables = {}, replaced = {} }, Snapshot)
end

--- Of all that a function which the compiler accepted can change.
---@param task gpu.Task
function snapshots.of_task(task)
  local snapshot = snapshots.new()
  snapshot.is_unchanged = not task.assigns
  -- An environment leads to the whole program, and what the function uses of it is among the reads.
  for k = 1, task.reads.n do
    local value = task.reads[k]
    for n = 1, type(value) == "function" and debug.getinfo(value, "u").nups or 0 do
      local name, upvalue = debug.getupvalue(value, n)
      snapshot:add((name == "_ENV" or type(upvalue) == "table" and rawget(upvalue, "_G") ~= nil) and upvalue)
    end
  end
  for k = 1, task.reads.n do
    snapshot:add(task.reads[k], task.walks)
  end
  return snapshot
end

return snapshots
