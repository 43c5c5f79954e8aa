-- From a profile's tree of nodes to its entries, which every view is made from.
local call_tree = {}

-- A node's figure includes those of the script's calls under it.
local FROM_CHILDREN = { "records", "missing", "inflated", "gpu", "host_device" }
local SUMMED = { "calls", "inclusive", "exclusive", "bytes", "cpu_time", table.unpack(FROM_CHILDREN) }
local IDENTITY = { "operation", "name", "title", "dimensions", "grid", "block", "func", "file", "line" }

---Gives each node its children, its exclusive time, and its children's GPU times.
---@param tree gpulua.Tree
---@return gpulua.Node[] nodes the roots, and those under them that were called
function call_tree.attach_children(tree)
  local by_id, nodes = {}, {}
  for _, node in ipairs(tree) do
    local parent = by_id[node.parent]
    if node == tree[1] or node.parent == 0 or parent and (node.calls > 0 or node.inclusive > 0) then
      node.children, node.exclusive, node.missing = {}, node.inclusive, math.max(0, node.queued - node.records)
      by_id[node.id], nodes[#nodes + 1] = node, node
      table.insert(parent and parent.children or {}, node)
    end
  end
  for i = #nodes, 2, -1 do
    local node = nodes[i]
    local parent = by_id[node.parent]
    if parent then
      parent.exclusive = parent.exclusive - (node.thread == parent.thread and node.inclusive or 0)
      parent.missing = math.max(0, parent.missing - (node.item and node.records or 0))
      for _, key in ipairs(node.own and {} or FROM_CHILDREN) do
        parent[key] = parent[key] + node[key]
      end
    end
  end
  return nodes
end

---@param nodes gpulua.Node[]
---@return gpulua.Node[][] groups of those that are the same call, in the order of their first
function call_tree.group(nodes)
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
---@param is_shown (fun(child: gpulua.Node): boolean)?
---@param entries gpulua.ProfileEntry[]?
---@param depth integer?
---@return gpulua.ProfileEntry[] entries with one for those nodes, and then those under it
function call_tree.flatten(alike, is_shown, entries, depth)
  entries, depth = entries or {}, depth or 0
  entries[#entries + 1] = entry_of(alike, depth)
  local children = {}
  for _, node in ipairs(alike) do
    for _, child in ipairs(node.children) do
      children[#children + 1] = (not is_shown or is_shown(child)) and child or nil
    end
  end
  for _, each in ipairs(call_tree.group(children)) do
    call_tree.flatten(each, is_shown, entries, depth + 1)
  end
  return entries
end

---Returns the warnings about what a tree had no room for, after those that are given.
---@param tree gpulua.Tree
---@param ... { [1]: integer, [2]: string } a count, and the format of its warning if it is above 0
---@return string[]
function call_tree.warnings(tree, ...)
  local warnings = {}
  for _, case in ipairs(table.move({
    { tree.dropped, "dropped: CUPTI had no room for %d of its records" },
    { tree.merged, "merged: the profile ran short of memory, so %d of the calls are listed without their names" },
    { tree.omitted, "omitted: the profile ran out of memory, so %d of the calls are not listed" },
  }, 1, 3, select("#", ...) + 1, { ... })) do
    warnings[#warnings + 1] = case[1] > 0 and case[2]:format(case[1]) or nil
  end
  return warnings
end

return call_tree
