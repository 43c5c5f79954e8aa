-- The REPL: runs each statement, and prints what comes of it.
local arguments = require "gpulua.api.arguments"
local check = require "gpulua.util.check"
local history = require "gpulua.repl.history"
local input = require "gpulua.repl.input"
local native = require "gpulua.native"
local overrides = require "gpulua.api.overrides"
local process = require "gpulua.process"
local run_session = require "gpulua.api.run_session"
local scope = require "gpulua.repl.scope"
local syntax = require "gpulua.repl.syntax"

local loop = {}

---@return string
local function about_history()
  return input.from_terminal and history.is_enabled() and " Your history is kept." or ""
end

---Returns whether a statement's value has been printed already: a sweep's rows, gpu.emit's row, or an explanation.
---@param value any
---@return boolean
local function was_printed(value)
  local session = run_session.current
  local recent = session.recent or {}
  local last = recent[#recent]
  if value ~= nil and rawequal(value, session.printed) then
    return true
  elseif not last or type(value) ~= "table" or session:info_of(last).quiet then
    return false
  end
  return #recent == 1 and rawequal(value, last) or rawlen(value) == #recent and rawequal(rawget(value, #recent), last)
end

---@param ... any
local function print_values(...)
  if ... ~= nil then
    scope.declare("_", (...))
  end
  if select("#", ...) > 1 or select("#", ...) == 1 and not was_printed(...) then
    io.stdout:write(require("gpulua.repl.show").all(...), "\n")
  end
end

---Prints an error. Its traceback is left out unless it has more than one line of Lua.
---@param problem any
local function report(problem)
  local show = require "gpulua.repl.show"
  if type(problem) ~= "string" then
    check.notice("error: %s", show.one(problem))
    return
  end
  local message, frames = problem:match("^(.*)(\nstack traceback:.*)")
  local is_deep = frames and select(2, frames:gsub("\n\t[^\n]-:%d+: in ", "")) > 1
  check.notice("%s%s", show.one(message or problem), is_deep and frames:gsub(": in [^\n]*$", ": in main chunk") or "")
end

---Runs one statement, or the script, and reports its error or its interruption.
---@param job gpulua.Job
---@param action function
---@param ... any
---@return boolean succeeded
local function attempt(job, action, ...)
  local session = run_session.current
  session:begin_statement(not job.output.has_files)
  local ok, problem = process.run(action, ...)
  if not ok and process.signal() ~= 15 then
    if not process.signal() then
      process.run(report, problem) -- through `run`, so that Ctrl-C can end an endless __tostring
    end
    if process.clear_interrupt() then
      check.notice("interrupted")
    end
    if session.recent[1] then
      scope.declare("_", session.recent)
      check.notice("the rows that were finished, %d of them, are in _", #session.recent)
    end
  end
  problem = job.output:refresh("now")
  if problem then
    check.notice("%s", problem)
  end
  if native.fault() and not session.fault_reported then
    session.fault_reported = true
    check.notice(
      "a restart is needed, because %s.\nLua's values can still be read. Leave with Ctrl-D and start gpulua again.%s",
      native.fault(),
      about_history()
    )
  end
  return ok and not process.clear_interrupt()
end

---Runs a statement, as an expression if it is one. A `;` after an expression keeps its values from being printed.
---@param job gpulua.Job
---@param text string
---@param line integer where it begins in the input
---@return boolean goes_on false after an error or a `return`
local function evaluate(job, text, line)
  local padding, goes_on = ("\n"):rep(line - 1), true
  local chunk, problem = scope.compile(padding .. "return " .. text:gsub("^=", ""), "=stdin")
  local is_expression = chunk ~= nil
  if not chunk then
    chunk, problem = scope.compile(padding .. text, "=stdin")
  end
  if not chunk then
    check.notice("%s", problem)
    return false
  end
  job.session.arguments = arguments.new("-i", {})
  return attempt(job, function()
    local values = table.pack(chunk())
    local returned = not is_expression and not rawequal(values[1], scope.REACHED_END)
    if returned or is_expression and not text:find(";$") then
      print_values(table.unpack(values, 1, values.n))
    end
    goes_on = not returned
  end) and goes_on
end

---@param job gpulua.Job
local function run_script(job)
  local session = run_session.current
  local chunk, problem = scope.compile(job.script.code, job.script.label)
  if not chunk then
    check.notice("%s", problem)
  elseif attempt(job, chunk, table.unpack(job.line.rest)) then
    problem = session.arguments:unknown_flag()
    if problem then
      check.refuse("%s", problem)
    elseif overrides.unused(session) then
      check.notice("%s", overrides.unused(session))
    end
  end
  session.arguments, session.axes = arguments.new("-i", {}), {}
end

---@param text string
---@return boolean
local function is_exit(text)
  local word = text:gsub("%(%s*%)", ""):match("^(%a+)%s*;?$")
  return (word == "exit" or word == "quit") and scope.get(word) == nil
end

---@param job gpulua.Job
---@param text string
---@return boolean leaving
local function run_input(job, text)
  for _, statement in ipairs(syntax.statements(text)) do
    if is_exit(statement.text) then
      return true
    elseif not evaluate(job, statement.text, statement.line) then
      break
    end
  end
  return false
end

---Runs the script, if there is one, and then the REPL. Returns at the end of the input, or after SIGTERM.
---@param job gpulua.Job
function loop.run(job)
  input.start()
  process.interact(
    (input.from_terminal and "\27[?2004l" or "")
      .. "\ngpulua: the process has crashed, so a restart is needed. A kernel on the host device does that by using a "
      .. "bad address or failing an assertion." .. about_history() .. "\n"
  )
  rawset(scope.globals, "help", require("gpulua.repl.help").help)
  if job.script.code then
    run_script(job)
  end
  if input.from_terminal then
    io.stderr:write(("gpulua %s. Type help() for help. Tab completes, and Ctrl-D leaves.\n"):format(gpu.version))
  end
  for text in input.read do
    if run_input(job, text) then
      break
    end
  end
  job.session.any_failed = nil
  process.run(scope.close)
end

return loop
