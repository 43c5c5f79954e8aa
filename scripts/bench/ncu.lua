-- Counts the launches of copy_points.c with Nsight Compute.
local programs = require "programs"
local sides = require "sides"

local ncu = {}

---@param program string ncu's
---@param file string beside this one, with a kernel named copy
---@param points { n: integer, block: integer }[]
---@param metrics string[]
---@return table<string, number>[] counts by point and metric
---@return number seconds
function ncu.count(program, file, points, metrics)
  local folder <close>, counts = programs.scratch(), {}
  local cubin = folder.path .. "/copy.cubin"
  assert(io.open(cubin, "wb")):write(sides.cubin(sides.folder .. "/" .. file)):close()
  local words = { program, "--clock-control", "none", "--csv", "--print-units", "base", "--metrics" }
  table.move({ table.concat(metrics, ","), sides.build .. "/bench/copy_points", cubin }, 1, 3, #words + 1, words)
  for i, point in ipairs(points) do
    table.move({ point.n, point.block }, 1, 2, #words + 1, words)
    counts[i] = {}
  end
  local printed, seconds = programs.run(words)
  for launch, metric, value in printed:gmatch('\n"(%d+)",[^\n]*"(%w+__[%w_.]+)","[^"]*","([%d,.]+)"') do
    counts[tonumber(launch) + 1][metric] = tonumber((value:gsub(",", "")))
  end
  return counts, seconds
end

return ncu
