-- Runs a program with gpulua's libraries injected, and reads what its processes leave.
local native = require "gpulua.native"
local ranks = require "gpulua.util.ranks"
local recorder = require "gpulua.recorder"
local strings = require "gpulua.util.strings"
local summary = require "gpulua.analysis.program.summary"

local injection = {}

---@class gpulua.Injection
---@field words string[]
---@field settings string[]? NAME=VALUE to set in the environment, or NAME to remove
---@field lines boolean
---@field trace boolean? whether the events go to the trace, which is open
---@field relays_signals boolean?

---@return string? folder of the libraries: a checkout's, or an installation's
local function find_libraries()
  for _, folder in ipairs { native.root .. "/build/inject", native.root .. "/lib/inject" } do
    if native.stat(folder .. "/libgpulua-inject.so") then
      return folder
    end
  end
end

---Returns why no program can be profiled or recorded, if that is so.
---@return string?
function injection.problem()
  if not native.toolkit then
    return "this needs a gpulua that was built with the CUDA Toolkit; set CUDA_HOME and run make again"
  end
  return not find_libraries() and ("libgpulua-inject.so is missing from %s; run make again"):format(native.root) or nil
end

---Gives a process its label, and its rank if a launcher inside the program has given it one. Returns the label.
---@param process gpulua.ProcessTree
---@return string
local function label(process)
  local rank, count = ranks.of(function(name)
    return ("\n" .. (process.numbers or "")):match("\n" .. name .. "=(%d+)\n")
  end)
  local own_rank, own_count = ranks.of(os.getenv)
  if rank ~= own_rank or count ~= own_count then
    process.rank, process.ranks = rank, count
  end
  local place = rank and ("rank %d, "):format(rank) or ""
  process.label = ("%s (%spid %d)"):format(strings.legible(process.name or "?"), place, process.pid)
  return process.label
end

---Returns the settings that have the driver load one of the libraries, and NVTX its own.
---@param name "inject"|"record"
---@return string[]
function injection.library_settings(name)
  local start = assert(find_libraries()) .. "/libgpulua-"
  return { ("CUDA_INJECTION64_PATH=%s%s.so"):format(start, name), ("NVTX_INJECTION64_PATH=%snvtx.so"):format(start) }
end

---@param request gpulua.Injection
---@param folder string
---@return string[]
local function settings_for(request, folder)
  local given = request.settings or {}
  return table.move(given, 1, #given, 6, {
    "GPULUA_PROFILE_FOLDER=" .. folder,
    "GPULUA_PROFILE_LINES" .. (request.lines and "=1" or ""),
    "GPULUA_PROFILE_EVENTS" .. (request.trace and "=1" or ""),
    table.unpack(injection.library_settings("inject")),
  })
end

---@param request gpulua.Injection
---@return gpulua.ProgramSummary? found
---@return string? problem why the program did not start
---@return integer? status as a shell would give for that
function injection.run(request)
  local scratch <close>, problem = native.scratch()
  if not scratch then
    return nil, problem, 1
  end
  local folder = native.resolve(scratch:path()) -- the program may change its folder
  local settings = settings_for(request, folder)
  local ending, why, is_absent = recorder.run_program(request.words, settings, request.relays_signals)
  if not ending then
    return nil, why, is_absent and 127 or 126
  end
  local paths, processes, unread = {}, {}, {}
  for _, name in ipairs(require("gpulua.process").list_folder(folder)) do
    paths[#paths + 1] = name:find("^process%-%w+$") and folder .. "/" .. name or nil
  end
  for _, process in ipairs(recorder.read_processes(paths, request.trace and label or nil)) do
    if type(process) == "string" then
      unread[#unread + 1] = process
    elseif process[2] or process.problem then
      label(process)
      processes[#processes + 1] = process
    end
  end
  return summary.of(request, ending, processes, unread)
end

return injection
