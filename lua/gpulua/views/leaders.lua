-- What a search has found: its best points in order, and a chart of the best figure so far against time.
local direction = require "gpulua.results.direction"
local grid = require "gpulua.views.grid"
local metric = require "gpulua.results.metric"
local ranking = require "gpulua.results.ranking"
local row_text = require "gpulua.results.row_text"
local scales = require "gpulua.views.scales"
local strings = require "gpulua.util.strings"

local leaders = {}

local MAX_SHOWN = 5

---Returns the best few rows of each problem, in order, and a title for them. A sweep that is no search has none.
---@param rows gpulua.Row[]
---@param info gpulua.SweepInfo
---@param data gpulua.Dataset? that the rows are from
---@return gpulua.Row[]
---@return string
function leaders.of(rows, info, data)
  local better, found = info.strategy and direction.of(info, info.metric, rows), {}
  for _, problem in ipairs(better and ranking.problems(rows, info) or {}) do
    local sorted = ranking.sorted(ranking.contenders(problem, data), info.metric, better --[[@as gpulua.Direction]])
    table.move(sorted, 1, math.min(#sorted, MAX_SHOWN), #found + 1, found)
  end
  local each = info.over and info.over[1] and " for each " .. table.concat(info.over, ", ") or ""
  return found, strings.printable(("the best of %s%s, in order"):format(strings.count(#rows, "point"), each))
end

---Prints those rows as a table.
---@param rows gpulua.Row[]
---@param info gpulua.SweepInfo
---@param data gpulua.Dataset?
---@param device_of (fun(row: gpulua.Row): string)?
function leaders.print(rows, info, data, device_of)
  local best, title = leaders.of(rows, info, data)
  if best[1] then
    local laid_out, lines = grid.of(best, info, device_of)
    io.stdout:write("\n", title, "\n")
    laid_out:print(lines)
  end
end

---Returns the corners of the steps that the best figure takes.
---@param rows gpulua.Row[] of one problem
---@param name string
---@param better gpulua.Direction
---@return number[][] points
local function steps_of(rows, name, better)
  local timed, points, best = {}, {}, nil
  for _, row in ipairs(rows) do
    timed[#timed + 1] = row.elapsed and row
  end
  table.sort(timed, function(a, b) return a.elapsed < b.elapsed end)
  for i, row in ipairs(timed) do
    local value = metric.value(row, name)
    local is_better = value and (not best or value ~= best and (value < best) == (better == "lower"))
    points[#points + 1] = best and (is_better or i == #timed) and { row.elapsed, best, best, best } or nil
    if is_better then
      points[#points + 1], best = { row.elapsed, value, value, value }, value
    end
  end
  return points
end

---Returns a chart with a series for each search of each group, or nil if no row of a search has a figure.
---@param groups { device: string, rows: gpulua.Row[] }[]
---@param info gpulua.SweepInfo
---@return gpulua.Chart?
function leaders.chart(groups, info)
  local series, longest, better = {}, 0, nil
  for _, group in ipairs(groups) do
    better = better or direction.of(info, info.metric, group.rows)
    for _, rows in ipairs(better and ranking.searches(group.rows) or {}) do
      local points, problem = steps_of(rows, info.metric, better --[[@as gpulua.Direction]]), {}
      for _, name in ipairs(info.over or {}) do
        problem[name] = rows[1].point[name]
      end
      local name = row_text.point(problem, info) .. (groups[2] and (next(problem) and ", " or "") .. group.device or "")
      series[#series + 1] = points[1] and { name = name, joined = true, shift = 0, points = points }
      longest = math.max(longest, points[1] and points[#points][1] or 0)
    end
  end
  return series[1] and {
    title = info.name,
    subtitle = "the best so far" .. (groups[2] and "" or ", " .. groups[1].device),
    series = series,
    peaks = {},
    x = scales.even("elapsed", "s", 0, 1.04 * longest),
    y = scales.for_y(info.metric, metric.unit(info, info.metric), series, nil, better == "higher"),
  }
end

return leaders
