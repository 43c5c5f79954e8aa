-- The warnings of a program's profile: what it lacks, and why.
local call_tree = require "gpulua.analysis.call_tree"
local strings = require "gpulua.util.strings"

local gaps = {}

---@param process gpulua.ProcessTree
---@return string
local function cause_of_loss(process)
  return process.faulted and "had a kernel that faulted"
    or process.running and "went on after the program had ended"
    or not process.exited and "crashed, got killed or skipped its exit handlers"
    or process.dropped == 0 and "exited with work still queued"
    or "lost records"
end

---Returns a warning for each way in which processes have lost records. A graph's size is not known, so how many of its
---kernels lack theirs is not either.
---@param processes gpulua.ProcessTree[]
---@param missing table<gpulua.ProcessTree, integer>
---@return string[]
local function about_endings(processes, missing)
  local groups, known, warnings = {}, {}, {}
  for _, process in ipairs(processes) do
    if not process.problem and (missing[process] > 0 or process.buffers_out > 0 or process.running) then
      local cause = cause_of_loss(process)
      local group = known[cause] or { cause = cause, label = process.label, others = -1, missing = 0 }
      groups[#groups + 1], known[cause] = not known[cause] and group or nil, group
      group.others, group.missing = group.others + 1, group.missing + missing[process]
    end
  end
  for i, group in ipairs(groups) do
    local who = group.label .. (group.others > 0 and (", like %d more,"):format(group.others) or "")
    local effect = group.missing > 0 and strings.count(group.missing, "operation") .. " left no record"
    warnings[i] = ("missing: %s %s, so %s"):format(who, group.cause, effect or "its last work may have left no record")
  end
  return warnings
end

---@param processes gpulua.ProcessTree[]
---@return string? warning
local function about_unplaced(processes)
  local count = 0
  for _, process in ipairs(processes) do
    for _, node in ipairs(not process.python_problem and process or {}) do
      count = count + (node.item and not node.func and node.records or 0)
    end
  end
  local format = "lines: %s had no frame of your own code on the stack, as on a library's thread or after a tail call"
  return count > 0 and format:format(strings.count(count, "operation")) or nil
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
---@param has_lines boolean whether they were asked for
---@return string[]
function gaps.warnings(processes, missing, unread, has_lines)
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
    add(process.python_problem and "lines: there are no Python lines, because " .. process.python_problem)
    add(process.lost_events and ("trace: the events of %s end early, as TMPDIR had no room"):format(process.label))
    for _, warning in ipairs(call_tree.warnings(process)) do
      add(warning)
    end
  end
  for _, warning in ipairs(about_endings(processes, missing)) do
    add(warning)
  end
  add(has_lines and about_unplaced(processes))
  local bare, outdated = binaries_with(processes, "bare_binary"), binaries_with(processes, "outdated_binary")
  add(bare and ("lines: there is no debug information in %s. Compile with -g to get lines"):format(bare))
  add(outdated and ("lines: there are none for %s, which changed or went while the program ran"):format(outdated))
  add(about_ranks(processes))
  return warnings
end

return gaps
