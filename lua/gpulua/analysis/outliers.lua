-- gpulua report --outliers: holds each device against the others of its model.
local row_text = require "gpulua.results.row_text"
local check = require "gpulua.util.check"
local direction = require "gpulua.results.direction"
local fleet = require "gpulua.analysis.fleet"
local margin = require "gpulua.analysis.margin"
local metric = require "gpulua.results.metric"
local strings = require "gpulua.util.strings"

local outliers = {}

-- With fewer, a slow device moves the median toward itself.
local MIN_PEERS = 3

---@class gpulua.OutlierFindings
---@field devices integer how many were judged
---@field faulty gpulua.Unit[]
---@field notices string[] for stderr

---One point, on the devices of one model.
---@class gpulua.Panel
---@field sweep gpulua.StoredSweep
---@field example gpulua.Row
---@field devices integer how many have an ok or a failed row
---@field figures { [1]: number, [2]: gpulua.Row }[]
---@field contested boolean? whether it has a second figure to judge, if only from a rerun
---@field better gpulua.Direction?
---@field median number?
---@field middle gpulua.Row? the row whose figure is the median, or next below it

---@param panel gpulua.Panel
local function settle(panel)
  local values, count = {}, #panel.figures
  for i, figure in ipairs(panel.figures) do
    values[i] = figure[1]
  end
  table.sort(values)
  panel.median = values[1] and values[(count + 1) // 2] / 2 + values[count // 2 + 1] / 2
  for _, figure in ipairs(panel.figures) do
    if figure[1] == values[(count + 1) // 2] then
      panel.middle = figure[2]
      return
    end
  end
end

---@param data gpulua.Dataset
---@param members gpulua.Unit[] of one model
---@param point_of table<gpulua.Row, table> one value for all rows of a point
---@return table<integer|table, gpulua.Panel> panels in order, and by point
local function panels_of(data, members, point_of)
  local panels = {}
  for _, unit in ipairs(members) do
    local counted, valued = {}, {} -- a device that was run again has no more say
    for _, row in ipairs(unit.rows) do
      local point, sweep = point_of[row], data.named[row.sweep]
      if not panels[point] then
        panels[point] = { sweep = sweep, example = row, devices = 0, figures = {} }
        panels[#panels + 1] = panels[point]
      end
      local panel, value = panels[point], metric.value(row, sweep.metric)
      panel.contested = panel.contested or value and panel.figures[1] ~= nil
      if value and not valued[point] then
        panel.figures[#panel.figures + 1], valued[point] = { value, row }, true
      end
      if row.status ~= "skipped" and not counted[point] then
        panel.devices, counted[point] = panel.devices + 1, true
      end
    end
  end
  for _, panel in ipairs(panels) do
    settle(panel)
  end
  return panels
end

---Gives each panel that has figures to judge its sweep's direction.
---@param panels gpulua.Panel[]
---@param flag gpulua.Direction? what --better said
---@param found table<gpulua.StoredSweep, gpulua.Direction> those so far
---@param notices string[] is added to
---@return string? problem
local function find_directions(panels, flag, found, notices)
  for _, panel in ipairs(panels) do
    local sweep = panel.sweep
    if panel.contested and not found[sweep] then
      found[sweep], notices[#notices + 1] = direction.for_command(sweep, flag)
      if not found[sweep] then
        return direction.refusal(sweep, sweep.metric, "pass --better lower or --better higher")
      end
    end
    panel.better = panel.contested and found[sweep] or nil
  end
end

---@param count integer
---@param what string
---@param example string
---@return string
local function fault(count, what, example)
  return ("%s %s%s%s"):format(strings.count(count, "point"), what, count == 1 and ": " or ", such as ", example)
end

---@param row gpulua.Row
---@param panel gpulua.Panel
---@return string
local function slowness(row, panel)
  local sweep, median = panel.sweep, panel.median --[[@as number]]
  local value, unit = metric.value(row, sweep.metric), metric.unit(sweep, sweep.metric)
  local change = median ~= 0 and (" (%+.1f%%)"):format(100 * (value - median) / math.abs(median)) or ""
  local figures = ("%s against a median of %s"):format(row_text.text(value, unit), row_text.text(median, unit))
  return ("%s has %s %s%s"):format(row_text.label(row, sweep), strings.printable(sweep.metric), figures, change)
end

---Returns how much worse than the median a row is, as a share of the median, if that is beyond the margin.
---@param row gpulua.Row
---@param panel gpulua.Panel
---@param threshold number
---@return number?
local function excess(row, panel, threshold)
  local value, median = metric.value(row, panel.sweep.metric), panel.median --[[@as number]]
  local loss = value and panel.better and (panel.better == "lower" and value - median or median - value) or 0
  if loss <= 0 then
    return nil
  end
  local down, up = margin.between(panel.middle, row, panel.sweep.metric, threshold)
  return loss > (panel.better == "lower" and up or down) and loss / math.abs(median) or nil
end

---A point is expected of a device if at least half of its peers have it, since a script may choose points by what it
---finds.
---@param unit gpulua.Unit
---@param panels table<integer|table, gpulua.Panel>
---@param point_of table<gpulua.Row, table>
---@param peers integer
---@param threshold number
local function judge(unit, panels, point_of, peers, threshold)
  local have, failed, absent, slow, worst, furthest = {}, {}, {}, 0, nil, 0.0
  local failed_at, slow_at = {}, {} -- a point counts once, however often it ran
  for _, row in ipairs(unit.rows) do
    local panel = panels[point_of[row]]
    local value, share = metric.value(row, panel.sweep.metric), excess(row, panel, threshold)
    if row.status == "failed" and not failed_at[panel] then
      failed[#failed + 1], failed_at[panel] = row, true
    end
    local needs_figure = 2 * #panel.figures >= peers
    have[panel] = have[panel] or value ~= nil or row.status == "failed" or row.status == "ok" and not needs_figure
    if share then
      slow, slow_at[panel] = slow + (slow_at[panel] and 0 or 1), true
      worst, furthest = share > furthest and row or worst, math.max(share, furthest)
    end
  end
  for _, panel in ipairs(panels) do
    absent[#absent + 1] = not have[panel] and 2 * panel.devices >= peers and panel or nil
  end
  local faults = unit.faults
  if failed[1] then
    local label = row_text.label(failed[1], panels[point_of[failed[1]]].sweep)
    local reason = strings.shorten(row_text.verdict(failed[1]):match(":.*"), 200)
    faults[#faults + 1] = fault(#failed, "failed", label .. reason)
  end
  faults[#faults + 1] = worst and fault(slow, "slow", slowness(worst, panels[point_of[worst]]))
  faults[#faults + 1] = absent[1] and fault(#absent, "missing", row_text.label(absent[1].example, absent[1].sweep))
  faults[#faults + 1] = absent[1] and unit.moved and "its task was resumed, and ran partly on another device" or nil
  faults[1] = faults[1] or not unit.rows[1] and "it has no rows" or nil
end

---An exit status that several devices share is charged to them all only if nothing else explains it.
---@param all gpulua.Unit[]
local function add_endings(all)
  local charged = {}
  for _, unit in ipairs(all) do
    local explained = false
    for _, other in ipairs(unit.ending and unit.company or {}) do
      explained = explained or other.faults[1] ~= nil and other.ending == unit.ending
    end
    charged[#charged + 1] = unit.ending and (unit.faults[1] or not explained) and unit or nil
  end
  for _, unit in ipairs(charged) do
    table.insert(unit.faults, unit.ending)
  end
end

---Judges every device. Returns nil and the reason if the results cannot be judged.
---@param data gpulua.Dataset
---@param threshold number
---@param better gpulua.Direction? for sweeps that have none
---@return gpulua.OutlierFindings? findings
---@return string? problem
function outliers.find(data, threshold, better)
  for _, run in ipairs(data.runs) do
    if run.shard.count > 1 and run.shard.index ~= data.runs[1].shard.index then
      return nil, "--outliers needs the same points from every device, and these are shards, which each have their own"
    end
  end
  local all, models, point_of, directions, compared = fleet.of(data), {}, {}, {}, false
  local faulty, notices = {}, {}
  for _, same in pairs(data.at) do
    for _, row in ipairs(same) do
      point_of[row] = same
    end
  end
  for _, unit in ipairs(all) do
    models[unit.model] = models[unit.model] or {}
    models[unit.model][#models[unit.model] + 1] = not unit.faults[1] and unit or nil
  end
  for _, model in ipairs(check.sorted_keys(models)) do
    local members, peers = models[model], 0
    local panels = panels_of(data, members, point_of)
    local problem = find_directions(panels, better, directions, notices)
    if problem then
      return nil, problem
    end
    for _, unit in ipairs(members) do
      peers = peers + (unit.rows[1] and 1 or 0)
    end
    for _, unit in ipairs(members) do
      judge(unit, panels, point_of, peers, threshold)
    end
    for _, panel in ipairs(panels) do
      compared = compared or panel.figures[2] ~= nil
    end
    if peers > 0 and peers < MIN_PEERS then
      local format = "warning: %s has %s, too few for a median to show a slow one"
      table.insert(notices, format:format(strings.printable(model), strings.count(peers, "device")))
    end
  end
  add_endings(all)
  for _, unit in ipairs(all) do
    faulty[#faulty + 1] = unit.faults[1] and unit
  end
  if not compared then
    local warning = "warning: no speed was compared, because no point has its sweep's metric on two devices of a model"
    table.insert(notices, warning)
  end
  return { devices = #all, faulty = faulty, notices = notices }
end

return outliers
