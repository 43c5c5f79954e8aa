-- Keeps the rows that follow a sweep true when some of that sweep's points ran in an earlier process.
--
-- Those points do not run again, so a variable that they changed lacks their changes: it is "lost", and a new row that
-- may depend on it fails. And a resumed sweep may gain rows that its stored followers never saw: those are retracted.
local check = require "gpulua.util.check"
local native = require "gpulua.native"
local records = require "gpulua.results.records"
local strings = require "gpulua.util.strings"
local variables = require "gpulua.api.rerun.variables"

local staleness = {}

---@class gpulua.Loss
---@field names table<string, boolean> of the lost variables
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
  local format = "it may depend on '%s', which lacks what the points of '%s' did to it in an earlier process. "
    .. "Return what later rows need in the points' values"
  local names = table.concat(check.sorted_keys(loss.names), "', '")
  return strings.to_utf8(format:format(names, loss.sweep))
end

---Whether any variable is lost, shares a table with a lost one, or is newer than the loss and so may come from it.
---@param reached gpulua.Variables
---@param loss gpulua.Loss
---@return boolean
local function may_depend(reached, loss)
  for _, variable in ipairs(reached.list) do
    local kind = type(variable.value)
    local is_data = kind ~= "userdata" and kind ~= "function" and not reached.skipped[variable.value]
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

---Adds to the run's lost variables.
---@param names string[]
---@return gpulua.Loss
function Watch:lose(names)
  local loss = self.session.loss or { names = {}, tables = {}, sweep = self.fields.sweep, older = {} }
  for _, variable in ipairs(not self.session.loss and variables.in_scope().list or {}) do
    loss.older[variable.name .. variable.digest] = true
  end
  for _, name in ipairs(names) do
    loss.names[name] = true
  end
  local format = "warning: '%s' lacks what the points of '%s' did to it in an earlier process"
  check.notice("%s", strings.printable(format:format(table.concat(names, "', '"), self.fields.sweep)))
  self.session.loss = loss
  return loss
end

function Watch:lose_changed()
  local loss, present = self:lose(check.sorted_keys(self.changed)), {}
  local reached = variables.reached_by(self.spec.run, self.spec.prepare)
  for _, variable in ipairs(reached.list) do
    present[variable.name] = true
    for each in pairs(self.changed[variable.name] and reached:tables_of(variable) or {}) do
      loss.tables[each] = true
    end
  end
  for name in pairs(self.changed) do
    loss.has_global = loss.has_global or not present[name]
  end
end

---@param buffer gpulua.Buffer
---@return string name of a variable that holds it, or else what it prints as
local function name_of(buffer)
  for _, variable in ipairs(variables.in_scope().list) do
    if rawequal(variable.value, buffer) then
      return variable.name
    end
  end
  return tostring(buffer)
end

---Ends the watch. If earlier processes ran some of the points, the variables that points change are lost, and so is
---an older buffer once the top level reads it.
---@param any_recalled boolean?
function Watch:finish(any_recalled)
  self:check(true)
  if not any_recalled then
    return
  elseif next(self.changed) then
    self:lose_changed()
  end
  local told = {}
  require("gpulua.api.rerun.old_buffers").watch(function(buffer)
    local serial = native.serial_of(buffer)
    if not (self.session.in_sweep or told[serial]) then
      told[serial] = true
      self:lose { name_of(buffer) }
    end
  end)
end

return staleness
