-- Temporary copies and views of a recording's memory, which are closed together.
local native = require "gpulua.native"

local copies = {}

---@class gpulua.Copies
---@field package memory gpulua.RecordedMemory
---@field package made gpulua.Buffer[]
---@field saved table<gpulua.Buffer, gpulua.Buffer> what is put back on closing
local Copies = {}
Copies.__index = Copies

---@param memory gpulua.RecordedMemory
---@return gpulua.Copies
function copies.new(memory)
  return setmetatable({ memory = memory, made = {}, saved = {} }, Copies)
end

---@param buffer gpulua.Buffer
---@return gpulua.Buffer
function Copies:keep(buffer)
  self.made[#self.made + 1] = buffer
  return buffer
end

---@param buffer gpulua.Buffer
---@return gpulua.Buffer
function Copies:copy_of(buffer)
  return self:keep(self.memory:copy_of(buffer))
end

---Has the buffer get its present bytes back on closing. Returns the copy of those.
---@param buffer gpulua.Buffer
---@return gpulua.Buffer
function Copies:save(buffer)
  self.saved[buffer] = self.saved[buffer] or self:copy_of(buffer)
  return self.saved[buffer]
end

---Returns a copy of each piece that differs from its start, and puts the start back.
---@return table<gpulua.Piece, gpulua.Buffer>
function Copies:take_outputs()
  local outputs = {}
  for _, piece in ipairs(self.memory.pieces) do
    if native.difference(piece.live, piece.start) then
      outputs[piece] = self:copy_of(piece.live)
      piece.live:copy_from(piece.start)
    end
  end
  return outputs
end

---Puts back the start of the recorded memory, and then the saved buffers, unless the context is lost.
function Copies:__close()
  local is_restored, problem = pcall(function()
    self.memory:restore()
    for buffer, copy in pairs(self.saved) do
      buffer:copy_from(copy)
    end
  end)
  for _, buffer in ipairs(self.made) do
    buffer:close()
  end
  if not is_restored and not native.fault() then
    error(problem, 0)
  end
end

return copies
