-- Chips differ in their metrics. CUPTI's host half checks the names for each, and a stand-in plays some of them.
local findings = require "gpulua.analysis.explain.findings"
local metrics = require "gpulua.analysis.explain.metrics"
local native = require "gpulua.native"
local t = require "support"
local test = t.tests(it, pending)

local READ, WRITTEN = "dram_read_bytes", "dram_write_bytes"

local function with_cupti(name, body) test(name, body, t.knows_chips(), "CUPTI's metrics") end

local function on_stand_ins(name, body) test(name, body, t.toolkit, "the CUDA Toolkit") end

-- Every chip that the toolkit knows from Turing on, with the names of its metrics, which have no suffix.
local known
local function chips()
  if not known then
    known = {}
    for chip in t.raises(function() gpu.chip_counters "none" end):match("it knows(.*)"):gmatch "%S+" do
      local is_current = chip:find "^%u%u" and not chip:find "^G[KMPV]"
      for _, counter in ipairs(is_current and gpu.chip_counters(chip, "cuda:::") or {}) do
        known[chip] = known[chip] or {}
        table.insert(known[chip], counter.name:match "^cuda:::([^.]*)")
      end
    end
    assert.is_true(known.TU102 ~= nil and known.GA10B ~= nil and known.GH100 ~= nil)
  end
  return pairs(known)
end

local function has(names, name) return (" " .. table.concat(names, " ") .. " "):find(" " .. name .. " ", 1, true) end

-- CUPTI 12.9 knows GB20B, but none of the traffic in its L2.
local function lacks_l2(names) return not has(names, "lts__t_sectors") end

local function h100() return native.from_json(t.read(t.root .. "/tests/fixtures/h100_counts.json")) end

describe("every chip", function()
  with_cupti("counts DRAM's bytes in one pass, and lacks only an integrated GPU's writes #slow", function()
    for chip, names in chips() do
      if has(names, "dram__bytes") then
        assert.equal(1, gpu.chip_passes(chip, { READ, WRITTEN }), chip)
      elseif lacks_l2(names) then
        t.raises(function() gpu.chip_passes(chip, { READ }) end, chip .. " cannot count " .. READ)
      else
        assert.equal(1, gpu.chip_passes(chip, { READ }), chip)
        t.raises(function() gpu.chip_passes(chip, { WRITTEN }) end, chip, "shares the CPU's memory")
      end
    end
  end)

  with_cupti("has each of its tensor metrics in exactly one quantity, and none that it lacks #slow", function()
    for chip, names in chips() do
      local own, used = {}, {}
      for _, name in ipairs(names) do
        local source = name:match "^sm__ops_path_tensor_src_(.*)"
        own[name] = source and source ~= "int1" and not (source:find "sparsity" or source:find "realtime") and 1 or nil
      end
      for quantity, formula in pairs(native.chip_quantities(chip)) do
        for _, metric in ipairs(quantity:find "^tensor_" and formula or {}) do
          local base = metric:match "^[^.]*"
          t.contains((base:gsub("fp6_", "fp8_")), quantity:match "_(%w+)_") -- FP6 runs at FP8's rate
          used[base] = (used[base] or 0) + 1
        end
      end
      assert.same(own, used, chip)
    end
  end)

  with_cupti("can count all that an explanation asks of it #slow", function()
    for chip, names in chips() do
      local asked = metrics.among(chip, names)
      assert.is_true(gpu.chip_passes(chip, asked) < 25, chip)
      for _, name in ipairs(metrics.all(chip)) do -- the stalls and the asynchronous loads come and go with the hardware
        local may_lack = name:find "_stalled_" or name:find "_ldgsts" or name:find "^lts__" and lacks_l2(names)
        assert.is_truthy(has(asked, name) or may_lack, chip .. ": " .. name)
      end
    end
    assert.same(metrics.all "GH100", metrics.among("GH100", known.GH100))
    assert.equal(9, gpu.chip_passes("GH100", metrics.needed(metrics.all "GH100", true, false)))
  end)
end)

describe("a quantity", function()
  -- Each of the chip's metrics counts that value.
  local function playing(chip, counted, words)
    words.env = { CHIP = chip, COUNTED = "", GPULUA_CACHE = t.folder() }
    for metric, value in pairs(counted) do
      words.env.COUNTED = ("%s %s=%d"):format(words.env.COUNTED, metric, value)
    end
    return t.pretending(words)
  end
  local ORIN = { ["lts__d_sectors_fill_sysmem.sum"] = 100, ["lts__d_sectors_fill_device.sum"] = 28 }

  with_cupti("is listed with the chip's formula", function()
    local description = "Bytes read from DRAM: cuda:::dram__bytes_read.sum"
    assert.same({ name = READ, unit = "byte", description = description }, gpu.chip_counters("GA100", READ)[1])
    assert.same({ READ }, t.column(gpu.chip_counters("GA10B", "dram_*_bytes"), "name"))
  end)

  on_stand_ins("is the sum of the chip's metrics, beside other events", function()
    local counted = { ["a__b.sum"] = 5, ["c__d.sum"] = 7 }
    for metric, value in pairs(ORIN) do
      counted[metric] = value
    end
    local code = [[local events = { "a__b.sum", "dram_write_bytes", "dram_read_bytes", "c__d.sum" }
      local session = gpu.counters(events, { optional = true })
      local values = session:count(function() end)
      print(values[events[1] ], values[events[2] ], values[events[3] ], values[events[4] ])
      print(session.formulas.dram_read_bytes, session.missing.dram_write_bytes)
      gpu.counters(events)]]
    local result = t.ends(t.run(playing("GA10B", counted, { "-e", code })), 1, "GA10B cannot count dram_write_bytes")
    t.contains(result.out, "5\tnil\t4096\t7\n", "shares the CPU's memory")
    t.contains(result.out, "32 * (cuda:::lts__d_sectors_fill_sysmem.sum + cuda:::lts__d_sectors_fill_device.sum)\t")
  end)

  on_stand_ins("gives the benchmarks their peers' name for it", function()
    local code = ("package.path = %q .. package.path; print(require('sides').metric_of(%q))")
      :format(t.root .. "/scripts/bench/?.lua;", READ)
    for chip, metric in pairs { GH100 = "dram__bytes_read.sum", GB202 = "dram__bytes_op_read.sum" } do
      assert.equal(metric .. "\n", t.ends(t.script(code, playing(chip, { [metric] = 1 }, {})), 0).out)
    end
    t.ends(t.script(code, playing("GA10B", ORIN, {})), 1, "dram_read_bytes is no single metric here: 32 * (")
  end)

  test("is a GPU event, and is suggested", function()
    local context = t.own(gpu.device("host"):new_context())
    t.raises(function() context:counters { READ } end, "the host device has no GPU counters")
    if t.can_count "perf::TASK-CLOCK" then
      t.raises(function() context:counters { "dram_read_byte" } end, "did you mean 'dram_read_bytes'")
    end
  end)

  on_stand_ins("lets the stream test count on Hopper, an RTX 50 and a Jetson #slow", function()
    -- The stand-in driver runs no kernel of the test's, so the copy is left to the driver.
    local script = t.read(t.root .. "/lua/experiments/stream.lua"):gsub("copy:launch%b()", "to:copy_from(from)")
    local function copied(chip, counted, ...)
      local result = t.ends(t.script(script, playing(chip, counted, { "--size", 4096, "--workers", 1, ... })), 0)
      return result.rows[3].values
    end
    -- An RTX 50 has the older names in CUPTI 12.8.
    for chip, infix in ("GH100:bytes GB202:bytes_op GB202:bytes"):gmatch "(%w+):(%S+)" do
      local read, written = ("dram__%s_read.sum"):format(infix), ("dram__%s_write.sum"):format(infix)
      local values = copied(chip, { [read] = 4096, [written] = 2048 })
      assert.same({ 4096, 1, 2048, 0.5 }, { values.read, values.read_ratio, values.written, values.written_ratio })
      assert.same({ ["cuda:::" .. read] = 4096, ["cuda:::" .. written] = 2048 }, values.counters)
    end
    assert.equal(8, copied("GH100", { ["dram__bytes_read.sum"] = 8 }, "--events", "cuda:::dram__bytes_read.sum").read)
    local values = copied("GA10B", ORIN)
    assert.same({ 4096 }, { values.read, values.written })
    t.contains(values.missing, "cannot count dram_write_bytes")
  end)
end)

describe("an explanation", function()
  -- An H100's counts for a scaled copy, as another chip would name them.
  local function explained(chip, renamed, added)
    local all = h100()
    local case, counters = all.cases[1], added or {}
    for metric, value in pairs(case.counters) do
      local name = renamed[metric] == nil and not metric:find "_path_tensor_" and metric or renamed[metric]
      if name then
        counters[name] = value
      end
    end
    case.counters, case.warnings, all.limits.chip = counters, {}, chip
    case.device, case.timer, case.cache, case.stopped_by = "host", "kernel", "clean", "samples"
    return case, all.limits
  end

  test("asks an H100 for what was recorded on one", function()
    for metric in pairs(h100().cases[1].counters) do
      assert.is_truthy(has(metrics.all "GH100", metric), metric)
    end
  end)

  test("has DRAM's traffic on an RTX 50", function()
    local own = native.chip_quantities "GB202"
    local case, limits = explained("GB202", {
      ["dram__bytes_read.sum"] = own[READ][1],
      ["dram__bytes_write.sum"] = own[WRITTEN][1],
    })
    require("gpulua.analysis.explain.conclusion").add(case, { launches = {} }, limits)
    assert.near(1, case.bytes / 2 ^ 29, 0.06)
    assert.equal("bandwidth", case.bottleneck)
  end)

  test("does not blame latency where DRAM's load is unknown", function()
    local case, limits = explained("GA10B", { ["dram__bytes_read.sum"] = false, ["dram__bytes_write.sum"] = false })
    limits.peak_bandwidth = nil
    require("gpulua.analysis.explain.conclusion").add(case, { launches = {} }, limits)
    assert.same({ "memory" }, { case.bottleneck, case.bytes, case.roof })
    t.contains(require("gpulua.views.explanation.text").of(case), "cannot tell bandwidth from latency")
  end)

  test("counts FP16 and FP8 tensor operations on every generation, against their dense peak", function()
    for _, each in ipairs {
      { "TU102", "fp16_bf16_tf32_dst_fp32", "tensor fp16", 1 },
      { "GA100", "fp16_dst_fp32", "tensor fp16", 0.5 },
      { "AD102", "fp16_dst_fp16", "tensor fp16", 0.5 },
      { "AD102", "fp8", "tensor fp8", 0.5 },
      { "GH100", "fp16", "tensor fp16", 0.5 },
      { "GB100", "fp4_fp6_fp8_dst_fp32", "tensor fp8", 0.5 },
      { "GB202", "fp8_dst_fp32", "tensor fp8", 0.5 },
    } do
      local chip, source, precision, dense = table.unpack(each)
      local metric = ("sm__ops_path_tensor_src_%s.sum"):format(source)
      local case, limits = explained(chip, {}, { [metric] = 2 ^ 40, [metric .. ".peak_sustained"] = 2 ^ 20 })
      findings.add(case, limits)
      local expected = { 2 ^ 40 + 2 ^ 26, precision, dense * 2 ^ 20 * limits.clock }
      assert.same(expected, { case.flops, case.precision, case.peak_flop_rate }, chip)
    end
  end)
end)

describe("CUPTI 13.2 and later", function()
  local function listing(driver)
    local env = { CUDA_HOME = t.root .. "/build/tests/newer", LD_LIBRARY_PATH = t.root .. "/build/tests/" .. driver }
    env.REFUSED = driver == "other" and "none" or nil
    return t.run { "counters", "--chip", "GH100", device = "host", env = env }
  end

  on_stand_ins("say that they need a driver, and are not called without one", function()
    t.ends(listing "broken", 1, "CUPTI 13.2 and later need the NVIDIA driver", "13.1")
    t.ends(listing "other", 0, READ)
  end)
end)
