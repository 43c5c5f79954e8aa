-- Text that people will read: safe on a terminal, measured and cut by characters, and counted.
local records = require "gpulua.records"

local prose = {}

---@param character string
---@return string
local function spelt(character)
  return ("\\x%02X"):format(character:byte())
end

---Control characters would reach the terminal as commands.
---@param text string
---@return string
function prose.printable(text)
  return text:find("[%c\xC2]") and text:gsub("%c", spelt):gsub("\xC2([\x80-\x9F])", spelt) or text
end

---The same, but for line feeds and tabs.
---@param text string
---@return string
function prose.paragraphs(text)
  return (text:gsub("[^\n\t]+", prose.printable))
end

---As `printable`, for a name that has not been through a record, and so may not be UTF-8.
---@param bytes string
---@return string
function prose.legible(bytes)
  return prose.printable(records.text(bytes))
end

---An accent that is a character of its own, as macOS writes it, takes no room.
---@param text string
---@return integer
function prose.width(text)
  local length = utf8.len(text) or #text
  return length == #text and length or utf8.len((text:gsub("\xCC.", ""):gsub("\xCD[\x80-\xAF]", ""))) or length
end

---@param text string
---@param width integer
---@return string
function prose.shorten(text, width)
  if prose.width(text) <= width then
    return text
  end
  return text:sub(1, (utf8.offset(text, math.max(1, width - 2)) or 1) - 1) .. "..."
end

---@param number integer
---@param noun string
---@return string
function prose.count(number, noun)
  return ("%d %s%s"):format(number, noun, number == 1 and "" or "s")
end

---The first of many names, and how many more there are.
---@param names string[]
---@return string
function prose.list(names)
  local most = 20
  local rest = #names > most and (" and %d more"):format(#names - most) or ""
  return prose.printable(table.concat(names, ", ", 1, math.min(#names, most))) .. rest
end

return prose
