local t = require "support"
local test = t.tests(it, pending)

-- One line, so that a script's own begin at 2.
local PRELUDE = ([[package.cpath = %q local count = gpu.alloc("u64", 1)
  local tick = gpu.kernel({ file = "kernels/timing.cu", name = "tick" }):bind({ grid = 1, block = 1 }, count)]])
  :format(t.root .. "/build/tests/?.so")
  :gsub("\n", " ") .. "\n"
local TICK = "launch tick <<<1, 1>>>"
local ON_DEVICE = t.on_gpu and "gpu" or "host device"

-- The timers of a TAU file by name, read as strictly as pprof would.
local function read_tau(path)
  local form = "^(%d+) templated_functions_MULTI_TIME\n# Name Calls[^\n]*\n(.*)0 aggregates\n$"
  local count, body = t.read(path):match(form)
  local timers, exclusive = {}, 0
  for line in body:gmatch("[^\n]+") do
    local name, calls, children, own, all = line:match('^"([^"]+)" (%d+) (%d+) ([%d.]+) ([%d.]+) 0 GROUP="[%u_|]+"$')
    assert.is_nil(timers[assert(name, line)])
    timers[name] = { calls = tonumber(calls), children = tonumber(children), inclusive = tonumber(all) }
    exclusive, count = exclusive + (name:find("=>") and 0 or own), count - 1
  end
  assert.equal(0, count)
  assert.near(timers[".TAU application"].inclusive, exclusive, 1e-3)
  return timers
end

-- Checks what Perfetto needs: named tracks, slices that nest, and arrows from inside one slice to the start of another.
local function read_trace(path)
  local trace = assert(require("dkjson").decode(t.read(path)))
  local tracks, named, arrows, slices = {}, {}, {}, {}
  for _, event in ipairs(trace.traceEvents) do
    local track = event.pid .. " " .. event.tid
    if event.ph == "M" then
      named[track] = event.args.name
    elseif event.ph == "X" then
      assert.is_truthy(named[track] and named[event.pid .. " 0"] and event.dur >= 0)
      event.from, event.track = math.floor(event.ts * 1e3 + 0.5), track
      event.to = event.from + math.floor(event.dur * 1e3 + 0.5)
      tracks[track], slices[#slices + 1] = tracks[track] or {}, event
      table.insert(tracks[track], event)
    else
      arrows[event.id] = arrows[event.id] or {}
      assert.is_nil(arrows[event.id][event.ph])
      arrows[event.id][event.ph] = { track = track, at = math.floor(event.ts * 1e3 + 0.5) }
    end
  end
  for _, list in pairs(tracks) do
    table.sort(list, function(a, b) return a.from < b.from or a.from == b.from and a.to > b.to end)
    local open = {}
    for _, slice in ipairs(list) do
      while open[1] and open[#open].to <= slice.from do
        table.remove(open)
      end
      assert.is_true(not open[1] or slice.to <= open[#open].to, slice.name .. " crosses another slice")
      open[#open + 1] = slice
    end
  end
  for _, arrow in pairs(arrows) do
    assert.is_true(arrow.s.at <= arrow.f.at)
    for _, tip in pairs(arrow) do
      for _, slice in ipairs(tracks[tip.track]) do
        tip.slice = slice.from <= tip.at and tip.at <= slice.to and slice or tip.slice
      end
    end
    arrow.f.slice.queued_by = arrow.s.slice.name
  end
  return slices
end

local function count_slices(slices, name, key, value)
  local count = 0
  for _, slice in ipairs(slices) do
    count = count + (slice.name == name and (not key or slice[key] == value) and 1 or 0)
  end
  return count
end

local FLAGS = { "--profile", "--tau", "tau", "--trace", "t.json" }

local function read_outputs(result, folder)
  result.slices, result.threads = read_trace(folder .. "/t.json"), {}
  while t.read(("%s/tau/profile.0.0.%d"):format(folder, #result.threads)) do
    table.insert(result.threads, read_tau(("%s/tau/profile.0.0.%d"):format(folder, #result.threads)))
  end
  return result
end

local function profiled(code, words)
  words = words or {}
  words.out, words.device = false, words.device or t.device.id
  local result = t.script(PRELUDE .. code, table.move(FLAGS, 1, #FLAGS, #words + 1, words))
  return read_outputs(result, result.folder)
end

-- All three outputs have that many launches at that line, and the trace that many kernels, each with its arrow.
local function has_ticks(result, line, launches, kernels)
  assert.matches(("\n *%d  [^\n]* s%%.lua:%d [^\n]* %s\n"):format(launches, line, TICK), result.out)
  local in_tau = 0
  for _, timers in ipairs(result.threads) do
    for name, timer in pairs(timers) do
      in_tau = in_tau + (name:find(("^%s [^=]*%%[{s%%.lua}{%d}%%]$"):format(TICK, line)) and timer.calls or 0)
    end
  end
  assert.same({ launches, launches }, { in_tau, count_slices(result.slices, TICK) })
  assert.equal(kernels or launches, count_slices(result.slices, "tick", "queued_by", TICK))
  assert.equal(kernels or launches, count_slices(result.slices, "tick", "cat", ON_DEVICE))
end

describe("--profile, --tau and --trace", function()
  test("agree on the counts of 64 workers #slow", function()
    local result = profiled [[gpu.parallel_for(1, 640, function()
        for _ = 1, 3 do tick() end
      end, { workers = 64 })]]
    has_ticks(t.ends(result, 0), 3, 1920)
    assert.equal(count_slices(result.slices, "worker") + 1, #result.threads)
    assert.is_nil(result.err:find("profile:"))
  end)

  test("have call paths, and count a recursion's time once", function()
    local main = profiled([[local function dive(depth) if depth > 0 then gpu.region("dive", dive, depth - 1) end end
      dive(3)]]).threads[1]
    local dive = "region dive dive [{s.lua}{2}]"
    local outermost = main[".TAU application => " .. dive]
    assert.same({ calls = 3, children = 2, inclusive = outermost.inclusive }, main[dive])
    assert.same({ 1, 1 }, { outermost.calls, outermost.children })
    assert.equal(0, main[".TAU application" .. (" => " .. dive):rep(3)].children)
  end)

  test("have a long kernel name whole, and the table has it shortened", function()
    local name = "tools::scale<" .. ("tools::tile<int>"):rep(20, ", ") .. " >"
    local result = t.ends(t.script(([[
      local source =
        "namespace tools { template <class T> struct tile; template <class... T> __global__ void scale() {} }"
      gpu.kernel { source = source, name = %q }:launch { grid = 1, block = 1 }]]):format(name),
      { "--profile", "--trace", "t.json" }), 0, "launch scale<tile, tile, tile, tile,... <<<1, 1>>>\n")
    t.contains(t.read(result.folder .. "/t.json"), name:sub(1, -3))
    assert.is_nil(result.out:find(("[^\n]"):rep(170)), result.out)
  end)

  test("keep names as text", function()
    local result =
      profiled [[for _, name in ipairs { 'say "hi"\\', "say 'hi'\\", "two\nlines\27[2J", "a => b", "é", "\xE9" } do
      gpu.region(name, function() gpu.alloc("u8", 1, { name = name:rep(500) }):close() end) end]]
    t.ends(result, 0, 'region say "hi"\\\n', "region two\\x0Alines\\x1B[2J\n", "region é\n", "region \\xE9\n")
    for _, name in ipairs { 'say "hi"\\', "two\nlines\27[2J", "a => b", "é", "?" } do
      assert.equal(1, count_slices(result.slices, "region " .. name), name)
    end
    for _, name in ipairs { "say \\x22hi\\x22\\", "say 'hi'\\", "two\\x0Alines\\x1B[2J", "a =\\x3E b", "é", "\\xE9" } do
      assert.equal(1, result.threads[1][("region %s main chunk [{s.lua}{3}]"):format(name)].calls)
    end
  end)

  test("are written after an error or os.exit, in process too", function()
    for _, flag in ipairs { "--overwrite", "--in-process" } do
      for ending, status in pairs { ["error('stop')"] = 1, ["os.exit(2)"] = 2 } do
        local result = profiled(("gpu.region('open', function() tick() %s end)"):format(ending), { flag })
        has_ticks(t.ends(result, status), 2, 1)
        assert.equal(1, count_slices(result.slices, "region open"))
      end
    end
  end)

  test("are written after Ctrl-C, and say that a running kernel has no time #slow", function()
    for _, ending in ipairs { "gpu.sync()", "require('probe').doze(30)" } do
      local code = ([[tick() gpu.emit("row", {}, { x = 1 })
        gpu.kernel({ source = %q, name = "spin" }):launch({ grid = 1, block = 1 }, gpu.alloc("i32", 1), 1, 60)
        io.open("ready", "w"):close() %s]]):format(t.SPIN, ending)
      local folder = t.folder { ["s.lua"] = PRELUDE .. code }
      local await = "for i in $(seq 600); do [ -e ready ] && break; sleep 0.05; done; sleep 0.2"
      local command = t.command { "s.lua", table.unpack(FLAGS) }
      local result = t.shell(("%s & %s; kill -INT $!; wait $!"):format(command, await), folder)
      t.contains(result.out, "launch spin <<<1, 1>>>  [1 missing]\n")
      has_ticks(read_outputs(t.ends(result, 130, "profile: missing: 1 of"), folder), 2, 1)
    end
  end)

  test("cover every process of a restarted sweep", function()
    local result = profiled [[gpu.sweep { name = "s", axes = { { i = gpu.range(1, 5) } }, run = function(p)
        for _ = 1, 10 do tick() end
        gpu.emit("inside", p, { x = 1 }, { quiet = true })
        gpu.region("point", function() if p.i % 2 == 0 then os.execute("kill -KILL " .. require("probe").pid()) end end)
        return { x = 1 }
      end, metric = "x" }]]
    has_ticks(t.ends(result, 1, "i=4 ended its process"), 3, 50)
    assert.same({ 3, 5 }, { result.threads[1][".TAU application"].calls, count_slices(result.slices, "region point") })
  end)

  test("show the stream test's streams overlapping #slow", function()
    local folder = t.folder()
    t.ends(t.run { "experiments/stream.lua", "--trace", "t.json", folder = folder }, 0)
    local kernels, tracks, overlaps = {}, {}, 0
    for _, slice in ipairs(read_trace(folder .. "/t.json")) do
      kernels[#kernels + 1] = slice.name == "copy_bytes" and slice or nil
    end
    table.sort(kernels, function(a, b) return a.from < b.from end)
    for i, kernel in ipairs(kernels) do
      tracks[#tracks + 1], tracks[kernel.track] = not tracks[kernel.track] or nil, true
      overlaps = overlaps + (i > 1 and kernel.from < kernels[i - 1].to and 1 or 0)
    end
    assert.is_true(#kernels == 128 and #tracks >= 64 and overlaps > 0, ("%d %d %d"):format(#kernels, #tracks, overlaps))
  end)

  test("have a track for each branch of a graph", function()
    local folder = t.folder()
    local words = { "experiments/concurrency.lua", "--rounds", 2, "--tasks", 16, "--trace", "t.json", folder = folder }
    t.ends(t.run(words), 0)
    assert.equal(35, count_slices(read_trace(folder .. "/t.json"), "stay", "queued_by", "graph launch"))
  end)

  test("take no more memory for more calls #slow", function()
    local code = [[local function resident() return io.open("/proc/self/status"):read("a"):match("VmRSS:%s*(%d+)") end
      local function calls(n) for _ = 1, n do gpu.region("r", gpu.sync) end collectgarbage() return resident() end
      local before = calls(1e4)
      print("grew", calls(2e5) - before)]]
    local env = { ASAN_OPTIONS = (os.getenv("ASAN_OPTIONS") or "") .. ":quarantine_size_mb=0" }
    local result = t.ends(t.script(code, { "--profile", "--trace", "t.json", env = env }), 0, "\n210000 ")
    assert.is_true(tonumber(result.out:match("grew%s*(%S+)")) < 2000, result.out)
    assert.is_true(require("lfs").attributes(result.folder .. "/t.json", "size") > 4e7)
  end)

  test("go on counting, without names, when the profile's memory runs short #slow", function()
    local result = t.script([[for i = 1, 20000 do gpu.region(i .. ("x"):rep(990), type, 0) end]], { "--profile" })
    local merged = tonumber(t.ends(result, 0).err:match("profile: merged: .* so (%d+) of the calls"))
    assert.matches(("\n *%d  [^\n]* region\n"):format(merged), result.out)
    assert.equal(20000, merged + select(2, result.out:gsub(" region %d", "")))
  end)

  test("do without CUPTI, and say so", function()
    local result = profiled("tick()", { env = { CUDA_HOME = t.root .. "/build/tests/refusing", REFUSAL = 39 } })
    result.out = result.out:gsub("  %[1 missing%]", "")
    has_ticks(t.ends(result, 0), 2, 1, 0)
    t.contains(result.err, "profile: untraced: there are no GPU times", "ncu")
    assert.is_nil(result.out:find("GPU"))
  end, t.on_gpu, "a GPU")

  test("replace an earlier run's files with --overwrite, and no others", function()
    local files = { ["tau/profile.0.0.1"] = "old", ["tau/notes"] = "kept", ["t.json"] = ("old"):rep(1e4) }
    local result = profiled("tick()", { "--overwrite", folder = t.folder(files) })
    assert.same({ 1, "kept" }, { #result.threads, t.read(result.folder .. "/tau/notes") })
  end)

  test("refuse a place that cannot be written, or that holds something else, before the script runs", function()
    local folder = t.folder { ["a.lua"] = "print('ran')" }
    t.shell("mkfifo pipe", folder)
    for words, message in pairs {
      [{ "--trace", "a.lua" }] = "a.lua exists, and is not",
      [{ "--trace", "a.lua/t.json" }] = "cannot write a.lua/t.json",
      [{ "--trace", "." }] = "cannot write .",
      [{ "--trace", "r.csv", "--out", "./r.csv" }] = "both name r.csv",
      [{ "--trace", "pipe" }] = "pipe is a pipe",
      [{ "--tau", "a.lua" }] = "a.lua is a file",
      [{ "--tau" }] = "--tau needs a value",
    } do
      assert.equal("", t.ends(t.run { folder = folder, "a.lua", table.unpack(words) }, 2, message).out)
    end
    assert.equal("print('ran')", t.read(folder .. "/a.lua"))
    t.ends(t.run { "list", "--profile" }, 2, "no use for --profile")
  end)

  test("fail the run for a full disk, and keep the other outputs", function()
    local result = t.ends(t.script("gpu.sync()", { "--profile", "--trace", "/dev/full" }), 1, "/dev/full: No space")
    t.contains(result.out, "sync context")
    assert.equal(1, t.records(result.folder .. "/r.jsonl", "end")[1].status)
  end)

  test("give nothing for a script's help or its refusal", function()
    assert.is_nil(t.ends(t.run { "experiments/offload.lua", "--profile", "--help" }, 0).out:find("inclusive"))
    local folder = t.folder { ["t.json"] = "old", ["tau/profile.0.0.0"] = "old" }
    local words = { folder = folder, "experiments/offload.lua", "--n", 0, "--overwrite", table.unpack(FLAGS) }
    assert.equal("", t.ends(t.run(words), 2, "--n").out)
    assert.same({ "old", "old" }, { t.read(folder .. "/t.json"), t.read(folder .. "/tau/profile.0.0.0") })
  end)
end)

describe("the offload experiment", function()
  test("has uploads and downloads in 1, 2 and 3 dimensions, in regions", function()
    local result, rows = t.experiment("offload", { "--n", 19, "--steps", 3, "--profile" })
    assert.is_true(rows.offload[1].values.verified)
    for name, first in pairs { upload = 1, download = 3 } do
      local form = ("   region @\n[^\n]*@ %dD[^\n]*\n[^\n]*@ 2D[^\n]*\n[^\n]*@ %dD"):format(first, 4 - first)
      assert.matches((form:gsub("@", name)), result.out)
    end
    assert.matches("\n +3  [^\n]* compute +launch spread <<<2x3x19, 16x8>>>", result.out)
  end)

  test("fails for a wrong kernel or a wrong copy #slow", function()
    for _, case in ipairs {
      { "kernels/offload.cu", "weights[3] *", "weights[2] *", "result" },
      { "kernels/offload.cu", "columns[y * n + x]", "columns[x * n + y]", "shadow" },
      { "kernels/offload.cu", "y == n / 2", "y == 0", "axis" },
      { "s.lua", "src_step = { 2, 2 }", "extent = { n, n }", "result" },
    } do
      t.ends(t.sabotaged("offload", case[1], case[2], case[3], "--n", 8), 1, "check of buffer '" .. case[4])
    end
  end)
end)
