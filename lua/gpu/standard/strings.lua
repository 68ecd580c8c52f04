-- What runs on the device for operations on strings.

---@type table<string, function>
local strings = {}

return strings
