-- A busted output handler: failures and skips with their reasons, then the totals.
return function()
  local busted = require "busted"
  local handler = require "busted.outputHandlers.base"()

  local function list(label, entries)
    for _, entry in ipairs(entries) do
      local message = type(entry.message) == "table" and entry.message.message or entry.message
      print(("%s: %s%s"):format(label, entry.name, message and ("\n" .. tostring(message)):gsub("\n", "\n    ") or ""))
    end
  end

  busted.subscribe({ "file", "end" }, function(file)
    print(("%-32s %5.1f s"):format(file.name:match("[^/]*$"), file.duration))
    return nil, true
  end)

  busted.subscribe({ "exit" }, function()
    require("support").remove_scratch()
    list("skipped", handler.pendings)
    list("FAILED", handler.failures)
    list("FAILED", handler.errors)
    print(
      ("%d passed, %d failed, %d skipped"):format(
        handler.successesCount,
        #handler.failures + #handler.errors,
        #handler.pendings
      )
    )
    return nil, true
  end)

  return handler
end
