-- The rows that this process need not make, because an earlier one did: before a restart, or in a resumed file.
local measurement = require "gpulua.results.measurement"

local previous_rows = {}

---@class gpulua.Earlier
---@field data gpulua.Dataset
---@field taken table<gpulua.Row, boolean>
---@field hashes table<string, boolean> of the sources that they used
local Earlier = {}
Earlier.__index = Earlier

---@param data gpulua.Dataset with a row
---@return gpulua.Earlier
function previous_rows.new(data)
  local hashes = {}
  for _, source in ipairs(data.sources) do
    hashes[source.hash] = true
  end
  return setmetatable({ data = data, taken = {}, hashes = hashes }, Earlier)
end

---What was the selected device stands for the one that is selected now.
---@param row gpulua.Row
---@return string
function Earlier:device_of(row)
  return row.device == self.data.run_of[row].record.device and gpu.device().id or row.device
end

---Rows come back in the order in which they were made.
---@param key string
---@param device string
---@param may_differ boolean? whether a measurement may have chosen another device
---@return gpulua.Row?
function Earlier:take(key, device, may_differ)
  for _, row in ipairs(self.data.at[key] or {}) do
    if not self.taken[row] and (self:device_of(row) == device or may_differ and measurement.is_one(row.values)) then
      self.taken[row] = true
      return row
    end
  end
end

---A sweep that shares no point with the rows of its name has other axes than it had. A shard's must have the very
---same points, since each one's place decides whose it is.
---@param name string of the first sweep that has it
---@param keys string[]
---@param hash string? of a shard's plan
---@return boolean
function Earlier:has_drifted(name, keys, hash)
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
