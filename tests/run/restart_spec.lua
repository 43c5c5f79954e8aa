local t = require "support"
local test = t.tests(it, pending)

-- Returns a sweep of five points, whose third runs `trouble`. Each run of the top level and of a point is logged.
local function sweep_code(trouble, words)
  return ([[
    local function log(text) local file <close> = io.open("log", "a") file:write(text, " ") end
    log("top")
    local out = gpu.alloc("i32", 1)
    local write = gpu.kernel { source = "__global__ void k(int *x, long long at) { *(at ? (int *)at : x) = 1; }" }
    local spin = gpu.kernel { source = %q, name = "spin" }
    local function wild() write:launch({ grid = 1, block = 1 }, out, 8) end
    local function trouble(p) if p.i == 3 or %s then %s end end
    print("setup is", gpu.emit("setup", {}, { at = gpu.now() }, { quiet = true }).values.at)
    local rows = gpu.sweep { name = "s", axes = { { i = gpu.range(1, 5) } }, %s run = function(p)
      log(p.i) %s
      return gpu.measure(write:bind({ grid = 1, block = 1 }, out, 0), { samples = 6 })
    end }
    for _, row in ipairs(rows) do io.write(row.status, " ", #(row.values.samples or {}), "; ") end]]):format(
    t.SPIN,
    words.also or "false",
    trouble,
    words.prepare and "prepare = trouble," or "",
    words.prepare and "" or "trouble(p)"
  )
end

local function sweep(trouble, words)
  words = words or {}
  words.device = words.device or t.device.id
  local result = t.script(sweep_code(trouble, words), words)
  result.log = t.read(result.folder .. "/log")
  return result
end

local function third_failed(result, ...)
  t.ends(result, 1, "s i=3 failed", ...)
  t.contains(result.out, "ok 6; ok 6; failed 0; ok 6; ok 6; ", ...)
  assert.matches("\n1 .*\n2 .*\n3 .*\n4 .*\n5 ", result.out)
  assert.same({ 5, 1 }, { select(2, result.out:gsub("\n%d ", "")), (select(2, result.out:gsub("\ns on ", ""))) })
  return result
end

local FAULT = t.on_gpu and "illegal" or "Segmentation fault"

describe("a point that kills its process", function()
  test("fails, and the others run once each #slow", function()
    local result = third_failed(sweep("wild()"), FAULT)
    assert.equal("top 1 2 3 top 4 5 ", result.log)
    assert.same({ "ok", "ok", "ok", "failed", "ok", "ok" }, t.column(result.rows, "status"))
    assert.same({}, result.rows[4].values)
    t.contains(result.rows[4].reason, FAULT)
    local kinds = table.concat(t.column(t.records(result.folder .. "/r.jsonl"), "record"), " ")
    assert.equal("run input source source sweep row sweep row row row row row end", kinds)
    local first, second = result.out:match("setup is\t(%S+).*setup is\t(%S+)")
    assert.same({ true, first }, { first ~= nil, second })
  end)

  test("does so with no --out too", function() third_failed(sweep("wild()", { out = false }), FAULT) end)

  test("fails for work that it never waited for, or whose error it caught", function()
    for _, trouble in ipairs { "wild() return", "pcall(function() wild() gpu.sync() end) return" } do
      local code = ([[local write = gpu.kernel { source = "__global__ void k(long long at) { *(int *)at = 1; }" }
        local function wild() write:launch({ grid = 1, block = 1 }, 8) end
        gpu.sweep { name = "s", axes = { { i = { 1, 2, 3 } } },
          run = function(p)
            if p.i == 2 then %s { median = 0 } end
            return { x = gpu.alloc("u8", 1):fill(0):at(0) }
          end }]]):format(trouble)
      assert.same({ "ok", "failed", "ok" }, t.column(t.script(code, { device = t.device.id }).rows, "status"))
    end
  end)

  test("may be the first, the last, or one after another", function()
    local result = sweep("wild()", { also = "p.i ~= 2" })
    t.contains(t.ends(result, 1).out, "failed 0; ok 6; failed 0; failed 0; failed 0; ")
    assert.equal("top 1 top 2 3 top 4 top 5 top ", result.log)
    assert.equal("median", t.records(result.folder .. "/r.jsonl", "sweep")[2].metric)
  end)

  test("may be killed from outside", function()
    third_failed(sweep("os.execute('kill -9 $PPID')", { device = "host" }), "Killed")
  end)

  test("may die of a broken pipe, which a closed stdout is not #slow", function()
    local broken = "io.popen('true', 'w'):write(('x'):rep(1e6))"
    third_failed(sweep(broken, { device = "host" }), "Broken pipe")
    local code = "gpu.sweep { name = 's', axes = { { i = gpu.range(1, 1e5) } }, run = function() return {} end }"
    local folder = t.folder { ["s.lua"] = code }
    assert.equal("", t.shell(t.command { "s.lua", "--out", "r.jsonl", device = "host" } .. " | head -1", folder).err)
    assert.equal(141, t.records(folder .. "/r.jsonl", "end")[1].status)
  end)

  test("is found among those being prepared", function()
    assert.equal("top top 1 2 top 4 5 ", third_failed(sweep("wild() gpu.sync()", { prepare = true }), FAULT).log)
  end)

  test("stops the run under --in-process", function()
    local result = t.ends(sweep("wild()", { "--in-process" }), 1, "needs a new process")
    assert.same({ "ok", "ok", "ok", "failed" }, t.column(result.rows, "status"))
  end, t.on_gpu, "a GPU")

  test("is not to blame for the top level's fault", function()
    local code = [[gpu.kernel { source = "__global__ void k() { __trap(); }" }:launch { threads = 1 }
      gpu.sweep { name = "s", run = function() return {} end }]]
    assert.same({}, t.ends(t.script(code, { device = t.device.id }), 1).rows)
  end)

  test("gets rows back equal to live ones", function()
    local result = t.script([[local function values() return { third = 1 / 3, whole = 2.0, big = math.maxinteger,
        tiny = 5e-324, zero = -0.0, holes = { 1, 0 / 0, -math.huge },
        ["caf\xE9\0"] = "\0é\xFF", none = {}, no = false } end
      local function dump(value)
        if type(value) ~= "table" then return ("%q"):format(value) end
        local parts = {}
        for key, item in pairs(value) do parts[#parts + 1] = dump(key) .. "=" .. dump(item) end
        table.sort(parts)
        return "{" .. table.concat(parts, ",") .. "}"
      end
      local rows = gpu.sweep { name = "s", axes = { { i = { 1, 2, 3 } }, { x = { 0.1 } } }, quiet = true,
        run = function(p) if p.i == 2 then os.execute("kill -9 $PPID") end return values() end }
      rows[3].point.i = 1
      print(dump(rows[1]) == dump(rows[3]), math.type(rows[1].values.whole), #rows[1].values.holes)]])
    assert.equal("true\tfloat\t3\n", result.out)
  end)

  test("cannot cause restarts without end #slow", function()
    local code = "gpu.sweep { name = 's', axes = { { i = gpu.range(1, 500) } }, run = function() %s end }"
    local result = t.ends(t.script(code:format("os.execute('kill -9 $PPID')")), 1, "100 restarts in a row")
    assert.same({ 101, true }, { #result.rows, t.records(result.folder .. "/r.jsonl", "end")[1].cut_short })
  end)

  test("in a long sweep leaves the same rows and table as a point that fails #slow", function()
    local code = [[local rows = gpu.sweep { name = "s", axes = { { a = gpu.range(1, 30) }, { b = gpu.range(1, 30) } },
      where = function(p) io.stderr:write("?") return p.a ~= p.b end, prepare = function(p) return p.a * p.b end,
      run = function(p, product)
        if p.b == 30 and p.a %% 7 == 1 or p.a == 30 and p.b > 27 then %s end
        return { median = product }
      end }
      for _, row in ipairs(rows) do io.write(row.point.a, ":", row.values.median or "-", " ") end]]
    for _, shard in ipairs { "0/1", "1/2" } do
      local failed = t.script(code:format("error('the process died: Killed', 0)"), { "--shard", shard })
      local crashed = t.script(code:format("os.execute('kill -9 $PPID')"), { "--shard", shard })
      t.contains(crashed.err, "a new one runs the script again")
      assert.same({ failed.out, failed.rows }, { crashed.out, crashed.rows })
      assert.is_true(select(2, crashed.err:gsub("%?", "")) < 2 * 900) -- the points are listed once
    end
  end)

  test("leaves no temporary folder, and the next run removes one of a run that was killed #slow", function()
    local compiler = "#!/bin/sh\ntouch $TMPDIR/x; kill -9 $VICTIM $PPID; sleep 5"
    local folder = t.folder { ["tmp/gpulua-mine/x"] = "", cxx = compiler }
    local code = [[gpu.sweep { name = "s",
      run = function() gpu.kernel { source = "__global__ void k() {}" } return {} end }]]
    local env = { TMPDIR = folder .. "/tmp", GPULUA_CACHE = "off", GPULUA_CXX = folder .. "/cxx" }
    local command = t.command { "-e", code, env = env, device = "host" }
    t.ends(t.shell("chmod +x cxx; " .. command, folder), 1, "Killed")
    assert.equal("gpulua-mine\n", t.shell("ls tmp", folder).out)
    t.shell("sh -c " .. t.quote("VICTIM=$$ exec " .. command), folder)
    t.contains(t.shell("ls tmp", folder).out, "gpulua-scratch")
    env.GPULUA_CXX = nil
    t.ends(t.run { "-e", code, env = env, device = "host" }, 0)
    assert.equal("gpulua-mine\n", t.shell("ls tmp", folder).out)
  end)

  test("does not let a kernel that has changed since into the same run", function()
    local folder = t.folder { ["k.cu"] = "__global__ void k() {}" }
    local code = [[gpu.kernel { file = "k.cu" } gpu.sweep { name = "s", axes = { { i = { 1, 2 } } },
      run = function() os.execute("echo >>k.cu; kill -9 $PPID") end }]]
    assert.equal(1, #t.ends(t.script(code, { folder = folder }), 1, "the source k.cu has changed").rows)
  end)
end)

describe("--timeout", function()
  -- The limit is long, so that a busy machine fails no healthy point. The runs mostly sleep, so all start together.
  local LIMIT, awaits = 3, {}

  -- Starts a script, and returns a function that waits for its result.
  local function start(code, device, reader)
    local folder = t.folder { ["s.lua"] = code }
    local command = t.command { "s.lua", "--out", "r.jsonl", "--timeout", LIMIT, device = device or "host" }
    local pipe = io.popen(("cd %s && %s 2>err </dev/null %s"):format(t.quote(folder), command, reader or ""))
    return function()
      local result = { out = pipe:read("a"), status = select(3, pipe:close()), folder = folder }
      result.err, result.log = t.read(folder .. "/err"), t.read(folder .. "/log")
      result.statuses = t.column(t.records(folder .. "/r.jsonl", "row"), "status")
      return result
    end
  end

  local function sleep(limits) return ("os.execute('sleep %g')"):format(limits * LIMIT) end

  local function points(count, run, prepare)
    local format = [[ gpu.sweep { name = "s", axes = { { i = gpu.range(1, %d) } },
      run = function(p) %s return {} end %s }]]
    return format:format(count, run, prepare and (", prepare = function(p) %s end"):format(prepare) or "")
  end

  lazy_setup(function()
    local orphan = "if p.i == 1 then os.execute('sleep 60 & echo $! >>pids') %s end"
    local suspend = "os.execute([[up=$(cut -d' ' -f4 /proc/$PPID/stat); kill -STOP $up; sleep %g; kill -CONT $up]])"
    awaits.kernel = start(sweep_code("spin:launch({ grid = 1, block = 1 }, out, 1, 60)", {}), t.device.id)
    awaits.lua = start(points(2, orphan:format("for _ = 1, 1e11 do end")))
    awaits.prepare = start(points(2, "", orphan:format(sleep(20))))
    awaits.top = start(sleep(1.1) .. points(1, ""))
    awaits.each = start(points(6, sleep(0.2)))
    awaits.suspended = start(points(1, suspend:format(1.1 * LIMIT) .. sleep(0.1)))
    local die = "if p.i == 2 then os.execute 'kill -9 $PPID' end " -- so that the first point is prepared alone
    awaits.paged = start(points(2, "print(('x'):rep(1e6))"), nil, ("| (sleep %g; wc -l)"):format(1.3 * LIMIT))
    awaits.endless = start(points(2, "while p.i == 1 do print(('x'):rep(1e3)) end"), nil, "| wc -l")
    awaits.apart = start(points(2, sleep(0.55), die .. sleep(0.55)))
  end)

  test("fails a point whose kernel runs on #slow", function()
    assert.equal("top 1 2 3 top 4 5 ", third_failed(awaits.kernel(), "timed out").log)
  end)

  test("fails a point that is stuck in Lua or in preparing, and leaves no process behind #slow", function()
    for name, times in pairs { lua = 1, prepare = 2 } do -- once in its batch, and once alone
      local result = t.ends(awaits[name](), 1, "s i=1 failed: timed out: it outlasted --timeout 3 s")
      local pids = t.read(result.folder .. "/pids")
      assert.same({ { "failed", "ok" }, times }, { result.statuses, select(2, pids:gsub("\n", "")) })
      for id in pids:gmatch("%d+") do
        assert.is_nil(t.read(("/proc/%s/status"):format(id)))
      end
    end
  end)

  test("counts each point by itself, and not the top level or a suspension #slow", function()
    for name, count in pairs { top = 1, each = 6, suspended = 1 } do
      assert.equal(("ok"):rep(count), table.concat(t.ends(awaits[name](), 0).statuses), name)
    end
  end)

  test("does not count the time in which nothing reads stdout, but ends a point that prints for ever #slow", function()
    assert.same({ "ok", "ok" }, awaits.paged().statuses)
    assert.same({ "failed", "ok" }, awaits.endless().statuses)
  end)

  test("does not add a point's preparing to its running", function()
    assert.same({ "ok", "failed" }, awaits.apart().statuses)
  end)

  test("is checked", function()
    for _, time in ipairs { "0", "-1", "soon", "nan" } do
      t.ends(t.script("", { "--timeout", time }), 2, "--timeout must be")
    end
    t.ends(t.script("", { "--timeout", "1", "--in-process" }), 2, "supervising process")
    t.contains(t.ends(t.script("", { "--timeout", "10m" }), 0).err, "no effect")
  end)
end)
