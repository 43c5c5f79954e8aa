-- --profile, --tau and --trace. The supervising process sets a profile up and writes it, and each child adds to it.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local output_paths = require "gpulua.util.output_paths"
local own_files = require "gpulua.util.own_files"
local process = require "gpulua.process"
local recorder = require "gpulua.recorder"
local whole_file = require "gpulua.util.whole_file"

local profiling = {}

---@class gpulua.Profiling
---@field heading string? for the table, with --device all
---@field resumed boolean? whether the run goes on from an earlier one, whose profile must stay
---@field prints boolean?
---@field processes gpulua.ProfileEntry[][][]? another program's entries by process and thread, in place of a script's
---@field shard integer?
---@field tau gpulua.Target? the first thread's file
---@field trace gpulua.Target?
---@field draft gpulua.Draft? of the trace, which is written as the run goes
local Profiling = {}
Profiling.__index = Profiling

---@param path string
---@param others gpulua.Target[] the files of --out
function Profiling:open_trace(path, others)
  self.trace = output_paths.new(path, "trace")
  for _, other in ipairs(others) do
    check.or_refuse(other.real_path ~= self.trace.real_path, "--trace and --out both name " .. path)
  end
  check.or_refuse(not process.is_pipe(path), ("--trace needs a file, and %s is a pipe"):format(path))
  self.trace:claim(self.shard)
  local draft, why = native.draft(self.trace.real_path)
  self.draft = check.or_refuse(draft, whole_file.problem(path, why))
end

---@param folder string
---@return string[] paths of the TAU files in it that a run would replace or remove
local function tau_files(folder)
  local paths = {}
  for _, name in ipairs(process.list_folder(folder)) do
    paths[#paths + 1] = name:find("^profile%.%d+%.0%.%d+$") and folder .. "/" .. name or nil
  end
  return paths
end

---@param folder string
function Profiling:claim_tau(folder)
  if (process.path_kind(folder) or "folder") ~= "folder" then
    check.refuse("--tau needs a folder, and %s is a file", folder)
  end
  self.tau = output_paths.new(folder .. "/profile.0.0.0", "tau")
  self.tau:claim(self.shard)
  for _, path in ipairs(tau_files(folder)) do
    output_paths.new(path, "tau"):check_contents(self.shard)
  end
end

---Checks and locks the paths, and makes missing folders and the memory that the script's processes will share.
---@param line gpulua.CommandLine
---@param others gpulua.Target[]
---@param shard integer? the index of this run's, if there are several
---@return gpulua.Profiling
function profiling.new(line, others, shard)
  local self = setmetatable({ prints = line.profile, shard = shard }, Profiling)
  if line.trace then
    self:open_trace(native.expand(line.trace), others)
  end
  if line.tau then
    self:claim_tau(native.expand(line.tau))
  end
  local problem = recorder.prepare(self.draft and self.draft:descriptor(), shard and "shard " .. shard)
  check.or_refuse(not problem, problem)
  return self
end

---Returns the path for a profile that must not replace the one that is there, and says so.
---@param path string
---@param is_own fun(path: string): boolean
---@return string
function Profiling:beside(path, is_own)
  local other = self.resumed and output_paths.beside(path, "resumed") or output_paths.beside(path, "unfinished", is_own)
  check.notice("%s keeps the earlier run's profile, and this one's is in %s", path, other)
  return other
end

---@param keeps_old boolean
---@return string? problem
function Profiling:save_trace(keeps_old)
  local trace, draft = assert(self.trace), assert(self.draft)
  local why = recorder.close_trace()
  local path = not why and keeps_old and native.stat(trace.real_path) and self:beside(trace.real_path, function(other)
    return (own_files.examine(other, "trace"))
  end)
  return whole_file.problem(trace.path, why or draft:commit(path or trace:destination()))
end

---@param folder string
---@return boolean
local function has_only_own_tau(folder)
  for _, path in ipairs(tau_files(folder)) do
    if not own_files.examine(path, "tau") then
      return false
    end
  end
  return process.path_kind(folder) == "folder"
end

---Writes a TAU file for each thread. An earlier run's other files are removed, or they would pass for more threads.
---@param processes gpulua.ProfileEntry[][][] which are TAU's nodes
---@param keeps_old boolean
---@return string? problem
function Profiling:save_tau(processes, keeps_old)
  local folder = require("gpulua.util.sources").folder_of(self.tau.real_path)
  if tau_files(folder)[1] and (keeps_old or not (native.may_overwrite() or has_only_own_tau(folder))) then
    folder = self:beside(folder, has_only_own_tau)
  end
  process.make_folders(folder)
  local written = {}
  for node, threads in ipairs(processes) do
    for i, entries in ipairs(threads) do
      local path = ("%s/profile.%d.0.%d"):format(folder, node - 1, i - 1)
      local problem = whole_file.save(path, require("gpulua.views.tau").text(entries, self.shard))
      if problem then
        return problem
      end
      written[path] = true
    end
  end
  for _, path in ipairs(tau_files(folder)) do
    if not written[path] then
      os.remove(path)
    end
  end
end

---Writes the trace and the TAU files, and then prints the table. Printing is last, since a closed stdout ends the run.
---@param status integer
---@param replaces boolean? whether the run has come far enough to replace the last one's files
---@return string? problem
function Profiling:finish(status, replaces)
  local tree = recorder.read()
  local found, problem = tree and require("gpulua.api.profile").of(tree), nil
  found = found and (status ~= 2 or found.entries[2]) and found -- wrong usage may leave nothing to profile
  local processes = found and { found.threads } or (replaces or self.processes and self.processes[1]) and self.processes
  if processes then
    local keeps_old = self.resumed or not replaces
    problem = self.trace and self:save_trace(keeps_old)
    problem = self.tau and self:save_tau(processes, keeps_old) or problem
  end
  if self.draft then
    self.draft:close()
  end
  for _, target in pairs { self.trace, self.tau } do
    target:release()
  end
  if found and self.prints then
    local written, why = io.stdout:write("\n" .. (self.heading or "") .. require("gpulua.views.calls").text(found))
    problem = not written and "cannot write the profile: " .. why or problem
  end
  for _, warning in ipairs(found and found.warnings or {}) do
    check.notice("profile: %s", warning)
  end
  return problem
end

return profiling
