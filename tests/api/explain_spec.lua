local planted = require "planted"
local t = require "support"
local test = t.tests(it, pending)

local can_count = t.on_gpu and t.can_count "dram_read_bytes"

local function counting(name, body) test(name, body, can_count, "GPU counters") end

-- What an H100 counted for the planted launches, put through the same steps as a live explanation.
local RECORDED = ([[
  local recorded, found = require("gpulua.native").from_json(io.open(%q):read "a"), {}
  for i, case in ipairs(recorded.cases) do
    case.device, case.timer, case.cache, case.stopped_by, case.warnings = "host", "kernel", "clean", "samples", {}
    local launch = setmetatable({ symbol = case.kernel.name, time = case.median }, { __index = case.kernel })
    require("gpulua.analysis.explain.conclusion").add(case, { launches = { launch } }, recorded.limits)
    found[i], found[case.name] = case, case
  end
]]):format(t.root .. "/tests/fixtures/h100_counts.json")

local function recorded() return assert(load(RECORDED .. "return found"))() end

-- These follow from the kernels' source.
local function has_right_figures(found)
  for i, case in ipairs(planted) do
    assert.equal(case[1], found[i].bottleneck, case[2] .. ": " .. found[i].verdict)
    for unit, share in pairs(found[i].utilization) do
      assert.is_true(share >= 0 and share < 1.05, case[2] .. ": " .. unit)
    end
  end
  local copy, sums = found["scaled copy"], found["multiply-adds"]
  local gather, banks = found["every 32nd load"], found["one bank"]
  assert.near(1, copy.bytes / 2 ^ 29, 0.06)
  assert.same({ 2 ^ 26, "fp32", 0 }, { copy.flops, copy.precision, copy.spill_bytes })
  assert.near(copy.peak_fraction, copy.flop_rate / copy.roof, 1e-9)
  assert.near(0.5, copy.l2_hit_rate, 0.03)
  assert.equal(2 ^ 20 * (2 * 8 * 1024 + 7), sums.flops)
  assert.near(0.9, sums.flop_fraction, 0.1)
  assert.same({ 32, 4, 4 }, { gather.loads.sectors_per_request, gather.loads.ideal, gather.stores.sectors_per_request })
  assert.near(1, banks.bank_conflicts / (2 ^ 14 * 128 * 31), 0.01)
  assert.same({ "mio_throttle", "long_scoreboard" }, { banks.stalls[1].reason, copy.stalls[1].reason })
  assert.near(1, found["an indexed array"].spill_bytes / (2 ^ 19 * 4 * 4 * 128), 0.01)
  local crowded = found["crowded"].occupancy
  assert.same({ "shared memory", 1 / 32 }, { crowded.limit, crowded.theoretical })
  assert.near(1 / 32, crowded.achieved, 0.002)
  assert.equal("the grid's size", found["four blocks"].occupancy.limit)
end

describe("gpu.explain", function()
  test("names each planted cause from an H100's counts", function() has_right_figures(recorded()) end)

  counting("names each planted cause on this GPU", function()
    local found = {}
    for i, run in ipairs(planted.bind(t.root .. "/tests", t.own)) do
      found[i] = gpu.explain(run, { quiet = true })
      found[planted[i][2]] = found[i]
    end
    has_right_figures(found)
    assert.matches("^bandwidth on cuda:.*\nThe likeliest bottleneck is memory bandwidth[^\n]*%.$", tostring(found[1]))
  end)

  test("gives no flops, and no peak, that the counts do not bear out", function()
    local function explained(flops, halves)
      local all = require("gpulua.native").from_json(t.read(t.root .. "/tests/fixtures/h100_counts.json"))
      local case = all.cases[1]
      case.flops, case.warnings = flops, {}
      for metric in pairs(case.counters) do
        case.counters[metric] = halves and metric:find "_op_f%l+_pred_on.sum$" and 0 or case.counters[metric]
      end
      case.counters["sm__sass_thread_inst_executed_op_hfma_pred_on.sum"] = halves or 0
      require("gpulua.analysis.explain.findings").add(case, all.limits)
      return { case.flops, case.precision, case.roof ~= nil, t.warning(case, "flops") ~= nil }
    end
    assert.same({ nil, nil, false, true }, explained(nil, 2 ^ 20))
    assert.same({ 2 ^ 22, "fp16", true, false }, explained(2 ^ 22, 2 ^ 20))
    assert.same({ 2 ^ 26, "fp32", true, false }, explained(2 ^ 26))
    assert.same({ 2 ^ 30, nil, false, false }, explained(2 ^ 30))
  end)

  test("does not call DRAM saturated while a fix could gain much, and says how much", function()
    local all = require("gpulua.native").from_json(t.read(t.root .. "/tests/fixtures/h100_counts.json"))
    local case = all.cases[1]
    case.median, case.warnings = case.median * recorded()[1].peak_fraction / 0.61, {}
    require("gpulua.analysis.explain.conclusion").add(case, { launches = {} }, all.limits)
    assert.equal("latency", case.bottleneck)
    t.contains(case.verdict, "DRAM is at only 61% of its peak", "more loads in flight", "A fix could make it at most")
    assert.is_true(case.max_speedup > 1.3 and case.max_speedup <= 1 / 0.61 + 1e-9, case.max_speedup)
  end)

  test("bounds what a fix gains by no less than the fixed kernel has gained", function()
    local found = recorded()
    local function bounds(slow, fast, work)
      local gained, most = found[slow].median / (found[fast].median * work), found[slow].max_speedup
      assert.is_true(gained <= most * 1.05 and most < 4 * gained, ("%s: %g of %g"):format(slow, gained, most))
    end
    bounds("one bank", "all banks", 128 / 1024)
    bounds("16 banks", "all banks", 1)
    bounds("every 2nd load", "scaled copy", 1 / 2)
    bounds("every 32nd load", "scaled copy", 1 / 32)
    bounds("crowded", "scaled copy", 1 / 8)
  end)

  test("takes bytes, and shows them as the useful ones", function()
    local run = t.busy(1e-5)
    local found = gpu.explain(run, { bytes = 4097, quiet = true }) -- DRAM moves whole sectors, and never this
    assert.same({ 4097, 4097 / found.median }, { found.useful_bytes, found.useful_bandwidth })
    assert.are_not.equal(4097, found.bytes)
    t.contains(found, "useful", "4.001 KiB")
    t.raises(function() gpu.explain(run, { bytes = -1 }) end, "bytes must be")
  end)

  test("of several bodies gives each by name, with its ratio", function()
    local short, long = t.busy(1e-4), t.busy(4e-3)
    local both = gpu.explain({ { "old", long, bytes = 8 }, { "new", short } }, { quiet = true })
    assert.same({ "old", "new", 1, 8 }, { both.old.name, both.new.name, both.old.ratio, both.old.useful_bytes })
    assert.is_true(both.new.ratio < 1 and both.new.useful_bytes == nil)
    assert.matches("\n +old +new +change\n +time ", tostring(both))
    t.raises(function() gpu.explain {} end, "there are no candidates")
    t.raises(function() gpu.explain { short, long } end, "candidates")
    t.raises(function() gpu.explain { { "a", short }, { "a", long } } end, "two candidates are named 'a'")
    t.raises(function() gpu.explain({ { "a", short } }, { name = "b" }) end, "name is for a single body")
  end)

  counting("agrees with the driver on occupancy", function()
    local kernel = t.own(gpu.kernel { file = "kernels/matmul.cu", name = "tiled<64, 64, 8, 8, 8>" })
    local a, c = t.alloc("f32", 2 ^ 24):fill(1), t.alloc("f32", 2 ^ 24)
    for shared, limit in pairs { [0] = "registers", [50000] = "shared memory" } do
      local run = t.own(kernel:bind({ grid = { 64, 64 }, block = { 8, 8 }, shared = shared }, c, a, a, 4096, 4096, 64))
      local found = gpu.explain(run, { quiet = true }).occupancy
      assert.same({ kernel:occupancy(64, shared), limit }, { found.theoretical, found.limit })
    end
  end)

  test("finds cuBLAS's products bound by compute, and counts their operations", function()
    local cublas = require "cublas"
    local blas = gpu.call(cublas.open, t.alloc("u8", 32 << 20))
    for element, precision in pairs { bf16 = "tensor bf16", f32 = "fp32", f64 = "tensor fp64" } do
      local a, c = t.alloc(element, { 4096, 4096 }):random(1), t.alloc(element, { 4096, 4096 })
      local found = gpu.explain(function(stream) gpu.call(cublas.gemm, blas, stream, c, a, a) end, { quiet = true })
      assert.same({ "compute", precision }, { found.bottleneck, found.precision }, tostring(found))
      assert.near(1, found.flops / 2 ^ 37, 0.01)
      assert.near(0.75, found.flop_fraction, 0.25)
    end
    gpu.call(cublas.close, blas)
  end, can_count and package.searchpath("cublas", package.cpath), "GPU counters and cuBLAS")

  test("prints once, ends with a sentence, and says why it has no verdict", function()
    local code = [[local run = gpu.kernel { source = "__global__ void k() {}" }:bind { threads = 1 }
      assert(gpu.explain(run, { name = "mine" }).bottleneck == nil)
      gpu.sweep { name = "s", run = function() return gpu.explain(run) end }]]
    local result = t.ends(t.script(code), 0, "mine on host", "not known", "GPU counters need a CUDA device.\ns on host")
    assert.equal(1, select(2, result.out:gsub("The bottleneck", "")))
    t.contains(result.rows[1].values.verdict, "not known")
    t.raises(function() gpu.explain(print, { samples = 1 }) end, "unknown option 'samples'")
    t.raises(function() gpu.explain(7) end, "the body must be")
  end)

  test("keeps the time and the attributes where nothing can be counted", function()
    local code = [[require("gpulua.analysis.explain.metrics").on = function() return {}, "no permission" end
      gpu.explain(gpu.kernel { source = "__global__ void k() {}" }:bind { grid = 3, block = 64 })]]
    t.ends(t.run { "-e", code }, 0, "3 x 64 threads", "limited by the grid's size", "counted: no permission.")
    t.ends(t.run { "-e", (code:gsub("%)$", ", { timer = 'events' })")) }, 0, "only the kernel timer gives them")
  end, t.on_gpu, "a GPU")

  test("is shown with every figure", function()
    local text = require("gpulua.views.explanation.text").of(recorded()["every 32nd load"])
    t.contains(text, "GB/s", "of the fp32 peak", "hit rates", "32.0 sectors per request, ideally 4.0")
    t.contains(text, "bank conflicts  0", "spills", "100% possible", "of the memory roof", "long_scoreboard")
    t.contains(text, "is uncoalesced access: global loads")
  end)
end)

describe("a roofline", function()
  local function chart(found)
    local data = require("gpulua.results.dataset").new()
    for i, one in ipairs(found) do
      data:add_row { sweep = "s", point = { i = i }, device = "host", status = "ok", values = one }
    end
    return require("gpulua.views.chart").of(data, data.sweeps[1], {})
  end

  test("has each point at its intensity and rate, under a roof that bends at the ridge", function()
    local found = recorded()
    local made, copy = chart { found["scaled copy"], found["multiply-adds"] }, found["scaled copy"]
    assert.same({ copy.intensity, copy.flop_rate }, { table.unpack(made.series[1].points[1], 1, 2) })
    local left, ridge, right = table.unpack(made.peaks[1].points)
    assert.same({ 1, 10, 10 }, { #made.peaks, made.x.log, made.y.log })
    assert.same({ left[1] * copy.peak, copy.peak_flop_rate, copy.peak_flop_rate }, { left[2], ridge[2], right[2] })
    assert.near(ridge[2], ridge[1] * copy.peak, 1e3)
  end)

  test("is drawn from explanations, from rows and by report", function()
    local code = RECORDED .. [[gpu.plot { found[1], found[2], found[1] }
      gpu.plot(gpu.sweep { name = "s", axes = { { i = { 1, 3 } } }, run = function(p) return found[p.i] end })
      found[1].intensity = nil
      print(pcall(gpu.plot, found[1]))]]
    local result = t.ends(t.script(code), 0, "FLOP per byte of DRAM (log)")
    t.contains(result.out, "● scaled copy  ■ multiply-adds  ▲ scaled copy (3)")
    t.contains(result.out, "roof: 3352 GB/s, fp32 66.91 TFLOP/s", "● i=1  ■ i=3", "uncoalesced", "a roofline needs")
    if t.shell("command -v gnuplot").status == 0 then
      t.ends(t.run { "report", "r.jsonl", "--out", "r.svg", folder = result.folder }, 0)
      t.contains(t.read(result.folder .. "/r.svg"), "roof: 3352 GB/s")
    end
  end)
end)
