-- The latency of one dependent load, over growing working sets: L1, L2 and DRAM.
--
-- One thread follows a chain of pointers, one to a 128-byte line, in a random order. The kernel reads
-- the whole set first and then times itself, so no launch is in the figure. Each is the median of
-- 7 laps, and every lap must end on the right node.
local gpu = require "gpulua"

local opt = gpu.options {
  { "size", type = "bytes", min = 128, help = "the largest working set (default: 1GiB; 128MiB on the host)" },
  { "steps", default = 20001, min = 1000, max = 10000000, help = "loads per lap" },
}

local LINE, LAPS, TIMES, PLUS = 128, 7, 1664525, 1013904223

local device = gpu.device()
local on_gpu = device.kind == "cuda"
local most_nodes = (opt.size or on_gpu and 1 << 30 or 128 << 20) // LINE
local module = gpu.module { file = "kernels/latency.cu", defines = { LINE = LINE // 8, LAPS = LAPS } }
local laps, count = gpu.alloc("i64", { LAPS + 1, 4 }):fill(0), gpu.alloc("u32", 1)

---Where a set of this size should be, by the caches' sizes. A Hopper processor is near only half of L2.
---@param size integer
---@return string?
local function level_of(size)
  if on_gpu then
    local l1, l2 = device:attribute("max_shared_memory_per_multiprocessor"), device.l2_size
    local ends = { { 0.75 * l1, "L1" }, { 8 * l1, "L1/L2" }, { l2 / 3, "L2" }, { 8 * l2, "L2/DRAM" } }
    for _, level in ipairs(ends) do
      if size <= level[1] then
        return level[2]
      end
    end
    return "DRAM"
  end
end

---@param found integer[] the laps, flat
---@param field integer
---@return number per step
local function median(found, field)
  local values = {}
  for lap = 1, LAPS do
    values[lap] = found[4 * (lap - 1) + field]
  end
  table.sort(values)
  return values[(LAPS + 1) // 2] / opt.steps
end

---@param p { size: integer }
---@return table
local function chase(p)
  local nodes = p.size // LINE
  local chain <close> = gpu.alloc("u64", { nodes, LINE // 8 }, { name = "chain" })
  local mask = (1 << math.max(5, math.ceil(math.log(nodes, 2)))) - 1
  module:kernel("link"):launch({ threads = nodes }, chain, nodes, mask, TIMES, PLUS)
  local one_block = { grid = 1, block = on_gpu and 1024 or 1 }
  local run <close> = module:kernel("chase"):bind(one_block, chain, nodes, opt.steps, laps, count:fill(0))
  local measured = gpu.measure(run, { cache = "warm", warmup = 0, samples = LAPS, reset = false })

  local node, found = 0, laps:get()
  for _ = 1, opt.steps do
    repeat
      node = (node * TIMES + PLUS) & mask
    until node < nodes
  end
  for lap = 0, LAPS - 1 do
    assert(found[4 * lap + 3] == node, ("the chase ended on node %d, not %d"):format(found[4 * lap + 3], node))
  end
  return {
    ns = median(found, 2),
    cycles = on_gpu and median(found, 1) or nil, -- the host device's clock64 counts nanoseconds
    level = level_of(nodes * LINE),
    timer = "in kernel",
    cache = "warm",
    sm_clock = measured.sm_clock,
    counters = measured.counters,
  }
end

local sizes = {}
for i, nodes in ipairs(gpu.pow2(5, math.max(5, math.ceil(math.log(most_nodes, 2))))) do -- from 4 KiB
  sizes[i] = math.min(nodes, most_nodes) * LINE
end
gpu.sweep {
  name = "latency",
  axes = { { size = sizes } },
  run = chase,
  over = { "size" },
  metric = "ns",
  better = "lower",
  columns = on_gpu and { "ns", "cycles", "level", "timer", "cache" } or { "ns", "timer", "cache" },
  units = { size = "B", sm_clock = "Hz" },
}
