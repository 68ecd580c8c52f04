-- What the examples share: their command lines, and a line of progress.
local gpu = require "gpu"
local cli = {}

-- The value of each parameter { NAME, default }: a path if the default is one, and else a whole number that is at
-- least `least`, or 1. Anything else ends the program with its usage.
function cli.arguments(arg, ...)
  local parameters, values, names = { ... }, {}, {}
  local is_valid = #arg <= #parameters
  for i, parameter in ipairs(parameters) do
    local name, default, least = parameter[1], parameter[2], parameter.least or 1
    if type(default) == "string" then
      values[i], names[i] = arg[i] or default, name
      is_valid = is_valid and values[i]:find "^[^-]"
    else
      values[i], names[i] = math.tointeger(tonumber(arg[i] or default)), ("%s>=%d"):format(name, least)
      is_valid = is_valid and values[i] and values[i] >= least
    end
  end
  if not is_valid then
    io.stderr:write(("usage: lua5.4 %s [%s%s\n"):format(arg[0], table.concat(names, " ["), ("]"):rep(#names)))
    os.exit(2)
  end
  return table.unpack(values)
end

-- Counts from 1 to `last` in a generic `for`. Once a second it says on stderr how far the loop has come.
function cli.progress(label, last)
  local turn, shown_at, line = 0, gpu.clock(), nil
  local function advance()
    if turn == last then return nil end
    if turn % (last // 100 + 1) == 0 then gpu.sync() end -- or the loop would run far ahead of the device
    turn = turn + 1
    if gpu.clock() - shown_at >= 1 then
      shown_at, line = gpu.clock(), ("%s %d of %d"):format(label, turn, last)
      io.stderr:write("\r", line)
    end
    return turn
  end
  local function erase() return line and io.stderr:write("\r", (" "):rep(#line), "\r") end
  return advance, nil, nil, setmetatable({}, { __close = erase })
end

return cli
