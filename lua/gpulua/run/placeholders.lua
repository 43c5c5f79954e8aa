-- {shard}, {host} and {device} in the paths of --out, --trace and --tau.
local check = require "gpulua.util.check"
local native = require "gpulua.native"

local placeholders = {}

local PATTERN = "{(%l+)}"

---Ends the run if a path has an unknown placeholder.
---@param line gpulua.CommandLine
---@return boolean needs_device whether any path has {device}
function placeholders.check(line)
  local needs_device = false
  for _, path in ipairs { line.trace or "", line.tau or "", table.unpack(line.out) } do
    for name in path:gmatch(PATTERN) do
      if name ~= "shard" and name ~= "host" and name ~= "device" then
        check.refuse("%s has {%s}, and the placeholders are {shard}, {host} and {device}", path, name)
      end
      needs_device = needs_device or name == "device"
    end
  end
  return needs_device
end

---Returns the text for {device}. It has a part of the UUID, since Slurm may show every task its GPU as cuda:0.
---@param device gpulua.DeviceFacts
---@return string
local function name_of(device)
  return device.id:gsub(":", "") .. (device.uuid and "-" .. device.uuid:match("%x*", 5) or "")
end

---Returns a copy of the command line with the placeholders filled in. With no device, {device} stays.
---@param line gpulua.CommandLine
---@param shard gpulua.Shard
---@param device gpulua.DeviceFacts?
---@return gpulua.CommandLine
function placeholders.fill(line, shard, device)
  local values = { shard = shard.index, host = native.host_name():gsub("/", "_"), device = device and name_of(device) }
  local filled = {}
  for key, value in pairs(line) do
    filled[key] = key == "out" and {} or value
  end
  for i, path in ipairs(line.out) do
    filled.out[i] = path:gsub(PATTERN, values)
  end
  filled.trace = line.trace and line.trace:gsub(PATTERN, values)
  filled.tau = line.tau and line.tau:gsub(PATTERN, values)
  return filled
end

return placeholders
