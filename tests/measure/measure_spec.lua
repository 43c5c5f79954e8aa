-- Times are checked from below, which no busy machine can spoil. timing.lua has the checks from above.
local t = require "support"
local test = t.tests(it, pending)
local timing = require "measure.timing"
local probe = require "probe"

local READ, WRITTEN = "dram_read_bytes", "dram_write_bytes"

describe("gpu.measure", function()
  test("gives the statistics of its raw samples, with the device and the method", function()
    local r = gpu.measure(t.busy(1e-3), { samples = 9, bytes = 1000, flops = 50, peak = 1e9 })
    local sorted = table.move(r.samples, 1, #r.samples, 1, {})
    table.sort(sorted)
    assert.same(
      { sorted[1], sorted[2], sorted[5], sorted[8], sorted[9] },
      { r.min, r.ci_low, r.median, r.ci_high, r.max }
    )
    assert.is_true(r.min >= 1e-3 and r.min < 0.1 and r.mean >= r.min and r.stddev >= 0)
    assert.same({ 1000 / r.median, 50 / r.median, r.bandwidth / 1e9 }, { r.bandwidth, r.flop_rate, r.peak_fraction })
    assert.same({ t.device.id, "events", "cold", "single" }, { r.device, r.timer, r.cache, r.replay })
    assert.same({ "samples", 9 }, { r.stopped_by, #r.samples })
  end)

  test("leaves out what was not asked for or cannot be known", function()
    local run = t.busy(0)
    local r = gpu.measure(run, { samples = 1 })
    assert.same({}, { r.bandwidth, r.flop_rate, r.peak_fraction, r.counters, r.user, r.ratio, r.ci_low, r.stddev })
    t.contains(t.warning(r, "samples"), "1 cannot give")
    assert.equal(t.device.peak_bandwidth, gpu.measure(run, { samples = 1, bytes = 8 }).peak)
    assert.is_nil(gpu.measure(run, { samples = 1, bytes = 8, peak = false }).peak_fraction)
  end)

  test("calls the body and its reset once per warm-up call and sample, in every cache state", function()
    for _, cache in ipairs { "cold", "clean", "warm" } do
      for _, warmup in ipairs { 0, 1, 3 } do
        local run, runs = t.busy(0)
        local reset, resets = t.busy(0)
        assert.equal(cache, gpu.measure(run, { samples = 4, warmup = warmup, cache = cache, reset = reset }).cache)
        assert.same({ 4 + warmup, 4 + warmup }, { runs:at(0), resets:at(0) })
      end
    end
  end)

  test("keeps reset and earlier work out of every timer #slow", function()
    local slow = t.busy(0.05)
    for _, timer in ipairs { "events", "kernel", "wall" } do
      local run, started = t.busy(1e-3), gpu.now()
      slow()
      local r = gpu.measure(run, { samples = 3, warmup = 0, reset = slow, timer = timer, cache = "warm" })
      local outside = gpu.now() - started - 3 * r.mean
      assert.is_true(r.min >= 1e-3 and outside >= 4 * 0.05, timer .. " " .. outside)
    end
  end)

  test("idles between samples to keep to a duty, outside the interval #slow", function()
    for _, batch in ipairs { 1, 4 } do
      local run, calls = t.busy(2e-3 / batch), {}
      local r, outside = timing.measure(function()
        calls[#calls + 1] = gpu.now()
        run()
      end, { duty = 0.02, batch = batch, samples = 3, warmup = 1 })
      assert.is_true(calls[#calls] - calls[#calls - batch] >= 0.1 and outside >= 49 * 3 * batch * r.min)
      assert.equal(0.02, r.duty)
    end
    assert.is_nil(gpu.measure(t.busy(0), { duty = 1, samples = 1 }).duty)
  end)

  test("stops by precision or at max_time, and says which #slow", function()
    local steady = gpu.measure(t.busy(2e-4), { precision = 0.5, max_time = 60 })
    assert.is_true(steady.stopped_by == "precision" and steady.ci_high <= 1.5 * steady.median)
    local slow = gpu.measure(t.busy(0.02), { max_time = 0.01 })
    assert.same({ "max_time", 1 }, { slow.stopped_by, #slow.samples })
    local patient = gpu.measure(t.busy(0.25), { warmup = 0 })
    assert.same({ "max_time", 6, "number" }, { patient.stopped_by, #patient.samples, type(patient.ci_low) })
  end)

  test("gives up early on a short body with two modes, unless a precision was asked for #slow", function()
    local quick, slow, calls = t.busy(0), t.busy(5e-4), 0
    local function body()
      calls = calls + 1
      return (calls % 2 == 0 and slow or quick)()
    end
    local r = gpu.measure(body, { cache = "warm" })
    assert.is_true(r.stopped_by == "max_time" and #r.samples <= 1000)
    local started = gpu.now()
    assert.equal("max_time", gpu.measure(body, { cache = "warm", precision = 1e-6 }).stopped_by)
    assert.is_true(gpu.now() - started >= 1)
  end)

  test("flags noise, and drops no sample", function()
    local quick, slow, calls = t.busy(1e-4), t.busy(0.02), 0
    local r = gpu.measure(function()
      calls = calls + 1
      return (calls % 3 == 0 and slow or quick)()
    end, { samples = 12, warmup = 0, reset = false })
    t.contains(t.warning(r, "noise"), "middle 80%")
    assert.is_true(#r.samples == 12 and math.min(r.samples[3], r.samples[6], r.samples[9], r.samples[12]) >= 0.02)
  end)

  test("flags rare slow calls, and shows their mean beside the median #slow", function()
    local script = ([[local busy, runs = gpu.kernel { source = %q, name = "busy" }, gpu.alloc("i32", 1)
      for _, every in ipairs { 1, 20 } do
        local calls = 0
        gpu.emit("calls", { every = every }, gpu.measure(function()
          calls = calls + 1
          busy:launch({ grid = 1, block = 1 }, runs, calls %% every == 0 and 0.05 + 0.01 * every or 0)
        end, { samples = every + 5, warmup = 0, reset = false }))
      end]]):format(t.SPIN)
    local result = t.ends(t.script(script, { device = t.device.id }), 0)
    local even = result.rows[1].values
    local flagged = t.warning(even, "tail") or result.out:match("[^\n]*median[^\n]*"):find("mean")
    assert.is_true(not flagged or even.mean > 1.25 * even.median) -- which only a stalled machine brings about
    t.contains(t.warning(result.rows[2].values, "tail"), "raise the mean to")
    assert.matches("median +mean", result.out)
  end)

  test("flags a bandwidth above the peak, and a body that does nothing", function()
    local run = t.busy(1e-4)
    t.contains(t.warning(gpu.measure(run, { samples = 1, bytes = 1e9, peak = 1e9 }), "peak"), "1.000 GB/s")
    local fine = gpu.measure(run, { samples = 1, bytes = 1, peak = 1e9 })
    assert.same({}, { t.warning(fine, "peak"), t.warning(fine, "empty") })
    t.contains(t.warning(gpu.measure(function() end, { samples = 1 }), "empty"), "no work")
  end)

  test("gives a batch's time per call", function()
    for _, timer in ipairs { "events", "kernel", "wall" } do
      local run, runs = t.busy(1e-3)
      local r, outside = timing.measure(run, { replay = "batch", batch = 40, samples = 3, warmup = 0, timer = timer })
      assert.same({ "batch", 40, 120 }, { r.replay, r.batch, runs:at(0) })
      assert.is_true(r.min >= 1e-3 and outside >= 0)
    end
  end)

  test("sizes a batch to its body", function()
    local long = gpu.measure(t.busy(2e-3), { replay = "batch", samples = 1 })
    assert.same({ 1, "warm" }, { long.batch, long.cache })
    local short = t.busy(0)
    assert.is_true(timing.ever(function()
      local r = gpu.measure(short, { replay = "batch", samples = 3 })
      return r.batch > 1 and r.ungated == 0
    end))
  end)

  test("sums the kernels with the kernel timer, and nothing between them", function()
    local run, other = t.busy(1e-3), t.own(gpu.stream())
    local r, outside = timing.measure(function(stream)
      run()
      stream:sync()
      probe.doze(40)
      run(other)
    end, { timer = "kernel", samples = 3, warmup = 1 })
    assert.is_true(r.min >= 2e-3 and outside >= 4 * 0.04, outside)
    local a, b = t.alloc("u8", 64), t.alloc("u8", 64, { memory = "pinned" }):fill(0)
    t.raises(function()
      gpu.measure(function() a:copy_from(b) end, { timer = "kernel" })
    end, "ran no kernel")
    assert.is_nil(t.warning(r, "omitted"))
    r = gpu.measure(function()
      a:copy_from(b)
      run()
    end, { timer = "kernel", samples = 1 })
    t.contains(t.warning(r, "omitted"), "1 of the body's 2")
  end)

  test("counts kernels that overlap once with the kernel timer", function()
    local spin, out = t.kernel(t.SPIN, { name = "spin" }), t.alloc("i32", 3)
    local streams = { t.own(gpu.stream()), t.own(gpu.stream()), t.own(gpu.stream()) }
    local r, outside = timing.measure(function()
      for i, stream in ipairs(streams) do
        spin:launch({ grid = 1, block = 1, stream = stream }, t.own(out:slice(i - 1, 1)), 1, 0.02 + 0.01 * i)
      end
    end, { timer = "kernel", samples = 3, warmup = 1 })
    assert.is_true(r.min >= 0.05 and outside >= 0.05, outside)
  end)

  test("tells real, user and system time apart with the wall timer #slow", function()
    local function wall(body) return gpu.measure(body, { timer = "wall", samples = 3, warmup = 0, cache = "warm" }) end
    local asleep = wall(function() probe.doze(40) end)
    assert.is_true(asleep.real == asleep.mean and asleep.real >= 0.04 and asleep.user + asleep.system < asleep.real / 2)
    local working = wall(function()
      local sum, finish = 0, os.clock() + 0.04
      while os.clock() < finish do
        for i = 1, 100000 do
          sum = sum + i
        end
      end
      return sum
    end)
    assert.is_true(working.user > 0.02 and working.user > working.system)
    local faulting = wall(function() probe.touch(30000) end)
    assert.is_true(faulting.system > faulting.user)
  end)

  test("takes the context from a bound launch, or from the option", function()
    local host = t.own(gpu.device("host"):new_context())
    local run = t.busy(1e-3, host)
    assert.equal("host", gpu.measure(run, { samples = 1 }).device)
    local r = gpu.measure(function(stream) run(stream) end, { samples = 1, context = host })
    assert.is_true(r.device == "host" and r.min >= 1e-3)
    t.raises(function()
      gpu.measure(function() run() end)
    end, "another context (on host)", "option context")
    t.raises(function() gpu.measure(run, { context = gpu.context() }) end, "the body belongs to another context")
  end)

  test("refuses wrong options before it runs anything", function()
    local run, runs = t.busy(0)
    for message, options in pairs {
      ["did you mean 'precision'"] = { precison = 0.1 },
      ["did you mean 'cold'"] = { cache = "colt" },
      ["unknown timer 'cpu'"] = { timer = "cpu" },
      ["unknown replay 'twice'"] = { replay = "twice" },
      ['cannot have cache = "cold"'] = { replay = "batch", cache = "cold" },
      ['cannot have cache = "clean"'] = { replay = "batch", cache = "clean" },
      ["cannot have a reset"] = { replay = "batch", reset = run },
      ['replay is "single"'] = { replay = "single", batch = 2 },
      ["batch must be an integer from 1"] = { batch = 0 },
      ["precision must be a finite number above 0"] = { precision = 0 },
      ["precision must be a fraction below 1"] = { precision = 5 },
      ["max_time must be a finite number"] = { max_time = 0 / 0 },
      ["samples must be an integer from 1 to 1000000"] = { samples = 1e9 },
      ["warmup (a number of calls) must be"] = { warmup = 0.5 },
      ["duty must be a fraction from 0.01 to 1"] = { duty = 25 },
      ["duty must be a fraction"] = { duty = 1e-9 },
      ["bytes must be a finite number"] = { bytes = -1 },
      ["flops must be a finite number"] = { flops = "2" },
      ["peak must be bytes per second"] = { peak = 0 },
      ["reset must be a bound launch"] = { reset = true },
      ["shared must be true or false"] = { shared = 1 },
      ["counters must be a list"] = { counters = READ },
      ["context must be a context"] = { context = t.device },
    } do
      t.raises(function() gpu.measure(run, options) end, message)
    end
    t.raises(function() gpu.measure(run, 3) end, "must be a table")
    t.raises(function() gpu.measure() end, "the body must be a bound launch")
    t.raises(function() gpu.measure(runs) end, "the body must be a bound launch", "buffer")
    assert.equal(0, runs:at(0))
    run:close()
    t.raises(function() gpu.measure(run) end, "is closed")
  end)

  test("lets workers on one device take turns", function()
    local run = t.busy(2e-3)
    local spans = gpu.parallel_for(1, 4, function()
      local span = {}
      gpu.measure(function()
        run()
        span[1], span[2] = span[1] or gpu.now(), gpu.now()
      end, { samples = 4 })
      return span
    end, { workers = 4 })
    table.sort(spans, function(a, b) return a[1] < b[1] end)
    for i = 2, 4 do
      assert.is_true(spans[i][1] > spans[i - 1][2])
    end
  end)

  test("is not slowed by the clearing of memory that was just freed", function()
    local to, from = t.alloc("u8", 1 << 29), t.alloc("u8", 1 << 29):random(1)
    local function copy() to:copy_from(from) end
    local quiet = gpu.measure(copy).median
    gpu.alloc("u8", 16 << 30):close()
    assert.near(quiet, gpu.measure(copy).median, 0.03 * quiet)
  end, t.on_gpu and t.device.memory > 20 << 30, "a GPU with 20 GiB")

  test("leaks no host memory by any method, once CUPTI has been loaded too", function()
    local run = t.busy(0)
    for _, options in ipairs { { timer = "kernel" }, { replay = "graph", batch = 4 }, { timer = "kernel" } } do
      options.samples, options.warmup, options.cache = 8, 1, "warm"
      local heaps, growth = {}, math.huge
      for round = 1, 4 do
        for _ = 1, 50 do
          gpu.measure(run, options)
        end
        collectgarbage()
        collectgarbage()
        heaps[round] = probe.heap()
        growth = math.min(growth, heaps[round] - (heaps[round - 1] or 0))
      end
      assert.is_true(growth < 50 * 200, growth / 50)
    end
  end)

  test("survives a failure at any step", function()
    local script = [[
      local x, s = gpu.alloc("u8", 8), gpu.stream()
      local function body() x:fill(1, { stream = s }) end
      print(pcall(gpu.measure, body, { samples = 2, warmup = 1 }))
      print(#gpu.measure(body, { samples = 2 }).samples)]]
    for _, plan in ipairs { "gate", "alloc:2", "event_record:3", "event_record:5", "stream_wait:3", "event_elapsed" } do
      t.ends(t.run { "-e", script, env = { GPULUA_INJECT = plan } }, 0, "false\t", "injected failure", "\n2\n")
    end
  end)

  test("is a row with units, its method and its warnings", function()
    local folder = t.folder()
    local script = [[
      local host = gpu.device("host"):context()
      local x = host:alloc("u8", 8)
      for i = 1, 2 do
        local r = gpu.measure(function() x:fill(1) end, { samples = 7, bytes = 8, peak = 1, context = host })
        gpu.emit("fill", { i = i }, r)
      end]]
    local result =
      t.ends(t.run { "-e", script, "--out", "r.jsonl", folder = folder }, 0, "fill on host", "events", "B/s")
    assert.equal(2, select(2, result.out:gsub("cold%s+%S*peak\n", "")))
    assert.equal(1, select(2, result.err:gsub("warning: peak: ", "")))
    local row = t.records(folder .. "/r.jsonl", "row")[2]
    assert.same({ "host", 7 }, { row.device, #row.values.samples })
    t.contains(t.warning(row.values, "peak"), "above the given peak")
    assert.equal("s", t.records(folder .. "/r.jsonl", "sweep")[1].units.median)
  end)
end)

describe("a measurement's counters", function()
  local function copy(bytes)
    local to, from = t.alloc("u8", bytes), t.alloc("u8", bytes):random(1)
    local kernel = t.own(gpu.kernel { file = "kernels/stream.cu", name = "copy_bytes" })
    return t.own(kernel:bind({ threads = bytes // 16 }, to, from, bytes))
  end
  local counts = t.on_gpu and t.can_count(WRITTEN)

  test("see the cache's state, and none of the flush or the reset", function()
    local size, big = 4 << 20, t.alloc("u8", 1 << 29)
    local run = copy(size)
    for _, cache in ipairs { "cold", "clean" } do
      local options = { samples = 1, cache = cache, counters = { READ, WRITTEN }, reset = function() big:fill(1) end }
      local found = gpu.measure(run, options).counters
      assert.near(size, found[READ], 0.1 * size)
      assert.is_true(found[WRITTEN] < 1.1 * size, found[WRITTEN])
    end
    local warm = gpu.measure(run, { samples = 1, cache = "warm", counters = { READ }, timer = "kernel" })
    assert.is_true(warm.counters[READ] < 0.25 * size, warm.counters[READ])
  end, counts, "GPU counters")

  test("of time and of rates cover the body's work alone", function()
    local names = { "gpu__time_duration.sum", "dram__bytes.sum", "dram__bytes.sum.per_second", "sm__cycles_elapsed.avg",
      "sm__cycles_elapsed.avg.per_second", "dram__throughput.avg.pct_of_peak_sustained_elapsed" }
    local run = copy(16 << 20)
    local kernel = gpu.measure(run, { timer = "kernel", cache = "clean" }).median
    local warm = gpu.measure(run, { timer = "kernel", cache = "warm" }).median
    for found, expected in pairs {
      [gpu.measure(run, { counters = names }).counters] = kernel,
      [gpu.measure(function() run() end, { counters = names, timer = "wall" }).counters] = kernel,
      [t.own(gpu.counters(names)):count(run, { reset = false })] = warm,
    } do
      local seconds, rate = 1e-9 * found[names[1]], found[names[3]]
      assert.near(expected, seconds, 2e-6)
      assert.near(found[names[2]] / seconds, rate, 0.01 * rate)
      assert.near(found[names[4]] / seconds, found[names[5]], 0.01 * found[names[5]])
      assert.near(t.device.clock, found[names[5]], 0.2 * t.device.clock)
      assert.near(100 * rate / t.device.peak_bandwidth, found[names[6]], 2)
    end
  end, counts, "GPU counters")

  test("reset before every pass", function()
    local metric = "sm__throughput.avg.pct_of_peak_sustained_elapsed"
    local run, runs = t.busy(1e-4)
    local reset, resets = t.busy(0)
    local r = gpu.measure(run, { samples = 2, warmup = 0, reset = reset, counters = { metric } })
    assert.is_true(r.counters[metric] > 0 and runs:at(0) > 3)
    assert.same({ runs:at(0), 2 }, { resets:at(0), #r.samples })
  end, counts, "GPU counters")

  test("come from a run of their own", function()
    local calls = 0
    local r = gpu.measure(function()
      calls = calls + 1
      probe.touch(calls * 1000)
    end, { samples = 2, warmup = 0, timer = "wall", counters = { "perf::PAGE-FAULTS" } })
    assert.near(3000, r.counters["perf::PAGE-FAULTS"], 500)
    assert.equal(not t.on_gpu, t.warning(r, "counters") ~= nil)
  end, t.can_count("perf::PAGE-FAULTS"), "a PAPI that counts")

  test("share a session within a sweep, and each get their own counts", function()
    local script = [[
      local to, from = gpu.alloc("u8", 16 << 20), gpu.alloc("u8", 16 << 20):random(1)
      local kernel = gpu.kernel { file = "kernels/stream.cu", name = "copy_bytes" }
      local gpu_side = gpu.device().kind == "cuda"
      local event, probe = gpu_side and "dram_read_bytes" or "perf::PAGE-FAULTS", require "probe"
      for _, timer in ipairs { "events", "wall" } do
        gpu.sweep { name = timer, axes = { { n = { 3, 1, 2 } } }, quiet = true, run = function(p)
          local unit = gpu_side and 4 << 20 or 1000
          local function body()
            if gpu_side then
              kernel:launch({ threads = p.n * unit // 16 }, to, from, p.n * unit)
            else
              probe.touch(p.n * unit)
            end
          end
          local r = gpu.measure(body, { samples = 1, timer = timer, counters = { event } })
          io.write(("%.0f"):format(r.counters[event] / unit))
          return r
        end }
      end]]
    local result = t.run { "--profile", "-e", ("package.cpath = %q\n%s"):format(t.root .. "/build/tests/?.so", script) }
    t.ends(result, 0, "312312")
    assert.matches("\n +4  [^\n]* counters open\n", result.out .. result.err)
  end, t.on_gpu and counts or not t.on_gpu and t.can_count("perf::PAGE-FAULTS"), "counters")

  test("leave no session open, even after a measurement died with its coroutine", function()
    assert.is_false(coroutine.resume(coroutine.create(gpu.measure), error))
    local run = t.busy(0, gpu.device("host"):context())
    gpu.measure(run, { samples = 1, counters = { READ } })
    assert.same({}, t.leftovers())
  end)

  test("are missing with a reason where they cannot be read", function()
    local r = gpu.measure(t.busy(0, gpu.device("host"):context()), { samples = 1, counters = { READ } })
    assert.same({}, r.counters)
    t.contains(t.warning(r, "counters"), READ, "no GPU counters")
  end)

  test("refuse an unknown name", function()
    t.raises(function() gpu.measure(t.busy(0), { samples = 1, counters = { "perf::PAGE-FALTS" } }) end, "PAGE-FALTS")
  end, t.can_count("perf::PAGE-FAULTS"), "a PAPI that counts")
end)

describe("sensors", function()
  test("are absent on the host, with the reason", function()
    local host = gpu.device("host")
    t.contains(select(2, host:sensors()), "no sensors")
    local r = gpu.measure(t.busy(0, host:context()), { samples = 1 })
    assert.same({}, { r.sm_clock, r.memory_clock, r.power, r.throttle })
  end)

  test("give a GPU's clocks and power", function()
    for _, found in ipairs { gpu.measure(t.busy(0.01), { samples = 140 }), (t.device:sensors()) } do
      assert.near(t.device.memory_clock, found.memory_clock, 0.1 * t.device.memory_clock)
      assert.near(t.device.clock, found.sm_clock, 0.5 * t.device.clock)
      assert.is_true(found.power > 5 and found.power < 2000 and type(found.throttle) == "table")
    end
  end, t.on_gpu, "a GPU")

  test("give no power that may be other work's", function()
    local run = t.busy(0.01)
    assert.is_nil(gpu.measure(run, { samples = 30 }).power)
    assert.is_nil(gpu.measure(run, { samples = 35, duty = 0.25 }).power)
    assert.is_nil(gpu.compare({ { "a", run }, { "b", run } }, { samples = 70 }).a.power)
  end, t.on_gpu, "a GPU")

  test("flag throttling", function()
    local script = [[local r = gpu.measure(function() end, { timer = "wall", samples = 6 })
      print(r.sm_clock, r.memory_clock, r.power, table.concat(r.throttle, " "), table.concat(r.warnings, "; "))]]
    local result = t.run { "-e", script, env = { CUDA_HOME = t.root .. "/build/tests/throttled" } }
    t.ends(result, 0, "100000000\t200000000\tnil\tapplications_clocks power_cap hardware_thermal\t")
    t.contains(result.out, "throttled: the GPU reported power_cap; throttled: the GPU reported hardware_thermal")
    assert.is_nil(result.out:find("reported applications"))
  end, t.on_gpu, "a GPU")

  test("keep the clocks that were read when a later reading fails", function()
    -- Without `shared`, a pause of the host can have the samples taken again, when no reading is left.
    local script = [[local options = { timer = "wall", samples = 2, warmup = 0, cache = "warm", reset = false }
      options.shared = true
      print(gpu.measure(function() os.execute "sleep 0.15" end, options).sm_clock, gpu.device():sensors().sm_clock)]]
    local words = t.pretending { "-e", script, env = { CLOCK_READINGS = 4 } }
    words.env.CUDA_HOME = t.root .. "/build/tests/throttled"
    assert.equal("100000000\tnil\n", t.ends(t.run(words), 0).out)
  end, t.toolkit, "the CUDA Toolkit")
end)

describe("gpu.compare", function()
  test("gives each candidate's ratio to the first, and its own rates #slow", function()
    local ab = gpu.compare(
      { { "old", (t.busy(1e-3)) }, { "new", (t.busy(0.02)), bytes = 80 } },
      { samples = 21, bytes = 10 }
    )
    assert.same({ 1, 1, 1, false }, { ab.old.ratio, ab.old.ratio_low, ab.old.ratio_high, ab.old.different })
    local ratios = {}
    for i, seconds in ipairs(ab.new.samples) do
      ratios[i] = seconds / ab.old.samples[i]
    end
    table.sort(ratios)
    assert.same({ ratios[6], ratios[11], ratios[16] }, { ab.new.ratio_low, ab.new.ratio, ab.new.ratio_high })
    assert.is_true(ab.new.different and ab.new.ratio > 1 and ab.new.min >= 0.02)
    assert.same({ 10 / ab.old.median, 80 / ab.new.median }, { ab.old.bandwidth, ab.new.bandwidth })
  end)

  test("gives candidates one batch size, unless one is far slower", function()
    local candidates = { { "a", (t.busy(2e-5)) }, { "b", (t.busy(4e-5)) }, { "slow", (t.busy(0.02)) } }
    assert.is_true(timing.ever(function()
      local found = gpu.compare(candidates, { replay = "batch", samples = 1 })
      return found.a.batch > 1 and found.b.batch == found.a.batch and found.slow.batch == 1
    end))
  end)

  local function order_of(options)
    local calls, candidates = {}, {}
    for i, name in ipairs { "a", "b", "c" } do
      candidates[i] = { name, function() table.insert(calls, name) end }
    end
    gpu.compare(candidates, options)
    return table.concat(calls)
  end

  test("runs each candidate once a round, in every order", function()
    local orders = {}
    for round in order_of({ samples = 60, warmup = 0, cache = "clean" }):gmatch("...") do
      orders[round] = true
    end
    assert.same({ abc = true, acb = true, bac = true, bca = true, cab = true, cba = true }, orders)
  end)

  test("warms the cache again for each candidate", function()
    local calls = order_of { samples = 5, warmup = 0, cache = "warm" }
    assert.same({ "", 15 }, { calls:gsub("(.)%1", "") })
  end)

  test("refuses a wrong list", function()
    local run = t.busy(0)
    local many = {}
    for i = 1, 257 do
      many[i] = { "v" .. i, run }
    end
    for message, candidates in pairs {
      ["no candidates"] = {},
      ["candidates must be a list"] = { old = run },
      ["candidates[1] must be a table"] = { run, run },
      ['candidate 1 must be { "name", body }'] = { { run } },
      ["the body of 'b' must be"] = { { "a", run }, { "b" } },
      ["two candidates are named 'a'"] = { { "a", run }, { "a", run } },
      ["did you mean 'bytes'"] = { { "a", run, byte = 1 } },
      ["the limit is 256"] = many,
      ["another context"] = { { "a", run }, { "b", (t.busy(0, t.own(t.device:new_context()))) } },
    } do
      t.raises(function() gpu.compare(candidates) end, message)
    end
  end)
end)
