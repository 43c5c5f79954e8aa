-- The winner of a 30 s search of tune.lua's whole space, against that of Kernel Tuner's best strategy in 120 s.
local programs = require "programs"
local tuners = require "tuners"

local AXES = {
  "tile_m=32,48,64,96,128,192,256", "tile_n=32,48,64,96,128,192,256", "tile_k=4,8,16,24,32", "work_m=2,4,6,8,12,16",
  "work_n=2,4,6,8,12,16", "unroll_k=1,2,4,8,32", "min_blocks=0,1,2,3,4", "prefetch=0,1",
}

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local score = { work = "The winner of a search of 30 s", against = "Kernel Tuner's of 120 s", unit = "s", faster = 1 }
  add(score, programs.has_module(opt.python, "kernel_tuner") and function()
    score.ours, score.theirs = tuners.race(tuners.ours(AXES, "30s"), tuners.theirs(opt.python, AXES, 120))
  end)
end
