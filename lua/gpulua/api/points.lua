-- Running a sweep's points: preparing them on workers, and turning whatever each one does into a row.
local check = require "gpulua.util.check"
local strings = require "gpulua.util.strings"
local sweep_info = require "gpulua.results.sweep_info"
local measurement = require "gpulua.results.measurement"
local native = require "gpulua.native"
local records = require "gpulua.results.records"
local results = require "gpulua.api.run_session"

local points = {}

-- A batch has this many points for each worker. No point is measured while one is prepared, so compilers cannot
-- disturb a time.
local ROUNDS = 4
-- Collecting after every point would take quadratic time in a long sweep. Large buffers do not wait for this, since
-- the collector is told their size.
local CHEAP_COLLECTION, FREE_SECONDS, PAUSE_PER_SECOND_SPENT = 1e-3, 0.2, 10

local SKIP = {
  __tostring = function(skip)
    return ("gpu.skip is for the run or prepare function of a sweep (%s)"):format(skip.gpulua_skip)
  end,
}

---@param reason string?
function points.skip(reason)
  check.optional(reason, "string", "the reason")
  error(setmetatable({ gpulua_skip = reason or "no reason was given" }, SKIP))
end

---@class gpulua.Outcome
---@field status "ok"|"skipped"|"failed"
---@field result any the reason, unless it is ok

---@type gpulua.Outcome
local UNPREPARED = { status = "ok" }

---Workers call this too.
---@param action function
---@param ... any
---@return gpulua.Outcome
function points.attempt(action, ...)
  local ok, result = pcall(action, ...)
  local skipped = not ok and type(result) == "table" and rawget(result, "gpulua_skip")
  return {
    status = ok and "ok" or skipped and "skipped" or "failed",
    result = not ok and (skipped or check.error_text(result)) or result,
  }
end

---@param plan gpulua.Plan
---@param first integer among the missing points
---@param last integer
---@return gpulua.Outcome outcome whose result lists the points' own, if the workers could be used
local function prepare(plan, first, last)
  local action, batch = assert(plan.spec.prepare), {}
  for i = first, last do
    batch[#batch + 1] = plan.points[plan.missing[i]]
  end
  return points.attempt(gpu.parallel_for, 1, #batch, function(i)
    return points.attempt(action, batch[i])
  end)
end

---A batch that goes wrong as a whole is left to be prepared one point at a time.
---@param plan gpulua.Plan
---@param first integer
---@param ready table<integer, gpulua.Outcome> gets the batch's
local function prepare_batch(plan, first, ready)
  local count = math.min(#plan.missing - first + 1, ROUNDS * native.cpus())
  results.link.tell(("prepare %d %d"):format(count, (count - 1) // native.cpus() + 1))
  local batch, synced = prepare(plan, first, first + count - 1), pcall(native.sync_all)
  local fault = native.fault()
  if fault then
    results.link.hand_over(fault)
    error(fault, 0)
  elseif synced and batch.status == "ok" then
    table.move(batch.result, 1, count, first, ready)
  else
    results.link.careful = count
  end
end

---@param plan gpulua.Plan
---@param at integer among the missing points
---@return gpulua.Outcome
local function prepare_one(plan, at)
  results.link.tell(("point %s %s"):format(plan.device, plan.keys[plan.missing[at]]))
  local batch = prepare(plan, at, at)
  return batch.status == "ok" and batch.result[1] or { status = "failed", result = "prepare: " .. batch.result }
end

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

---Work that faults is charged to the point that queued it, even if the script caught the error.
---@param outcome gpulua.Outcome
---@return gpulua.Outcome
local function settle(outcome)
  local synced, problem = pcall(native.sync_all)
  local fault = native.fault()
  if fault then
    local reason = outcome.status == "failed" and outcome.result:find(fault, 1, true) and outcome.result or fault
    results.link.hand_over(reason)
    return { status = "failed", result = reason }
  end
  return not synced and outcome.status ~= "failed" and { status = "failed", result = problem } or outcome
end

local collection_due, collecting = 0, 0

---@param before integer how many objects there were before the point
local function release(before)
  local started = gpu.now()
  if native.release() > before and started >= collection_due then
    collectgarbage()
    native.release()
    local spent = gpu.now() - started
    collecting = collecting + spent
    local is_cheap = spent < CHEAP_COLLECTION or collecting < FREE_SECONDS
    collection_due = is_cheap and 0 or gpu.now() + PAUSE_PER_SECOND_SPENT * spent
  end
end

---@param plan gpulua.Plan
---@return fun(): gpulua.Row next_row runs the next missing point
function points.runner(plan)
  local link, progress, view = results.link, require "gpulua.views.progress", plan.view
  local done, ready, started = 0, {}, gpu.now()
  return function()
    local at = done + 1
    local place = plan.missing[at]
    local row = { sweep = view.name, point = plan.points[place], device = plan.device, status = "ok" }
    if at == 1 then
      results.begin()
      link.tell("sweep " .. sweep_info.record(view):sub(1, -2))
    end
    progress.show(row, view, place, #plan.keys, done > 0 and (gpu.now() - started) / done * (#plan.missing - done))
    if plan.spec.prepare and not ready[at] and link.careful == 0 then
      prepare_batch(plan, at, ready)
    end
    local objects = native.release()
    local outcome = ready[at] or plan.spec.prepare and prepare_one(plan, at) or UNPREPARED
    link.tell(("point %s %s"):format(plan.device, plan.keys[place]))
    done, ready[at], link.careful = at, nil, math.max(0, link.careful - 1)
    if outcome.status == "ok" then
      outcome = points.attempt(values_of, plan, records.plain(row.point, "point"), outcome.result)
    end
    outcome = settle(outcome)
    release(plan.spec.prepare and 0 or objects)
    row.status, row.values = outcome.status, outcome.status == "ok" and outcome.result or {}
    row.reason = outcome.status ~= "ok" and strings.to_utf8(outcome.result) or nil
    row.device = measurement.is_one(row.values) and row.values.device or plan.device
    return row
  end
end

return points
