-- A profiled program's peak memory after 10^7 launches, against that after 10^5.
local programs = require "programs"
local sides = require "sides"

---@param _ bench.Options
---@param add bench.Add
return function(_, add)
  local folder <close> = programs.scratch()
  local loop = sides.launch_loop(folder.path)
  local function memory_after(launches)
    return (select(2, programs.figures_in(sides.profile_loop(loop, launches))))
  end
  local work = "A profiled program's memory after 10^7 launches"
  add({ work = work, against = "10^5 launches", unit = "B", at_most = 1.05 }, function(score)
    score.theirs, score.ours = memory_after(100000), memory_after(10000000)
  end)
end
