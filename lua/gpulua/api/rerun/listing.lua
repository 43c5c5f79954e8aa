-- Lets a new process go on in the middle of a sweep, at a cost that does not grow with the sweep. The first process
-- sends the supervisor its list of points, which later ones inherit, and those read the finished rows last.
local native = require "gpulua.native"
local records = require "gpulua.results.records"

local listing = {}

-- This many of the first rows are read back at once, since they shape the table's columns.
local HEAD = 64

---@class gpulua.Listing
---@field sweep string identifies the sweep and its axes
---@field total integer how many points it has in all shards
---@field indices integer[] of this run's points, in the space of the axes
---@field place integer? the position among those of the last point that began

---@param plan gpulua.Plan
---@return string
local function identity(plan)
  return ("%d %d %s"):format(plan.session.sweep_count, native.digest(plan.space.values, {}), plan.info.name)
end

---@param plan gpulua.Plan
---@param indices integer[]
function listing.send(plan, indices)
  if plan.session.is_supervised and indices[HEAD] then
    plan.session.channel.notify("listing " .. native.json { sweep = identity(plan), total = plan.total, indices = indices })
  end
end

---Returns the listing of the sweep that the last process died in, if that is this one.
---@param plan gpulua.Plan
---@return gpulua.Listing?
function listing.inherited(plan)
  local found = plan.session.restart and plan.session.restart.listing
  return found and found.place and found.sweep == identity(plan) and found or nil
end

---Returns the strategy that goes on from a listing's place.
---@param found gpulua.Listing
---@return gpulua.Strategy
function listing.strategy(found)
  return function(plan, evaluate)
    local rows, count, place = {}, #found.indices, found.place --[[@as integer]]
    ---@param first integer
    ---@param last integer
    ---@param hidden boolean?
    local function evaluate_places(first, last, hidden)
      local chosen = {}
      for i = first, last do
        local point = plan.space.point(found.indices[i])
        chosen[#chosen + 1], plan.key_of[point] = point, records.key(plan.info.name, point)
      end
      table.move(evaluate(chosen, { before = first - 1, count = count, hidden = hidden }), 1, #chosen, first, rows)
    end
    evaluate_places(1, math.min(HEAD, place - 1))
    local first, size = place, require("gpulua.api.points").batch_size()
    while first <= count do
      evaluate_places(first, math.min(count, first + size - 1))
      first, size = first + size, 2 * size
    end
    evaluate_places(HEAD + 1, place - 1, true)
    return rows
  end
end

return listing
