-- gpu.explain: one measurement with the counters and samples that tell why a kernel is no faster, and what they say.
local check = require "gpulua.util.check"
local conclusion = require "gpulua.analysis.explain.conclusion"
local findings = require "gpulua.analysis.explain.findings"
local kernel_rows = require "gpulua.analysis.explain.kernel_rows"
local listings = require "gpulua.api.explain.listings"
local measure = require "gpulua.api.measure"
local metrics = require "gpulua.analysis.explain.metrics"
local native = require "gpulua.native"
local printed_explanation = require "gpulua.views.printed.explanation"
local printed_explanations = require "gpulua.views.printed.explanations"
local run_session = require "gpulua.api.run_session"

local explain = {}

local KEYS = { "bytes", "flops", "items", "reset", "cache", "timer", "shared", "context", "name", "quiet" }
local PREFIX = "cuda:::"

-- Whether the last body could not be sampled. Then no listing is started before it is known to be needed.
local was_refused = false

---What a measurement has gathered for its explanations.
---@class gpulua.Gathered
---@field results gpulua.Explanation[]
---@field names string[] of the metrics
---@field why_uncounted string? the reason, if nothing was counted

---Returns the metrics to count, and sets each inspection's `to_count`.
---@param results { inspection: gpulua.Inspection }[]
---@param names string[] all that the GPU has
---@return string[]
local function plan_counts(results, names)
  local all_sampled, any_graph = true, false
  for _, result in ipairs(results) do
    local inspection = result.inspection
    all_sampled, any_graph = all_sampled and inspection.samples ~= nil, any_graph or inspection.has_graph == true
    inspection.to_count = kernel_rows.launches_to_count(inspection)
  end
  return metrics.needed(names, all_sampled, any_graph)
end

---Measures the bodies, and then traces, samples and counts each.
---@param candidates gpulua.Candidate[]
---@param method gpulua.MeasureOptions
---@return gpulua.Gathered
local function gather(candidates, method)
  local gathered, pending <close> = {}, listings.new()
  local results, missing = measure.inspect(candidates, method, {
    after_tracing = function(results)
      for _, result in ipairs(not (was_refused or native.outbox()) and results or {}) do
        pending:start(result.inspection)
      end
    end,
    before_counting = function(results)
      for _, result in ipairs(results) do
        result.inspection = result.inspection or { launches = {} }
        was_refused = not result.inspection.samples
        if not was_refused then
          pending:start(result.inspection)
        end
      end
      local names, why_not = metrics.on(method.context.device)
      gathered.names, gathered.why_uncounted = plan_counts(results, names), why_not
      local events = {}
      for i, name in ipairs(gathered.names) do
        events[i] = PREFIX .. name
      end
      return events, events[1] and { metrics.DURATION, table.unpack(gathered.names) }
    end,
  })
  pending:finish()
  gathered.results = results --[[@as gpulua.Explanation[] ]]
  gathered.why_uncounted = gathered.why_uncounted or missing[PREFIX .. gathered.names[1]]
  return gathered
end

---Uses the kernel timer unless another is given, or a body has child launches, which that one cannot see.
---@param candidates gpulua.Candidate[]
---@param method gpulua.MeasureOptions
---@return gpulua.Gathered
local function gather_with_best_timer(candidates, method)
  if not method.timer then
    method.timer = "kernel"
    local ok, gathered = pcall(gather, candidates, method)
    if ok then
      return gathered
    elseif not tostring(gathered):find("which the kernel timer cannot see", 1, true) then
      error(gathered, 0)
    end
    method.timer = "events"
  end
  return gather(candidates, method)
end

---Gives the counters Nsight Compute's names, and drops the warnings about single ones, since one reason covers all.
---@param found gpulua.Explanation
---@param gathered gpulua.Gathered
local function adopt_counters(found, gathered)
  for _, name in ipairs(not gathered.why_uncounted and gathered.names or {}) do
    found.counters[name], found.counters[PREFIX .. name] = found.counters[PREFIX .. name], nil
  end
  for i = #found.warnings, 1, -1 do
    if found.warnings[i]:find("^counters: " .. PREFIX) then
      table.remove(found.warnings, i)
    end
  end
end

---@param candidates gpulua.Candidate[]
---@param options gpulua.ExplainOptions
---@return gpulua.Explanation[]
local function explain_all(candidates, options)
  local context = measure.context_for(candidates, options)
  local method = { context = context, samples = 7, cache = options.cache or "clean", peak = false }
  for _, key in ipairs { "timer", "reset", "shared", "bytes", "flops", "items" } do
    method[key] = options[key]
  end
  local gathered = gather_with_best_timer(candidates, method)
  for _, found in ipairs(gathered.results) do
    local inspection = rawget(found, "inspection")
    rawset(found, "inspection", nil)
    adopt_counters(found, gathered)
    found.useful_bytes, found.bytes, found.bandwidth = found.bytes, nil, nil
    conclusion.add(found, inspection, findings.limits_of(context.device, found.sm_count), gathered.why_uncounted)
    if not found.kernel and found.device ~= "host" then
      local text = "attributes: only the kernel timer gives them, so too few threads or low occupancy cannot be told"
      table.insert(found.warnings, text)
    end
    setmetatable(found, printed_explanation)
  end
  return gathered.results
end

---@param body gpulua.Body
---@param options gpulua.ExplainOptions
---@return gpulua.Explanation
local function explain_one(body, options)
  native.check_body(body, "the body")
  local found = explain_all({ { "", body } }, options)[1] --[[@as table]]
  found.ratio, found.ratio_low, found.ratio_high, found.different = nil, nil, nil, nil
  found.name = options.name or found.kernel and found.kernel.name or "the body"
  return found
end

---@param candidates gpulua.Candidate[]
---@param options gpulua.ExplainOptions
---@return table<string, gpulua.Explanation>
local function explain_several(candidates, options)
  if options.name then
    check.fail("name is for a single body: each of several has its name in the list")
  end
  measure.check_candidates(candidates)
  local named = {}
  for i, found in ipairs(explain_all(candidates, options)) do
    found.name, found.place, named[candidates[i][1]] = candidates[i][1], i, found
  end
  return setmetatable(named, printed_explanations)
end

---@param body gpulua.Body|gpulua.Candidate[]
---@param options gpulua.ExplainOptions?
---@return gpulua.Explanation|table<string, gpulua.Explanation>
function explain.explain(body, options)
  native.check_keys(options, KEYS)
  options = options or {}
  check.optional(options.name, "string", "name")
  check.optional(options.quiet, "boolean", "quiet")
  local metatable = type(body) == "table" and debug.getmetatable(body)
  local is_list = type(body) == "table" and not (metatable and rawget(metatable, "__call"))
  local found = (is_list and explain_several or explain_one)(body --[[@as any]], options)
  local session = run_session.current
  if options.quiet == false or not (options.quiet or session.in_sweep or native.outbox()) then
    session.printed = found
    io.stdout:write(tostring(found), "\n")
  end
  return found
end

return explain
