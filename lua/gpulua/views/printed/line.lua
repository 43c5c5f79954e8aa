-- A measurement in one line.
local card = require "gpulua.views.card"
local measurement = require "gpulua.results.measurement"
local strings = require "gpulua.util.strings"

local figure = card.figure

local line = {}

---@param value number
---@param low number?
---@param high number?
---@param unit string?
---@return string
function line.with_interval(value, low, high, unit)
  local format = low and "%s (95%% interval %s to %s)" or "%s"
  return format:format(figure(value, unit), figure(low, unit), figure(high, unit))
end

---Returns the device, with the multiprocessors if the measurement had only a share of them.
---@param result gpulua.Measurement
---@return string
function line.place(result)
  return result.sm_count and ("%d multiprocessors of %s"):format(result.sm_count, result.device) or result.device
end

---@param result gpulua.Measurement
---@return string
function line.headline(result)
  local median = line.with_interval(result.median, result.ci_low, result.ci_high, "s")
  local mean = measurement.has_tail(result) and figure(result.mean, "s", ", mean %s,") or ""
  return ("median %s%s on %s"):format(median, mean, line.place(result))
end

---Returns the headline, followed by the ratio, the rates, the method and the warnings' keywords.
---@param result gpulua.Comparison
---@return string
function line.of(result)
  local figures = card.list(
    line.headline(result),
    result.ratio and "ratio " .. line.with_interval(result.ratio, result.ratio_low, result.ratio_high),
    figure(result.bandwidth, "B/s"),
    figure(result.peak_fraction, "%", "%s of peak"),
    figure(result.flop_rate, "FLOP/s"),
    figure(result.item_rate, "items/s"),
    figure(result.energy, "J", "%s a call"),
    result.energy and figure(result.power, "W")
  )
  local method = card.list(result.timer .. " timer", result.cache .. " cache", result.restored and "inputs restored")
  local warnings = result.warnings[1] and "; warnings: " .. measurement.words(result) or ""
  return strings.printable(("%s; %s%s"):format(figures, method, warnings))
end

return line
