-- Aligned columns that grow as rows are added.
local cpp_names = require "gpulua.util.cpp_names"
local row_text = require "gpulua.results.row_text"
local metric = require "gpulua.results.metric"
local strings = require "gpulua.util.strings"

local grid = { BAR_CELLS = 16 }

local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }
-- The widths that a live table gives its columns, to leave room for rows that are not known yet.
local NUMBER_WIDTH, TEXT_WIDTH = 10, 20
local MAX_KERNEL_WIDTH = 44
local WIDTHS_BY_KEY = { vtimer = 6, vcache = 5, vwarnings = 0, bar = grid.BAR_CELLS }

---@class gpulua.Column
---@field key string "bar", or "p" and an axis's name, or "v" and a value's name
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
---@field kernels table<string, string>? short names, for an axis that is called `kernel`
---@field changed boolean? whether a column has been added since the caller last cleared this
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

---Sets one cell of a line, and adds its column if that is new. The point's columns come before all others.
---@param line gpulua.Line
---@param key string
---@param heading string
---@param text string
---@param left boolean
---@param min_width integer?
function Grid:put(line, key, heading, text, left, min_width)
  local column = self.known[key]
  if not column then
    heading = strings.printable(heading)
    min_width = min_width or self.live and (WIDTHS_BY_KEY[key] or left and TEXT_WIDTH or NUMBER_WIDTH) or 0
    local width = math.max(strings.width(heading), strings.width(text), min_width)
    column = { key = key, heading = heading, width = width, left = left }
    local place = #self.columns + 1
    while key:find("^p") and place > 1 and not self.columns[place - 1].key:find("^p") do
      place = place - 1
    end
    for i, other in ipairs(key == "vmean" and self.columns or {}) do -- beside the median, even if it comes late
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

---Has the long names of these rows' kernels shortened, as a profiled program's need to be.
---@param ... gpulua.Row[]
function Grid:shorten_kernels(...)
  local names = {}
  for _, rows in ipairs { ... } do
    for _, row in ipairs(rows) do
      names[#names + 1] = type(row.point.kernel) == "string" and strings.printable(row.point.kernel) or nil
    end
  end
  self.kernels = cpp_names.shorten_all(names, MAX_KERNEL_WIDTH)
end

---@param point table<string, any>
---@param info gpulua.SweepInfo
---@return gpulua.Line
function Grid:add_point(point, info)
  local line, flat = {}, row_text.flatten(point)
  for _, name in ipairs(row_text.ordered(flat, info.axes)) do
    local key, value = "p" .. name, flat[name]
    self.units[key] = info.units[name] or self.units[key]
    local text = row_text.text(value, self.units[key], true)
    text = name == "kernel" and self.kernels and self.kernels[text] or text
    self:put(line, key, name, text, type(value) == "string", info.widths and info.widths[name])
  end
  return line
end

---@param row gpulua.Row
---@param info gpulua.SweepInfo
---@param bar { heading: string, share: number? }? to go beside the metric
---@return gpulua.Line
function Grid:add(row, info, bar)
  local line = self:add_point(row.point, info)
  local names, flat = row_text.shown(row, info)
  for _, name in ipairs(names) do
    local key, value = "v" .. name, flat[name]
    self.units[key] = metric.unit(info, name) or self.units[key]
    self:put(line, key, name, row_text.text(value, self.units[key]), type(value) == "string")
    if bar and name == info.metric then
      self:put(line, "bar", bar.heading, bar.share and grid.bar(bar.share) or "", true)
    end
  end
  line.note = row.status ~= "ok" and row_text.verdict(row) or nil
  return line
end

---@return integer cells that the columns so far take, with the gaps between them
function Grid:width()
  local width = -2
  for _, column in ipairs(self.columns) do
    width = width + 2 + column.width
  end
  return width
end

---Returns a line as text. A cell that is too wide takes its room from the padding of the cells after it.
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

---Lays out a complete list of rows, with bars in proportion to their metric.
---@param rows gpulua.Row[]
---@param info gpulua.SweepInfo
---@param device_of (fun(row: gpulua.Row): string)? for a column after the point's
---@return gpulua.Grid
---@return gpulua.Line[]
function grid.of(rows, info, device_of)
  local self, lines = grid.new(), {}
  self:shorten_kernels(rows)
  local largest = metric.best(rows, info.metric, "higher")
  local scale = largest and rows[2] and metric.value(largest, info.metric) or 0
  for i, row in ipairs(rows) do
    local value = metric.value(row, info.metric)
    local bar = scale > 0 and { heading = "", share = value and value > 0 and value / scale or nil } or nil
    lines[i] = self:add(row, info, bar)
    if device_of then
      self:put(lines[i], "p", "device", strings.printable(device_of(row)), true)
    end
  end
  return self, lines
end

return grid
