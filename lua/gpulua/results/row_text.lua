-- A row's point and values as text for people.
local check = require "gpulua.util.check"
local measurement = require "gpulua.results.measurement"
local metric = require "gpulua.results.metric"
local strings = require "gpulua.util.strings"
local units = require "gpulua.util.units"

local row_text = {}

-- Of a longer axis, only about this many values decide the width of its column.
local MAX_MEASURED = 10000

---@param value any
---@return boolean
local function has_names(value)
  return type(value) == "table" and value[1] == nil and not getmetatable(value)
end

---@param values table<string, any>
---@param prefix string
---@param flat table<string, any>
---@return table<string, any>
local function flatten(values, prefix, flat)
  for _, key in ipairs(check.sorted_keys(values)) do
    local name = prefix .. key
    while flat[name] ~= nil and not has_names(values[key]) do
      name = name .. "'"
    end
    if has_names(values[key]) then
      flatten(values[key], name .. ".", flat)
    else
      flat[name] = values[key]
    end
  end
  return flat
end

---Returns nested values in one table, under dotted names. A name that is already taken gets a ' after it.
---@param values table<string, any>
---@return table<string, any> flat not to be changed, since it may be `values` itself
function row_text.flatten(values)
  for _, value in pairs(values) do
    if has_names(value) then
      return flatten(values, "", {})
    end
  end
  return values
end

---@param present table<string, any>
---@param first string[]
---@return string[] names the keys of `present`: those in `first` in that order, then the others sorted
function row_text.ordered(present, first)
  local count, found = 0, 0
  for _ in pairs(present) do
    count = count + 1
    found = found + (present[first[count]] ~= nil and 1 or 0)
  end
  if found == count and count == #first then
    return first
  end
  local names, seen = {}, {}
  for _, list in ipairs { first, check.sorted_keys(present) } do
    for _, name in ipairs(list) do
      names[#names + 1], seen[name] = present[name] ~= nil and not seen[name] and name or nil, true
    end
  end
  return names
end

---@param value any
---@param unit string?
---@param exact boolean? for a point's values, which must not look alike
---@return string
function row_text.text(value, unit, exact)
  if type(value) == "number" and exact and not unit then
    return units.exact(value)
  elseif type(value) == "number" then
    return strings.printable(exact and units.brief(value, unit) or units.format(value, unit))
  elseif type(value) ~= "table" then
    return value == nil and "-" or strings.printable(tostring(value))
  elseif not exact and (#value > 4 or type(value[1]) == "table") or value[1] == nil and next(value) then
    return ("[%d values]"):format(#value)
  end
  local items = {}
  for i, item in ipairs(value) do
    items[i] = row_text.text(item, unit, exact)
  end
  return "[" .. table.concat(items, ", ") .. "]"
end

---@param axes table<string, any[]>
---@param unit_of table<string, string>
---@return table<string, integer> widths of each axis's widest value
function row_text.widths(axes, unit_of)
  local widths = {}
  for name, values in pairs(axes) do
    widths[name] = 0
    for i = #values, 1, -(#values // MAX_MEASURED + 1) do
      local value = type(values[i]) == "number" and units.whole(values[i]) or values[i]
      widths[name] = math.max(widths[name], strings.width(row_text.text(value, unit_of[name], true)))
    end
  end
  return widths
end

---Returns a point as text, such as "n=65536 block=128".
---@param point table<string, any>
---@param info gpulua.SweepInfo
---@return string
function row_text.point(point, info)
  local flat, words = row_text.flatten(point), {}
  for i, name in ipairs(row_text.ordered(flat, info.axes)) do
    words[i] = strings.printable(name) .. "=" .. row_text.text(flat[name], info.units[name], true)
  end
  return table.concat(words, " ")
end

---Returns the sweep's name, followed by the row's point.
---@param row gpulua.Row|{ sweep: string, point: gpulua.Point }
---@param info gpulua.SweepInfo
---@return string
function row_text.label(row, info)
  return strings.printable(row.sweep) .. (next(row.point) and " " .. row_text.point(row.point, info) or "")
end

---@param row gpulua.Row
---@param info gpulua.SweepInfo
---@return string[] names of the values that a table shows
---@return table<string, any> flat
function row_text.shown(row, info)
  local flat, is_measured = row_text.flatten(row.values), measurement.is_one(row.values)
  local names = info.columns or is_measured and measurement.columns(row.values)
    or measurement.is_program_profile(row.values) and measurement.PROGRAM_COLUMNS
  if row.status ~= "ok" then
    return {}, flat
  elseif not names then
    return row_text.ordered(flat, { info.metric }), flat
  end
  local shown, seen = {}, { warnings = is_measured }
  for _, name in ipairs(names) do
    local uncounted = flat[name] == nil and name:find("^counters%.") -- --counters adds its names to every table
    shown[#shown + 1], seen[name] = not seen[name] and not uncounted and name or nil, true
  end
  if not info.columns and not seen[info.metric] and metric.value(row, info.metric) then
    table.insert(shown, 1, info.metric)
  end
  if is_measured then
    shown[#shown + 1] = "warnings"
    flat = setmetatable({ warnings = measurement.words(row.values) }, { __index = flat })
  end
  return shown, flat
end

---Returns the status and the reason on one line, such as "failed: out of memory".
---@param row gpulua.Row which is not ok
---@return string
function row_text.verdict(row)
  local reason = row.reason or ""
  -- A compiler's log has the cause on a later line.
  local first, cause = reason:match("^%s*([^\n]*)"), reason:match("\n[^\n]-error: ([^\n]*)")
  return row.status .. ": " .. strings.printable(cause and first .. " " .. cause or first)
end

return row_text
