local t = require "support"
local test = t.tests(it, pending)

local TIME = t.on_gpu and "gpu" or "host_device"

local function here() return debug.getinfo(2, "l").currentline end

-- One line for each entry under the root: its depth, calls and title.
local function outline(entries)
  local lines = {}
  for i = 2, #entries do
    lines[i - 1] = ("%s%d %s"):format(("  "):rep(entries[i].depth - 1), entries[i].calls, entries[i].title)
  end
  return lines
end

local function find(entries, title)
  local found = {}
  for _, entry in ipairs(entries) do
    found[#found + 1] = entry.title == title and entry or nil
  end
  assert.equal(1, #found, title .. " in:\n" .. table.concat(outline(entries), "\n"))
  return found[1]
end

local function adds_up(entries)
  local sum = 0
  for _, entry in ipairs(entries) do
    assert.is_true((entry.exclusive or 0) >= 0, entry.title)
    sum = sum + (entry.exclusive or 0)
  end
  assert.near(entries[1].inclusive, sum, 1e-10)
end

describe("gpu.profile", function()
  test("lists each operation once, at the script's line", function()
    local first = here() + 2
    local function life()
      local ctx = t.device:new_context()
      local kernel = ctx:kernel { source = "template <class T> __global__ void k(T *x) { *x = 7; }", name = "k<int>" }
      local x = ctx:alloc("i32", 4, { name = "x" })
      local stream = ctx:stream()
      local bound = kernel:bind({ grid = { 2, 3 }, block = 4, stream = stream }, x)
      bound()
      stream:sync()
      assert.equal(7, x:at(0))
      bound:close()
      stream:close()
      x:close()
      kernel:close()
      ctx:close()
    end
    local profile, found = gpu.profile(life), {}
    for i = 2, #profile.entries do
      local entry = profile.entries[i]
      found[i - 1] = ("%d %s"):format(entry.line - first, entry.title)
      assert.same({ 1, 1, "life" }, { entry.calls, entry.depth, entry.func })
      assert.matches("profile_spec%.lua$", entry.file)
    end
    assert.same({
      "0 context open " .. t.device.id,
      "1 compile <source>",
      "1 module load <source>",
      "1 kernel lookup k<int>",
      "2 alloc x",
      "3 stream open",
      "4 bind k<int>",
      "5 launch k<int> <<<2x3, 4>>>",
      "6 sync stream",
      "7 download 1D x",
      "9 stream close",
      "10 free x",
      "11 module unload <source>",
      "12 context close " .. t.device.id,
    }, found)
    local launch = profile.entries[9]
    assert.same({ "launch", "k<int>" }, { launch.operation, launch.name })
    assert.same({ { 2, 3, 1 }, { 4, 1, 1 } }, { launch.grid, launch.block })
    assert.same({ 1, 0, 16 }, { launch.records, launch.missing, profile.entries[6].bytes })
    assert.is_nil(launch[t.on_gpu and "host_device" or "gpu"])
    assert.same({}, profile.warnings)
    adds_up(profile.threads[1])
  end)

  test("tells copies apart by direction, dimensions and names, and gives their rates", function()
    local function array(name, shape, memory) return t.alloc("f64", shape, { name = name, memory = memory }) end
    local line, line2, near = array("line", 64), array("line2", 64), array("near", 64, "pinned")
    local plane, sheet = array("plane", { 64, 64 }), array("sheet", { 64, 128 }, "pinned")
    local cube, box = array("cube", { 4, 4, 4 }), array("box", { 4, 4, 4 }, "pageable")
    local profile = gpu.profile(function()
      for _ = 1, 3 do
        line:copy_from(near)
      end
      line2:copy_from(line)
      near:copy_from(line2)
      near:get()
      gpu.copy { dst = plane, src = sheet, extent = { 64, 64 } }
      gpu.copy { dst = sheet, src = plane, dst_step = { 1, 2 } }
      gpu.copy { dst = cube, src = box, extent = { 2, 2, 2 } }
      gpu.copy { dst = box, src = cube }
      line:set({ 1, 2 }, 0, { stream = gpu.context().default_stream })
      line:fill(2):random(1):equals(line)
    end)
    assert.same({
      "3 upload 1D near -> line",
      "1 device copy 1D line -> line2",
      "1 download 1D line2 -> near",
      "1 host copy 1D near",
      "1 upload 2D sheet -> plane",
      "1 download 2D plane -> sheet",
      "1 upload 3D box -> cube",
      "1 download 3D cube -> box",
      "1 upload 1D line",
      "1 fill line",
      "1 random line",
      "1 compare line",
    }, outline(profile.entries))
    local bytes = { 1536, 512, 512, 512, 32768, 32768, 64, 512, 16, 512, 512 }
    assert.same(bytes, t.column({ table.unpack(profile.entries, 2, 12) }, "bytes"))
    local upload, on_cpu = profile.entries[6], profile.entries[5]
    assert.same({ "upload", 2, "sheet -> plane" }, { upload.operation, upload.dimensions, upload.name })
    assert.near(1, upload.bandwidth * upload[TIME] / 32768, 1e-9)
    assert.is_nil(on_cpu[TIME])
    assert.is_true(on_cpu.bandwidth > 512 / on_cpu.inclusive)
    assert.same({}, profile.warnings)
  end)

  test("counts only the bytes that moved, and only the time of moving them", function()
    local x, run = t.alloc("u8", 64, { memory = "pinned" }), t.busy(0.2)
    local head, tail, none = t.own(x:slice(0, 32)), t.own(x:slice(16, 32)), t.own(x:slice(0, 0))
    local entries = gpu.profile(function()
      assert.is_false(pcall(head.copy_from, head, tail))
      gpu.copy { dst = x, src = x }
      for _, part in ipairs { none, head } do
        part:fill(1)
      end
      run()
      x:at(0)
    end).entries
    assert.same({ [4] = 32, [6] = 1 }, t.column(entries, "bytes"))
    assert.same({}, { entries[2].bandwidth, entries[3].bandwidth })
    assert.near(32, entries[4].bandwidth * entries[4][TIME], 1e-9)
    assert.is_true(entries[6].inclusive > 0.1 and entries[6].bandwidth > 1 / 0.1)
  end)

  test("leaves out the release of what gpulua made for itself, even before the profile", function()
    local run, runs = t.busy(0)
    local flow = gpu.tasks({ backend = "streams" }):task { run = function() runs:set { 1 } end }
    flow:task({ run = run }):build()
    assert.same({}, outline(gpu.profile(flow.close, flow).entries))
  end)

  test("has exact counts on 64 threads, whose times add up", function()
    local run, runs = t.busy(0)
    local first = here() + 4
    local profile = gpu.profile(gpu.parallel_for, 1, 64, function(task)
      gpu.region("task", function()
        -- Each worker keeps its task until all have one.
        local own <close> = gpu.alloc("u8", 8, { name = "own" })
        for _ = 1, task do
          run()
        end
        own:close()
      end)
      local deadline = gpu.now() + 60
      gpu.region("await", function()
        while runs:at(0) < 64 * 65 // 2 and gpu.now() < deadline do
          os.execute("sleep 0.05")
        end
      end)
    end, { workers = 64 })
    local launch = find(profile.entries, "launch busy <<<1, 1>>>")
    assert.same({ 2080, 2080, first + 2 }, { launch.calls, launch.records, launch.line })
    local alloc, frees, counts = find(profile.entries, "alloc own"), 0, {}
    assert.same({ 64, first, 512 }, { alloc.calls, alloc.line, alloc.bytes })
    assert.equal(65, #profile.threads)
    for i, entries in ipairs(profile.threads) do
      adds_up(entries)
      counts[#counts + 1] = i > 1 and find(entries, "launch busy <<<1, 1>>>").calls or nil
      for _, entry in ipairs(entries) do
        frees = frees + (entry.title == "free own" and entry.line == first + 4 and entry.calls or 0)
      end
    end
    table.sort(counts)
    assert.same({ gpu.range(1, 64), 64 }, { counts, frees })
  end)

  test("gives the workers of nested loops threads of their own", function()
    local profile = gpu.profile(function()
      for _ = 1, 3 do
        gpu.parallel_for(1, 1, function()
          gpu.parallel_for(1, 1, function() gpu.region("inner", type, 0) end)
        end)
      end
    end)
    assert.same(
      { "3 parallel_for", "  3 worker", "    3 parallel_for", "      3 worker", "        3 region inner" },
      outline(profile.entries)
    )
    assert.same({ 3, { "3 region inner" } }, { #profile.threads, outline(profile.threads[3]) })
  end)

  test("has one record for each launch, a second time and inside graphs and flows too", function()
    local run, runs = t.busy(1e-3)
    local function thrice()
      run()
      runs:fill(0)
      run()
      run()
    end
    local graph, flow = t.own(gpu.capture(thrice)), t.own(gpu.tasks { backend = "streams" })
    flow:task({ run = run }):task({ run = run }):build()
    for _ = 1, 2 do
      local profile = gpu.profile(function()
        for _ = 1, 5 do
          run()
          graph()
          flow()
        end
      end)
      local kernel = "kernel busy <<<1, 1>>>"
      local expected = { "5 launch busy <<<1, 1>>>", "5 graph launch", "  15 " .. kernel, "  5 fill" }
      table.move({ "5 graph launch", "  10 " .. kernel }, 1, 2, 5, expected)
      assert.same(expected, outline(profile.entries))
      assert.same({ 35, 5, 20, 15, 5, 10, 10 }, t.column(profile.entries, "records"))
      for _, entry in ipairs { profile.entries[2], profile.entries[4], profile.entries[7] } do
        local each = entry[TIME] / entry.calls
        assert.is_true(each >= 0.999e-3 and (each < 1.02e-3 or not t.on_gpu), tostring(each))
      end
      assert.is_nil(profile.entries[4].inclusive)
      assert.same({}, profile.warnings)
    end
  end)

  test("lists a capture and the building of a graph, but not work that is only recorded", function()
    local run, runs = t.busy(0)
    local profile = gpu.profile(function()
      gpu.capture(function() run(runs:set({ 0 }):fill(0) and nil) end):close()
      local flow <close> = gpu.tasks { backend = "streams" }
      flow:task({ run = run }):task({ run = run }):build()
    end)
    assert.same({ "1 capture", "  1 graph build", "2 task", "1 graph build" }, outline(profile.entries))
  end)

  test("keeps gpulua's gate and flush apart, and leaves each timer working", function()
    local run, runs = t.busy(1e-4)
    for _, timer in ipairs { "events", "kernel" } do
      runs:fill(0)
      local profile, result = gpu.profile(gpu.measure, run, { samples = 5, timer = timer, reset = false })
      local count = runs:at(0)
      assert.same({ "1 measure", ("  %d launch busy <<<1, 1>>>"):format(count) }, outline(profile.entries))
      assert.same({ count, profile.entries[3][TIME] }, { profile.entries[1].records, profile.entries[1][TIME] })
      local flush = find(profile.own, "cache flush")
      assert.is_true(flush.own and flush.calls >= 5 and flush[TIME] > 0 and result.median >= 1e-4)
      if timer == "events" then
        local gate = find(profile.own, "gate")
        assert.is_true(gate.calls >= 5 and gate.records == (t.on_gpu and gate.calls or 0))
      end
      adds_up(profile.threads[1])
    end
  end)

  test("charges a free to the line that closed it, or else the one that made it, whenever it happens", function()
    local stream, made, closed = t.own(gpu.stream()), nil, nil
    local profile = gpu.profile(function()
      local kept = gpu.alloc("u8", 1, { name = "kept" })
      made = gpu.alloc("u8", 1, { name = "dropped" }) and here()
      local release = t.hold(stream)
      kept:fill(1, { stream = stream })
      closed = kept:close() or here()
      release()
      collectgarbage()
      gpu.sync()
    end)
    assert.equal(closed, find(profile.entries, "free kept").line)
    assert.equal(made, find(profile.entries, "free dropped").line)
  end)

  test("nests, passes arguments and results, and prints as a table", function()
    local run, inner = t.busy(0), {}
    local outer, a, b, c = gpu.profile(function(x)
      for i = 1, 2 do
        inner[i] = gpu.profile(function()
          for _ = 1, i do
            run()
          end
        end)
      end
      return x, nil, 3
    end, "x")
    assert.same({ "x", nil, 3 }, { a, b, c })
    assert.same({ "2 profile", "  3 launch busy <<<1, 1>>>" }, outline(outer.entries))
    assert.same({ "2 launch busy <<<1, 1>>>" }, outline(inner[2].entries))
    assert.same({ 1, 2 }, { inner[2].entries[1].calls, inner[2].entries[1].records })
    t.contains(tostring(outer), "calls  inclusive  exclusive", t.on_gpu and "GPU" or "host device", "profile_spec.lua:")
  end)

  test("passes an error on, and the next profile has nothing of that one", function()
    local stream, run = t.own(gpu.stream()), t.busy(0)
    local problem, release = {}, nil
    assert.equal(problem, select(2, pcall(gpu.profile, function()
      release = t.hold(stream)
      run(stream)
      error(problem)
    end)))
    release()
    local function deep_inside() error("stop") end
    t.contains(select(2, xpcall(gpu.profile, debug.traceback, function() deep_inside() end)), "deep_inside")
    assert.is_false(coroutine.resume(coroutine.create(gpu.profile), deep_inside))
    local profile = gpu.profile(run)
    assert.same({ { "1 launch busy <<<1, 1>>>" }, 1 }, { outline(profile.entries), profile.entries[1].records })
  end)

  test("refuses what is no function, and to start in a worker or a body", function()
    t.raises(function() gpu.profile() end, "must be a function")
    t.raises(function() gpu.capture(function() gpu.profile(type, 1) end) end, "cannot start in a measurement")
    t.raises(function() gpu.parallel_for(1, 1, function() gpu.profile(type, 1) end) end, "start in a parallel_for")
  end)

  test("marks times that a counter session has inflated", function()
    local run, session = t.busy(1e-4), t.own(gpu.counters { "dram_read_bytes" })
    local profile = gpu.profile(function()
      gpu.region("counted", session.count, session, run)
      run()
    end)
    local launches = {}
    for _, entry in ipairs(profile.entries) do
      launches[#launches + 1] = entry.operation == "launch" and { entry.inflated, entry.records } or nil
    end
    assert.same({ { 1, 1 }, { 0, 1 } }, launches)
    assert.is_truthy(t.warning(profile, "inflated"))
    assert.equal(1, find(profile.entries, "region counted").inflated)
    t.contains(profile, "launch busy <<<1, 1>>>  [1 inflated]\n")
  end, t.on_gpu and t.can_count("dram_read_bytes"), "GPU counters")

  test("matches records that a long kernel has held back", function()
    local stream, run = t.own(gpu.stream()), t.busy(0)
    local profile = gpu.profile(function()
      local release = t.hold(stream)
      for _ = 1, 300000 do
        run()
      end
      assert.is_true(release())
    end)
    assert.same({ {}, 300000 }, { profile.warnings, find(profile.entries, "launch busy <<<1, 1>>>").records })
  end, t.on_gpu, "a GPU")
end)

describe("gpu.region", function()
  test("nests, and takes its function's name from a variable", function()
    local function leaf() gpu.sync() end
    local function branch(depth)
      gpu.region("leaf", leaf)
      return depth > 0 and gpu.region("branch", branch, depth - 1)
    end
    local profile = gpu.profile(branch, 1)
    local expected = { "1 region leaf", "  1 sync context", "1 region branch", "  1 region leaf", "    1 sync context" }
    assert.same(expected, outline(profile.entries))
    assert.same({ "leaf", "branch" }, { profile.entries[3].func, profile.entries[4].func })
    adds_up(profile.threads[1])
  end)

  test("passes arguments and results, with no profile too", function()
    assert.same({ n = 3, 2, nil, nil }, table.pack(gpu.region("r", select, 2, 1, 2, nil, nil)))
    local run, runs = t.busy(0)
    gpu.region("bound", run)
    assert.equal(1, runs:at(0))
  end)

  test("ends with an error, in a coroutine too, and keeps the traceback", function()
    local function deep_inside() error("stop") end
    local traceback, dead
    local profile = gpu.profile(function()
      traceback = select(2, xpcall(gpu.region, debug.traceback, "failed", function() deep_inside() end))
      dead = coroutine.create(function() gpu.region("dead", error, "stop") end)
      assert.is_false(coroutine.resume(dead))
      gpu.region("after", coroutine.close, dead)
    end)
    assert.same({ "1 region failed", "1 region dead", "1 region after" }, outline(profile.entries))
    t.contains(traceback, "deep_inside")
  end)

  test("refuses bad arguments", function()
    t.raises(function() gpu.region(print) end, "the region's name must be a string")
    t.raises(function() gpu.region("r", {}) end, "must be a function")
    t.raises(function() gpu.region(("r"):rep(1001), print) end, "1001 bytes; the limit is 1000")
  end)

  test("is a range for Nsight", function()
    local code = 'pcall(gpu.region, "outer", gpu.region, "inner", error)'
    local result = t.run { "-e", code, env = { NVTX_INJECTION64_PATH = t.root .. "/build/tests/nvtx_tool.so" } }
    assert.equal("push outer\npush inner\npop\npop\n", result.out)
  end, t.toolkit, "the CUDA Toolkit")
end)
