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

  -- Each file has its verdict at once, so that a run which is cut short still tells how far it was sound.
  local before = 0
  busted.subscribe({ "file", "end" }, function(file)
    local failed = #handler.failures + #handler.errors - before
    local verdict = failed > 0 and ("  %d failed"):format(failed) or ""
    print(("%-42s %5.1f s%s"):format(file.name:match("[^/]*/?[^/]*$"), file.duration, verdict))
    before = before + failed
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
