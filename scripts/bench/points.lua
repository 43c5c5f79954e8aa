-- A sweep of trivial points, for what gpulua itself spends on each. Time the whole process.
local gpu = require "gpulua"

local opt = gpu.options { { "points", default = 100000, min = 100, help = "rounded down to hundreds" } }

gpu.sweep {
  name = "points",
  axes = { { a = gpu.range(1, opt.points // 100) }, { b = gpu.range(1, 100) } },
  run = function(p)
    return { sum = p.a + p.b / 128 }
  end,
  metric = "sum",
}
