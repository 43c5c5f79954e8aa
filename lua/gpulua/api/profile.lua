-- gpu.profile, and the entries that every view of a profile is made from.
local recorder = require "gpulua.recorder"

local profile = {}

local TOTALS = { "calls", "inclusive", "bytes", "queued", "cpu_time", "inflated", "records", "gpu", "host_device" }
local LOSSES = { "merged", "omitted", "dropped" }
-- A node's figure includes those of the script's calls under it.
local FROM_CHILDREN = { "records", "missing", "inflated", "gpu", "host_device" }
local SUMMED = { "calls", "inclusive", "exclusive", "bytes", "cpu_time", table.unpack(FROM_CHILDREN) }
local IDENTITY = { "operation", "name", "title", "dimensions", "grid", "block", "func", "file", "line" }

local Profile = {}

---@return string
function Profile:__tostring()
  local notes = table.concat(self.warnings, "\n")
  return (require("gpulua.views.calls").text(self) .. notes):match("^(.-)\n?$")
end

---@param tree gpulua.Tree
---@param before gpulua.Tree an earlier reading, whose nodes are the tree's first
local function subtract(tree, before)
  for i, old in ipairs(before) do
    for _, key in ipairs(TOTALS) do
      tree[i][key] = tree[i][key] - old[key]
    end
  end
  for _, key in ipairs(LOSSES) do
    tree[key] = tree[key] - before[key]
  end
end

---Gives each node its children, its exclusive time, and its children's GPU times.
---@param tree gpulua.Tree
---@return gpulua.Node[] nodes the root, and those under it that were called
local function attach_children(tree)
  local by_id, nodes = {}, {}
  for _, node in ipairs(tree) do
    local parent = by_id[node.parent]
    if node == tree[1] or parent and node.calls > 0 then
      node.children, node.exclusive, node.missing = {}, node.inclusive, math.max(0, node.queued - node.records)
      by_id[node.id], nodes[#nodes + 1] = node, node
      table.insert(parent and parent.children or {}, node)
    end
  end
  for i = #nodes, 2, -1 do
    local node = nodes[i]
    local parent = by_id[node.parent]
    parent.exclusive = parent.exclusive - (node.thread == parent.thread and node.inclusive or 0)
    parent.missing = math.max(0, parent.missing - (node.item and node.records or 0))
    for _, key in ipairs(node.own and {} or FROM_CHILDREN) do
      parent[key] = parent[key] + node[key]
    end
  end
  return nodes
end

---@param nodes gpulua.Node[]
---@return gpulua.Node[][] groups of those that are the same call, in the order of their first
local function group(nodes)
  local groups, known = {}, {}
  for _, node in ipairs(nodes) do
    local key = table.concat({ node.operation, node.title, node.file or "", node.line or "", node.func or "" }, "\0")
    if not known[key] then
      known[key] = {}
      groups[#groups + 1] = known[key]
    end
    table.insert(known[key], node)
  end
  return groups
end

---@param alike gpulua.Node[]
---@param depth integer
---@return gpulua.ProfileEntry
local function entry_of(alike, depth)
  local first, sum = alike[1], {}
  for _, key in ipairs(SUMMED) do
    sum[key] = 0
    for _, node in ipairs(alike) do
      sum[key] = sum[key] + node[key]
    end
  end
  local entry = { depth = depth, own = first.own, calls = sum.calls, records = sum.records, missing = sum.missing }
  for _, key in ipairs(IDENTITY) do
    entry[key] = first[key]
  end
  entry.inclusive = not first.item and sum.inclusive / 1e9 or nil
  entry.exclusive = not first.item and sum.exclusive / 1e9 or nil
  entry.gpu = sum.gpu > 0 and sum.gpu / 1e9 or nil
  entry.host_device = sum.host_device > 0 and sum.host_device / 1e9 or nil
  entry.bytes, entry.inflated = sum.bytes > 0 and sum.bytes or nil, sum.inflated
  local time = sum.missing == 0 and sum.gpu + sum.host_device + sum.cpu_time or 0
  entry.bandwidth = first.moves and sum.bytes > 0 and time > 0 and 1e9 * sum.bytes / time or nil
  return entry
end

---@param alike gpulua.Node[]
---@param is_shown fun(child: gpulua.Node): boolean
---@param entries gpulua.ProfileEntry[]?
---@param depth integer?
---@return gpulua.ProfileEntry[] entries with one for those nodes, and then those under it
local function flatten(alike, is_shown, entries, depth)
  entries, depth = entries or {}, depth or 0
  entries[#entries + 1] = entry_of(alike, depth)
  local children = {}
  for _, node in ipairs(alike) do
    for _, child in ipairs(node.children) do
      children[#children + 1] = is_shown(child) and child or nil
    end
  end
  for _, each in ipairs(group(children)) do
    flatten(each, is_shown, entries, depth + 1)
  end
  return entries
end

---@param node gpulua.Node
---@return boolean
local function is_script_call(node)
  return not node.own
end

---@param nodes gpulua.Node[]
---@return gpulua.ProfileEntry[]
local function own_entries(nodes)
  local own, entries = {}, {}
  for _, node in ipairs(nodes) do
    own[#own + 1] = node.own and node or nil
  end
  for _, each in ipairs(group(own)) do
    flatten(each, is_script_call, entries)
  end
  return entries
end

---@param nodes gpulua.Node[]
---@return gpulua.ProfileEntry[][]
local function thread_entries(nodes)
  local numbers, roots, threads = {}, {}, {}
  for i, node in ipairs(nodes) do
    if i == 1 or node.operation == "worker" then
      numbers[#numbers + 1] = not roots[node.thread] and node.thread or nil
      roots[node.thread] = roots[node.thread] or {}
      table.insert(roots[node.thread], node)
    end
  end
  table.sort(numbers)
  for i, number in ipairs(numbers) do
    threads[i] = flatten(roots[number], function(child)
      return child.thread == number
    end)
  end
  return threads
end

---@param tree gpulua.Tree
---@param root gpulua.Node
---@return string[]
local function warnings_about(tree, root)
  local warnings = { tree.problem and "untraced: there are no GPU times, because " .. tree.problem }
  for _, case in ipairs {
    {
      tree.problem and 0 or root.missing,
      "missing: %d of the queued operations left no record, so their rows' times are too low. They had not "
        .. "finished, or their process died, or their records were dropped",
    },
    { tree.dropped, "dropped: CUPTI had no room for %d of its records" },
    { root.inflated, "inflated: %d of the queued operations ran under a counter session, which slows traced work" },
    { tree.merged, "merged: the profile ran short of memory, so %d of the calls are listed without their names" },
    { tree.omitted, "omitted: the profile ran out of memory, so %d of the calls are not listed" },
  } do
    warnings[#warnings + 1] = case[1] > 0 and case[2]:format(case[1]) or nil
  end
  return warnings
end

---@param tree gpulua.Tree is changed, and cannot be used again
---@return gpulua.Profile
function profile.of(tree)
  local nodes = attach_children(tree)
  return setmetatable({
    entries = flatten({ nodes[1] }, is_script_call),
    own = own_entries(nodes),
    threads = thread_entries(nodes),
    warnings = warnings_about(tree, nodes[1]),
  }, Profile)
end

---Returns the profile of what happened between two readings, and then the profiled function's results.
---@param before gpulua.Tree
---@param tree gpulua.Tree
---@param ... any
---@return gpulua.Profile, any ...
local function difference(before, tree, ...)
  subtract(tree, before)
  tree[1].calls = 1 -- the root had begun by the first reading, so subtracting left it no call
  return profile.of(tree), ...
end

---@param ... any the function and its arguments
---@return gpulua.Profile, any ...
function profile.run(...)
  return difference(recorder.profile(...))
end

return profile
