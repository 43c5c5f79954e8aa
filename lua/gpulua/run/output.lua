-- A run's output: its records, the files of --out, and its profile. The supervising process owns it.
local check = require "gpulua.util.check"
local output_paths = require "gpulua.util.output_paths"

local output = {}

-- A view (.csv or .md) is rewritten whole, so the pauses between keep that to a twentieth of the run's time.
local MIN_PAUSE, PAUSE_PER_SECOND_SPENT = 0.5, 20

---@class gpulua.Output
---@field journals gpulua.Journal[]
---@field views gpulua.Target[]
---@field has_files boolean
---@field profiling gpulua.Profiling?
---@field data gpulua.Dataset? at the start, only a resumed file's
---@field unread string[] records that are not in `data` yet
---@field begun boolean? whether this run has recorded anything
---@field devices table<string, table>? with --device all, how the process of each ended
---@field stale boolean? whether the views lack some records
---@field due number when the views may next be written
local Output = {}
Output.__index = Output

---Checks and locks the output files, and reads the one that is resumed. Ends the run if one cannot be used.
---@param line gpulua.CommandLine
---@return gpulua.Output
function output.new(line)
  local found = check.or_refuse(output_paths.check(line.out, ".jsonl .csv .md"))
  local self = setmetatable({ journals = {}, views = {}, has_files = #found > 0, unread = {}, due = 0 }, Output)
  local paths = {}
  for _, target in ipairs(found) do
    table.insert(target.kind == "jsonl" and paths or self.views, target.kind == "jsonl" and target.path or target)
  end
  if line.resume and #paths ~= 1 then
    check.refuse("--resume needs one --out FILE.jsonl to go on with, and there are %d", #paths)
  elseif line.profile or line.trace or line.tau then
    self.profiling = require("gpulua.run.profiling").new(line, found)
  end
  self.data = line.resume and self:dataset() or nil
  for i, path in ipairs(paths) do
    self.journals[i] = check.or_refuse(require("gpulua.results.journal").new(path, line.overwrite, self.data))
  end
  if self.data and not self.data.last then -- with no rows to keep, the run is a new one
    self.data, self.journals[1].retained = nil, { bytes = 0 }
  end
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

---@param lines string[] records
---@return string? problem
function Output:write(lines)
  table.move(lines, 1, #lines, #self.unread + 1, self.unread)
  self.begun, self.stale = true, true
  local problem
  for _, file in ipairs(self.journals) do
    problem = file:write(table.concat(lines)) or problem
  end
  return problem
end

---Writes the views if they are due. A view that is a pipe is written only the last time.
---@param when "now"|"last"|nil writes them even if they are not due
---@return string? problem
function Output:refresh(when)
  local started, problem = gpu.now(), nil
  if self.views[1] and (when == "last" or self.stale and (when or started >= self.due)) then
    for _, view in ipairs(self.views) do
      local waits = when ~= "last" and require("gpulua.process").path_kind(view.path) == "other"
      local text = not waits and require("gpulua.views." .. view.kind).render(self:dataset())
      problem = text and output_paths.save(view.path, text) or problem
    end
    self.stale, self.due = false, gpu.now() + math.max(MIN_PAUSE, PAUSE_PER_SECOND_SPENT * (gpu.now() - started))
  end
  return problem
end

---Writes the profile, and ends the files if the run has recorded anything. The views come before the end record, so
---that its status can show a failure to write them.
---@param status integer
---@param cut_short boolean?
---@param problem string? an earlier failure to write the files
---@return integer status
function Output:finish(status, cut_short, problem)
  local profile_problem = self.profiling and self.profiling:finish(status)
  if profile_problem then
    check.notice("%s", profile_problem)
    status = status == 0 and 1 or status
  end
  if self.begun and self.has_files then
    problem = self:refresh("last") or problem
    local ending = { status = problem and status == 0 and 1 or status, cut_short = cut_short or nil }
    ending.devices = self.devices
    for _, file in ipairs(self.journals) do
      problem = file:write(require("gpulua.results.records").line("end", ending)) or file:close() or problem
    end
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
