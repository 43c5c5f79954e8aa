local t = require "support"
local planted = require "planted"
local stored = require "stored_samples"
local test = t.tests(it, pending)

local can_count = t.on_gpu and t.can_count "dram_read_bytes"
local MARKED = planted.marked_lines(t.root .. "/tests")

local function counting(name, body) test(name, body, can_count, "GPU counters") end

local function explained(name) return stored.explain(stored.cases()[name]) end

-- The compiler gives the 64-bit remainder in `buckets` the line before its own.
local function finds_what_was_planted(found)
  for _, case in ipairs(planted.lines) do
    local name, one = case[2], found[case[2]]
    local top, total = one.lines[1], 0
    assert.equal(case[1], one.bottleneck, tostring(one))
    if name == "buckets" then
      assert.equal("__cuda_sm20_rem_u64", top.callee)
    else
      assert.equal(MARKED[name], top.line, tostring(one))
      t.contains(top.text, "// planted: " .. name)
      t.contains(one.verdict, "planted_lines.cu:" .. MARKED[name])
    end
    for _, line in ipairs(one.lines) do
      total = total + line.share
    end
    assert.near(1, total, 1e-6)
  end
  local mass, entry, sync = found.particles.lines[1], found.tiles.lines[1], found.relax.lines[1]
  assert.same({ "long_scoreboard", 1 << 20, 7 << 17 }, { mass.stall, mass.sectors, mass.excess_sectors })
  assert.equal(2048 * 8 * 2 * 32 * 31, entry.bank_conflicts)
  assert.same({ "barrier", "thread_block::sync" }, { sync.stall, sync.callee })
end

local function has_a_row_for_each(found)
  assert.same({ "tiles", "activate", "particles" }, t.column(found.kernels, "name"))
  assert.same({ 2, 1, 1 }, t.column(found.kernels, "launches"))
  assert.same({ "bank conflicts", "double precision", "uncoalesced" }, t.column(found.kernels, "bottleneck"))
  assert.near(1, found.kernels[1].share + found.kernels[2].share + found.kernels[3].share, 1e-9)
  assert.near(1, found.kernels[1].time / (2 * found.kernels[1].median), 0.15)
  assert.same({ "bank conflicts", "tiles", MARKED.tiles }, { found.bottleneck, found.kernel.name, found.lines[1].line })
  assert.near(2, found.bank_conflicts / found.kernels[1].bank_conflicts, 0.1)
  assert.is_true(found.max_speedup > 1.5 and found.max_speedup < found.kernels[1].max_speedup)
  t.contains(found, "launches  bottleneck", "tiles, its longest launch: ", "bottleneck of tiles is bank conflicts at")
end

describe("an explanation from an H100's samples", function()
  test("names each planted line and cause", function()
    local found = {}
    for name, case in pairs(stored.cases()) do
      found[name] = stored.explain(case)
    end
    finds_what_was_planted(found)
    has_a_row_for_each(found.several)
  end)

  test("blames a load for the samples that land on its first use", function()
    local hottest = { sampled = 0 }
    for _, each in ipairs(explained("walk").instructions) do
      hottest = each.sampled > hottest.sampled and each or hottest
    end
    assert.is_true(hottest.line > MARKED.walk and not hottest.text:find("LDG"), hottest.text)
  end)

  test("ends with its top lines and the verdict, and gives its source", function()
    local found = explained "particles"
    local place = "planted_lines.cu:" .. MARKED.particles
    assert.matches("\n +%d+%% +long_scoreboard +" .. place .. " +const float mass[^\n]*88%% of its sectors uncoalesced"
      .. ".*\nThe likeliest bottleneck is uncoalesced access at " .. place .. ":[^\n]*as fast%.$", tostring(found))
    local plain, with_sass = found:source(), found:source { sass = true }
    assert.matches("\n%d+%% +long_scoreboard +" .. MARKED.particles .. "      const float mass", plain)
    t.contains(plain, "/planted_lines.cu\n", "const float damping = 0.1f;")
    assert.same({ nil, true }, { plain:find("LDG"), with_sass:find("const float mass[^\n]*\n.-| %x+  LDG") ~= nil })
    t.raises(function() found:source { machine = true } end, "unknown option 'machine'")
    t.raises(function() found.source() end, "with ':'")
  end)

  test("keeps its figures and its verdict where sampling is refused, and says why", function()
    local case = stored.cases().particles
    case.inspection.samples, case.inspection.why_unsampled = nil, "this GPU cannot"
    local found = stored.explain(case)
    assert.same({ "uncoalesced" }, { found.bottleneck, found.lines })
    t.contains(found, "lines: there are none, because this GPU cannot", "sectors per request")
    assert.equal("There are no lines, because this GPU cannot.", found:source())
  end)

  test("tells contended atomics without samples too", function()
    local case = stored.cases().residual
    case.inspection.samples = nil
    assert.equal("atomics", stored.explain(case).bottleneck)
  end)

  test("goes by the whole body's counts where its kernels cannot be counted apart", function()
    local case = stored.cases().several
    case.inspection.is_regular = false
    for _, launch in ipairs(case.inspection.launches) do
      launch.counters = nil
    end
    local found = stored.explain(case)
    assert.same({ 3, MARKED.tiles }, { #found.kernels, found.lines[1].line, found.kernels[1].bottleneck })
    t.contains(found, "all together:", "kernels: the counts cover all 3", "their order varies")
  end)

  test("is shown beside another, with what changed", function()
    local old, new = explained "tiles", explained "walk"
    old.place, old.ratio, new.place, new.ratio, new.different = 1, 1, 2, 0.25, true
    local text = tostring(setmetatable({ tiles = old, walk = new }, require "gpulua.views.printed.explanations"))
    assert.matches("\n +time +[%d.]+ us +[%d.]+ us +4.00 times as fast\n", text)
    assert.matches("\n +bottleneck +bank conflicts +latency +changed\n", text)
    assert.matches("\n +bank conflicts +9%d%% +0.0%% +%-9%d points\n", text)
    assert.matches("\n +threads in a block +256 +256\n", text)
    t.contains(text, "tiles: The likeliest", "walk: The likeliest", "const float value = *place;")
  end)

  test("has its source beside its machine code in an HTML report, as text", function()
    local found = explained "tiles"
    found.excerpts[1].texts[1] = "<script>alert(1)</script>"
    local file = t.results { { { i = 1 }, require("gpulua.results.records").plain(found, "it") } }
    local folder = t.folder { ["r.jsonl"] = file }
    t.ends(t.run { "report", "r.jsonl", "--out", "r.html", "--out", "r.csv", folder = folder }, 0)
    local page = t.read(folder .. "/r.html")
    assert.matches('<tr class="hot"><td>%d+%%</td><td>short_scoreboard</td><td>' .. MARKED.tiles
      .. "</td><td> +const float entry[^<]*<small>%d+ bank conflicts</small></td><td>[^<]*LDS", page)
    t.contains(page, "&lt;script&gt;alert(1)", "<summary>s i=1: The likeliest bottleneck is bank conflicts")
    assert.is_nil(page:find("<script>alert"))
    assert.is_nil(t.read(folder .. "/r.csv"):find("LDS"))
  end, t.shell("command -v gnuplot").status == 0, "gnuplot")
end)

describe("an explanation on stand-ins #slow", function()
  local SOURCE = [[
    namespace { __device__ float fetch(const float *in) {
      return in[32 * threadIdx.x];
    } }
    static __global__ void k(float *out, const float *in) {
      float value = fetch(in);
      out[threadIdx.x] = 3 * value;
    }]]
  local is_possible = t.toolkit and t.toolkit_program "nvdisasm"

  -- Every sample lands on the multiplication.
  local function sampled(env, file, files)
    local folder = t.folder(files or { ["k.cu"] = SOURCE })
    local sass = gpu.compile({ source = SOURCE, kernels = { "k" }, arch = "sm_90" }):sass "k"
    env.SAMPLED = ("k.cubin %s %d"):format(sass:match("%.text%.(%S+)"), tonumber(sass:match("/%*(%x+)%*/ +FMUL"), 16))
    local code = [[local x, module = gpu.alloc("f32", 1024), gpu.module { %s, kernels = { "k" }, arch = "sm_90" }
      io.open("k.cubin", "wb"):write(module.cubin):close()
      print(gpu.explain(module:kernel("k"):bind({ threads = 32 }, x, x), { timer = "events" }):source())]]
    code = code:format(file and ("file = %q"):format(file) or 'source = io.open("k.cu"):read "a"')
    return t.ends(t.run(t.pretending { "-e", code, env = env, folder = folder }), 0).out
  end

  test("gets its lines from a second build, with no flag", function()
    t.contains(sampled {}, "100%   long_scoreboard  <source>:2  return in[32 * threadIdx.x];  [in fetch]")
  end, is_possible, "nvdisasm")

  test("has the text of a file whose name is not ASCII, and of a header with the name of its includer", function()
    for _ = 1, 2 do -- in two folders, with one cache
      t.contains(sampled({}, "é日/größe.cu", { ["é日/größe.cu"] = SOURCE }), "größe.cu:2  return in[32")
    end
    local files = { ["k.cu"] = '#include "old/k.cu"\n// another line\n', ["old/k.cu"] = SOURCE }
    t.contains(sampled({}, "k.cu", files), "k.cu:2  return in[32", "/old/k.cu\n")
  end, is_possible, "nvdisasm")

  test("says why it has none, wherever CUPTI refuses", function()
    for _, call in ipairs { "cuptiFinalize", "cuptiPCSamplingEnable", "cuptiPCSamplingStart", "cuptiPCSamplingStop" } do
      t.contains(sampled({ REFUSED = call, REFUSAL = 35 }), "There are no lines, because no permission")
    end
    t.contains(sampled({ REFUSED = "cuptiSassMetricsEnable", REFUSAL = 27 }), "<source>:2")
  end, is_possible, "nvdisasm")

  test("takes no lines from a build whose machine code differs", function()
    local folder = t.folder { ["h.h"] = "#define N 2\n" }
    local code = [[local native = require "gpulua.native"
      local module = gpu.module { source = '#include "h.h"\nextern "C" __global__ void k(int *x) { *x *= N; }' }
      io.open("h.h", "w"):write("#define N 77\n"):close()
      local job <close> = native.start_listing(module.cubin, { "k" }, true)
      local listing = native.finish_listing(job)
      print(listing.why_no_lines, #listing.lines, listing.text:find("STG") ~= nil)]]
    t.ends(t.run(t.pretending { "-e", code, folder = folder }), 0, "has other machine code\t0\ttrue")
  end, is_possible, "nvdisasm")
end)

describe("an explanation on this GPU", function()
  local function bound() return planted.bind_lines(t.root .. "/tests", t.own) end
  local function explain(body) return gpu.explain(body, { quiet = true }) end

  counting("names each planted line and cause, and leaves the kernels as fast as they were", function()
    local found, all = {}, bound()
    local before = gpu.measure(all[11], { timer = "kernel" }).median
    for i, run in ipairs(all) do
      found[planted.lines[i][2]] = explain(run)
    end
    finds_what_was_planted(found)
    assert.near(1, gpu.measure(all[11], { timer = "kernel" }).median / before, 0.1)
  end)

  counting("has a row for each kernel of a function, a graph and a flow", function()
    local all, flow = bound(), t.own(gpu.tasks {})
    local several, token = planted.several(all), t.own(flow:token())
    flow:task { write = { token }, run = several }
    for _, body in ipairs { several, t.own(gpu.capture(several)), flow } do
      has_a_row_for_each(explain(body))
    end
  end)

  counting("has the lines of a host function, captured too, and of a library's own graph #slow", function()
    local source = [[
      namespace { __global__ void k(float *x, int stride) {
        x[(size_t)stride * (blockIdx.x * 256 + threadIdx.x)] += 1;
      } }
      void call(float *x, bool in_graph, cudaStream_t stream) {
        static cudaGraphExec_t built;
        if (!in_graph) return k<<<4096, 256, 0, stream>>>(x, 32);
        if (!built) {
          cudaStream_t own;
          cudaGraph_t graph;
          cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
          cudaStreamBeginCapture(own, cudaStreamCaptureModeRelaxed);
          k<<<4096, 256, 0, own>>>(x, 32);
          cudaStreamEndCapture(own, &graph);
          cudaGraphInstantiate(&built, graph);
        }
        cudaGraphLaunch(built, stream);
      }]]
    local call, x = t.own(gpu.host_function { source = source, name = "call" }), t.alloc("f32", 1 << 25):fill(0)
    local plain, own_graph = t.own(call:bind(x, false)), t.own(call:bind(x, true))
    for _, body in ipairs { plain, t.own(gpu.capture(plain)), own_graph } do
      local found = explain(body)
      assert.same({ "uncoalesced", 2 }, { found.bottleneck, found.lines[1].line }, tostring(found))
      assert.equal(body ~= own_graph and 1 << 20 or nil, found.flops)
    end
    local counters = { "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum" }
    t.raises(function() gpu.measure(own_graph, { counters = counters }) end, "a library has launched a CUDA graph")
  end)

  counting("works at each point of a sweep, and leaves an idle session usable", function()
    local code = [[package.path = %q .. "/?.lua"
      local all = require("planted").bind_lines(%q, function(handle) return handle end)
      gpu.sweep { name = "s", axes = { { i = { 1, 3, 7 } } }, run = function(p) return gpu.explain(all[p.i]) end }]]
    local rows = t.ends(t.script(code:format(t.root .. "/tests", t.root .. "/tests"), { device = t.device.id }), 0).rows
    assert.same({ "uncoalesced", "bank conflicts", "double precision" }, t.column(rows, "values.bottleneck"))
    assert.same({ MARKED.tiles, MARKED.activate }, { rows[2].values.lines[1].line, rows[3].values.lines[1].line })
    local all, session = bound(), t.own(gpu.counters { "dram_read_bytes" })
    assert.is_true(session:count(all[2]).dram_read_bytes > 0)
    t.contains(explain(function() return all[1](), all[1]() end), " for 2 launches, ")
    assert.near(1, session:count(all[2]).dram_read_bytes / 2 ^ 26, 0.5)
  end)

  counting("leaves later sessions counting right, however many passes and counts each takes", function()
    local all, plain, patched = bound(), "smsp__inst_executed.sum", "smsp__sass_inst_executed.sum"
    local expected = { explain(all[1]).counters[plain], explain(all[3]).counters[plain], 0 }
    local bodies = { all[1], all[3], function() end }
    for _, events in ipairs { { plain }, { patched }, { plain, "lts__t_sector_hit_rate.pct" }, { plain } } do
      for _, counts in ipairs { 1, 2, 3, 1 } do
        local session <close> = gpu.counters(events)
        for i = 1, counts do
          assert.equal(expected[i], session:count(bodies[i])[events[1]])
        end
      end
    end
    for _ = 1, 4 do
      local result = gpu.measure(all[2], { counters = { "dram_read_bytes" }, samples = 6 })
      assert.near(1, assert(result.counters.dram_read_bytes, result.warnings[1]) / 2 ^ 26, 0.5)
    end
  end)

  counting("has instructions for a precompiled kernel", function()
    local built = gpu.compile { file = "kernels/saxpy.cu", arch = t.device.arch }
    local file = t.folder { ["k.cubin"] = built.cubin } .. "/k.cubin"
    local saxpy = t.own(gpu.kernel { file = file, params = { "f32", "f32*", "f32*", "u64" } })
    local x, y = t.alloc("f32", 1 << 24):fill(1), t.alloc("f32", 1 << 24):fill(1)
    local top = explain(t.own(saxpy:bind({ threads = #x }, 2, x, y, #x))).lines[1]
    assert.same({ "LDG", "long_scoreboard" }, { top.text:match("^%u+"), top.stall, top.line })
  end)

  counting("counts the instructions of a graph, and under a profile", function()
    local run, metric = bound()[7], "smsp__sass_thread_inst_executed_op_dfma_pred_on.sum"
    local function count(body)
      local result = gpu.measure(body, { counters = { metric }, samples = 6 })
      return assert(result.counters[metric], t.warning(result, "counters"))
    end
    local alone, twice = count(run), t.own(gpu.capture(function() return run(), run() end))
    assert.is_true(alone > 1 << 25)
    assert.equal(2 * alone, count(twice))
    local profile = gpu.profile(function()
      assert.equal(alone, count(run))
      assert.equal(MARKED.activate, explain(run).lines[1].line)
      gpu.region("after", run)
    end)
    assert.equal(1, profile.entries[#profile.entries].records, tostring(profile))
  end)

  counting("outlives the context that it first explained, and lets the process exit", function()
    local prelude = [[local function explain_and_close(ctx)
      local source = "__global__ void g(float *o, float *i) { int t = blockIdx.x * 256 + threadIdx.x;"
        .. " o[t] = i[32 * t]; }"
      local output, input = ctx:alloc("f32", 1 << 17), ctx:alloc("f32", 1 << 22):fill(1)
      local run = ctx:kernel { source = source }:bind({ grid = 512, block = 256 }, output, input)
      local found = gpu.explain(run, { quiet = true })
      print(found.lines[1].sectors, table.concat(found.warnings):match("no sectors"))
      ctx:close()
    end ]]
    local function twice(context)
      local code = prelude .. ("explain_and_close(%s) "):format(context):rep(2)
      return t.ends(t.script(code, { device = t.device.id, out = false }), 0).out
    end
    local counted = ("%d\tnil\n"):format((1 << 17) + (1 << 14))
    assert.equal(counted .. counted, twice "gpu.device():new_context()")
    assert.is_truthy(({ [counted .. counted] = 1, [counted .. "nil\tno sectors\n"] = 1 })[twice "gpu.context()"])
  end)
end)
