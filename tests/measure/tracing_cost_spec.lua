-- CUPTI's tracing adds code to each block, which must not pass for the kernel's own time.
local t = require "support"
local test = t.tests(it, pending)

local STAND_IN = t.root .. "/build/tests/instrumenting"

-- `costing(plain, traced)` binds a kernel that takes those microseconds on the stand-in, and counts its calls.
local PRELUDE = [[
  local calls = gpu.alloc("u64", 1):fill(0)
  local tick = gpu.kernel { source = 'extern "C" __global__ void tick(size_t *, size_t, size_t, size_t) {}' }
  local function costing(plain, traced, more)
    more = more or {}
    local launch = { grid = more.blocks or 100000, block = 256 }
    return tick:bind(launch, calls, 1000 * plain, 1000 * traced, more.unseen or 0)
  end
  local function show(r)
    local warning = table.concat(r.warnings, "\n"):match "tracing:" or "-"
    print(("%s %.0f %.0f %s"):format(r.timer, 1e6 * r.min, 1e6 * r.max, warning))
  end
  local function measure(body, options)
    options = options or {}
    options.timer, options.samples, options.shared = "kernel", options.samples or 6, true
    show(gpu.measure(body, options))
  end
]]

local function on_stand_in(name, code, expected)
  test(name, function()
    local words = t.pretending { "-e", PRELUDE .. code, folder = t.folder() }
    local link = "mkdir lib && ln -s %s/libcuda.so.1 lib/libcupti.so.%s"
    t.ends(t.shell(link:format(t.quote(STAND_IN), t.toolkit:match "%d+"), words.folder), 0)
    words.env.LD_LIBRARY_PATH, words.env.CUDA_HOME = STAND_IN, words.folder
    assert.equal(table.concat(expected, "\n") .. "\n", t.ends(t.run(words), 0).out)
  end, t.toolkit, "the CUDA Toolkit")
end

describe("the kernel timer", function()
  on_stand_in("gives way to events where tracing costs more than they do", [[
    measure(costing(20, 30))
    measure(costing(20, 30), { samples = 1, warmup = 0 })
    measure(costing(20, 30), { batch = 2, reset = false })
    measure(costing(10000, 10300, { blocks = 1000000 }))
    local run = costing(20, 30)
    measure(function() run() end)]], {
    "events 22 22 tracing:",
    "events 22 22 tracing:",
    "events 21 21 tracing:",
    "events 10002 10002 tracing:",
    "events 22 22 tracing:",
  })

  on_stand_in("stays where it is as good as events, or where those miss some of the work", [[
    measure(costing(20, 22))
    measure(costing(1000, 1015))
    measure(costing(20, 20, { unseen = 10000 }))
    measure(costing(20, 30, { unseen = 10000 }))]],
    { "kernel 22 22 -", "kernel 1015 1015 -", "kernel 20 20 -", "kernel 30 30 -" })

  on_stand_in("gives way for all candidates of a comparison whose work events cover, so that the quicker wins", [[
    local candidates = { { "slowed", costing(20, 30) }, { "plain", costing(21, 21, { blocks = 1 }) } }
    candidates[3] = { "unseen", costing(30, 30, { unseen = 10000 }) }
    local found = gpu.compare(candidates, { timer = "kernel", samples = 6, shared = true })
    show(found.slowed)
    show(found.plain)
    show(found.unseen)
    print(("%.2f"):format(found.plain.ratio))]],
    { "events 22 22 tracing:", "events 23 23 tracing:", "kernel 30 30 -", "1.05" })

  on_stand_in("makes 7 more calls to find that out, and samples once more", [[
    for _, traced in ipairs { 22, 30 } do
      local run, count = costing(20, traced), 0
      measure(function() count = count + 1 run() end, { samples = 3, warmup = 0, reset = false })
      print(count)
    end]], { "kernel 22 22 -", "7", "events 22 22 tracing:", "13" })

  on_stand_in("says that it cannot find that out in a profile", [[
    gpu.profile(function()
      measure(costing(20, 30))
      measure(costing(20, 20, { blocks = 1 }))
    end)]], { "kernel 30 30 tracing:", "kernel 20 20 -" })

  on_stand_in("leaves the output of the calls that were asked for, and makes no more for a few blocks", [[
    for _, samples in ipairs { 1, 4 } do
      calls:fill(0)
      measure(costing(20, 22), { samples = samples, warmup = 0 })
      measure(costing(20, 30), { samples = samples, warmup = 0 })
      measure(costing(20, 20, { blocks = 1000 }), { samples = samples, warmup = 0, reset = false })
      print(calls:at(0))
    end]], {
    "kernel 22 22 -", "events 22 22 tracing:", "kernel 20 20 -", "3",
    "kernel 22 22 -", "events 22 22 tracing:", "kernel 20 20 -", "12",
  })

  on_stand_in("leaves an explanation its kernel's attributes, and names both timers of several", [[
    local options = { quiet = true, shared = true }
    local found = gpu.explain(costing(20, 30), options)
    show(found)
    print(found.kernel.blocks, found.kernels[1].time == found.median)
    local both = gpu.explain({ { "unseen", costing(30, 30, { unseen = 10000 }) }, { "slowed", costing(20, 40) } },
      options)
    print(tostring(both):match "timer [^,]*")]], { "events 22 22 -", "100000\ttrue", "timer kernel and events" })

  test("is no longer than events for many short blocks on a GPU #slow", function()
    local data = t.alloc("f32", 1 << 24)
    for _, source in ipairs {
      "__global__ void store(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 1; }",
      "__global__ void spin(float *) { for (long long end = clock64() + 4000; clock64() < end;); }",
    } do
      local run = t.own(t.kernel(source):bind({ threads = #data, block = 1024 }, data))
      for _, method in ipairs { {}, { replay = "batch" }, { replay = "graph" } } do
        method.cache = "warm"
        local events = gpu.measure(run, method).median
        method.timer = "kernel"
        assert.near(events, gpu.measure(run, method).median, 0.05 * events + 2e-6)
      end
      local events, found = gpu.measure(run, { cache = "clean" }).median, gpu.explain(run, { quiet = true })
      assert.near(events, found.median, 0.05 * events + 2e-6)
      assert.equal(#data // 1024, found.kernel.blocks)
    end
  end, t.on_gpu, "a GPU")
end)

describe("an explanation of several kernels", function()
  test("takes their times from the counters if tracing lengthened the body", function()
    local function times(timer, of_a, of_b)
      local launches = {}
      for i, each in ipairs { { "a", 30e-6, of_a }, { "b", 40e-6, of_b }, { "a", 30e-6 } } do
        launches[i] = { symbol = each[1], start = i, time = each[2], blocks = 1, threads = 32, registers = 16 }
        launches[i].shared_bytes, launches[i].counters = 0, each[3] and { ["gpu__time_duration.sum"] = each[3] }
      end
      local found = { device = "host", timer = timer, median = 54e-6, warnings = {} }
      require("gpulua.analysis.explain.conclusion").add(found, { launches = launches })
      local first, second = table.unpack(found.kernels)
      local text = ("%s %.0f %.0f %.2f"):format(first.name, 1e6 * first.time, 1e6 * second.time, first.share)
      return text .. (t.warning(found, "tracing") and " warned" or "")
    end
    assert.equal("a 60 40 0.60", times("kernel", 25e3, 41e3))
    assert.equal("a 50 40 0.56", times("events", 25e3, 41e3))
    assert.equal("b 40 20 0.67", times("events", 10e3, 41e3))
    assert.equal("a 60 40 0.60 warned", times "events")
  end)
end)
