-- Any value as text for the REPL. Tables are read raw and only in part, so that a cyclic or huge one does no harm.
local formatters = require "gpulua.repl.formatters"
local strings = require "gpulua.util.strings"
local screen = require "gpulua.views.screen"
local syntax = require "gpulua.repl.syntax"

local show = {}

local MAX_DEPTH, MAX_ENTRIES, MAX_NESTED_ENTRIES, MAX_IN_ALL = 6, 100, 20, 500
-- At most this many of a table's keys are sorted, and those that are shown come from among them.
local MAX_SORTED = 10000
local MAX_TEXT_BYTES, MAX_QUOTED_BYTES = 20000, 200

---@class gpulua.ShowState
---@field left integer how many more entries may be shown
---@field open table<table, boolean> the tables around the present one
---@field scans table<table, any[]> the results of `scan_keys`, since a huge table may be met again and again
---@field width integer

---@param text string
---@param limit integer
---@return string start
---@return string rest says how much is left out
local function start_of(text, limit)
  return text:sub(1, limit), #text > limit and ("... (%d more bytes)"):format(#text - limit) or ""
end

---@param text string
---@return string
local function printable_start(text)
  local start, rest = start_of(text, MAX_TEXT_BYTES)
  return strings.paragraphs(strings.to_utf8(start)) .. rest
end

---@param text string
---@return string
local function quoted(text)
  local start, rest = start_of(text, MAX_QUOTED_BYTES)
  return '"' .. printable_start((start:gsub('["\\]', "\\%0"):gsub("\n", "\\n"):gsub("\t", "\\t"))) .. '"' .. rest
end

---@param a any
---@param b any
---@return boolean
local function comes_before(a, b)
  if type(a) ~= type(b) then
    return type(a) < type(b)
  elseif type(a) == "number" or type(a) == "string" then
    return a < b
  end
  return a == false and b == true
end

---@param value table
---@return integer listed how many entries are numbered from 1
---@return any[] keys of the others
---@return integer count of all
local function scan_keys(value)
  local listed, keys, count = 0, {}, 0
  while rawget(value, listed + 1) ~= nil do
    listed = listed + 1
  end
  for key in next, value do
    count = count + 1
    if #keys < MAX_SORTED and not (math.type(key) == "integer" and key >= 1 and key <= listed) then
      keys[#keys + 1] = key
    end
  end
  table.sort(keys, comes_before)
  return listed, keys, count
end

---Returns a table's entries on one line if they fit. Otherwise each gets a line, but short list items share lines.
---@param entries string[]
---@param listed integer
---@param indent string
---@param width integer
---@return string
local function lay_out(entries, listed, indent, width)
  local flat = table.concat(entries, ", ")
  if not flat:find("\n") and #indent + strings.width(flat) + 20 <= width then
    return entries[1] and "{ " .. flat .. " }" or "{}"
  end
  local lines, shares = {}, false
  for i, entry in ipairs(entries) do
    local is_short = i <= listed and #entry < 30 and not entry:find("[{\n]")
    if is_short and shares and strings.width(lines[#lines]) + #entry + 3 <= width then
      lines[#lines] = lines[#lines] .. " " .. entry .. ","
    else
      lines[#lines + 1] = indent .. "  " .. entry .. ","
    end
    shares = is_short
  end
  return "{\n" .. table.concat(lines, "\n") .. "\n" .. indent .. "}"
end

---@type fun(value: any, state: gpulua.ShowState, depth: integer): string
local nested

---@param value table
---@param state gpulua.ShowState
---@param depth integer
---@return string
local function table_text(value, state, depth)
  if state.open[value] then
    return "<cycle>"
  elseif depth >= MAX_DEPTH or state.left <= 0 then
    return next(value) == nil and "{}" or "{...}"
  end
  state.scans[value] = state.scans[value] or { scan_keys(value) }
  local listed, keys, count = table.unpack(state.scans[value])
  local limit, entries = math.min(depth == 0 and MAX_ENTRIES or MAX_NESTED_ENTRIES, state.left), {}
  state.open[value], state.left = true, state.left - math.min(count, limit)
  listed = math.min(listed, math.max(limit // 2, limit - #keys))
  for i = 1, listed do
    entries[i] = nested(rawget(value, i), state, depth + 1)
  end
  for i = 1, math.min(#keys, limit - listed) do
    local key = keys[i]
    local is_name = type(key) == "string" and #key < 80 and key:find("^[%a_][%w_]*$") and not syntax.KEYWORDS[key]
    local label = is_name and key or "[" .. nested(key, state, MAX_DEPTH) .. "]"
    entries[#entries + 1] = label .. " = " .. nested(rawget(value, key), state, depth + 1)
  end
  entries[#entries + 1] = count > #entries and ("... %d more"):format(count - #entries) or nil
  state.open[value] = nil
  return lay_out(entries, listed, ("  "):rep(depth), state.width)
end

function nested(value, state, depth)
  local brief = (depth > 0 or type(value) == "function") and formatters.brief(value)
  if brief then
    return brief
  elseif type(value) == "string" then
    return quoted(value)
  elseif
    formatters.is_plain(value) or type(value) == "table" and not rawget(debug.getmetatable(value), "__tostring")
  then
    return table_text(value, state, depth)
  end
  local ok, text = pcall(tostring, value)
  return ok and printable_start(text) or ("<a %s whose __tostring fails>"):format(type(value))
end

---@param value any
---@return string
function show.one(value)
  return type(value) == "string" and printable_start(value)
    or formatters.of(value)
    or nested(value, { left = MAX_IN_ALL, open = {}, scans = {}, width = screen.width() }, 0)
end

---Returns several values as text: separated by tabs as with print, or on lines of their own if any has several lines.
---@param ... any
---@return string
function show.all(...)
  local values, texts = table.pack(...), {}
  for i = 1, math.min(values.n, MAX_ENTRIES) do
    texts[i] = show.one(values[i])
  end
  texts[#texts + 1] = values.n > #texts and ("... %d more"):format(values.n - #texts) or nil
  return table.concat(texts, table.concat(texts):find("\n") and "\n" or "\t")
end

return show
