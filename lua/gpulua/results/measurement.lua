-- What gpulua knows of a measurement's fields: their units, the default columns, and a keyword for each warning.
local check = require "gpulua.util.check"

local measurement = {}

---The unit of each field.
---@type table<string, string>
measurement.units = {}
for unit, keys in pairs {
  s = "median ci_low ci_high min max mean stddev samples tick real user system",
  B = "bytes spill_bytes useful_bytes",
  ["B/s"] = "bandwidth peak useful_bandwidth",
  ["FLOP/s"] = "flop_rate peak_flop_rate roof",
  ["items/s"] = "item_rate",
  ["%"] = "peak_fraction noise duty flop_fraction l1_hit_rate l2_hit_rate conflict_fraction busy useful_fraction",
  Hz = "sm_clock memory_clock",
  W = "power idle_power",
  J = "energy energy_low energy_high",
  ["FLOP/J"] = "flops_per_joule",
  ["B/J"] = "bytes_per_joule",
  ["items/J"] = "items_per_joule",
} do
  for key in keys:gmatch("%S+") do
    measurement.units[key] = unit
  end
end

---The fields that are an amount divided by the median time, each with the field of that amount.
measurement.rates = {
  bandwidth = "bytes", peak_fraction = "bytes", flop_rate = "flops", item_rate = "items",
  useful_bandwidth = "useful_bytes",
}

---The same for the fields that are an amount divided by the energy.
measurement.energy_rates = { flops_per_joule = "flops", bytes_per_joule = "bytes", items_per_joule = "items" }

local COLUMNS = "ci_low ci_high ratio ratio_low ratio_high user system bandwidth peak_fraction flop_rate item_rate"
  .. " useful_bandwidth"
local ENERGY_COLUMNS = " energy energy_ratio power flops_per_joule bytes_per_joule items_per_joule"

---Whether a value is a measurement. Looks at the fields, so that a copy or a row that was read back counts too.
---@param values any
---@return boolean
function measurement.is_one(values)
  return type(values) == "table"
    and type(values.median) == "number"
    and type(values.stopped_by) == "string"
    and type(values.warnings) == "table"
end

local UNITLESS = "batch cache counters device flops items replay restored shared sm_count stopped_by timer ungated "
  .. "warnings"

---Returns a row's values, without the fields that gpu.measure gave them.
---@param values table<string, any>
---@return table<string, any>
function measurement.extras(values)
  if not measurement.is_one(values) then
    return values
  end
  local extras = {}
  for key, value in pairs(values) do
    extras[key] = not measurement.units[key] and value or nil
  end
  for key in UNITLESS:gmatch("%S+") do
    extras[key] = nil
  end
  return extras
end

---The figures of gpu.profile_program's result that a table shows.
measurement.PROGRAM_COLUMNS = { "gpu_time", "idle_time", "wall_time", "launches" }

---@param values table<string, any>
---@return boolean
function measurement.is_program_profile(values)
  return type(values.kernels) == "table" and type(values.copies) == "table" and values.launches ~= nil
end

---Whether values have the source lines of an explanation.
---@param values any
---@return boolean
function measurement.has_lines(values)
  return measurement.is_one(values)
    and type(values.lines) == "table"
    and type(values.instructions) == "table"
    and type(values.excerpts) == "table"
end

---Whether a search gave up on a row's measurement, whose few samples then tell only that it is slow.
---@param row gpulua.Row
---@return boolean
function measurement.is_hopeless(row)
  return row.values.stopped_by == "hopeless"
end

-- The mean is this much above the median when slow calls take a fifth of all the time.
local TAIL = 0.25

---Whether slow calls make the mean, which a program would pay, much longer than the median.
---@param values gpulua.Measurement
---@return boolean
function measurement.has_tail(values)
  local excess = type(values.mean) == "number" and values.mean - values.median or 0
  return excess > TAIL * values.median and excess > 4 * (tonumber(values.tick) or 0)
end

---Adds the units of every measurement in `values` to `units`, under dotted names.
---@param values table<string, any> a row's, in which measurements may be nested
---@param units table<string, string> entries that it already has are kept
---@param prefix string?
function measurement.add_units(values, units, prefix)
  prefix = prefix or ""
  local is_one = measurement.is_one(values)
  if measurement.is_program_profile(values) then
    for _, key in ipairs { "gpu_time", "idle_time", "wall_time" } do
      units[prefix .. key] = units[prefix .. key] or "s"
    end
  end
  for key, value in pairs(values) do
    if is_one then
      units[prefix .. key] = units[prefix .. key] or measurement.units[key]
    elseif measurement.is_one(value) then
      measurement.add_units(value, units, prefix .. key .. ".")
    end
  end
end

---Returns the fields that a table shows by default.
---@param values gpulua.Measurement
---@return string[]
function measurement.columns(values)
  local columns = { "median", measurement.has_tail(values) and "mean" or nil }
  local figures = values.idle_power and COLUMNS .. ENERGY_COLUMNS or COLUMNS
  for key in (figures .. " bottleneck timer cache sm_count restored"):gmatch("%S+") do
    columns[#columns + 1] = values[key] and key
  end
  local listed = type(values.counters) == "table" and not values --[[@as table]].verdict -- an explanation has too many
  for _, name in ipairs(listed and check.sorted_keys(values.counters) or {}) do
    table.insert(columns, "counters." .. name)
  end
  return columns
end

---@param warning any
---@return string
function measurement.word(warning)
  return tostring(warning):match("^[^:]*")
end

---@param values gpulua.Measurement
---@return string the first word of each warning
function measurement.words(values)
  local words, seen = {}, {}
  for _, warning in ipairs(values.warnings) do
    local word = measurement.word(warning)
    words[#words + 1], seen[word] = not seen[word] and word or nil, true
  end
  return table.concat(words, ",")
end

return measurement
