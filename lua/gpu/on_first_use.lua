-- Start-up pays for each file that is loaded, and so does each collection of the program's garbage.

--- Stands for a file that returns a table of functions for the host, and loads it when one is first called.
---@param file string
---@return any
return function(file)
  return setmetatable({}, {
    __index = function(functions, name)
      functions[name] = function(...) return require(file)[name](...) end
      return functions[name]
    end,
  })
end
