-- Makes each of the back end's operations fail in each scene, at its first call, its second, and so on. The failure
-- must be a clear error, leak nothing, and leave the objects such that the scene then succeeds. It also fails if the
-- device has an operation that no scene reaches.
local inject = require "inject" -- which build/gpulua-test has
local native = require "gpulua.native"

package.cpath = native.root .. "/build/tests/?.so;" .. package.cpath

local MAX_CALLS = 40
local reached, failures = {}, 0

-- Where gpulua only takes a look, or can do without the answer, it goes on.
local DISPENSABLE = { stream_finish = true, device_sense = true, counters_start = true }

local function count_objects()
  native.sync_all()
  collectgarbage()
  collectgarbage()
  return native.release()
end

local function try(name, scene, operation, call, can_fail)
  local plan = ("%s:%d"):format(operation, call)
  inject.start(plan)
  local ok, problem = pcall(scene)
  local came = inject.stop()
  local where = ("%s in the scene '%s': "):format(plan, name)
  if came and can_fail and not (ok and DISPENSABLE[operation]) then
    assert(not ok, where .. "the failure was not reported")
    assert(problem:find("^[^:]*injection%.lua:%d+: [^\n]*injected failure in " .. operation), where .. problem)
    failures = failures + 1
  else
    assert(ok, where .. tostring(problem))
  end
  reached[operation] = reached[operation] or came
  return came, where
end

local device, ctx = gpu.device(), gpu.context()
local operations, on_gpu = inject.operations(device), device.kind == "cuda"
operations.device_utilization = nil -- which only a process under MPS asks for
operations.device_energy = nil -- which a thread of its own reads, so tests/measure/energy_spec.lua sees to it
operations.device_conditions = device:sensors() and operations.device_conditions -- which is read only after those
operations.device_describe = nil -- which is over before a script starts, so the spec sees to it

-- The host device refuses some things by itself.
local function unless_refused(...)
  local ok, problem = pcall(...)
  return ok or not on_gpu and problem:find "CUDA device" or error(problem, 0)
end

local side, count = ctx:stream(), ctx:alloc("u64", 1)
local a, b = ctx:alloc("f32", { 8, 64 }), ctx:alloc("f32", { 8, 64 }, { memory = "pinned" })
local paged, managed = ctx:alloc("f32", { 8, 64 }, { memory = "pageable" }), ctx:alloc("u8", 64, { memory = "managed" })
local code = { file = "kernels/timing.cu", name = "tick" }
local tick = ctx:kernel(code)
local run = tick:bind({ grid = 1, block = 1 }, count)
local kept_graph = ctx:capture(run)

local function counts(expected, work)
  return function()
    count:fill(0)
    work()
    assert(count:at(0) == expected, "the launches were miscounted")
  end
end

local function forking(stream)
  run(side)
  stream:wait(side:record())
  run()
end

local function fan(backend)
  local flow = ctx:tasks { backend = backend }
  flow:task { write = a, run = run }:task { read = a, run = run }:task { read = a, run = run }
  return flow:task { write = a, run = function() a:fill(1) end }
end

local kept_flow = fan "streams"

local function measuring(options)
  options.samples, options.warmup, options.cache = 1, 0, options.cache or "warm"
  options.reset = false -- how many calls restoring takes depends on noise, so it has a scene of its own
  return function() assert(gpu.measure(forking, options).median > 0) end
end

-- A scene that is slow on a GPU lists the operations that are worth its time.
local scenes = {
  device = function()
    assert(gpu.device(device.id):attribute "max_threads_per_block" == 1024 and ctx.free_memory > 0)
    device:sensors()
    device:memory_errors()
  end,
  context = { "context_open", "context_close", "stream_open", function() device:new_context():close() end },
  limits = {
    "context_limit",
    function()
      ctx:set_limits { stack = 2048 }
      assert(ctx.limits.stack >= 2048)
    end,
  },
  persisting = {
    "context_reset_l2",
    function()
      ctx:call(function() end) -- a library's call may leave persisting lines
      native.set_aside_for(ctx)
    end,
  },
  streams = counts(2, function()
    local stream <close> = ctx:stream()
    local first <close> = stream:record()
    run(stream)
    local last <close> = stream:record()
    side:wait(last)
    tick:launch({ grid = 1, block = 1, stream = side }, count)
    side:done()
    side:sync()
    assert(last:done() and first:elapsed(last) >= 0)
  end),
  buffers = function()
    local own <close> = ctx:alloc("f32", { 8, 64 }):random(1)
    assert(b:copy_from(own, { stream = side }):equals(paged:copy_from(own)))
    assert(a:fill(3):set({ 4 }, 1, { stream = side }):get(0, 2)[2] == 4 and not a:equals(paged))
  end,
  strides = function()
    gpu.copy { dst = paged, src = a:fill(5), extent = { 2, 3 }, src_step = { 2, 2 }, dst_step = { 1, 3 } }
    gpu.copy { dst = b, src = a, extent = { 2, 40 } }
    assert(paged:at(1, 6) == 5 and b:at(1, 39) == 5)
  end,
  files = function()
    local path = os.tmpname()
    local _ <close> = setmetatable({}, { __close = function() os.remove(path) end })
    a:fill(2):save_npy(path)
    assert(ctx:load_npy(path):at(7) == 2)
  end,
  memory = function()
    managed:prefetch("host", { stream = side })
    ctx:wrap(require("library").host_memory(), "u8", 8, { memory = "pageable" }):fill(1)
    unless_refused(a.tensor_map, a, { box = { 2, 4 } })
  end,
  kernels = {
    "module_load", "module_unload", "kernel_find", "kernel_param", "kernel_allow_shared", "kernel_occupancy",
    "device_attribute", "launch_check",
    counts(1, function()
      local own <close> = ctx:kernel(code)
      local checked = on_gpu and "cooperative" or "cluster"
      own:launch({ grid = 1, block = 1, shared = 60000, [checked] = on_gpu or 1 }, count)
      own:occupancy(32)
    end),
  },
  globals = {
    "module_global", "locate",
    function() assert(ctx:module({ source = "__device__ int g[4];" }):global("g"):fill(6):at(3) == 6) end,
  },
  graphs = counts(3, function()
    local graph <close> = ctx:capture(forking)
    graph(side)
    kept_graph()
  end),
  flows = counts(9, function()
    fan "graph"()
    fan "streams"(side)
    kept_flow()
  end),
  workers = {
    "stream_open", "alloc", "launch",
    counts(4, function()
      gpu.parallel_for(1, 4, function()
        local stream <close>, _ = ctx:stream(), ctx:alloc("u8", 1)
        run(stream)
      end, { workers = 2 })
    end),
  },
  measurement = measuring {},
  replay = measuring { replay = "graph", batch = 2, timer = "wall" },
  restoring = {
    "alloc", "copy", "stream_open",
    function() gpu.measure(forking, { samples = 2, warmup = 1, cache = "warm" }) end,
  },
  flush = { "alloc", "elements", measuring { cache = "clean" } },
  profile = { "launch", "context_sync", counts(1, function() gpu.profile(run) end) },
  kernel_timer = {
    "kernel_totals", "trace_start", "trace_flush", "trace_stop",
    function()
      local ok, problem = pcall(measuring { timer = "kernel" })
      assert(ok or os.getenv "REFUSED" and problem:find "ran no kernel", problem) -- the stand-in CUPTI sees none
    end,
  },
}

local function library_work(stream)
  local function set() return require("library").call("cuMemsetD8Async", a.address, 0, a.bytes, stream.handle) end
  assert(ctx:call(set) == 0)
  run()
end

local METRIC = "dram__bytes_read.sum"
local why_uncounted = on_gpu and ctx:counters({ METRIC }, { optional = true }).missing[METRIC]
if on_gpu then
  scenes.library = counts(2, function()
    ctx:capture(library_work)()
    ctx:tasks({ backend = "streams" }):task { run = library_work }()
  end)
  scenes.share = { "context_open", "stream_open", function() device:new_context({ sm_count = 1 }):close() end }
  scenes.measured_share = {
    "context_count_sms",
    function()
      local share <close> = device:new_context { sm_count = 1 }
      local options = { context = share, samples = 1, cache = "warm", timer = "wall", shared = true }
      assert(gpu.measure(function() end, options).sm_count >= share.sm_count)
    end,
  }

  local exchange = ctx:kernel { file = native.root .. "/tests/fixtures/textures.cu", name = "exchange" }
  local image, old = ctx:alloc("u32", { 3, 5 }), ctx:alloc("u32", 1)
  scenes.textures = function()
    local surface <close> = ctx:surface(image:fill(7))
    ctx:texture(a):close()
    exchange:launch({ grid = 1, block = 1 }, old, surface, 8)
    assert(old:at(0) == 7 and image:at(0) == 8)
  end

  scenes.placed = function()
    local address = 0x2b00 << 32
    native.reserve(device, { { address, 64 } })
    local placed <close> = native.allocate_at(ctx, address, 64, "device")
    assert(placed:fill(3):at(63) == 3 and native.address_of(placed) == address)
  end

  local cubin = gpu.compile({ source = "__global__ void only() {}", arch = device.arch }).cubin
  scenes.precompiled = {
    "module_kernels", "kernel_block",
    function()
      local module <close> = native.load_module(ctx, "only.cubin", cubin)
      local ok, problem = pcall(module.kernel, module, native.kernel_names(module)[1])
      assert(ok or os.getenv "REFUSED" and problem:find "12.4", problem) -- the stand-in knows no parameters
    end,
  }
end

-- Each run has a new context on the other GPU, so that peer access is enabled anew.
local other_gpu = on_gpu and gpu.devices()[device.id == "cuda:0" and 2 or 1]
if other_gpu and other_gpu.kind == "cuda" then
  scenes.peers = {
    "peer_enable",
    function()
      local other <close> = other_gpu:new_context()
      local remote <close> = other:alloc("u64", 1):copy_from(count:fill(4))
      if ctx:can_access(remote) then
        tick:launch({ grid = 1, block = 1 }, remote)
        assert(remote:at(0) == 5)
      end
    end,
  }
else
  operations.peer_enable = nil
end
if why_uncounted then
  print("GPU counters are left out: " .. why_uncounted)
  operations.counters_start, operations.counters_stop, operations.counters_close = nil, nil, nil
elseif on_gpu then
  scenes.counters = {
    "counters_start", "counters_stop", "counters_close",
    function()
      local session <close> = ctx:counters { METRIC }
      assert(session:count(run)[METRIC])
    end,
  }
end

local sorted = require("gpulua.util.check").sorted_keys
for _, name in ipairs(sorted(scenes)) do
  local scene, wanted = scenes[name], sorted(operations)
  if type(scene) == "table" then
    scene, wanted = table.remove(scene), scene
  end
  scene()
  local objects = count_objects()
  for _, operation in ipairs(wanted) do
    for call = 1, operations[operation] and MAX_CALLS or operations[operation] == false and 1 or 0 do
      local came, where = try(name, scene, operation, call, operations[operation])
      if not came then
        break
      end
      local ok, problem = pcall(scene)
      assert(ok, where .. "afterwards, " .. tostring(problem))
      assert(count_objects() == objects, where .. "objects were leaked")
    end
  end
end

for _, operation in ipairs(sorted(operations)) do
  assert(reached[operation], "no scene reaches the operation " .. operation)
end
ctx:close()
assert(count_objects() == 0, "objects outlive their context")
print(("%d failures, in the %d operations of %s"):format(failures, #sorted(operations), device.id))
