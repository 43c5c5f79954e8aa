-- Cuts a stream of chunks into lines.
local lines = {}

---@class gpulua.Splitter
---@field parts string[] pieces of the line that has not ended yet
---@field size integer the total bytes in `parts`
local Splitter = {}
Splitter.__index = Splitter

---@return gpulua.Splitter
function lines.splitter()
  return setmetatable({ parts = {}, size = 0 }, Splitter)
end

---@param chunk string
---@return string[] ended the lines that this chunk completes, each with its line feed
function Splitter:feed(chunk)
  local ended, from, last = {}, 1, chunk:find("\n", 1, true)
  while last do
    ended[#ended + 1], from = chunk:sub(from, last), last + 1
    last = chunk:find("\n", from, true)
  end
  if ended[1] and self.size > 0 then
    ended[1], self.parts, self.size = table.concat(self.parts) .. ended[1], {}, 0
  end
  if from <= #chunk then
    self.parts[#self.parts + 1], self.size = chunk:sub(from), self.size + #chunk - from + 1
  end
  return ended
end

---@return string? rest a last line that has no line feed
function Splitter:rest()
  return self.size > 0 and table.concat(self.parts) or nil
end

return lines
