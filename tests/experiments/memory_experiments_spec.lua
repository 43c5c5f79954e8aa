local t = require "support"
local test = t.tests(it, pending)
local experiment, sabotaged = t.experiment, t.sabotaged

describe("experiments/bandwidth.lua", function()
  test("times five kernels in four block sizes, at an odd size #slow", function()
    local result, sweeps = experiment("bandwidth", { "--size", 100024, "--num_loops", 3, "--num_warm_up", 1 })
    t.contains(result.out, "bandwidth on " .. t.device.id, "bus_width", "ecc")
    local arrays = { copy = 2, scale = 2, add = 3, triad = 3, dot = 2 }
    assert.equal(20, #sweeps.bandwidth)
    for _, row in ipairs(sweeps.bandwidth) do
      local values = row.values
      assert.equal(arrays[row.point.kernel] * 100024 / values.median, values.bandwidth)
      assert.same({ "batch", 3, t.on_gpu }, { values.replay, values.batch, values.peak_fraction ~= nil })
    end
    local memory = sweeps.memory[1].values
    assert.same({ t.device.bus_width, t.device.ecc }, { memory.bus_width, memory.ecc })
    assert.equal(t.on_gpu and memory.clock * memory.bus_width / 4 or nil, memory.peak)
  end)

  test("prints SuperBench's lines, and names no GPU for the host #slow", function()
    local result, sweeps =
      experiment("bandwidth", { "--size", 4014, "--data_type", "float", "--check_data", "--format", "superbench" })
    local id, count = t.on_gpu and t.device.id:sub(6) or "host", 0
    for line in result.out:gmatch("\n(STREAM_[^\n]*)") do
      count = count + 1
      local row = sweeps.bandwidth[count]
      local tag = ("STREAM_%s_float_gpu_%s_buffer_4012_block_%d"):format(row.point.kernel:upper(), id, row.point.block)
      local share = t.on_gpu and ("%.2f"):format(100 * row.values.peak_fraction) or "-1"
      assert.equal(("%s\t%.2f\t%s"):format(tag, row.values.bandwidth / 1e9, share), line)
    end
    assert.equal(16, count)
  end)

  test("measures what --axis asks for", function()
    local _, sweeps = experiment(
      "bandwidth",
      { "--axis", "size=4096,64KiB", "--axis", "data_type=float,double", "--axis", "kernel=add", "--axis", "block=64" }
    )
    assert.equal(4, #sweeps.bandwidth)
    for _, row in ipairs(sweeps.bandwidth) do
      assert.equal(3 * row.point.size, row.values.bytes)
    end
  end)

  test("warns in that format too", function()
    local result = experiment("bandwidth", { "--size", 64, "--samples", 1, "--format", "superbench" })
    t.contains(result.err, "warning: samples")
  end)

  test(
    "works on one element",
    function() assert.equal(20, #select(2, experiment("bandwidth", { "--size", 8 })).bandwidth) end
  )

  test("runs and verifies the form that is asked for, where the device has it", function()
    for _, form in ipairs { "plain", "hinted", "sparse" } do
      local words = { "--size", 100028, "--data_type", "float", "--form", form, "--axis", "kernel=triad,dot" }
      for _, row in ipairs(select(2, experiment("bandwidth", words)).bandwidth) do
        assert.equal(t.on_gpu and row.point.kernel == "triad" and form or "plain", row.values.form)
      end
    end
  end)

  test("fails on one wrong element, and reports no speed for it #slow", function()
    local function broken(old, new, flag)
      return sabotaged("bandwidth", "kernels/bandwidth.cu", old, new, "--size", 8008, "--samples", 3, flag)
    end
    for _, flag in ipairs { "--check_data", "--no-check_data" } do
      local skips = "if (i != 9 || blockDim.x != 256) ((packet *)a)[i] = x;"
      local result = broken("((packet *)a)[i] = x;", skips, flag)
      t.ends(result, 1, "copy in blocks of 256 is wrong", "offset 18")
      assert.matches("copy +256  failed: ", result.out)
      assert.matches("copy +512 +[%d.]+ %aB/s", result.out)
    end
    t.ends(broken("b + scalar * c", "c + scalar * b"), 1, "triad in blocks of 128")
    t.ends(broken("sum += b[at] * c[at];", ";"), 1, "dot in blocks of 128")
  end)
end)

describe("experiments/bfield.lua", function()
  test("gives the known single-precision checksums on each device, and their errors #slow", function()
    local _, sweeps = experiment("bfield", {})
    local known = { r = 5.00183e7, z = 2.99935e8, Br = 637544, Bz = -1.99896e6 }
    assert.same(t.on_gpu and { 16, 8 } or { 8, 4 }, { #sweeps.checksums, #sweeps.bfield })
    assert.same({ "host", t.device.id }, { sweeps.bfield[1].device, sweeps.bfield[#sweeps.bfield].device })
    for _, row in ipairs(sweeps.checksums) do
      local expected = known[row.point.field]
      assert.near(expected or row.values.reference, row.values.sum, expected and 1e-5 * math.abs(expected) or 10)
      assert.equal(row.values.sum - row.values.reference, row.values.error)
    end
    assert.near(636566, sweeps.checksums[3].values.reference, 0.5)
    for _, row in ipairs(sweeps.bfield) do
      assert.near(row.values.median * 1e3, row.values.ns_per_access, 1e-9)
      assert.is_true(row.values.real > 0 and row.values.user >= 0 and row.values.system >= 0)
    end
  end)

  test("verifies one access, and accesses that fall on the cells' edges #slow", function()
    for _, accesses in ipairs { 1, 99 * 699 } do
      assert.equal("scattered", select(2, experiment("bfield", { "--accesses", accesses })).bfield[4].point.variant)
    end
  end)

  test("fails on a wrong lookup #slow", function()
    local result = sabotaged("bfield", "kernels/bfield.cu", "iz * NR + ir", "iz * NR + ir + 1", "--accesses", 1000)
    t.ends(result, 1, "the checksum of")
    result = sabotaged("bfield", "kernels/bfield.cu", "i < n; i++", "i < 0.97 * n; i++", "--accesses", 2e7)
    t.ends(result, 1, "'memory' on host")
    result = sabotaged("bfield", "kernels/bfield.cu", "k = 0;", "k = 1;", "--accesses", 1000)
    t.ends(result, 1, "'registers' on host")
  end)
end)

describe("experiments/latency.lua", function()
  test("doubles the working set, and ends at the largest", function()
    local _, sweeps = experiment("latency", { "--size", 20000, "--steps", 1001 })
    local sizes = {}
    for i, row in ipairs(sweeps.latency) do
      sizes[i] = row.point.size
      assert.same({ true, t.on_gpu }, { row.values.ns > 0, row.values.cycles ~= nil })
    end
    assert.same({ 4096, 8192, 16384, 19968 }, sizes)
  end)

  test("takes --counters", function()
    local _, sweeps = experiment("latency", { "--size", "4KiB", "--counters", "perf::TASK-CLOCK" })
    assert.is_true(sweeps.latency[1].values.counters["perf::TASK-CLOCK"] > 0)
  end, t.can_count("perf::TASK-CLOCK"), "a PAPI that counts")

  test("shows L1, L2 and DRAM", function()
    local cycles = {}
    for _, row in ipairs(select(2, experiment("latency", { "--steps", 2000 })).latency) do
      cycles[row.values.level] = row.values.cycles
    end
    assert.is_true(2 * cycles.L1 < cycles.L2 and cycles.L2 < cycles.DRAM)
  end, t.on_gpu, "a GPU")

  test(
    "fails when the chase is cut short",
    function()
      t.ends(
        sabotaged("latency", "kernels/latency.cu", "step = 0", "step = steps", "--size", "4KiB"),
        1,
        "ended on node"
      )
    end
  )
end)

describe("experiments/transfer.lua", function()
  test("copies each way and both, pinned and pageable", function()
    local _, sweeps = experiment("transfer", { "--size", 40001 })
    assert.equal(12, #sweeps.transfer)
    for i, row in ipairs(sweeps.transfer) do
      assert.same(
        { i % 2 == 1 and 5000 or 40001, i <= 6 and "pinned" or "pageable" },
        { row.point.size, row.point.memory }
      )
      assert.equal(
        (row.point.direction == "both" and 2 or 1) * row.point.size / row.values.median,
        row.values.bandwidth
      )
      assert.is_nil(row.values.peak_fraction)
    end
  end)

  test("fails when nothing arrives", function()
    local result = sabotaged("transfer", "s.lua", "copy[1]:copy_from(copy[2]", "copy[1]:fill(7", "--size", 100)
    t.ends(result, 1, "check of buffer 'device'")
    assert.is_nil(result.out:find("B/s"))
  end)
end)
