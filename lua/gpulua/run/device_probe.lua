-- The machine's devices, for a process that will fork and so must not touch CUDA itself.
local native = require "gpulua.native"
local process = require "gpulua.process"
local strings = require "gpulua.util.strings"

local device_probe = {}

---@class gpulua.Census
---@field gpus gpulua.DeviceFacts[]
---@field selected gpulua.DeviceFacts?
---@field problem string?

---@param with_selected boolean
---@return gpulua.Census
local function count(with_selected)
  local run_record, found = require "gpulua.run.run_record", { gpus = {} }
  local counted, problem = pcall(function()
    found.selected = with_selected and run_record.of_device(gpu.device()) or nil
    for i, device in ipairs(with_selected and {} or gpu.devices()) do
      found.gpus[i] = device.kind == "cuda" and run_record.of_device(device) or nil
    end
  end)
  found.problem = not counted and strings.to_utf8(tostring(problem)) or nil
  return found
end

---@param with_selected boolean whether it is the selected device that is wanted, or all GPUs
---@return gpulua.Census
function device_probe.run(with_selected)
  local pipe = process.start_member()
  if pipe then
    process.silence() -- the script's own process will say it all again
    pipe:write(native.json(count(with_selected))):close()
    process.exit(0, false)
  end
  local text, heard, signal = "", process.hear_members()
  while heard do
    text = text .. (type(heard[1]) == "string" and heard[1] or "")
    heard, signal = process.hear_members()
  end
  process.dismiss_members()
  if signal then
    process.exit(128 + signal, false)
  end
  return native.from_json(text) or { gpus = {}, problem = "the process that asked the NVIDIA driver has died" }
end

return device_probe
