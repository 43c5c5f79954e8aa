-- Judges a new row against an old one.
local check = require "gpulua.util.check"
local margin = require "gpulua.analysis.margin"
local metric = require "gpulua.results.metric"
local units = require "gpulua.util.units"

local verdict = {}

---Reads --threshold: "5%", "5" and "0.05" are the same.
---@param text string
---@return number? fraction
---@return string? problem
function verdict.read_threshold(text)
  local digits, percent = units.trimmed(text):match("^(.-)(%%?)$")
  local number = units.parse_number(digits)
  if not number or number < 0 then
    return nil, ("--threshold must be a share such as 5%% or 0.05, not '%s'"):format(text)
  elseif number >= 1 and percent == "" then
    check.notice("--threshold %s is read as %s%%; a number below 1 with no %% is a fraction", text, text)
  end
  return (percent ~= "" or number >= 1) and number / 100 or number
end

---Returns slower, faster, same or unclear, by where the difference's interval lies. The two rows' intervals are
---independent, so their half-widths add in quadrature.
---@param old gpulua.Row
---@param new gpulua.Row
---@param sweep gpulua.SweepInfo
---@param better gpulua.Direction
---@param threshold number
---@return string
local function by_figures(old, new, sweep, better, threshold)
  local before, after = metric.value(old, sweep.metric) + 0.0, metric.value(new, sweep.metric) + 0.0
  local old_low, old_high = metric.interval(old, sweep.metric)
  local new_low, new_high = metric.interval(new, sweep.metric)
  local low = after - before - math.sqrt((after - new_low) ^ 2 + (old_high - before) ^ 2)
  local high = after - before + math.sqrt((new_high - after) ^ 2 + (before - old_low) ^ 2)
  local down, up = margin.between(old, new, sweep.metric, threshold)
  if low > up or high < -down then
    return (low > up) == (better == "lower") and "slower" or "faster"
  end
  return low >= -down and high <= up and "same" or "unclear"
end

---The verdicts, in the order of the summary line. One marked "always" fails the comparison, and "strict" with --strict.
verdict.KINDS = {
  { "slower", "always" },
  { "newly fails", "always" },
  { "faster" },
  { "same" },
  { "unclear", "strict" },
  { "now skipped", "strict" },
  { "only in OLD", "strict" },
  { "only in NEW" },
  { "now ok" },
  { "still fails" },
  { "still skipped" },
  { "no figure" },
}

---@param old gpulua.Row?
---@param new gpulua.Row?
---@param sweep gpulua.SweepInfo
---@param better gpulua.Direction? needed if both rows have a figure
---@param threshold number
---@return string kind
function verdict.of(old, new, sweep, better, threshold)
  if not new then
    return "only in OLD"
  elseif new.status == "failed" then
    return old and old.status == "failed" and "still fails" or "newly fails"
  elseif not old then
    return "only in NEW"
  elseif new.status == "skipped" then
    return old.status == "skipped" and "still skipped" or "now skipped"
  elseif old.status ~= "ok" then
    return "now ok"
  end
  local before, after = metric.value(old, sweep.metric), metric.value(new, sweep.metric)
  if before and after then
    return by_figures(old, new, sweep, assert(better), threshold)
  end
  return (before or after) and "unclear" or "no figure"
end

return verdict
