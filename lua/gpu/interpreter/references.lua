-- In a device function `a[i]` of an array of records is a reference, and on the host it is a copy. So during a run
-- each element is read once, and what the function changes in it is stored afterwards.
local core = require "gpu.core"
local run = require "gpu.interpreter.run"

local references = {}

local metatable = core.composite_metatable
local read, write = metatable.__index, metatable.__newindex

--- Repeats in `fresh` what turned `before` into `after`, and nothing else: a view may have written to other fields.
---@return boolean whether there was anything
local function repeat_changes(fresh, before, after, seen)
  local changed = false
  seen[after] = true
  for _, keys in ipairs { before, after } do
    for key in next, keys do
      local old, new = rawget(before, key), rawget(after, key)
      if type(old) == "table" and type(new) == "table" and type(rawget(fresh, key)) == "table"
        and not rawequal(old, new) and rawequal(core.metatable_of(old), core.metatable_of(new)) then
        changed = not seen[new] and repeat_changes(rawget(fresh, key), old, new, seen) or changed
      elseif not rawequal(old, new) and (old == old or new == new) or math.type(old) ~= math.type(new)
        or old == 0 and 1 / old ~= 1 / new then
        changed = rawset(fresh, key, new) ~= nil
      end
    end
  end
  return changed
end

local function settle(array, i, loan)
  local fresh = loan.before and read(array, i)
  if type(fresh) == "table" and repeat_changes(fresh, loan.before, loan.value, {}) then
    write(array, i, fresh)
  end
end

--- Stores the changes, and forgets the elements.
---@param current gpu.Run
function references.settle(current)
  local loans = current.loans
  current.loans = nil
  for array, elements in next, loans or {} do
    for i, loan in next, elements do
      settle(array, i, loan)
    end
  end
end

--- Makes `value` what the array gives at index i.
---@param current gpu.Run
---@param array gpu.Array
---@param i number
---@param value table|gpu.Array
---@param before? table|false another copy, if changes are to be stored
function references.lend(current, array, i, value, before)
  local loans = current.loans or {}
  current.loans, loans[array] = loans, loans[array] or {}
  loans[array][i] = { value = value, before = before }
end

function metatable.__index(array, key)
  local current = type(key) == "number" and key == key and run.current()
  if not current then
    return read(array, key)
  end
  local loans = current.loans
  local loan = loans and loans[array] and loans[array][key]
  local value = loan and loan.value or read(array, key)
  if not loan and (type(value) == "table" or type(value) == "userdata") then
    references.lend(current, array, key, value, current.writes and type(value) == "table" and read(array, key))
  end
  return value
end

function metatable.__newindex(array, key, value)
  local current = run.current()
  local elements = current and current.loans and current.loans[array]
  write(array, key, value)
  if elements and elements[key] and not rawequal(elements[key].value, value) then
    elements[key] = nil
  elseif elements and elements[key] then
    elements[key].before = read(array, key)
  end
end

return references
