-- The warnings of a program's profile: what it lacks, and why.
local call_tree = require "gpulua.analysis.call_tree"
local strings = require "gpulua.util.strings"

local gaps = {}

---@param process gpulua.ProcessTree
---@param missing integer
---@return string? warning
local function about_ending(process, missing)
  local cause = process.faulted and "had a kernel that faulted"
    or process.running and "was still running when the program ended"
    or not process.exited and "crashed, was killed or skipped its exit handlers"
    or missing > 0 and process.dropped == 0 and "exited with work still queued"
  if missing > 0 then
    local format = "missing: %s %s, so %d of its operations left no record. They are in the calls, and in no time"
    return format:format(process.label, cause or "lost records", missing)
  end
  return cause and ("cut short: %s %s. All that it had queued is in the profile"):format(process.label, cause) or nil
end

---@param processes gpulua.ProcessTree[]
---@param key "bare_binary"|"outdated_binary"
---@return string? paths
local function binaries_with(processes, key)
  local paths, seen = {}, {}
  for _, process in ipairs(processes) do
    for _, node in ipairs(process) do
      if node[key] and (node.item or node.operation == "launch") and not seen[node[key]] then
        paths[#paths + 1], seen[node[key]] = strings.to_utf8(node[key]), true
      end
    end
  end
  return paths[1] and strings.list(paths)
end

---@param processes gpulua.ProcessTree[]
---@return string? warning
local function about_ranks(processes)
  local seen, count, all = {}, 0, 0
  for _, process in ipairs(processes) do
    if process.rank and not seen[process.rank] then
      seen[process.rank], count, all = true, count + 1, math.max(all, process.ranks or 0)
    end
  end
  local format = "ranks: only %d of %d ranks used a GPU on this host. For other hosts, put gpulua after the launcher"
  return count < all and format:format(count, all) or nil
end

---@param processes gpulua.ProcessTree[]
---@param missing table<gpulua.ProcessTree, integer> how many operations left no record
---@param unread string[] why each of some more processes has no profile
---@return string[]
function gaps.warnings(processes, missing, unread)
  local warnings, seen = {}, {}
  local function add(warning)
    if warning and not seen[warning] then
      warnings[#warnings + 1], seen[warning] = strings.legible(warning), true
    end
  end
  for _, problem in ipairs(unread) do
    add("untraced: a process has no profile, because " .. problem)
  end
  for _, process in ipairs(processes) do
    local lack = process[2] and "lacks GPU times" or "has no profile"
    add(process.problem and ("untraced: %s %s, because %s"):format(process.label, lack, process.problem))
    add(not process.problem and about_ending(process, missing[process]))
    add(process.python_problem and "lines: there are no Python lines, because " .. process.python_problem)
    add(process.lost_events and ("trace: the events of %s end early, as TMPDIR had no room"):format(process.label))
    for _, warning in ipairs(call_tree.warnings(process)) do
      add(warning)
    end
  end
  local bare, outdated = binaries_with(processes, "bare_binary"), binaries_with(processes, "outdated_binary")
  add(bare and ("lines: there is no debug information in %s. Compile with -g to get lines"):format(bare))
  add(outdated and ("lines: there are none for %s, which changed or went while the program ran"):format(outdated))
  add(about_ranks(processes))
  return warnings
end

return gaps
