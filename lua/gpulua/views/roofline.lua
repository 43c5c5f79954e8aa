-- Explanations as a chart: arithmetic rate over intensity, under the roofs that bandwidth and the pipes set.
local check = require "gpulua.util.check"
local scales = require "gpulua.views.scales"
local units = require "gpulua.util.units"

local roofline = {}

---@param values table
---@return boolean
function roofline.can_plot(values)
  for _, key in ipairs { "intensity", "flop_rate", "peak", "peak_flop_rate" } do
    if not units.is_finite(values[key]) or values[key] <= 0 then
      return false
    end
  end
  return true
end

---@param x number
---@param y number
---@return number[]
local function point(x, y)
  return { x, y, y, y }
end

---@param title string
---@param subtitle string
---@param series gpulua.Series[]
---@param placed gpulua.Explanation[] the explanations in those series
---@return gpulua.Chart
function roofline.chart(title, subtitle, series, placed)
  local left, right, bottom, top, roofs = math.huge, 0.0, math.huge, 0.0, {}
  for _, one in ipairs(placed) do
    local ridge = one.peak_flop_rate / one.peak
    left, right = math.min(left, one.intensity, ridge), math.max(right, one.intensity, ridge)
    bottom, top = math.min(bottom, one.flop_rate), math.max(top, one.flop_rate, one.peak_flop_rate)
    local slope, level = units.format(one.peak, "B/s"), units.format(one.peak_flop_rate, "FLOP/s")
    roofs[("roof: %s, %s %s"):format(slope, one.precision, level)] = one
  end
  left, right = left / 4, right * 4.0
  local peaks = {}
  for i, name in ipairs(check.sorted_keys(roofs)) do
    local slope, level = roofs[name].peak, roofs[name].peak_flop_rate
    bottom = math.min(bottom, left * slope)
    local points = { point(left, left * slope), point(level / slope, level), point(right, level) }
    peaks[i] = { name = name, joined = true, shift = 0, points = points }
  end
  for _, one in ipairs(series) do
    one.joined, one.shift = false, 0
  end
  return {
    title = title,
    subtitle = subtitle,
    x = scales.decades("FLOP per byte of DRAM", nil, left, right),
    y = scales.decades("flop_rate", "FLOP/s", bottom / 1.5, top * 2.0),
    series = series,
    peaks = peaks,
  }
end

return roofline
