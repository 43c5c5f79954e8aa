-- How true gpu.measure and gpu.compare are, on kernels whose times are known or known to differ.
local gpu = require "gpulua"

local opt = gpu.options { { "trials", default = 100, min = 1, help = "comparisons of each kind" } }

local SOURCE = [[
__global__ void spin(long long nanoseconds) {
  for (long long start = gpulua_nanoseconds(); gpulua_nanoseconds() - start < nanoseconds;) {}
}
__global__ void copy(double *to, const double *from, size_t n) {
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) to[i] = from[i];
}
__global__ void store(float *to) { to[blockIdx.x * blockDim.x + threadIdx.x] = 1; }]]
local ONE, N = { grid = 1, block = 1 }, 1 << 24

-- Two modules, so that the identical kernels are not one and the same.
local first, second = gpu.module { source = SOURCE }, gpu.module { source = SOURCE }
local to, from = gpu.alloc("f64", 2 * N), gpu.alloc("f64", 2 * N):random(1)

---@param module gpulua.Module
---@param nanoseconds number
---@return gpulua.BoundLaunch
local function spin(module, nanoseconds)
  return module:kernel("spin"):bind(ONE, math.floor(nanoseconds))
end

---@param module gpulua.Module
---@param n number
---@return gpulua.BoundLaunch
local function copy(module, n)
  return module:kernel("copy"):bind({ threads = math.floor(n) }, to, from, math.floor(n))
end

for _, case in ipairs {
  { name = "spin 100 us", make = spin, size = 1e5, factors = { 1, 1.01 } },
  { name = "copy 128 MiB", make = copy, size = N, factors = { 1, 1.01 } },
  { name = "copy 512 KiB", make = copy, size = 1 << 16, factors = { 1 } }, -- 1% of this is about one tick
} do
  local name, make, size = case.name, case.make, case.size
  for _, factor in ipairs(case.factors) do
    local old, new, different, ratios = make(first, size), make(second, factor * size), 0, 0
    local started = gpu.now()
    for _ = 1, opt.trials do
      local found = gpu.compare({ { "old", old }, { "new", new } }).new
      different, ratios = different + (found.different and 1 or 0), ratios + found.ratio
    end
    local values = { trials = opt.trials, called_different = different, mean_ratio = ratios / opt.trials }
    values.each = (gpu.now() - started) / opt.trials
    gpu.emit("compare", { kernel = name, planted = factor }, values, { units = { each = "s" } })
  end
end

for _, timer in ipairs { "events", "wall", "kernel" } do
  for _, replay in ipairs { "single", "batch", "graph" } do
    local result = gpu.measure(spin(first, 1e4), { timer = timer, replay = replay })
    gpu.emit(
      "spin 10 us",
      { method = timer .. ", " .. replay },
      result,
      { columns = { "median", "ci_low", "ci_high" } }
    )
  end
end

-- Tracing slows a kernel of many short blocks, so the kernel timer should give way to events.
local store = first:kernel("store"):bind({ threads = N, block = 1024 }, gpu.alloc("f32", N))
for _, timer in ipairs { "events", "kernel" } do
  local result = gpu.measure(store, { timer = timer, cache = "warm" })
  gpu.emit("short blocks", { asked = timer }, result, { columns = { "median", "timer" } })
end
