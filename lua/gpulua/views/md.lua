-- A Markdown table for each sweep.
local check = require "gpulua.util.check"
local metric = require "gpulua.results.metric"
local strings = require "gpulua.util.strings"
local sheet = require "gpulua.views.sheet"

local md = {}

local ENTITIES = { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;" }

---@param text string
---@return string
local function escape(text)
  if not text:find("[^%w .]") then
    return text
  end
  text = text:gsub("[^\n]+", strings.printable):gsub("[\\`*%[%]|~$#]", "\\%0"):gsub("[<>&]", ENTITIES)
  local escaped = text:gsub("(%w?)(_+)()", function(before, run, after) -- within a word, _ means nothing
    return before .. (before ~= "" and text:find("^%w", after) and run or run:gsub("_", "\\_"))
  end)
  return (escaped:gsub("\n", "<br>"))
end

---@param data gpulua.Dataset
---@param sweep gpulua.StoredSweep
---@param table_ gpulua.Sheet
---@return string caption the devices, and the columns' units
local function caption(data, sweep, table_)
  local devices, notes = {}, {}
  for _, group in ipairs(data:groups(sweep)) do
    devices[group.device] = true
  end
  for _, names in ipairs { table_.points, table_.values } do
    for _, name in ipairs(names) do
      local unit = not name:find("samples$") and metric.unit(sweep, name)
      notes[#notes + 1] = unit and ("%s %s"):format(name, unit == "%" and "as a fraction" or "in " .. unit) or nil
    end
  end
  return ("On %s."):format(strings.list(check.sorted_keys(devices)))
    .. (notes[1] and (" Units: %s."):format(table.concat(notes, ", ")) or "")
end

---@param data gpulua.Dataset
---@return string
function md.render(data)
  local lines = {}
  for _, sweep in ipairs(data.sweeps) do
    local one = sheet.new(data, { sweep }, { "device", "status" }, escape)
    lines[#lines + 1] = ("## %s\n\n%s\n"):format(escape(sweep.name), escape(caption(data, sweep, one)))
    lines[#lines + 1] = ("| %s |\n%s|"):format(table.concat(one.headings, " | "), ("|---"):rep(#one.headings))
    for _, row in ipairs(sweep.rows) do
      lines[#lines + 1] = "| " .. one:line(row, " | ") .. " |"
    end
    lines[#lines + 1] = ""
  end
  return table.concat(lines, "\n")
end

return md
