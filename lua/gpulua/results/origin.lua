-- Identifies the device that made a row, uniquely within a cluster.
local origin = {}

---@class gpulua.Origin
---@field id string the device's id in the process that made the row
---@field host string?
---@field uuid string?
---@field model string?
---@field key string the same for one device in every run

---@param record table<string, any> a run record
---@param id string
---@param host string? a row's own, if it has one
---@return gpulua.Origin
function origin.new(record, id, host)
  local made = { id = id, host = host or record.host }
  for _, device in ipairs(record.devices or {}) do
    if type(device) == "table" and device.id == id then
      made.uuid = type(device.uuid) == "string" and device.uuid or nil
      made.model = type(device.name) == "string" and device.name or nil
    end
  end
  made.key = (made.host or "") .. "\0" .. (made.uuid or id)
  return made
end

---@param self gpulua.Origin
---@return string as in "node7 cuda:0"
function origin.host_and_id(self)
  return (self.host and self.host .. " " or "") .. self.id
end

---@param self gpulua.Origin
---@return string as in "node7 cuda:0 GPU-1a2b3c4d"
function origin.brief(self)
  return origin.host_and_id(self) .. (self.uuid and " " .. self.uuid:sub(1, 12) or "")
end

return origin
