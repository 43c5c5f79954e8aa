-- Watches the variables that a sweep can reach, to keep later rows true when some points ran in an earlier process.
--
-- Those points do not run again, so what they changed is lost (see loss.lua). And a resumed sweep may gain rows that
-- the stored rows of a later sweep never saw: if that sweep now starts from other values, they are retracted.
local carry_over = require "gpulua.api.rerun.carry_over"
local lost_entries = require "gpulua.api.rerun.lost_entries"
local native = require "gpulua.native"
local records = require "gpulua.results.records"
local variables = require "gpulua.api.rerun.variables"

local staleness = {}

---@class gpulua.Watch
---@field stale string? why the sweep's points cannot run
---@field package plan gpulua.Plan
---@field package place gpulua.StatePlace
---@field package variables gpulua.Variables
---@field package carry_over gpulua.CarryOver
---@field package changed table<string, boolean> the names that its points have changed, in any process
---@field package has_run boolean? whether this process has run any point
local Watch = {}
Watch.__index, Watch.__close = Watch, lost_entries.remove_all

---@param fields table<string, any> of a `state` record, other than those of its place
function Watch:record(fields)
  fields.sweep, fields.nth, fields.device = self.place.sweep, self.place.nth, self.place.device
  self.plan.session:add_record(records.line("state", records.plain(fields, "state")))
end

---Compares the values that a later sweep starts from with those that its stored rows were made from. A handle that was
---made after the first sweep may follow from that sweep's rows, and has no hash to compare.
---@param stored gpulua.StoredState?
function Watch:compare_start(stored)
  local session, hash, is_complete = self.plan.session, self.variables:hash()
  local is_known = stored ~= nil and stored.hashes[hash] == true
  local is_same = is_known and is_complete and self.variables.newest <= session.first_sweep_serial
  if stored and next(stored.hashes) and not is_same then
    session:retract(session.previous:take_outdated(self.place.sweep))
  end
  self.stale = not is_same and session.loss and session.loss:touches(self.variables) and session.loss:reason() or nil
  if not (is_known or self.stale) then
    self:record { hash = hash }
  end
end

---@param plan gpulua.Plan
---@return gpulua.Watch
function staleness.watch(plan)
  local session, name = plan.session, plan.info.name
  session.sweep_counts[name] = (session.sweep_counts[name] or 0) + 1
  local device = session.shares_file and gpu.device().id or nil
  local place = { sweep = name, nth = session.sweep_counts[name], device = device }
  local self = setmetatable({ plan = plan, place = place, changed = {} }, Watch)
  local stored = session.previous and session.previous.data:state_at(place)
  self.variables = variables.reached_by(plan.spec.run, plan.spec.prepare)
  self.carry_over = carry_over.new(self.variables, self.changed, stored and stored.numbers or {}, name)
  for changed in pairs(stored and stored.changed or {}) do
    self.changed[changed] = true
  end
  if session.first_sweep_serial then
    self:compare_start(stored)
  end
  return self
end

---Records the names of the variables that have changed since the last call.
---@param thorough boolean?
function Watch:note_changed(thorough)
  local new = {}
  for _, name in ipairs(self.variables:changed(thorough)) do
    new[#new + 1], self.changed[name] = not self.changed[name] and name or nil, true
  end
  if new[1] then
    self:record { changed = new }
  end
end

---Records what a point has changed. Call it before that point's row is written.
---@param row gpulua.Row
---@param position integer the point's, in the sweep
---@param run fun(): gpulua.Row runs the point again, which it must if it lacked a number of an earlier process
---@return gpulua.Row row the one to keep
function Watch:after_point(row, position, run)
  self.has_run = true
  self:note_changed()
  if next(self.changed) then
    local numbers
    row, numbers = self.carry_over:after_point(row, position, run)
    if next(numbers) then
      self:record { position = position, numbers = numbers }
    end
  end
  return row
end

---Ends the watch. If earlier processes ran some of the points, what those may have changed is lost.
function Watch:finish()
  local plan, session = self.plan, self.plan.session
  session.first_sweep_serial = session.first_sweep_serial or native.last_serial()
  if self.has_run then
    self:note_changed(plan.any_recalled)
  end
  if plan.any_recalled then
    local loss = require "gpulua.api.rerun.loss"
    if next(self.changed) then
      loss.of_variables(session, plan.info.name, self.changed, variables.reached_by(plan.spec.run, plan.spec.prepare))
    end
    loss.of_buffers(session, plan.info.name)
  end
end

return staleness
