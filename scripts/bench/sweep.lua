-- The 16-point sweep: a copy of doubles, one to a thread, from a cold cache. Time the whole process.
local gpu = require "gpulua"

local opt = gpu.options { { "more", default = 0.0, min = 0, help = "plants a slowdown: 0.1 copies a tenth more" } }

local copy = gpu.kernel { file = "copy.cu", name = "copy" }

gpu.sweep {
  name = "copy",
  axes = { { n = gpu.pow2(16, 28, 4) }, { block = { 128, 256, 512, 1024 } } },
  run = function(p)
    local n = math.floor(p.n * (1 + opt.more))
    local to <close> = gpu.alloc("f64", n):fill(0)
    local from <close> = gpu.alloc("f64", n):random(1)
    local run <close> = copy:bind({ threads = n, block = p.block }, to, from, n)
    local result = gpu.measure(run, { bytes = 16 * n })
    to:check(from)
    return result
  end,
}
