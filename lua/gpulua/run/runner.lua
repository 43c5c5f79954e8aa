-- Runs a script: in a child process that the supervisor may replace, or in this process.
local check = require "gpulua.util.check"
local inputs = require "gpulua.api.inputs"
local channel = require "gpulua.run.channel"
local native = require "gpulua.native"
local options = require "gpulua.api.options"
local overrides = require "gpulua.api.overrides"
local process = require "gpulua.process"
local recorder = require "gpulua.recorder"
local run_session = require "gpulua.api.run_session"
local sources = require "gpulua.util.sources"

local runner = {}

---@class gpulua.Script
---@field name string as the user gave it
---@field path string? nil unless it is a file
---@field label string the name of its chunk
---@field source string
---@field code string? the source as Lua reads it; nil for the REPL alone
---@field chunk function?

---@class gpulua.Job
---@field script gpulua.Script
---@field line gpulua.CommandLine
---@field words string[] the whole command line
---@field output gpulua.Output
---@field axes table<string, string> what --axis gave, by name
---@field counters string[]
---@field timeout number?
---@field shard gpulua.Shard
---@field asked string? the device, as a flag or the environment gave it
---@field shares_files boolean? whether its rows go to one file with those of the other GPUs
---@field resumed boolean? whether it goes on with a file's rows
---@field silent boolean? whether another process prints its rows
---@field session gpulua.RunSession? in the script's process
---@field started integer
---@field repl fun(job: gpulua.Job)? with -i, runs the script and then the REPL

---@param job gpulua.Job
---@return gpulua.Invocation
local function invocation_of(job)
  local line = job.line
  return { name = job.script.name, words = line.rest, about = sources.about(job.script.source), help = line.help }
end

---@param job gpulua.Job
local function prepare(job)
  local script, line = job.script, job.line
  local folder = script.path and sources.folder_of(script.path) or "."
  native.script_folder(folder)
  native.extra_counters(table.unpack(job.counters))
  if not folder:find("[?;]") then
    package.path = ("%s/?.lua;%s/?/init.lua;%s"):format(folder, folder, package.path)
    package.cpath = ("%s/?.so;%s"):format(folder, package.cpath)
  end
  package.loaded._G.arg = { [-1] = job.words[0], [0] = script.path or script.name, table.unpack(line.rest) }
end

---Never returns.
---@param job gpulua.Job
---@param status integer
---@param failed boolean? whether the script has raised an error
local function leave(job, status, failed)
  local session, idle = assert(job.session), false
  if not failed then
    local problem
    idle, problem = pcall(native.sync_all)
    if not idle and not process.signal() then
      check.notice("%s", problem)
      status = 1
    end
  end
  process.stop_listening()
  recorder.stop()
  local unknown = status == 0 and not job.line.help and not session.in_sweep and overrides.unused(session)
  if process.signal() then
    check.notice(process.signal() == 2 and "interrupted" or "terminated")
    status = 128 + process.signal()
  elseif unknown then
    check.notice("%s", unknown)
    status = 2
  elseif status == 0 and session.in_sweep then
    check.notice("the script left its sweep unfinished")
  elseif status == 0 and job.timeout and not job.line.help and session.in_sweep == nil then
    check.notice("--timeout had no effect: it limits the points of gpu.sweep, and the script ran none")
  end
  if status == 0 and job.shard.count > 1 and session.in_sweep == nil then
    check.notice("--shard had no effect: it shares out the points of gpu.sweep, and the script ran none")
  end
  if status ~= 2 and (status == 0 or not session.previous) then
    session:flush()
  end
  local cut_short = session.in_sweep or status ~= 0 and not unknown
  status = session.channel.finish(status == 0 and session.any_failed and 1 or status, cut_short)
  process.exit(status, idle, job.line["in-process"])
end

---What the flags name must exist before anything is measured.
---@param job gpulua.Job
local function check_flags(job)
  if job.line.device or job.counters[1] then
    gpu.device()
  end
  if job.counters[1] then
    local opened, problem = pcall(require("gpulua.api.counter_cache").get, gpu.context(), job.counters)
    if not opened then
      check.refuse("--counters: %s", problem)
    end
  end
end

---A locale belongs to the whole process. One with a decimal comma would put it in kernels' defines and in tables, and
---another order of names would change the order of points.
local function confine_locale()
  local set = os.setlocale
  rawset(os, "setlocale", function(locale, category)
    if locale == nil or locale == "C" or category == "time" or category == "monetary" then
      return inputs.relay("setlocale", set, locale, category)
    elseif category == nil or category == "all" then
      return inputs.relay("setlocale", set, locale, "monetary") and set(locale, "time")
    end
    return nil, "gpulua keeps numbers, letters and their order as they are in the C locale"
  end)
end

---Never returns.
---@param job gpulua.Job
---@param through gpulua.Channel
---@param restart gpulua.Restart?
local function execute(job, through, restart)
  local data = job.output.data
  local session = run_session.new {
    channel = through,
    shard = job.shard,
    invocation = invocation_of(job),
    axes = job.axes,
    previous = data and data.last and require("gpulua.results.previous_rows").new(data),
    restart = restart,
    silent = job.silent,
  }
  job.session = session
  run_session.set_current(session)
  if job.output.profiling then
    recorder.start()
  end
  rawset(os, "exit", function(code)
    local status = (code == nil or code == true) and 0 or code == false and 1 or math.tointeger(code)
    if not status then
      native.fail("the exit status must be an integer or a boolean, got " .. native.describe(code))
    end
    leave(job, status --[[@as integer]])
  end)
  confine_locale()
  local usable, why = pcall(job.script.chunk and not job.line.help and check_flags or type, job)
  if not usable then
    check.notice("%s", why)
    recorder.stop()
    if not session.previous then -- or a broken GPU would leave no trace among a cluster's files
      session:flush()
    end
    process.exit(through.finish(1, true), false)
  end
  inputs.watch()
  if job.repl and not job.line.help then
    job.repl(job)
    leave(job, 0)
  end
  local unstarted = invocation_of(job)
  local ok, problem = process.run(assert(job.script.chunk), table.unpack(job.line.rest))
  if ok and job.line.help then
    print(options.help_without_options(unstarted))
  elseif not ok and not process.signal() then
    check.notice("%s", check.error_text(problem))
  end
  leave(job, ok and 0 or 1, not ok)
end

---Whether anything in a script could look at its arguments.
---@param source string
---@return boolean
local function reads_arguments(source)
  for _, sign in ipairs { "options", "%f[%w_]arg%f[^%w_]", "%.%.%." } do
    if source:find(sign) then
      return true
    end
  end
  return sources.loads_code(source)
end

---os.execute ignores Ctrl-C while its command runs. Without a supervisor, the command's end is all that tells of one.
local function hear_through_commands()
  local run_command = os.execute
  rawset(os, "execute", function(...)
    local outcome = table.pack(inputs.relay("execute", run_command, ...))
    if outcome[2] == "signal" and outcome[3] == 2 then
      process.interrupt()
    end
    return table.unpack(outcome, 1, outcome.n)
  end)
end

---@param job gpulua.Job
---@return integer status
function runner.run(job)
  local script, line, data = job.script, job.line, job.output.data
  job.resumed = data and true
  prepare(job)
  local change = data and require("gpulua.run.run_record").changed_file(data, job)
  if line.help and not script.source:gsub("%-%-[^\n]*", ""):find("%.%s*options%f[^%w_]") then
    print(options.help_without_options(invocation_of(job)))
    return 0
  elseif line.rest[1] and not line.interactive and not reads_arguments(script.source) then
    local advice = require("gpulua.api.flags").misplaced(line.rest) or "see 'gpulua --help'"
    check.notice("%s takes no arguments, and '%s' is not a common flag; %s", script.name, line.rest[1], advice)
    return 2
  elseif change then
    check.notice("%s", channel.refusal(change))
    return 2
  end
  local problem = job.output.profiling and job.output.profiling:open()
  if problem then
    check.notice("%s", problem)
    return 2
  elseif line["in-process"] or line.interactive then
    hear_through_commands()
    execute(job, channel.direct(job))
  end
  return require("gpulua.run.supervisor").run(job, function(restart)
    execute(job, channel.supervised(job, restart), restart)
  end)
end

return runner
