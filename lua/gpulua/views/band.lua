-- Many devices in one chart: a band around their median, and a line for each of the worst outliers.
local chart_data = require "gpulua.views.chart_data"
local direction = require "gpulua.results.direction"
local metric = require "gpulua.results.metric"
local origin = require "gpulua.results.origin"
local outliers = require "gpulua.analysis.outliers"
local ranking = require "gpulua.results.ranking"
local records = require "gpulua.results.records"
local scales = require "gpulua.views.scales"
local strings = require "gpulua.util.strings"
local units = require "gpulua.util.units"

local band = {}

-- Devices get a line each while there are fewer than MIN_DEVICES of any one model, or at most MAX_LINES lines.
local MIN_DEVICES, MAX_LINES, MAX_NAMED = 4, 7, 5

---@class gpulua.ChartFleet
---@field count integer of the devices
---@field device_of table<gpulua.Row, gpulua.Origin> the same object for all rows of a device
---@field models gpulua.Variable

---Where a sweep's rows go in a chart.
---@class gpulua.ChartLayout
---@field sweep gpulua.StoredSweep
---@field samples gpulua.Sample[]
---@field places number[] on the x axis
---@field y string
---@field splits gpulua.Variable[] the axes that make the series

---A row that has been compared with its peers.
---@class gpulua.FleetPoint
---@field row gpulua.Row
---@field x number
---@field value number
---@field distance number from the peers' median, as a share of that; 0 if the median is 0
---@field outlying boolean
---@field apart boolean? whether its device is an outlier anywhere in this band, and so does not widen it
---@field band string the name of the band that it belongs to

---Returns the samples' devices, if they are too many for a line each. Shards are no fleet: each has its own points.
---@param data gpulua.Dataset
---@param samples gpulua.Sample[]
---@param lines number that each device would have
---@return gpulua.ChartFleet?
function band.fleet_of(data, samples, lines)
  local models = { name = "model", values = {}, distinct = {}, numeric = false }
  local fleet, known, peers, most_peers = { count = 0, device_of = {}, models = models }, {}, {}, 0
  for i, sample in ipairs(samples) do
    local from = data:origin_of(sample.row)
    local model = from.model or "an unknown model"
    if sample.group.label then
      return nil
    elseif not known[from.key] then
      models.distinct[#models.distinct + 1] = not peers[model] and model or nil
      known[from.key], fleet.count, peers[model] = from, fleet.count + 1, (peers[model] or 0) + 1
      most_peers = math.max(most_peers, peers[model])
    end
    fleet.device_of[sample.row], models.values[i] = known[from.key], model
  end
  return most_peers >= MIN_DEVICES and fleet.count * lines > MAX_LINES and fleet or nil
end

---Returns a device's point that lies furthest out, if any does.
---@param points gpulua.FleetPoint[]
---@return gpulua.FleetPoint?
local function worst_of(points)
  local worst
  for _, point in ipairs(points) do
    worst = point.outlying and (not worst or math.abs(point.distance) > math.abs(worst.distance)) and point or worst
  end
  return worst
end

---Compares each row with those of the same point on the other devices of its model.
---@param fleet gpulua.ChartFleet
---@param layout gpulua.ChartLayout
---@param threshold number
---@return gpulua.FleetPoint[]
local function judged(fleet, layout, threshold)
  local points, rows, point_of, splits = {}, {}, {}, { table.unpack(layout.splits) }
  splits[#splits + 1] = fleet.models.distinct[2] and fleet.models or nil
  for i, sample in ipairs(layout.samples) do
    points[i] = { row = sample.row, x = layout.places[i], value = metric.value(sample.row, layout.y) }
    points[i].band = chart_data.series_name(splits, i, layout.sweep)
    rows[i], point_of[sample.row] = sample.row, points[i]
  end
  local better = direction.of(layout.sweep, layout.y)
  local by_point = ranking.grouped(rows, function(row, i) return records.key(fleet.models.values[i], row.point) end)
  for _, peers in ipairs(by_point) do
    local median, outlying = outliers.among(peers, fleet.device_of, layout.y, better, threshold)
    for _, row in ipairs(peers) do
      local point = point_of[row]
      point.distance, point.outlying = median ~= 0 and (point.value - median) / math.abs(median) or 0, outlying[row]
    end
  end
  local lines = ranking.grouped(points, function(point) return fleet.device_of[point.row].key .. point.band end)
  for _, own in ipairs(lines) do
    local is_outlier = worst_of(own) ~= nil
    for _, point in ipairs(own) do
      point.apart = is_outlier
    end
  end
  return points
end

---Returns a band: at each x the median of all devices, and the range of those that are not outliers.
---@param points gpulua.FleetPoint[] of one band
---@param field "value"|"distance"
---@return gpulua.Series
local function band_of(points, field)
  local name = points[1].band ~= "" and points[1].band or "median and range"
  local series = { name = name, band = true, joined = true, shift = 0, points = {} }
  for i, same in ipairs(ranking.grouped(points, function(point) return point.x end)) do
    table.sort(same, function(a, b) return a[field] < b[field] end)
    local median = same[(#same + 1) // 2][field] / 2 + same[#same // 2 + 1][field] / 2
    local low, high = median, median
    for _, point in ipairs(same) do
      if not point.apart then
        low, high = math.min(low, point[field]), math.max(high, point[field])
      end
    end
    series.points[i] = { same[1].x, field == "distance" and 0 or median, low, high }
  end
  chart_data.sort(series)
  return series
end

---Returns what to draw of the outliers, and their number. The worst are named, and each has its whole line in every
---band that it leaves. The others share one entry, which has only their outlying points.
---@param points gpulua.FleetPoint[]
---@param fleet gpulua.ChartFleet
---@return { name: string, points: gpulua.FleetPoint[], named: boolean? }[]
---@return integer count
local function outlying_devices(points, fleet)
  local devices, entries, rest = {}, {}, {}
  for i, own in ipairs(ranking.grouped(points, function(point) return fleet.device_of[point.row] end)) do
    local worst = worst_of(own)
    devices[#devices + 1] = worst and { points = own, worst = worst, size = math.abs(worst.distance), place = i }
  end
  table.sort(devices, function(a, b) return a.size > b.size or a.size == b.size and a.place < b.place end)
  for i, device in ipairs(devices) do
    local from, is_named = fleet.device_of[device.worst.row], i <= MAX_NAMED
    local shown = is_named and {} or rest
    for _, point in ipairs(device.points) do
      shown[#shown + 1] = (is_named and point.apart or point.outlying) and point or nil
    end
    local name = ("%s (%+.1f%%)"):format(origin.host_and_id(from), 100 * device.worst.distance)
    entries[#entries + 1] = is_named and { name = name, points = shown, named = true } or nil
  end
  entries[#entries + 1] = rest[1] and { name = strings.count(#devices - MAX_NAMED, "more outlier"), points = rest }
  return entries, #devices
end

---@param points gpulua.FleetPoint[]
---@param entries table[] from `outlying_devices`
---@param field "value"|"distance"
---@param x gpulua.Scale
---@return gpulua.Series[]
local function series_of(points, entries, field, x)
  local all, shifts, bands = {}, {}, ranking.grouped(points, function(point) return point.band end)
  for i, members in ipairs(bands) do
    all[i] = band_of(members, field)
    all[i].shift = x.categories and scales.shift(i, #bands) or 0
    all[i].joined, shifts[members[1].band] = not x.categories and #all[i].points > 1, all[i].shift
    all[i].half_width = x.categories and 0.25 / #bands or 0.01 * (x.log and members[1].x or x.high - x.low)
  end
  for _, entry in ipairs(entries) do
    local series = { name = entry.name, joined = entry.named and not x.categories, shift = 0, points = {} }
    series.rows, series.starts = {}, {}
    for _, members in ipairs(ranking.grouped(entry.points, function(point) return point.band end)) do
      local piece = { name = entry.name, joined = series.joined, shift = 0, points = {} }
      for i, point in ipairs(members) do
        piece.points[i] = { point.x + shifts[point.band], point[field], point[field], point[field] }
        series.rows[piece.points[i]] = point.row
      end
      chart_data.sort(piece)
      table.move(piece.points, 1, #members, #series.points + 1, series.points)
      series.joined, series.starts[piece.points[1]] = piece.joined, true
    end
    all[#all + 1] = series
  end
  return all
end

---@param series gpulua.Series[] of distances
---@param name string of the figure
---@param threshold number
---@return gpulua.Scale
local function distance_scale(series, name, threshold)
  local low, high = -math.max(threshold, 0.001), math.max(threshold, 0.001)
  for _, one in ipairs(series) do
    for _, point in ipairs(one.points) do
      low, high = math.min(low, point[3]), math.max(high, point[4])
    end
  end
  return scales.even(name .. ", against the fleet's median", "%", 1.1 * low, 1.1 * high)
end

---Returns two charts: of the figures, and of their distances from the median. The first alone would hide a device
---that is 10% slow, wherever the figures span decades.
---@param frame table a chart's title, subtitle, x and peaks
---@param fleet gpulua.ChartFleet
---@param layout gpulua.ChartLayout
---@param threshold number?
---@return gpulua.Chart[]
function band.charts(frame, fleet, layout, threshold)
  threshold = threshold or outliers.DEFAULT_THRESHOLD
  local sweep, y, points = layout.sweep, layout.y, judged(fleet, layout, threshold)
  local entries, count = outlying_devices(points, fleet)
  local models = fleet.models.distinct
  local subtitle = ("%d devices (%s), %s beyond %s%s"):format(fleet.count,
    models[2] and strings.count(#models, "model") or models[1], strings.count(count, "outlier"),
    units.brief(threshold, "%"), frame.subtitle ~= "" and ", " .. frame.subtitle or "")
  local charts = {}
  for i, field in ipairs { "value", "distance" } do
    charts[i] = { title = frame.title, subtitle = subtitle, x = frame.x, peaks = i == 1 and frame.peaks or {} }
    charts[i].series = series_of(points, entries, field, frame.x)
  end
  local is_rate = direction.of(sweep, y) == "higher"
  charts[1].y = scales.for_y(y, metric.unit(sweep, y), charts[1].series, frame.peaks[1], is_rate)
  charts[2].y, charts[2].distances_of = distance_scale(charts[2].series, y, threshold), y
  return charts
end

return band
