-- How a sweep's rows are judged and shown: from a script's options, to a sweep record and back.
local check = require "gpulua.util.check"
local direction = require "gpulua.results.direction"
local native = require "gpulua.native"
local records = require "gpulua.results.records"
local strings = require "gpulua.util.strings"

local sweep_info = {}

---@class gpulua.SweepInfo
---@field name string
---@field axes string[] slowest first
---@field metric string
---@field better gpulua.Direction? as the script or the record has it; `direction.of` gives the one to judge by
---@field better_stated boolean? whether the script gave it
---@field disputed boolean? whether stored runs state opposite directions
---@field units table<string, string>
---@field columns string[]? the values to show
---@field over string[]? the axes that are problems, and not choices
---@field strategy string? if it is a search
---@field quiet boolean?
---@field unranked boolean? whether its rows are not alternatives, as a program's kernels are not
---@field widths table<string, integer>? of the axes' cells, where the points are known ahead

---The options that gpu.emit and gpu.sweep both take.
sweep_info.KEYS = { "metric", "better", "units", "columns", "over", "device", "quiet" }

---Checks the options `metric` and `better`, and returns them.
---@param options { metric: any, better: any }
---@return string? metric
---@return gpulua.Direction? better
function sweep_info.goal(options)
  check.optional(options.metric, "string", "metric")
  if options.better ~= nil and options.better ~= "lower" and options.better ~= "higher" then
    check.fail('better must be "lower" or "higher", got %s', native.describe(options.better))
  end
  return options.metric and strings.to_utf8(options.metric), options.better
end

---@param name any
---@param options gpulua.RowOptions
---@param axes string[]
---@return gpulua.SweepInfo
function sweep_info.new(name, options, axes)
  check.type(name, "string", "the name")
  check.optional(options.quiet, "boolean", "quiet")
  local made = { name = strings.to_utf8(name), axes = axes, quiet = options.quiet }
  local metric, better = sweep_info.goal(options)
  made.metric, made.better, made.better_stated = metric or "median", better, better and true
  made.units = records.named(options.units or {}, "units")
  for key, unit in pairs(made.units) do
    check.type(unit, "string", "units." .. key)
  end
  made.over = options.over ~= nil and records.plain(check.list(options.over, "string", "over"), "over") or nil
  if options.columns then
    made.columns = records.plain(check.list(options.columns, "string", "columns"), "columns")
    for _, counter in ipairs(native.extra_counters()) do
      table.insert(made.columns, "counters." .. counter)
    end
  end
  return made
end

---Fails if `over` names something that is no axis.
---@param self gpulua.SweepInfo
function sweep_info.check_over(self)
  local is_axis = {}
  for _, name in ipairs(self.axes) do
    is_axis[name] = true
  end
  for _, name in ipairs(self.over or {}) do
    if not is_axis[name] then
      check.fail("over: '%s' is no axis; there are %s", name, self.axes[1] and table.concat(self.axes, ", ") or "none")
    end
  end
end

---Gives two sweeps of one name and metric the direction that either has. Fails if the later states the opposite one.
---@param earlier gpulua.SweepInfo?
---@param later gpulua.SweepInfo
function sweep_info.share_direction(earlier, later)
  if not earlier or earlier.metric ~= later.metric then
    return
  end
  local better = direction.of(earlier, earlier.metric)
  if not later.better_stated then
    later.better, later.better_stated = better, earlier.better_stated
  elseif better and better ~= later.better then
    check.fail("earlier rows named '%s' go by a %s %s; give these another name", later.name, better, later.metric)
  else
    earlier.better, earlier.better_stated = later.better, true
  end
end

---@param wanted gpulua.Device|string|nil
---@return gpulua.Device
function sweep_info.device(wanted)
  local is_device = type(wanted) == "userdata" and getmetatable(wanted) == "device"
  return is_device and wanted --[[@as gpulua.Device]] or gpu.device(wanted --[[@as string]])
end

---@param self gpulua.SweepInfo
---@return string
function sweep_info.record(self)
  return records.line("sweep", {
    name = self.name,
    axes = records.list(records.plain(self.axes, "axes")),
    metric = self.metric,
    better = direction.of(self, self.metric),
    better_stated = self.better_stated,
    units = self.units,
    columns = self.columns and records.list(self.columns),
    over = self.over and records.list(self.over),
    strategy = self.strategy,
    quiet = self.quiet or nil,
    unranked = self.unranked or nil,
  })
end

---@param value any
---@param keys type
---@return table strings the strings in `value` whose keys have that type
local function strings_in(value, keys)
  local found = {}
  for key, item in (keys == "number" and ipairs or pairs)(type(value) == "table" and value or {}) do
    if type(item) == "string" and type(key) == keys then
      found[keys == "number" and #found + 1 or key] = item
    end
  end
  return found
end

---Reads a sweep record. A key that is missing, or has an unknown form, gets its default.
---@param record table with a name
---@return gpulua.SweepInfo
function sweep_info.read(record)
  local better = (record.better == "lower" or record.better == "higher") and record.better or nil
  return {
    name = record.name,
    axes = strings_in(record.axes, "number"),
    metric = type(record.metric) == "string" and record.metric or "median",
    better = better,
    better_stated = better and record.better_stated == true or nil,
    units = strings_in(record.units, "string"),
    columns = record.columns and strings_in(record.columns, "number"),
    over = record.over and strings_in(record.over, "number"),
    strategy = type(record.strategy) == "string" and record.strategy or nil,
    quiet = record.quiet == true,
    unranked = record.unranked == true or nil,
  }
end

return sweep_info
