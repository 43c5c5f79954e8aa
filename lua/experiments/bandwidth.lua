-- Memory bandwidth: STREAM's copy, scale, add, triad and dot, in blocks of 128 to 1024 threads.
--
-- A sample is --num_loops launches back to back, on random data, and the median sample is reported.
-- Each output is poisoned first and verified afterwards: on the device, or with --check_data by the
-- CPU, in host buffers on the GPU's NUMA node.
local gpu = require "gpulua"

local opt = gpu.options {
  { "size", type = "bytes", min = 8, help = "per array (default: 4GiB or 1/4 of free memory; 16MiB on the host)" },
  { "data_type", default = "double", choices = { "double", "float" } },
  { "num_warm_up", default = 2, min = 0, max = 1000000, help = "launches before the first sample" },
  { "num_loops", default = 10, min = 1, max = 1000000, help = "launches per sample" },
  { "samples", default = 6, min = 1, max = 1000000, help = "samples per result" },
  { "check_data", default = false, help = "verify on the CPU" },
  { "format", default = "table", choices = { "table", "superbench" }, help = "superbench prints gpu_stream's lines" },
}

local SCALAR, DOT_PACKETS = 0.4, 8
local KERNELS = { -- b and c are the inputs' factors in the output, a
  { name = "copy", arrays = 2, b = 1, c = 0 },
  { name = "scale", arrays = 2, b = SCALAR, c = 0 },
  { name = "add", arrays = 3, b = 1, c = 1 },
  { name = "triad", arrays = 3, b = 1, c = SCALAR },
  { name = "dot", arrays = 2 },
}

local device, ctx, double = gpu.device(), gpu.context(), opt.data_type == "double"
local element, width, epsilon = double and "f64" or "f32", double and 8 or 4, double and 2 ^ -52 or 2 ^ -23
local size = opt.size or device.kind == "cuda" and math.min(4 << 30, ctx.free_memory // 4) or 16 << 20
local n = size // width
local packets = (n * width + 15) // 16
local a, b, c = ctx:alloc(element, n), ctx:alloc(element, n):random(1), ctx:alloc(element, n):random(2)
local total, defines = ctx:alloc("f64", 1), { T = opt.data_type, DOT_PACKETS = DOT_PACKETS }

local memory_clock = (device:sensors() or {}).memory_clock or device.memory_clock
local peak = memory_clock and device.bus_width and 2 * memory_clock * device.bus_width // 8
gpu.emit("memory", {}, { clock = memory_clock, bus_width = device.bus_width, ecc = device.ecc, peak = peak }, {
  columns = { "clock", "bus_width", "ecc", "peak" },
  units = { clock = "Hz", bus_width = "bits", peak = "B/s" },
})

-- The judge has inputs of its own when it is the CPU: a seed gives the same values on every device.
local judge, seen = ctx, { a = a, b = b, c = c }
if opt.check_data and device.kind == "cuda" then
  local near = { memory = "pageable", numa = device.numa_node }
  judge = gpu.device("host"):context()
  seen = { a = judge:alloc(element, n, near), b = judge:alloc(element, n, near):random(1) }
  seen.c = judge:alloc(element, n, near):random(2)
end
local references = judge:module { file = "kernels/bandwidth_check.cu", defines = defines }
local everywhere = { grid = 4 * judge.device.sm_count, block = judge.device.kind == "cuda" and 256 or 1 }

---@param kernel table
---@param run gpulua.BoundLaunch
---@return string? problem
local function verify(kernel, run)
  if kernel.name == "dot" then
    local expected <close> = judge:alloc("f64", 1):fill(0)
    references:kernel("plain_dot"):launch(everywhere, expected, seen.b, seen.c, n)
    total:fill(0)
    run()
    return select(2, total:equals(expected, { rtol = 1e-11 + 4 * epsilon }))
  end
  local first <close> = judge:alloc("u64", 1):fill(n)
  local find_wrong, tolerance = references:kernel("find_wrong"), kernel.name == "triad" and 2 * epsilon or 0
  find_wrong:launch(everywhere, first, seen.a:copy_from(a), seen.b, seen.c, kernel.b, kernel.c, tolerance, n)
  return first:at(0) < n and ("the element at offset %d is %s"):format(first:at(0), a:at(first:at(0))) or nil
end

---@param name string
---@param block integer
---@return gpulua.BoundLaunch
local function bind(name, block)
  local entry = name == "dot" and name or ("stream<%s>"):format(name:upper())
  local code = ctx:kernel { file = "kernels/bandwidth.cu", name = entry, defines = defines }
  if name == "dot" then
    return code:bind({ threads = (packets - 1) // DOT_PACKETS + 1, block = block }, total, b, c, n)
  end
  return code:bind({ threads = packets, block = block }, a:fill(0 / 0), b, c, SCALAR, n)
end

local method = { peak = peak, batch = opt.num_loops, warmup = opt.num_warm_up, samples = opt.samples }
for _, kernel in ipairs(KERNELS) do
  method.bytes = kernel.arrays * a.bytes
  for _, block in ipairs { 128, 256, 512, 1024 } do
    local name, run = kernel.name, bind(kernel.name, block)
    local result, problem = gpu.measure(run, method), verify(kernel, run)
    assert(not problem, ("%s in blocks of %d is wrong: %s"):format(name, block, problem))
    gpu.emit("bandwidth", { kernel = name, block = block, data_type = opt.data_type, size = a.bytes }, result, {
      columns = { "bandwidth", "peak_fraction", "median", "timer", "cache" },
      units = { size = "B" },
      quiet = opt.format == "superbench",
    })
    if opt.format == "superbench" and name ~= "dot" then
      local tag = ("STREAM_%s_%s_gpu_%s"):format(name:upper(), opt.data_type, device.id:match("[^:]*$"))
      local share = peak and ("%.2f"):format(100 * result.peak_fraction) or "-1"
      print(("%s_buffer_%d_block_%d\t%.2f\t%s"):format(tag, a.bytes, block, result.bandwidth / 1e9, share))
    end
  end
end
