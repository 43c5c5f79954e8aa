-- Aligned columns that grow as rows are added.
local row_text = require "gpulua.results.row_text"
local metric = require "gpulua.results.metric"
local strings = require "gpulua.util.strings"

local grid = { BAR_CELLS = 16 }

local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }
-- The room that a live table leaves in a column, for rows that are not known yet.
local NUMBER_ROOM, TEXT_ROOM = 10, 20
local USUAL_ROOM = { vtimer = 6, vcache = 5, vwarnings = 0, bar = grid.BAR_CELLS }

---@class gpulua.Column
---@field key string "bar", or a name after p for a point's or v for a value's
---@field heading string
---@field width integer
---@field left boolean

---Texts by column. A row that is not ok has a `note` in place of its values.
---@alias gpulua.Line table<string, string?>

---@class gpulua.Grid
---@field columns gpulua.Column[]
---@field known table<string, gpulua.Column>
---@field units table<string, string> by key, kept for rows that give none
---@field live boolean? whether lines are printed as they come, so that a column keeps its first width
---@field changed boolean? whether a column has come
local Grid = {}
Grid.__index = Grid

---@param live boolean?
---@return gpulua.Grid
function grid.new(live)
  return setmetatable({ columns = {}, known = {}, units = {}, live = live }, Grid)
end

---@param share number of the whole width
---@return string
function grid.bar(share)
  local eighths = math.floor(math.max(1, math.min(1, share) * 8 * grid.BAR_CELLS) + 0.5)
  return ("█"):rep(eighths // 8) .. EIGHTHS[eighths % 8]
end

---@param line gpulua.Line
---@param key string
---@param heading string
---@param text string
---@param left boolean
---@param least integer?
function Grid:put(line, key, heading, text, left, least)
  local column = self.known[key]
  if not column then
    heading = strings.printable(heading)
    least = least or self.live and (USUAL_ROOM[key] or left and TEXT_ROOM or NUMBER_ROOM) or 0
    local width = math.max(strings.width(heading), strings.width(text), least)
    column = { key = key, heading = heading, width = width, left = left }
    local place = #self.columns + 1
    while key:find("^p") and place > 1 and not self.columns[place - 1].key:find("^p") do
      place = place - 1
    end
    for i, other in ipairs(key == "vmean" and self.columns or {}) do -- it may first come with a later row's tail
      place = other.key == "vmedian" and i + 1 or place
    end
    table.insert(self.columns, place, column)
    self.known[key], self.changed = column, true
  end
  line[key] = text
  if #text > column.width and not self.live then
    column.width = math.max(column.width, strings.width(text))
  end
end

---@param point table<string, any>
---@param view gpulua.Layout
---@return gpulua.Line
function Grid:add_point(point, view)
  local line, flat = {}, row_text.flatten(point)
  for _, name in ipairs(row_text.ordered(flat, view.axes)) do
    local key, value = "p" .. name, flat[name]
    self.units[key] = view.units[name] or self.units[key]
    local text = row_text.text(value, self.units[key], true)
    self:put(line, key, name, text, type(value) == "string", view.widths and view.widths[name])
  end
  return line
end

---@param row gpulua.Row
---@param view gpulua.Layout
---@param bar { heading: string, share: number? }? to go beside the metric
---@return gpulua.Line
function Grid:add(row, view, bar)
  local line = self:add_point(row.point, view)
  local names, flat = row_text.shown(row, view)
  for _, name in ipairs(names) do
    local key, value = "v" .. name, flat[name]
    self.units[key] = metric.unit(view, name) or self.units[key]
    self:put(line, key, name, row_text.text(value, self.units[key]), type(value) == "string")
    if bar and name == view.metric then
      self:put(line, "bar", bar.heading, bar.share and grid.bar(bar.share) or "", true)
    end
  end
  line.note = row.status ~= "ok" and row_text.verdict(row) or nil
  return line
end

---A cell that is too wide takes its room from the padding of those after it.
---@param line gpulua.Line? nil for the headings
---@return string
function Grid:format(line)
  local texts, room = {}, 0
  for i, column in ipairs(self.columns) do
    if line and line.note and not column.key:find("^p") then
      break
    end
    local text = line and (line[column.key] or column.key == "bar" and "" or "-") or column.heading
    room = math.min(room, 0) + column.width - strings.width(text)
    texts[i] = column.left and text .. (" "):rep(room) or (" "):rep(room) .. text
  end
  texts[#texts + 1] = line and line.note
  return (table.concat(texts, "  "):match("^.*%S") or "") .. "\n"
end

---@param lines gpulua.Line[]
function Grid:print(lines)
  io.stdout:write(self:format())
  for _, line in ipairs(lines) do
    io.stdout:write(self:format(line))
  end
end

---Rows that are all known, with bars in proportion to their metric.
---@param rows gpulua.Row[]
---@param view gpulua.Layout
---@param device_of (fun(row: gpulua.Row): string)? for a column after the point's
---@return gpulua.Grid
---@return gpulua.Line[]
function grid.of(rows, view, device_of)
  local self, lines = grid.new(), {}
  local largest = metric.best(rows, view.metric, "higher")
  local scale = largest and rows[2] and metric.value(largest, view.metric) or 0
  for i, row in ipairs(rows) do
    local value = metric.value(row, view.metric)
    local bar = scale > 0 and { heading = "", share = value and value > 0 and value / scale or nil } or nil
    lines[i] = self:add(row, view, bar)
    if device_of then
      self:put(lines[i], "p", "device", strings.printable(device_of(row)), true)
    end
  end
  return self, lines
end

return grid
