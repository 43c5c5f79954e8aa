local library = require "library"
local t = require "support"
local test = t.tests(it, pending)

local ctx = gpu.context()
local PER_THREAD = 2 -- CU_STREAM_PER_THREAD
local has_cublas = package.searchpath("cublas", package.cpath) ~= nil

local function on_gpu(name, body) test(name, body, t.on_gpu, "a GPU") end

local function with_cublas(name, body) test(name, body, t.on_gpu and has_cublas, "a GPU and cuBLAS") end

local function set(handle, buffer, value)
  assert.equal(0, library.call("cuMemsetD8Async", buffer.address, value, buffer.bytes, handle))
end

local function current() return library.ask "cuCtxGetCurrent" end

local function adder() return t.kernel "__global__ void add(unsigned char *x, int by) { *x = *x * 2 + by; }" end

describe("wrap", function()
  test("sees a buffer's memory as another type and shape, and keeps it", function()
    local words = t.of("u32", { 1, 2, 0x04030201 }, { memory = "pinned" })
    local bytes = t.own(gpu.wrap(words.address + 8, "u8", { 2, 2 }, { name = "bytes" }))
    assert.equal(words.address + 4, t.own(words:slice(1)).address)
    words:close()
    t.alloc("u32", 3, { memory = "pinned" }):fill(0)
    assert.same({ 3, "pinned", "bytes" }, { bytes:at(1, 0), bytes.memory, bytes.name })
  end)

  test("takes a buffer, finds the whole of a global, and refuses memory that is about to be freed #slow", function()
    local module = t.own(gpu.module { source = "__device__ int g[4] = { 1, 2, 3, 4 };" })
    local parts = { t.own(module:global "g"):slice(0, 1), t.own(t.own(module:global "g"):slice(0, 2)) }
    assert.equal(3, t.own(gpu.wrap(t.own(parts[1]), "i32", { 2, 2 })):at(1, 0))
    local data = gpu.alloc("u8", 8)
    local address = data.address
    t.own(ctx:capture(function() data:fill(0) end))
    data:close()
    t.raises(function() gpu.wrap(address, "u8", 8) end, "a buffer that has been closed")
  end)

  test("finds no room in an empty buffer, or after the end of another", function()
    local data = t.alloc("u8", 256)
    for _, empty in ipairs { t.alloc("u8", 0), t.own(data:slice(256)) } do
      t.raises(function() gpu.wrap(empty, "u8", 1) end, "the allocation ends 0 after")
      assert.equal(0, #t.own(gpu.wrap(empty, "u8", 0)))
    end
  end)

  test("refuses what cannot be right", function()
    local data = t.alloc("f32", 4)
    t.raises(function() gpu.wrap(data.address + 4, "f32", 4) end, "16 bytes, but the allocation ends 12 after")
    t.raises(function() gpu.wrap(data.address + 2, "f32", 1) end, "not aligned for f32")
    t.raises(function() gpu.wrap(0, "f32", 1) end, "the address must be")
    t.raises(function() gpu.wrap(gpu.null, "f32", 1) end, "null")
    t.raises(function() gpu.wrap(ctx, "f32", 1) end, "what is wrapped must be a buffer")
    t.raises(function() gpu.wrap(data.address, "f32", 1, { numa = 0 }) end, "unknown option 'numa'")
    t.raises(function() t.own(t.device:new_context()):wrap(data.address, "f32", 1) end, "another context")
  end)

  test("takes a module's host memory, never frees it, and knows when two views overlap", function()
    local function view() return t.own(gpu.wrap(library.host_memory(), "u8", 8, { memory = "pageable" })) end
    view():fill(9):close()
    assert.equal(9, library.first_byte(view().address))
    t.raises(function() t.own(view():slice(1, 4)):copy_from(t.own(view():slice(0, 4))) end, "overlap")
  end)

  on_gpu("takes a library's device memory, and asks the driver what it is", function()
    local address = ctx:call(library.ask, "cuMemAlloc_v2", 1024)
    local theirs = gpu.wrap(address, "u8", 1024):fill(3)
    adder():launch(t.ONE, theirs, 1)
    assert.same({ "device", 7, 3 }, { theirs.memory, theirs:at(0), theirs:at(1023) })
    t.raises(function() gpu.wrap(address + 1000, "u8", 25) end, "ends 24 after")
    t.raises(function() t.own(t.device:new_context()):wrap(address, "u8", 1) end, "another context")
    t.raises(function() gpu.wrap(library.host_memory(), "u8", 1) end, "CUDA has no memory at", '"pageable"')
    theirs:close()
    assert.equal(0, ctx:call(library.call, "cuMemFree_v2", address))
    for kind, name in pairs { pinned = "cuMemHostAlloc", managed = "cuMemAllocManaged" } do
      address = ctx:call(library.ask, name, 64, 1)
      local view <close> = gpu.wrap(address, "u8", 64)
      assert.equal(kind, view.memory)
      assert.equal(0, ctx:call(library.call, kind == "pinned" and "cuMemFreeHost" or "cuMemFree_v2", address))
    end
  end)
end)

describe("call", function()
  test("passes arguments, results and errors through", function()
    assert.same({ n = 3, 1, nil, 3 }, table.pack(ctx:call(function(...) return ... end, 1, nil, 3)))
    local problem = {}
    assert.equal(problem, select(2, pcall(gpu.call, error, problem)))
    t.raises(function() ctx:call "f" end, "must be a function")
    local other = t.device:new_context()
    assert.equal(1, other:call(function() other:close() return 1 end))
    t.raises(function() other:call(print) end, "closed")
  end)

  test("comes after queued work on the host device, where it is measured and profiled", function()
    local host = t.own(gpu.device("host"):new_context())
    local out = host:alloc("i32", 1):fill(0)
    host:kernel({ source = t.SPIN, name = "spin" }):launch(t.ONE, out, 5, 0.05)
    assert.equal(5, host:call(library.first_byte, out.address))
    local function body() host:call(require("probe").doze, 2) end
    local result = gpu.measure(body, { context = host, samples = 6 })
    assert.is_true(result.min >= 2e-3 and not t.warning(result, "empty"))
    assert.equal("call", gpu.profile(body).entries[2].operation)
  end)

  on_gpu("keeps its context current, on any thread and whatever else it uses", function()
    local other = t.own(t.device:new_context())
    local ours, theirs = ctx:call(current), other:call(current)
    assert.are_not.equal(ours, theirs)
    ctx:call(function()
      other:alloc("u8", 1):fill(0)
      assert.equal(ours, current())
      assert.equal(theirs, other:call(current))
      assert.equal(ours, current())
    end)
    local seen = gpu.parallel_for(1, 4, function() return other:call(library.ask, "cuCtxGetCurrent") end)
    assert.same({ theirs, theirs, theirs, theirs }, seen)
  end)

  on_gpu("is measured and counted on any stream whose handle it may have", function()
    local data, side = t.alloc("u8", 1 << 30), t.own(gpu.stream())
    local side_handle, min_seconds = side.handle, data.bytes / t.device.peak_bandwidth / 2
    gpu.parallel_for(1, 64, function() return side.handle end, { workers = 8 }) -- other readers take nothing from it
    local bodies = {
      function(stream) ctx:call(set, stream.handle, data, 1) end,
      function(stream) set(stream.handle, data, 1) end,
      function() ctx:call(set, side_handle, data, 1) end,
    }
    for _, body in ipairs(bodies) do
      for _, replay in ipairs { "single", "graph" } do
        local result = gpu.measure(body, { samples = 6, replay = replay })
        assert.is_true(result.min > min_seconds and result.ungated == 0)
        assert.is_nil(t.warning(result, "empty"))
      end
    end
    if t.can_count "dram_write_bytes" then
      local counted = t.own(gpu.counters { "dram_write_bytes" }):count(bodies[3])
      assert.near(1, counted.dram_write_bytes / data.bytes, 0.1)
    end
  end)

  on_gpu("is timed on the legacy and the per-thread default stream, by every timer", function()
    local cubin = t.kernel(t.SPIN, { name = "busy" }).cubin
    local module = ctx:call(library.ask, "cuModuleLoadData", library.address_of(cubin))
    local runs = t.alloc("i32", 1):fill(0)
    local function launch(handle, seconds)
      assert.equal(0, library.launch(module, "_Z4busyPid", handle, runs.address, seconds))
    end
    local methods = { {}, { warmup = 0 }, { timer = "kernel" }, { timer = "wall" }, { replay = "batch" } }
    for _, handle in ipairs { 0, PER_THREAD } do
      for _, seconds in ipairs { 4e-6, 3e-4 } do
        for _, options in ipairs(methods) do
          options.samples = 5
          local result = gpu.measure(function() ctx:call(launch, handle, seconds) end, options)
          assert.is_true(result.min >= seconds and result.min < seconds + 1e-4, result.min)
        end
        assert.is_true(gpu.measure(function() launch(handle, seconds) end, { samples = 5 }).min >= seconds)
        t.raises(function()
          gpu.measure(function() ctx:call(launch, handle, seconds) end, { replay = "graph", batch = 2, warmup = 1 })
        end, "null stream")
      end
    end
    local private = ctx:call(library.ask, "cuStreamCreate", 1)
    local function unjoined() ctx:call(launch, private, 3e-4) end
    t.raises(function() gpu.measure(unjoined) end, "a stream of its own", "stream.handle")
    t.raises(function() gpu.measure(function() ctx:call(launch, private, 0) end) end, "a stream of its own")
    assert.is_true(gpu.measure(unjoined, { timer = "kernel", samples = 3 }).min >= 3e-4)
    assert.equal(0, ctx:call(library.call, "cuStreamDestroy_v2", private))
    assert.equal(0, ctx:call(library.call, "cuModuleUnload", module))
  end)

  on_gpu("cannot be captured on the null stream", function()
    local data = t.alloc("u8", 1 << 30)
    local function body() ctx:call(set, 0, data, 1) end
    for _ = 1, 20 do body() end -- the null stream is busy from the start
    t.raises(function() ctx:capture(body) end, "null stream")
    ctx:sync()
  end)

  on_gpu("is captured in order with gpulua's own work, and keeps its buffers", function()
    local add, out, side = adder(), t.of("u8", { 0 }), t.own(gpu.stream())
    local side_handle = side.handle
    local function body(stream)
      local scratch <close> = gpu.alloc("u8", 1)
      ctx:call(set, stream.handle, scratch, 3)
      add:launch(t.ONE, scratch, 1)
      side:wait(t.own(stream:record()))
      ctx:call(function()
        assert.equal(0, library.call("cuMemcpyAsync", out.address, scratch.address, 1, side_handle))
        add:launch({ grid = 1, block = 1, stream = side }, out, 2)
      end)
    end
    local graph = t.own(ctx:capture(body))
    assert.same({ 0, 4 }, { out:at(0), graph.operations })
    local labels, edges = t.drawing(graph:dot())
    assert.same({ "library\\n1 operation", { "1>2", "2>3", "3>4" } }, { labels[1], edges })
    local nested = t.own(ctx:capture(function(stream)
      ctx:call(set, stream.handle, out, 9)
      t.own(ctx:capture(body))(stream)
    end))
    assert.equal(5, nested.operations)
    for _, run in ipairs { graph, graph, nested, t.own(gpu.tasks { backend = "streams" }):task { run = body } } do
      out:fill(0)
      run()
      assert.equal(16, out:at(0))
    end
  end)

  on_gpu("is captured when it allocates on its stream", function()
    local out = t.of("u8", { 0 })
    local graph = t.own(ctx:capture(function(stream)
      ctx:call(function()
        local scratch = library.ask("cuMemAllocAsync", 16, stream.handle)
        set(stream.handle, { address = scratch, bytes = 16 }, 5)
        assert.equal(0, library.call("cuMemcpyAsync", out.address, scratch, 1, stream.handle))
        assert.equal(0, library.call("cuMemFreeAsync", scratch, stream.handle))
      end)
    end))
    for _ = 1, 2 do
      out:fill(0)
      graph()
      assert.equal(5, out:at(0))
    end
  end)

  on_gpu("that spoils a capture gets the cause, and leaves the stream usable", function()
    local out = t.of("u8", { 0 })
    local function waits(stream) ctx:call(library.call, "cuStreamSynchronize", stream.handle) end
    t.raises(function() ctx:capture(waits) end, "what CUDA cannot capture")
    t.raises(function() ctx:capture(function(stream) set(stream.handle, out, 1) error "stop" end) end, "stop")
    adder():launch(t.ONE, out, 4)
    assert.equal(4, out:at(0))
  end)

  on_gpu("is refused in the workers of one capture, which may still launch", function()
    local out, add = t.of("u8", { 0 }), adder()
    local function with_workers(action)
      return t.own(ctx:capture(function(stream)
        ctx:call(set, stream.handle, out, 0)
        gpu.parallel_for(1, 4, action, { workers = 4 })
      end))
    end
    t.contains(select(2, pcall(with_workers, function() ctx:call(os.time) end)), "cannot use a library")
    with_workers(function() add:launch({ grid = 1, block = 1 }, out, 1) end)()
    assert.equal(15, out:at(0))
  end)

  on_gpu("is captured by several workers at once", function()
    local found = gpu.parallel_for(1, 64, function(i)
      local out <close>, stream = gpu.alloc("u8", 1), gpu.stream()
      local graph <close> = ctx:capture(function()
        assert(ctx:call(library.call, "cuMemsetD8Async", out.address, i, 1, stream.handle) == 0)
      end)
      graph(stream)
      stream:close()
      return out:at(0)
    end, { workers = 8 })
    assert.same(gpu.range(1, 64), found)
  end)
end)

describe("the cuBLAS module", function()
  with_cublas("multiplies, and its kernels are measured, captured and profiled", function()
    local cublas = require "cublas"
    local blas = ctx:call(cublas.open, t.alloc("u8", 32 << 20))
    local a, b = t.alloc("f32", { 2, 3 }):set { 1, 2, 3, 4, 5, 6 }, t.alloc("f32", { 3, 1 }):set { 1, 10, 100 }
    local c = t.alloc("f32", { 2, 1 }):fill(0)
    local function body(stream) ctx:call(cublas.gemm, blas, stream or ctx.default_stream, c, a, b) end
    local graph = t.own(ctx:capture(body))
    assert.same({ 0, 0 }, c:get())
    graph()
    assert.same({ 321, 654 }, c:get())
    local result, profiled = gpu.measure(body, { timer = "kernel", cache = "warm", samples = 6 }), math.huge
    for _ = 1, 6 do
      local sum = 0
      for _, entry in ipairs(gpu.profile(body).entries) do
        sum = sum + (entry.operation == "kernel" and entry.gpu or 0)
      end
      profiled = math.min(profiled, sum)
    end
    -- Both are the shortest of six warm runs, from CUPTI's records. They last microseconds, hence the wide margin.
    assert.is_true(result.min > profiled / 2 and result.min < 2 * profiled, result.min .. " and " .. profiled)
    assert.same({}, { t.warning(result, "omitted"), t.warning(result, "gate") })
    for operation, run in pairs { call = body, ["graph launch"] = graph } do
      local profile = gpu.profile(run)
      local call, kernel = profile.entries[2], profile.entries[3]
      assert.same({ operation, "kernel", call.depth + 1 }, { call.operation, kernel.operation, kernel.depth })
      assert.same({}, profile.warnings)
      assert.is_true(kernel.gpu > 0 and call.gpu >= kernel.gpu)
    end
    t.contains(select(2, pcall(cublas.gemm, blas, ctx.default_stream, c, b, a)), "shapes do not make a product")
    local other, pageable = t.own(t.device:new_context()), t.alloc("f32", { 2, 1 }, { memory = "pageable" })
    for _, wrong in ipairs { other:alloc("f32", { 2, 1 }), pageable } do
      t.contains(select(2, pcall(cublas.gemm, blas, ctx.default_stream, wrong, a, b)), "in the stream's context")
    end
    ctx:call(cublas.close, blas)
    t.contains(select(2, pcall(body)), "closed")
  end)
end)
