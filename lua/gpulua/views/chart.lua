-- Chooses what to draw of a sweep: its x, its y and its series, with intervals and the peak.
local row_text = require "gpulua.results.row_text"
local check = require "gpulua.util.check"
local direction = require "gpulua.results.direction"
local leaders = require "gpulua.views.leaders"
local metric = require "gpulua.results.metric"
local strings = require "gpulua.util.strings"
local roofline = require "gpulua.views.roofline"
local scales = require "gpulua.views.scales"

local chart = {}

local DEFAULT_MAX_SERIES, MAX_SERIES = 12, 64

---@class gpulua.ChartRequest
---@field x string?
---@field y string?
---@field series string[]?

---@class gpulua.Series
---@field name string
---@field joined boolean whether a line runs through its points
---@field shift number added to each x, so that series stand side by side within a category
---@field points number[][] each x, y, and the ends of y's interval

---@class gpulua.Chart
---@field title string
---@field subtitle string
---@field x gpulua.Scale
---@field y gpulua.Scale
---@field series gpulua.Series[]
---@field peaks gpulua.Series[]

---@class gpulua.Sample
---@field row gpulua.Row
---@field point table<string, any> flat
---@field origin string its device, and its file if there are several

---@class gpulua.Variable
---@field name string
---@field values any[] one for each sample; lists are text
---@field distinct any[] in the order of their first use
---@field numeric boolean

---Collects a name's value from every sample. The name may be an axis, a value, or "device" for the sample's origin.
---@param samples gpulua.Sample[]
---@param name string
---@return gpulua.Variable
local function variable(samples, name)
  local made, seen = { name = name, values = {}, distinct = {}, numeric = true }, {}
  for i, sample in ipairs(samples) do
    local value = sample.point[name]
    if value == nil then
      local holder, key = metric.locate(sample.row.values, name)
      value = name == "device" and sample.origin or holder and holder[key]
    end
    if type(value) ~= "number" or value ~= value then
      made.numeric, value = false, row_text.text(value, nil, true)
    end
    made.values[i], made.distinct[#made.distinct + 1], seen[value] = value, not seen[value] and value or nil, true
  end
  return made
end

---@param x gpulua.Variable
---@param other gpulua.Variable
---@return boolean # whether each value of x goes with only one value of the other, as with axes that move together
local function determines(x, other)
  local partners = {}
  for i, value in ipairs(x.values) do
    partners[value] = partners[value] or other.values[i]
    if partners[value] ~= other.values[i] then
      return false
    end
  end
  return true
end

---@param axes gpulua.Variable[]
---@param taken string[]
---@return gpulua.Variable? x the axis with the most values; numeric ones come first, and those in `taken` last
local function default_x(axes, taken)
  local best, best_score
  for _, axis in ipairs(axes) do
    local score = #axis.distinct * (axis.numeric and #axis.distinct > 1 and 1e7 or 1)
    for _, name in ipairs(taken) do
      score = name == axis.name and 0 or score
    end
    if not best or score > best_score then
      best, best_score = axis, score
    end
  end
  return best
end

---Chooses the axes that make the series: the slowest ones that vary, up to DEFAULT_MAX_SERIES series.
---@param axes gpulua.Variable[]
---@param x gpulua.Variable
---@return gpulua.Variable[]
local function default_series(axes, x)
  local chosen, count = {}, 1
  for _, axis in ipairs(axes) do
    local determined = determines(x, axis)
    for _, other in ipairs(chosen) do
      determined = determined or determines(other, axis)
    end
    if not determined and count * #axis.distinct <= DEFAULT_MAX_SERIES then
      chosen[#chosen + 1], count = axis, count * #axis.distinct
    end
  end
  return chosen
end

---@param sweep gpulua.StoredSweep
---@return string? y the metric, else the first number that a table shows
local function default_y(sweep)
  if metric.first(sweep.rows, sweep.metric) then
    return sweep.metric
  end
  for _, row in ipairs(sweep.rows) do
    for _, name in ipairs((row_text.shown(row, sweep))) do
      if metric.value(row, name) then
        return name
      end
    end
  end
end

---@param row gpulua.Row
---@param y string
---@return number? y at the memory's peak bandwidth
local function at_peak(row, y)
  local holder, key = metric.locate(row.values, y) --[[@as table]]
  local peak, bytes = tonumber(holder.peak), tonumber(holder.bytes)
  local value = peak and ({ bandwidth = peak, peak_fraction = 1, median = bytes and bytes / peak })[key]
  return value and value > 0 and value < math.huge and value or nil
end

---@param a number[]
---@param b number[]
---@return boolean
local function by_x(a, b)
  return a[1] < b[1]
end

---Returns the line of the memory's peak, or nil if the series disagree on it. A constant peak spans the whole chart.
---@param samples gpulua.Sample[]
---@param places number[] on the x axis
---@param y string
---@param scale gpulua.Scale of x
---@return gpulua.Series?
local function peak_of(samples, places, y, scale)
  local points, levels, is_level = {}, {}, true
  for i, sample in ipairs(samples) do
    local x, level = places[i], at_peak(sample.row, y)
    if level and levels[x] and math.abs(level / levels[x] - 1) > 0.01 then
      return nil
    elseif level and not levels[x] then
      levels[x], points[#points + 1] = level, { x, level, level, level }
      is_level = is_level and level == points[1][2]
    end
  end
  table.sort(points, by_x)
  if points[1] and is_level then
    points = { { scale.low, table.unpack(points[1], 2) }, { scale.high, table.unpack(points[1], 2) } }
  end
  local name = y:find("median$") and "at peak bandwidth" or "peak"
  return points[1] and { name = name, joined = true, shift = 0, points = points }
end

---@param samples gpulua.Sample[]
---@param fixed gpulua.Variable[] each is named in the subtitle if it has only one value
---@param sweep gpulua.StoredSweep
---@return string
local function subtitle_of(samples, fixed, sweep)
  local missing = #sweep.rows - #samples -- comes first: a line hides these gaps, and a long subtitle is cut
  local parts = { missing > 0 and ("no figure in %d of %d rows"):format(missing, #sweep.rows) or nil }
  for _, axis in ipairs(fixed) do
    local text = row_text.text(axis.distinct[1], sweep.units[axis.name], true)
    parts[#parts + 1] = #axis.distinct == 1 and (axis.name == "device" and text or axis.name .. "=" .. text) or nil
  end
  for _, name in ipairs { "timer", "cache" } do
    local found = variable(samples, name).distinct
    local text = table.concat(found, "/", 1, math.min(#found, 3))
    parts[#parts + 1] = text ~= "-" and ("%s: %s"):format(name, text) or nil
  end
  return table.concat(parts, ", ")
end

---@param samples gpulua.Sample[]
---@param places number[]
---@param y string
---@param splits gpulua.Variable[]
---@param sweep gpulua.StoredSweep
---@return gpulua.Series[]
local function series_of(samples, places, y, splits, sweep)
  local all, named = {}, {}
  for i, sample in ipairs(samples) do
    local words = {}
    for k, split in ipairs(splits) do
      local text = row_text.text(split.values[i], sweep.units[split.name], true)
      words[k] = split.numeric and split.name .. "=" .. text or text
    end
    local name = table.concat(words, ", ")
    if not named[name] then
      named[name] = { name = name, joined = true, shift = 0, points = {} }
      table.insert(all, named[name])
    end
    table.insert(named[name].points, { places[i], metric.value(sample.row, y), metric.interval(sample.row, y) })
  end
  for _, series in ipairs(all) do
    table.sort(series.points, by_x)
    for i = 2, #series.points do -- a series with two points at one x gets no line
      series.joined = series.joined and series.points[i][1] ~= series.points[i - 1][1]
    end
  end
  return all
end

---@param data gpulua.Dataset
---@param sweep gpulua.StoredSweep
---@param y string
---@return gpulua.Sample[]
---@return string[] axes
local function samples_of(data, sweep, y)
  local samples, names, groups = {}, {}, data:groups(sweep)
  for _, group in ipairs(groups) do
    local origin = groups[2] and group.file and ("%s: %s"):format(group.file, group.device) or group.device
    for _, row in ipairs(group.rows) do
      local point = row_text.flatten(row.point)
      samples[#samples + 1] = metric.value(row, y) and { row = row, point = point, origin = origin } or nil
      for name in pairs(point) do
        names[name] = true
      end
    end
  end
  return samples, row_text.ordered(names, sweep.axes)
end

---Returns a roofline chart of a sweep's explanations. Each row is a series, unless the request names the series.
---@param data gpulua.Dataset
---@param sweep gpulua.StoredSweep
---@param request gpulua.ChartRequest
---@return gpulua.Chart? chart
---@return string? why_not
local function roofline_of(data, sweep, request)
  local all, names = samples_of(data, sweep, "flop_rate")
  local samples, places, placed, splits = {}, {}, {}, {}
  for _, sample in ipairs(all) do
    if roofline.can_plot(sample.row.values) then
      local i = #samples + 1
      samples[i], places[i], placed[i] = sample, sample.row.values.intensity, sample.row.values
    end
  end
  if not samples[1] then
    return nil, "a roofline needs an explanation with counted DRAM traffic and floating-point work, or flops"
  end
  for i, name in ipairs(request.series or #samples <= MAX_SERIES and names or {}) do
    splits[i] = variable(samples, name)
  end
  local series = series_of(samples, places, "flop_rate", splits, sweep)
  return roofline.chart(sweep.name, subtitle_of(samples, { variable(samples, "device") }, sweep), series, placed)
end

---@param data gpulua.Dataset
---@param sweep gpulua.StoredSweep
---@param request gpulua.ChartRequest
---@return gpulua.Chart? chart
---@return string? why_not
local function lines_of(data, sweep, request)
  local y = request.y or default_y(sweep) or sweep.metric
  local samples, names = samples_of(data, sweep, y)
  if not samples[1] then
    local row = metric.first(sweep.rows, default_y(sweep) or y)
    local known = row and "; its values are " .. table.concat(check.sorted_keys(row_text.flatten(row.values)), ", ")
    return nil, ("no ok row has a number named '%s'%s"):format(y, known or "")
  end
  local axes, requested = {}, {}
  for i, name in ipairs(names) do
    axes[i] = variable(samples, name)
  end
  for i, name in ipairs(request.series or {}) do
    requested[i] = variable(samples, name)
  end
  local x = request.x and variable(samples, request.x) or default_x(axes, request.series or {})
  if not x then
    return nil, "it has no axis"
  end
  for _, one in ipairs { x, table.unpack(requested) } do
    if #one.distinct == 1 and one.distinct[1] == "-" then
      return nil, ("it has no axis or value '%s'; its axes are %s"):format(one.name, table.concat(names, ", "))
    end
  end
  local origin, splits = variable(samples, "device"), request.series and requested or default_series(axes, x)
  local shows_origin = x.name == "device" or #origin.distinct == 1
  for _, split in ipairs(splits) do
    shows_origin = shows_origin or split.name == "device"
  end
  splits[#splits + 1] = not shows_origin and origin or nil
  local combinations = #x.distinct
  for _, split in ipairs(splits) do
    combinations = combinations * (#split.distinct + 0.0)
  end
  local x_scale, places = scales.for_x(x, metric.unit(sweep, x.name), #samples > combinations)
  local made = { title = sweep.name, x = x_scale, series = series_of(samples, places, y, splits, sweep) }
  for i, series in ipairs(x_scale.categories and made.series or {}) do
    series.joined, series.shift = false, 0.6 * ((i - 0.5) / #made.series - 0.5)
  end
  made.subtitle = subtitle_of(samples, { origin, table.unpack(axes) }, sweep)
  made.peaks = { (peak_of(samples, places, y, x_scale)) }
  local higher = direction.of(sweep, y) == "higher"
  made.y = scales.for_y(y, metric.unit(sweep, y), made.series, made.peaks[1], higher)
  return made
end

---@param data gpulua.Dataset
---@param sweep gpulua.StoredSweep
---@param request gpulua.ChartRequest
---@return gpulua.Chart? chart
---@return string? why_not
function chart.of(data, sweep, request)
  local suits = (request.x or "intensity") == "intensity" and (request.y or "flop_rate") == "flop_rate"
  local explained = false
  for _, row in ipairs(suits and sweep.rows or {}) do
    explained = explained or roofline.can_plot(row.values) or request.x ~= nil and row.values.verdict ~= nil
  end
  local is_plain = not (request.x or request.y or request.series)
  local made, why_not = is_plain and sweep.strategy and leaders.chart(data:groups(sweep), sweep) or nil, nil
  if not made then
    made, why_not = (explained and roofline_of or lines_of)(data, sweep, request)
  end
  local unfit = made and scales.unfit_in(made)
  if made and #made.series > MAX_SERIES then
    return nil, ("that makes %d series, and the limit is %d"):format(#made.series, MAX_SERIES)
  elseif unfit then
    return nil, ("the values of '%s' are too large, too small or too close together for a scale"):format(unfit.label)
  end
  return made, why_not
end

---Returns a chart for each sweep that can be drawn, with a notice for the others. With `needed`, having none is a
---problem.
---@param data gpulua.Dataset
---@param request gpulua.ChartRequest
---@param needed boolean
---@return table<integer|gpulua.StoredSweep, gpulua.Chart>? charts in order, and by sweep
---@return string? problem
function chart.all_of(data, request, needed)
  local charts, reasons = {}, {}
  for _, sweep in ipairs(data.sweeps) do
    local made, why = chart.of(data, sweep, request)
    charts[#charts + 1], charts[sweep] = made, made
    reasons[#reasons + 1] = why and strings.printable(("'%s' is not drawn: %s"):format(sweep.name, why))
  end
  if not charts[1] and needed then
    return nil, reasons[1] and table.concat(reasons, "\n") or "there are no rows to draw"
  end
  for _, reason in ipairs(reasons) do
    if not reason:find("it has no axis$") then
      check.notice("%s", reason)
    end
  end
  return charts
end

return chart
