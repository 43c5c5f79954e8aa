local t = require "support"
local test = t.tests(it, pending)

local NVML, RAPL = t.root .. "/build/tests/throttled/lib/libnvidia-ml.so.1", t.root .. "/build/tests/rapl.so"

-- `body(joules)` gives a body that takes 0.2 ms, and costs that much beyond the idle power.
local PRELUDE = [[local spend = assert(package.loadlib(%q, "spend"))
  local function body(joules)
    return function()
      local stop = gpu.now() + 2e-4
      repeat until gpu.now() > stop
      spend(joules)
    end
  end
  ]]

local function on_gpu_stand_in(code, env)
  local words = t.pretending { env = env }
  words.env.CUDA_HOME = t.root .. "/build/tests/throttled"
  return t.script(PRELUDE:format(NVML) .. code, words)
end

local function on_host_stand_in(code)
  local asan = (os.getenv("ASAN_OPTIONS") or "") .. ":verify_asan_link_order=0"
  return t.script(PRELUDE:format(RAPL) .. code, { env = { LD_PRELOAD = RAPL, WATTS = 1, ASAN_OPTIONS = asan } })
end

local MEASURE = [[gpu.emit("e", {}, gpu.measure(body(0.5), { energy = true, timer = "wall", flops = 100, bytes = 8 }))]]

-- The idle watt adds 0.2 mJ to a call, or a few times that on a busy machine.
local function is_right(found)
  assert.near(0.5, found.energy, 0.025)
  assert.is_true(found.energy_low < found.energy and found.energy < found.energy_high)
  assert.near(1, found.idle_power, 0.3)
  assert.is_true(found.power > 100 and found.power < 0.525 / 2e-4, found.power)
  assert.near(1, found.flops_per_joule * found.energy / 100, 1e-12)
  assert.near(1, found.bytes_per_joule * found.energy / 8, 1e-12)
  assert.same({ "batch", "warm" }, { found.replay, found.cache })
end

describe("energy, from a stand-in sensor #slow", function()
  test("is that of one call, though the counter steps only every 100 ms, whatever ran before", function()
    local result = t.ends(on_gpu_stand_in("spend(1e4) " .. MEASURE, { WATTS = 1 }), 0, "energy", " mJ", " FLOP/J")
    is_right(result.rows[1].values)
  end, t.toolkit, "the CUDA Toolkit")

  test("is on the host that of all packages and their memory", function()
    is_right(t.ends(on_host_stand_in(MEASURE), 0).rows[1].values)
  end)

  test("has its ratio in a comparison", function()
    local result = on_host_stand_in [[local ab = gpu.compare({ { "a", body(0.5) }, { "b", body(1) } }, { energy = 0.4 })
      print(ab)
      gpu.emit("e", {}, ab, { quiet = true })]]
    local found = t.ends(result, 0, "energy_ratio").rows[1].values
    assert.same({ 1, 1, 1 }, { found.a.energy_ratio, found.a.energy_ratio_low, found.a.energy_ratio_high })
    assert.near(2, found.b.energy_ratio, 0.1)
    assert.is_true(found.b.energy_ratio_low < found.b.energy_ratio and found.b.energy_ratio < found.b.energy_ratio_high)
  end)

  test("can be a sweep's metric, lower being better, or the work per joule", function()
    local result = on_host_stand_in [[local rows = gpu.sweep { name = "s", axes = { { cost = { 2, 1 } } },
        metric = "energy", run = function(p) return gpu.measure(body(p.cost), { energy = 0.1, items = 5 }) end }
      print("best", gpu.best(rows).point.cost, gpu.best(rows, { metric = "items_per_joule" }).point.cost)]]
    t.ends(result, 0, "best\t1\t1")
    t.ends(t.run { "report", "r.jsonl", folder = result.folder }, 0, "best: cost=1, with energy ")
  end)

  test("fails with the reason if the sensor is missing, or its counter stands still", function()
    t.ends(on_gpu_stand_in(MEASURE), 1, "cuda:0 has no energy sensor that can be read: NVML cannot read this GPU")
    local still = [[gpu.measure(function() end, { energy = true, timer = "wall" })]]
    t.ends(on_gpu_stand_in(still, { WATTS = 0 }), 1, "its counter has stood still for 3 s")
  end, t.toolkit, "the CUDA Toolkit")

  test("passes on a body's error, and can then be measured again", function()
    local result = on_host_stand_in([[local stop = gpu.now() + 0.5
      print(pcall(gpu.measure, function() assert(gpu.now() < stop, "too late") end, { energy = 5 }))
      ]] .. MEASURE)
    is_right(t.ends(result, 0, "too late").rows[1].values)
  end)
end)

describe("energy", function()
  test("refuses what does not go with calls that run back to back", function()
    local function refuses(options, ...)
      options.energy = options.energy or true
      t.raises(function() gpu.measure(function() end, options) end, ...)
    end
    refuses({ cache = "cold" }, 'energy runs the calls back to back, so it cannot have cache = "cold"')
    refuses({ replay = "single" }, 'cannot have replay = "single"')
    refuses({ reset = function() end }, "cannot have a reset")
    refuses({ duty = 0.5 }, "cannot have a duty")
    for _, wrong in ipairs { "yes", 0, -1, 0 / 0, 3601, {} } do
      refuses({ energy = wrong }, "energy must be true, or the seconds")
    end
  end)

  test("fails with the reason on a host that has no RAPL counters", function()
    local result = t.run { "-e", "gpu.measure(print, { energy = true })", device = "host" }
    assert.equal("", t.ends(result, 1, "host has no energy sensor that can be read: ", "rapl").out)
  end, not gpu.device("host"):counters("rapl:::")[1], "a host without them")

  test("of a copy is its power times its time, above the idle power, and doubles with the work", function()
    local from, to = t.alloc("f32", 1 << 28):random(1), t.alloc("f32", 1 << 28)
    local saxpy = t.own(gpu.kernel { file = "kernels/saxpy.cu" })
    local function over(n) return t.own(saxpy:bind({ threads = n }, 0, from, to:fill(1), n)) end
    local found = gpu.compare({ { "half", over(1 << 27) }, { "all", over(1 << 28) } }, { energy = true })
    assert.near(2, found.all.energy_ratio, 0.12)
    assert.near(1, found.all.power * found.all.median / found.all.energy, 0.03)
    assert.is_true(found.all.idle_power > 5 and found.all.power > 1.5 * found.all.idle_power, tostring(found.all))
  end, t.on_gpu, "a GPU")
end)
