-- A profile as a table for the terminal.
local cpp_names = require "gpulua.util.cpp_names"
local row_text = require "gpulua.results.row_text"
local grid = require "gpulua.views.grid"
local strings = require "gpulua.util.strings"

local calls = {}

-- A kernel's name is shortened to fit the terminal, but not below this width.
local MIN_NAME_WIDTH = 32
local NAMED_IN_CPP = { launch = true, kernel = true, ["kernel lookup"] = true, bind = true, call = true }
local COLUMNS = {
  { key = "calls", heading = "calls" },
  { key = "inclusive", heading = "inclusive", unit = "s" },
  { key = "exclusive", heading = "exclusive", unit = "s" },
  { key = "gpu", heading = "GPU", unit = "s" },
  { key = "host_device", heading = "host device", unit = "s" },
  { key = "bytes", heading = "bytes", unit = "B" },
  { key = "bandwidth", heading = "bandwidth", unit = "B/s" },
}

---@param entries { file: string? }[]
---@return table<string, string> names by path: the file's name alone, or the whole path if two files share a name
function calls.short_names(entries)
  local names, count = {}, {}
  for _, entry in ipairs(entries) do
    if entry.file and not names[entry.file] then
      local name = entry.file:match("([^/]*%.%w+)$") or entry.file
      names[entry.file], count[name] = name, (count[name] or 0) + 1
    end
  end
  for file, name in pairs(names) do
    names[file] = strings.legible(count[name] == 1 and name or file)
  end
  return names
end

---@param entries gpulua.ProfileEntry[]
---@return table[] columns those for which any entry has a value
local function columns_for(entries)
  local columns = {}
  for _, column in ipairs(COLUMNS) do
    for _, entry in ipairs(entries) do
      if entry[column.key] then
        columns[#columns + 1] = column
        break
      end
    end
  end
  return columns
end

---Returns an entry's title, with any kernel's name shortened so that the title fits that width if it can.
---@param entry gpulua.ProfileEntry
---@param width integer
---@return string
local function title_of(entry, width)
  local title = strings.legible(entry.title)
  local name = NAMED_IN_CPP[entry.operation] and entry.name and strings.legible(entry.name)
  local first, last = title:find(name or "", #entry.operation + 1, true)
  if not (name and first) then
    return title
  end
  local room = math.max(MIN_NAME_WIDTH, width - strings.width(title) + strings.width(name))
  return title:sub(1, first - 1) .. cpp_names.shorten(name, room) .. title:sub(last + 1)
end

---@param profile { entries: gpulua.ProfileEntry[], own: gpulua.ProfileEntry[] }
---@param width integer? the terminal's, if the table does not go to standard output
---@return string
function calls.text(profile, width)
  local entries = table.move(profile.entries, 1, #profile.entries, 1, {})
  table.move(profile.own, 1, #profile.own, #entries + 1, entries)
  local sheet, lines, columns, files = grid.new(), {}, columns_for(entries), calls.short_names(entries)
  for i, entry in ipairs(entries) do
    lines[i] = {}
    for _, column in ipairs(columns) do
      sheet:put(lines[i], column.key, column.heading, row_text.text(entry[column.key], column.unit), false)
    end
    sheet:put(lines[i], "line", "line", entry.file and ("%s:%d"):format(files[entry.file], entry.line) or "", true)
    local func = cpp_names.shorten(strings.legible(entry.func or ""), MIN_NAME_WIDTH)
    sheet:put(lines[i], "function", "function", func, true)
  end
  local room = (width or require("gpulua.views.screen").width()) - sheet:width() - 2
  for i, entry in ipairs(entries) do
    local notes = (entry.missing > 0 and ("  [%d missing]"):format(entry.missing) or "")
      .. (entry.inflated > 0 and ("  [%d inflated]"):format(entry.inflated) or "")
    local title = ("  "):rep(entry.depth) .. title_of(entry, room - 2 * entry.depth - #notes)
    sheet:put(lines[i], "operation", "operation", title .. notes, true)
  end
  local texts = { sheet:format() }
  for i, line in ipairs(lines) do
    texts[i + 1] = (i == #profile.entries + 1 and "gpulua's own work:\n" or "") .. sheet:format(line)
  end
  return table.concat(texts)
end

return calls
