-- Keeps the rows that follow a sweep true when some of that sweep's points ran in an earlier process.
--
-- Those points do not run again, so a variable that they changed lacks their changes: it is "lost", and a new row that
-- may depend on it fails. And a resumed sweep may gain rows that its stored followers never saw: those are retracted.
local check = require "gpulua.util.check"
local records = require "gpulua.results.records"
local strings = require "gpulua.util.strings"
local variables = require "gpulua.api.rerun.variables"

local staleness = {}

---@class gpulua.Loss
---@field names string[] of the lost variables
---@field tables table<table, boolean> those that they hold
---@field has_global boolean? whether any is a global that this process lacks
---@field sweep string the first sweep that lost any
---@field older table<string, boolean> the name and digest of each variable that the script had when that sweep ended

---One sweep's watch over the variables that its `run` can reach.
---@class gpulua.Watch
---@field stale string? why its points cannot run
---@field package session gpulua.RunSession
---@field package spec gpulua.Sweep
---@field package fields { sweep: string, first: gpulua.Point } identify the sweep in its `state` records
---@field package variables gpulua.Variables
---@field package changed table<string, boolean> the names that its points have changed, in any process
local Watch = {}
Watch.__index = Watch

---Returns the reason for failing a row that may depend on lost variables.
---@param loss gpulua.Loss
---@return string
function staleness.reason(loss)
  local format = "it may depend on '%s', which the points of '%s' change, and some of those ran in an earlier process. "
    .. "Return what later rows need in the points' values"
  return strings.to_utf8(format:format(table.concat(loss.names, "', '"), loss.sweep))
end

---Whether any variable is lost, shares a table with a lost one, or has been set since the loss, and so perhaps from a lost one.
---@param reached gpulua.Variables
---@param loss gpulua.Loss
---@return boolean
local function may_depend(reached, loss)
  for _, variable in ipairs(reached.list) do
    local is_data = type(variable.value) ~= "userdata" and type(variable.value) ~= "function" and not reached.skipped[variable.value]
    if loss.names[variable.name] or is_data and not loss.older[variable.name .. variable.digest] then
      return true
    end
    for each in pairs(reached:tables_of(variable)) do
      if loss.tables[each] then
        return true
      end
    end
  end
  return loss.has_global == true and reached.globals ~= nil
end

---@param key "changed"|"hash"
---@param value any
function Watch:record(key, value)
  local fields = { sweep = self.fields.sweep, first = self.fields.first, [key] = value }
  self.session:add_record(records.line("state", records.plain(fields, "state")))
end

---Starts to watch a sweep. If it follows another, this first compares the variables that it starts with to those that
---its stored rows were made with.
---@param plan gpulua.Plan
---@param follows boolean whether the script has had a sweep before
---@return gpulua.Watch
function staleness.watch(plan, follows)
  local session, fields = plan.session, { sweep = plan.info.name, first = plan.space.point(1) }
  local self = setmetatable({ session = session, spec = plan.spec, fields = fields, changed = {} }, Watch)
  local stored = session.previous and session.previous.data.states[records.key(fields.sweep, fields.first)]
  self.variables = variables.reached_by(plan.spec.run, plan.spec.prepare)
  for name in pairs(stored and stored.changed or {}) do
    self.changed[name] = true
  end
  local hash = follows and self.variables:hash()
  if hash and not (stored and stored.hashes[hash]) then
    if stored and next(stored.hashes) then
      session:retract(session.previous:take_outdated(plan.key_of))
    end
    self.stale = session.loss and may_depend(self.variables, session.loss) and staleness.reason(session.loss) or nil
    if not self.stale then
      self:record("hash", hash)
    end
  end
  return self
end

---Records the variables that the last point has changed. Call it before that point's row is written.
---@param thorough boolean?
function Watch:check(thorough)
  local new = {}
  for _, name in ipairs(self.variables:changed(thorough)) do
    new[#new + 1], self.changed[name] = not self.changed[name] and name or nil, true
  end
  if new[1] then
    self:record("changed", new)
  end
end

---@param sweep string
---@return gpulua.Loss
local function new_loss(sweep)
  local older = {}
  for _, variable in ipairs(variables.in_scope().list) do
    older[variable.name .. variable.digest] = true
  end
  return { names = {}, tables = {}, sweep = sweep, older = older }
end

---Ends the watch. If earlier processes ran some of the points, the variables that points change are lost.
---@param any_recalled boolean?
function Watch:finish(any_recalled)
  self:check(true)
  if not (any_recalled and next(self.changed)) then
    return
  end
  local names, loss = check.sorted_keys(self.changed), self.session.loss or new_loss(self.fields.sweep)
  local reached, present = variables.reached_by(self.spec.run, self.spec.prepare), {}
  for _, variable in ipairs(reached.list) do
    present[variable.name] = true
    for each in pairs(self.changed[variable.name] and reached:tables_of(variable) or {}) do
      loss.tables[each] = true
    end
  end
  for _, name in ipairs(names) do
    loss.names[#loss.names + 1], loss.names[name] = not loss.names[name] and name or nil, true
    loss.has_global = loss.has_global or not present[name]
  end
  self.session.loss = loss
  local format = "warning: '%s' lacks the changes of those points of '%s' that ran in an earlier process"
  check.notice("%s", strings.printable(format:format(table.concat(names, "', '"), self.fields.sweep)))
end

return staleness
