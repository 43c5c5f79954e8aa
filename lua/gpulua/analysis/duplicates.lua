-- The rows that two tasks have both made, where only one was meant to.
local row_text = require "gpulua.results.row_text"

local duplicates = {}

---A row is for each device and shard to make. A point that was dealt out is for one GPU alone, unless all were asked.
---@param data gpulua.Dataset
---@param row gpulua.Row
---@param is_dealt boolean?
---@return string[]
local function claims_of(data, row, is_dealt)
  local run = data.run_of[row]
  local exclusive = is_dealt and run.shard.count > 1 and run.record.asked ~= "all"
  return { data:origin_of(row).key, exclusive and (row.device == "host" and "host" or "gpu") or nil }
end

---Two shards of one number never get the same point, so what they both have was made outside a sweep.
---@param holders table<integer, table<integer|"first", gpulua.Row>> of one claim, by their shards' counts and indexes
---@param own gpulua.Shard
---@param is_dealt boolean?
---@return gpulua.Row?
local function rival_among(holders, own, is_dealt)
  for count, by_index in pairs(holders) do
    local rival = count == own.count and by_index[own.index] or count ~= own.count and is_dealt and by_index.first
    if rival then
      return rival
    end
  end
end

---Of two rows that make one claim, an ok one stays before any other, and otherwise the first.
---@param data gpulua.Dataset
---@param same gpulua.Row[] of one point
---@param is_dealt boolean?
---@param dropped table<gpulua.Row, gpulua.Row> gets the row that stays in place of each
local function sift(data, same, is_dealt, dropped)
  local holders, ordered = {}, {}
  for _, ok in ipairs { true, false } do
    for _, row in ipairs(same) do
      ordered[#ordered + 1] = (row.status == "ok") == ok and row or nil
    end
  end
  for _, row in ipairs(ordered) do
    local run, claims = data.run_of[row], claims_of(data, row, is_dealt)
    for _, claim in ipairs(claims) do
      local rival = holders[claim] and rival_among(holders[claim], run.shard, is_dealt)
      dropped[row] = dropped[row] or rival and data.run_of[rival].task ~= run.task and rival or nil
    end
    for _, claim in ipairs(dropped[row] and {} or claims) do
      holders[claim] = holders[claim] or {}
      holders[claim][run.shard.count] = holders[claim][run.shard.count] or { first = row }
      holders[claim][run.shard.count][run.shard.index] = row
    end
  end
end

---@param data gpulua.Dataset
---@return table<gpulua.Row, gpulua.Row> dropped
---@return string[] names
function duplicates.find(data)
  local dealt, dropped, names = {}, {}, {}
  for _, task in ipairs(data.tasks) do
    for _, sweep in pairs(task.plans) do
      dealt[sweep] = true
    end
  end
  for _, same in pairs(data.at) do
    if same[2] then
      sift(data, same, dealt[same[1].sweep], dropped)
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
