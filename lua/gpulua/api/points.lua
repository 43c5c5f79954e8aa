-- Evaluates a sweep's points: prepares them on workers, runs them, and turns whatever each one does into a row.
local batches = require "gpulua.api.points.batches"
local check = require "gpulua.util.check"
local strings = require "gpulua.util.strings"
local sweep_info = require "gpulua.results.sweep_info"
local measurement = require "gpulua.results.measurement"
local native = require "gpulua.native"
local outcomes = require "gpulua.api.points.outcomes"
local records = require "gpulua.results.records"
local seeds = require "gpulua.api.rerun.seeds"

local points = {}

-- Collecting after every point would take quadratic time in a long sweep, so once collections are slow they are spaced
-- out. Large buffers are still freed soon, since the collector is told their size.
local CHEAP_COLLECTION, FREE_SECONDS, PAUSE_PER_SECOND_SPENT = 1e-3, 0.2, 10

---@param plan gpulua.Plan
---@param point table
---@param prepared any
---@return table values
local function values_of(plan, point, prepared)
  local values = plan.spec.run(point, prepared)
  if type(values) ~= "table" then
    check.fail("run must return a measurement or a table of values, but returned %s", native.describe(values))
  end
  local device = measurement.is_one(values) and values.device and sweep_info.device(values.device).id
  if device and plan.spec.device and device ~= plan.device then
    check.fail("the measurement ran on %s, but the sweep's device is %s", device, plan.device)
  end
  return records.named(values, "values")
end

---Waits for a point's queued work. If that faults, the point fails, even if the script caught the error.
---@param channel gpulua.Channel
---@param outcome gpulua.Outcome
---@return gpulua.Outcome
local function await_work(channel, outcome)
  local synced, problem = pcall(native.sync_all)
  local fault = native.fault()
  if fault then
    local reason = outcome.status == "failed" and outcome.result:find(fault, 1, true) and outcome.result or fault
    channel.restart(reason)
    return { status = "failed", result = reason }
  end
  return not synced and outcome.status ~= "failed" and { status = "failed", result = problem } or outcome
end

---Collects the handles that a point has left open, unless collecting has become too slow to do after every point.
---@param collection { due: number, spent: number }
---@param before integer how many objects there were before the point
local function collect_handles(collection, before)
  local started = gpu.now()
  if native.release() > before and started >= collection.due then
    collectgarbage()
    native.release()
    local spent = gpu.now() - started
    collection.spent = collection.spent + spent
    local is_cheap = spent < CHEAP_COLLECTION or collection.spent < FREE_SECONDS
    collection.due = is_cheap and 0 or gpu.now() + PAUSE_PER_SECOND_SPENT * spent
  end
end

---Runs one point, and fills in its row.
---@param plan gpulua.Plan
---@param row gpulua.Row
---@param batch gpulua.Outcome[] of the points that are prepared and have not run; this point takes the first
---@param place integer the point's, among those of this run
local function run_point(plan, row, batch, place)
  local session, objects, outcome = plan.session, native.release(), table.remove(batch, 1)
  local message = ("point %d %s %s"):format(place, plan.device, plan.key_of[row.point]) -- starts the clock of --timeout
  if not outcome and plan.spec.prepare then
    session.channel.notify(message)
    outcome = batches.prepare_alone(plan, row.point)
  end
  outcome = outcome or { status = "ok" }
  session.channel.notify(message)
  session.prepare_singly = math.max(0, session.prepare_singly - 1)
  if outcome.status == "ok" then
    seeds.switch(plan.seeds, plan.key_of[row.point] .. (plan.round or ""))
    outcome = outcomes.attempt(values_of, plan, records.plain(row.point, "point"), outcome.result)
  end
  outcome = await_work(session.channel, outcome)
  collect_handles(session.collection, plan.spec.prepare and 0 or objects)
  row.status, row.values = outcome.status, outcome.status == "ok" and outcome.result or {}
  row.reason = outcome.status ~= "ok" and strings.to_utf8(outcome.result) or nil
  row.device = measurement.is_one(row.values) and row.values.device or plan.device
  if row.status == "failed" and not native.fault() and require("gpulua.api.rerun.transient").matches(row.reason) then
    local format = "the sweep stops at %s, for a reason that may pass; --resume tries that point again: %s"
    check.fail(format, require("gpulua.results.row_text").label(row, plan.info), row.reason)
  end
end

---Returns a function that prepares and runs the next of some points, and gives its row without recording it.
---@param plan gpulua.Plan
---@param waiting gpulua.Point[]
---@param phase string? a message that tells the supervisor what to record if one of them ends the process
---@return fun(position: integer): gpulua.Row takes the point's place among those of this run
function points.runner(plan, waiting, phase)
  local session, info, stale, done, batch = plan.session, plan.info, plan.watch and plan.watch.stale, 0, {}
  session:flush()
  session.channel.notify("sweep " .. sweep_info.record(info):sub(1, -2) .. (phase and "\n" .. phase or ""))
  return function(position)
    done = done + 1
    local point = waiting[done]
    local row = { sweep = info.name, point = point, device = plan.device, status = "failed", values = {} }
    if stale then
      row.reason = stale
      return row
    elseif plan.spec.prepare and not batch[1] and session.prepare_singly == 0 then
      batch = batches.prepare(plan, waiting, done)
    end
    run_point(plan, row, batch, position)
    return not plan.watch and row or plan.watch:after_point(row, position, function()
      local again = { sweep = info.name, point = point }
      run_point(plan, again, {}, position)
      return again
    end)
  end
end

---Fails if a point has faulted the CUDA context, and no new process has taken over.
function points.check_fault()
  if native.fault() then
    check.fail("the sweep needs a new process after that fault, which the REPL and --in-process do not allow")
  end
end

---Records a new row of a sweep. The stored rows that follow from that sweep go first, since they were made without it.
---@param plan gpulua.Plan
---@param row gpulua.Row
function points.record(plan, row)
  local session, previous = plan.session, plan.session.previous
  if previous and not previous.has_gained then
    previous.has_gained = true
    previous:note_point()
    session:retract(previous:take_outdated())
  end
  session:add_row(plan.key_of[row.point], row, plan.info, true)
  points.check_fault()
end

---Ends the run if a sweep's points are not those of the earlier run. In a shard, records which they are.
---@param plan gpulua.Plan
---@param keys string[] of its points; for a search, of the stored rows that are among them
---@param hash string? in a shard, of what decides every shard's points
function points.check_plan(plan, keys, hash)
  local session, name = plan.session, plan.info.name
  if session.previous and not plan.continues and session.previous:has_drifted(name, keys, hash) then
    session.channel.check_settings()
    session.channel.refuse(("the axes of '%s' have changed"):format(name))
  elseif hash then
    session:add_plan(name, plan.total, hash)
  end
end

---Returns the row that an earlier process made for each point, or false; and the points that have none.
---@param plan gpulua.Plan
---@param chosen gpulua.Point[]
---@return (gpulua.Row|false)[] rows
---@return gpulua.Point[] missing
local function recall(plan, chosen)
  local session, rows, missing = plan.session, {}, {}
  for i, point in ipairs(chosen) do
    local row = session:recall(plan.key_of[point], plan.device, not plan.spec.device)
    rows[i], missing[#missing + 1] = row or false, not row and point or nil
    if row then
      session.previous:note_point(row)
      plan.any_recalled = plan.any_recalled or row ~= (session.restart or {}).row
    end
  end
  return rows, missing
end

---Where some points stand among all those that this run has of a sweep.
---@class gpulua.Part
---@field before integer how many come before them
---@field count integer of all
---@field hidden boolean? whether their stored rows are not to be printed

---Returns a row for each point, in the same order. A row that an earlier process made is recalled; any other point is
---prepared, run and recorded. Every row is printed.
---@param plan gpulua.Plan
---@param chosen gpulua.Point[] some of the plan's
---@param part gpulua.Part?
---@return gpulua.Row[]
function points.evaluate(plan, chosen, part)
  local session, info, rows, missing = plan.session, plan.info, recall(plan, chosen)
  local progress, next_row = require "gpulua.views.progress", missing[1] and points.runner(plan, missing)
  part = part or { before = 0, count = #chosen }
  local done, started, later = 0, gpu.now(), part.count - part.before - #chosen
  for i, point in ipairs(chosen) do
    if not rows[i] then
      local left = done > 0 and (gpu.now() - started) / done * (#missing - done + later)
      progress.show(point, info, part.before + i, part.count, left)
      rows[i], done = next_row(part.before + i), done + 1
      points.record(plan, rows[i] --[[@as gpulua.Row]])
    elseif not part.hidden then
      session:live_table():show(rows[i] --[[@as gpulua.Row]], info)
    end
  end
  return rows --[[@as gpulua.Row[] ]]
end

return points
