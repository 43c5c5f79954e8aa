-- What the profiles of a program's processes say together.
local call_tree = require "gpulua.analysis.call_tree"
local gaps = require "gpulua.analysis.program.gaps"
local strings = require "gpulua.util.strings"
local work = require "gpulua.analysis.program.work"

local summary = {}

local MAX_NUMBERED_REGIONS = 32

---@class gpulua.ProgramGpu: gpulua.DeviceFacts
---@field process string the label of the one that used it
---@field busy number
---@field idle number between that process's first operation and its last

---@class gpulua.ProgramProcess
---@field label string
---@field gpu number
---@field records integer
---@field threads gpulua.ProfileEntry[][]

---@class gpulua.ProgramSummary
---@field words string[]
---@field ending gpulua.Ending
---@field gpu number the sum of all operations' times
---@field kernels gpulua.ProgramWork[]
---@field copies gpulua.ProgramWork[]
---@field gpus gpulua.ProgramGpu[] one for each process and GPU
---@field processes gpulua.ProgramProcess[] those that made any call
---@field entries gpulua.ProfileEntry[] of all threads together, or none
---@field driver string?
---@field is_complete boolean whether every operation has its time
---@field warnings string[]

---@param bytes string
---@return string?
local function uuid_text(bytes)
  local hex = bytes:gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end)
  return hex:find("[^0]") and ("GPU-%s-%s-%s-%s-%s"):format(hex:match("(........)(....)(....)(....)(.*)")) or nil
end

---Gives each card one id. Processes may each see a different card as their first, and the later then gets a free id.
---@param processes gpulua.ProcessTree[]
---@return gpulua.ProgramGpu[]
---@return table<gpulua.ProcessTree, table<integer, string>> ids by ordinal
local function identify_gpus(processes)
  local gpus, ids, by_card, taken = {}, {}, {}, {}
  for _, process in ipairs(processes) do
    ids[process] = {}
    for _, used in ipairs(process.gpus) do
      local uuid, number = uuid_text(used.uuid), used.ordinal
      local card = uuid or number
      while not by_card[card] and taken[number] do
        number = number + 1
      end
      if not by_card[card] then
        by_card[card], taken[number] = "cuda:" .. number, true
      end
      ids[process][used.ordinal] = by_card[card]
      local found = { id = by_card[card], name = strings.to_utf8(used.name or "GPU"), uuid = uuid }
      found.process, found.busy, found.idle = process.label, used.busy / 1e9, (used.span - used.busy) / 1e9
      gpus[#gpus + 1] = found
    end
  end
  return gpus, ids
end

---Gives each copy the bytes and the direction of its records. An empty copy leaves no record, so in a process that has
---lost none, no copy's is missing.
---@param process gpulua.ProcessTree
local function describe_copies(process)
  local by_id, directions = {}, {}
  local has_lost = process.faulted or process.problem or process.unfinished + process.dropped + process.buffers_out > 0
  local has_all = process.exited and not has_lost
  for _, node in ipairs(process) do
    local parent = by_id[node.parent]
    by_id[node.id], node.queued = node, has_all and node.operation ~= "launch" and 0 or node.queued
    if node.item and node.operation == "copy" then
      node.title = node.name or node.title
    end
    if node.item and parent.moves then
      parent.bytes = parent.bytes + node.bytes
      directions[parent] = (directions[parent] == nil or directions[parent] == node.name) and node.name or false
    end
  end
  for node, direction in pairs(directions) do
    if direction and node.operation == "copy" then
      node.operation, node.title = direction, direction .. node.title:sub(#"copy" + 1)
    end
  end
end

---Gives regions whose names differ only in numbers, such as "step 17", one name if they are many.
---@param process gpulua.ProcessTree
local function fold_numbered_regions(process)
  local counts, seen = {}, {}
  for _, node in ipairs(process) do
    if node.operation == "region" and node.name and not seen[node.name] then
      local folded = node.name:gsub("%d+", "#")
      counts[folded], seen[node.name] = (counts[folded] or 0) + 1, folded
    end
  end
  for _, node in ipairs(process) do
    local folded = node.operation == "region" and seen[node.name]
    if folded and (counts[folded] > MAX_NUMBERED_REGIONS or seen[folded]) then
      node.name, node.title = folded, "region " .. folded
    end
  end
end

---Returns the roots of a process's tree, of which the first has only the work that no known call queued. The item of a
---launch or a copy would repeat its call, so only its figures stay.
---@param process gpulua.ProcessTree
---@return gpulua.Node[]
local function roots_of(process)
  local roots = {}
  for _, node in ipairs(call_tree.attach_children(process)) do
    roots[#roots + 1] = node.parent == 0 and node or nil
    if node.operation == "launch" or node.moves then
      node.children = {}
    end
  end
  return roots
end

---@param one gpulua.ProcessTree
---@param other gpulua.ProcessTree
---@return boolean
local function is_earlier(one, other)
  if one.rank ~= other.rank then
    return (one.rank or -1) < (other.rank or -1)
  end
  return one.started < other.started
end

---@param request { words: string[], lines: boolean }
---@param ending gpulua.Ending
---@param processes gpulua.ProcessTree[] which are changed, and cannot be used again
---@param unread string[] why each of some more processes has no profile
---@return gpulua.ProgramSummary
function summary.of(request, ending, processes, unread)
  table.sort(processes, is_earlier)
  for _, process in ipairs(processes) do
    describe_copies(process)
    fold_numbered_regions(process)
  end
  local found = { words = request.words, ending = ending, processes = {}, is_complete = not unread[1] }
  local all_roots, missing, gpus, ids = {}, {}, identify_gpus(processes)
  found.gpus = gpus
  found.kernels, found.copies, found.gpu = work.of(processes, ids)
  for _, process in ipairs(processes) do
    local own = { label = process.label, gpu = 0, records = 0, threads = {} }
    missing[process] = 0
    for i, root in ipairs(roots_of(process)) do
      own.gpu, own.records = own.gpu + root.gpu / 1e9, own.records + root.records
      own.threads[#own.threads + 1] = i > 1 and call_tree.flatten({ root }) or nil
      all_roots[#all_roots + 1], missing[process] = root, missing[process] + root.missing
    end
    found.processes[#found.processes + 1] = own.threads[1] and own or nil
    missing[process] = math.max(missing[process], process.unfinished)
    local losses = missing[process] + process.omitted + process.dropped + process.buffers_out
    found.is_complete = found.is_complete and not (process.problem or process.running) and losses == 0
    local version = process.driver
    found.driver = version > 0 and ("CUDA %d.%d"):format(version // 1000, version % 1000 // 10) or found.driver
  end
  found.entries = found.processes[1] and call_tree.flatten(all_roots) or {}
  if found.entries[1] then
    found.entries[1].title = "program"
  end
  found.warnings = gaps.warnings(processes, missing, unread, request.lines)
  return found
end

return summary
