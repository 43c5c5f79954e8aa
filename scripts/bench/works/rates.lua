-- Counters of time and of rates against ncu's, for copies of 2^20 to 2^28 floats.
local gpu = require "gpulua"
local ncu = require "ncu"
local programs = require "programs"
local scores = require "scores"
local sides = require "sides"

local REPEATS, BLOCK = 5, 256
local RELATIVE, ABSOLUTE = 0.05, 1e-6 -- a point may be off by the second in its duration, and its rates by as much
local DURATION = "gpu__time_duration.sum"
---@type { [1]: string, [2]: string, [3]: string, [4]: number }[] a name, its metric, its unit, and the factor to that
local FIGURES = {
  { "duration", DURATION, "s", 1e-9 },
  { "share of DRAM's peak", "dram__throughput.avg.pct_of_peak_sustained_elapsed", "%", 0.01 },
  { "bytes read per second", sides.metric_of "dram_read_bytes" .. ".per_second", "B/s", 1 },
  { "share of the multiprocessors' peak", "sm__throughput.avg.pct_of_peak_sustained_elapsed", "%", 0.01 },
}

---@param sizes integer[]
---@param metrics string[]
---@return table[] rows one for each size
local function count_ours(sizes, metrics)
  local script = ([[local copy = gpu.kernel { file = %q, name = "copy" }
    gpu.sweep { name = "rates", axes = { { n = { %s } } }, run = function(p)
      local to <close>, from = gpu.alloc("f32", p.n), gpu.alloc("f32", p.n):random(1)
      return gpu.measure(copy:bind({ threads = p.n, block = %d }, to, from, p.n))
    end }]]):format(sides.folder .. "/copy_floats.cu", table.concat(sizes, ", "), BLOCK)
  return (programs.rows_of(programs.gpulua("-e", script, "--counters", table.concat(metrics, ","))))
end

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local program, sizes, metrics, points = opt.ncu or "ncu", gpu.pow2(20, 28), {}, {}
  if not programs.exists(program) then
    add { work = "Counters of time and of rates", against = "ncu", unit = "s", within = RELATIVE }
    return
  end
  for i, figure in ipairs(FIGURES) do
    metrics[i] = figure[2]
  end
  for i = 1, #sizes * REPEATS do
    points[i] = { n = sizes[(i - 1) // REPEATS + 1], block = BLOCK }
  end
  local rows, counts = count_ours(sizes, metrics), ncu.count(program, "copy_floats.cu", points, metrics)
  ---@param size integer its place
  ---@param metric string
  ---@return number
  local function theirs(size, metric)
    local values = {}
    for i = 1, REPEATS do
      values[i] = assert(counts[(size - 1) * REPEATS + i][metric], "ncu has no count of " .. metric)
    end
    return sides.median(values)
  end
  for _, figure in ipairs(FIGURES) do
    local name, metric, unit, scale = figure[1], figure[2], figure[3], figure[4]
    local candidates = {}
    for i, row in ipairs(rows) do
      candidates[i] = {
        work = ("A float copy's furthest %s: n = 2^%.0f"):format(name, math.log(row.point.n, 2)),
        against = "ncu",
        unit = unit,
        ours = scale * row.values.counters[metric],
        theirs = scale * theirs(i, metric),
        within = math.max(RELATIVE, ABSOLUTE / (1e-9 * theirs(i, DURATION))),
      }
    end
    add(scores.worst(candidates))
  end
end
