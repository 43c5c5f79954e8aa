-- A heading with facts under it.
local strings = require "gpulua.util.strings"
local units = require "gpulua.util.units"

local card = {}

---Returns a heading, with aligned labels and texts under it. Facts whose text is nil, false or empty are left out.
---@param heading string
---@param facts { [1]: string, [2]: string|false|nil }[] each a label and a text
---@return string
function card.of(heading, facts)
  local rows = {}
  for _, fact in ipairs(facts) do
    if fact[2] and fact[2] ~= "" then
      table.insert(rows, { "", strings.printable(fact[1]), strings.printable(fact[2]) })
    end
  end
  return table.concat({ strings.printable(heading), table.unpack(strings.aligned(rows)) }, "\n")
end

---@param number number?
---@param unit string?
---@param format string? with %s for the number and its unit
---@return string?
function card.figure(number, unit, format)
  return number and (format or "%s"):format(units.format(number, unit))
end

---Joins the arguments with commas, leaving out nil and false.
---@param ... string|false|nil
---@return string
function card.list(...)
  local parts = {}
  for i = 1, select("#", ...) do
    parts[#parts + 1] = select(i, ...) or nil
  end
  return table.concat(parts, ", ")
end

return card
