-- Moves PC samples from the instruction that waits to the one that it waits for, by following its registers backwards
-- through the control flow. The method is that of GPA (Zhou and others, CGO 2021).
local sass = require "gpulua.analysis.explain.sass"
local strings = require "gpulua.util.strings"

local blame = {}

---An instruction with what was measured at it.
---@class gpulua.CountedInstruction: gpulua.SassInstruction
---@field samples table<string, number> that landed on it, by stall reason
---@field counts table<string, number> its SASS metrics
---@field kind "atomic"|"barrier"|"double"|"local"|nil
---@field blamed table<string, number> the samples that it is the cause of, by stall reason

local GLOBAL_LOADS = "LDG LD LDL ATOM ATOMG TEX TLD TLD4 TXD SULD SUATOM SYNCS "
local GLOBAL_STORES = "STG ST STL RED REDG ATOM ATOMG SUST SURED "
-- These go through the queue whose name is MIO.
local MIO = "LDS LDSM LDC LDCU ATOMS LD MUFU S2R S2UR SHFL I2F F2I F2F FRND POPC FLO BREV MATCH REDUX R2UR "
local SHORT = MIO .. "DADD DMUL DFMA DSETP DMMA "
local STORES, GLOBAL = strings.set(GLOBAL_STORES), strings.set(GLOBAL_LOADS .. GLOBAL_STORES .. "LDGSTS")

---By stall reason: the instructions whose result such a stall waits for, and those that it may wait for otherwise, as
---for a store to read its registers.
local CAUSES = {
  long_scoreboard = { results = strings.set(GLOBAL_LOADS), others = GLOBAL },
  short_scoreboard = { results = strings.set(SHORT), others = strings.set(SHORT .. "STS STSM") },
  barrier = { others = strings.set "BAR UCGABAR_WAIT" },
  membar = { others = strings.set "MEMBAR" },
  sleeping = { others = strings.set "NANOSLEEP" },
}
local QUEUED = strings.set(MIO .. "STS STSM BAR")
local SET_UP = strings.set "S2R S2UR LDC LDCU"

-- Bounds the time of one search in a very long kernel.
local MAX_VISITS = 2000

---Visits the instructions before `from`, nearest first. `visit` returns whether to go on past one.
---@param from gpulua.SassInstruction
---@param visit fun(each: gpulua.CountedInstruction): boolean
local function walk_back(from, visit)
  local queue, seen = { from }, {}
  for i, reached in ipairs(queue) do
    for _, each in ipairs(i <= MAX_VISITS and reached.before or {}) do
      if not seen[each] then
        seen[each] = true
        queue[#queue + 1] = visit(each --[[@as gpulua.CountedInstruction]]) and each or nil
      end
    end
  end
end

---Returns the instructions among `names` that may have the last write of a register that `waiting` uses. A path ends
---at an earlier reader, which would have done the waiting.
---@param waiting gpulua.CountedInstruction
---@param names table<string, boolean>
---@return table<gpulua.CountedInstruction, boolean>
local function producers_of(waiting, names)
  local found = {}
  for register in pairs((sass.registers(waiting))) do
    walk_back(waiting, function(each)
      local reads, writes = sass.registers(each)
      found[each] = found[each] or writes[register] and names[each.name] or nil
      return each.guard ~= nil or not (writes[register] or reads[register])
    end)
  end
  return found
end

---Returns the last instruction among `names` on each path to `waiting`.
---@param waiting gpulua.CountedInstruction
---@param names table<string, boolean>
---@return table<gpulua.CountedInstruction, boolean>
local function nearest(waiting, names)
  local found = {}
  walk_back(waiting, function(each)
    found[each] = names[each.name]
    return not names[each.name] or each.guard ~= nil
  end)
  return found
end

---Returns how often an instruction has run, if at all. Without SASS metrics, that is how often it was seen to issue.
---@param each gpulua.CountedInstruction
---@return number?
function blame.issued(each)
  return each.counts.executed or each.samples.selected
end

---Returns how much an instruction has asked of its unit.
---@param each gpulua.CountedInstruction
---@return number
function blame.load_of(each)
  return each.counts.sectors or each.counts.wavefronts or blame.issued(each) or 0
end

---@alias gpulua.Weights table<gpulua.CountedInstruction, number>

---Shares samples among some causes, by their weights. Returns false if they have none.
---@param weights gpulua.Weights
---@param reason string
---@param samples number
---@return boolean
local function share_out(weights, reason, samples)
  local total = 0
  for _, weight in pairs(weights) do
    total = total + weight
  end
  for each, weight in pairs(total > 0 and samples > 0 and weights or {}) do
    each.blamed[reason] = weight > 0 and (each.blamed[reason] or 0) + samples * weight / total or each.blamed[reason]
  end
  return total > 0
end

---Weighs causes by their load. One that was never seen to run still counts, if there is no other.
---@param causes table<gpulua.CountedInstruction, boolean>
---@return gpulua.Weights
local function by_load(causes)
  local weights = {}
  for each in pairs(causes) do
    weights[each] = blame.load_of(each) + 1e-6
  end
  return weights
end

---Returns what an instruction is waiting in line for, when it stalls for that reason.
---@param each gpulua.CountedInstruction
---@param reason string
---@return string?
local function queue_of(each, reason)
  if reason == "math_pipe_throttle" then
    return each.name:find("MMA$") and "tensor" or each.name:find("^D[AMFS]") and "double" or "arithmetic"
  end
  return (reason == "not_selected" or reason == "dispatch_stall") and "issue" or reason == "mio_throttle" and "mio"
    or reason == "drain" and "stores" or nil
end

---Returns how much of each queue each instruction takes up.
---@param instructions gpulua.CountedInstruction[]
---@return table<string, gpulua.Weights>
local function queues_of(instructions)
  local queues = { issue = {}, mio = {}, stores = {}, tensor = {}, double = {}, arithmetic = {} }
  for _, each in ipairs(instructions) do
    local issued, name = blame.issued(each), each.name
    queues.issue[each], queues.stores[each] = issued, issued and STORES[name] and blame.load_of(each) or nil
    if QUEUED[name] or GLOBAL[name] then
      queues.mio[each] = each.counts.wavefronts or issued
    else
      queues[queue_of(each, "math_pipe_throttle")][each] = issued
    end
  end
  return queues
end

---Sets `blamed` of each instruction. A warp that waits for a result, a barrier or a fence blames the instruction that
---this comes from. One that waits for its turn blames all that use the same queue, by their use, since young warps get
---few turns and would otherwise blame a kernel's first lines. A sample with no such cause stays where it landed.
---@param instructions gpulua.CountedInstruction[]
function blame.assign(instructions)
  local queues, queuing = queues_of(instructions), {}
  for _, each in ipairs(instructions) do
    each.blamed = {}
  end
  for _, each in ipairs(instructions) do
    for reason, samples in pairs(each.samples) do
      local causes, queue = CAUSES[reason] or {}, queues[queue_of(each, reason)]
      if queue and next(queue) then
        queuing[queue] = queuing[queue] or {}
        queuing[queue][reason] = (queuing[queue][reason] or 0) + samples
      elseif not (causes.results and share_out(by_load(producers_of(each, causes.results)), reason, samples))
        and not (causes.others and share_out(by_load(nearest(each, causes.others)), reason, samples)) then
        each.blamed[reason] = (each.blamed[reason] or 0) + samples
      end
    end
  end
  for queue, waits in pairs(queuing) do
    for reason, samples in pairs(waits) do
      share_out(queue, reason, samples)
    end
  end
end

---By bottleneck: an instruction's part in the load of the congested unit, and how much of that is to blame.
---@type table<string, fun(each: gpulua.CountedInstruction): number?, number?>
local CONGESTION = {
  ["bank conflicts"] = function(each)
    local all = each.counts.wavefronts
    return all, all and all - (each.counts.ideal_wavefronts or all)
  end,
  uncoalesced = function(each)
    local all = each.counts.sectors
    return all, all and all - (each.counts.ideal_sectors or all)
  end,
  atomics = function(each)
    local all = each.kind == "atomic" and GLOBAL[each.name] and blame.load_of(each) or nil
    return all, all
  end,
}

---Whether a stall is a wait for the congested unit. When global accesses back up, they block the MIO queue too.
---@param each gpulua.CountedInstruction
---@param reason string
---@param in_shared boolean
---@return boolean
local function is_congested(each, reason, in_shared)
  if reason == "short_scoreboard" then
    return SET_UP[each.name] or in_shared and each.counts.wavefronts ~= nil
  end
  return reason == "mio_throttle" or not in_shared and (reason == "long_scoreboard" or reason == "drain"
    or reason == "lg_throttle")
end

---Every access waits longer at a unit that some instructions congest. This moves that part of the waiting to those.
---@param instructions gpulua.CountedInstruction[] after blame.assign
---@param bottleneck string
---@param utilization number of that unit
function blame.add_congestion(instructions, bottleneck, utilization)
  local culprits, load, excess, moved = {}, 0, 0, {}
  for _, each in ipairs(CONGESTION[bottleneck] and instructions or {}) do
    local all, blamed = CONGESTION[bottleneck](each)
    culprits[each], load, excess = blamed and math.max(0, blamed), load + (all or 0), excess + math.max(0, blamed or 0)
  end
  for _, each in ipairs(excess > 0 and instructions or {}) do
    for reason, samples in pairs(each.blamed) do
      local part = is_congested(each, reason, bottleneck == "bank conflicts") and utilization * excess / load
      each.blamed[reason], moved[reason] = samples * (1 - (part or 0)), (moved[reason] or 0) + samples * (part or 0)
    end
  end
  for reason, samples in pairs(moved) do
    share_out(culprits, reason, samples)
  end
end

return blame
