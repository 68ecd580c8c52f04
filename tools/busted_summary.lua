-- A busted output handler: the plain one, and then a last line "N passed, N failed, N skipped".
return function(options)
  local handler = require "busted.outputHandlers.plainTerminal"(options)

  require("busted").subscribe({ "exit" }, function()
    local failed = handler.failuresCount + handler.errorsCount
    print(("\n%d passed, %d failed, %d skipped"):format(handler.successesCount, failed, handler.pendingsCount))
    return nil, true
  end)

  return handler
end
