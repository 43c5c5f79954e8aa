-- Compares a recording's memory, after a call, with what it should hold.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local parameters = require "gpulua.api.recording.parameters"

local comparison = {}

---@class gpulua.Criteria
---@field rtol number?
---@field atol number?
---@field type string? of the pieces whose own is not known
---@field declared table<gpulua.Piece, string>? their types where `type` is missing too
---@field only table<gpulua.Piece, boolean>? the pieces to compare, if not all

---Returns the type to compare a piece as, or nil for bytes.
---@param piece gpulua.Piece
---@param criteria gpulua.Criteria
---@return string?
local function element_of(piece, criteria)
  local declared = (criteria.declared or {})[piece]
  local element = piece.element or criteria.type or declared ~= "" and declared or nil
  if not element and (criteria.rtol or criteria.atol) then
    check.fail('the type of %s is not known, and a tolerance needs it: add one, as in type = "f32"', piece.name)
  end
  return element and native.address_of(piece.live) % parameters.size_of(element) == 0 and element or nil
end

---@class gpulua.Difference
---@field count integer of the values that differ
---@field largest number error, if they are floats; else 0
---@field text string

---@param piece gpulua.Piece
---@param reference gpulua.Buffer
---@param criteria gpulua.Criteria
---@return gpulua.Difference?
local function compare_output(piece, reference, criteria)
  local count, first, last = native.difference(piece.live, reference)
  local element, largest = count and element_of(piece, criteria), 0.0
  element = element and last <= #reference - #reference % parameters.size_of(element) and element or "u8"
  local found <close> = native.view(piece.live, 0, element)
  local wanted <close> = native.view(reference, 0, element)
  if count and element:find("f") then
    local _
    count, first, _, largest = native.difference(found, wanted, criteria.rtol, criteria.atol)
  elseif count and element ~= "u8" then
    count, first = native.difference(found, wanted)
  end
  local format = "%s differs in %d of its %s values, first at offset %d (%s, expected %s)"
  local text = count and format:format(piece.name, count, element, first, found:at(first), wanted:at(first))
  return count and { count = count, largest = largest, text = text }
end

---@param piece gpulua.Piece
---@return gpulua.Difference?
local function compare_input(piece)
  local count, first = native.difference(piece.live, piece.start)
  local format = "%s is changed from byte %d on, and the recorded launch leaves it alone"
  return count and { count = count, largest = 0, text = format:format(piece.name, first) }
end

---Returns a description of the first piece that differs, and how each does. One with no reference must hold its start.
---@param memory gpulua.RecordedMemory
---@param references table<gpulua.Piece, gpulua.Buffer>
---@param criteria gpulua.Criteria
---@return string?
---@return table<gpulua.Piece, gpulua.Difference>
function comparison.of(memory, references, criteria)
  local description, differences = nil, {}
  for _, piece in ipairs(memory.pieces) do
    if not criteria.only or criteria.only[piece] then
      local found = (references[piece] and compare_output or compare_input)(piece, references[piece], criteria)
      description, differences[piece] = description or found and found.text, found
    end
  end
  return description, differences
end

return comparison
