-- The explanations of several bodies as one table, with what changed from the first to the last.
local card = require "gpulua.views.card"
local diagnosis = require "gpulua.analysis.explain.diagnosis"
local metric = require "gpulua.results.metric"
local source = require "gpulua.views.explanation.source"
local strings = require "gpulua.util.strings"
local text = require "gpulua.views.explanation.text"
local units = require "gpulua.util.units"

local side_by_side = {}

-- A figure has changed if it differs by this share of the larger value. One that is a share must also differ by
-- MIN_POINTS.
local MIN_CHANGE, MIN_POINTS = 0.1, 0.02

---Each has a label, the path of the figure in an explanation, and its unit.
local FIGURES = {
  { "bottleneck", "bottleneck" },
  { "blocks", "kernel.blocks" },
  { "threads in a block", "kernel.threads" },
  { "registers", "kernel.registers" },
  { "shared memory", "kernel.shared_bytes", "B" },
  { "DRAM traffic", "bytes", "B" },
  { "useful share of that", "useful_fraction", "%" },
  { "bandwidth", "bandwidth", "B/s" },
  { "compute", "flop_rate", "FLOP/s" },
  { "items", "item_rate", "items/s" },
  { "L1 hit rate", "l1_hit_rate", "%" },
  { "L2 hit rate", "l2_hit_rate", "%" },
  { "sectors a load", "loads.sectors_per_request" },
  { "sectors a store", "stores.sectors_per_request" },
  { "bank conflicts", "conflict_fraction", "%" },
  { "spills", "spill_bytes", "B" },
  { "occupancy", "occupancy.achieved", "%" },
  { "active threads", "active_lanes" },
}

---@param first any
---@param last any
---@param unit string?
---@return string empty if it is much the same
local function change_of(first, last, unit)
  if type(first) ~= "number" or type(last) ~= "number" then
    return first ~= last and "changed" or ""
  elseif math.abs(last - first) <= math.max(MIN_CHANGE * math.max(first, last), unit == "%" and MIN_POINTS or 0) then
    return ""
  elseif unit == "%" then
    return ("%+.0f points"):format(100 * (last - first))
  end
  local format = last >= 10 * first and "%.0f times" or "%.2g times"
  return first == 0 and "new" or last == 0 and "gone" or format:format(last / first)
end

---Returns a table's row, or nil if no explanation has anything to show in it.
---@param all gpulua.Explanation[]
---@param label string
---@param value_of fun(found: gpulua.Explanation): any
---@param unit string?
---@return string[]?
local function row_of(all, label, value_of, unit)
  local row, has_any = { "", label }, false
  for _, found in ipairs(all) do
    local value = value_of(found)
    local shown = unit == "%" and value and diagnosis.percent(value)
      or type(value) == "number" and units.format(units.whole(value), unit) or value or "-"
    row[#row + 1], has_any = shown, has_any or value and value ~= 0
  end
  row[#row + 1] = change_of(value_of(all[1]), value_of(all[#all]), unit)
  return has_any and row or nil
end

---@param all gpulua.Explanation[]
---@return string[]
local function time_row(all)
  local row, last = { "", "time" }, all[#all]
  for i, found in ipairs(all) do
    row[i + 2] = card.figure(found.median, "s")
  end
  local format = last.ratio < 1 and "%.2f times as fast" or "%.2f times as slow"
  row[#row + 1] = last.different and format:format(math.max(last.ratio, 1 / last.ratio)) or ""
  return row
end

---Adds a row for each unit and stall that is large in any of them.
---@param all gpulua.Explanation[]
---@param rows string[][]
local function add_units_and_stalls(all, rows)
  local seen = {}
  for _, found in ipairs(all) do
    local unit = (diagnosis.ranked(found)[1] or {}).unit
    if unit and not seen[unit] then
      seen[unit], rows[#rows + 1] = true, row_of(all, diagnosis.UNITS[unit]:gsub("^the ", "") .. " busy", function(each)
        return (each.utilization or {})[unit]
      end, "%")
    end
  end
  rows[#rows + 1] = row_of(all, "largest stall", function(each)
    return each.stalls and each.stalls[1] and each.stalls[1].reason
  end)
end

---@param named table<string, gpulua.Explanation>
---@return gpulua.Explanation[]
function side_by_side.in_order(named)
  local all = {}
  for _, found in pairs(named) do
    all[found.place] = found
  end
  return all
end

---@param named table<string, gpulua.Explanation>
---@return string
function side_by_side.of(named)
  local all, rows = side_by_side.in_order(named), { { "", "" } }
  local timers
  for i, found in ipairs(all) do
    rows[1][i + 2] = strings.printable(found.name)
    timers = found.timer ~= all[1].timer and all[1].timer .. " and " .. found.timer or timers
  end
  table.insert(rows[1], all[3] and "first to last" or all[2] and "change" or "")
  rows[2] = time_row(all)
  for _, figure in ipairs(FIGURES) do
    rows[#rows + 1] = row_of(all, figure[1], function(found)
      local holder, key = metric.locate(found, figure[2])
      return holder and holder[key]
    end, figure[3])
  end
  add_units_and_stalls(all, rows)
  local parts = { strings.printable(("on %s: %s"):format(text.place(all[1]), text.conditions(all[1], timers))) }
  for i, line in ipairs(strings.aligned(rows)) do
    parts[i + 1] = line:gsub(" +$", "")
  end
  for _, found in ipairs(all) do
    local warnings = {}
    for i, warning in ipairs(found.warnings) do
      warnings[i] = { "warning", warning }
    end
    parts[#parts + 1] = card.of(("%s: %s"):format(found.name, found.verdict), warnings)
    parts[#parts + 1] = found.lines and source.top_lines(found)
  end
  return table.concat(parts, "\n")
end

return side_by_side
