-- A sweep of trivial points, for what gpulua itself spends on each. Time the whole process.
local gpu = require "gpulua"

local opt = gpu.options {
  { "points", default = 100000, min = 100, help = "rounded down to hundreds" },
  { "prepare", default = false, help = "prepare each point, from a table with an entry for each" },
  { "crash", default = false, help = "kill the process at every hundredth point" },
}

local all = gpu.range(1, opt.points // 100 * 100)

gpu.sweep {
  name = "points",
  axes = { { i = all } },
  prepare = opt.prepare and function(p)
    return all[p.i]
  end or nil,
  run = function(p)
    if opt.crash and p.i % 100 == 50 then
      os.execute("kill -9 $PPID")
    end
    return { sum = p.i / 128 }
  end,
  metric = "sum",
}
