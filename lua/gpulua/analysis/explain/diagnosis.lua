-- Names the likeliest bottleneck from an explanation's figures. The rules for waste come before those for saturation,
-- because a kernel that fetches eight times what it uses also fills the memory bus.
local metrics = require "gpulua.analysis.explain.metrics"
local strings = require "gpulua.util.strings"
local units = require "gpulua.util.units"

local diagnosis = {}

-- A unit above this share of its peak is what the kernel waits for.
local SATURATED = 0.6
-- A kernel shorter than this spends much of its time filling and draining the GPU.
local SHORT_SECONDS = 8e-6

---@type table<string, string>
diagnosis.UNITS = {
  dram = "DRAM",
  l2 = "L2",
  l1 = "L1 and shared memory",
  issue = "instruction issue",
  fp32 = "the FP32 pipe",
  fp64 = "the FP64 pipe",
  integer = "the integer pipe",
  special = "the special-function pipe",
  tensor = "the tensor cores",
}

local MEMORY = { dram = true, l2 = true, l1 = true }

---@param share number
---@return string
function diagnosis.percent(share)
  return (share < 0.1 and "%.1f%%" or "%.0f%%"):format(100 * share)
end
local percent = diagnosis.percent

---@param found gpulua.Explanation
---@return { unit: string, share: number }[] units the busiest first
function diagnosis.ranked(found)
  local ranked = {}
  for unit, share in pairs(found.utilization or {}) do
    ranked[#ranked + 1] = { unit = unit, share = share }
  end
  table.sort(ranked, function(a, b)
    return a.share > b.share or a.share == b.share and a.unit < b.unit
  end)
  return ranked
end

---The rules, in order. One that applies returns a bottleneck's name and the reason. `top` is the busiest unit.
---@type (fun(found: gpulua.Explanation, top: { unit: string, share: number }): string?, string?)[]
local rules = {}

rules[#rules + 1] = function(found, top)
  local kernel, occupancy = found.kernel, found.occupancy
  if not kernel or not occupancy or top.unit == "dram" and top.share >= SATURATED then
    return nil
  elseif kernel.threads <= 16 and kernel.blocks > 1 then
    return "too few threads", ("a block fills only %d of a warp's 32 lanes"):format(kernel.threads)
  end
  local threads = kernel.blocks * kernel.threads
  if occupancy.waves < 0.5 and threads < occupancy.room / 4 and top.share < SATURATED then
    local format = "the grid has %d threads in %s, and the GPU has room for %d"
    return "too few threads", format:format(threads, strings.count(kernel.blocks, "block"), occupancy.room)
  end
end

rules[#rules + 1] = function(found, top)
  local share = found.conflict_fraction or 0
  if share >= (top.unit == "l1" and 0.15 or 0.3) and (top.unit == "l1" or top.share < 0.8) then
    local format = "replays in shared memory take %s of the cycles; pad or swizzle the array"
    return "bank conflicts", format:format(percent(share))
  end
end

---@param access gpulua.Accesses?
---@return number sectors
---@return number wasted
local function sectors_of(access)
  local each, requests = access and access.sectors_per_request or 0, access and access.requests or 0
  return each * requests, (each - (access and access.ideal or math.min(each, 16))) * requests
end

---Whether the wasted sectors are a large part of the busiest unit's work. `sectors` alone cannot tell: it lacks the
---traffic of shared memory and TMA, and L1 may serve a strided load's neighbours, as in an array of structs.
---@param found gpulua.Explanation
---@param unit string
---@param wasted number
---@param sectors number all, the wasted ones included
---@return boolean
local function waste_is_large(found, unit, wasted, sectors)
  if unit == "dram" then
    local excess = (found.bytes or 0) / 32 - (sectors - wasted)
    return math.min(wasted, excess) > 0.25 * (found.bytes or 0) / 32
  end
  return wasted > 0.1 * (found.cycles or 0)
end

rules[#rules + 1] = function(found, top)
  local stall = found.stalls and found.stalls[1] or { reason = "" }
  local waits = stall.reason == "long_scoreboard" or stall.reason == "lg_throttle" or stall.reason == "drain"
  if not (MEMORY[top.unit] and top.share >= 0.3 or waits and top.share < SATURATED) then
    return nil
  end
  local loaded, lost_loading = sectors_of(found.loads)
  local stored, lost_storing = sectors_of(found.stores)
  local spilled, lost = (found.spill_bytes or 0) / 32, lost_loading + lost_storing
  local sectors, wasted = loaded + stored + spilled, math.max(spilled, lost)
  local matters = waits and top.share < SATURATED or waste_is_large(found, top.unit, wasted, sectors)
  if wasted <= 0.3 * sectors or not matters then
    return nil
  elseif spilled > lost then
    local format = "%s goes through local memory; use fewer registers, and index arrays with constants"
    return "spills", format:format(units.format(found.spill_bytes, "B"))
  end
  local kind = lost_loading >= lost_storing and "loads" or "stores"
  local format = "global %s touch %.1f sectors a request where %.1f would do; "
    .. "let adjacent threads use adjacent addresses"
  return "uncoalesced", format:format(kind, found[kind].sectors_per_request, found[kind].ideal or 16)
end

rules[#rules + 1] = function(found, top)
  if top.share < SATURATED then
    return nil
  elseif top.unit == "dram" then
    local format = "DRAM is at %s of its peak, so only moving fewer bytes will help much"
    return "bandwidth", format:format(percent(top.share))
  elseif MEMORY[top.unit] then
    local format = "%s is at %s of its peak; reuse more of what has been loaded"
    return top.unit:upper() .. " bandwidth", format:format(diagnosis.UNITS[top.unit], percent(top.share))
  elseif (found.active_lanes or 32) < 16 then
    return "divergence", ("%.1f of a warp's 32 threads are active on average"):format(found.active_lanes)
  end
  local second = diagnosis.ranked(found)[2] -- a full pipe fills the issue slots too
  top = top.unit == "issue" and not MEMORY[second.unit] and second.share > 0.85 * top.share and second or top
  return "compute", ("it keeps %s busy for %s of the time"):format(diagnosis.UNITS[top.unit], percent(top.share))
end

rules[#rules + 1] = function(found)
  local occupancy = found.occupancy
  if found.median < SHORT_SECONDS then
    local format = "it lasts only %s, much of which goes to starting and ending"
    return "too little work", format:format(units.format(found.median, "s"))
  elseif (found.busy or 1) < SATURATED then
    local format = "multiprocessors are at work for %s of the time, and then wait for the last"
    return "imbalance", format:format(percent(found.busy))
  elseif occupancy and occupancy.theoretical <= 0.5 and occupancy.waves >= 0.9 then
    local format = "it is held to %s by %s, which leaves too few warps to hide latency"
    return "occupancy", format:format(percent(occupancy.theoretical), occupancy.limit)
  end
end

local NAMES = {
  bandwidth = "memory bandwidth",
  compute = "compute throughput",
  uncoalesced = "uncoalesced access",
  occupancy = "low occupancy",
}

---@param found gpulua.Explanation
---@param why_not string? the reason, if the explanation has no counters
---@return string? bottleneck
---@return string verdict
function diagnosis.of(found, why_not)
  local top = diagnosis.ranked(found)[1]
  if not top then
    return nil, ("The bottleneck is not known, since nothing could be counted: %s."):format(why_not)
  end
  local stall = found.stalls[1] and metrics.STALLS[found.stalls[1].reason]
  local name, reason = "latency", "no unit is near its peak" .. (stall and ", and warps wait for " .. stall or "")
  for _, rule in ipairs(rules) do
    local applies, because = rule(found, top)
    if applies and because then
      name, reason = applies, because
      break
    end
  end
  return name, ("The likeliest bottleneck is %s: %s."):format(NAMES[name] or name, reason)
end

return diagnosis
