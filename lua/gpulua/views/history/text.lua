-- Prints a history: a table for each sweep and model, and then the changes, gathered by the run at which they began.
local card = require "gpulua.views.card"
local grid = require "gpulua.views.grid"
local labels = require "gpulua.results.labels"
local ranking = require "gpulua.results.ranking"
local row_text = require "gpulua.results.row_text"
local strings = require "gpulua.util.strings"
local words = require "gpulua.views.history.words"

local text = {}

local BLOCKS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local MAX_CELLS = 24
-- The least share of a figure that the blocks' height stands for, so that mere noise looks flat.
local MIN_SPAN, SPAN_PER_NOISE = 0.04, 6

---Returns a track as a line of blocks. Each is the median of some entries, or blank if none of them has a figure.
---@param track gpulua.Track
---@return string
local function sparkline(track)
  local entries, figure_of, medians, low, high = track.group.entries, {}, {}, math.huge, -math.huge
  local count, cells = math.min(#entries, MAX_CELLS), {}
  for i, entry in ipairs(track.measured) do
    figure_of[entry] = track.figures[i] + 0.0
  end
  for cell = 1, count do
    local figures = {}
    for at = (cell - 1) * #entries // count + 1, cell * #entries // count do
      figures[#figures + 1] = figure_of[entries[at]]
    end
    table.sort(figures)
    medians[cell] = figures[(#figures + 1) // 2]
    low, high = math.min(low, medians[cell] or low), math.max(high, medians[cell] or high)
  end
  local least = math.abs(low) * math.max(MIN_SPAN, SPAN_PER_NOISE * (track.trend and track.trend.noise or 0))
  for cell = 1, count do
    local share = medians[cell] and (medians[cell] - low) / math.max(high - low, least)
    cells[cell] = share and (BLOCKS[(share * (#BLOCKS - 1) + 1.5) // 1] or BLOCKS[1]) or " "
  end
  return table.concat(cells)
end

---@param history gpulua.History
---@param group gpulua.TrackGroup
local function print_group(history, group)
  local table_, lines, noun = grid.new(), {}, words.noun(history)
  table_:shorten_kernels(group.tracks --[[@as table]])
  for i, track in ipairs(group.tracks) do
    local line, noise = table_:add_point(track.point, group.sweep), track.trend and track.trend.noise
    table_:put(line, "count", noun .. "s", tostring(#track.figures), false)
    table_:put(line, "history", "history", sparkline(track), true)
    table_:put(line, "first", "first", words.figure(group, track.figures[1]), false)
    table_:put(line, "last", "last", words.figure(group, track.figures[#track.figures]), false)
    table_:put(line, "noise", "noise", noise and ("%.1f%%"):format(100 * noise) or "-", false)
    table_:put(line, "state", "", strings.printable(words.state(history, track)), true)
    lines[i] = line
  end
  local subject = (group.sweep.strategy and "the best of " or "") .. group.sweep.name
  local title = ("%s on %s, by %s"):format(subject, group.model, group.name)
  print(strings.printable(title .. (group.better and (", where %s is better"):format(group.better) or "")))
  table_:print(lines)
  print("")
end

---Returns the file, commit, time and tags of an entry.
---@param history gpulua.History
---@param entry gpulua.HistoryEntry
---@return string
local function details(history, entry)
  local own, commit = entry.labels, not history.request.by_commit and labels.short_commit(entry.labels)
  local has_more = entry.tasks[2] and entry.tasks[2].runs[1].file ~= entry.file
  local files = entry.file .. (has_more and (" and %d more"):format(#entry.tasks - 1) or "")
  return card.list(files, commit and "commit " .. commit, words.time(entry.started), labels.tags_text(own))
end

---@param history gpulua.History
---@param findings gpulua.HistoryFinding[] which have the same heading
---@param heading string
---@param with_model boolean
local function print_findings(history, findings, heading, with_model)
  local rows = {}
  for i, finding in ipairs(findings) do
    local track, group = finding.track, finding.track.group
    local what = finding.before
      and ("%s to %s"):format(words.figure(group, finding.before), words.figure(group, finding.after))
      or strings.shorten(row_text.verdict(track.rows[finding.entry]), 200)
    local model = with_model and " on " .. strings.printable(group.model) or ""
    local label = strings.shorten(words.track(track), 100) .. model
    rows[i] = { "", label, what, finding.before and words.percent(words.share(finding.before, finding.after)) or nil }
  end
  local first = findings[1]
  print(card.of(heading, {
    { "first", details(history, first.entry) },
    { "last", first.last and details(history, first.last) },
    { "before", first.previous and details(history, first.previous) },
    { "also", table.concat(first.also, "; ") },
  }))
  print(table.concat(strings.aligned(rows), "\n") .. "\n")
end

---@param history gpulua.History
function text.print(history)
  local with_model = false
  for _, group in ipairs(history.groups) do
    with_model = with_model or group.model ~= history.groups[1].model
    print_group(history, group)
  end
  local sets = ranking.grouped(history.findings, function(finding)
    return ("%s\0%p\0%s"):format(words.finding(history, finding), finding.previous, table.concat(finding.also, "\0"))
  end)
  for _, set in ipairs(sets) do
    print_findings(history, set, words.finding(history, set[1]), with_model)
  end
end

return text
