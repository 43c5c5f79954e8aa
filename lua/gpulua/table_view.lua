-- Prints rows as they arrive. The heading is printed again when a row needs other or wider columns.
local check = require "gpulua.check"
local units = require "gpulua.units"

local table_view = {}

---@class gpulua.Layout
---@field units table<string, string>
---@field columns string[]?
---@field quiet boolean?

---@class gpulua.Column
---@field key string
---@field width integer
---@field left boolean

-- Room for any number with a unit, so that later rows seldom need more.
local LEAST_WIDTH = 10

---@type { title: string, units: table<string, string>, columns: gpulua.Column[], known: table<string, gpulua.Column> }?
local current

---Control characters would reach the terminal as commands.
---@param text string
---@return string
local function printable(text)
  return (
    text
      :gsub("%c", function(character)
        return ("\\x%02X"):format(character:byte())
      end)
      :gsub("\xC2([\x80-\x9F])", function(character)
        return ("\\x%02X"):format(character:byte())
      end)
  )
end

table_view.printable = printable

---@param text string
---@return integer
local function width_of(text)
  return utf8.len(text) or #text
end

---@param values table<string, any>
---@param prefix string
---@param flat table<string, any>
---@return table<string, any>
local function flatten(values, prefix, flat)
  for key, value in pairs(values) do
    if type(value) == "table" and not check.is_list(value) then
      flatten(value, prefix .. key .. ".", flat)
    else
      flat[prefix .. key] = value
    end
  end
  return flat
end

---@param value any
---@param unit string?
---@return string
local function cell(value, unit)
  if type(value) == "number" then
    return printable(units.format(value, unit))
  elseif type(value) ~= "table" then
    return value == nil and "-" or printable(tostring(value))
  elseif #value > 4 or type(value[1]) == "table" then
    return ("[%d values]"):format(#value)
  end
  local items = {}
  for i, item in ipairs(value) do
    items[i] = cell(item, unit)
  end
  return "[" .. table.concat(items, ", ") .. "]"
end

---@param columns gpulua.Column[]
---@param text_of fun(column: gpulua.Column): string
local function print_line(columns, text_of)
  local cells = {}
  for i, column in ipairs(columns) do
    local text = text_of(column)
    local padding = (" "):rep(column.width - width_of(text))
    cells[i] = column.left and text .. padding or padding .. text
  end
  io.stdout:write(table.concat(cells, "  "):match("^.*%S") or "", "\n")
end

---@param column gpulua.Column
---@return string
local function heading(column)
  return printable(column.key:sub(2))
end

---@param row gpulua.Row
---@param layout gpulua.Layout
function table_view.show(row, layout)
  local title = printable(("%s on %s (%s)"):format(row.sweep, row.device, gpu.device(row.device).name))
  if not current or current.title ~= title then
    io.stdout:write(current and "\n" or "", title, "\n")
    current = { title = title, units = {}, columns = {}, known = {} }
  end
  -- A key's first letter keeps a point's name apart from a value's.
  local flat = flatten(row.point, "p", {})
  local keys = check.sorted_keys(flat)
  for _, name in ipairs(layout.columns or check.sorted_keys(flatten(row.values, "", {}))) do
    keys[#keys + 1] = "v" .. name
  end
  flatten(row.values, "v", flat)
  local cells, changed = {}, false
  for _, key in ipairs(keys) do
    current.units[key] = layout.units[key:sub(2)] or current.units[key]
    local exact = key:find("^p") and type(flat[key]) == "number" and not current.units[key] -- points must differ
    cells[key] = exact and tostring(flat[key]) or cell(flat[key], current.units[key])
    local column = current.known[key] or { key = key, width = 0, left = type(flat[key]) == "string" }
    if not current.known[key] then
      current.known[key] = column
      table.insert(current.columns, column)
    end
    local width = math.max(LEAST_WIDTH, width_of(heading(column)), width_of(cells[key]))
    if width > column.width then
      column.width, changed = width, true
    end
  end
  if changed then
    print_line(current.columns, heading)
  end
  print_line(current.columns, function(column)
    return cells[column.key] or "-"
  end)
end

return table_view
