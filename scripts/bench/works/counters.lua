-- The 16-point sweep with two DRAM counters, against ncu on a C program that launches each point once.
local gpu = require "gpulua"
local programs = require "programs"
local scores = require "scores"
local sides = require "sides"

local TURNS = 3
local METRICS = { read = "dram__bytes_read.sum", written = "dram__bytes_write.sum" }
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

---@param ncu string
---@param cubin string its path
---@param counts bench.Counts
---@return number seconds
local function run_ncu(ncu, cubin, counts)
  local program = sides.build .. "/bench/copy_points"
  local printed, seconds =
    programs.run { ncu, "--clock-control", "none", "--csv", "--print-units", "base", "--metrics", BOTH, program, cubin }
  for launch, metric, value in printed:gmatch('\n"(%d+)",[^\n]*"(dram__[%w_.]+)","byte","([%d,]+)"') do
    note(counts, metric, tonumber(launch) + 1, tonumber((value:gsub(",", ""))))
  end
  return seconds
end

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local ncu, own, counted, rows = opt.ncu or "ncu", {}, {}, {}
  local score = { work = "The sweep with two DRAM counters", against = "ncu", unit = "s", faster = 1.5 }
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
  local folder <close> = programs.scratch()
  local cubin = folder.path .. "/copy.cubin"
  assert(io.open(cubin, "wb")):write(sides.cubin(sides.folder .. "/copy.cu")):close()
  add(score, function()
    local theirs = programs.exists(ncu) and function() return run_ncu(ncu, cubin, counted) end or nil
    score.ours, score.theirs = sides.take_turns(TURNS, { ours, theirs })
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
