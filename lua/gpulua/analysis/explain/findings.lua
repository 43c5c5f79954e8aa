-- Computes an explanation's figures from a measurement's counters and its kernel's attributes. A figure whose counters
-- the chip lacks is left out.
local metrics = require "gpulua.analysis.explain.metrics"

local findings = {}

local SECTOR, WARP, STALLS_KEPT = 32, 32, 3
-- The compiler loads constants with half-precision instructions, which count as arithmetic only above this share.
local MIN_HALF_SHARE = 0.15

---A GPU's resources. `threads`, `blocks`, `registers` and `shared` are per multiprocessor.
---@class gpulua.Limits
---@field chip string? such as "GH100"; nil where nothing can be counted
---@field sm_count integer
---@field clock integer?
---@field peak_bandwidth integer?
---@field reserved integer bytes of shared memory that each block costs
---@field threads integer
---@field blocks integer
---@field registers integer
---@field shared integer

---@param device gpulua.Device
---@param sm_count integer? that the kernel ran on, if fewer than the device has
---@return gpulua.Limits?
function findings.limits_of(device, sm_count)
  return device.kind == "cuda" and {
    chip = metrics.chip_of(device),
    sm_count = sm_count or device.sm_count,
    clock = device.clock,
    peak_bandwidth = device.peak_bandwidth,
    reserved = device:attribute("reserved_shared_memory_per_block"),
    threads = device:attribute("max_threads_per_multiprocessor"),
    blocks = device:attribute("max_blocks_per_multiprocessor"),
    registers = device:attribute("max_registers_per_multiprocessor"),
    shared = device:attribute("max_shared_memory_per_multiprocessor"),
  } or nil
end

---@param part number?
---@param whole number?
---@return number?
local function ratio(part, whole)
  return part and whole and whole > 0 and part / whole or nil
end

---@param size integer
---@param unit integer
---@return integer
local function round_up(size, unit)
  return math.max(1, -(-size // unit)) * unit
end

---Returns the theoretical occupancy and what limits it. A warp gets registers 256 at a time, from one of four
---schedulers, and a block gets shared memory 128 bytes at a time.
---@param kernel gpulua.ExplainedKernel
---@param limits gpulua.Limits
---@return gpulua.Occupancy
local function occupancy_of(kernel, limits)
  local threads = round_up(kernel.threads, WARP)
  local blocks, limit = limits.threads // threads, "the block's size"
  for _, bound in ipairs {
    { limits.blocks, "the number of blocks" },
    { limits.registers // 4 // round_up(kernel.registers * WARP, 256) * 4 * WARP // threads, "registers" },
    { limits.shared // round_up(kernel.shared_bytes + limits.reserved, 128), "shared memory" },
  } do
    if bound[1] < blocks then
      blocks, limit = bound[1], bound[2]
    end
  end
  local theoretical, waves = blocks * threads / limits.threads, kernel.blocks / (blocks * limits.sm_count)
  limit = waves < 0.9 and "the grid's size" or theoretical == 1 and "nothing" or limit
  return { theoretical = theoretical, limit = limit, waves = waves, room = limits.threads * limits.sm_count }
end

---@param found gpulua.Explanation
---@param counts table<string, number>
---@param plain table<string, number>
---@param limits gpulua.Limits
local function add_memory(found, counts, plain, limits)
  local read = metrics.value_of("dram_read_bytes", limits.chip, counts)
  local written = metrics.value_of("dram_write_bytes", limits.chip, counts)
  found.bytes = read and written and read + written
  found.bandwidth, found.peak = ratio(found.bytes, found.median), limits.peak_bandwidth
  found.peak_fraction = ratio(found.bandwidth, found.peak)
  found.useful_fraction = ratio(found.useful_bytes, found.bytes)
  found.l1_hit_rate = ratio(plain.l1_hits, 100)
  found.l2_hit_rate = ratio(plain.l2_hits, plain.l2_hits and plain.l2_misses and plain.l2_hits + plain.l2_misses)
  for kind, names in pairs(metrics.ACCESSES) do
    local requests, sectors, bytes = counts[names.requests], counts[names.sectors], counts[names.bytes]
    local each = ratio(sectors, requests)
    bytes = bytes and bytes + (counts[names.async_bytes] or 0)
    local ideal = each and bytes and math.min(each, math.max(1, bytes / SECTOR / requests))
    found[kind] = each and { requests = requests, sectors_per_request = each, ideal = ideal }
  end
  found.bank_conflicts = plain.conflicts
  found.cycles = plain.cycles and plain.cycles * limits.sm_count
  found.conflict_fraction = ratio(plain.conflicts, found.cycles)
  found.spill_bytes = plain.local_loads and plain.local_stores and SECTOR * (plain.local_loads + plain.local_stores)
end

---@alias gpulua.Arithmetic { name: string, flops: number, peak: number } with its peak per cycle

---@param counts table<string, number>
---@param plain table<string, number>
---@param chip string
---@return gpulua.Arithmetic[] kinds
---@return gpulua.Arithmetic? doubtful half precision, if its share is too small for it to be in `kinds`
local function kinds_counted(counts, plain, chip)
  local kinds, doubtful = {}, nil
  for _, kind in ipairs(metrics.arithmetic(chip)) do
    local name, flops, instructions = kind.name, 0.0, 0.0
    for metric, worth in pairs(kind.terms) do
      flops, instructions = flops + worth * (counts[metric] or 0), instructions + (counts[metric] or 0)
    end
    local counted = counts[kind.peak] and { name = name, flops = flops, peak = counts[kind.peak] * kind.per_peak }
    if name == "fp16" and (ratio(instructions, plain.thread_instructions) or 1) < MIN_HALF_SHARE then
      doubtful = counted
    else
      kinds[#kinds + 1] = counted
    end
  end
  return kinds, doubtful
end

---Sets the FLOP count, rate and peak. The peak is that of the precision whose work would take longest. If the script
---gave `flops`, a peak is set only when at least half of them were counted.
---@param found gpulua.Explanation
---@param counts table<string, number>
---@param plain table<string, number>
---@param limits gpulua.Limits
local function add_arithmetic(found, counts, plain, limits)
  local total, slowest, kinds, doubtful = 0.0, nil, kinds_counted(counts, plain, limits.chip)
  for _, kind in ipairs(kinds) do
    total = total + kind.flops
  end
  if doubtful and found.flops and total < found.flops / 2 then
    total, kinds[#kinds + 1] = total + doubtful.flops, doubtful
  elseif doubtful and doubtful.flops > 0 and total == 0 then
    kinds = {}
    table.insert(found.warnings, "flops: its few half-precision instructions may only load constants; give flops")
  end
  for _, kind in ipairs(total >= (found.flops or 0) / 2 and kinds or {}) do
    local cycles = ratio(kind.flops, kind.peak) or 0
    if cycles > (slowest or 0) or kind.name == "fp32" and not slowest then
      slowest, found.precision, found.peak_flop_rate = cycles, kind.name, limits.clock and kind.peak * limits.clock
    end
  end
  found.flops = found.flops or kinds[1] and total
  found.flop_rate = ratio(found.flops, found.median)
  found.flop_fraction = ratio(found.flop_rate, found.peak_flop_rate)
  found.intensity = ratio(found.flops, found.bytes)
  if found.peak_flop_rate and found.peak and (found.intensity or 0) > 0 then
    found.roof = math.min(found.peak_flop_rate, found.intensity * found.peak)
  end
end

---@param found gpulua.Explanation
---@param counts table<string, number>
---@param plain table<string, number>
local function add_utilization(found, counts, plain)
  found.busy = ratio(plain.cycles, plain.longest)
  found.active_lanes = ratio(plain.thread_instructions, plain.instructions)
  local sending, receiving = ratio(plain.l2_out, plain.l2_out_peak), ratio(plain.l2_in, plain.l2_in_peak)
  local l2_cycles = sending and receiving and math.max(sending, receiving)
  found.utilization = { dram = found.peak_fraction }
  found.utilization.l2 = ratio(ratio(l2_cycles, plain.l2_clock), found.median)
  local l2_all = plain.l2_clock and plain.l2_clock * found.median
  found.atomics = (plain.atomics_busiest or 0) > 0
    and { busiest = ratio(plain.atomics_busiest, l2_all), mean = ratio(plain.atomics_mean, l2_all) } or nil
  for unit, metric in pairs(metrics.UNITS) do
    found.utilization[unit] = found.busy and counts[metric] and found.busy * counts[metric] / 100
  end
end

---@param counts table<string, number>
---@param samples table<string, number>? by reason, which take the place of the counters
---@return gpulua.Stall[]
local function stalls_of(counts, samples)
  local stalls, total = {}, 0.0
  for reason in pairs(metrics.STALLS) do
    local cycles = samples and samples[reason] or counts[metrics.stall(reason)] or 0
    stalls[#stalls + 1], total = cycles > 0 and { reason = reason, share = cycles } or nil, total + cycles
  end
  table.sort(stalls, function(a, b)
    return a.share > b.share or a.share == b.share and a.reason < b.reason
  end)
  for _, stall in ipairs(stalls) do
    stall.share = stall.share / total
  end
  return { table.unpack(stalls, 1, STALLS_KEPT) }
end

---@param found gpulua.Explanation
---@param limits gpulua.Limits? nil on the host
---@param samples table<string, number>? its PC samples, by stall reason
function findings.add(found, limits, samples)
  local counts, plain = found.counters or {} --[[@as table<string, number>]], {}
  found.occupancy = limits and found.kernel and occupancy_of(found.kernel, limits)
  found.useful_bandwidth = ratio(found.useful_bytes, found.median)
  if not (limits and limits.chip and counts[metrics.PLAIN.cycles]) then
    found.stalls = samples and stalls_of(counts, samples)
    return
  end
  for key, metric in pairs(metrics.PLAIN) do
    plain[key] = counts[metric]
  end
  add_memory(found, counts, plain, limits)
  add_arithmetic(found, counts, plain, limits)
  add_utilization(found, counts, plain)
  found.stalls = stalls_of(counts, samples)
  if found.occupancy then
    found.occupancy.achieved = ratio(plain.warps, 100)
  end
end

return findings
