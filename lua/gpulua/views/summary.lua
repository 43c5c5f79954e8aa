-- What a report says in words: the facts of each run, and each sweep's best row.
local cells = require "gpulua.views.cells"
local dataset = require "gpulua.dataset"
local metric = require "gpulua.metric"

local summary = {}

---@param list any
---@param text_of fun(item: any): any
---@param separator string
---@return string?
local function joined(list, text_of, separator)
  local texts = {}
  for i, item in ipairs(type(list) == "table" and list or {}) do
    texts[i] = tostring(text_of(item))
  end
  return texts[1] and table.concat(texts, separator)
end

---@param device any
---@return string
local function device_text(device)
  device = type(device) == "table" and device or {}
  return ("%s (%s%s)"):format(device.id, device.name, device.uuid and ", " .. tostring(device.uuid) or "")
end

---@param run gpulua.Run
---@return string[][] facts each a name and a text
function summary.facts(run)
  local record, facts = run.record, {}
  local status = run.ending and ", status " .. cells.text(run.ending.status) or ""
  for _, fact in ipairs {
    { "file", run.file },
    { "command", joined(record.command, tostring, " ") or record.command },
    { "started", record.start_time },
    { "host", record.host },
    { "devices", joined(record.devices, device_text, ", ") },
    { "driver", record.driver },
    { "toolkit", record.toolkit },
    { "gpulua", record.version },
    { "ended", (dataset.is_cut_short(run) and "cut short" or "complete") .. status },
  } do
    facts[#facts + 1] = fact[2] ~= nil and type(fact[2]) ~= "table" and { fact[1], cells.text(fact[2]) } or nil
  end
  return facts
end

---@param sweep gpulua.StoredSweep
---@param group { device: string, file: string? }
---@return string
function summary.title(sweep, group)
  return cells.printable(("%s on %s%s"):format(sweep.name, group.device, group.file and ", from " .. group.file or ""))
end

---@param sweep gpulua.StoredSweep
---@param rows gpulua.Row[]
---@return string?
function summary.best(sweep, rows)
  local best = rows[2] and metric.best(rows, sweep.metric, sweep.better)
  local figure = best and cells.text(metric.value(best, sweep.metric), metric.unit(sweep, sweep.metric))
  return best and ("best: %s, with %s %s"):format(cells.point(best.point, sweep), cells.printable(sweep.metric), figure)
end

return summary
