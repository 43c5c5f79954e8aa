-- Joins one kernel's listing with its PC samples and SASS metrics, and sums those up for the diagnosis.
local blame = require "gpulua.analysis.explain.blame"
local sass = require "gpulua.analysis.explain.sass"
local strings = require "gpulua.util.strings"

local kernel_profile = {}

---@class gpulua.KernelProfile
---@field instructions gpulua.CountedInstruction[] the kernel's, and then those of the functions that it calls
---@field total number of samples
---@field shares table<string, number> of the samples, by the kind of instruction that is their cause
---@field widens boolean whether its double precision works on values that were floats

-- Where a sample's name for a stall differs from the counters'.
local REASONS = { no_instructions = "no_instruction", warpgroup_arrive = "gmma" }
local KINDS = { LDL = "local", STL = "local", BAR = "barrier", UCGABAR_WAIT = "barrier" }
for name in pairs(strings.set "ATOM ATOMG ATOMS RED REDG SUATOM SURED") do
  KINDS[name] = "atomic"
end
for name in pairs(strings.set "DADD DMUL DFMA DSETP") do
  KINDS[name] = "double"
end
-- An elementary function takes up to this many double-precision instructions for each float that it is given.
local MAX_DOUBLES_PER_FLOAT = 100
local INSTRUCTION_BYTES, MAX_SWAP_LOOP = 16, 16

---Sets each instruction's kind. An atomic that is a loop around a compare-and-swap makes that whole loop atomic.
---@param instructions gpulua.CountedInstruction[]
local function set_kinds(instructions)
  local swap
  for i, each in ipairs(instructions) do
    local opcode = each.opcode
    each.kind = KINDS[each.name] or (opcode:find("^F2F.*F64") or opcode:find("^MUFU.*64H")) and "double" or nil
    swap = opcode:find("^ATOM.*%.CAS") and i or swap
    local first = each.destination and i - (each.offset - each.destination.offset) // INSTRUCTION_BYTES
    for at = first or 0, swap and first and first <= swap and i - first < MAX_SWAP_LOOP and i or -1 do
      instructions[at].kind = "atomic"
    end
  end
end

---@param counts table<any, number>
---@return number
function kernel_profile.sum(counts)
  local total = 0
  for _, count in pairs(counts) do
    total = total + count
  end
  return total
end

---@param samples table<string, number>?
---@param into table<string, number>
---@return table<string, number> into
local function add_samples(samples, into)
  for reason, count in pairs(samples or {}) do
    reason = REASONS[reason] or reason
    into[reason] = (into[reason] or 0) + count
  end
  return into
end

---Returns the samples of some functions, by stall reason.
---@param functions gpulua.CountedFunction[]
---@param symbol string? to take only those of that name
---@return table<string, number>
function kernel_profile.stalls_of(functions, symbol)
  local totals = {}
  for _, each in ipairs(functions) do
    for _, samples in pairs((not symbol or each.symbol == symbol) and each.counts or {}) do
      add_samples(samples, totals)
    end
  end
  return totals
end

---@param functions gpulua.CountedFunction[]
---@param cubin integer
---@param symbol string
---@return table<integer, table<string, number>>
local function counts_of(functions, cubin, symbol)
  for _, each in ipairs(functions) do
    if each.cubin == cubin and each.symbol == symbol then
      return each.counts
    end
  end
  return {}
end

---Returns the instructions of a kernel, and of the listed functions that it calls, with their counts.
---@param inspection gpulua.Inspection
---@param cubin integer
---@param symbol string
---@return gpulua.CountedInstruction[]
local function instructions_of(inspection, cubin, symbol)
  local listing, sampled_as, queue, instructions = inspection.listings[cubin], {}, {}, {}
  for i, listed in ipairs(listing.symbols) do
    sampled_as[listed], queue[1] = listing.asked[i], listing.asked[i] == symbol and listed or queue[1]
  end
  for _, listed in ipairs(queue) do
    local samples = counts_of(inspection.samples, cubin, sampled_as[listed])
    local metrics = counts_of(inspection.metrics, cubin, sampled_as[listed])
    queue[listed] = true
    for _, each in ipairs(sass.parse(listing.text, listed)) do
      ---@cast each gpulua.CountedInstruction
      each.samples, each.counts = add_samples(samples[each.offset], {}), metrics[each.offset] or {}
      instructions[#instructions + 1] = each
      if sampled_as[each.target] and not queue[each.target] then
        queue[#queue + 1], queue[each.target] = each.target, true
      end
    end
  end
  return instructions
end

---@param inspection gpulua.Inspection
---@param cubin integer whose listing has the kernel
---@param symbol string
---@return gpulua.KernelProfile
function kernel_profile.of(inspection, cubin, symbol)
  local instructions, total, shares, doubles, widenings = instructions_of(inspection, cubin, symbol), 0, {}, 0, 0
  set_kinds(instructions)
  blame.assign(instructions)
  for _, each in ipairs(instructions) do
    total = total + kernel_profile.sum(each.samples)
  end
  for _, each in ipairs(instructions) do
    local kind = each.kind
    if kind and total > 0 then
      shares[kind] = (shares[kind] or 0) + kernel_profile.sum(each.blamed) / total
    end
    doubles = doubles + (kind == "double" and blame.load_of(each) or 0)
    widenings = widenings + (each.opcode:find("^F2F%.F64%.F32") and blame.load_of(each) or 0)
  end
  local widens = widenings > 0 and doubles <= MAX_DOUBLES_PER_FLOAT * widenings
  return { instructions = instructions, total = total, shares = shares, widens = widens }
end

return kernel_profile
