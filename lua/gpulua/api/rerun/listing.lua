-- Lets a new process go on in the middle of a sweep, at a cost that does not grow with the sweep. The first process
-- sends the supervisor its list of points, which later ones inherit, and those read the finished rows last.
local native = require "gpulua.native"
local points = require "gpulua.api.points"
local records = require "gpulua.results.records"

local listing = {}

-- This many of the first rows are read back at once, since they shape the table's columns.
local HEAD = 64
local SAMPLED = 256

---@class gpulua.Listing
---@field sweep string identifies the sweep and its axes
---@field space table the data of its gpulua.Space
---@field widths table<string, integer>
---@field total integer how many points it has in all shards
---@field indices integer[] of this run's points, in the space
---@field place integer? the position among those of the last point that began

---Returns the length of each axis and some of its values, evenly spaced. That tells a sweep from the others of its run,
---at a cost that does not grow with the axes.
---@param declared any a sweep's axes, not yet checked
---@return table
local function sample_of(declared)
  local sample = {}
  for _, entry in ipairs(type(declared) == "table" and declared or {}) do
    for name, values in pairs(type(entry) == "table" and entry or {}) do
      local length = type(values) == "table" and #values or 0
      sample[name] = { length = length }
      for i = length, 1, -(length // SAMPLED + 1) do
        table.insert(sample[name], values[i])
      end
    end
  end
  return sample
end

---@class gpulua.Lister
---@field identity string of the sweep, which is the same in every process of a run
---@field inherited gpulua.Listing? if the last process died in this sweep
---@field where gpulua.Variables? those that `where` can reach
---@field serial integer of the newest handle before the points were listed

---Looks for the listing of the sweep that is about to begin.
---@param session gpulua.RunSession
---@param spec gpulua.Sweep
---@return gpulua.Lister? nil if no process will take this one's place
function listing.begin(session, spec)
  if not (session.is_supervised and session.seed) then
    return nil
  end
  local where = spec.where and require("gpulua.api.rerun.variables").reached_by(spec.where)
  local digest = native.digest({ spec.name, sample_of(spec.axes), where and where:hash() }, {})
  local identity, found = ("%d %d"):format(session.sweep_count, digest), session.restart and session.restart.listing
  local inherited = found and found.place and found.sweep == identity and found or nil
  return { identity = identity, inherited = inherited, where = where, serial = native.last_serial() }
end

---Sends a long sweep's listing, unless `where` has changed a variable or made a handle: a new process would lack that.
---@param plan gpulua.Plan
---@param indices integer[]
function listing.send(plan, indices)
  local lister = indices[HEAD] and plan.lister
  if lister and not (lister.where and (lister.where:changed(true)[1] or native.last_serial() > lister.serial)) then
    local space = plan.space
    plan.session.channel.notify("listing " .. native.json {
      sweep = lister.identity,
      space = {
        names = space.names, entries = space.entries, values = space.values, strides = space.strides,
        count = space.count,
      },
      widths = plan.info.widths,
      total = plan.total,
      indices = indices,
    })
  end
end

---Returns the strategy that goes on from a listing's place.
---@param found gpulua.Listing
---@return gpulua.Strategy
function listing.strategy(found)
  return function(plan)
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
      local part = { before = first - 1, count = count, hidden = hidden }
      table.move(points.evaluate(plan, chosen, part), 1, #chosen, first, rows)
    end
    evaluate_places(1, math.min(HEAD, place - 1))
    local first, size = place, require("gpulua.api.points.batches").first_size()
    while first <= count do
      evaluate_places(first, math.min(count, first + size - 1))
      first, size = first + size, 2 * size
    end
    evaluate_places(HEAD + 1, place - 1, true)
    return rows
  end
end

return listing
