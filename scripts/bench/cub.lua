-- CUB's reduce and radix sort as host functions, for works/cub.lua. peers/nvbench_cub.cu has the same points.
local gpu = require "gpulua"

local call_cub = gpu.host_function { file = "cub.cu", name = "call_cub" }
local scramble = gpu.host_function { file = "scramble.cu", name = "scramble" }

gpu.sweep {
  name = "cub",
  axes = { { call = { "reduce", "sort" } }, { n = gpu.pow2(16, 28, 4) } },
  run = function(p)
    local input <close>, sorts = gpu.alloc("u32", p.n), p.call == "sort"
    local output <close> = gpu.alloc("u32", sorts and p.n or 1)
    local scratch <close> = gpu.alloc("u8", call_cub(sorts, gpu.null, 0, input, output, p.n))
    local body <close> = call_cub:bind(sorts, scratch, scratch.bytes, input, output, p.n)
    scramble(input, p.n)
    return gpu.measure(body)
  end,
}
