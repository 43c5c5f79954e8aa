-- What a reader of a measurement should know before trusting it. Each warning begins with a word and a colon.
local check = require "gpulua.util.check"
local measurement = require "gpulua.results.measurement"
local records = require "gpulua.results.records"
local units = require "gpulua.util.units"

local warnings = {}

local MAX_NOISE = 0.15

-- The throttle reasons that slow a GPU under load. The other reasons are settings, which hold the clock steady.
local SLOWING =
  { power_cap = true, hardware_slowdown = true, software_thermal = true, hardware_thermal = true, power_brake = true }

-- What the body did to open the gate that holds back a sample's work, by back-end operation.
local UNGATED = {
  stream_finish = "synchronises",
  event_finish = "synchronises",
  context_sync = "synchronises",
  alloc = "allocates",
  free = "frees memory",
  stream_open = "creates a stream",
  module_load = "compiles or loads a kernel",
  kernel_find = "compiles or loads a kernel",
  graph_build = "builds a graph",
  capacity = "queues more work than fits behind it",
  time_limit = "outlasted the gate's time limit",
}

---@param result table
---@param options gpulua.MeasureOptions
---@param warn fun(format: string, ...: any)
local function about_samples(result, options, warn)
  local count = #result.samples
  if result.operations == 0 and result.timer == "events" and result.ungated == 0 then
    warn("empty: the body queued no work, so this is the timer's own cost")
  end
  if result.kernels and result.kernels < result.operations then
    local format = "omitted: %d of the body's %d operations are not kernels, so this timer leaves them out"
    warn(format, result.operations - result.kernels, result.operations)
  end
  -- An explanation, which has an inspection, names its timer instead.
  if options.timer == "kernel" and result.timer == "events" and not result.inspection then
    warn("tracing: the kernel timer slows kernels of many short blocks, so events took the samples")
  elseif result.may_be_slowed then
    warn("tracing: it may have slowed these many short blocks, and a profile or another thread keeps it on")
  end
  if result.why_ungated == "launch_blocking" then
    warn("gate: CUDA_LAUNCH_BLOCKING=1 makes each launch wait, so every sample includes the host's time; unset it")
  elseif (result.ungated or 0) > 0 then
    local why = UNGATED[result.why_ungated] or ("waits in " .. result.why_ungated)
    local format = "gate: %d of %d samples include the host's time to queue the work, because the body %s"
    warn(format, result.ungated, count, why)
  end
  if not result.ci_low and result.stopped_by ~= "hopeless" then
    warn("samples: %d cannot give a 95%% interval, which takes 6", count)
  end
  if result.noise > MAX_NOISE and result.noise * result.median > 4 * result.tick then
    warn("noise: the middle 80%% of the samples span %s of the median", units.format(result.noise, "%"))
  end
  if measurement.has_tail(result) then
    local format = "tail: slow calls, of up to %s, raise the mean to %s, where the median is %s"
    warn(format, units.format(result.max, "s"), units.format(result.mean, "s"), units.format(result.median, "s"))
  end
end

---@param result table
---@param options gpulua.MeasureOptions
---@param warn fun(format: string, ...: any)
local function about_device(result, options, warn)
  if result.shared then
    warn("shared: another process was using the GPU, so the figures may include its work")
  end
  for _, reason in ipairs(result.throttle or {}) do
    if SLOWING[reason] then
      warn("throttled: the GPU reported %s", reason)
    end
  end
  if result.device ~= "host" and not result.throttle then
    local _, why = gpu.device(result.device):sensors()
    warn("sensors: throttling would go unnoticed: %s", why or "NVML does not report it for this GPU")
  end
  if (result.peak_fraction or 0) > 1 then
    local format = "peak: the bandwidth is above the %s peak of %s, so a cache served the data or bytes is too large"
    warn(format, options.peak and "given" or "DRAM", units.format(result.peak, "B/s"))
  end
end

---@param result table
---@param context gpulua.Context
---@param warn fun(format: string, ...: any)
local function about_share(result, context, warn)
  local used = result.sm_count or context.device.sm_count
  if used > context.sm_count then
    local format = "multiprocessors: the driver ran the work on %d, though it granted %d, as it may under MPS"
      .. " or once any code with child launches has been loaded"
    warn(format, used, context.sm_count)
  end
end

---@param result table as C made it, with its rates
---@param options gpulua.MeasureOptions
---@param context gpulua.Context
---@param missing table<string, string> for each counter that could not be read, the reason
---@return string[]
function warnings.about(result, options, context, missing)
  local found = records.list({})
  ---@param format string
  ---@param ... any
  local function warn(format, ...)
    table.insert(found, format:format(...))
  end
  about_samples(result, options, warn)
  about_device(result, options, warn)
  about_share(result, context, warn)
  for _, name in ipairs(check.sorted_keys(missing)) do
    warn("counters: %s is missing: %s", name, missing[name])
  end
  if result.device == "host" and next(result.counters or {}) then
    warn("counters: they count the script's thread, and not those on which the host device works")
  end
  return found
end

return warnings
