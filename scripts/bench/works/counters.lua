-- The 16-point sweep with two DRAM counters, against ncu on a C program that launches each point once.
local gpu = require "gpulua"
local ncu = require "ncu"
local programs = require "programs"
local scores = require "scores"
local sides = require "sides"

local TURNS = 3
local METRICS = { read = sides.metric_of "dram_read_bytes", written = sides.metric_of "dram_write_bytes" }
local BOTH = METRICS.read .. "," .. METRICS.written

---@alias bench.Counts table<string, number[][]> by metric, point and run

---@param counts bench.Counts
---@param metric string
---@param point integer
---@param value number?
local function note(counts, metric, point, value)
  counts[metric] = counts[metric] or {}
  counts[metric][point] = counts[metric][point] or {}
  table.insert(counts[metric][point], (assert(value, "there is no count of " .. metric)))
end

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local program, own, counted, rows = opt.ncu or "ncu", {}, {}, {}
  local score = { work = "The sweep with two DRAM counters", against = "ncu", unit = "s", faster = 2 }
  ---@return number
  local function ours()
    local seconds
    rows, seconds = programs.rows_of(programs.gpulua(sides.folder .. "/sweep.lua", "--counters", BOTH))
    for point, row in ipairs(rows) do
      for _, metric in pairs(METRICS) do
        note(own, metric, point, row.values.counters[metric])
      end
    end
    return seconds
  end
  ---@return number
  local function theirs()
    local points = {}
    for i, row in ipairs(rows) do
      points[i] = row.point
    end
    local found, seconds = ncu.count(program, "copy.cu", points, { METRICS.read, METRICS.written })
    for point, counts in ipairs(found) do
      for _, metric in pairs(METRICS) do
        note(counted, metric, point, counts[metric])
      end
    end
    return seconds
  end
  add(score, function()
    score.ours, score.theirs = sides.take_turns(TURNS, { ours, programs.exists(program) and theirs or nil })
  end)
  for _, name in ipairs(score.theirs and { "read", "written" } or {}) do
    local metric, candidates = METRICS[name], {}
    for point, row in ipairs(rows) do
      if 8 * row.point.n > gpu.device().l2_size then
        table.insert(candidates, {
          work = ("Its furthest bytes %s beyond L2: n = 2^%.0f"):format(name, math.log(row.point.n, 2)),
          against = "ncu",
          unit = "B",
          ours = sides.median(own[metric][point]),
          theirs = sides.median(counted[metric][point]),
          within = 0.01,
        })
      end
    end
    add(scores.worst(candidates))
  end
end
