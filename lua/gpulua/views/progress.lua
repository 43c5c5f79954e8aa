-- The line on a terminal that says which point is running, and how long the rest should take.
local row_text = require "gpulua.results.row_text"
local process = require "gpulua.process"
local strings = require "gpulua.util.strings"

local progress = {}

local on_terminal = process.terminal_width(io.stderr) ~= nil and os.getenv("TERM") ~= "dumb"
local shown = false

---@param seconds number
---@return string
local function duration(seconds)
  local whole = math.ceil(seconds)
  return whole >= 3600 and ("%d h %02d min"):format(whole // 3600, whole // 60 % 60)
    or whole >= 60 and ("%d min %02d s"):format(whole // 60, whole % 60)
    or whole .. " s"
end

---Turns the progress line off in this process.
function progress.silence()
  on_terminal = false
end

---Replaces the progress line. The text is padded to the terminal's width, so the next output starts a new line.
---@param text string
function progress.say(text)
  if on_terminal then
    local width = process.terminal_width(io.stderr) or 0
    text = strings.shorten(text, width > 0 and width or 80)
    io.stderr:write("\r" .. text .. (" "):rep(width - strings.width(text)))
    shown = true
  end
end

---@param point gpulua.Point
---@param info gpulua.SweepInfo
---@param place integer
---@param count integer? nil under a time budget
---@param left number|false seconds, once they can be estimated
function progress.show(point, info, place, count, left)
  if on_terminal then
    local estimate = left and (", about %s left"):format(duration(left)) or ""
    local label = row_text.label({ sweep = info.name, point = point }, info)
    progress.say(("[%d%s%s] %s"):format(place, count and "/" .. count or "", estimate, label))
  end
end

---@param always boolean? erases it even if this process has shown none, as the supervisor does for its dead child
function progress.clear(always)
  if shown or always and on_terminal then
    io.stderr:write("\r\27[K")
    shown = false
  end
end

return progress
