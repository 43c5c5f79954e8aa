-- What gpu.explain found, as text that ends with its verdict.
local card = require "gpulua.views.card"
local diagnosis = require "gpulua.analysis.explain.diagnosis"
local metrics = require "gpulua.analysis.explain.metrics"
local line = require "gpulua.views.printed.line"
local strings = require "gpulua.util.strings"

local explanation = {}

local figure, list = card.figure, card.list
local UNITS_SHOWN = 4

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
---@return { [1]: string, [2]: string|false|nil }[]
local function facts_of(found)
  local busiest, of_peak = {}, share(found.flop_fraction, ("%%s of the %s peak"):format(found.precision))
  for i, entry in ipairs(diagnosis.ranked(found)) do
    busiest[i] = i <= UNITS_SHOWN and share(entry.share, diagnosis.UNITS[entry.unit]:gsub("^the ", "") .. " %s") or nil
  end
  local traffic = figure(found.bytes, "B", "%s to and from DRAM")
  return {
    { "launch", launch(found.kernel) },
    { "memory", list(figure(found.bandwidth, "B/s"), share(found.peak_fraction, "%s of the peak"), traffic) },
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
end

---@param found gpulua.Explanation
---@return string
function explanation.text(found)
  local facts = facts_of(found)
  for i, stall in ipairs(found.stalls or {}) do
    local text = share(stall.share, "%s " .. stall.reason .. ": waiting for " .. metrics.STALLS[stall.reason])
    facts[#facts + 1] = { i == 1 and "stalls" or "", (stall.share >= 0.02 or i == 1) and text }
  end
  for _, warning in ipairs(found.warnings) do
    facts[#facts + 1] = { "warning", warning }
  end
  local place = ("%s (%s)"):format(line.place(found), gpu.device(found.device).name)
  local what = ("%s on %s: "):format(strings.shorten(found.name, 80), place)
  local restored = found.restored and "inputs restored"
  local time = list(figure(found.median, "s"), "timer " .. found.timer, "cache " .. found.cache, restored)
  return card.of(what .. time, facts) .. "\n" .. strings.printable(found.verdict)
end

return explanation
