-- Trying all of 100 variants of a matrix multiply, against Kernel Tuner, and a race of the two winners.
local programs = require "programs"
local tuners = require "tuners"

local VARIANTS = 100
local AXES = {
  "tile_m=32,64,128", "tile_n=32,64,128", "tile_k=4,8,16,32", "work_m=4", "work_n=2,4,8", "unroll_k=32", "min_blocks=0",
  "prefetch=0",
}

---@param opt bench.Options
---@param add bench.Add
return function(opt, add)
  local ours, theirs = tuners.ours(AXES, VARIANTS), nil
  assert(ours.variants == VARIANTS, ("gpulua timed %d variants"):format(ours.variants))
  local score = { work = "Tuning 100 variants", against = "Kernel Tuner", unit = "s", faster = 3, ours = ours.seconds }
  add(score, programs.has_module(opt.python, "kernel_tuner") and function()
    theirs = tuners.theirs(opt.python, AXES, 0)
    assert(theirs.variants == VARIANTS, ("Kernel Tuner timed %d variants"):format(theirs.variants))
    score.theirs = theirs.seconds
  end)
  if theirs then
    add({ work = "Its winner", against = "Kernel Tuner", unit = "s", at_most = 1.005 }, function(race)
      race.ours, race.theirs = tuners.race(ours, theirs)
    end)
  end
end
