--- A copy of the options, with one changed.
---@param options table
---@param name string
---@param value any
---@return table
return function(options, name, value)
  local changed = {}
  for key, option in next, options do
    changed[key] = option
  end
  changed[name] = value
  return changed
end
