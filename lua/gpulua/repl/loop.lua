-- The REPL: runs each statement, and prints what comes of it.
local check = require "gpulua.check"
local history = require "gpulua.repl.history"
local input = require "gpulua.repl.input"
local native = require "gpulua.native"
local options = require "gpulua.options"
local overrides = require "gpulua.overrides"
local process = require "gpulua.process"
local results = require "gpulua.results"
local scope = require "gpulua.repl.scope"
local syntax = require "gpulua.repl.syntax"

local loop = {}

local told_of_fault = false

---@return string
local function about_history()
  return input.from_terminal and history.is_kept() and " Your history is kept." or ""
end

---A sweep has printed its table already, and gpu.emit its row.
---@param value any
---@return boolean
local function was_printed(value)
  local recent = results.recent or {}
  local last = recent[#recent]
  if not last or type(value) ~= "table" or results.layout_of(last).quiet then
    return false
  end
  return #recent == 1 and rawequal(value, last) or rawlen(value) == #recent and rawequal(rawget(value, #recent), last)
end

---@param ... any
local function answer(...)
  if ... ~= nil then
    scope.declare("_", (...))
  end
  if select("#", ...) > 1 or select("#", ...) == 1 and not was_printed(...) then
    io.stdout:write(require("gpulua.repl.show").all(...), "\n")
  end
end

---A traceback with one line of Lua in it adds nothing to the message.
---@param problem any
---@return string
local function error_text(problem)
  local text = check.error_text(problem)
  local message, frames = text:match("^(.*)\nstack traceback:(.*)")
  if not message then
    return text
  end
  return select(2, frames:gsub("\n\t[^\n]-:%d+: in ", "")) <= 1 and message
    or (text:gsub(": in [^\n]*$", ": in main chunk"))
end

---@param job gpulua.Job
---@param action function
---@param ... any
---@return boolean succeeded
local function attempt(job, action, ...)
  results.start_over(not job.output.has_files)
  local ok, problem = process.run(action, ...)
  if not ok and process.signal() ~= 15 then
    check.notice("%s", process.forgive() and "interrupted" or error_text(problem))
    if results.recent[1] then
      scope.declare("_", results.recent)
      check.notice("the rows that were finished, %d of them, are in _", #results.recent)
    end
  end
  problem = job.output:refresh(true)
  if problem then
    check.notice("%s", problem)
  end
  if native.fault() and not told_of_fault then
    told_of_fault = true
    check.notice(
      "a restart is needed, because %s.\nLua's values can still be read. Leave with Ctrl-D and start gpulua again.%s",
      native.fault(),
      about_history()
    )
  end
  return ok and not process.forgive()
end

---An expression is tried first. As in `lua`, a `;` after a call keeps its results from being printed.
---@param job gpulua.Job
---@param text string
---@return boolean succeeded
local function evaluate(job, text)
  local chunk, problem = scope.compile("return " .. text:gsub("^=", "") .. "\n;", "=stdin")
  if not chunk then
    chunk, problem = scope.compile(text, "=stdin")
  end
  if not chunk then
    check.notice("%s", problem)
    return false
  end
  options.invocation = { name = "-i", words = {} }
  return attempt(job, function()
    answer(chunk())
  end)
end

---@param job gpulua.Job
local function run_script(job)
  local chunk, problem = scope.compile(job.script.code, job.script.label)
  if not chunk then
    check.notice("%s", problem)
  elseif attempt(job, chunk, table.unpack(job.line.rest)) and overrides.unused() then
    check.notice("%s", overrides.unused())
  end
  overrides.set({}, "")
end

---@param text string
---@return boolean
local function is_farewell(text)
  local word = text:gsub("%(%s*%)", ""):match("^%s*(%a+)%s*$")
  return (word == "exit" or word == "quit") and scope.get(word) == nil
end

---Returns at the end of the input, or after SIGTERM.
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
    if is_farewell(text) then
      break
    end
    for _, statement in ipairs(syntax.statements(text)) do
      if not evaluate(job, statement) then
        break
      end
    end
  end
  results.any_failed = nil
  process.run(scope.close)
end

return loop
