-- gpu.measure and gpu.compare. C takes the samples; this checks what was asked, and adds rates and warnings.
local check = require "gpulua.util.check"
local counter_cache = require "gpulua.api.counter_cache"
local measurement = require "gpulua.results.measurement"
local native = require "gpulua.native"
local printed_comparison = require "gpulua.views.printed.comparison"
local printed_measurement = require "gpulua.views.printed.measurement"
local run_session = require "gpulua.api.run_session"
local warnings = require "gpulua.api.warnings"

local measure = {}

---The steps of gpu.explain inside a measurement. Both get the results, which have an `inspection` on a GPU.
---@class gpulua.Inspector
---@field after_tracing fun(results: table[]) on a GPU only
---@field before_counting fun(results: table[]): string[], string[]? gives the events, and the metrics of launches

-- C checks the keys of METHOD. A candidate of gpu.compare may have its own value for those of OWN.
local METHOD =
  { "timer", "cache", "replay", "batch", "precision", "max_time", "samples", "warmup", "duty", "shared", "energy" }
local OWN = { "bytes", "flops", "items", "reset" }
local KEYS = { "bytes", "flops", "items", "reset", "peak", "counters", "context", table.unpack(METHOD) }

---@param value any
---@param what string
local function check_amount(value, what)
  if value ~= nil and (type(value) ~= "number" or not (value >= 0 and value < math.huge)) then
    check.fail("%s must be a finite number of at least 0, got %s", what, native.describe(value))
  end
end

---@param own { bytes: number?, flops: number?, items: number?, reset: gpulua.Body|false|nil }
local function check_own(own)
  check_amount(own.bytes, "bytes")
  check_amount(own.flops, "flops")
  check_amount(own.items, "items")
  if own.reset then
    native.check_body(own.reset, "reset")
  end
end

---@param options gpulua.MeasureOptions?
---@return gpulua.MeasureOptions
local function check_options(options)
  native.check_keys(options, KEYS)
  options = options or {}
  check_own(options)
  check.list(options.counters, "string", "counters")
  local peak = options.peak
  if peak and (type(peak) ~= "number" or not (peak > 0 and peak < math.huge)) then
    check.fail("peak must be bytes per second above 0, or false for none, got %s", native.describe(peak))
  end
  return options
end

---@param body any
---@return boolean
local function is_recording(body)
  local metatable = type(body) == "table" and debug.getmetatable(body)
  return metatable and rawget(metatable, "__recording") or false
end

---Returns the context to measure in: the option's, else that of a body which has one, else the selected one.
---@param candidates gpulua.Candidate[]
---@param options { context: gpulua.Context? }
---@return gpulua.Context
function measure.context_for(candidates, options)
  if options.context ~= nil then
    if getmetatable(options.context) ~= "context" then
      check.fail("context must be a context, got %s", native.describe(options.context))
    end
    return options.context
  end
  for _, candidate in ipairs(candidates) do
    if type(candidate[2]) == "userdata" or is_recording(candidate[2]) then
      return candidate[2].context
    end
  end
  return gpu.context()
end

---@param result table
---@param candidate gpulua.Candidate
---@param options gpulua.MeasureOptions
---@param device gpulua.Device
local function add_rates(result, candidate, options, device)
  result.bytes, result.flops = candidate.bytes or options.bytes, candidate.flops or options.flops
  result.bandwidth = result.bytes and result.bytes / result.median
  result.flop_rate = result.flops and result.flops / result.median
  result.items = candidate.items or options.items
  result.item_rate = result.items and result.items / result.median
  if result.bandwidth and options.peak ~= false then
    result.peak = options.peak or device.peak_bandwidth
    result.peak_fraction = result.peak and result.bandwidth / result.peak
  end
end

---Adds the work per joule, and the ratio to the first candidate's energy. The candidates were measured apart, so their
---relative errors add in quadrature.
---@param result table with its amounts
---@param first table? in a comparison
local function add_energy_rates(result, first)
  for name, amount in pairs(measurement.energy_rates) do
    result[name] = result[amount] and result[amount] / result.energy
  end
  if first then
    local own, theirs = result.energy_high / result.energy - 1, first.energy_high / first.energy - 1
    local ratio, spread = result.energy / first.energy, result == first and 0 or math.sqrt(own ^ 2 + theirs ^ 2)
    result.energy_ratio, result.energy_ratio_high = ratio, ratio * (1 + spread)
    result.energy_ratio_low = ratio / (1 + spread)
  end
end

---Returns the time in which a body would equal the best point of the search that is under way, if there is one.
---@param options gpulua.MeasureOptions
---@return number?
local function time_to_beat(options)
  local best = run_session.current.to_beat
  local own, theirs = best and options[best.amount], best and best.values[best.amount]
  return best and (not best.amount and best.values.median or own and theirs and best.values.median * own / theirs)
end

---@param candidates gpulua.Candidate[]
---@param options gpulua.MeasureOptions
---@param inspector gpulua.Inspector?
---@return gpulua.Comparison[]
---@return table<string, string> missing for each counter that could not be read, the reason
local function sample(candidates, options, inspector)
  run_session.current:check_arguments()
  local context, bodies, resets, method = measure.context_for(candidates, options), {}, {}, {}
  local recorded = {}
  for i, candidate in ipairs(candidates) do
    bodies[i], resets[i] = candidate[2], (candidate.reset == nil and options or candidate).reset
    recorded[i] = is_recording(bodies[i]) or nil
  end
  local is_back_to_back = options.replay == "batch" or options.replay == "graph" or options.batch ~= nil
    or (options.energy or false) ~= false
  local _ <close> = next(recorded)
    and require("gpulua.api.recording.bodies").substitute(bodies, resets, recorded, is_back_to_back)
  for _, key in ipairs(METHOD) do
    method[key] = options[key]
  end
  method.to_beat = not (candidates[2] or inspector) and time_to_beat(options) or nil
  local missing, events, own = {}, native.extra_counters(), options.counters or {}
  table.move(own, 1, #own, #events + 1, events)
  ---@param results table[]
  ---@return gpulua.Session?
  ---@return string[]? for_launches
  local function open_session(results)
    local further, for_launches = {}, nil
    if inspector then
      further, for_launches = inspector.before_counting(results)
    end
    table.move(further, 1, #further, #events + 1, events)
    local session = events[1] and counter_cache.get(context, events)
    missing = session and session.missing or missing
    return session, not missing[further[1]] and for_launches or nil
  end
  local _ <close> = counter_cache.GUARD
  if options.timer == "wall" then
    counter_cache.close() -- an idle session adds a little to the host's cost of a launch
  end
  local counts, after_tracing = events[1] or inspector, inspector and inspector.after_tracing
  local results = native.measure(context, bodies, resets, method, counts and open_session, after_tracing)
  for i, result in ipairs(results) do
    result.device, result.duty = context.device.id, options.duty ~= 1 and options.duty or nil
    result.restored = result.restored or recorded[i] and resets[i] and true or nil
    result.real = result.user and result.mean
    add_rates(result, candidates[i], options, context.device)
    if result.energy then
      add_energy_rates(result, candidates[2] and results[1])
    end
    result.warnings = warnings.about(result, options, context, missing)
    result.operations, result.kernels, result.why_ungated, result.may_be_slowed = nil, nil, nil, nil
    result.different = result.ratio_low and (result.ratio_low > 1 or result.ratio_high < 1)
    setmetatable(result, printed_measurement)
  end
  local session = run_session.current
  session.measurements, session.last_median = session.measurements + 1, results[1].median
  return results, missing
end

---As gpu.compare, but it also traces and samples each body, for gpu.explain.
---@param candidates gpulua.Candidate[]
---@param options gpulua.MeasureOptions
---@param inspector gpulua.Inspector
---@return gpulua.Comparison[]
---@return table<string, string> missing
function measure.inspect(candidates, options, inspector)
  return sample(candidates, check_options(options), inspector)
end

---@param body gpulua.Body
---@param options gpulua.MeasureOptions?
---@return gpulua.Measurement
function measure.measure(body, options)
  native.check_body(body, "the body")
  local result = sample({ { "", body } }, check_options(options))[1]
  result.ratio, result.ratio_low, result.ratio_high, result.different = nil, nil, nil, nil
  return result
end

---@param candidate gpulua.Candidate
---@param position integer
local function check_candidate(candidate, position)
  if type(candidate[1]) ~= "string" then
    check.fail('candidate %d must be { "name", body }, but begins with %s', position, native.describe(candidate[1]))
  end
  native.check_body(candidate[2], ("the body of '%s'"):format(candidate[1]))
  check.named_keys(candidate, 2, OWN)
  check_own(candidate)
end

---@param candidates gpulua.Candidate[]
function measure.check_candidates(candidates)
  local places = {}
  for i, candidate in ipairs(check.list(candidates, "table", "candidates")) do
    check_candidate(candidate, i)
    if places[candidate[1]] then
      check.fail("two candidates are named '%s'", candidate[1])
    end
    places[candidate[1]] = true
  end
  if not next(places) then
    check.fail('there are no candidates: give a list such as { { "old", body }, { "new", body } }')
  end
end

---@param candidates gpulua.Candidate[]
---@param options gpulua.MeasureOptions?
---@return table<string, gpulua.Comparison>
function measure.compare(candidates, options)
  measure.check_candidates(candidates)
  local named = {}
  for i, result in ipairs((sample(candidates, check_options(options)))) do
    named[candidates[i][1]] = result
  end
  return setmetatable(named, printed_comparison)
end

return measure
