-- Runs a sweep's `prepare` on workers, for a batch of points at a time.
local native = require "gpulua.native"
local outcomes = require "gpulua.api.points.outcomes"
local seeds = require "gpulua.api.rerun.seeds"

local batches = {}

-- A batch has this many points for each worker. No point is measured while one is prepared, so compilers cannot
-- disturb a time.
local ROUNDS = 4
-- Workers get a new copy of what `prepare` reaches for each batch, and that may grow with the sweep. So the batches
-- double while that costs more than their work and than this for each point, unless their buffers exceed these bytes.
local MAX_OVERHEAD_SECONDS, MAX_GROWING_BYTES = 25e-6, 16 << 20

---@return integer
function batches.first_size()
  return ROUNDS * native.cpus()
end

---Runs `prepare` for each point, on workers.
---@param plan gpulua.Plan
---@param batch gpulua.Point[]
---@return gpulua.Outcome outcome of the whole batch; if that is ok, its result lists the points' outcomes
local function prepare(plan, batch)
  local action, drawn, keys = assert(plan.spec.prepare), plan.seeds, {} -- workers get a copy of what they reach
  for i, point in ipairs(batch) do
    keys[i] = plan.key_of[point]
  end
  return outcomes.attempt(gpu.parallel_for, 1, #batch, function(i)
    seeds.switch(drawn, "prepare " .. keys[i])
    local started, outcome = gpu.now(), outcomes.attempt(action, batch[i])
    outcome.seconds = gpu.now() - started
    return outcome
  end)
end

---Sets the size of the next batch. The first batch also starts the workers, so its time says nothing.
---@param plan gpulua.Plan
---@param results gpulua.Outcome[]
---@param seconds number that the batch took
---@param bytes integer that it allocated
local function size_next_batch(plan, results, seconds, bytes)
  local work = 0
  for _, outcome in ipairs(results) do
    work = work + outcome.seconds
  end
  local is_slow = #results == plan.batch_size and seconds - work > math.max(work, #results * MAX_OVERHEAD_SECONDS)
  local size = plan.batch_size or batches.first_size()
  plan.batch_size = bytes > MAX_GROWING_BYTES and batches.first_size() or is_slow and 2 * size or size
end

---Returns the outcomes of preparing a batch. If the batch fails as a whole there are none, and its points will be
---prepared one at a time.
---@param plan gpulua.Plan
---@param waiting gpulua.Point[]
---@param first integer the place among those at which the batch begins
---@return gpulua.Outcome[]
function batches.prepare(plan, waiting, first)
  local batch = table.move(waiting, first, first - 1 + (plan.batch_size or batches.first_size()), 1, {})
  plan.session.channel.notify(("prepare %d %d"):format(#batch, (#batch - 1) // native.cpus() + 1))
  local started, allocated, outcome = gpu.now(), native.allocated(), prepare(plan, batch)
  local seconds, synced = gpu.now() - started, pcall(native.sync_all)
  local fault = native.fault()
  if fault then
    plan.session.channel.restart(fault)
    error(fault, 0)
  elseif synced and outcome.status == "ok" then
    size_next_batch(plan, outcome.result, seconds, native.allocated() - allocated)
    return outcome.result
  end
  plan.session.prepare_singly = #batch
  return {}
end

---@param plan gpulua.Plan
---@param point gpulua.Point
---@return gpulua.Outcome
function batches.prepare_alone(plan, point)
  local outcome = prepare(plan, { point })
  return outcome.status == "ok" and outcome.result[1] or { status = "failed", result = "prepare: " .. outcome.result }
end

return batches
