-- Asks the driver about devices in a short-lived child, for a process that will fork and so must not touch CUDA itself.
local native = require "gpulua.native"
local process = require "gpulua.process"
local run_record = require "gpulua.run.run_record"
local strings = require "gpulua.util.strings"

local device_probe = {}

---Returns the selected device, or every GPU.
---@param which "selected"|"all"
---@return gpulua.DeviceFacts[]
local function list(which)
  local found = {}
  for _, device in ipairs(which == "all" and gpu.devices() or { gpu.device() }) do
    found[#found + 1] = (which == "selected" or device.kind == "cuda") and run_record.of_device(device) or nil
  end
  return found
end

---@param which "selected"|"all"
---@return gpulua.DeviceFacts[] devices the selected one, or every GPU; none after a problem
---@return string? problem
function device_probe.run(which)
  local pipe = process.fork_with_pipe()
  if pipe then
    process.silence() -- the script's own process will print the same notices
    local ok, result = pcall(list, which)
    pipe:write(native.json(ok and result or { problem = strings.to_utf8(tostring(result)) })):close()
    process.exit(0, false)
  end
  local text, news, signal = "", process.read_children()
  while news do
    text = text .. (type(news[1]) == "string" and news[1] or "")
    news, signal = process.read_children()
  end
  process.restore_signals()
  if signal then
    process.exit(128 + signal, false)
  end
  local found = native.from_json(text) or { problem = "the process that asked the NVIDIA driver has died" }
  return found, found.problem
end

return device_probe
