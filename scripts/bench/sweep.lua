-- The 16-point sweep: a copy of doubles, one to a thread, from a cold cache. Time the whole process.
local gpu = require "gpulua"

local copy = gpu.kernel {
  source = [[
  __global__ void copy(double *__restrict__ to, const double *__restrict__ from, size_t n) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = from[i];
  }]],
}

for power = 16, 28, 4 do
  local n = 1 << power
  for _, block in ipairs { 128, 256, 512, 1024 } do
    local to <close>, from = gpu.alloc("f64", n):fill(0), gpu.alloc("f64", n):random(1)
    local run <close> = copy:bind({ threads = n, block = block }, to, from, n)
    local result = gpu.measure(run, { bytes = 16 * n })
    to:check(from)
    from:close()
    gpu.emit("copy", { n = n, block = block }, result)
  end
end
