-- Two axes of a sweep as a grid of coloured cells. A cell shows the best of its rows, over the axes that are not drawn.
local chart_data = require "gpulua.views.chart_data"
local check = require "gpulua.util.check"
local direction = require "gpulua.results.direction"
local metric = require "gpulua.results.metric"
local origin = require "gpulua.results.origin"
local ranking = require "gpulua.results.ranking"
local row_text = require "gpulua.results.row_text"
local scales = require "gpulua.views.scales"
local strings = require "gpulua.util.strings"
local units = require "gpulua.util.units"

local heat_map = {}

local MAX_VALUES = 256
-- Costs that span more than this factor get logarithmic colours, or the good cells would all look alike.
local MAX_LINEAR_RATIO = 3
-- Among alternatives, colours tell apart only those within this factor of the best, or else the better half.
local MAX_COLOURED_RATIO = 2

---@class gpulua.Cell
---@field x integer
---@field y integer
---@field count integer of its rows
---@field row gpulua.Row the one that it shows
---@field value number? nil if no row has a figure
---@field text string? the value in the colour scale's unit
---@field heat number? from 0 for the worst to 1 for the best
---@field best boolean?

---@class gpulua.ColourScale: gpulua.Scale
---@field reversed boolean whether the low end is the hot one
---@field cut boolean whether some cells lie beyond the cold end
---@field heading string the value's name, with the unit of the cells' texts
---@field has_failed boolean? whether some cell has only rows that failed
---@field best string? the best row's point and figure

---Returns the axes that tell one problem from another, as a size does. The best over those would only be the smallest.
---@param sweep gpulua.StoredSweep
---@param samples gpulua.Sample[]
---@param axes gpulua.Variable[]
---@return table<string, boolean>
local function problem_axes(sweep, samples, axes)
  local problems, numbers, problem_of, found = ranking.problems(sweep.rows, sweep) or {}, {}, {}, {}
  for number, rows in ipairs(problems) do
    for _, row in ipairs(rows) do
      problem_of[row] = number
    end
  end
  for i, sample in ipairs(samples) do
    numbers[i] = problem_of[sample.row] or -i -- a row with no figure tells nothing
  end
  local problem = { name = "", values = numbers, distinct = {}, numeric = true }
  for _, axis in ipairs(problems[2] and axes or {}) do
    found[axis.name] = chart_data.determines(problem, axis)
  end
  return found
end

---Returns the axis with the most values, other than `taken` and those that move with it. A choice comes before a
---problem.
---@param axes gpulua.Variable[]
---@param is_problem table<string, boolean>
---@param taken gpulua.Variable[]
---@return gpulua.Variable?
local function default_axis(axes, is_problem, taken)
  local best, best_score = nil, 1
  for _, axis in ipairs(axes) do
    local score = #axis.distinct > 1 and #axis.distinct + (is_problem[axis.name] and 0 or 1e9) or 0
    for _, other in ipairs(taken) do
      score = chart_data.determines(other, axis) and 0 or score
    end
    if score > best_score then
      best, best_score = axis, score
    end
  end
  return best
end

---Chooses the row that a cell shows: the best, or with no direction the middle one. With no figure, a failed row comes
---before a skipped one.
---@param rows gpulua.Row[]
---@param name string
---@param better gpulua.Direction?
---@return gpulua.Row
local function shown_row(rows, name, better)
  local sorted, fallback = ranking.sorted(rows, name, better or "lower"), rows[1]
  for _, row in ipairs(rows) do
    fallback = row.status == "failed" and row or fallback
  end
  return sorted[better and 1 or (#sorted + 1) // 2] or fallback
end

---@param value number
---@return string text with three significant digits
local function short(value)
  local size = math.abs(value)
  if size >= 1e6 or size < 0.001 or math.type(value) == "integer" then
    return (size < 1e6 and size >= 1 and "%d" or "%.3g"):format(value)
  end
  return (size >= 99.95 and "%.0f" or size >= 9.995 and "%.1f" or size >= 0.09995 and "%.2f" or "%.3f"):format(value)
end

---Returns the range that the colours cover, and whether it leaves out the worst cells.
---@param cells gpulua.Cell[]
---@param better gpulua.Direction? if the cells are alternatives
---@return number low
---@return number high
---@return boolean cut
local function coloured_range(cells, better)
  local values = {}
  for _, cell in ipairs(cells) do
    values[#values + 1] = cell.value and cell.value + 0.0
  end
  table.sort(values)
  local low, high = values[1] or 0, values[#values] or 0
  if low > 0 and better == "lower" then
    high = math.min(high, math.max(low * MAX_COLOURED_RATIO, values[#values // 2 + 1]))
  elseif low > 0 and better == "higher" then
    low = math.max(low, math.min(high / MAX_COLOURED_RATIO, values[(#values + 1) // 2]))
  end
  return low, high, low > (values[1] or 0) or high < (values[#values] or 0)
end

---Returns the scale of the cells' colours, and gives each cell its heat and its text.
---@param cells gpulua.Cell[]
---@param name string
---@param unit string?
---@param better gpulua.Direction?
---@param ranked boolean whether the cells are alternatives
---@return gpulua.ColourScale
local function colour(cells, name, unit, better, ranked)
  local low, high, cut = coloured_range(cells, ranked and better or nil)
  local size, unit_name = units.scale(better == "lower" and low > 0 and low or math.max(-low, high), unit)
  if low == high then -- all figures are equal, or there is none
    local margin = low ~= 0 and math.abs(low) / 10 or 1
    low, high = low - margin, high + margin
  end
  local is_log = better ~= "higher" and low > 0 and high > MAX_LINEAR_RATIO * low
  local scale = (is_log and scales.decades or scales.even)(name, unit, low, high) --[[@as gpulua.ColourScale]]
  scale.reversed, scale.cut = better == "lower", cut
  scale.heading = unit_name and ("%s in %s"):format(name, unit_name) or name
  for _, cell in ipairs(cells) do
    scale.has_failed = scale.has_failed or cell.row.status == "failed"
    if cell.value then
      local share = scales.share(scale, cell.value)
      cell.heat, cell.text = scale.reversed and 1 - share or share, short(size == 1 and cell.value or cell.value / size)
    end
  end
  return scale
end

---Says how the rows of a cell became one, if a cell has several.
---@param cells gpulua.Cell[]
---@param better gpulua.Direction?
---@return string?
local function reduction(cells, better)
  local most = 0
  for _, cell in ipairs(cells) do
    most = math.max(most, cell.count)
  end
  return most > 1 and ("each cell is the %s of up to %d rows"):format(better and "best" or "median", most) or nil
end

---Returns the rows' models as one value, to stand in a subtitle for the devices that lie along an axis.
---@param data gpulua.Dataset
---@param rows gpulua.Row[]
---@return gpulua.Variable
local function models_of(data, rows)
  local models = {}
  for _, row in ipairs(rows) do
    models[data:origin_of(row).model or "an unknown model"] = true
  end
  return { name = "device", values = {}, distinct = { strings.list(check.sorted_keys(models)) }, numeric = false }
end

---Returns the heat map of some of a sweep's rows.
---@param data gpulua.Dataset
---@param sweep gpulua.StoredSweep
---@param samples gpulua.Sample[]
---@param names { x: string, y: string, value: string, fixed: string[], ranked: boolean }
---@return gpulua.Chart
local function map_of(data, sweep, samples, names)
  local x, columns = scales.categories(chart_data.variable(samples, names.x), metric.unit(sweep, names.x))
  local y, lines = scales.categories(chart_data.variable(samples, names.y), metric.unit(sweep, names.y))
  local name, cells, rows, rows_at, measured = names.value, {}, {}, {}, {}
  local better, unit = direction.of(sweep, name), metric.unit(sweep, name)
  for i, sample in ipairs(samples) do
    local key = columns[i] .. " " .. lines[i]
    cells[#cells + 1] = not rows_at[key] and { x = columns[i], y = lines[i] } or nil
    rows[i], rows_at[key] = sample.row, rows_at[key] or {}
    table.insert(rows_at[key], sample.row)
    measured[#measured + 1] = sample.row.status == "ok" and sample or nil
  end
  local best = better and names.ranked and metric.best(ranking.contenders(rows, data), name, better)
  for _, cell in ipairs(cells) do
    local own = rows_at[cell.x .. " " .. cell.y]
    cell.count, cell.row = #own, shown_row(own, name, better)
    for _, row in ipairs(own) do -- a search's winner was measured again, so it counts before a luckier row
      cell.row, cell.best = row == best and row or cell.row, cell.best or row == best
    end
    cell.value = metric.value(cell.row, name)
  end
  local colours, fixed = colour(cells, name, unit, better, names.ranked), chart_data.variables(samples, names.fixed)
  colours.best = best and ("%s at %s"):format(units.format(metric.value(best, name) --[[@as number]], unit),
    row_text.point(best.point, sweep)) or nil
  fixed[#fixed + 1] = (names.x == "device" or names.y == "device") and models_of(data, rows) or nil
  local subtitle = chart_data.subtitle(measured[1] and measured or samples, fixed, sweep, reduction(cells, better))
  return {
    title = sweep.name, subtitle = subtitle, x = x, y = y, series = {}, peaks = {}, cells = cells, colours = colours,
  }
end

---Splits samples by the values of some variables.
---@param samples gpulua.Sample[]
---@param splits gpulua.Variable[]
---@return gpulua.Sample[][]
local function split(samples, splits)
  return ranking.grouped(samples, function(_, i)
    local key = ""
    for _, one in ipairs(splits) do
      key = key .. "\0" .. row_text.text(one.values[i], nil, true)
    end
    return key
  end)
end

---Names the samples' devices by host and id alone, which fit along an axis, unless two would then look alike.
---@param data gpulua.Dataset
---@param samples gpulua.Sample[]
local function shorten_origins(data, samples)
  local names, groups = {}, {}
  for i, sample in ipairs(samples) do
    names[i] = origin.host_and_id(data:origin_of(sample.row))
    groups[names[i]] = groups[names[i]] or sample.group
    if groups[names[i]] ~= sample.group then
      return
    end
  end
  for i, sample in ipairs(samples) do
    sample.origin = names[i]
  end
end

---Returns a sweep's heat maps: one for each device, each problem, and each value of the request's series.
---@param data gpulua.Dataset
---@param sweep gpulua.StoredSweep
---@param request gpulua.ChartRequest
---@return gpulua.Chart[]? charts
---@return string? why_not
function heat_map.charts(data, sweep, request)
  local name = request.value or chart_data.default_value(sweep) or sweep.metric
  if not metric.first(sweep.rows, name) then
    return nil, chart_data.no_figure(sweep, name)
  end
  local samples, axis_names = chart_data.samples(data, sweep)
  local has_devices = request.x == "device" or request.y == "device"
  if has_devices then
    shorten_origins(data, samples)
  end
  local axes, splits = chart_data.variables(samples, axis_names), chart_data.variables(samples, request.series or {})
  local is_problem = problem_axes(sweep, samples, axes)
  local x = request.x and chart_data.variable(samples, request.x)
  local y = request.y and chart_data.variable(samples, request.y)
  ---@param other gpulua.Variable?
  ---@return gpulua.Variable?
  local function axis_beside(other)
    local taken = { table.unpack(splits) }
    taken[#taken + 1] = other
    return default_axis(axes, is_problem, taken)
  end
  x = x or axis_beside(y)
  y = y or axis_beside(x)
  if not (x and y) or x.name == y.name then
    return nil, "a heat map needs two different axes that vary; its axes are " .. table.concat(axis_names, ", ")
  end
  local unknown = chart_data.unknown({ x, y, table.unpack(splits) }, axis_names)
  local longer = #x.distinct >= #y.distinct and x or y
  if unknown then
    return nil, unknown
  elseif #longer.distinct > MAX_VALUES then
    return nil, ("'%s' has %d values, and a heat map holds %d"):format(longer.name, #longer.distinct, MAX_VALUES)
  end
  local names = { x = x.name, y = y.name, value = name, fixed = { "device", table.unpack(axis_names) } }
  names.ranked = not (sweep.unranked or has_devices or is_problem[x.name] or is_problem[y.name])
  for _, axis in ipairs { chart_data.variable(samples, "device"), table.unpack(axes) } do
    local is_drawn = chart_data.determines(x, axis) or chart_data.determines(y, axis)
    splits[#splits + 1] = (axis.name == "device" or is_problem[axis.name]) and not is_drawn and axis or nil
  end
  local charts = {}
  for i, part in ipairs(split(samples, splits)) do
    charts[i] = map_of(data, sweep, part, names)
  end
  return charts
end

return heat_map
