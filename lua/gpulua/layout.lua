-- How a sweep's rows are judged and shown: from a script's options, to a sweep record and back.
local check = require "gpulua.check"
local metric = require "gpulua.metric"
local native = require "gpulua.native"
local records = require "gpulua.records"

local layout = {}

---@class gpulua.Layout
---@field name string
---@field axes string[] slowest first
---@field metric string
---@field better "lower"|"higher"
---@field units table<string, string>
---@field columns string[]? the values to show
---@field quiet boolean?
---@field widths table<string, integer>? of the axes' cells, where the points are known ahead

---What gpu.emit and gpu.sweep both take.
layout.KEYS = { "metric", "better", "units", "columns", "device", "quiet" }

---@param options { metric: any, better: any }
---@param otherwise gpulua.Layout?
---@return string metric
---@return "lower"|"higher" better
function layout.goal(options, otherwise)
  check.optional(options.metric, "string", "metric")
  if options.better ~= nil and options.better ~= "lower" and options.better ~= "higher" then
    check.fail('better must be "lower" or "higher", got %s', native.describe(options.better))
  end
  local name = options.metric and records.text(options.metric) or otherwise and otherwise.metric or "median"
  local usual = otherwise and otherwise.metric == name and otherwise.better or metric.usual_direction(name)
  return name, options.better or usual
end

---@param name any
---@param options gpulua.RowOptions
---@param axes string[]
---@return gpulua.Layout
function layout.new(name, options, axes)
  check.type(name, "string", "the name")
  check.optional(options.quiet, "boolean", "quiet")
  local made = { name = records.text(name), axes = axes, quiet = options.quiet }
  made.metric, made.better = layout.goal(options)
  made.units = records.named(options.units or {}, "units")
  for key, unit in pairs(made.units) do
    check.type(unit, "string", "units." .. key)
  end
  if options.columns then
    made.columns = records.plain(check.list(options.columns, "string", "columns"), "columns")
    for _, counter in ipairs(native.extra_counters()) do
      table.insert(made.columns, "counters." .. counter)
    end
  end
  return made
end

---@param wanted gpulua.Device|string|nil
---@return gpulua.Device
function layout.device(wanted)
  local is_device = type(wanted) == "userdata" and getmetatable(wanted) == "device"
  return is_device and wanted --[[@as gpulua.Device]] or gpu.device(wanted --[[@as string]])
end

---@param self gpulua.Layout
---@return string
function layout.record(self)
  return records.line("sweep", {
    name = self.name,
    axes = records.list(records.plain(self.axes, "axes")),
    metric = self.metric,
    better = self.better,
    units = self.units,
    columns = self.columns and records.list(self.columns),
    quiet = self.quiet or nil,
  })
end

---@param value any
---@param keys type
---@return table strings those in a table that are under keys of that type
local function strings_in(value, keys)
  local found = {}
  for key, item in (keys == "number" and ipairs or pairs)(type(value) == "table" and value or {}) do
    if type(item) == "string" and type(key) == keys then
      found[keys == "number" and #found + 1 or key] = item
    end
  end
  return found
end

---Whatever the record lacks, or has in a form not known here, gets its default.
---@param record table with a name
---@return gpulua.Layout
function layout.read(record)
  local name = type(record.metric) == "string" and record.metric or "median"
  return {
    name = record.name,
    axes = strings_in(record.axes, "number"),
    metric = name,
    better = (record.better == "lower" or record.better == "higher") and record.better or metric.usual_direction(name),
    units = strings_in(record.units, "string"),
    columns = record.columns and strings_in(record.columns, "number"),
    quiet = record.quiet == true,
  }
end

return layout
