-- Finds duplicate rows for merge: those that two tasks both made, where only one task was meant to.
local row_text = require "gpulua.results.row_text"

local duplicates = {}

---Returns the keys under which a row must be unique. One is its device. A sharded point must also be unique among all
---GPUs, unless the run had --device all.
---@param data gpulua.Dataset
---@param row gpulua.Row
---@param is_sharded boolean?
---@return string[]
local function unique_keys(data, row, is_sharded)
  local run = data.run_of[row]
  local exclusive = is_sharded and run.shard.count > 1 and run.record.asked ~= "all"
  return { data:origin_of(row).key, exclusive and (row.device == "host" and "host" or "gpu") or nil }
end

---Returns an earlier row that a row from shard `own` would duplicate. Different shards of one count never get the same
---point, so a row that both have was made outside a sweep, and is no duplicate.
---@param kept table<integer, table<integer|"first", gpulua.Row>> the rows with one key, by shard count and index
---@param own gpulua.Shard
---@param is_sharded boolean?
---@return gpulua.Row?
local function original_among(kept, own, is_sharded)
  for count, by_index in pairs(kept) do
    local original = count == own.count and by_index[own.index] or count ~= own.count and is_sharded and by_index.first
    if original then
      return original
    end
  end
end

---Adds one point's duplicates to `dropped`. Of two rows with one key, it keeps an ok one, or else the earlier.
---@param data gpulua.Dataset
---@param same gpulua.Row[] of one point
---@param is_sharded boolean?
---@param dropped table<gpulua.Row, gpulua.Row>
local function mark_duplicates(data, same, is_sharded, dropped)
  local kept_by_key, ordered = {}, {}
  for _, ok in ipairs { true, false } do
    for _, row in ipairs(same) do
      ordered[#ordered + 1] = (row.status == "ok") == ok and row or nil
    end
  end
  for _, row in ipairs(ordered) do
    local run, keys = data.run_of[row], unique_keys(data, row, is_sharded)
    for _, key in ipairs(keys) do
      local original = kept_by_key[key] and original_among(kept_by_key[key], run.shard, is_sharded)
      dropped[row] = dropped[row] or original and data.run_of[original].task ~= run.task and original or nil
    end
    for _, key in ipairs(dropped[row] and {} or keys) do
      kept_by_key[key] = kept_by_key[key] or {}
      kept_by_key[key][run.shard.count] = kept_by_key[key][run.shard.count] or { first = row }
      kept_by_key[key][run.shard.count][run.shard.index] = row
    end
  end
end

---@param data gpulua.Dataset
---@return table<gpulua.Row, gpulua.Row> dropped maps each duplicate to the row that is kept instead
---@return string[] names
function duplicates.find(data)
  local sharded, dropped, names = {}, {}, {}
  for _, task in ipairs(data.tasks) do
    for _, sweep in pairs(task.plans) do
      sharded[sweep] = true
    end
  end
  for _, same in pairs(data.at) do
    if same[2] then
      mark_duplicates(data, same, sharded[same[1].sweep], dropped)
    end
  end
  for row, kept in pairs(dropped) do
    local files = ("%s and %s"):format(data.run_of[kept].task.name, data.run_of[row].task.name)
    names[#names + 1] = ("%s (in %s)"):format(row_text.label(row, data.named[row.sweep]), files)
  end
  table.sort(names)
  return dropped, names
end

return duplicates
