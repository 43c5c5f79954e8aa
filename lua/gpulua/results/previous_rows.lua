-- The rows that an earlier process made, before a restart or in a resumed file, and that this one need not make again.
local measurement = require "gpulua.results.measurement"

local previous_rows = {}

---@class gpulua.PreviousRows
---@field data gpulua.Dataset
---@field taken table<gpulua.Row, boolean>
---@field hashes table<string, boolean> of the sources that the earlier runs used
local PreviousRows = {}
PreviousRows.__index = PreviousRows

---@param data gpulua.Dataset which has at least one row
---@return gpulua.PreviousRows
function previous_rows.new(data)
  local hashes = {}
  for _, source in ipairs(data.sources) do
    hashes[source.hash] = true
  end
  return setmetatable({ data = data, taken = {}, hashes = hashes }, PreviousRows)
end

---Returns the row's device id. A row from its run's selected device gets the id of the one selected now.
---@param row gpulua.Row
---@return string
function PreviousRows:device_of(row)
  return row.device == self.data.run_of[row].record.device and gpu.device().id or row.device
end

---Returns the earliest row with this key and device that has not been taken yet, and marks it as taken.
---@param key string
---@param device string
---@param may_differ boolean? whether a measurement may have chosen another device
---@return gpulua.Row?
function PreviousRows:take(key, device, may_differ)
  for _, row in ipairs(self.data.at[key] or {}) do
    if not self.taken[row] and (self:device_of(row) == device or may_differ and measurement.is_one(row.values)) then
      self.taken[row] = true
      return row
    end
  end
end

---Whether a sweep's axes have changed since the earlier run: it shares no point with the stored rows of its name. A
---sharded sweep must have exactly the same points, since a point's position decides its shard.
---@param name string the sweep's; only the first sweep of a name is checked
---@param keys string[] of its points
---@param hash string? of a shard's plan
---@return boolean
function PreviousRows:has_drifted(name, keys, hash)
  local plans = self.data.tasks[1].plans
  for _, sweep in pairs(plans) do
    if sweep == name then
      return not plans[hash]
    end
  end
  for _, key in ipairs(keys) do
    if self.data.at[key] then
      return false
    end
  end
  local stored = self.data.named[name]
  return stored ~= nil and stored.rows[1] ~= nil
end

return previous_rows
