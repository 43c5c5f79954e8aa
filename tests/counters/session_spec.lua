local t = require "support"
local test = t.tests(it, pending)

local CLOCK, FAULTS = "perf::TASK-CLOCK", "perf::PAGE-FAULTS"
local READ, METRIC = "dram_read_bytes", "dram__bytes_read.sum"

-- CI must really count: there, a PAPI that cannot is a failure and not a skip.
local papi = t.can_count(CLOCK) or os.getenv("CI")
local cupti = t.on_gpu and t.can_count(READ)
local has_metric = t.on_gpu and t.can_count(METRIC)

local probe = require "probe"

describe("host events", function()
  test("count, and start from nothing each time", function()
    local session = t.own(gpu.counters { CLOCK, FAULTS })
    session:start()
    local started = gpu.now()
    probe.touch(20000)
    local busy, seconds = session:stop(), gpu.now() - started
    local idle = session:count(function() end)
    assert.is_true(
      busy[FAULTS] >= 20000 and busy[FAULTS] < 25000 and idle[FAULTS] < 100,
      ("%d, %d"):format(busy[FAULTS], idle[FAULTS])
    )
    assert.is_true(busy[CLOCK] > 1e6 and busy[CLOCK] < (seconds + 0.1) * 1e9)
    assert.same({ { CLOCK, FAULTS }, {}, 1 }, { session.events, session.missing, session.passes })
  end, papi, "a PAPI that counts")

  test("of floating type are floats, beside those that are integers", function()
    local code = [[local ENERGY, POWER = "rapl:::PACKAGE_ENERGY:PACKAGE0", "rapl:::THERMAL_SPEC:PACKAGE0"
      local session = gpu.counters { ENERGY, POWER }
      for _ = 1, 2 do
        local values = session:count(function() end)
        io.write(values[ENERGY], " ", values[POWER], ";")
      end]]
    local env = { LD_PRELOAD = "./rapl.so" } -- from its own folder, since LD_PRELOAD cannot hold a space
    env.ASAN_OPTIONS = (os.getenv "ASAN_OPTIONS" or "") .. ":verify_asan_link_order=0"
    local result = t.run { "-e", code, device = "host", env = env, folder = t.root .. "/build/tests" }
    t.ends(result, 0, "7 112.5;7 112.5;")
  end)

  test("are summed over the workers, each once", function()
    local function touch() probe.touch(10000) end
    local counted = t.own(gpu.counters { FAULTS }):count(function()
      gpu.parallel_for(1, 2, function() gpu.parallel_for(1, 4, touch, { workers = 4 }) end, { workers = 2 })
    end)[FAULTS]
    assert.is_true(counted >= 80000 and counted < 90000, counted)
  end, papi, "a PAPI that counts")

  test("can be looked up and counted inside workers", function()
    for _, faults in
      ipairs(gpu.parallel_for(1, 8, function()
        local session <close> = gpu.counters { FAULTS }
        probe.doze(20)
        return #gpu.device("host"):counters(FAULTS) > 0 and session:count(function() probe.touch(1000) end)[FAULTS]
      end, { workers = 8 }))
    do
      assert.is_true(faults >= 1000 and faults < 2000, faults)
    end
  end, papi, "a PAPI that counts")

  test("are not lost on threads where a worker left a session running", function()
    for _, left in
      ipairs(gpu.parallel_for(1, 4, function()
        local session = gpu.counters { CLOCK }
        pcall(session.start, session) -- refused where one thread gets two turns
        probe.doze(50)
        return session
      end, { workers = 4 }))
    do
      t.own(left)
    end
    local counted = t.own(gpu.counters { FAULTS }):count(function()
      gpu.parallel_for(1, 4, function()
        probe.doze(50)
        probe.touch(5000)
      end, { workers = 4 })
    end)[FAULTS]
    assert.is_true(counted >= 20000, counted)
  end, papi, "a PAPI that counts")

  test("see context switches, which happen in the kernel", function()
    local event = "perf::CONTEXT-SWITCHES"
    assert.is_true(t.own(gpu.counters { event }):count(function() probe.doze(5) end)[event] >= 5)
  end, papi and t.can_count("perf::CONTEXT-SWITCHES"), "permission to count in the kernel")

  test("are listed, and a wrong name gets the nearest", function()
    local listed = t.device:counters("task-clock")
    assert.same({ CLOCK, "nanosecond" }, { listed[1].name, listed[1].unit })
    t.raises(function() gpu.counters { "perf::PAGE-FAULT" } end, "unknown event", "did you mean 'perf::PAGE-FAULTS'")
    t.raises(function() gpu.counters({ "perf::PAGE-FAULT" }, { optional = true }) end, "unknown event")
    t.raises(function() gpu.counters { "nothing:::EVENT" } end, "no 'nothing' component", "PAPI_DIR")
  end, papi, "a PAPI that counts")

  test("say so when PAPI's component is disabled", function()
    local result =
      t.run { "-e", "gpu.counters { 'perf::TASK-CLOCK' }", device = "host", env = { LIBPFM_FORCE_PMU = "no-such-pmu" } }
    t.ends(result, 1, "perf_event component is disabled", "PAPI_DIR")
  end)
end)

describe("a session", function()
  test("refuses calls out of order, and recovers from a body's error", function()
    local session, other = t.own(gpu.counters { CLOCK }), t.own(gpu.counters { FAULTS })
    t.raises(function() session:stop() end, "not running")
    t.raises(function()
      session:count(function() error("from the body") end)
    end, "from the body")
    session:start()
    t.raises(function() session:start() end, "already running")
    t.raises(function() session:count(print) end, "already running")
    t.raises(function() other:start() end, "another session")
    session:close()
    assert.is_number(other:count(function() end)[FAULTS])
    t.raises(function() other:count(5) end, "the body")
    t.raises(function() other:count(print, { rest = print }) end, "did you mean 'reset'")
    t.raises(function() gpu.counters {} end, "empty")
    t.raises(function() gpu.counters(CLOCK) end, "must be a list")
  end, papi, "a PAPI that counts")

  test("that is running ends with its context", function()
    local ctx = t.device:new_context()
    ctx:counters({ CLOCK }):start()
    ctx:close()
    assert.equal(0, t.count_handles "counter session")
  end, papi, "a PAPI that counts")

  test("waits for the context before it stops", function()
    local session, out, stream = t.own(gpu.counters { CLOCK }), t.alloc("i32", 1), t.own(gpu.stream())
    session:count(
      t.own(t.kernel(t.SPIN, { name = "spin" }):bind({ grid = 1, block = 1, stream = stream }, out, 1, 0.1))
    )
    assert.is_true(stream:done())
  end, papi, "a PAPI that counts")

  test("on the host device has no GPU events, and never a zero for one", function()
    local host = gpu.device("host"):context()
    t.raises(function() host:counters { "cuda:::" .. METRIC } end, "host device has no GPU counters")
    local session = t.own(host:counters({ METRIC }, { optional = true }))
    t.contains(session.missing[METRIC], "need a CUDA device")
    assert.same({}, session:count(function() end))
  end)
end)

describe("GPU events", function()
  local BYTES = 1 << 30

  local function copier()
    local kernel = t.own(gpu.kernel { file = "kernels/stream.cu", name = "copy_bytes" })
    return t.own(
      kernel:bind({ threads = BYTES // 16 }, t.alloc("u8", BYTES), t.alloc("u8", BYTES):random(1), BYTES)
    )
  end

  test("count a copy, in every spelling and beside host events", function()
    local ordinal = t.device.id:match("%d+")
    local names =
      { METRIC, "cuda:::" .. METRIC .. ":device=" .. ordinal, "cuda:::dram__bytes_read:stat=sum:device=" .. ordinal }
    local session, copy = t.own(gpu.counters { names[1], names[2], names[3], papi and CLOCK or nil }), copier()
    for copies = 1, 3 do
      session:start()
      for _ = 1, copies do
        copy()
      end
      local values = session:stop()
      for _, name in ipairs(names) do
        assert.near(copies * BYTES, values[name], 0.01 * BYTES)
      end
      assert.equal(papi and "number" or "nil", type(values[CLOCK]))
    end
  end, has_metric, "a GPU that counts " .. METRIC)

  test("that need several passes repeat reset and body, and refuse start", function()
    local session, copy, calls = t.own(gpu.counters { READ, "lts__t_sector_hit_rate.pct" }), copier(), ""
    t.raises(function() session:start() end, session.passes .. " passes", "session:count")
    t.raises(function()
      session:count(copy, {
        reset = function()
          calls = calls .. "r"
          return #calls > 1 and error("second pass")
        end,
      })
    end, "second pass")
    calls = ""
    local values = session:count(function(stream)
      calls = calls .. "b"
      copy(stream)
    end, {
      reset = function()
        calls = calls .. "r"
        copy()
      end,
    })
    assert.is_true(session.passes > 1)
    assert.equal(("rb"):rep(session.passes), calls)
    assert.near(BYTES, values[READ], 0.01 * BYTES)
  end, cupti, "GPU counters")

  test("take turns between sessions and contexts", function()
    local first, second, copy = t.own(gpu.counters { READ }), t.own(t.device:new_context()):counters { READ }, copier()
    first:start()
    t.raises(function() second:start() end, "another counter session is running")
    first:stop()
    assert.is_true(second:count(function() end)[READ] < 1e6)
    assert.near(BYTES, first:count(copy)[READ], 0.01 * BYTES)
    t.raises(function() second:count(copy) end, "another context")
    second:start()
  end, cupti, "GPU counters")

  test("say so when another process has the counters", function()
    local session = t.own(gpu.counters { READ })
    session:start()
    t.ends(t.run { "-e", ("gpu.counters { %q }:start()"):format(READ) }, 1, "another profiler", "dcgmi")
  end, cupti, "GPU counters")

  test("are listed, and refused with another device's number or a wrong name", function()
    assert.equal("cuda:::" .. METRIC, t.device:counters("dram__bytes_read")[1].name)
    t.raises(function() gpu.counters { "cuda:::dram__bytes_read.sum:device=99" } end, "names device 99", t.device.id)
    t.raises(function() gpu.counters { "dram__byte_read.sum" } end, "did you mean 'dram__bytes_read.sum'")
  end, has_metric, "a GPU that counts " .. METRIC)
end)

describe("CUPTI, with no GPU", function()
  test("reads PAPI's newer spelling of a long name", function()
    local passes = gpu.chip_passes("GH100", { "cuda:::sm__throughput.pct_of_peak_sustained_elapsed:stat=avg:device=0" })
    assert.is_true(passes > 1)
    assert.equal(gpu.chip_passes("GH100", { "sm__throughput.avg.pct_of_peak_sustained_elapsed" }), passes)
  end, t.knows_chips(), "CUPTI's metrics")

  test("suggests the nearest metric", function()
    t.raises(
      function() gpu.chip_passes("GH100", { METRIC, "dram__byte_write.sum" }) end,
      "'dram__byte_write.sum'",
      "did you mean 'dram__bytes_write.sum'"
    )
    t.raises(function() gpu.chip_passes("GH100", { "dram__bytes_read" }) end, "did you mean 'dram__bytes_read.sum'")
    t.raises(
      function() gpu.chip_passes("GH100", { "cuda:::dram__bytes_read:stats=sum" }) end,
      "unknown qualifier ':stats=sum'"
    )
    t.raises(function() gpu.chip_passes("H100", { METRIC }) end, "'H100'", "GH100")
  end, t.knows_chips(), "CUPTI's metrics")

  test("lists metrics with descriptions and units", function()
    assert.same(
      { { name = "cuda:::" .. METRIC, unit = "byte", description = "# of bytes read from DRAM" } },
      gpu.chip_counters("GH100", "DRAM__bytes_r*d")
    )
    assert.is_true(#gpu.chip_counters("GH100", "dram__bytes_read.sum.per") > 2)
  end, t.knows_chips(), "CUPTI's metrics")

  test("gives the remedy for a refusal", function()
    local function refused(code)
      return t.run {
        "counters",
        "--chip",
        "GH100",
        device = "host",
        env = { CUDA_HOME = t.root .. "/build/tests/refusing", REFUSAL = code },
      }
    end
    t.ends(refused(35), 1, "no permission", "NVreg_RestrictProfilingToAdminUsers=0")
    t.ends(refused(26), 1, "busy", "dcgmi profile --pause")
    t.ends(refused(39), 1, "busy", "ncu")
  end, t.toolkit, "the CUDA Toolkit")
end)
