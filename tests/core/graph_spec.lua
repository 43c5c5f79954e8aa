local t = require "support"
local test = t.tests(it, pending)
local timing = require "measure.timing"

local STEP = "__global__ void step(long long *x, int by) { *x = *x * 10 + by; }"

local function capture(body) return t.own(gpu.capture(body)) end

local function on(stream) return { grid = 1, block = 1, stream = stream } end

describe("a graph", function()
  test("runs nothing when captured, and all of it at every call", function()
    local step, x, calls = t.kernel(STEP), t.of("i64", { 0 }), 0
    local graph = capture(function(stream)
      calls = calls + 1
      step:launch(t.ONE, x, 1)
      step:launch(on(stream), x, 2)
    end)
    assert.equal(0, x:at(0))
    graph()
    assert.equal(12, x:at(0))
    graph(t.own(gpu.stream()))
    assert.same({ 1212, 1, 2, gpu.context() }, { x:at(0), calls, graph.operations, graph.context })
    assert.equal("graph of 2 operations on " .. t.device.id, tostring(graph))
  end)

  test("is queued on its stream, and its runs never overlap", function()
    local x, slow, first, second = t.of("i64", { 0 }), t.busy(0.02), t.own(gpu.stream()), t.own(gpu.stream())
    local step = t.kernel(STEP)
    local graph = capture(function()
      step:launch(t.ONE, x, 1)
      slow()
      step:launch(t.ONE, x, 2)
    end)
    local release = t.hold(first)
    graph(first)
    graph(second)
    assert.equal(0, x:get(0, 1, { stream = t.own(gpu.stream()) })[1])
    assert.is_true(release())
    assert.equal(1212, x:at(0))
  end)

  test("records fills, random values, lists and copies between memories", function()
    local a, b, bytes = t.alloc("f32", 1000), t.alloc("f32", 1000, { memory = "pinned" }), t.alloc("u8", 5)
    local c, managed = t.alloc("f32", 1000), t.alloc("f32", 1000, { memory = "managed" })
    local graph = capture(function()
      bytes:fill(7)
      c:copy_from(managed:copy_from(b:copy_from(a:random(3):set({ 5, 6 }, 1))))
      a:fill(2.5)
    end)
    local wanted = t.alloc("f32", 1000):random(3):set({ 5, 6 }, 1)
    for _ = 1, 2 do
      c:fill(0)
      graph()
      c:check(wanted)
      assert.same({ 2.5, { 7, 7, 7, 7, 7 } }, { a:at(999), bytes:get() })
    end
  end)

  test("fills and copies more than 4 GiB", function()
    local size = (1 << 32) + 5
    local a, b = t.alloc("u8", size):fill(0), t.alloc("u8", size):fill(0)
    capture(function() b:copy_from(a:fill(9)) end)()
    assert.same({ 9, 9 }, { b:at(0), b:at(size - 1) })
  end, t.on_gpu, "a GPU")

  test("passes a launch's shape, shared memory and an aligned struct", function()
    local out, wide = t.alloc("i32", 1):fill(0), gpu.struct { { "v", "i32", 16 } }
    local kernel = t.kernel [[
      struct alignas(64) wide { int v[16]; };
      __global__ void k(char c, wide w, int *out) {
        extern __shared__ int room[];
        room[20000 + threadIdx.y * 2 + threadIdx.x] = c + w.v[1];
        atomicAdd(out, room[20000 + threadIdx.y * 2 + threadIdx.x]);
      }]]
    local shape = { grid = { 2, 3, 4 }, block = { 2, 5 }, shared = 100000 }
    capture(t.own(kernel:bind(shape, 1, wide { v = { 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 } }, out)))()
    assert.equal(720, out:at(0))
  end)

  test("forks and joins the streams that its body and its workers use", function()
    local meet, met = t.meeting(4)
    local streams = { t.own(gpu.stream()), t.own(gpu.stream()), t.own(gpu.stream()) }
    local graph = capture(function()
      meet()
      gpu.parallel_for(1, 3, function(i) meet(streams[i]) end, { workers = 3 })
    end)
    assert.same({}, select(2, t.drawing(graph:dot())))
    graph()
    assert.is_true(met())
  end)

  test("follows events, and draws no edge that others imply", function()
    local step, x, side = t.kernel(STEP), t.of("i64", { 0, 0 }), t.own(gpu.stream())
    local slow, y = t.busy(0.01), t.own(x:slice(1, 1))
    local graph = capture(function(stream)
      slow()
      step:launch(t.ONE, x, 1)
      side:wait(t.own(stream:record()))
      step:launch(on(side), x, 2)
      step:launch(t.ONE, y, 3)
      y:copy_from(t.own(x:slice(0, 1)))
      y:fill(4, { stream = side })
    end)
    local labels, edges = t.drawing(graph:dot())
    assert.same({ "1>2", "2>3", "2>4", "3>5", "4>5", "5>6" }, edges)
    assert.same({ "step\\ngrid 1x1x1, block 1x1x1", "copy\\n8 bytes", "fill\\n1 element" }, { table.unpack(labels, 4) })
    graph()
    assert.same({ 12, 4 }, x:get())
  end)

  test("can hold graphs, be captured inside a capture, and be empty", function()
    local step, x = t.kernel(STEP), t.of("i64", { 0 })
    local empty = capture(function() end)
    local outer = capture(function()
      local inner <close> = gpu.capture(function() step:launch(t.ONE, x, 1) end)
      step:launch(t.ONE, x, 2)
      inner()
      empty()
      inner()
    end)
    empty()
    capture(outer)()
    assert.same({ 211, 0 }, { x:at(0), empty.operations })
  end)

  test("keeps its buffers and kernels until it is closed and has run", function()
    local out = t.of("i64", { 0 })
    local graph = gpu.capture(function()
      local step <close>, scratch = gpu.kernel { source = STEP }, gpu.alloc("i64", 1)
      step:launch(t.ONE, scratch:fill(4), 2)
      out:copy_from(scratch)
      scratch:close()
    end)
    gpu.sync()
    assert.same({ 2, 1 }, { t.count_handles("buffer"), t.count_handles("kernel") })
    local release = t.hold(gpu.context().default_stream)
    graph()
    graph:close()
    assert.is_true(release())
    assert.equal(42, out:at(0))
    t.raises(function() graph() end, "the graph is closed")
    t.raises(function() gpu.measure(graph) end, "the graph is closed")
    assert.equal("graph on " .. t.device.id .. " (closed)", tostring(graph))
  end)

  test("is counted by a session", function()
    local a, b = t.alloc("u8", 1 << 30):random(1), t.alloc("u8", 1 << 30)
    local graph, event = capture(function() b:copy_from(a) end), "dram_read_bytes"
    assert.near(1, t.own(gpu.counters { event }):count(graph)[event] / a.bytes, 0.02)
  end, t.on_gpu and t.can_count("dram_read_bytes"), "GPU counters")

  test("has a limit to its size", function()
    local graph = capture(t.busy(0))
    local flow = t.own(gpu.tasks()):task { run = graph }
    t.raises(function()
      for _ = 1, 20 do
        flow:task { run = flow }
      end
    end, "at most 1000000 operations")
    assert.equal(1 << 19, flow.operations)
  end)
end)

describe("a capture", function()
  test("passes an error on, runs nothing, and leaves its streams usable", function()
    local step, x, side, problem = t.kernel(STEP), t.of("i64", { 0 }), t.own(gpu.stream()), {}
    local _, raised = pcall(gpu.capture, function()
      step:launch(t.ONE, x, 1)
      step:launch(on(side), x, 1)
      error(problem)
    end)
    assert.equal(problem, raised)
    assert.is_false(coroutine.resume(coroutine.create(gpu.capture), coroutine.yield))
    step:launch(on(side), x, 2)
    side:sync()
    step:launch(t.ONE, x, 3)
    assert.equal(23, x:at(0))
  end)

  test("refuses to wait, and survives that", function()
    local step, x = t.kernel(STEP), t.of("i64", { 0 })
    local outside, paged = t.own(gpu.context().default_stream:record()), t.alloc("i64", 1, { memory = "pageable" })
    capture(function(stream)
      for _, waits in ipairs {
        function() stream:sync() end,
        function() stream:done() end,
        function() gpu.sync() end,
        function() outside:sync() end,
        function() t.own(stream:record()):done() end,
        function() x:at(0) end,
        function() x:equals(x) end,
        function() gpu.emit("row", {}, {}) end,
        t.on_gpu and function() x:copy_from(paged) end or nil,
      } do
        t.raises(waits, "only records work")
      end
      t.raises(function() stream:wait(outside) end, "only for an event of the same body")
      t.raises(function() gpu.measure(function() end) end, "cannot start inside")
      step:launch(t.ONE, x, 5)
    end)()
    assert.equal(5, x:at(0))
  end)

  test("makes events that mean nothing outside it", function()
    local event
    capture(function(stream) event = t.own(stream:record()) end)
    t.raises(function() event:sync() end, "recorded in a capture")
    t.raises(function() event:elapsed(event) end, "recorded in a capture")
    t.raises(function() gpu.context().default_stream:wait(event) end, "recorded in a capture")
    t.raises(function() gpu.capture(function(stream) stream:wait(event) end) end, "of the same body")
  end)

  test("refuses what is no body, and work in another context", function()
    local other = t.own(t.device:new_context())
    local far, runs = t.busy(0, other)
    t.raises(function() gpu.capture(5) end, "the body must be", "got 5")
    t.raises(function() gpu.capture(far, {}) end, "only a body")
    t.raises(function() gpu.capture(far) end, "another context than the capture")
    t.raises(function() gpu.capture(function() far() end) end, "another context")
    t.raises(function() t.own(other:capture(far))(gpu.context().default_stream) end, "another context than the graph")
    t.raises(function() t.own(other:capture(far)):dot {} end, "the path must be a string")
    assert.equal(0, runs:at(0))
    t.raises(function() other:capture(function() other:close() end) end, "closed")
  end)

  test("is not spoilt by the collector", function()
    local step, x = t.kernel(STEP), t.of("i64", { 0 })
    gpu.alloc("u8", 1 << 20)
    gpu.kernel { source = STEP }
    capture(function()
      step:launch(t.ONE, x, 1)
      gpu.stream()
      collectgarbage()
      gpu.alloc("u8", 1 << 20):close()
      step:launch(t.ONE, x, 2)
    end)()
    assert.equal(12, x:at(0))
  end)

  test("takes no work of a finalizer, unless it began in that", function()
    local x, y, inner = t.of("i64", { 0 }), t.of("i64", { 0 }), nil
    setmetatable({}, {
      __gc = function()
        x:fill(x:at(0) + 7)
        inner = capture(function() y:fill(1) end)
      end,
    })
    local graph = capture(function() collectgarbage() end)
    assert.same({ 0, 7, 1, 0 }, { graph.operations, x:at(0), inner.operations, y:at(0) })
  end)

  test("keeps the runs of one graph apart", function()
    local inner, side = capture(t.busy(0)), t.own(gpu.stream())
    local outer = capture(function()
      inner()
      inner(side)
    end)
    assert.same({ "1>2" }, select(2, t.drawing(outer:dot())))
  end)

  test("is not spoilt by other workers, and takes none of their work", function()
    local run, runs = t.busy(0)
    local sizes = gpu.parallel_for(1, 400, function(i)
      if i % 2 == 0 then
        gpu.alloc("u8", 1 << 20):fill(1):close()
        run()
        return gpu.sync()
      end
      local graph <close> = gpu.capture(function()
        for _ = 1, 50 do
          run()
        end
      end)
      graph()
      return graph.operations
    end, { workers = 8 })
    for i = 1, 400, 2 do
      assert.equal(50, sizes[i])
    end
    assert.equal(200 * 51, runs:at(0))
  end)
end)

describe("a measurement", function()
  test("takes a graph, with every timer", function()
    local run = t.busy(2e-3)
    local graph = capture(function()
      run()
      run()
    end)
    for _, timer in ipairs { "events", "kernel", "wall" } do
      local r, outside = timing.measure(graph, { timer = timer, samples = 6, warmup = 1 })
      assert.is_true(r.min >= 4e-3 and outside >= 4e-3 and timing.gated(r), timer .. " " .. r.min)
      assert.same({}, { t.warning(r, "omitted"), t.warning(r, "empty") })
    end
    t.contains(t.warning(gpu.measure(capture(function() end), { samples = 1 }), "empty"), "no work")
  end)

  test("replays a body in one graph, and gives the time of one call", function()
    local run, runs = t.busy(1e-3)
    local side, calls = t.own(gpu.stream()), 0
    local function body()
      calls = calls + 1
      run(side)
    end
    local r, outside = timing.measure(body, { replay = "graph", batch = 8, samples = 6, warmup = 0 })
    assert.same({ "graph", 8, true }, { r.replay, r.batch, timing.gated(r) })
    assert.same({ 8, 8 * 7 }, { calls, runs:at(0) })
    assert.is_true(r.min >= 1e-3 and outside >= 8e-3, outside)
    r, outside = timing.measure(run, { replay = "graph", timer = "kernel", batch = 4, samples = 6, warmup = 1 })
    assert.is_true(r.min >= 1e-3 and outside >= 5e-3 and not t.warning(r, "omitted"), outside)
  end)

  test("sizes such a graph, and compares by it", function()
    local quick, slow = t.busy(0), t.busy(2e-4)
    assert.is_true(timing.ever(function()
      local found = gpu.compare({ { "quick", quick }, { "slow", slow } }, { replay = "graph", samples = 6 })
      assert.equal("warm", found.quick.cache)
      return found.quick.batch > 1 and found.slow.ratio > 2 and found.quick.ungated == 0
    end))
  end)

  test("refuses what a graph cannot replay", function()
    local run = t.busy(0)
    t.raises(function() gpu.measure(run, { replay = "graph", cache = "cold" }) end, 'replay = "graph"', "cache")
    t.raises(function() gpu.measure(run, { replay = "graph", reset = run }) end, 'replay = "graph"', "reset")
    t.raises(function() gpu.measure(function() gpu.sync() end, { replay = "graph" }) end, "only records work")
  end)

  test("may capture inside its body", function()
    local run, runs = t.busy(1e-3)
    local r = gpu.measure(function()
      local graph <close> = gpu.capture(run)
      graph()
    end, { samples = 2, warmup = 0 })
    assert.is_true(r.min >= 1e-3 and runs:at(0) == 2)
    t.contains(t.warning(r, "gate"), "builds a graph")
  end)
end)
