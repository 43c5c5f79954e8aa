-- A run's output: its records, the files of --out, and its profile. The supervising process owns it.
local check = require "gpulua.util.check"

local output = {}

-- A view (.csv or .md) is rewritten whole, so the pauses between keep that to a twentieth of the run's time.
local MIN_PAUSE, PAUSE_PER_SECOND_SPENT = 0.5, 20

---@class gpulua.Output
---@field targets gpulua.Target[] the files of --out
---@field journals gpulua.Journal[]
---@field views gpulua.Target[]
---@field has_files boolean
---@field profiling gpulua.Profiling?
---@field data gpulua.Dataset? at the start, only a resumed file's
---@field unread string[] records that are not in `data` yet
---@field begun boolean? whether this run has recorded anything
---@field replaces boolean? whether the last run's files may go: once there is a row, or the run has ended well
---@field devices table<string, table>? with --device all, how the process of each ended
---@field stale boolean? whether the views lack some records
---@field due number when the views may next be written
local Output = {}
Output.__index = Output

---Checks and locks the output files, and reads the one that is resumed. Ends the run if one cannot be used.
---@param line gpulua.CommandLine
---@param shard gpulua.Shard
---@return gpulua.Output
function output.new(line, shard)
  local found = line.out[1] and require("gpulua.util.output_paths").list(line.out, ".jsonl .csv .md") or {}
  local self = { targets = found, journals = {}, views = {}, has_files = #found > 0, unread = {}, due = 0 }
  local index, appended = shard.count > 1 and shard.index or nil, {}
  setmetatable(self, Output)
  for _, target in ipairs(found) do
    table.insert(target.kind == "jsonl" and appended or self.views, target)
  end
  if line.resume and #appended ~= 1 then
    check.refuse("--resume needs one --out FILE.jsonl to go on with, and there are %d", #appended)
  elseif line.profile or line.trace or line.tau then
    self.profiling = require("gpulua.run.profiling").new(line, found, index)
  end
  local can_resume = not line.program or nil
  for _, target in ipairs(found) do
    target:claim(index, can_resume and line.resume == true)
  end
  local resumed = line.resume and require("gpulua.results.dataset").new() or nil
  for i, target in ipairs(appended) do
    self.journals[i] = require("gpulua.results.journal").new(target, resumed)
  end
  self.data = resumed and resumed.last and resumed or nil -- with no rows to keep, the run is a new one
  self.replaces = self.data ~= nil
  return self
end

---Returns all records so far. They are parsed only here, when a view or a restart needs them.
---@return gpulua.Dataset
function Output:dataset()
  self.data = self.data or require("gpulua.results.dataset").new()
  for i, line in ipairs(self.unread) do
    local problem = self.data:add(line)
    assert(not problem, problem)
    self.unread[i] = ""
  end
  self.unread = {}
  return self.data
end

---Takes rows out of the dataset and the files, as the script's `retract` records ask. Those records are for this
---process, or the leader of --device all, and go in no file.
---@param lines string[]
---@return string? problem
function Output:retract(lines)
  local data, problem = self:dataset(), nil
  local is_outdated = data:retract(lines)
  for _, file in ipairs(self.journals) do
    if file.relays then
      problem = file:write(table.concat(lines)) or problem
    else
      problem = file:retract(is_outdated) or problem
    end
  end
  return problem
end

function Output:begin_replacing()
  self.replaces = true
  for _, file in ipairs(self.journals) do
    file:release()
  end
end

---@param lines string[] records
---@return string? problem
function Output:write(lines)
  local kept, retractions = {}, {}
  for _, line in ipairs(lines) do
    table.insert(line:find('^{"record":"retract"') and retractions or kept, line)
    if not self.replaces and line:find('^{"record":"row"') then
      self:begin_replacing()
    end
  end
  local problem = retractions[1] and self:retract(retractions)
  table.move(kept, 1, #kept, #self.unread + 1, self.unread)
  self.begun, self.stale = true, true
  local text = self.journals[1] and table.concat(kept)
  for _, file in ipairs(self.journals) do
    problem = file:write(text) or problem
  end
  return problem
end

---Writes the views if they are due. A view that is a pipe is written only the last time.
---@param when "now"|"last"|nil writes them even if they are not due
---@return string? problem
function Output:refresh(when)
  local started, problem = gpu.now(), nil
  if self.views[1] and self.replaces and (when == "last" or self.stale and (when or started >= self.due)) then
    for _, view in ipairs(self.views) do
      local waits = view.is_stream and when ~= "last"
      local text = not waits and require("gpulua.views." .. view.kind).render(self:dataset())
      problem = text and view:save(text) or problem
    end
    self.stale, self.due = false, gpu.now() + math.max(MIN_PAUSE, PAUSE_PER_SECOND_SPENT * (gpu.now() - started))
  end
  return problem
end

---Writes the views for the last time, and then the end record, so that its status can show a failure to write them.
---@param status integer
---@param cut_short boolean?
---@param problem string? an earlier failure to write the files
---@return integer status
---@return string? problem
function Output:end_files(status, cut_short, problem)
  problem = self:refresh("last") or problem
  for _, file in ipairs(self.journals) do
    problem = file:write("") or problem -- which notices a file that has been replaced since the last row
  end
  for _, target in ipairs(self.targets) do
    status = status == 0 and (problem or target.diverted) and 1 or status
  end
  local ending = { status = status, cut_short = cut_short or nil, devices = self.devices }
  for _, file in ipairs(self.journals) do
    problem = file:write(require("gpulua.results.records").line("end", ending)) or file:close() or problem
  end
  return status, problem
end

---Writes the profile, ends the files if the run has recorded anything, and unlocks them.
---@param status integer
---@param cut_short boolean?
---@param problem string? an earlier failure to write the files
---@return integer status
function Output:finish(status, cut_short, problem)
  if status == 0 then
    self:begin_replacing()
  end
  local profile_problem = self.profiling and self.profiling:finish(status, self.replaces)
  if profile_problem then
    check.notice("%s", profile_problem)
    status = status == 0 and 1 or status
  end
  if self.begun and self.has_files then
    status, problem = self:end_files(status, cut_short, problem)
  end
  for _, target in ipairs(self.targets) do
    target:release()
  end
  if problem then
    check.notice("%s", problem)
  end
  return problem and status == 0 and 1 or status
end

---Writes the run record if the run failed before its script could. Else an older run's file would pass for this one.
---@param job gpulua.Job
---@return string? problem
function Output:write_run_record(job)
  if not self.begun and self.has_files and not self.data then
    return self:write { require("gpulua.results.records").line("run", require("gpulua.run.run_record").of_job(job)) }
  end
end

return output
