-- How a row whose values are a measurement is shown: its units, its usual columns and its warnings.
local measured = {}

local UNITS = {
  s = "median ci_low ci_high min max mean stddev samples tick real user system",
  B = "bytes",
  ["B/s"] = "bandwidth peak",
  ["FLOP/s"] = "flop_rate",
  ["%"] = "peak_fraction noise",
  Hz = "sm_clock memory_clock",
  W = "power",
}
local COLUMNS = "median ci_low ci_high ratio ratio_low ratio_high user system bandwidth peak_fraction flop_rate"

---@type table<string, boolean>
local explained = {}

---Goes by the fields, so that a copy or a row that was read back counts too.
---@param values any
---@return boolean
function measured.is_one(values)
  return type(values) == "table"
    and type(values.median) == "number"
    and type(values.stopped_by) == "string"
    and type(values.warnings) == "table"
end

---@param values gpulua.Measurement
---@param units table<string, string> the script's own, which stay
function measured.add_units(values, units)
  for unit, keys in pairs(UNITS) do
    for key in keys:gmatch("%S+") do
      units[key] = units[key] or values[key] and unit
    end
  end
end

---@param values gpulua.Measurement
---@return string[]
local function usual_columns(values)
  local columns = {}
  for key in (COLUMNS .. " timer cache"):gmatch("%S+") do
    columns[#columns + 1] = values[key] and key
  end
  for _, name in ipairs(require("gpulua.check").sorted_keys(values.counters or {})) do
    table.insert(columns, "counters." .. name)
  end
  return columns
end

---The row has the first word of each warning. The whole goes to stderr, the first time that a sweep has that word.
---@param row gpulua.Row
---@return string
local function explain(row)
  local words, seen = {}, {}
  for _, warning in ipairs(row.values.warnings) do
    local word = tostring(warning):match("^[^:]*")
    if not explained[row.sweep .. "\0" .. word] then
      io.stderr:write("gpulua: warning: ", require("gpulua.table_view").printable(tostring(warning)), "\n")
    end
    words[#words + 1], seen[word] = not seen[word] and word or nil, true
  end
  for word in pairs(seen) do
    explained[row.sweep .. "\0" .. word] = true
  end
  return table.concat(words, ",")
end

---@param row gpulua.Row
---@param layout gpulua.Layout
function measured.show(row, layout)
  local values, columns = {}, {}
  for key, value in pairs(row.values) do
    values[key] = value
  end
  values.warnings = explain(row)
  if layout.quiet then
    return
  end
  for _, key in ipairs(layout.columns or usual_columns(values)) do
    columns[#columns + 1] = key ~= "warnings" and key or nil
  end
  table.insert(columns, "warnings")
  require("gpulua.table_view").show(
    { sweep = row.sweep, point = row.point, device = row.device, status = row.status, values = values },
    { units = layout.units, columns = columns }
  )
end

return measured
