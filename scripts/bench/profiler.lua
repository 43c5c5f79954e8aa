-- What a profile costs in time and memory, and how true its GPU times are.
local gpu = require "gpulua"
local programs = require "programs"
local sides = require "sides"

local opt = gpu.options {
  { "turns", default = 100, min = 1, help = "turns of 10,000 launches" },
  { "calls", default = 10000000, min = 200000, help = "launches in the long runs" },
  { "part", type = "string", help = "for this script's own use: how many launches one process makes" },
}

local BATCH, BATCHES = sides.BATCH, 20
local kernel, stream = gpu.kernel { file = sides.TOUCH, name = "touch" }, gpu.stream()
local a, b, c = gpu.alloc("f64", 32):fill(0), gpu.alloc("f64", 32):fill(1), gpu.alloc("f64", 32):fill(2)
local configuration = { grid = 1, block = 32, stream = stream }
local bound = kernel:bind(configuration, a, b, c, 32)

---@param checked boolean?
---@return number seconds to queue a batch
local function batch(checked)
  local started = gpu.now()
  for _ = 1, checked and BATCH or 0 do
    kernel:launch(configuration, a, b, c, 32)
  end
  for _ = 1, checked and 0 or BATCH do
    bound()
  end
  local seconds = gpu.now() - started
  stream:sync()
  return seconds
end

---A mean, so that it has the launches that wait for a new buffer of records.
---@param batches integer after one that is not timed
---@param queue fun(argument: any): number
---@param argument any
---@return number
local function per_launch(batches, queue, argument)
  local total = 0
  queue(argument)
  for _ = 1, batches do
    total = total + queue(argument)
  end
  return total / (batches * BATCH)
end

if opt.part then
  return print(per_launch(tonumber(opt.part) // BATCH - 1, batch), sides.peak_memory())
end

local baseline = sides.baseline()

---@return number
local function c_traced()
  local seconds
  local records = baseline.traced(function()
    seconds = per_launch(BATCHES, baseline.launches, BATCH)
  end)
  assert(records == (BATCHES + 1) * BATCH, "C lost records")
  return seconds
end

---@param checked boolean
---@return fun(): number
local function profiled(checked)
  return function()
    local profile, seconds = gpu.profile(per_launch, BATCHES, batch, checked)
    assert(profile.entries[1].records == (BATCHES + 1) * BATCH, "the profile lost records")
    return seconds
  end
end

local times = { sides.take_turns(opt.turns, { c_traced, profiled(false), profiled(true) }) }
local in_c = times[1]
for i, side in ipairs { "C, traced", "bound, profiled", "checked, profiled" } do
  local time = times[i]
  gpu.emit("launch", { side = side }, { time = time, ratio = time / in_c }, { units = { time = "s" } })
end

local stamp, datum = gpu.alloc("i64", 3), gpu.alloc("i64", 1):fill(0)
local spin = gpu.kernel { file = "kernels/timing.cu", name = "stay" }
local stay = spin:bind({ grid = 1, block = 1 }, stamp, datum, 0, 1e6)
for _, case in ipairs { { "launch", stay }, { "graph", gpu.capture(stay) } } do
  local profile = gpu.profile(function()
    for _ = 1, 100 do
      case[2]()
    end
  end)
  local values = { charged = profile.entries[2].gpu / 100, records = profile.entries[2].records }
  gpu.emit("spin 1 ms", { by = case[1] }, values, { units = { charged = "s" } })
end

local trace = os.tmpname()
for _, flag in ipairs { "--profile", "--trace=" .. trace } do
  for _, calls in ipairs { 100000, opt.calls } do
    local figures = programs.figures_of(tostring(calls), flag)
    local file <close> = assert(io.open(trace))
    local values = { launch = figures[1], memory = figures[2], file = file:seek("end") }
    local units = { launch = "s", memory = "B", file = "B" }
    gpu.emit("long run", { flag = flag:match("[^=]*"), calls = calls }, values, { units = units })
  end
end
os.remove(trace)
