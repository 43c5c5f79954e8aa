-- Tunes a tiled matrix multiply, C = A x B in floats, over its compile-time parameters.
--
-- A block works out a tile_m by tile_n tile of C, tile_k terms at a time, and each of its threads
-- holds work_m by work_n elements. Variants compile in parallel. Each is verified against a plain
-- product, with C poisoned first, and then timed. The best few run again, interleaved, for the title.
local gpu = require "gpulua"

local opt = gpu.options {
  { "n", type = "integer", min = 1, max = 32768, help = "rows and columns (default: 2048; 64 on the host)" },
  { "finalists", default = 5, min = 1, max = 256, help = "how many of the best run again" },
}

local FILE = "kernels/matmul.cu"
local n = opt.n or gpu.device().kind == "cuda" and 2048 or 64
local a, b = gpu.alloc("f32", { n, n }):random(1), gpu.alloc("f32", { n, n }):random(2)
local c, reference = gpu.alloc("f32", { n, n }, { name = "C" }), gpu.alloc("f32", { n, n })
local plain = gpu.kernel { file = FILE, name = "plain<double>" }
plain:launch({ threads = { n, n }, block = { 32, 8 } }, reference, a, b, n, n, n)

---@param p table<string, integer>
---@return gpulua.BoundLaunch
local function compile(p)
  local name = ("tiled<%d, %d, %d, %d, %d>"):format(p.tile_m, p.tile_n, p.tile_k, p.work_m, p.work_n)
  local kernel <close> = gpu.kernel { file = FILE, name = name }
  local grid = { (n - 1) // p.tile_n + 1, (n - 1) // p.tile_m + 1 }
  return kernel:bind({ grid = grid, block = { p.tile_n // p.work_n, p.tile_m // p.work_m } }, c, a, b, n, n, n)
end

local rows = gpu.sweep {
  name = "tune",
  axes = {
    { tile_m = { 32, 64, 128 } },
    { tile_n = { 32, 64, 128 } },
    { tile_k = { 8, 16, 32 } },
    { work_m = { 4, 8 } },
    { work_n = { 2, 4, 8 } },
  },
  where = function(p)
    local threads, shared = p.tile_m // p.work_m * (p.tile_n // p.work_n), 4 * p.tile_k * (p.tile_m + p.tile_n + 4)
    local divides = p.tile_m % p.work_m == 0 and p.tile_n % p.work_n == 0
    return divides and threads >= 64 and threads <= 1024 and shared <= 48 << 10
  end,
  prepare = compile,
  run = function(_, run)
    c:fill(0 / 0)
    run()
    c:check(reference, { rtol = math.sqrt(n) * 2 ^ -21 }) -- rounding errors add up like a random walk
    return gpu.measure(run, { flops = 2 * n ^ 3, samples = 8 })
  end,
  columns = { "median", "flop_rate", "timer", "cache" },
}

if not rows[1] then
  return -- a shard may have no variant
end
local ranked, place = {}, {}
for i, row in ipairs(rows) do
  ranked[#ranked + 1], place[row] = row.status == "ok" and row or nil, i
end
table.sort(ranked, function(one, other) -- a GPU's timer has steps, so medians can be equal
  local lead = other.values.median - one.values.median
  return lead > 0 or lead == 0 and place[one] < place[other]
end)

local candidates, finals = {}, {}
for i = 1, math.min(opt.finalists, #ranked) do
  candidates[i] = { tostring(i), compile(ranked[i].point) }
end
local again = gpu.compare(assert(candidates[1] and candidates, "no variant works"), { flops = 2 * n ^ 3 })
for i in ipairs(candidates) do
  local columns = { "median", "flop_rate", "ratio", "ratio_low", "ratio_high", "timer", "cache" }
  finals[i] = gpu.emit("final", ranked[i].point, again[tostring(i)], { columns = columns })
end

local winner = assert(gpu.best(finals, { metric = "ratio" }))
local parameters = ("tile_m tile_n tile_k work_m work_n"):gsub("%S+", function(name)
  return ("%s=%d"):format(name, winner.point[name])
end)
print(("\nwinner on %s for n=%d: %s, %.1f GFLOP/s"):format(winner.device, n, parameters, winner.values.flop_rate / 1e9))
