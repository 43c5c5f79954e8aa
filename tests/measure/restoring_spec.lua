-- A body that changes its input is measured on the data that it was given.
local t = require "support"
local test = t.tests(it, pending)
local timing = require "measure.timing"

local SLOW = 0.01 -- as in SOURCE, and longer than the time slice of a busy machine

-- Each kernel is slow when it finds a 1. Most leave a 0.
local SOURCE = [[
  __device__ void take(int *work, int left) {
    for (long long end = gpulua_nanoseconds() + (*work == 1 ? 10000000 : 0); gpulua_nanoseconds() < end;) ;
    *work = left;
  }
  struct Holder { int unused; int *work; };
  __device__ int pending = 1;
  __global__ void consume(int *work) { take(work, 0); }
  __global__ void toggle(int *work) { take(work, 1 - *work); }
  __global__ void in_table(int *const *table) { take(table[0], 0); }
  __global__ void in_struct(Holder holder) { take(holder.work, 0); }
  __global__ void at_address(long long address) { take((int *)address, 0); }
  __global__ void in_variable() { take(&pending, 0); }
  __global__ void in_static() { static int left = 1; take(&left, 0); }
  __global__ void look(const int *work) { int own = *work; take(&own, 0); }
  __global__ void later(int *calls) { int own = ++*calls > 3; take(&own, 0); }
  // Its time is the same, but not its arithmetic.
  __global__ void add_once(int *work, float *sum) {
    if (*work) *sum += 1.5f;
    *work = 1;
    for (long long end = gpulua_nanoseconds() + 200000; gpulua_nanoseconds() < end;) ;
  }]]

local function kernel(name) return t.kernel(SOURCE, { name = name }) end

local function bound(name, ...) return t.own(kernel(name):bind(t.ONE, ...)) end

local function one(options) return t.of("i32", { 1 }, options) end

local function assert_restored(result)
  assert.is_true(result.restored and result.min >= SLOW, ("restored = %s, %g s"):format(result.restored, result.min))
end

describe("a body that uses up its input", function()
  test("has it restored by every timer and in every cache state, and leaves its last output #slow", function()
    for _, options in ipairs {
      {},
      { timer = "kernel" },
      { timer = "wall" },
      { cache = "warm" },
      { cache = "clean", warmup = 0, samples = 3 },
    } do
      local work = one()
      assert_restored(gpu.measure(bound("consume", work), options))
      assert.equal(0, work:at(0))
    end
  end)

  test("has it restored as a function, a graph or a flow #slow", function()
    local consume, side = kernel "consume", t.own(gpu.stream())
    for _, body_on in ipairs {
      function(work) return function() consume:launch({ grid = 1, block = 1, stream = side }, work) end end,
      function(work) return t.own(gpu.capture(function() consume:launch(t.ONE, work) end)) end,
      function(work) return t.own(gpu.tasks()):task { run = bound("consume", work) } end,
      function(work)
        local run = bound("consume", work)
        return function() gpu.parallel_for(1, 1, function() run() end) end
      end,
    } do
      for warmup = 0, 1 do
        assert_restored(gpu.measure(body_on(one()), { samples = 3, warmup = warmup }))
      end
    end
  end)

  test("has it restored wherever it lies, and however the kernel comes to it #slow", function()
    local holder, closed = gpu.struct { { "unused", "i32" }, { "work", "i32*" } }, one()
    local bodies = {
      bound("consume", one { memory = "pinned" }),
      bound("consume", one { memory = "managed" }),
      bound("consume", closed),
      bound("in_table", t.of("i32*", { one() })),
      bound("in_struct", holder { work = one() }),
      bound("in_variable"),
      bound("in_static"),
    }
    closed:close()
    for _, body in ipairs(bodies) do
      assert_restored(gpu.measure(body, { samples = 3 }))
    end
    local part = t.of("i32", { 0, 1 }):slice(1)
    local address = part.address
    part:close()
    assert_restored(gpu.measure(bound("at_address", address), { samples = 3 }))
  end)

  test("has a variable restored that is defined in PTX", function()
    local path = t.write(t.folder() .. "/k.ptx", t.kernel(SOURCE, { name = "in_variable" }).ptx)
    local loaded = t.own(gpu.kernel { file = path, name = "in_variable" })
    assert_restored(gpu.measure(t.own(loaded:bind(t.ONE)), { samples = 3 }))
  end, t.on_gpu, "a GPU")

  test("has it restored behind a pointer that it stores in mid-call, or an address that a library has #slow", function()
    local list, spent, work = t.alloc("i32*", 1), t.of("i32", { 0 }), one()
    local run = bound("in_table", list)
    assert_restored(gpu.measure(function()
      for _, target in ipairs { spent, work } do
        list:set { target }
        run()
      end
    end, { samples = 3, timer = "kernel" }))
    local flag = one { memory = "pinned" }
    local look, address = bound("look", flag), flag.address
    assert_restored(gpu.measure(function()
      look()
      gpu.sync()
      gpu.call(require("library").clear_byte, address)
    end, { samples = 3, timer = "kernel" }))
  end)

  test("survives the closing of a context whose buffer it has used", function()
    local other, run, calls = t.device:new_context(), bound("consume", one()), 0
    local far = other:alloc("i32", 1)
    assert_restored(gpu.measure(function()
      calls = calls + 1
      run()
      return calls < 3 and far:fill(2) or other:close()
    end, { samples = 5 }))
  end)

  test("has it restored when a fill or a copy changes it", function()
    local zero = t.of("i32", { 0 })
    for _, change in ipairs { function(work) work:fill(0) end, function(work) work:copy_from(zero) end } do
      local work = one()
      local look = bound("look", work)
      assert_restored(gpu.measure(function()
        look()
        change(work)
      end, { samples = 3 }))
    end
  end)

  test("has each of the buffers restored that it takes in turn #slow", function()
    for _, count in ipairs { 2, 12 } do
      local runs, calls = {}, 0
      for i = 1, count do
        runs[i] = bound("consume", one())
      end
      assert_restored(gpu.measure(function()
        calls = calls + 1
        runs[calls % count + 1]()
      end, { samples = 5 * count, warmup = 1 }))
    end
  end)

  test("has it restored if it changes back and forth, or only after some calls #slow", function()
    for samples = 6, 7 do
      local r = gpu.measure(bound("toggle", one()), { samples = samples, warmup = 1 })
      assert.is_true(r.median >= SLOW or r.restored, r.median)
    end
    assert.is_true(timing.ever(function()
      local r = gpu.measure(bound("later", t.of("i32", { 0 })), { samples = 15, warmup = 1 })
      return r.restored and r.median < SLOW / 2
    end))
  end)

  test("has nothing restored around its slice", function()
    local whole = t.of("i32", { 5, 1, 5 })
    local run, other = bound("consume", t.own(whole:slice(1, 1))), t.own(gpu.stream())
    local write, calls = t.kernel(t.SPIN, { name = "busy" }), 0
    local first = t.own(whole:slice(0, 1))
    local count = t.own(write:bind(t.ONE, first, 0))
    local found = gpu.compare({ { "run", run }, { "count", function()
      calls = calls + 1
      count(other)
    end, reset = false } }, { samples = 3 })
    assert_restored(found.run)
    assert.same({ 5 + calls, 0, 5 }, whole:get())
  end)

  test("gets the steady state with reset = false, and a reset of its own in place of restoring", function()
    local work = one()
    local run = bound("consume", work)
    local function refill() work:fill(2) end
    for _, options in ipairs { { reset = false }, { reset = false, batch = 2 }, { reset = refill } } do
      work:fill(1)
      options.samples = 5
      local r = gpu.measure(run, options)
      assert.is_true(r.min < SLOW and r.restored == nil)
    end
  end)

  test("is refused in a batch or a graph, and the error says what to do #slow", function()
    for _, replay in ipairs { "batch", "graph" } do
      local run = bound("consume", one())
      for _, body in ipairs { run, function() run() end } do
        t.raises(function()
          gpu.measure(body == run and bound("consume", one()) or body, { replay = replay, samples = 3 })
        end, "depends on what earlier calls leave", 'replay = "single"', "reset = false")
      end
    end
  end)

  test("is compared with others on the data that they were given", function()
    local work = one()
    local found = gpu.compare({
      { "consume", bound("consume", work) },
      { "look", bound("look", work) },
      { "steady", bound("consume", one()), reset = false },
    }, { samples = 5 })
    assert_restored(found.consume)
    assert_restored(found.look)
    assert.is_true(found.steady.min < SLOW and not found.steady.restored)
  end)

  test("is compared on that data with one that changes it back and forth #slow", function()
    for samples = 8, 9 do
      local work = one()
      local found = gpu.compare({ { "look", bound("look", work) }, { "toggle", bound("toggle", work) } }, {
        samples = samples,
        warmup = 1,
      })
      assert.is_true(found.look.median >= SLOW / 2, found.look.median)
    end
  end)

  test("is explained on that data, and its row says so #slow", function()
    local found = gpu.explain(bound("consume", one()), { quiet = true })
    assert_restored(found)
    t.contains(tostring(found), "inputs restored")
    local script = ([[local run = gpu.kernel { source = %q, name = "in_variable" }:bind { grid = 1, block = 1 }
      gpu.emit("r", {}, gpu.measure(run, { samples = 3 }))]]):format(SOURCE)
    local result = t.ends(t.script(script, { device = t.device.id }), 0, "restored")
    assert.is_true(result.rows[1].values.restored)
  end)

  local ADDS = "sm__sass_thread_inst_executed_op_fadd_pred_on.sum"
  test("is counted on that data in every pass", function()
    local events, work, sum = { ADDS, "lts__t_sector_hit_rate.pct" }, t.of("i32", { 0 }), t.of("f32", { 0 })
    local run = bound("add_once", work, sum)
    assert.equal(0, gpu.measure(run, { counters = events }).counters[ADDS])
    work:fill(0)
    assert.equal(1, gpu.measure(run, { counters = events, reset = false }).counters[ADDS])
    local session = t.own(gpu.counters(events))
    for _, body in ipairs { run, function() run() end } do
      work:fill(0)
      sum:fill(0)
      assert.same({ 0, 1, 0 }, { session:count(body)[ADDS], work:at(0), sum:at(0) })
    end
    assert.equal(1, session:count(run, { reset = false })[ADDS])
  end, t.on_gpu and t.can_count(ADDS), "GPU counters")

  test("has it restored from the host when the device is full", function()
    local work = t.alloc("i32", 1 << 27):fill(1)
    local run = bound("consume", work)
    t.alloc("u8", gpu.context().free_memory - (400 << 20))
    assert_restored(gpu.measure(run, { samples = 2 }))
  end, t.on_gpu, "a GPU")

  test("is refused when there is no room for a copy #slow", function()
    local script = ([[local work = gpu.alloc("i32", 1 << 28):fill(1)
      local run = gpu.kernel { source = %q, name = "consume" }:bind({ grid = 1, block = 1 }, work)
      run()
      work:fill(1)
      local limit = io.open("/proc/self/status"):read("a"):match("VmSize:%%s*(%%d+)") * 1024 + (600 << 20)
      assert(os.execute(("prlimit --pid $PPID --as=%%d"):format(limit)))
      print(select(2, pcall(gpu.measure, run, { samples = 3 })))
      print(gpu.measure(run, { samples = 3, reset = false }).stopped_by)]]):format(SOURCE)
    t.ends(t.run { "-e", script, device = "host" }, 0, "no room for a copy", "reset = false", "\nsamples\n")
  end, not t.binary:find("sanitized$"), "a build whose address space can be limited")
end)

describe("a body whose time does not depend on its data", function()
  test("is restored anyway if noise leaves that undecided for seconds #slow", function()
    local work, calls, given_calls = one(), 0, 0
    local clear = t.own(t.kernel(t.SPIN, { name = "busy" }):bind(t.ONE, work, 0))
    local result = gpu.measure(function()
      local is_given = work:at(0) == 1
      calls, given_calls = calls + 1, given_calls + (is_given and 1 or 0)
      require("probe").doze(not is_given and 200 or given_calls % 3 == 0 and 1 or 500)
      clear()
    end, { timer = "wall", samples = 1, warmup = 1 })
    assert.is_true(result.restored and calls < 24, calls)
  end)

  test("is not refused a batch for one streak of slow calls that falls on the given data by chance", function()
    local work, streak = one(), 13
    local slow, clear = bound("look", one()), t.own(t.kernel(t.SPIN, { name = "busy" }):bind(t.ONE, work, 0))
    local result = gpu.measure(function()
      if work:at(0) == 1 and streak > 0 then
        streak = streak - 1
        slow()
      end
      clear()
    end, { replay = "batch", batch = 2, timer = "wall", samples = 6 })
    assert.equal(0, streak)
    assert.is_nil(result.restored)
  end)

  test("is not restored, and its buffers see only the warm-up and the samples", function()
    local methods = { { warmup = 2 }, { warmup = 0 }, { warmup = 1, batch = 3 }, { warmup = 1, cache = "warm" } }
    for _, options in ipairs(methods) do
      for _, as_function in ipairs { false, true } do
        options.samples = 5
        assert.is_true(timing.ever(function() -- noise alone has about one measurement in 1000 restored
          local run, runs = t.busy(2e-4)
          local r = gpu.measure(as_function and function() run() end or run, options)
          assert.is_true(r.restored or runs:at(0) == options.warmup + 5 * (options.batch or 1))
          return not r.restored
        end))
      end
    end
  end)

  test("has nothing copied that it only reads, or makes itself", function()
    local input = t.of("i32", { 0 })
    local own = t.kernel "__global__ void add(int *sum, const int *term) { *sum = *term; }"
    local function saves(body)
      for _, entry in ipairs(gpu.profile(gpu.measure, body, { samples = 2 }).own) do
        if entry.operation == "saving inputs" then
          return true
        end
      end
      return false
    end
    assert.is_true(input.address > 0) -- which no library or integer argument is given
    assert.is_false(saves(function()
      local sum <close> = gpu.alloc("i32", 1)
      own:launch(t.ONE, sum, input)
    end))
    assert.is_true(saves(function() own:launch(t.ONE, input, input) end))
  end)
end)
