-- gpu.sweep, gpu.skip and gpu.best: which points run, in what order, and the rows that they come to.
local axes = require "gpulua.api.axes"
local check = require "gpulua.util.check"
local direction = require "gpulua.results.direction"
local sweep_info = require "gpulua.results.sweep_info"
local metric = require "gpulua.results.metric"
local native = require "gpulua.native"
local points = require "gpulua.api.points"
local records = require "gpulua.results.records"
local results = require "gpulua.api.run_session"

local sweep = { skip = points.skip }

local KEYS = { "name", "axes", "where", "prepare", "run", table.unpack(sweep_info.KEYS) }

---@class gpulua.Plan
---@field spec gpulua.Sweep
---@field view gpulua.Layout
---@field device string
---@field points table<string, any>[] this shard's, of those that `where` lets through
---@field keys string[] of the same points
---@field all string[] the keys of every shard's points
---@field missing integer[] the places in those two lists of the points that have no row yet

---@param spec any
local function check_spec(spec)
  check.type(spec, "table", "the description of the sweep")
  native.check_keys(spec, KEYS)
  check.type(spec.run, "function", "run")
  check.optional(spec.where, "function", "where")
  check.optional(spec.prepare, "function", "prepare")
  if native.outbox() or native.in_body() then
    check.fail("gpu.sweep cannot run in a parallel_for worker or in a body that is measured or captured")
  elseif results.in_sweep then
    check.fail("a sweep cannot run inside another; give the outer one more axes")
  end
end

---@param spec gpulua.Sweep
---@return gpulua.Plan
local function make_plan(spec)
  local overrides, view = require "gpulua.api.overrides", sweep_info.new(spec.name, spec, {})
  local space = axes.space(spec.axes, overrides.values)
  overrides.check_known(view.name)
  view.axes, view.widths = space.names, require("gpulua.results.row_text").widths(space.values, view.units)
  local known = results.layouts[view.name]
  if known and known.metric ~= view.metric then
    check.fail("an earlier sweep named '%s' goes by %s; give this one another name", view.name, known.metric)
  end
  sweep_info.share_direction(known, view)
  results.check_units(view)
  local device, chosen, keys, seen = sweep_info.device(spec.device).id, {}, {}, {}
  for index = 1, space.count do
    if not spec.where or spec.where(space:point(index)) then
      local point = space:point(index)
      local key = records.key(view.name, point)
      if seen[key] then
        local fail = overrides.touches(space.names) and check.refuse or check.fail
        fail("the axes of '%s' give the point %s twice", view.name, native.json(point))
      end
      results.check_unused(key, device)
      chosen[#chosen + 1], keys[#keys + 1], seen[key] = point, key, true
    end
  end
  local plan = { spec = spec, view = view, device = device, points = {}, keys = {}, all = keys, missing = {} }
  for i, place in ipairs(require("gpulua.results.shard").places(results.shard, keys)) do
    plan.points[i], plan.keys[i] = chosen[place], keys[place]
  end
  return plan
end

---@param spec gpulua.Sweep
---@return gpulua.Row[]
function sweep.sweep(spec)
  check_spec(spec)
  local plan, live, rows = make_plan(spec), require "gpulua.views.live", {}
  native.sync_all()
  if native.fault() then
    check.fail("the sweep cannot start, because earlier %s", native.fault())
  end
  local earlier = not results.layouts[plan.view.name] and results.link.earlier
  local hash = results.shard.count > 1 and native.hash(plan.view.name .. "\n" .. table.concat(plan.all, "\n")) or nil
  if earlier and earlier:has_drifted(plan.view.name, plan.all, hash) then
    results.link.admit()
    results.link.reject(("the axes of '%s' have changed"):format(plan.view.name))
  end
  if hash then
    results.plan(plan.view.name, #plan.all, hash)
  end
  results.layouts[plan.view.name], results.in_sweep = plan.view, true
  local _ <close> = setmetatable({}, {
    __close = function()
      results.in_sweep = false
      require("gpulua.api.counter_cache").let_go()
      results.link.tell("idle")
      require("gpulua.views.progress").clear()
    end,
  })
  for place, key in ipairs(plan.keys) do
    rows[place] = results.recall(key, plan.device, not spec.device) or false
    plan.missing[#plan.missing + 1] = not rows[place] and place or nil
  end
  local next_row = points.runner(plan)
  for place, key in ipairs(plan.keys) do
    if rows[place] then
      live.show(rows[place], plan.view)
    else
      rows[place] = next_row()
      results.add(key, rows[place], plan.view, true)
      if native.fault() then
        check.fail("the sweep needs a new process after that fault, which the REPL and --in-process do not allow")
      end
    end
  end
  live.sum_up(rows, plan.view, #plan.all)
  return rows
end

---@param rows gpulua.Row[]
---@param options { metric: string?, better: gpulua.Direction? }?
---@return gpulua.Row?
function sweep.best(rows, options)
  check.type(rows, "table", "rows")
  native.check_keys(options, { "metric", "better" })
  for i, row in ipairs(check.list(rows, "table", "rows")) do
    check.type(row.values, "table", ("rows[%d].values"):format(i))
  end
  local name, better = sweep_info.goal(options or {})
  local view = rows[1] and results.layout_of(rows[1]) or sweep_info.read { name = rows[1] and rows[1].sweep or "rows" }
  name = name or view.metric
  better = better or direction.of(view, name, rows)
  if not better and metric.first(rows, name) then
    check.fail("%s", direction.refusal(view, name, "pass better to gpu.best"))
  end
  return better and metric.best(rows, name, better)
end

return sweep
