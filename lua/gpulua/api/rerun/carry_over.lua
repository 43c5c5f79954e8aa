-- Carries over the numbers that points leave for later ones, such as a baseline or a running total, to a new process.
--
-- They are not restored ahead, since that would skip any set-up that they guard: `if not base then x:fill(1) ... end`.
-- So a point first runs without them. If it changes one, it gets the stored value, and runs again.
local lost_entries = require "gpulua.api.rerun.lost_entries"
local measurement = require "gpulua.results.measurement"
local native = require "gpulua.native"
local numbers = require "gpulua.api.rerun.numbers"

local carry_over = {}

---@alias gpulua.NumberChanges table<string, gpulua.NumberChange> by place

---@class gpulua.CarryOver
---@field package numbers gpulua.Numbers
---@field package names table<string, boolean> of the variables that points change
---@field package history table<integer, table<string, any>> what each point of an earlier process left, by position
---@field package position integer of the last point that has run here
---@field package stored table<string, number> what those before it left, by `key_of` each place
---@field package sole table<string, number|false> the values of the places that only one point wrote, such as baselines
---@field package has_stored boolean
---@field package settled table<string, boolean> by key, the stored values that this process has dealt with
---@field package tried table<string, boolean> the places that a point here has written, or has been given
---@field package sweep string
local CarryOver = {}
CarryOver.__index = CarryOver

-- The results file names a place by its hash, since a table's keys may be private text.
local key_of = native.hash

---Whether two runs of a point differ by more than noise would: in their status, in a figure that was a whole number, as
---the speedup over itself is, or by a factor of two.
---@param first gpulua.Row
---@param second gpulua.Row
---@return boolean
local function differ(first, second)
  local olds = measurement.extras(first.values)
  for key, new in pairs(measurement.extras(second.values)) do
    local old = olds[key]
    local has_changed = type(old) == "number" and type(new) == "number" and old ~= new
    if old == nil or has_changed and (old % 1 == 0 or not (new / old > 0.5 and new / old < 2)) then
      return true
    end
  end
  return first.status ~= second.status
end

---Takes in what the points before this one left, if earlier processes ran them.
---@param position integer
---@return boolean has_news whether they left anything
function CarryOver:advance(position)
  local has_news = false
  for earlier = self.position + 1, position - 1 do
    for key, value in pairs(self.history[earlier] or {}) do
      self.stored[key], self.settled[key] = type(value) == "number" and value or nil, nil
      has_news = true
    end
  end
  for key in pairs(self.history[position] or {}) do
    self.sole[key] = false
  end
  self.position, self.tried = position, has_news and {} or self.tried
  return has_news
end

---Whether a change may have affected a row. A plain measurement can only have used a new baseline. A count of calls is
---often meant for this process alone, so it matters only if the row has its value.
---@param change gpulua.NumberChange
---@param row gpulua.Row
---@return boolean
local function may_show_in(change, row)
  local extras = measurement.extras(row.values)
  if math.type(change.after) == "integer" and change.after == (change.before or 0) + 1 then
    for _, value in pairs(extras) do
      if value == change.after then
        return true
      end
    end
    return false
  end
  return row.status ~= "ok" or next(extras) ~= nil or change.before == nil and math.type(change.after) == "float"
end

---Returns the stored values that a point has lacked, by place, if its row may show that.
---@param changes gpulua.NumberChanges
---@param row gpulua.Row
---@return table<string, number>?
function CarryOver:lacking(changes, row)
  local lacking, may_show = {}, false
  for place, change in pairs(changes) do
    local key = key_of(place)
    local value = not self.settled[key] and (self.stored[key] or change.before == nil and self.sole[key])
    if value and value ~= change.before and not (change.list and value < change.before) then
      lacking[place], may_show = value, may_show or may_show_in(change, row)
    end
  end
  for place in pairs(not may_show and lacking or {}) do -- from here on, this process's own value stands
    self.settled[key_of(place)] = changes[place].before ~= changes[place].after or nil
  end
  return may_show and lacking or nil
end

---Takes back what a point has added to a list, and lengthens the list by the entries that it lacks.
---@param change gpulua.NumberChange
---@param length integer? as earlier processes left it
function CarryOver:rewind_list(change, length)
  local list = change.list.source
  for i = lost_entries.length(list), change.before + 1, -1 do
    list[i] = nil
  end
  if length then
    lost_entries.add(list, length --[[@as integer]], change.name, self.sweep)
  end
  change.set(lost_entries.length(list))
end

---Runs a point again, from the numbers that it would have found in an unbroken run.
---
---Only a second run tells a list or a count that each run adds to from a cache, whose new entries must stay. So where
---there is one, it is rewound after that, and the point runs a third time.
---@param first gpulua.NumberChanges of the point's first run
---@param lacking table<string, number>
---@param point table<string, any>
---@param run fun(): gpulua.Row
---@return gpulua.Row row
---@return gpulua.NumberChanges changes of the last run
function CarryOver:rerun(first, lacking, point, run)
  local function rewind(growing)
    for place, change in pairs(first) do
      if change.list and growing[place] then
        self:rewind_list(change, lacking[place])
      end
    end
    for place, change in pairs(first) do
      if not change.list and (lacking[place] or change.before or growing[place]) then
        change.set(lacking[place] or change.before)
      end
    end
  end
  rewind {}
  local row, changes, growing = run(), self.numbers:changes(self.names, point), {}
  for place, change in pairs(changes) do
    local old = change.before and first[place]
    if old and old.list then
      growing[place] = old.list == change.list or nil
    elseif old and not (old.before or lacking[place]) then
      growing[place] = true
    end
  end
  if next(growing) then
    rewind(growing)
    row, changes = run(), self.numbers:changes(self.names, point)
  end
  return row, changes
end

---Keeps each stored value that a point has been given, or puts this process's own back.
---
---An integer that the point did not build on may size what the earlier process made, as `capacity` does. And a variable
---that is still nil may guard a later point's set-up. Those two are kept only if the row has shown that it needs them.
---@param first gpulua.NumberChanges of the point's first run
---@param last gpulua.NumberChanges of its last run, which gets the first run's new entries too
---@param lacking table<string, number>
---@param is_needed boolean
function CarryOver:settle(first, last, lacking, is_needed)
  for place, change in pairs(first) do
    local value = lacking[place]
    if value then
      local is_kept = is_needed or last[place] or change.list or change.after and math.type(value) == "float"
      if not is_kept then
        change.set(change.after)
      end
      self.settled[key_of(place)] = (is_kept or change.before ~= change.after) and true or nil
    elseif change.list or not change.before then
      last[place] = last[place] or change
    end
  end
end

---Looks at the variables after a point, and runs it again if it lacked a stored number.
---@param row gpulua.Row
---@param position integer the point's, in the sweep
---@param run fun(): gpulua.Row runs the point again
---@return gpulua.Row row the one to keep
---@return table<string, number> new values to store with it
function CarryOver:after_point(row, position, run)
  local has_news = self:advance(position)
  local function is_untried(place)
    local is_new = not self.tried[place] and self.stored[key_of(place)] ~= nil
    self.tried[place] = self.tried[place] or is_new or nil
    return is_new
  end
  local changes = self.numbers:changes(self.names, row.point, self.has_stored and is_untried or nil, has_news)
  local lacking = self.has_stored and not native.fault() and self:lacking(changes, row)
  if lacking then
    local first, first_row = changes, row
    row, changes = self:rerun(first, lacking, row.point, run)
    self:settle(first, changes, lacking, differ(first_row, row))
  end
  local new = {}
  for place, change in pairs(changes) do
    self.tried[place] = self.has_stored or nil
    new[key_of(place)] = change.before ~= change.after and math.abs(change.after) < math.huge and change.after or nil
  end
  return row, new
end

---@param reached gpulua.Variables as a sweep begins
---@param names table<string, boolean> of those that its points change, which the caller keeps up to date
---@param history table<integer, table<string, any>> what each point of an earlier process left, by position
---@param sweep string
---@return gpulua.CarryOver
function carry_over.new(reached, names, history, sweep)
  local self = { numbers = numbers.new(reached), names = names, history = history, sweep = sweep, position = 0 }
  self.has_stored, self.stored, self.sole, self.settled, self.tried = next(history) ~= nil, {}, {}, {}, {}
  for _, values in pairs(history) do
    for key, value in pairs(values) do
      self.sole[key] = self.sole[key] == nil and math.type(value) == "float" and value
    end
  end
  return setmetatable(self, CarryOver)
end

return carry_over
