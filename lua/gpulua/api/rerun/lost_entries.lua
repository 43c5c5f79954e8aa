-- Stands in for the entries that the points of an earlier process added to a list. While the sweep runs, they count
-- towards the list's length, and reading one is an error. Afterwards the list has only this process's entries.
local loss = require "gpulua.api.rerun.loss"

local lost_entries = {}

---@type table<table, { kept: integer, lost: integer, length: integer? }> the lost entries come after the first `kept`
local gaps = setmetatable({}, { __mode = "k" })

---Returns a list's length, with its lost entries, and without calling a metamethod of the script's.
---@param list table
---@return integer
function lost_entries.length(list)
  local gap = gaps[list]
  if not gap then
    return rawlen(list)
  end
  gap.length = gap.length or gap.kept + gap.lost
  while rawget(list, gap.length + 1) ~= nil do
    gap.length = gap.length + 1
  end
  while gap.length > gap.kept + gap.lost and rawget(list, gap.length) == nil do
    gap.length = gap.length - 1
  end
  return gap.length
end

---Lengthens a list by lost entries. A list with a metatable of its own is left as it is.
---@param list table
---@param length integer
---@param name string of its variable
---@param sweep string
function lost_entries.add(list, length, name, sweep)
  if debug.getmetatable(list) then
    return
  end
  local kept = rawlen(list)
  local function refuse()
    error(loss.reason({ [name] = true }, sweep), 0)
  end
  local function index(_, key)
    return math.type(key) == "integer" and key > kept and key <= length and refuse() or nil
  end
  gaps[list] = { kept = kept, lost = length - kept }
  setmetatable(list, { __len = lost_entries.length, __index = index, __pairs = refuse })
end

---Takes the lost entries out of a list, if it has any.
---@param list table
function lost_entries.remove(list)
  local gap, length = gaps[list], lost_entries.length(list)
  if gap then
    gaps[list] = nil
    setmetatable(list, nil)
    table.move(list, gap.kept + gap.lost + 1, length + gap.lost, gap.kept + 1)
  end
end

---Takes the lost entries out of every list.
function lost_entries.remove_all()
  for list in pairs(gaps) do
    lost_entries.remove(list)
  end
end

return lost_entries
