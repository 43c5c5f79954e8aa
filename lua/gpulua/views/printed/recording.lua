-- A recording as one line.
local cpp_names = require "gpulua.util.cpp_names"
local strings = require "gpulua.util.strings"
local units = require "gpulua.util.units"

local printed = {}

local NAME_WIDTH = 60

---@param recording gpulua.Recording
---@param is_variant boolean
---@return string
function printed.line(recording, is_variant)
  local name, bytes = cpp_names.shorten(strings.printable(tostring(recording.name)), NAME_WIDTH), 0
  local parts = { (is_variant and "variant " or "recording of ") .. name }
  for _, key in ipairs { "grid", "block", "cluster" } do
    parts[#parts + 1] = recording[key] and key .. " " .. table.concat(recording[key], "x")
  end
  parts[#parts + 1] = recording.shared > 0 and units.brief(recording.shared, "B") .. " shared" or nil
  for _, buffer in ipairs(recording.buffers) do
    bytes = bytes + (require("gpulua.native").is_open(buffer) and buffer.bytes or 0)
  end
  parts[#parts + 1] = ("%s in %s"):format(units.brief(bytes, "B"), strings.count(#recording.buffers, "buffer"))
  return table.concat(parts, ", ")
end

return printed
