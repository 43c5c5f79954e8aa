-- gpu.explain: one measurement with the counters that tell why a kernel is no faster, and what they say.
local check = require "gpulua.util.check"
local diagnosis = require "gpulua.analysis.explain.diagnosis"
local findings = require "gpulua.analysis.explain.findings"
local measure = require "gpulua.api.measure"
local metrics = require "gpulua.analysis.explain.metrics"
local native = require "gpulua.native"
local run_session = require "gpulua.api.run_session"

local explain = {}

local KEYS = { "flops", "items", "reset", "cache", "timer", "shared", "context", "name", "quiet" }
local SHOWN = { __tostring = require("gpulua.views.explanation").text }

---Drops the warnings about single counters, since one reason covers them all, and adds those about attributes.
---@param found gpulua.Explanation
---@param details gpulua.MeasureDetails
local function adjust_warnings(found, details)
  for i = #found.warnings, 1, -1 do
    if found.warnings[i]:find("^counters: cuda:::") then
      table.remove(found.warnings, i)
    end
  end
  if not details.longest and found.device ~= "host" then
    local text = "attributes: only the kernel timer gives them, so too few threads or low occupancy cannot be told"
    table.insert(found.warnings, text)
  elseif (details.kernels or 1) > 1 then
    local format = "kernels: the time and the counts cover all %d, and the attributes are those of the longest"
    table.insert(found.warnings, format:format(details.kernels))
  end
end

---Measures with the kernel timer unless another is given, or the body has child launches, which that one cannot see.
---@param body gpulua.Body
---@param method gpulua.MeasureOptions
---@return gpulua.Measurement
---@return gpulua.MeasureDetails
local function measure_kernels(body, method)
  if not method.timer then
    method.timer = "kernel"
    local ok, measured, details = pcall(measure.with_details, body, method)
    if ok then
      return measured, details
    elseif not tostring(measured):find("which the kernel timer cannot see", 1, true) then
      error(measured, 0)
    end
    method.timer = "events"
  end
  return measure.with_details(body, method)
end

---@param body gpulua.Body
---@param options gpulua.ExplainOptions?
---@return gpulua.Explanation
function explain.explain(body, options)
  native.check_body(body, "the body")
  native.check_keys(options, KEYS)
  options = options or {}
  check.optional(options.name, "string", "name")
  check.optional(options.quiet, "boolean", "quiet")
  local context = measure.context_for({ { "", body } }, options)
  local names, why_not = metrics.on(context.device)
  local events = {}
  for i, name in ipairs(names) do
    events[i] = "cuda:::" .. name
  end
  local measured, details = measure_kernels(body, {
    context = context,
    counters = events,
    samples = 7,
    timer = options.timer,
    cache = options.cache or "clean",
    reset = options.reset,
    shared = options.shared,
    flops = options.flops,
    items = options.items,
  })
  local found = measured --[[@as gpulua.Explanation]]
  for i, name in ipairs(not details.missing[events[1] or ""] and names or {}) do
    found.counters[name], found.counters[events[i]] = found.counters[events[i]], nil
  end
  why_not = why_not or details.missing[events[1]]
  adjust_warnings(found, details)
  found.kernel = details.longest
  found.name = options.name or found.kernel and found.kernel.name or "the body"
  findings.add(found, findings.limits_of(context.device, context.sm_count), not why_not)
  found.bottleneck, found.verdict = diagnosis.of(found, why_not)
  setmetatable(found, SHOWN)
  local session = run_session.current
  if options.quiet == false or not (options.quiet or session.in_sweep or native.outbox()) then
    session.printed = found
    io.stdout:write(tostring(found), "\n")
  end
  return found
end

return explain
