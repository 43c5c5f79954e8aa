-- Checks on a measurement's times that hold on a busy machine too.
local t = require "support"

local timing = {}

---Measures, and also returns the seconds of that call which lie in no sample. A delay can only add to them, so a lower
---bound on them shows that the samples left something out. The defaults avoid flushes and extra calls, which add too.
---@param body any
---@param options table
---@return table result
---@return number outside
function timing.measure(body, options)
  options.cache, options.reset = options.cache or "warm", options.reset or false
  local started = gpu.now()
  local result = gpu.measure(body, options)
  local outside = gpu.now() - started
  for _, seconds in ipairs(result.samples) do
    outside = outside - seconds * (result.batch or 1)
  end
  return result, outside
end

---Returns whether the gate held. A stalled machine may take some samples to the gate's time limit, but not all.
---@param result table
---@return boolean
function timing.gated(result)
  local warning = t.warning(result, "gate")
  return not warning or warning:find("time limit") ~= nil and result.ungated < #result.samples
end

---Returns whether `attempt` returns true within 20 tries. It is for what a moment's delay can spoil, but a wrong
---result never achieves. An error is not tried again.
---@param attempt fun(): boolean
---@return boolean
function timing.ever(attempt)
  for _ = 1, 20 do
    if attempt() then
      return true
    end
  end
  return false
end

return timing
