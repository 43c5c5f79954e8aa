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
  local element = piece.element or criteria.type or (criteria.declared or {})[piece]
  if not element and (criteria.rtol or criteria.atol) then
    check.fail('the type of %s is not known, and a tolerance needs it: add one, as in type = "f32"', piece.name)
  end
  return element and native.address_of(piece.live) % parameters.size_of(element) == 0 and element or nil
end

---Returns how many values of a piece differ from the reference, and a description of that.
---@param piece gpulua.Piece
---@param reference gpulua.Buffer
---@param criteria gpulua.Criteria
---@return integer
---@return string?
local function compare_output(piece, reference, criteria)
  local count, first, last = native.difference(piece.live, reference)
  local element = count and element_of(piece, criteria)
  element = element and last <= #reference - #reference % parameters.size_of(element) and element or "u8"
  local found <close>, wanted = native.view(piece.live, 0, element), native.view(reference, 0, element)
  local _ <close> = wanted
  if count and element ~= "u8" then
    local is_float = element:find("f") or not piece.element
    count, first = native.difference(found, wanted, is_float and criteria.rtol, is_float and criteria.atol)
  end
  local format = "%s differs in %d of its %s values, first at offset %d (%s, expected %s)"
  return count or 0, count and format:format(piece.name, count, element, first, found:at(first), wanted:at(first))
end

---@param piece gpulua.Piece
---@return integer
---@return string?
local function compare_input(piece)
  local count, first = native.difference(piece.live, piece.start)
  local format = "%s is changed from byte %d on, and the recorded launch leaves it alone"
  return count or 0, count and format:format(piece.name, first)
end

---Returns how many values differ in all, and a description of the first piece that does. A piece with no reference must
---still hold its start.
---@param memory gpulua.RecordedMemory
---@param references table<gpulua.Piece, gpulua.Buffer>
---@param criteria gpulua.Criteria
---@return integer
---@return string?
function comparison.of(memory, references, criteria)
  local total, description = 0, nil
  for _, piece in ipairs(memory.pieces) do
    if not criteria.only or criteria.only[piece] then
      local count, text = (references[piece] and compare_output or compare_input)(piece, references[piece], criteria)
      total, description = total + count, description or text
    end
  end
  return total, description
end

return comparison
