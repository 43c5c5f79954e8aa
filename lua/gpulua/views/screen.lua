-- What standard output is shown on.
local process = require "gpulua.process"

local screen = {}

local USUAL_WIDTH = 100

---@return integer columns
function screen.width()
  local width = process.terminal_width(io.stdout) or 0
  return width > 0 and width or USUAL_WIDTH
end

---@return boolean
function screen.has_colour()
  local refused = os.getenv("TERM") == "dumb" or (os.getenv("NO_COLOR") or "") ~= ""
  return process.terminal_width(io.stdout) ~= nil and not refused
end

return screen
