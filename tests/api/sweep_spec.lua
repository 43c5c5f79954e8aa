local t = require "support"
local test = t.tests(it, pending)

local function sweep(run, more, words)
  local code = "local rows = gpu.sweep { name = 's', axes = { { i = { 1, 2, 3 } } }, "
    .. "run = function(p, ready) %s end, %s }"
  return t.script(code:format(run, more or "") .. (words and words.after or ""), words)
end

describe("gpu.sweep", function()
  test("returns the rows that it writes, for the points that `where` lets through", function()
    local after = "assert(#rows == 2 and rows[2].point.i == 3 and rows[2].values.x == 9 and rows[2].device == 'host')"
    local result = sweep(
      "local i = p.i p.i = 'changed' return { x = i * i }",
      "where = function(p) return p.i ~= 2 end, metric = 'x', better = 'higher', units = { x = 'B' }",
      { after = after }
    )
    assert.same({ { x = 1 }, { x = 9 } }, t.column(t.ends(result, 0).rows, "values"))
    local record = { record = "sweep", name = "s", axes = { "i" }, metric = "x", units = { x = "B" } }
    record.better, record.better_stated = "higher", true
    assert.same({ record }, t.records(result.folder .. "/r.jsonl", "sweep"))
  end)

  test("keeps ok, skipped and failed apart, goes on, and ends with status 1", function()
    local result = sweep(
      "if p.i == 1 then error('broken') elseif p.i == 2 then gpu.skip('too big') end return { median = 5 }",
      nil,
      { after = "print('best', gpu.best(rows).point.i) os.exit(0)" }
    )
    t.ends(result, 1, "s i=1 failed: s.lua:1: broken", "1 ok, 1 skipped, 1 failed")
    assert.same({ "failed", "skipped", "ok" }, t.column(result.rows, "status"))
    assert.same({ "s.lua:1: broken", "too big" }, t.column(result.rows, "reason"))
    assert.same({ {}, {}, { median = 5 } }, t.column(result.rows, "values"))
    t.contains(result.out, "1  failed: s.lua:1: broken\n", "2  skipped: too big\n", "best\t3")
    assert.same({ { record = "end", status = 1 } }, t.records(result.folder .. "/r.jsonl", "end"))
    t.ends(sweep("return gpu.skip('no')"), 0, "skipped: no")
  end)

  test("fails a point whose result no row can hold", function()
    local result = sweep("return ({ nil, { f = print }, { 1 } })[p.i]")
    t.contains(table.concat(t.column(result.rows, "reason")), "but returned nil", "values.f must be", "must have names")
    assert.equal("the script raised a table as its error", sweep("error {}").rows[1].reason)
    assert.equal("caf\\xE9", sweep("error('caf\\xE9', 0)").rows[1].reason)
  end)

  test("refuses wrong descriptions, and wrong places", function()
    t.raises(function() gpu.sweep { name = "s" } end, "run must be a function")
    t.raises(function() gpu.sweep { run = print } end, "the name must be a string")
    t.raises(function() gpu.sweep { name = "s", run = print, axis = {} } end, "did you mean 'axes'")
    t.raises(function() gpu.sweep { name = "s", run = print, better = "less" } end, '"lower" or "higher"')
    t.contains(sweep("gpu.sweep { name = 'inner', run = print }").rows[1].reason, "inside another")
    t.ends(t.script("gpu.parallel_for(1, 1, function() gpu.sweep { name = 's', run = print } end)"), 1, "worker")
    t.ends(t.script("gpu.skip('why')"), 1, "gpu.skip is for")
    local again = "gpu.sweep { name = 's', axes = { { i = { 4, 3 } } }, run = print }"
    local twice = t.ends(sweep("return {}", nil, { after = again }), 1, 'already has a row for the point {"i":3}')
    assert.equal(3, #twice.rows)
  end)

  test("keeps one unit for a value, and records those that come later", function()
    local later = "gpu.emit('s', { i = 4 }, { y = 2048 }, { units = { %s = 'B' } })"
    t.ends(sweep("return { x = 1 }", "units = { x = 's' }", { after = later:format("x") }), 1, "have it in s")
    local folder = sweep("return { x = 1 }", "units = { x = 's' }", { after = later:format("y") }).folder
    t.ends(t.run { "report", "r.jsonl", folder = folder }, 0, "1 s", "2.000 KiB")
  end)

  test("warns of a kernel file that changes under it #slow", function()
    local run = "gpu.kernel { file = 'k.cu' } os.execute('echo >>k.cu') return {}"
    local result = sweep(run, nil, { folder = t.folder { ["k.cu"] = "__global__ void k() {}" } })
    t.contains(t.ends(result, 0).err, "k.cu has changed while the script runs")
  end)

  test("shows units, no bar while the largest figure is unknown, and no terminal codes in a pipe", function()
    local result = sweep("return { median = 1e-6 * 2 ^ p.i }")
    assert.equal(("s on host (%s)\n"):format(gpu.device("host").name) .. [[
i      median
1    2.000 us
2    4.000 us
3    8.000 us
]], result.out)
    assert.equal("", result.err .. sweep("return {}", "quiet = true").out)
    t.contains(sweep("return { x = 1 }", "metric = 'y'").err, "no row of s has a number for its metric, 'y'")
  end)

  test("draws a share to scale, and misses no metric that only skipped or failed points would have had", function()
    local share = "metric = 'y', units = { y = '%' }"
    local out = sweep("return { y = 0.5 ^ (p.i - 1) }", share).out
    local cells = require("gpulua.views.grid").BAR_CELLS
    t.contains(out, "of 100%", "100.0%  " .. ("█"):rep(cells) .. "\n", "50.00%  " .. ("█"):rep(cells // 2) .. "\n")
    local skipping = "return p.i == 1 and gpu.skip('no y') or { x = 1 }"
    assert.is_nil(sweep(skipping, share).err:find("warning"))
    assert.is_nil(t.ends(sweep("return { x = assert(p.i > 1) and 1 }", share), 1).err:find("warning"))
    t.contains(sweep(skipping, "metric = 'y'").err, "no row of s has a number")
    t.contains(sweep("return { x = 1 }", share).err, "no row of s has a number")
  end)

  test("shows progress and the time left on a terminal", function()
    local folder = sweep("return { median = 1 }").folder
    local command = "stty cols 60; " .. t.command { "s.lua", device = "host", env = { TERM = "xterm" } }
    local shown = t.shell(("script -qec %s /dev/null"):format(t.quote(command)), folder).out
    t.contains(shown, ("\r%-60s\r\27[K"):format("[1/3] s i=1"))
    assert.matches("%[3/3, about %d s left%] s i=3", shown)
  end, t.shell("command -v script").status == 0, "the script command")

  test("releases what a point allocates, closed or not", function()
    local result = sweep(
      "local before = #gpu.handles() gpu.alloc('u8', 64):fill(1) gpu.stream() return { before = before }",
      nil,
      { device = t.device.id }
    )
    assert.same({ 0, 0, 0 }, t.column(result.rows, "values.before"))
  end)

  test("gives every point most of the GPU's memory", function()
    local run = "return { x = gpu.alloc('u8', gpu.device().memory * 3 // 4):at(0) }"
    assert.same({ "ok", "ok", "ok" }, t.column(sweep(run, nil, { device = t.device.id }).rows, "status"))
  end, t.on_gpu, "a GPU")

  test("names the device that a measurement ran on", function()
    local run = "return gpu.measure(function() end, { samples = 1, context = gpu.device('host'):context() })"
    assert.equal("host", sweep(run, nil, { device = t.device.id }).rows[1].device)
  end, t.on_gpu, "a GPU")
end)

describe("prepare", function()
  test("runs on workers before the points, and hands each its result", function()
    local prepare = [[prepare = function(p)
      print("prepare")
      if p.i == 2 then gpu.skip("not this one") end
      return gpu.kernel { source = p.i == 1 and "__global__ void k(int *x) { *x = 7; }" or "__global__ void k() { ? }" }
    end]]
    local run = "print('run') local x = gpu.alloc('i32', 1) ready:launch({ threads = 1 }, x) return { x = x:at(0) }"
    local result = sweep(run, prepare, { device = t.device.id })
    assert.same({ "ok", "skipped", "failed" }, t.column(result.rows, "status"))
    assert.equal(7, result.rows[1].values.x)
    assert.matches("^[a-z\n]*run\n", result.out)
    assert.same({ 3, 1 }, { select(2, result.out:gsub("prepare", "")), (select(2, result.out:gsub("run\n", ""))) })
    assert.is_nil(result.out:find("run\n.*prepare"))
    t.contains(result.rows[3].reason, "does not compile", "error")
  end)

  test("fails only the point whose result cannot leave its worker", function()
    local result = sweep("return {}", "prepare = function(p) return p.i == 2 and coroutine.create(print) end")
    assert.same({ "ok", "failed", "ok" }, t.column(result.rows, "status"))
  end)

  test("keeps results with their points over many batches", function()
    local result = t.script([[gpu.sweep { name = "s", axes = { { i = gpu.range(1, 1500) } }, quiet = true,
      prepare = function(p) return -p.i end, run = function(p, ready) assert(ready == -p.i) return {} end }]])
    assert.equal(1500, #t.ends(result, 0).rows)
  end)
end)

describe("gpu.best", function()
  local function row(status, values) return { sweep = "unknown", status = status, values = values } end

  test("passes over rows that are not ok or lack the figure", function()
    local rows = { row("failed", { median = 0 }), row("ok", { median = 0 / 0 }), row("ok", {}) }
    rows[4] = row("ok", { median = 3 })
    assert.equal(rows[4], gpu.best(rows))
    assert.is_nil(gpu.best { rows[1], rows[2] })
    assert.is_nil(gpu.best {})
    t.raises(function() gpu.best { 1 } end, "rows[1] must be a table")
  end)

  test("goes by the sweep's metric, or by another", function()
    local after = [[print(gpu.best(rows).point.i, gpu.best(rows, { better = "lower" }).point.i,
      gpu.best(rows, { metric = "bandwidth" }).point.i, gpu.best({ rows[1], rows[2] }).point.i)]]
    local run = "return { deep = { ['a.b'] = p.i }, bandwidth = p.i % 3 }"
    t.ends(sweep(run, "metric = 'deep.a.b', better = 'higher'", { after = after }), 0, "3\t1\t2\t2")
  end)
end)

describe("--counters", function()
  local CODE = [[local x = gpu.alloc("u8", 1 << 26)
    local function measure(options) return gpu.measure(function() x:fill(1) end, options) end
    gpu.emit("own", {}, measure { samples = 2, counters = { "perf::TASK-CLOCK" } }, { columns = { "median" } })
    gpu.emit("worker", {}, gpu.parallel_for(1, 1, function() return measure { samples = 2 } end)[1])]]

  test("reaches every measurement, in workers too, and its table #slow", function()
    local result = t.ends(t.script(CODE, { "--counters", "perf::PAGE-FAULTS" }), 0)
    assert.equal(2, select(2, result.out:gsub("counters%.perf::PAGE%-FAULTS", "")))
    assert.is_number(result.rows[1].values.counters["perf::TASK-CLOCK"])
    assert.is_number(result.rows[2].values.counters["perf::PAGE-FAULTS"])
  end, t.can_count("perf::PAGE-FAULTS"), "a PAPI that counts")

  test("counts a GPU's bytes", function()
    local code = "local x, y = gpu.alloc('u8', 1 << 30):random(1), gpu.alloc('u8', 1 << 30) "
      .. "gpu.emit('copy', {}, gpu.measure(function() y:copy_from(x) end))"
    local result = t.script(code, { "--counters", "dram_read_bytes,dram_write_bytes", device = t.device.id })
    assert.near(1 << 30, t.ends(result, 0).rows[1].values.counters.dram_read_bytes, 0.01 * (1 << 30))
  end, t.on_gpu and t.can_count("dram_write_bytes"), "GPU counters")

  test("says why one is missing", function()
    local code = "gpu.emit('x', {}, gpu.measure(function() end, { samples = 6 }))"
    t.contains(t.ends(t.script(code, { "--counters", "dram_read_bytes" }), 0).err, "no GPU counters")
  end)

  test("refuses an unknown name before the script runs", function()
    assert.equal("", t.ends(t.script("print(1)", { "--counters", "perf::PAGE-FAULT" }), 2, "perf::PAGE-FAULTS").out)
  end, t.can_count("perf::PAGE-FAULTS"), "a PAPI that counts")
end)
