-- A busted output handler: the plain one, and then the lines "N skipped" and "N passed, N failed".
return function(options)
  local handler = require "busted.outputHandlers.plainTerminal"(options)

  require("busted").subscribe({ "exit" }, function()
    local failed = handler.failuresCount + handler.errorsCount
    print(("\n%d skipped\n%d passed, %d failed"):format(handler.pendingsCount, handler.successesCount, failed))
    return nil, true
  end)

  return handler
end
