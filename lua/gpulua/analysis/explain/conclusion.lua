-- Turns a measurement, its counters and what was traced and sampled into an explanation. It touches no GPU.
local blame = require "gpulua.analysis.explain.blame"
local diagnosis = require "gpulua.analysis.explain.diagnosis"
local excerpts = require "gpulua.analysis.explain.excerpts"
local findings = require "gpulua.analysis.explain.findings"
local kernel_profile = require "gpulua.analysis.explain.kernel_profile"
local kernel_rows = require "gpulua.analysis.explain.kernel_rows"
local metrics = require "gpulua.analysis.explain.metrics"
local source_lines = require "gpulua.analysis.explain.source_lines"
local speedup = require "gpulua.analysis.explain.speedup"
local verdict = require "gpulua.analysis.explain.verdict"

local conclusion = {}

-- With fewer samples than this, a kernel's shares would be mostly chance.
local MIN_SAMPLES = 100

---@param inspection gpulua.Inspection
---@param group gpulua.KernelGroup?
---@return gpulua.KernelProfile?
---@return string? why_not
local function profile_of(inspection, group)
  if not inspection.samples then
    return nil, inspection.why_unsampled
  elseif not group or not group.cubin then
    return nil, "CUPTI placed no sample in it"
  end
  local listing = inspection.listings[group.cubin]
  if not listing or listing.problem then
    return nil, listing and listing.problem or "CUPTI did not hand over its machine code"
  end
  local profile = kernel_profile.of(inspection, group.cubin, group.symbol)
  if profile.total < MIN_SAMPLES then
    return nil, ("it is so short that it got only %d samples"):format(profile.total)
  end
  return profile
end

---@param group gpulua.KernelGroup?
---@return gpulua.ExplainedKernel?
local function attributes_of(group)
  local launch = group and group.longest
  return group and launch and {
    name = group.name, blocks = launch.blocks, threads = launch.threads, registers = launch.registers,
    shared_bytes = launch.shared_bytes,
  }
end

---Sets the figures, the bottleneck and the largest gain of a body or of one kernel.
---@param found gpulua.Explanation with its time, its kernel's attributes and any counters
---@param limits gpulua.Limits?
---@param stalls table<string, number>? its samples by reason
---@param profile gpulua.KernelProfile?
---@return gpulua.Diagnosis?
local function diagnose(found, limits, stalls, profile)
  findings.add(found, limits, stalls)
  local diagnosed = diagnosis.of(found, profile)
  found.bottleneck, found.max_speedup = diagnosed and diagnosed.name, diagnosed and speedup.limit(found, diagnosed.name)
  return diagnosed
end

---Returns a kernel's row, with the figures of its longest launch if that was counted by itself.
---@param inspection gpulua.Inspection
---@param group gpulua.KernelGroup
---@param limits gpulua.Limits?
---@param slowed_by "overlap"|"tracing"|false what made the traced launches longer than they are when counted
---@param profile gpulua.KernelProfile? its own, if that has been made
---@return gpulua.KernelRow
---@return gpulua.Diagnosis?
local function row_of(inspection, group, limits, slowed_by, profile)
  local launch = group.longest --[[@as gpulua.TracedLaunch]]
  local nanoseconds = slowed_by and launch.counters and launch.counters[metrics.DURATION]
  local row = { name = group.name, time = group.time, launches = group.launches, kernel = attributes_of(group) }
  row.median, row.counters, row.warnings = nanoseconds and 1e-9 * nanoseconds or launch.time, launch.counters, {}
  if slowed_by == "tracing" then
    row.median = math.min(row.median, launch.time)
    row.time = row.time * row.median / launch.time
  end
  local stalls = inspection.samples and kernel_profile.stalls_of(inspection.samples, group.symbol)
  local diagnosed = diagnose(row, limits, stalls, row.counters and (profile or profile_of(inspection, group)))
  row.counters, row.warnings = nil, nil
  return row, diagnosed
end

---Sets `kernels`. If there are several and they were counted one by one, it returns the first group's diagnosis.
---@param found gpulua.Explanation
---@param inspection gpulua.Inspection
---@param groups gpulua.KernelGroup[]
---@param limits gpulua.Limits?
---@param profile gpulua.KernelProfile? of the longest
---@return gpulua.Diagnosis?
---@return gpulua.KernelRow? row of that group
local function add_kernels(found, inspection, groups, limits, profile)
  if not groups[2] then
    local name, launches = groups[1].name, groups[1].launches
    local only = { name = name, time = found.median, share = 1, launches = launches, bottleneck = found.bottleneck }
    found.kernels = { only --[[@as gpulua.KernelRow]] }
    return nil
  end
  local slowed_by = kernel_rows.overlap(inspection.launches) and "overlap" or found.timer == "events" and "tracing"
  local total, longest = 0, nil
  found.kernels = {}
  for i, group in ipairs(groups) do
    local row, diagnosed = row_of(inspection, group, limits, slowed_by, i == 1 and profile or nil)
    found.kernels[i], total, longest = row, total + row.time, i == 1 and diagnosed or longest
  end
  for _, row in ipairs(found.kernels) do
    row.share = row.time / total
  end
  local first = found.kernels[1]
  if slowed_by == "tracing" then
    table.sort(found.kernels, function(a, b)
      return a.time > b.time or a.time == b.time and a.name < b.name
    end)
  end
  if found.timer == "events" and (slowed_by == "overlap" or not groups[1].longest.counters) then
    table.insert(found.warnings, "tracing: it slowed the kernels, whose own times include that; the total does not")
  end
  return longest, first
end

---Sets `lines`, `instructions` and `excerpts`, and returns the lines' totals.
---@param found gpulua.Explanation
---@param profile gpulua.KernelProfile
---@param listing gpulua.Listing
---@return gpulua.LineTotals[]
local function add_lines(found, profile, listing)
  local totals, instructions = source_lines.of(profile, listing)
  found.lines, found.instructions = {}, instructions
  for i, each in ipairs(totals) do
    found.lines[i] = each.row
  end
  found.excerpts = excerpts.add(listing, found.lines, instructions)
  if listing.why_no_lines then
    table.insert(found.warnings, "lines: the rows are instructions, because " .. listing.why_no_lines)
  end
  return totals
end

---@param found gpulua.Explanation
---@param inspection gpulua.Inspection
---@return string
local function why_not_apart(found, inspection)
  local why = inspection.why_uncounted or inspection.has_graph and "some are in a library's graph"
    or inspection.is_regular and "it comes after too many other launches" or "their order varies, or their context"
  local format = "kernels: the counts cover all %d, and the attributes are those of the longest, since %s"
  return format:format(#found.kernels, why)
end

---Completes an explanation.
---@param found gpulua.Explanation a measurement, with any counters under Nsight Compute's names
---@param inspection gpulua.Inspection
---@param limits gpulua.Limits? nil on the host
---@param why_uncounted string? the reason, if it has no GPU counters
function conclusion.add(found, inspection, limits, why_uncounted)
  local groups = kernel_rows.of(inspection)
  local profile, why_no_lines = profile_of(inspection, groups[1])
  found.kernel = attributes_of(groups[1])
  local stalls = inspection.samples and kernel_profile.stalls_of(inspection.samples)
  local diagnosed = diagnose(found, limits, stalls, not groups[2] and profile or nil)
  local of_longest, longest
  if found.kernel then
    of_longest, longest = add_kernels(found, inspection, groups, limits, profile)
  end
  if of_longest and longest then
    diagnosed, found.bottleneck = of_longest, longest.bottleneck
    found.max_speedup = speedup.of_whole(found.median, longest.time, longest.max_speedup)
  elseif found.kernel and groups[2] and not why_uncounted then
    table.insert(found.warnings, why_not_apart(found, inspection))
  end
  if profile and diagnosed then
    blame.add_congestion(profile.instructions, diagnosed.name, diagnosed.utilization)
  end
  local totals = profile and add_lines(found, profile, inspection.listings[groups[1].cubin])
  if inspection.has_graph and not why_uncounted then
    table.insert(found.warnings, "flops: a library launches a graph, in which CUPTI cannot count instructions")
  elseif totals and inspection.cannot_count_instructions then
    table.insert(found.warnings, "lines: they have no sectors or bank conflicts, which CUPTI cannot count on some GPUs,"
      .. " or once the primary context has been closed")
  end
  if why_no_lines and why_no_lines ~= why_uncounted then
    table.insert(found.warnings, "lines: there are none, because " .. why_no_lines)
  end
  found.verdict = verdict.of(found, diagnosed, totals or {}, why_uncounted)
end

return conclusion
