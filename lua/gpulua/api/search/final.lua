-- The final of a search. The best of many figures is likely to be a lucky one, so the leaders run again, in turns, and
-- each keeps the median of its new runs.
local metric = require "gpulua.results.metric"
local points = require "gpulua.api.points"
local ranking = require "gpulua.results.ranking"
local records = require "gpulua.results.records"

local final = {}

local ROUNDS, MAX_HEATS = 5, 3
-- Another heat follows if a point that has not run again is this far ahead of the winner.
local LEAD = 0.03
-- Under a time budget, no further round begins after this share of it.
local MAX_TIME_SHARE = 0.1

---@class gpulua.Final
---@field plan gpulua.Plan
---@field tried gpulua.Trials
---@field runs table<gpulua.Row, gpulua.Row[]> of the rows that have run again
---@field deadline number

---Returns the run that stands for a row: one that was not ok, or else the median, or the worse of two medians.
---@param self gpulua.Final
---@param row gpulua.Row
---@return gpulua.Row
local function outcome_of(self, row)
  local runs = self.runs[row] or { row }
  table.sort(runs, function(a, b)
    return self.tried:cost_of(a) < self.tried:cost_of(b)
  end)
  return metric.value(runs[#runs], self.plan.info.metric) and runs[#runs // 2 + 1] or runs[#runs]
end

---Runs each of some rows' points once. Returns the rows that are still ok, and whether any figure has changed.
---@param self gpulua.Final
---@param entrants gpulua.Row[]
---@return gpulua.Row[] with the first one last, for the next round
---@return boolean
local function run_round(self, entrants)
  local plan, chosen, left, has_changed = self.plan, {}, {}, false
  for i, row in ipairs(entrants) do
    chosen[i], plan.key_of[row.point] = row.point, records.key(plan.info.name, row.point)
  end
  local next_row = points.runner(plan, chosen, "final")
  for _, row in ipairs(entrants) do
    require("gpulua.views.progress").say("measuring the best points again")
    local again = next_row(plan.position + 1)
    plan.session.channel.notify("idle")
    points.check_fault()
    table.insert(self.runs[row], again)
    left[#left + 1] = again.status == "ok" and row or nil
    has_changed = has_changed or self.tried:cost_of(again) ~= self.tried:cost_of(row)
  end
  table.insert(left, table.remove(left, 1))
  return left, has_changed
end

---Runs some rows' points in rounds. One round is enough for figures that come out exactly as before.
---@param self gpulua.Final
---@param entrants gpulua.Row[]
local function run_heat(self, entrants)
  for _, row in ipairs(entrants) do
    self.runs[row] = {}
  end
  for round = 1, ROUNDS do
    local has_changed
    self.plan.round = round
    entrants, has_changed = run_round(self, entrants)
    self.plan.round = nil
    if not entrants[1] or round == 1 and not has_changed or gpu.now() > self.deadline then
      break
    end
  end
end

---Returns the row that has done best in its new runs, and its cost.
---@param self gpulua.Final
---@param ranked gpulua.Row[]
---@return gpulua.Row?
---@return number
local function winner_of(self, ranked)
  local winner, least = nil, math.huge
  for _, row in ipairs(ranked) do
    local cost = self.runs[row] and self.tried:cost_of(outcome_of(self, row)) or math.huge
    if cost < least then
      winner, least = row, cost
    end
  end
  return winner, least
end

---@param self gpulua.Final
---@param ranked gpulua.Row[] the best first
local function run_heats(self, ranked)
  local count, entered, winner, least = self.plan.search.finalists, 0, nil, math.huge
  for heat = 1, MAX_HEATS do
    local challenger = ranked[entered + 1]
    local is_ahead = challenger and (not winner or self.tried:cost_of(challenger) < least - LEAD * math.abs(least))
    if not is_ahead or heat > 1 and winner and gpu.now() > self.deadline then
      break
    end
    local entrants = table.move(ranked, entered + 1, math.min(#ranked, entered + count), 1, {})
    entered, entrants[#entrants + 1] = entered + #entrants, winner
    run_heat(self, entrants)
    winner, least = winner_of(self, ranked)
  end
end

---Holds a search's final, unless one has followed its last row, and gives the leaders their new values.
---@param plan gpulua.Plan
---@param tried gpulua.Trials
function final.hold(plan, tried)
  local settings = plan.search --[[@as gpulua.SearchSettings]]
  local ranked = tried.better and ranking.sorted(tried.rows, plan.info.metric, tried.better) or {}
  if not ranked[2] or settings.finalists == 0 or ranking.is_settled(tried.rows) or plan.watch and plan.watch.stale then
    return
  end
  local self = { plan = plan, tried = tried, runs = {} }
  self.deadline = gpu.now() + MAX_TIME_SHARE * (settings.seconds or math.huge)
  run_heats(self, ranked)
  local finals, now = {}, tried.rows[#tried.rows].elapsed or 0
  for _, row in ipairs(ranked) do
    if self.runs[row] then
      local outcome = outcome_of(self, row)
      row.status, row.values, row.reason = outcome.status, outcome.values, outcome.reason
      finals[#finals + 1], row.repeats, row.repeated_at = row, #self.runs[row], now
    end
  end
  plan.session:add_finals(finals)
end

return final
