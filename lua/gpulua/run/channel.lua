-- How the script's process gets its records into the output files: through the supervisor, or with none directly.
local check = require "gpulua.util.check"
local run_record = require "gpulua.run.run_record"
local native = require "gpulua.native"
local process = require "gpulua.process"
local records = require "gpulua.results.records"
local strings = require "gpulua.util.strings"

local channel = {}

-- The script waits until its rows are in the files, so that killing the run loses none. That wait is longer than a
-- trivial point, so rows that come within QUICK_SECONDS of each other share one wait, for MAX_UNCONFIRMED_SECONDS.
local QUICK_SECONDS, MAX_UNCONFIRMED_SECONDS = 1e-3, 2e-2

---@class gpulua.Channel
---@field check_settings fun() ends the run unless its settings are those of the previous rows
---@field refuse fun(change: string) ends the run, because the previous rows do not belong with new ones
---@field run_record fun(): string gives the run record, or "" if none is to be written
---@field write fun(records: string, ends_point: boolean?)
---@field notify fun(message: string) sends one of the messages that supervisor.lua lists
---@field announce_draft fun(path: string)? tells the supervisor, if there is one, of a file that is about to be written
---@field restart fun(reason: string) fails the running point and has a new process go on; returns only if none can
---@field finish fun(status: integer, cut_short: boolean): integer ends the run, and gives its exit status

---Ends the run as wrong usage, because the file of --resume was made in another way.
---@param change string
function channel.refuse_resume(change)
  check.refuse("cannot resume: %s. Put it back, or start again with --overwrite or another --out", change)
end

---Returns the part that both kinds of channel share.
---@param job gpulua.Job
---@param restart gpulua.Restart?
---@return gpulua.Channel
local function new(job, restart)
  local self, data = {}, job.output.data
  local checked = restart or not (data and data.last)

  function self.refuse(change)
    if not restart then
      channel.refuse_resume(change)
    end
    check.notice("cannot go on in a new process: %s since the run began", change)
    os.exit(1)
  end

  function self.check_settings()
    local change = not checked and run_record.changed_setting(data --[[@as gpulua.Dataset]], run_record.of_run(job))
    checked = true
    return change and self.refuse(change)
  end

  function self.run_record()
    self.check_settings()
    return job.output.has_files and not restart and records.line("run", run_record.of_run(job)) or ""
  end

  return self
end

---@param text string
---@param confirm boolean whether to wait until the supervisor has acted on it
local function send(text, confirm)
  process.send(text .. (confirm and "confirm\n" or ""))
  if confirm and not process.receive() then -- the parent has been killed, so a row must not pass for finished
    process.exit(1, false)
  end
end

---@param job gpulua.Job
---@param restart gpulua.Restart?
---@return gpulua.Channel
function channel.supervised(job, restart)
  local self = new(job, restart)
  local written, confirmed = -math.huge, -math.huge

  function self.write(text, ends_point)
    local now = gpu.now()
    local due = now - written >= QUICK_SECONDS or now - confirmed >= MAX_UNCONFIRMED_SECONDS
    local confirm = job.output.has_files and due
    send(text .. (ends_point and "idle\n" or ""), confirm)
    written = confirm and gpu.now() or now
    confirmed = confirm and written or confirmed
  end

  function self.notify(message)
    process.send(message .. "\n")
  end

  function self.announce_draft(path)
    if process.path_kind(path) ~= "other" then
      send("draft " .. native.resolve(path):gsub("\n", "\0") .. "\n", true)
    end
  end

  function self.restart(reason)
    process.stop_listening()
    self.notify("lost " .. native.json { strings.to_utf8(reason) })
    process.exit(1, false)
  end

  function self.finish(status, cut_short)
    self.notify(cut_short and "end short" or "end")
    return status
  end

  return self
end

---@param job gpulua.Job
---@return gpulua.Channel
function channel.direct(job)
  local self, problem = new(job), nil
  self.notify, self.restart = function() end, function() end

  function self.write(text)
    if not problem then
      problem = job.output:write(require("gpulua.util.lines").splitter():feed(text)) or job.output:refresh()
    end
    if problem and not text:find('^{"record":"run"') then -- the run record may be written while exiting
      os.exit(1)
    end
  end

  function self.finish(status, cut_short)
    return job.output:finish(status, cut_short or problem ~= nil, problem)
  end

  return self
end

return channel
