-- gpu.sweep, gpu.skip and gpu.best: which points run, and in what order. points.lua runs them.
local axes = require "gpulua.api.axes"
local check = require "gpulua.util.check"
local direction = require "gpulua.results.direction"
local sweep_info = require "gpulua.results.sweep_info"
local listing = require "gpulua.api.rerun.listing"
local metric = require "gpulua.results.metric"
local native = require "gpulua.native"
local overrides = require "gpulua.api.overrides"
local points = require "gpulua.api.points"
local records = require "gpulua.results.records"
local run_session = require "gpulua.api.run_session"
local seeds = require "gpulua.api.rerun.seeds"
local shard = require "gpulua.results.shard"

local sweep = { skip = require("gpulua.api.points.outcomes").skip }

local KEYS = { "name", "axes", "where", "prepare", "run", table.unpack(sweep_info.KEYS) }

---@class gpulua.Plan
---@field session gpulua.RunSession
---@field spec gpulua.Sweep
---@field info gpulua.SweepInfo
---@field device string
---@field lister gpulua.Lister?
---@field batch_size integer? how many points are prepared together; nil until the first have been
---@field space gpulua.Space
---@field points gpulua.Point[] all that `where` lets through, in every shard
---@field indices integer[] of those, in the space
---@field total integer how many those are
---@field seeds gpulua.Seeds
---@field watch gpulua.Watch? unless no other process can go on from this one's rows
---@field any_recalled boolean? whether an earlier process has run any of its points
---@field key_of table<gpulua.Point, string>
---@field continues boolean whether this process has had a sweep or a row of this name before

---@alias gpulua.Point table<string, any>

---Picks some of a plan's points, has them evaluated in one call or in many, and returns the sweep's rows. A restart
---runs the script again, so what a strategy picks may depend only on its seed and on the rows that it gets.
---@alias gpulua.Strategy fun(plan: gpulua.Plan, evaluate: gpulua.Evaluate): gpulua.Row[]
---@alias gpulua.Evaluate fun(points: gpulua.Point[], part: gpulua.Part?): gpulua.Row[]

---@param spec any
local function check_spec(spec)
  check.type(spec, "table", "the description of the sweep")
  native.check_keys(spec, KEYS)
  check.type(spec.run, "function", "run")
  check.optional(spec.where, "function", "where")
  check.optional(spec.prepare, "function", "prepare")
  if native.outbox() or native.in_body() then
    check.fail("gpu.sweep cannot run in a parallel_for worker or in a body that is measured or captured")
  elseif run_session.current.in_sweep then
    check.fail("a sweep cannot run inside another; give the outer one more axes")
  end
end

---Returns a sweep's plan, with no points listed yet.
---@param session gpulua.RunSession
---@param spec gpulua.Sweep
---@param inherited gpulua.Listing?
---@return gpulua.Plan
local function make_plan(session, spec, inherited)
  local info = sweep_info.new(spec.name, spec, {})
  local space = inherited and axes.restore(inherited.space)
    or axes.space(spec.axes, function(name, values)
      return overrides.values(session, name, values)
    end)
  for _, name in ipairs(space.names) do
    session.axis_names[name] = true
  end
  local notice = overrides.unused(session, info.name)
  if notice then
    check.notice("%s", notice)
  end
  info.axes = space.names
  info.widths = inherited and inherited.widths or require("gpulua.results.row_text").widths(space.values, info.units)
  local known = session.sweeps[info.name]
  if known and known.metric ~= info.metric then
    check.fail("an earlier sweep named '%s' goes by %s; give this one another name", info.name, known.metric)
  end
  sweep_info.share_direction(known, info)
  session:check_units(info)
  local plan = { session = session, spec = spec, info = info, space = space, points = {}, indices = {}, key_of = {} }
  plan.device, plan.continues = sweep_info.device(spec.device).id, known ~= nil
  return plan
end

---Lists a sweep's points, and checks that each can have a row.
---@param plan gpulua.Plan
local function list_points(plan)
  local session, spec, info, space, seen = plan.session, plan.spec, plan.info, plan.space, {}
  for index = 1, space.count do
    if not spec.where or spec.where(space.point(index)) then
      local point = space.point(index)
      local key = records.key(info.name, point)
      if seen[key] then
        space.fail("the axes of '%s' give the point %s twice", info.name, native.json(point))
      end
      session:check_unused(key, plan.device)
      plan.points[#plan.points + 1], plan.key_of[point], seen[key] = point, key, true
      plan.indices[#plan.points] = index
    end
  end
end

---Evaluates every point of this run's shard, in order. Shards and the check for changed axes are here because they
---need a fixed list of points.
---@type gpulua.Strategy
local function full_grid(plan, evaluate)
  local session, name, keys, chosen = plan.session, plan.info.name, {}, {}
  for i, point in ipairs(plan.points) do
    keys[i] = plan.key_of[point]
  end
  local share = session.shard or shard.WHOLE
  local hash = share.count > 1 and native.hash(name .. "\n" .. table.concat(keys, "\n")) or nil
  if session.previous and not plan.continues and session.previous:has_drifted(name, keys, hash) then
    session.channel.check_settings()
    session.channel.refuse(("the axes of '%s' have changed"):format(name))
  elseif hash then
    session:add_plan(name, #keys, hash)
  end
  local indices = {}
  for i, place in ipairs(shard.places(share, keys)) do
    chosen[i], indices[i] = plan.points[place], plan.indices[place]
  end
  listing.send(plan, indices)
  return evaluate(chosen)
end

---Runs a sweep with a strategy.
---@param spec gpulua.Sweep
---@param strategy gpulua.Strategy
---@return gpulua.Row[]
function sweep.search(spec, strategy)
  check_spec(spec)
  local session = run_session.current
  session:check_arguments()
  local lister = listing.begin(session, spec)
  local inherited = lister and lister.inherited
  local plan = make_plan(session, spec, inherited)
  plan.lister, plan.seeds, session.sweep_count = lister, seeds.draw(session.seed ~= nil), session.sweep_count + 1
  seeds.switch(plan.seeds, "where")
  if not inherited then
    list_points(plan)
  end
  plan.total = inherited and inherited.total or #plan.points
  native.sync_all()
  if native.fault() then
    check.fail("the sweep cannot start, because earlier %s", native.fault())
  end
  local watch <close> = session.outputs and require("gpulua.api.rerun.staleness").watch(plan)
  plan.watch, session.sweeps[plan.info.name], session.in_sweep = watch, plan.info, true
  local _ <close> = setmetatable({}, {
    __close = function()
      session.in_sweep = false
      seeds.switch(plan.seeds, "after")
      require("gpulua.api.counter_cache").close()
      session.channel.notify("idle")
      require("gpulua.views.progress").clear()
    end,
  })
  local rows = (inherited and listing.strategy(inherited) or strategy)(plan, function(chosen, part)
    return points.evaluate(plan, chosen, part)
  end)
  session:live_table():sum_up(rows, plan.info, plan.total)
  if plan.watch then
    plan.watch:finish()
  end
  return rows
end

---@param spec gpulua.Sweep
---@return gpulua.Row[]
function sweep.sweep(spec)
  return sweep.search(spec, full_grid)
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
  local first = rows[1] or {}
  local info = run_session.current:info_of(first) or sweep_info.read { name = first.sweep or "rows" }
  name = name or info.metric
  better = better or direction.of(info, name, rows)
  if not better and metric.first(rows, name) then
    check.fail("%s", direction.refusal(info, name, "pass better to gpu.best"))
  end
  return better and metric.best(rows, name, better)
end

return sweep
