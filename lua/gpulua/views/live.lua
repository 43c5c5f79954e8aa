-- Prints rows as they arrive. The heading is printed again when a row brings a new column.
local row_text = require "gpulua.results.row_text"
local check = require "gpulua.util.check"
local grid = require "gpulua.views.grid"
local measurement = require "gpulua.results.measurement"
local metric = require "gpulua.results.metric"
local progress = require "gpulua.views.progress"
local strings = require "gpulua.util.strings"

local live = {}

-- The largest figure is not known until the end, so the bars are logarithmic, and scaled by the first.
local FIRST_BAR_CELLS, CELLS_PER_DOUBLING = 5, 1
local MAX_EXPLAINED = 3

---@type { title: string, grid: gpulua.Grid, first: number? }?
local current
---@type table<string, boolean>
local explained = {}
---What an earlier process has printed still shapes the columns, but is not printed again.
---@type gpulua.Row|boolean
local muted = false

---@param row gpulua.Row? the first one to print; a new row always is
function live.mute_until(row)
  muted = row or true
end

local silent = false

---For a process whose rows another one shows. Warnings and failures are still told.
function live.silence()
  silent = true
  progress.silence()
end

---The next row gets its headings, and its warnings in full.
function live.start_over()
  current, explained = nil, {}
end

---The row has the first word of each warning. The whole goes to stderr, the first time that a sweep has that word.
---@param row gpulua.Row
local function explain(row)
  local words = {}
  for i, warning in ipairs(row.values.warnings) do
    words[i] = row.sweep .. "\0" .. measurement.word(warning)
    if not explained[words[i]] and not muted then
      check.notice("warning: %s", strings.printable(tostring(warning)))
    end
  end
  for _, word in ipairs(words) do
    explained[word] = true
  end
end

---@param row gpulua.Row
---@param view gpulua.Layout
---@return { heading: string, share: number? }?
local function bar_for(row, view)
  local value = current and view.widths and metric.value(row, view.metric)
  if not current or not value then
    return nil
  elseif row.values.peak_fraction and (view.metric == "bandwidth" or view.metric == "peak_fraction") then
    return { heading = "of peak", share = metric.value(row, "peak_fraction") }
  end
  current.first = current.first or value > 0 and value or nil
  local length = value > 0 and FIRST_BAR_CELLS + CELLS_PER_DOUBLING * math.log(value / current.first, 2)
  return { heading = "log scale", share = length and length / grid.BAR_CELLS or nil }
end

---@param row gpulua.Row
---@param view gpulua.Layout
---@param is_new boolean? false for a row that was read back
function live.show(row, view, is_new)
  muted = not is_new and muted ~= row and muted
  progress.clear()
  if not is_new then
    measurement.add_units(row.values, view.units)
  end
  if measurement.is_one(row.values) then
    explain(row)
  end
  if view.quiet or silent then
    return
  end
  local title, text = row.sweep .. " on " .. row.device, ""
  if not current or current.title ~= title then
    local found, device = pcall(gpu.device, row.device) -- a resumed row's may be absent here
    text = strings.printable(found and ("%s (%s)"):format(title, device.name) or title) .. "\n"
    text = current and "\n" .. text or text
    current = { title = title, grid = grid.new(true) }
  end
  local line = current.grid:add(row, view, bar_for(row, view))
  if not muted then
    io.stdout:write(text .. (current.grid.changed and current.grid:format() or "") .. current.grid:format(line))
  end
  current.grid.changed = false
end

---Says on stderr what went wrong in a sweep, with the whole reason for the first few failures.
---@param rows gpulua.Row[]
---@param view gpulua.Layout
---@param points integer in all shards
function live.sum_up(rows, view, points)
  if muted then
    return
  end
  local counts, name = { ok = 0, skipped = 0, failed = 0 }, strings.printable(view.name)
  for _, row in ipairs(rows) do
    counts[row.status] = counts[row.status] + 1
    if row.status == "failed" and counts.failed <= MAX_EXPLAINED then
      check.notice("%s failed: %s", row_text.label(row, view), strings.paragraphs(row.reason))
    end
  end
  if counts.failed + counts.skipped > 0 then
    check.notice("%s: %d ok, %d skipped, %d failed", name, counts.ok, counts.skipped, counts.failed)
  elseif counts.ok == 0 and points > 0 then
    check.notice("%s: this shard has none of its %s", name, strings.count(points, "point"))
  elseif counts.ok == 0 then
    check.notice("%s: 'where' left no point to run", name)
  end
  if counts.ok > 0 and view.metric ~= "median" and not metric.first(rows, view.metric) then
    check.notice("warning: no row of %s has a number for its metric, '%s'", name, strings.printable(view.metric))
  end
end

return live
