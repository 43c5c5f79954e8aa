-- Rows as exact values under column names, for CSV and Markdown.
local row_text = require "gpulua.results.row_text"
local measurement = require "gpulua.results.measurement"
local metric = require "gpulua.results.metric"
local native = require "gpulua.native"
local units = require "gpulua.util.units"

local sheet = {}

-- The lists that are too long for a cell, and stand as their count. Each has a test of the table that holds it.
local COUNTED = {
  samples = measurement.is_one,
  lines = measurement.has_lines,
  instructions = measurement.has_lines,
  excerpts = measurement.has_lines,
}

---@class gpulua.Sheet
---@field data gpulua.Dataset
---@field escape fun(text: string): string
---@field headings string[] escaped
---@field fixed string[] the fields of a row that come first
---@field points string[]
---@field values string[]
local Sheet = {}
Sheet.__index = Sheet

---@param names table<string|integer, any> a list that is also a set
---@param more string[]
local function append(names, more)
  for _, name in ipairs(more) do
    names[#names + 1], names[name] = not names[name] and name or nil, true
  end
end

---Returns the headings. An axis's or a value's name gets a prefix only if another column has that name.
---@param self gpulua.Sheet
---@return string[]
local function headings_of(self)
  local headings, taken = {}, { reason = true }
  for _, part in ipairs { { "", self.fixed }, { "point.", self.points }, { "values.", self.values } } do
    for _, name in ipairs(part[2]) do
      while taken[name] do
        name = part[1] .. name
      end
      headings[#headings + 1], taken[name] = self.escape(name), true
    end
  end
  table.insert(headings, "reason")
  return headings
end

---@param data gpulua.Dataset
---@param sweeps gpulua.StoredSweep[]
---@param fixed string[]
---@param escape fun(text: string): string
---@return gpulua.Sheet
function sheet.new(data, sweeps, fixed, escape)
  local points, values, axes, usual, any_search = {}, {}, {}, {}, false
  for _, sweep in ipairs(sweeps) do
    local example
    for _, row in ipairs(sweep.rows) do
      example = example or row.status == "ok" and row
      for name in pairs(row_text.flatten(row.point)) do
        points[name] = true
      end
      for name, value in pairs(row_text.flatten(row.values)) do
        values[name] = values[name] or name ~= "device" or value ~= row.device or nil
      end
    end
    any_search = any_search or sweep.strategy ~= nil
    append(axes, sweep.axes)
    append(usual, example and row_text.shown(example, sweep) or {})
  end
  table.move({ "host", "uuid" }, 1, data:is_merged() and 2 or 0, #fixed + 1, fixed)
  fixed[#fixed + 1] = #data.tasks == 1 and not data:is_merged() and data.runs[1].shard.count > 1 and "shard" or nil
  fixed[#fixed + 1] = data.files[2] and "file" or nil
  table.move({ "elapsed", "repeats" }, 1, any_search and 2 or 0, #fixed + 1, fixed)
  local self = setmetatable({ data = data, escape = escape, fixed = fixed }, Sheet)
  self.points, self.values = row_text.ordered(points, axes), row_text.ordered(values, usual)
  self.headings = headings_of(self)
  return self
end

---@param value any
---@return string
function Sheet:text(value)
  local kind = type(value)
  if kind == "number" then
    return units.is_finite(value) and units.exact(value) or ""
  elseif kind == "string" or kind == "table" then
    return self.escape(kind == "table" and native.json(value) or value)
  end
  return value == nil and "" or tostring(value)
end

---Returns a row as one line. A measurement's samples are given as their count, since they would not fit in a cell.
---@param row gpulua.Row
---@param separator string
---@return string
function Sheet:line(row, separator)
  local texts, point, values = {}, row_text.flatten(row.point), row_text.flatten(row.values)
  for i, name in ipairs(self.fixed) do
    local holder = name == "file" and self.data.run_of[row]
      or (name == "host" or name == "uuid") and self.data:origin_of(row)
    texts[i] = self:text(name == "shard" and self.data.run_of[row].shard.index or (holder or row)[name])
  end
  for _, name in ipairs(self.points) do
    texts[#texts + 1] = self:text(point[name])
  end
  for _, name in ipairs(self.values) do
    local value = values[name]
    local is_held = type(value) == "table" and COUNTED[name:match("[^.]*$")]
    local counted = is_held and is_held((metric.locate(row.values, name)))
    texts[#texts + 1] = self:text(counted and #value or value)
  end
  texts[#texts + 1] = self:text(row.reason)
  return table.concat(texts, separator)
end

return sheet
