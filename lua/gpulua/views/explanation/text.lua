-- What gpu.explain found, as text that ends with its verdict.
local card = require "gpulua.views.card"
local cpp_names = require "gpulua.util.cpp_names"
local diagnosis = require "gpulua.analysis.explain.diagnosis"
local metrics = require "gpulua.analysis.explain.metrics"
local line = require "gpulua.views.printed.line"
local source = require "gpulua.views.explanation.source"
local strings = require "gpulua.util.strings"

local explanation = {}

local figure, list = card.figure, card.list
local UNITS_SHOWN, KERNELS_SHOWN, NAME_WIDTH = 4, 12, 80

---@param value number?
---@param format string with %s for the percentage
---@return string?
local function share(value, format)
  return value and format:format(diagnosis.percent(value))
end

---@param access gpulua.Accesses?
---@return string?
local function sectors(access)
  local ideal = access and access.ideal and ("ideally %.1f"):format(access.ideal)
  return access and list(("%.1f sectors per request"):format(access.sectors_per_request), ideal)
end

---@param kernel gpulua.ExplainedKernel?
---@return string?
local function launch(kernel)
  local format = "%d x %d threads, %d registers each, %s of shared memory a block"
  return kernel and format:format(kernel.blocks, kernel.threads, kernel.registers, figure(kernel.shared_bytes, "B"))
end

---@param found gpulua.Occupancy?
---@return string?
local function occupancy(found)
  local possible = found and share(found.theoretical, "%s possible, limited by " .. found.limit)
  return found and list(share(found.achieved, "%s achieved"), possible)
end

---@param found gpulua.Explanation
---@return string?
local function roofline(found)
  if not found.roof then
    return found.flops == 0 and "it has no place there, doing no floating-point arithmetic" or nil
  end
  local side = found.roof < found.peak_flop_rate and "memory" or "compute"
  return list(
    figure(found.intensity, "FLOP/B"),
    share(found.flop_rate / found.roof, "at %s of the " .. side .. " roof"),
    figure(found.peak_flop_rate / found.peak, "FLOP/B", "ridge at %s")
  )
end

---@param found gpulua.Explanation
---@return string?
local function useful(found)
  local part = found.useful_fraction
  local against = part and part > 1.1 and ("%.1f times what DRAM moved, since caches held the rest"):format(part)
  return found.useful_bytes and list(figure(found.useful_bandwidth, "B/s"), figure(found.useful_bytes, "B"),
    against or share(part, "%s of what DRAM moved"))
end

---@param found gpulua.Explanation|gpulua.KernelRow
---@return { [1]: string, [2]: string|false|nil }[]
local function facts_of(found)
  local busiest, of_peak = {}, share(found.flop_fraction, ("%%s of the %s peak"):format(found.precision))
  for i, entry in ipairs(diagnosis.ranked(found)) do
    busiest[i] = i <= UNITS_SHOWN and share(entry.share, diagnosis.UNITS[entry.unit]:gsub("^the ", "") .. " %s") or nil
  end
  local traffic = figure(found.bytes, "B", "%s to and from DRAM")
  local facts = {
    { "launch", launch(found.kernel) },
    { "memory", list(figure(found.bandwidth, "B/s"), share(found.peak_fraction, "%s of the peak"), traffic) },
    { "useful", useful(found) },
    { "compute", list(figure(found.flop_rate, "FLOP/s"), of_peak) },
    { "items", figure(found.item_rate, "items/s") },
    { "busiest", table.concat(busiest, ", ") },
    { "hit rates", list(share(found.l1_hit_rate, "L1 %s"), share(found.l2_hit_rate, "L2 %s")) },
    { "global loads", sectors(found.loads) },
    { "global stores", sectors(found.stores) },
    { "bank conflicts", list(figure(found.bank_conflicts), share(found.conflict_fraction, "%s of the cycles")) },
    { "spills", figure(found.spill_bytes, "B", "%s to and from local memory") },
    { "occupancy", occupancy(found.occupancy) },
    { "active threads", found.active_lanes and ("%.1f of 32 in a warp"):format(found.active_lanes) },
    { "roofline", roofline(found) },
  }
  for i, stall in ipairs(found.stalls or {}) do
    local text = share(stall.share, "%s " .. stall.reason .. ": waiting for " .. metrics.STALLS[stall.reason])
    facts[#facts + 1] = { i == 1 and "stalls" or "", (stall.share >= 0.02 or i == 1) and text }
  end
  return facts
end

---@param kernels gpulua.KernelRow[]
---@return string
local function table_of(kernels)
  local rows, names = { { "", "share", "time", "launches", "bottleneck", "kernel" } }, {}
  for i = 1, math.min(#kernels, KERNELS_SHOWN) do
    names[i] = strings.printable(kernels[i].name)
  end
  local short = cpp_names.shorten_all(names, 56)
  for i, name in ipairs(names) do
    local row = kernels[i]
    rows[i + 1] = { "", share(row.share, "%s"), figure(row.time, "s"), tostring(row.launches), row.bottleneck or "-" }
    table.insert(rows[i + 1], short[name])
  end
  local rest = #kernels > #names and ("\n  and %d more"):format(#kernels - #names) or ""
  return table.concat(strings.aligned(rows), "\n") .. rest
end

---@param found gpulua.Explanation
---@param timer string? to name in place of its own
---@return string
function explanation.conditions(found, timer)
  return list("timer " .. (timer or found.timer), "cache " .. found.cache, found.restored and "inputs restored")
end

---@param found gpulua.Explanation
---@return string
function explanation.place(found)
  return ("%s (%s)"):format(line.place(found), gpu.device(found.device).name)
end

---@param name string
---@return string
local function shorten(name)
  return cpp_names.shorten(strings.printable(name), NAME_WIDTH)
end

---Of several kernels it shows a table, and then the figures of the longest, or the body's if those are all there is.
---@param found gpulua.Explanation
---@return string
function explanation.of(found)
  local longest = found.kernels and found.kernels[2] and found.kernels[1]
  local facts = facts_of(longest and longest.bottleneck and longest or found)
  for _, warning in ipairs(found.warnings) do
    facts[#facts + 1] = { "warning", warning }
  end
  local heading = ("%s on %s: "):format(shorten(found.name), explanation.place(found))
  local launches = found.kernels and not longest and found.kernels[1].launches or 1
  local time = figure(found.median, "s", launches > 1 and "%s for " .. launches .. " launches" or nil)
  heading = heading .. list(time, explanation.conditions(found))
  local parts = {}
  if longest then
    local whole = { { "useful", useful(found) }, { "items", figure(found.item_rate, "items/s") } }
    parts = { card.of(heading, longest.bottleneck and whole or {}), table_of(found.kernels) }
    heading = not longest.bottleneck and "all together:"
      or ("%s%s: %s"):format(shorten(longest.name), longest.launches > 1 and ", its longest launch" or "",
        figure(longest.median, "s"))
  end
  parts[#parts + 1] = card.of(heading, facts)
  parts[#parts + 1] = found.lines and source.top_lines(found)
  parts[#parts + 1] = strings.printable(found.verdict)
  return table.concat(parts, "\n")
end

return explanation
