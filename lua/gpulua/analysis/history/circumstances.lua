-- What else may explain a change in a history: the card, the software, the options, or the method of measuring.
local audit = require "gpulua.analysis.audit"
local check = require "gpulua.util.check"
local metric = require "gpulua.results.metric"
local row_text = require "gpulua.results.row_text"
local strings = require "gpulua.util.strings"

local circumstances = {}

-- A setting has changed at a step only if it was steady for this many figures on each side.
local STEADY = 3
local RUN_KEYS = { driver = "the driver", nvrtc = "NVRTC", version = "gpulua", host = "the host" }

---@param data gpulua.Dataset
---@param row gpulua.Row
---@param name string of the figure
---@return table<string, string>
local function settings_of(data, row, name)
  local record, uuid = data.run_of[row].record, data:origin_of(row).uuid
  local settings, method = { ["the card"] = uuid and uuid:sub(1, 12) }, metric.locate(row.values, name) or {}
  for key, what in pairs(RUN_KEYS) do
    settings[what] = record[key] ~= nil and row_text.text(record[key], nil, true) or nil
  end
  for _, key in ipairs { "timer", "cache", "replay" } do
    settings["the " .. key] = type(method[key]) == "string" and method[key] or nil
  end
  audit.add_options(record, settings)
  return settings
end

---Returns the settings that changed where a step began. One that always varies, as the card does in a pool, is not
---among them.
---@param data gpulua.Dataset
---@param rows gpulua.Row[] one for each figure of a point
---@param first integer the place of the step
---@param name string of the figure
---@return string[] texts as in "the driver went from 12.4 to 12.6"
function circumstances.at(data, rows, first, name)
  local before, after, texts = settings_of(data, rows[first - 1], name), settings_of(data, rows[first], name), {}
  for at = math.max(1, first - STEADY), math.min(#rows, first + STEADY - 1) do
    local side, here = at < first and before or after, settings_of(data, rows[at], name)
    for what, value in pairs(side) do
      side[what] = here[what] == value and value or nil
    end
  end
  for _, what in ipairs(check.sorted_keys(after)) do
    local has_changed = before[what] and before[what] ~= after[what]
    texts[#texts + 1] = has_changed and ("%s went from %s to %s"):format(what, before[what], after[what]) or nil
  end
  return texts
end

---Returns warnings for a history that goes back and forth between branches, or between values of a script's option.
---Its figures are then not of one thing.
---@param entries gpulua.HistoryEntry[]
---@return string[]
function circumstances.mixed(entries)
  local states, warnings = {}, {}
  for _, entry in ipairs(entries) do
    local record, settings = entry.tasks[1].runs[1].record, { branch = entry.labels.branch }
    audit.add_options(record, settings)
    for what, value in pairs(settings) do
      local state = states[what] or { values = {}, seen = {}, last = {} }
      local script = what ~= "branch" and record.script or ""
      local key = script .. "\0" .. value
      state.returns = state.returns or state.seen[key] and state.last[script] ~= value
      states[what], state.values[value], state.seen[key], state.last[script] = state, true, true, value
    end
  end
  for _, what in ipairs(check.sorted_keys(states)) do
    local values = check.sorted_keys(states[what].values)
    local format = "warning: the runs go back and forth in %s (%s); follow one with --where %s=VALUE"
    local text = format:format(what, strings.list(values), (what:gsub("^%-%-", "")))
    warnings[#warnings + 1] = states[what].returns and strings.printable(text) or nil
  end
  return warnings
end

return circumstances
