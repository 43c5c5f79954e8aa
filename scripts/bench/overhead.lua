-- What gpulua adds to C: a launch, a process's start, and a counter session.
--
-- Both sides take turns in this one run on cuda:0, and each figure is a median.
local gpu = require "gpulua"
local sides = require "sides"

local opt = gpu.options {
  { "rounds", default = 400, min = 1, help = "turns of 500 launches" },
  { "processes", default = 15, min = 1, help = "turns of one process" },
  { "sessions", default = 30, min = 1, help = "counts in each of 3 turns" },
}

local baseline, build = sides.baseline(), sides.build
local SOURCE, BATCH = sides.SOURCE, sides.BATCH

---@param work string
---@param ours number[]
---@param theirs number[]
---@param limit number
local function report(work, ours, theirs, limit)
  local values = { gpulua = sides.median(ours), c = sides.median(theirs), limit = limit }
  values.ratio = values.gpulua / values.c
  values.met = values.ratio <= limit
  gpu.emit("overhead", { work = work }, values, {
    columns = { "gpulua", "c", "ratio", "limit", "met" },
    units = { gpulua = "s", c = "s" },
  })
end

local function time_start()
  local script = ([[local a = gpu.alloc("f64", 32)
    gpu.kernel { source = %q }:launch({ grid = 1, block = 32 }, a, a, a, 32)
    gpu.sync()]]):format(SOURCE)
  local samples = sides.take_turns(opt.processes, {
    function()
      return baseline.process(build .. "/gpulua", "--device", "cuda:0", "-e", script)
    end,
    function()
      return baseline.process(build .. "/bench/make_context")
    end,
  })
  report("start to first launch", samples[1], samples[2], 1.25)
end

time_start()

local ctx = gpu.device("cuda:0"):context()
local kernel, stream = ctx:kernel { source = SOURCE }, ctx:stream()
local a, b, c = ctx:alloc("f64", 32):fill(0), ctx:alloc("f64", 32):fill(1), ctx:alloc("f64", 32):fill(2)
local configuration = { grid = 1, block = 32, stream = stream }
local bound = kernel:bind(configuration, a, b, c, 32)
baseline.prepare(gpu.compile { source = SOURCE, arch = ctx.device.arch }.cubin, "touch")

---@param loop fun()
---@return fun(): number
local function per_launch(loop)
  return function()
    local started = gpu.now()
    loop()
    local seconds = gpu.now() - started
    stream:sync()
    return seconds / BATCH
  end
end

local launches = sides.take_turns(opt.rounds, {
  function()
    return baseline.launches(BATCH) / BATCH
  end,
  per_launch(function()
    for _ = 1, BATCH do
      bound()
    end
  end),
  per_launch(function()
    for _ = 1, BATCH do
      kernel:launch(configuration, a, b, c, 32)
    end
  end),
  per_launch(function()
    for _ = 1, BATCH do
      kernel:launch({ grid = 1, block = 32, stream = stream }, a, b, c, 32)
    end
  end),
})
assert(a:at(31) == 3, "the kernel did not run")
report("bound launch", launches[2], launches[1], 1.05)
report("checked launch", launches[3], launches[1], 1.10)
report("checked, new table", launches[4], launches[1], 1.10)

-- The counters serve one side at a time, so each turn sets them up anew and drops its first count.
local ours, theirs = {}, {}
for _ = 1, 3 do
  local session = ctx:counters { "dram__bytes_read.sum", "dram__bytes_write.sum" }
  for i = 0, opt.sessions do
    local started = gpu.now()
    session:start()
    bound()
    session:stop()
    ours[#ours + 1] = i > 0 and gpu.now() - started or nil
  end
  session:close()
  table.move(baseline.sessions(opt.sessions + 1), 2, opt.sessions + 1, #theirs + 1, theirs)
end
report("counter session", ours, theirs, 1.2)
