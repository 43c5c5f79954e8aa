-- The strategy of a sweep with a budget: one search for each problem, in turn. It first takes up the rows that earlier
-- processes have made, so a restart or --resume goes on where they left off.
local axes = require "gpulua.api.axes"
local check = require "gpulua.util.check"
local choices = require "gpulua.api.search.choices"
local dimensions = require "gpulua.api.search.dimensions"
local final = require "gpulua.api.search.final"
local native = require "gpulua.native"
local points = require "gpulua.api.points"
local random = require "gpulua.api.search.random"
local records = require "gpulua.results.records"
local row_text = require "gpulua.results.row_text"
local shard = require "gpulua.results.shard"
local trials = require "gpulua.api.search.trials"

local search = {}

---The values of the axes of `over` that one search is for.
---@class gpulua.Problem
---@field space gpulua.Choices
---@field stored gpulua.Row[] its rows from earlier processes, in the order in which they were made

---Lists the problems, in the script's order.
---@param plan gpulua.Plan
---@param free gpulua.Dimension[]
---@param over gpulua.Dimension[]
---@return table<integer|string, gpulua.Problem> in order, and by their positions as text
local function problems_of(plan, free, over)
  local count, problems = 1.0, {}
  for _, dimension in ipairs(over) do
    count = count * dimension.size
  end
  if count > axes.MAX_POINTS then
    plan.space.fail("the axes of over multiply to %.15g problems, and the limit is %d", count, axes.MAX_POINTS)
  end
  for index = 0, math.tointeger(count) - 1 do
    local point, rest = {}, index
    for i = #over, 1, -1 do
      for _, name in ipairs(over[i].names) do
        point[name] = plan.space.values[name][rest % over[i].size + 1]
      end
      rest = rest // over[i].size
    end
    local positions = assert(dimensions.locate(point, over))
    local space = choices.new(free, function()
      return dimensions.fill({}, over, positions)
    end, plan.spec.where, plan.session.shard or shard.WHOLE)
    problems[index + 1] = { space = space, stored = {} }
    problems[table.concat(positions, " ")] = problems[index + 1]
  end
  return problems
end

---@param space gpulua.Choices
---@param row gpulua.Row
---@return boolean
local function has_row(space, row)
  local positions = dimensions.locate(row.point, space.dimensions)
  return positions ~= nil and native.json(space:point(positions)) == native.json(row.point) and space:allows(positions)
end

---Gives each problem the stored rows that are its points.
---@param plan gpulua.Plan
---@param problems table<integer|string, gpulua.Problem>
---@param over gpulua.Dimension[]
---@return string[] keys of those rows
local function find_stored(plan, problems, over)
  local previous, keys = plan.session.previous, {}
  for _, row in ipairs(previous and previous:untaken(plan.info.name, plan.device, not plan.spec.device) or {}) do
    local own = dimensions.locate(row.point, over)
    local problem = own and problems[table.concat(own, " ")]
    local key = records.key(row.sweep, row.point)
    if problem and has_row(problem.space, row) and not keys[key] then
      table.insert(problem.stored, row)
      keys[#keys + 1], keys[key] = key, true
    end
  end
  return keys
end

---Fails if `where` lets no point through, in any problem or shard.
---@param plan gpulua.Plan
---@param free gpulua.Dimension[]
---@param over gpulua.Dimension[]
local function check_not_empty(plan, free, over)
  local all = table.move(over, 1, #over, #free + 1, table.move(free, 1, #free, 1, {}))
  local whole = choices.new(all, function() return {} end, plan.spec.where, shard.WHOLE)
  if not whole:draw(random.new(0, 0), 1, 0)[1] then
    local looked = whole.is_listable and "" or (", of %d that were drawn"):format(choices.MAX_MISSES)
    plan.space.fail("'where' lets no point of '%s' through%s", plan.info.name, looked)
  end
end

---Says why a search has ended with some of its budget left, unless it has simply tried every point.
---@param plan gpulua.Plan
---@param space gpulua.Choices
---@param count integer of its rows
local function tell_if_short(plan, space, count)
  local label = row_text.label({ sweep = plan.info.name, point = space.problem() }, plan.info)
  if not space.is_listable then
    check.notice("%s: the search ends after %d points, since 'where' has refused %d others in a row", label, count,
      choices.MAX_MISSES)
  elseif count == 0 and space.shard.count == 1 then
    check.notice("%s: 'where' lets no point through", label)
  end
end

---@type gpulua.Strategy
function search.run(plan)
  local free, over = dimensions.of(plan.space, plan.info)
  local problems, rows = problems_of(plan, free, over), {}
  local keys, is_sharded = find_stored(plan, problems, over), problems[1].space.shard.count > 1
  local hash = is_sharded and native.hash(native.json { plan.info.name, plan.space.values, plan.info.over }) or nil
  points.check_plan(plan, keys, hash)
  plan.position = #keys
  if not keys[1] then
    check_not_empty(plan, free, over)
  end
  for _, problem in ipairs(problems) do
    local tried = trials.new(plan, problem.space, problem.stored)
    if not tried:spend_budget() then
      tell_if_short(plan, problem.space, #tried.rows)
    end
    final.hold(plan, tried)
    table.move(tried.rows, 1, #tried.rows, #rows + 1, rows)
  end
  return rows
end

return search
