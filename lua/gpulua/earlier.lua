-- The rows that this process need not make, because an earlier one did: before a restart, or in a resumed file.
local earlier = {}

---@class gpulua.Earlier
---@field data gpulua.Dataset
---@field taken table<gpulua.Row, boolean>
---@field hashes table<string, boolean>
---@field replaying boolean whether the script has yet to reach the place where they stopped
local Earlier = {}
Earlier.__index = Earlier

---@param data gpulua.Dataset with a row
---@return gpulua.Earlier
function earlier.new(data)
  local hashes = {}
  for _, source in ipairs(data.sources) do
    hashes[source.hash] = true
  end
  return setmetatable({ data = data, taken = {}, hashes = hashes, replaying = true }, Earlier)
end

---Rows come back in the order in which they were made. A sweep's point names no device, because its measurement may
---have chosen another than the sweep's.
---@param key string
---@param device string?
---@return gpulua.Row?
function Earlier:take(key, device)
  for _, row in ipairs(self.data.at[key] or {}) do
    if not self.taken[row] and (not device or row.device == device) then
      self.taken[row], self.replaying = true, self.replaying and row ~= self.data.last
      return row
    end
  end
end

---The script's top level uses the same sources on its way back, unless one has changed.
---@param hash string
---@return boolean
function Earlier:expects(hash)
  return self.hashes[hash] or not self.replaying
end

return earlier
