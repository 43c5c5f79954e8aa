-- --profile, --tau and --trace. The supervising process sets a profile up and writes it, and each child adds to it.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local process = require "gpulua.process"
local recorder = require "gpulua.recorder"
local output_paths = require "gpulua.util.output_paths"

local profiling = {}

local TRACE_START = '{"traceEvents":'

---@class gpulua.Profiling
---@field heading string? for the table, with --device all
---@field prints boolean?
---@field tau string?
---@field trace string?
local Profiling = {}
Profiling.__index = Profiling

---Returns the trace's real path. Ends the run rather than replace another kind of file, as `--trace a.lua b.lua` would.
---@param path string
---@param others gpulua.Target[] the files of --out
---@return string?
local function check_trace(path, others)
  local place = check.or_refuse(output_paths.probe(path))
  for _, other in ipairs(others) do
    check.or_refuse(other.real_path ~= place, "--trace and --out both name " .. path)
  end
  if process.path_kind(path) == "file" and not path:lower():find("%.json$") then
    local file <close> = io.open(path, "rb")
    if not file or (file:read(#TRACE_START) or TRACE_START) ~= TRACE_START then
      check.refuse("--trace would replace %s, which is not a trace; give the name of a .json file", path)
    end
  end
  return place
end

---Returns the real path of the folder of --tau. Ends the run if no profile can be written there.
---@param folder string
---@return string?
local function check_tau(folder)
  if (process.path_kind(folder) or "folder") ~= "folder" then
    check.refuse("--tau needs a folder, and %s is a file", folder)
  end
  check.or_refuse(output_paths.probe(folder .. "/profile.0.0.0"))
  return native.real_path(folder)
end

---Checks the paths, and makes missing folders and the memory that the script's processes will share. Changes no file.
---@param line gpulua.CommandLine
---@param others gpulua.Target[]
---@return gpulua.Profiling
function profiling.new(line, others)
  local trace = line.trace and check_trace(native.expand(line.trace), others)
  local tau = line.tau and check_tau(native.expand(line.tau))
  local problem = recorder.prepare(trace)
  return problem and check.refuse("%s", problem)
    or setmetatable({ prints = line.profile, trace = trace, tau = tau }, Profiling)
end

---Writes a TAU file for each thread. An earlier run's files are removed, or they would pass for more threads.
---@param folder string
---@param threads gpulua.ProfileEntry[][]
---@return string? problem
local function write_tau(folder, threads)
  for _, name in ipairs(process.list_folder(folder)) do
    if name:find("^profile%.0%.0%.%d+$") then
      os.remove(folder .. "/" .. name)
    end
  end
  for i, entries in ipairs(threads) do
    local path = ("%s/profile.0.0.%d"):format(folder, i - 1)
    local problem = output_paths.save(path, require("gpulua.views.tau").text(entries))
    if problem then
      return problem
    end
  end
end

---Writes the trace and the TAU files, and then prints the table. Printing is last, since a closed stdout ends the run.
---@param status integer
---@return string? problem
function Profiling:finish(status)
  local tree = recorder.read()
  local found = tree and require("gpulua.api.profile").of(tree)
  if not found or status == 2 and not found.entries[2] then -- wrong usage, with nothing to profile
    return nil
  end
  local problem = self.trace and recorder.close_trace()
  problem = self.tau and write_tau(self.tau, found.threads) or problem
  if self.prints then
    local written, why = io.stdout:write("\n" .. (self.heading or "") .. require("gpulua.views.calls").text(found))
    problem = not written and "cannot write the profile: " .. why or problem
  end
  for _, warning in ipairs(found.warnings) do
    check.notice("profile: %s", warning)
  end
  return problem
end

return profiling
