-- Whether a sweep's cost is linear in its points, with `prepare` and with restarts: ten times as many may cost 12 times
-- as much. It runs on the host device, since a GPU's start-up would hide the growth.
local programs = require "programs"
local sides = require "sides"

local FEW, MANY, TURNS = 2000, 20000, 3

---@param flag string
---@param points integer
---@return number seconds the median of whole processes
local function time_of(flag, points)
  local times = {}
  for turn = 1, TURNS do
    local folder <close> = programs.scratch()
    local script, out = sides.folder .. "/points.lua", folder.path .. "/rows.jsonl"
    local words = { arg[-1], "--device", "host", script, flag, "--points", points, "--out", out }
    local printed, seconds = programs.try(words)
    local summary = ("%d ok, 0 skipped, %d failed"):format(points - points // 100, points // 100)
    assert(printed:find(flag == "--crash" and summary or ("\n *%d "):format(points)), printed:sub(-400))
    times[turn] = seconds
  end
  table.sort(times)
  return times[(TURNS + 1) // 2]
end

---@param _ bench.Options
---@param add bench.Add
return function(_, add)
  for _, kind in ipairs { { "--prepare", "with `prepare`" }, { "--crash", "of which 1% crash" } } do
    add({ work = "20,000 points " .. kind[2], against = "2,000 points", unit = "s", at_most = 12 }, function(score)
      score.ours, score.theirs = time_of(kind[1], MANY), time_of(kind[1], FEW)
    end)
  end
end
