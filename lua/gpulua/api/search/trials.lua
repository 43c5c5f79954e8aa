-- One problem's search: it proposes a batch of points, has them evaluated, and goes on until its budget is spent.
--
-- A batch follows from the seed and from the rows before it alone. So a new process can take up a search in the middle
-- of a batch, and goes on as the old one would have.
local check = require "gpulua.util.check"
local dimensions = require "gpulua.api.search.dimensions"
local direction = require "gpulua.results.direction"
local measurement = require "gpulua.results.measurement"
local metric = require "gpulua.results.metric"
local model = require "gpulua.api.search.model"
local native = require "gpulua.native"
local points = require "gpulua.api.points"
local random = require "gpulua.api.search.random"
local records = require "gpulua.results.records"
local settings = require "gpulua.api.search.settings"

local trials = {}

-- A batch has at least this many points where they are prepared. It grows to this share of the points so far.
local MIN_PREPARED, BATCH_SHARE = 8, 1 / 8
-- A space with more points than this for each of the budget's is taken to be larger than the budget, unseen.
local MAX_LOOKS_PER_POINT = 100

---@class gpulua.Trials
---@field rows gpulua.Row[] in the order in which they were made
---@field package origin number the time at which the search would have begun, had it all run in this process
---@field package plan gpulua.Plan
---@field package settings gpulua.SearchSettings
---@field package space gpulua.Choices
---@field package list gpulua.Trial[] one for each row
---@field package number integer among the searches of its name
---@field package is_plain boolean? whether each ok row of this process is the one measurement of its point
---@field package best gpulua.Trial?
---@field better gpulua.Direction? once a row has a figure
local Trials = {}
Trials.__index = Trials

---Returns a row's figure as a cost: lower is better, and infinite stands for none.
---@param row gpulua.Row
---@return number
function Trials:cost_of(row)
  local info = self.plan.info
  local value = metric.value(row, info.metric)
  self.better = self.better or value and direction.of(info, info.metric, { row })
  if value and not self.better then
    check.fail("%s", direction.refusal(info, info.metric, "give it no budget"))
  end
  return not value and math.huge or self.better == "lower" and value + 0.0 or -(value + 0.0)
end

---@param row gpulua.Row
function Trials:add(row)
  local positions = assert(dimensions.locate(row.point, self.space.dimensions))
  local trial = { key = self.space:key(positions), row = row, cost = self:cost_of(row) }
  self.rows[#self.rows + 1], self.list[#self.list + 1] = row, trial
  self.best = self.best and self.best.cost <= trial.cost and self.best or trial
end

---Shows the rows of earlier processes, and starts the clock where they left it.
---@param plan gpulua.Plan
---@param space gpulua.Choices
---@param stored gpulua.Row[]
---@return gpulua.Trials
function trials.new(plan, space, stored)
  local self = setmetatable({ plan = plan, settings = plan.search, space = space, rows = {}, list = {} }, Trials)
  local chosen, elapsed = {}, 0
  for i, row in ipairs(stored) do
    chosen[i], plan.key_of[row.point] = row.point, records.key(plan.info.name, row.point)
    elapsed = math.max(elapsed, row.elapsed or 0)
  end
  for _, row in ipairs(points.evaluate(plan, chosen)) do
    self:add(row)
  end
  self.origin, self.number = gpu.now() - elapsed, (plan.session.searches[plan.info.name] or 0) + 1
  plan.session.searches[plan.info.name] = self.number
  return self
end

---Returns how many points the batch has that begins after so many. The number of CPUs counts only under a time budget,
---so that a budget of points gives the same ones on every machine.
---@param before integer
---@return integer
function Trials:batch_size(before)
  local least = self.plan.spec.prepare and math.max(MIN_PREPARED, self.settings.seconds and native.cpus() or 0) or 1
  return self.settings.batch or math.min(settings.MAX_BATCH, math.max(least, math.floor(BATCH_SHARE * before)))
end

---Returns the first few of some points that have not been tried.
---@param keys string[]
---@param before integer how many of the trials the space knows of
---@param wanted integer
---@return gpulua.Point[]
function Trials:untried(keys, before, wanted)
  local plan, space, chosen = self.plan, self.space, {}
  for i = before + 1, #self.list do
    space.tried[self.list[i].key] = true
  end
  for _, key in ipairs(keys) do
    if #chosen < wanted and not space.tried[key] then
      local point = space:point(space:positions(key))
      chosen[#chosen + 1], plan.key_of[point] = point, records.key(plan.info.name, point)
      plan.session:check_unused(plan.key_of[point], plan.device)
    end
  end
  return chosen
end

---Returns the points that the current batch still lacks, as far as the budget goes.
---@param before integer how many points came before the batch
---@return gpulua.Point[]
function Trials:propose(before)
  local size, draw = self:batch_size(before), random.new(self.settings.seed, before)
  local keys = self.settings.strategy == "random" and self.space:draw(draw, size, 0)
    or model.propose(self.space, self.list, before, size, draw)
  return self:untried(keys, before, math.min(before + size, self.settings.points or math.maxinteger) - #self.list)
end

---@return boolean
function Trials:is_spent()
  local last, budget = self.rows[#self.rows], self.settings
  return #self.rows >= (budget.points or settings.MAX_POINTS)
    or (last and last.elapsed or 0) >= (budget.seconds or math.huge)
end

---Lets gpu.measure give up on the next point once it is far behind the best. That takes a `run` which has always
---returned its one measurement as it was, since any other might be a baseline.
---@param row gpulua.Row the last one
---@param measurements integer how many its point has made
function Trials:set_time_to_beat(row, measurements)
  if row.status == "ok" and self.is_plain ~= false then
    self.is_plain = measurements == 1 and row.values.median == self.plan.session.last_median
  end
  local values, name = self.best.row.values, self.plan.info.metric
  local is_time = name == "median" and self.better == "lower" or measurement.rates[name] and self.better == "higher"
  local is_plain = self.is_plain and measurement.is_one(values) and is_time
  self.plan.session.to_beat = is_plain and { values = values, amount = measurement.rates[name] } or nil
end

---Runs the points of one batch, until the budget is spent.
---@param chosen gpulua.Point[]
function Trials:run(chosen)
  local plan, session, budget = self.plan, self.plan.session, self.settings
  local next_row = chosen[1] and points.runner(plan, chosen, ("search %d %a"):format(self.number, self.origin))
  for _, point in ipairs(chosen) do
    local count, elapsed, measured = #self.rows, gpu.now() - self.origin, session.measurements
    local left = budget.seconds and math.max(0, budget.seconds - elapsed)
      or count > 0 and elapsed / count * (budget.points - count)
    require("gpulua.views.progress").show(point, plan.info, count + 1, budget.points, left)
    plan.position = plan.position + 1
    local row = next_row(plan.position)
    row.search, row.elapsed = self.number, gpu.now() - self.origin
    points.record(plan, row)
    self:add(row)
    self:set_time_to_beat(row, session.measurements - measured)
    if self:is_spent() then
      break
    end
  end
end

---Returns the keys of all points, if the budget covers them. Then there is nothing to choose.
---@return string[]?
function Trials:all_within_budget()
  local budget = self.settings.points or 0
  local is_small = budget > 0 and self.space.is_listable and self.space.size <= MAX_LOOKS_PER_POINT * budget
  local keys = is_small and self.space:draw(random.new(self.settings.seed, 0), budget + 1, 0)
  return keys and #keys <= budget and keys or nil
end

---@return boolean is_spent false if no point was left to try
function Trials:spend_budget()
  local before, all = 0, self:all_within_budget()
  if all then
    self:run(self:untried(all, 0, #all))
  end
  while not (all or self:is_spent()) do
    while before + self:batch_size(before) <= #self.list do
      for i = before + 1, before + self:batch_size(before) do
        self.space.tried[self.list[i].key] = true
      end
      before = before + self:batch_size(before)
    end
    local chosen = self:propose(before)
    if not chosen[1] then
      break
    end
    self:run(chosen)
  end
  self.plan.session.to_beat = nil
  return self:is_spent()
end

return trials
