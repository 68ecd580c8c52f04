-- Chains of __index and __newindex whose length is known only at run time.

---@type table<string, function>
local chains = {}

local MAX_LINKS = 2000 -- as in lvm.c

--- `t[key]`
---@param handler_of fun(t: table): any its `__index`
---@param links integer those that led to `t`
---@param t any
---@param key any
---@return any
function chains.read_along(handler_of, links, t, key)
  while type(t) == "table" do
    local value = rawget(t, key)
    if value ~= nil then
      return value
    end
    assert(links < MAX_LINKS, "'__index' chain too long; possible loop")
    local handler = handler_of(t)
    if handler == nil then
      return nil
    elseif type(handler) == "function" then
      return (handler(t, key))
    end
    t, links = handler, links + 1
  end
  return t[key]
end

--- `t[key] = value`
---@param handler_of fun(t: table): any its `__newindex`
---@param links integer those that led to `t`
---@param t any
---@param key any
---@param value any
function chains.assign_along(handler_of, links, t, key, value)
  while type(t) == "table" do
    local handler = nil
    if rawget(t, key) == nil then
      assert(links < MAX_LINKS, "'__newindex' chain too long; possible loop")
      handler = handler_of(t)
    end
    if handler == nil then
      rawset(t, key, value)
      return
    elseif type(handler) == "function" then
      handler(t, key, value)
      return
    end
    t, links = handler, links + 1
  end
  t[key] = value
end

return chains
