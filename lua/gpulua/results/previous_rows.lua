-- The rows that an earlier process made, before a restart or in a resumed file, and that this one need not make again.
local measurement = require "gpulua.results.measurement"

local previous_rows = {}

---@class gpulua.PreviousRows
---@field data gpulua.Dataset
---@field taken table<gpulua.Row, boolean>
---@field hashes table<string, boolean> of the sources that the earlier runs used
---@field run integer the number of the run that this process belongs to
---@field newest integer the number of the latest run that has made any of the script's points so far
---@field has_gained boolean? whether this process has made a point's row
---@field shares_file boolean? whether other processes have rows in it, which are theirs to retract
local PreviousRows = {}
PreviousRows.__index = PreviousRows

---@param data gpulua.Dataset which has at least one row
---@param restart gpulua.Restart? set if the dataset's last run is still going
---@param shares_file boolean?
---@return gpulua.PreviousRows
function previous_rows.new(data, restart, shares_file)
  local hashes = {}
  for _, source in ipairs(data.sources) do
    hashes[source.hash] = true
  end
  local self = { data = data, taken = {}, hashes = hashes, newest = 0, shares_file = shares_file }
  self.run = #data.runs + (restart and 0 or 1)
  return setmetatable(self, PreviousRows)
end

---Returns the run's seed. Release 0.1.0 recorded none, and no inputs.
---@param data gpulua.Dataset
---@return integer?
function previous_rows.seed_of(data)
  return math.tointeger(data.runs[#data.runs].record.seed or "")
end

---Whether the earlier runs read a file with this hash, or did not record what they read.
---@param hash string
---@return boolean
function PreviousRows:may_have_read(hash)
  return self.data.input_hashes[hash] or self.data.runs[1].record.format ~= nil and not previous_rows.seed_of(self.data)
end

---Returns the row's device id. A row from its run's selected device gets the id of the one selected now.
---@param row gpulua.Row
---@return string
function PreviousRows:device_of(row)
  return row.device == self.data.run_of[row].record.device and gpu.device().id or row.device
end

---Whether a row is this process's, and not that of another GPU whose rows are in the same file.
---@param row gpulua.Row
---@return boolean
function PreviousRows:is_own(row)
  return not self.shares_file or row.device == "host" or row.device == gpu.device().id
end

---Whether a row has not been taken yet, and can stand for one on that device.
---@param row gpulua.Row
---@param device string
---@param may_differ boolean? whether a measurement may have chosen another device
---@return boolean
function PreviousRows:suits(row, device, may_differ)
  local is_chosen = may_differ and measurement.is_one(row.values) and self:is_own(row)
  return not self.taken[row] and (self:device_of(row) == device or is_chosen == true)
end

---Returns the rows of a sweep that `take` could give, in the order in which they were made.
---@param name string
---@param device string
---@param may_differ boolean?
---@return gpulua.Row[]
function PreviousRows:untaken(name, device, may_differ)
  local found = {}
  for _, row in ipairs(self.data.named[name] and self.data.named[name].rows or {}) do
    found[#found + 1] = self:suits(row, device, may_differ) and row or nil
  end
  return found
end

---Returns the earliest row with this key and device that has not been taken yet, and marks it as taken.
---@param key string
---@param device string
---@param may_differ boolean?
---@return gpulua.Row?
function PreviousRows:take(key, device, may_differ)
  for _, row in ipairs(self.data.at[key] or {}) do
    if self:suits(row, device, may_differ) then
      self.taken[row] = true
      return row
    end
  end
end

---Notes that the script has got the row of one of a sweep's points.
---@param row gpulua.Row? nil for a row that this process is about to make
function PreviousRows:note_point(row)
  self.newest = math.max(self.newest, row and self.data.run_of[row].number or self.run)
end

---Whether a stored row is older than a point's row that comes before it in the script.
---@param row gpulua.Row
---@return boolean
function PreviousRows:is_outdated(row)
  return self.data.run_of[row].number < self.newest
end

---Returns the outdated rows that have not been taken yet, and marks them as taken.
---@param name string? of the sweep to look at; else it is the rows that were emitted after any sweep
---@return gpulua.Row[]
function PreviousRows:take_outdated(name)
  local candidates, found = not name and self.data.derived or {}, {}
  for _, row in ipairs(name and self.newest > 1 and self.data.named[name] and self.data.named[name].rows or {}) do
    candidates[row] = true
  end
  for row in pairs(candidates) do
    if self:is_own(row) and not self.taken[row] and self:is_outdated(row) then
      found[#found + 1], self.taken[row] = row, true
    end
  end
  return found
end

---Whether a sweep's axes have changed since the earlier run: it shares no point with the stored rows of its name. That
---is no fault if an earlier sweep has gained rows since, from which the axes may follow. A sharded sweep must have
---exactly the same points, since a point's position decides its shard.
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
  return stored ~= nil and stored.rows[1] ~= nil and not self:is_outdated(stored.rows[1])
end

return previous_rows
