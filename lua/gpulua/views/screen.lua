-- The width and the colour support of the terminal that standard output goes to.
local process = require "gpulua.process"

local screen = {}

local DEFAULT_WIDTH = 100

---@param file file*? in place of standard output
---@return integer columns
function screen.width(file)
  local width = process.terminal_width(file or io.stdout) or 0
  return width > 0 and width or DEFAULT_WIDTH
end

---@return boolean
function screen.has_colour()
  local refused = os.getenv("TERM") == "dumb" or (os.getenv("NO_COLOR") or "") ~= ""
  return process.terminal_width(io.stdout) ~= nil and not refused
end

return screen
