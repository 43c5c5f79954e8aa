-- `gpulua SCRIPT --help`. Only running a script shows its options, so it runs until it calls gpu.options, or anything
-- else in `gpu` that needs a device or makes a row.
local check = require "gpulua.util.check"
local options = require "gpulua.api.options"
local process = require "gpulua.process"
local run_session = require "gpulua.api.run_session"
local script = require "gpulua.run.script"
local sources = require "gpulua.util.sources"

local help = {}

local HARMLESS = { now = true, pow2 = true, range = true, region = true, struct = true }

---Prints the help and exits. Exiting, unlike an error, cannot be caught by a pcall or a coroutine in the script.
---@param job gpulua.Job
function help.run(job)
  local is_over = false
  ---@param list gpulua.Option[]
  ---@param notice string?
  local function stop(list, notice)
    assert(not is_over, "--help has stopped the script") -- exiting runs the script's __close handlers
    is_over = true
    process.stop_listening()
    local ok, text = pcall(options.help, job.script.name, sources.about(job.script.source), list)
    if ok then
      print(text)
    end
    if notice or not ok then
      check.notice("%s", notice or text)
    end
    process.exit(process.signal() and 128 + process.signal() or ok and 0 or 1, true)
  end
  for name, value in pairs(gpu) do
    if type(value) == "function" and not HARMLESS[name] then
      rawset(gpu, name, function(list)
        local notice = ("--help stopped the script at gpu.%s; it shows only options that are declared before that")
        return name == "options" and stop(list) or stop({}, notice:format(name))
      end)
    end
  end
  rawset(os, "exit", function() stop {} end)
  run_session.current.arguments = script.prepare(job)
  local ok, problem = process.run(assert(job.script.chunk), table.unpack(job.line.rest))
  stop({}, not ok and "the script failed before any gpu.options: " .. check.error_text(problem) or nil)
end

return help
