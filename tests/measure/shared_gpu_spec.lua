-- Measuring while another process has the GPU.
local t = require "support"
local test = t.tests(it, pending)

local WORK = [[__global__ void work(float *out, int steps) {
  float value = threadIdx.x;
  for (int i = 0; i < steps; i++) value = value * 0.5f + 1;
  out[threadIdx.x] = value;
}]]

-- Starts a process that has a context, and does `step` over and over until it is closed, or for a minute.
local function other_process(step)
  local folder = t.folder()
  local script = ([[local run = gpu.kernel { source = %q }:bind({ grid = 1, block = 32 }, gpu.alloc("f32", 32), 1e6)
    run() gpu.sync() print("ready") io.stdout:flush()
    local started = gpu.now()
    while gpu.now() - started < 60 and not os.remove(%q) do %s end]]):format(WORK, folder .. "/stop", step)
  local pipe = io.popen(t.command { "-e", script })
  assert.equal("ready", pipe:read("l"))
  return setmetatable({}, {
    __close = function()
      t.write(folder .. "/stop", "")
      pipe:close()
    end,
  })
end

local function work(steps) return t.own(t.kernel(WORK):bind({ grid = 1, block = 32 }, t.alloc("f32", 32), steps)) end

describe("a measurement on a GPU", function()
  test("fails beside a busy process, unless it accepts that and is marked", function()
    local short, long = work(100), work(4e6)
    local _ <close> = other_process "run() gpu.sync()"
    for _, options in ipairs { {}, { timer = "kernel" }, { timer = "wall" }, { replay = "graph" } } do
      for _, run in ipairs { short, long } do
        options.samples = 3
        t.raises(function() gpu.measure(run, options) end, "another process", "shared = true")
      end
    end
    t.raises(function() gpu.compare({ { "short", short }, { "long", long } }, { samples = 2 }) end, "another process")
    t.raises(function() gpu.explain(short, { quiet = true }) end, "another process")
    local session = t.own(gpu.counters({ "dram_read_bytes" }, { optional = true }))
    if not next(session.missing) then
      t.raises(function() session:count(short) end, "another process")
      assert.is_number(session:count(short, { shared = true }).dram_read_bytes)
    end
    session:close()
    local r = gpu.measure(long, { samples = 3, shared = true })
    assert.is_true(r.shared)
    t.contains(t.warning(r, "shared"), "another process")
  end, t.on_gpu, "a GPU")

  test("is right or fails beside a process that works now and then", function()
    local run = work(6e6)
    local alone = gpu.measure(run).median
    local _ <close> = other_process 'run() gpu.sync() os.execute "sleep 0.01"'
    for _ = 1, 5 do
      local ok, found = pcall(gpu.measure, run, { samples = 7 })
      assert.is_true(ok and found.median < 1.03 * alone or not ok and found:find("another process") ~= nil)
    end
  end, t.on_gpu, "a GPU")

  test("is not disturbed by a process that only holds a context", function()
    local runs = { work(100), work(1.5e6) }
    local _ <close> = other_process 'os.execute "sleep 0.05"'
    for i = 1, 20 do
      assert.is_nil(gpu.measure(runs[i % 2 + 1], { samples = 6, shared = i > 10 }).shared)
    end
  end, t.on_gpu, "a GPU")
end)

describe("a measurement on a stand-in GPU", function()
  local function on_stand_in(name, body)
    test(name, body, t.toolkit and not t.on_gpu, "the CUDA Toolkit, and no GPU to take the stand-in's place")
  end

  local function measure(env, options)
    local script = ([[local calls = 0
      local r = gpu.measure(function()
        calls = calls + 1
        os.execute "sleep 0.003"
      end, { timer = "wall", samples = 3, warmup = 0, %s })
      print(calls, r.shared)]]):format(options or "")
    local words = t.pretending { "-e", script, env = env }
    words.env.CUDA_HOME = env.UTILIZATION and t.root .. "/build/tests/throttled" or words.env.CUDA_HOME
    return t.run(words)
  end

  on_stand_in("samples again after an interruption, and fails if that goes on", function()
    t.ends(measure { DRIVER_INTERRUPTS = 0 }, 0, "3\tnil")
    t.ends(measure { DRIVER_INTERRUPTS = 1 }, 0, "6\tnil")
    t.ends(measure { DRIVER_INTERRUPTS = 2 }, 1, "another process", "cuda:0")
    t.ends(measure({ DRIVER_INTERRUPTS = 2 }, "shared = true"), 0, "3\ttrue")
  end)

  on_stand_in("tells a slow host's waits from a library's work on a stream of its own #slow", function()
    local script = [[gpu.measure(function(stream)
      local ends = stream.handle and gpu.now() + 1e-4
      repeat until gpu.now() > ends
    end, { samples = 3, warmup = 0, cache = "warm", reset = false, shared = true })]]
    t.ends(t.run(t.pretending { "-e", script, env = { DRIVER_SLOW_WAITS = "all" } }), 0)
    t.ends(t.run(t.pretending { "-e", script, env = { DRIVER_SLOW_WAITS = "work" } }), 1, "a stream of its own")
  end)

  on_stand_in("goes by the GPU's utilization under MPS #slow", function()
    t.ends(measure { DRIVER_MPS = 1, UTILIZATION = 0 }, 0, "3\tnil")
    t.ends(measure { DRIVER_MPS = 1, UTILIZATION = 40 }, 1, "another process")
  end)
end)
