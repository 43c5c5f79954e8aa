-- What a function may do as the body of a measurement.
local t = require "support"
local test = t.tests(it, pending)
local timing = require "measure.timing"
local probe = require "probe"

local function measure(body, options)
  options = options or {}
  options.samples = options.samples or 3
  return gpu.measure(body, options)
end

describe("the gate", function()
  test("keeps Lua's time and the collector's out", function()
    local run = t.busy(1e-3)
    local r, outside = timing.measure(function()
      run()
      probe.doze(40)
      collectgarbage()
      run()
    end, { samples = 3, warmup = 1 })
    assert.is_true(r.min >= 2e-3 and timing.gated(r), r.min)
    assert.is_true(outside >= 0.04 * (4 - r.ungated), outside)
  end)

  test("holds when the body looks up a kernel that is loaded", function()
    local module, runs = t.own(gpu.module { source = t.SPIN }), t.alloc("i32", 1)
    assert.is_true(timing.gated(measure(function()
      local busy <close> = module:kernel("busy")
      busy:launch(t.ONE, runs, 0)
    end)))
  end)

  test("opens for a body that would wait behind it, and says why #slow", function()
    local run, x = t.busy(0), t.alloc("i32", 1):fill(0)
    local variant = 0
    for _, case in ipairs {
      { "synchronises", function(stream) stream:sync() end },
      { "synchronises", function() gpu.sync() end },
      { "synchronises", function() x:at(0) end },
      { "synchronises", function(stream) t.own(stream:record()):sync() end },
      {
        "synchronises",
        function(stream)
          repeat
          until stream:done()
        end,
      },
      { "allocates", function() gpu.alloc("u8", 1 << 20):close() end },
      { "creates a stream", function() gpu.stream():close() end },
      {
        "compiles",
        function()
          variant = variant + 1
          gpu.kernel({ source = "__global__ void k() {}", defines = { V = variant % 2 } }):close()
        end,
      },
      {
        "more work than fits",
        function()
          for _ = 1, 5000 do
            run()
          end
        end,
      },
    } do
      local r = measure(function(stream)
        run()
        case[2](stream)
      end)
      t.contains(t.warning(r, "gate"), "3 of 3", case[1])
    end
  end)

  test("has a time limit, which grows for a slow body #slow", function()
    local run = t.busy(0)
    local r = measure(function()
      probe.doze(250)
      run()
    end, { warmup = 0, samples = 2, reset = false })
    t.contains(t.warning(r, "gate"), "1 of 2", "time limit")
  end)

  test("is still used after expiries that are far apart #slow", function()
    local run, calls = t.busy(0), 0
    local r = measure(function()
      calls = calls + 1
      probe.doze(calls % 4 == 2 and 300 or 0)
      run()
    end, { warmup = 0, samples = 9, reset = false })
    assert.is_true(r.ungated >= 2 and r.ungated < 5, r.ungated) -- giving up after the second would make it 5
  end)

  test("is given up for a body that waits unseen", function()
    local run = t.busy(0)
    local stalls = 0
    local r = measure(function()
      local started = gpu.now()
      run()
      assert.equal(0, probe.sync_unseen())
      stalls = stalls + (gpu.now() - started > 0.09 and 1 or 0)
    end, { samples = 20, warmup = 1 })
    t.contains(t.warning(r, "gate"), "20 of 20", "time limit")
    assert.equal(2, stalls)
  end, t.on_gpu, "a GPU")
end)

describe("a body", function()
  test("queues operations without a stream on its own", function()
    local a, b, given = t.alloc("f32", 1000), t.alloc("f32", 1000, { memory = "pinned" }), nil
    local r = measure(function(stream)
      given = stream
      b:copy_from(a:random(1):fill(2.5))
    end)
    assert.same({ true, 2.5, gpu.context() }, { timing.gated(r), b:at(999), given.context })
  end)

  test("orders those against its other streams, as outside a body #slow", function()
    local source = "__global__ void copy(int *to, const int *from) { *to = *from; }"
    local copy, spin, other = t.kernel(source), t.kernel(t.SPIN, { name = "spin" }), t.own(gpu.stream())
    local x, y, slow, calls = t.alloc("i32", 1), t.alloc("i32", 1), t.busy(5e-3), 0
    local function body()
      calls = calls + 1
      slow()
      x:fill(calls)
      copy:launch({ grid = 1, block = 1, stream = other }, y, x)
      assert.equal(calls, y:at(0))
      spin:launch({ grid = 1, block = 1, stream = other }, x, -calls, 5e-3)
      assert.equal(-calls, y:copy_from(x):at(0))
    end
    measure(body, { warmup = 1, reset = false })
    measure(slow, { reset = body, warmup = 1 })
    assert.equal(8, calls)
  end)

  test("ends on all its streams before a batch's next call begins", function()
    local run, other = t.busy(1e-3), t.own(gpu.stream())
    local r = measure(function(stream)
      run(other)
      local ran <close> = other:record()
      stream:wait(ran)
      run(stream)
    end, { batch = 10 })
    assert.is_true(r.min >= 2e-3, r.min)
    local quick = t.busy(0)
    assert.is_true(timing.gated(measure(function() quick(other) end, { replay = "batch" })))
  end)

  test("has its other streams timed too, closed or not, by every timer", function()
    local run, other = t.busy(5e-3), t.own(gpu.stream())
    for _, timer in ipairs { "events", "kernel", "wall" } do
      assert.is_true(measure(function() run(other) end, { timer = timer }).min >= 5e-3)
      assert.is_true(measure(function()
        local brief <close> = gpu.stream()
        run(brief)
      end, { timer = timer }).min >= 5e-3)
    end
  end)

  test("holds its other streams at the gate, and lets them overlap with its own", function()
    local spin, meet = t.kernel(t.SPIN, { name = "spin" }), t.kernel(t.SPIN, { name = "meet" })
    local out, arrived, met = t.alloc("i32", 1), t.alloc("i32", 1), t.of("i32", { 0 })
    local on_other, calls = { grid = 1, block = 1, stream = t.own(gpu.stream()) }, 0
    local r = measure(function()
      calls = calls + 1
      arrived:fill(0)
      spin:launch(on_other, out, 1, 0.08)
      meet:launch(on_other, arrived, 2, met)
      meet:launch(t.ONE, arrived, 2, met)
      probe.doze(40)
    end, { reset = false })
    assert.is_true(timing.gated(r) and r.min >= 0.08, r.min)
    assert.equal(2 * calls, met:at(0))
  end)

  test("has its workers' streams timed too", function()
    local run, streams = t.busy(5e-3), { t.own(gpu.stream()), t.own(gpu.stream()), t.own(gpu.stream()) }
    local r = measure(function()
      gpu.parallel_for(1, 3, function(i) run(streams[i]) end, { workers = 3 })
    end)
    assert.is_true(timing.gated(r) and r.min >= 5e-3)
    r = measure(function()
      gpu.parallel_for(1, 3, function(i)
        run(streams[i])
        streams[i]:sync()
      end, { workers = 3 })
    end, { reset = false })
    t.contains(t.warning(r, "gate"), "synchronises")
  end)

  test("has its work on the host device timed too", function()
    local own, far = t.busy(0), t.busy(5e-3, t.own(gpu.device("host"):new_context()))
    assert.is_true(measure(function()
      own()
      far()
    end).min >= 5e-3)
  end)

  test("releases nothing while it runs, and everything between samples", function()
    local run, during = t.busy(0), {}
    local spare = { gpu.alloc("u8", 8), gpu.alloc("u8", 8), gpu.alloc("u8", 8) }
    local others = t.count_handles("buffer") - 3
    local r = measure(function()
      run()
      table.remove(spare):close()
      table.insert(during, t.count_handles("buffer") - others)
    end, { warmup = 0, cache = "warm", reset = false })
    assert.same({ true, { 3, 2, 1 } }, { timing.gated(r), during })
  end)

  test("passes its error on, and leaves the device usable", function()
    local run, other, problem = t.busy(0), t.own(gpu.stream()), {}
    for _, failing in ipairs { 1, 3 } do
      local calls = 0
      local function body()
        calls = calls + 1
        run(other)
        return calls == failing and error(problem)
      end
      assert.equal(problem, select(2, pcall(measure, body, { warmup = 1 })))
    end
    t.raises(function()
      measure(run, { reset = function() error("no reset") end })
    end, "no reset")
    assert.is_false(coroutine.resume(coroutine.create(measure), coroutine.yield))
    assert.is_true(timing.gated(measure(run)))
  end)

  test("cannot measure, in a worker either", function()
    local run = t.busy(0)
    t.raises(function()
      measure(function() measure(run) end)
    end, "cannot start inside")
    t.raises(function()
      measure(function()
        gpu.parallel_for(1, 4, function() gpu.measure(run) end)
      end)
    end, "cannot start inside")
  end)

  test("that closes its context is an error", function()
    for _, closing in ipairs { 1, 2 } do
      local context, calls = t.device:new_context(), 0
      local run = t.busy(0, context)
      t.raises(function()
        measure(function()
          run()
          calls = calls + 1
          return calls == closing and context:close()
        end, { context = context })
      end, "closed")
    end
  end)
end)
