-- A few rows, or the results of a comparison, as a table to print.
local check = require "gpulua.util.check"
local grid = require "gpulua.views.grid"
local line = require "gpulua.views.printed.line"
local measurement = require "gpulua.results.measurement"
local strings = require "gpulua.util.strings"
local sweep_info = require "gpulua.results.sweep_info"

local row_table = {}

local MAX_ROWS = 60
-- The columns of a comparison that only some have.
local FURTHER = { "bandwidth", "flop_rate", "item_rate", "energy", "energy_ratio" }

---Returns rows as a table. Of more than MAX_ROWS, it shows the first and the last.
---@param rows gpulua.Row[] of one sweep on one device
---@param info gpulua.SweepInfo
---@return string
function row_table.of(rows, info)
  local half, shown = MAX_ROWS // 2, rows
  if #rows > MAX_ROWS then
    shown = table.move(rows, #rows - half + 1, #rows, half + 1, table.move(rows, 1, half, 1, {}))
  end
  for _, row in ipairs(shown) do
    measurement.add_units(row.values, info.units)
  end
  local laid_out, lines = grid.of(shown, info)
  local texts = { strings.printable(("%s on %s"):format(rows[1].sweep, rows[1].device)), "\n", laid_out:format() }
  for i, cells in ipairs(lines) do
    texts[#texts + 1] = laid_out:format(cells)
    texts[#texts + 1] = i == half and shown ~= rows and ("... %d more rows\n"):format(#rows - MAX_ROWS) or nil
  end
  return table.concat(texts):sub(1, -2)
end

---@param named table<string, gpulua.Comparison>
---@return string table with the quickest first
function row_table.of_comparison(named)
  local rows, columns, present = {}, { "median", "ratio", "ratio_low", "ratio_high", "different" }, {}
  for i, name in ipairs(check.sorted_keys(named)) do
    rows[i] = { sweep = "comparison", point = { candidate = name }, status = "ok", values = named[name] }
    rows[i].device = line.place(named[name])
    for _, rate in ipairs(FURTHER) do
      present[rate] = present[rate] or named[name][rate]
    end
  end
  for _, rate in ipairs(FURTHER) do
    columns[#columns + 1] = present[rate] and rate
  end
  table.sort(rows, function(a, b)
    return a.values.ratio < b.values.ratio or a.values.ratio == b.values.ratio and a.point.candidate < b.point.candidate
  end)
  return row_table.of(rows, sweep_info.read { name = "comparison", columns = columns })
end

return row_table
